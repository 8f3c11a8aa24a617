//===- Specialized.h - The knobs of Hopper's attention ----------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ATTENTION_SPECIALIZED_H
#define HIDET_LIB_SCHEDULE_ATTENTION_SPECIALIZED_H

#include "Schedule/Attention/Channel.h"
#include "Schedule/Attention/QueryTiles.h"

namespace hidet::schedule::attention {

inline constexpr int64_t kConsumerRows = 64;
inline constexpr int64_t kWarps = kWarpgroupThreads / kWarpThreads;
/// The most elements in a row of a swizzled panel.
inline constexpr int64_t kPanel = kPanelBytes / 2;

struct WgmmaKnobs {
  /// The queries and the keys of a tile.
  int64_t m, n;
  int64_t stages;
  /// The stages of queries.
  int64_t queryStages;
  int64_t turns;
  /// Whether a block takes causal tiles in pairs, a long one and a short one.
  int64_t pairs;
  /// Whether a survey of the masks tells which tiles to visit.
  int64_t skips;
  /// If not 0, the stages of each mask that is a matrix. Otherwise the
  /// consumers load it from global memory.
  int64_t maskStages;
  /// Whether paged sequences of one query are left to the kernel for decoding.
  int64_t decodes = 0;

  KnobFields getFields() {
    return {{"m", &m},
            {"n", &n},
            {"stages", &stages},
            {"query_stages", &queryStages},
            {"turns", &turns},
            {"pairs", &pairs},
            {"skips", &skips},
            {"mask_stages", &maskStages},
            {"decodes", &decodes}};
  }
  bool isStaged(const ScoreOperand &operand) const {
    return maskStages != 0 && operand.isMatrix;
  }
  int64_t getConsumers() const { return m / kConsumerRows; }
  /// Whether later tiles of queries are expected to visit more keys.
  bool isTriangular(const Problem &problem) const {
    return problem.isCausal || (skips && problem.getMaskShape()[2] != 1);
  }
  /// The keys that TMA brings at once.
  int64_t getBoxRows(const Problem &problem) const {
    return std::gcd(problem.page, n);
  }
  int64_t getRun() const { return pairs ? 2 : 1; }
  /// Those of a consumer for the results, the scores and the weights, and for a
  /// mask on its way.
  int64_t getRegisters(const Problem &problem) const {
    int64_t registers = problem.paddedWidth / 2 + n / 2 + n / 4;
    for (const ScoreOperand &operand : problem.operands)
      registers += n / (operand.isMatrix && !isStaged(operand) ? 4 : 8);
    return registers;
  }
  int64_t getSharedBytes(const Problem &problem) const {
    constexpr int64_t kBarriers = 1024;
    int64_t masks = 0;
    for (const ScoreOperand &operand : problem.operands)
      if (isStaged(operand))
        masks += maskStages * m * n * task::getElementBytes(operand.element);
    return (queryStages * m * problem.paddedDepth +
            stages * n * (problem.paddedDepth + problem.paddedWidth) +
            m * std::gcd(problem.paddedWidth, kPanel)) *
               problem.elementBytes +
           masks + kBarriers;
  }
  Exprs getTiles(const Problem &problem) const {
    if (problem.isPaged)
      return {QueryTiles::getMost(problem, m, decodes), problem.dims.heads, 1,
              problem.slices};
    return {problem.dims.batch, problem.dims.heads,
            ceilDiv(problem.dims.queries, m), problem.slices};
  }
};

/// With a paged cache, also the kernels before and after the main one.
void buildWgmmaKernels(const Problem &problem, const WgmmaKnobs &knobs,
                       const Architecture &architecture);

} // namespace hidet::schedule::attention

#endif // HIDET_LIB_SCHEDULE_ATTENTION_SPECIALIZED_H
