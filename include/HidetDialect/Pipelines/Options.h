//===- Options.h - What a user can ask of the compiler ----------*- C++ -*-===//

#ifndef HIDETDIALECT_PIPELINES_OPTIONS_H
#define HIDETDIALECT_PIPELINES_OPTIONS_H

#include "llvm/Support/Error.h"

#include <string>

namespace hidet {

/// The one set of options. Each field has a flag of `hidet-run` and an option
/// of `--hidet-pipeline` with the same name and values.
struct CompileOptions {
  /// `sm_80`, `sm_86`, `sm_89`, `sm_90a` or `cpu`.
  std::string target = "sm_90a";
  /// 0 takes the cost model's choice, 1 a handful of schedules, 2 many.
  unsigned space = 0;
  /// `mma`, `tf32`, `tf32x3` or `simt`, for products that do not set their own.
  std::string mma = "mma";
  /// The same for convolutions. If it is empty, they follow `mma`.
  std::string convMma;
  /// `default`, `disabled`, `search` or a number of parts.
  std::string parallelK = "default";
  /// Whether ops are fused into their neighbours.
  bool fuse = true;
  /// Whether attention that is spelled out becomes one op, on a GPU.
  bool fuseAttention = true;
  /// Runs an f32 model in f16. Its inputs and outputs stay f32.
  bool fp16 = false;
  /// Lets products of f16 accumulate in f16.
  bool fp16Reduction = false;
  /// Stores the weights of products in 8 bits, with a scale for each column.
  bool int8Weights = false;
  /// Compiles the graph as written, for the host, with the plain schedule and
  /// f64 accumulators: the device `ref`. Overrides the fields above.
  bool reference = false;

  /// Names the first field whose value is not allowed, and those that are.
  llvm::Error validate() const;
  bool operator==(const CompileOptions &) const = default;
};

} // namespace hidet

#endif // HIDETDIALECT_PIPELINES_OPTIONS_H
