//===- Append.h - Writing the new rows of a cache ---------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_APPEND_H
#define HIDET_LIB_SCHEDULE_ATTENTION_APPEND_H

#include "Schedule/Attention/Problem.h"

namespace hidet::schedule::attention {

/// Builds the kernel that writes the new keys and values into the cache. On the
/// CPU, a block is one thread.
void appendToCache(const Problem &problem, bool isHost = false);

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_APPEND_H
