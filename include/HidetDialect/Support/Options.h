//===- Options.h - What a user can ask for ----------------------*- C++ -*-===//
//
// An option is a field, whose initializer is its default, and a row of a table
// in Options.cpp. The flags of `hidet-run`, the options of the pipelines, the C
// API's JSON and Python's keywords are all made from the rows.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_SUPPORT_OPTIONS_H
#define HIDETDIALECT_SUPPORT_OPTIONS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace hidet {

/// The values that an option allows. With neither choices nor a range, it
/// allows all of its type.
struct OptionValues {
  struct Range {
    unsigned least, most;
  };
  std::vector<llvm::StringRef> choices;
  /// Numbers that are allowed too.
  std::optional<Range> range;

  bool isOpen() const { return choices.empty() && !range; }
  /// Such as `default, search or a number from 1 to 256`.
  std::string str() const;
  /// The error names the option, the value and those that are allowed.
  llvm::Error check(llvm::StringRef option, llvm::StringRef value) const;
};

template <typename Options>
struct OptionRow {
  llvm::StringRef name;
  std::variant<bool Options::*, unsigned Options::*, std::string Options::*>
      field;
  llvm::StringRef help;
  /// Stands for the value in a tool's help.
  llvm::StringRef placeholder;
  OptionValues values;

  /// The help, with the values that are allowed and the one in `defaults`.
  std::string describe(const Options &defaults = {}) const;
};

/// What is asked of the compiler. Its table says what each field means.
struct CompileOptions {
  std::string target = "sm_90a";
  unsigned space = 0;
  std::string mma = "mma";
  /// If it is empty, convolutions follow `mma`.
  std::string convMma;
  std::string parallelK = "default";
  bool fuse = true;
  bool fuseAttention = true;
  bool fp16 = false;
  bool fp16Reduction = false;
  bool int8Weights = false;
  bool deterministic = false;
  /// Has no row. Compiles the graph as written, for the host, with the plain
  /// schedule and f64 accumulators: the device `ref`. Overrides all above.
  bool reference = false;

  static llvm::ArrayRef<OptionRow<CompileOptions>> getTable();
  /// Names the first field whose value is not allowed, and those that are.
  llvm::Error validate() const;
  bool operator==(const CompileOptions &) const = default;
};

/// What is asked when compiled code is brought to a device.
struct ExecutableOptions {
  bool cudaGraph = true;
  bool checkIndices = true;
  /// Empty for the default.
  std::string cacheDirectory;

  static llvm::ArrayRef<OptionRow<ExecutableOptions>> getTable();
};

extern template struct OptionRow<CompileOptions>;
extern template struct OptionRow<ExecutableOptions>;

} // namespace hidet

#endif // HIDETDIALECT_SUPPORT_OPTIONS_H
