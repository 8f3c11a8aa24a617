//===- Bitonic.h - Sorts short lines in registers ---------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ORDER_BITONIC_H
#define HIDET_LIB_SCHEDULE_ORDER_BITONIC_H

#include "Schedule/Order/Keys.h"

namespace hidet::schedule::order {

/// A team of `along` threads sorts a line, and each holds `slots` keys. Both
/// are powers of two.
struct Network {
  int64_t along, slots;

  int64_t getCapacity() const { return along * slots; }
  int64_t getThreads() const { return std::max<int64_t>(along, 128); }
  /// In nanoseconds.
  Expr estimateTime(const Keys &keys) const;
  /// Builds a kernel that sorts `source` into the output.
  void build(const Keys &keys, const List &source) const;
};

} // namespace hidet::schedule::order

#endif // HIDET_LIB_SCHEDULE_ORDER_BITONIC_H
