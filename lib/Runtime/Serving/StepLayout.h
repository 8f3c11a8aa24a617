//===- StepLayout.h - The signature of a step graph -------------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_SERVING_STEPLAYOUT_H
#define HIDET_LIB_RUNTIME_SERVING_STEPLAYOUT_H

#include "Format/Helpers.h"

#include "llvm/Support/Error.h"

namespace hidet::runtime {

/// The inputs of the layers that keep the same positions.
struct PoolLayout {
  /// 0 if it keeps all.
  int64_t window = 0;
  bool isForSource = false;
  /// Positions among the inputs.
  unsigned table = 0;
  std::vector<unsigned> states;
};

struct StepLayout {
  /// Whether `plan` is meant to be a step graph.
  static bool isStepGraph(const Plan &plan);
  static llvm::Expected<StepLayout> read(const Plan &plan);

  std::vector<PoolLayout> pools;
  /// The position of the encoder's states, if it takes any.
  std::optional<unsigned> source;
  int64_t pageSize = 0, vocabulary = 0;
  DType logits = DType::F32;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_SERVING_STEPLAYOUT_H
