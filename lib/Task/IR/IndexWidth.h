//===- IndexWidth.h - When 32 bits are enough for an index ------*- C++ -*-===//

#ifndef HIDET_LIB_TASK_IR_INDEXWIDTH_H
#define HIDET_LIB_TASK_IR_INDEXWIDTH_H

#include "Task/IR/KnownAttrs.h"

namespace hidet::task {

/// The range that is left for the positions that ragged tiles have past a
/// tensor's end, and for small offsets.
inline constexpr int64_t kNarrowMargin = 1 << 24;
inline constexpr int64_t kMaxNarrowIndex = (int64_t(1) << 31) - kNarrowMargin;

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_INDEXWIDTH_H
