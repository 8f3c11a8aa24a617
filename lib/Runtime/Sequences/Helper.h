//===- Helper.h - A helper of a plan, ready to run --------------*- C++ -*-===//

#ifndef HIDET_RUNTIME_SEQUENCES_HELPER_H
#define HIDET_RUNTIME_SEQUENCES_HELPER_H

#include "Format/Helpers.h"
#include "HidetDialect/Runtime/Executor.h"

namespace hidet::runtime {

/// It records nothing: its work is one kernel, or a part of another recording.
/// Its indices are the runtime's own, so nothing waits for their checks.
struct Helper {
  Helper(const Plan &plan, Device &device, unsigned maxShapes)
      : program(plan, device), executor(program, {.record = false,
                                                  .maxShapes = maxShapes,
                                                  .heedsChecks = false}) {}

  /// The helper of `owner` that has this name. It stays ready for `maxShapes`
  /// sets of shapes and addresses.
  static llvm::Expected<std::unique_ptr<Helper>>
  load(const Program &owner, llvm::StringRef name, unsigned maxShapes);

  Program program;
  Executor executor;
};

} // namespace hidet::runtime

#endif // HIDET_RUNTIME_SEQUENCES_HELPER_H
