//===- Radix.h - Sorts and selects in long lines ----------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ORDER_RADIX_H
#define HIDET_LIB_SCHEDULE_ORDER_RADIX_H

#include "Schedule/Order/Keys.h"

namespace hidet::schedule::order {

/// Builds kernels that list the first `keys.count` keys of each line. Those of
/// equal rank stay in the order of their positions. With `isWhole`, one block
/// does all for a line, in one kernel.
List buildSelection(const Keys &keys, bool isWhole);
/// Builds kernels that sort such a list, or the input, into the output.
void buildRadixSort(const Keys &keys, List source);

/// In nanoseconds.
Expr estimateSelection(const Keys &keys, bool isWhole);
Expr estimateRadixSort(const Keys &keys, const Expr &length);

} // namespace hidet::schedule::order

#endif // HIDET_LIB_SCHEDULE_ORDER_RADIX_H
