//===- Decoding.h - One query of each sequence on its cache -----*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_DECODING_H
#define HIDET_LIB_SCHEDULE_ATTENTION_DECODING_H

#include "Schedule/Attention/Problem.h"

namespace hidet::schedule::attention {

/// Whether `attention_decode` takes the problem's types and sizes.
bool canDecode(const Problem &problem, const Architecture &architecture);

/// For a step in which some sequences have more queries: builds the kernels for
/// those that have one. The new rows must have been written.
void decodeSingles(const Problem &problem, const Architecture &architecture);

/// For the cost of a kernel that works on tiles of queries: the time of such
/// sequences, whether it leaves them to those kernels or not.
Expr getSinglesTime(const Problem &problem, bool leavesSingles);

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_DECODING_H
