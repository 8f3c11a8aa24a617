//===- Append.h - Writing the new rows of a cache ---------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_APPEND_H
#define HIDET_LIB_SCHEDULE_ATTENTION_APPEND_H

#include "Schedule/Attention/Problem.h"

namespace hidet::schedule::attention {

class QueryTiles;

/// What the kernel that writes the new rows does besides.
struct AppendOptions {
  /// On the CPU, a block is one thread.
  bool isHost = false;
  /// If not 0, zeros follow each sequence's values up to a multiple of this,
  /// which divides a page.
  int64_t padding = 0;
  /// Scratch memory that gets a copy of the queries, one for each new row.
  mlir::Value queries = {};
  /// One more block lists these.
  const QueryTiles *tiles = nullptr;
};

/// Builds the kernel that writes the new keys and values into the cache.
void appendToCache(const Problem &problem, const AppendOptions &options = {});

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_APPEND_H
