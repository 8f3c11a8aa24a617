//===- Step.h - What one run of a step graph is given -----------*- C++ -*-===//

#ifndef HIDET_LIB_RUNTIME_SERVING_STEP_H
#define HIDET_LIB_RUNTIME_SERVING_STEP_H

#include "Format/Helpers.h"
#include "HidetDialect/Format/Tensor.h"
#include "Runtime/Serving/PagePool.h"

namespace hidet::runtime {

/// A row of the table of a paged cache, as `hgraph.attention` defines it.
struct TableRow {
  int32_t firstQuery, queries, firstNew, newRows, past, pageOffset;
};

/// What becomes of one row of logits.
struct Draw {
  helper::step::Method method = helper::step::kGreedy;
  std::array<int64_t, helper::step::kNumIntegers> integers = {0, 0, -1, -1};
  std::array<float, helper::step::kNumNumbers> numbers = {0, 1, 0, 1};
};

struct RaggedStep {
  /// A token that the row `r` of the step before draws is `-1 - r`.
  std::vector<int64_t> tokens, positions;
  /// There is a draw for each pick.
  std::vector<int64_t> picks;
  std::vector<Draw> draws;
  /// By pool, a row for each sequence.
  std::vector<std::vector<TableRow>> tables;
  std::vector<Page> pages;
  /// The encoder's states of the sequences whose keys of them are not cached.
  std::vector<HostTensor> sources;
  int64_t sourceRows = 0;
};

} // namespace hidet::runtime

#endif // HIDET_LIB_RUNTIME_SERVING_STEP_H
