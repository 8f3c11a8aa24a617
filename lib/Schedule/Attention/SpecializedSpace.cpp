//===- SpecializedSpace.cpp - Schedules of `attention_wgmma` --------------===//

#include "Schedule/Attention/Decoding.h"
#include "Schedule/Attention/KeyTiles.h"
#include "Schedule/Attention/Specialized.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

namespace {
using Knobs = WgmmaKnobs;

class WgmmaTemplate : public AttentionTemplate<Knobs> {
  StringRef getName() const override { return "attention_wgmma"; }

  /// One wide panel is faster than three narrow ones, and the softmax hides the
  /// longer products.
  Problem describe(AttentionOp op) const override {
    Problem problem(op);
    for (int64_t *size : {&problem.paddedDepth, &problem.paddedWidth})
      if (*size == 48)
        *size = kPanel;
    return problem;
  }

  SmallVector<Knobs> getSpace(const Problem &problem,
                              const Architecture &architecture) const override {
    SmallVector<std::pair<int64_t, int64_t>> tiles = {
        {128, 128}, {128, 176}, {128, 208}, {128, 112}, {128, 64},
        {192, 128}, {192, 96},  {192, 64},  {64, 128},  {64, 64}};
    if (problem.paddedDepth > 256)
      tiles.append({{64, 48}, {64, 32}});
    SmallVector<Knobs> space;
    auto add = [&](Knobs knobs) {
      // Deeper buffers wherever they fit.
      for (int64_t *stages :
           {&knobs.stages, &knobs.queryStages, &knobs.maskStages})
        if (*stages > 1 &&
            knobs.getSharedBytes(problem) > architecture.sharedBytes)
          --*stages;
      space.push_back(knobs);
    };
    for (auto [m, n] : tiles)
      for (int64_t turns : {1, 0})
        for (int64_t pairs : {0, 1})
          for (int64_t skips : {0, 1})
            for (int64_t maskStages : {0, 2})
              add({m, n, /*stages=*/3, /*queryStages=*/2, turns, pairs, skips,
                   maskStages});
    if (problem.isPaged)
      for (size_t position : llvm::seq(space.size()))
        space.emplace_back(Knobs(space[position])).decodes = 1;
    return space;
  }

  void addGuards(const Problem &problem, const Knobs &knobs,
                 SmallVectorImpl<Guard> &guards) const override {
    AttentionTemplate::addGuards(problem, knobs, guards);
    if (knobs.skips)
      Survey::addGuards(problem, knobs.n, guards);
  }

  /// TMA brings what lies beyond a sequence's end, which may be NaN. Only in a
  /// page that the step writes may zeros be put there.
  static bool suitsCache(const Problem &problem, const Knobs &knobs,
                         const Architecture &architecture) {
    int64_t box = knobs.getBoxRows(problem);
    return problem.isPaged && problem.isCausal && problem.dims.keys == 1 &&
           box % 16 == 0 &&
           (box == problem.page || box == knobs.n || box >= 32) &&
           std::gcd(problem.depth, problem.width) % 8 == 0 && !knobs.pairs &&
           !knobs.maskStages &&
           (!knobs.decodes || canDecode(problem, architecture));
  }

  bool isValid(const Problem &problem, const Knobs &knobs,
               const Architecture &architecture) const override {
    if (!architecture.has({Feature::Wgmma, Feature::Tma,
                           Feature::SetMaxRegisters, Feature::StoreMatrix}) ||
        !problem.usesTensorCores || problem.element.isF32())
      return false;
    if (problem.hasCache ? !suitsCache(problem, knobs, architecture)
                         : knobs.decodes)
      return false;
    if (!llvm::is_contained({64, 128, 192}, knobs.m) || knobs.n < 16 ||
        knobs.n > 256 || knobs.n % 16 != 0 || knobs.stages < 2 ||
        knobs.stages > 8 || knobs.queryStages < 1 || knobs.queryStages > 2 ||
        (knobs.turns && knobs.getConsumers() == 1) ||
        (knobs.pairs && !knobs.isTriangular(problem)))
      return false;
    // TMA's rows have at least 32 bytes.
    if ((knobs.skips && !Survey::isPossible(problem, knobs.n)) ||
        (knobs.maskStages != 0 &&
         (knobs.maskStages < 1 || knobs.maskStages > 4 || knobs.n % 32 != 0 ||
          llvm::none_of(problem.operands,
                        std::mem_fn(&ScoreOperand::isMatrix)))))
      return false;
    return knobs.getRegisters(problem) <=
               (knobs.getConsumers() == 3 ? 128 : 200) &&
           knobs.getSharedBytes(problem) <= architecture.sharedBytes;
  }

  /// The cycles of one step. Without `hasMasks`, it has only their region.
  static int64_t getStep(const Problem &problem, const Knobs &knobs,
                         bool hasMasks) {
    int64_t area = knobs.m * knobs.n;
    int64_t sizes = problem.paddedDepth + problem.paddedWidth;
    int64_t products = area * sizes / 2048, softmax = area / 16, bytes = 0;
    if (problem.roles.change)
      softmax += area / 16;
    for (const ScoreOperand &operand : problem.operands) {
      if (operand.isMask && !hasMasks)
        continue;
      softmax += knobs.isStaged(operand)
                     ? area / (knobs.maskStages == 1 ? 32 : 48)
                     : operand.getLoadCycles(area);
      bytes += operand.isMatrix ? area * getElementBytes(operand.element) : 0;
    }
    int64_t step = std::max(products, softmax) + 100 +
                   std::min(products, softmax) / (knobs.getConsumers() == 1 ? 1
                                                  : knobs.turns ? 4
                                                                : 3);
    // The loops over a list have more to do.
    step += knobs.skips ? 100 : 0;
    // With a mask's tile beside the keys and values, L2 may be the limit.
    return bytes == 0 ? step
                      : std::max(step, (bytes + knobs.n * sizes * 2) / 36);
  }

  Expr getCost(const Problem &problem, const Knobs &knobs) const override {
    int64_t masked = getStep(problem, knobs, /*hasMasks=*/true);
    int64_t bare = getStep(problem, knobs, /*hasMasks=*/false);
    auto getTile = [&](const Expr &steps) {
      if (!knobs.skips)
        return steps * masked + 1200;
      return steps * bare +
             Survey::guessEdges(problem, steps) * (masked - bare) + 1300;
    };
    if (problem.isPaged) {
      Expr tiles = QueryTiles::guess(problem, knobs.m, knobs.decodes) *
                   problem.dims.heads * problem.slices;
      Expr each = getTile(ceilDiv(problem.getMeanKeys(knobs.m), knobs.n));
      return getCycleTime(max(tiles * each / Expr::processors(), each)) +
             2 * kLaunchNanoseconds + 800 +
             getSinglesTime(problem, knobs.decodes);
    }
    Expr runs = ceilDiv(product(knobs.getTiles(problem)), knobs.getRun());
    Expr rounds = ceilDiv(runs, Expr::processors()) * knobs.getRun();
    Expr steps = ceilDiv(problem.getMeanKeys(knobs.m), knobs.n);
    Expr mean =
        getTile(knobs.skips ? Survey::guessVisits(problem, steps) : steps);
    Expr cycles = rounds * mean;
    // Unpaired causal tiles spread unevenly over the blocks.
    if (knobs.isTriangular(problem) && !knobs.pairs)
      cycles = getTile(ceilDiv(problem.dims.keys, knobs.n)) +
               (rounds - 1) * mean * 11 / 10;

    Expr time = getCycleTime(cycles);
    Expr memory = getMemoryTime(getTaskBytes(problem.op));
    // Where a mask's bytes are the limit, the ways to load them still differ.
    time = max(time, problem.operands.empty() ? memory : memory + time / 4);
    auto addCopy = [&](Value buffer, ArrayRef<Expr> shape) {
      if (Channel::needsCopy(buffer, shape))
        time = time + 900 + getMemoryTime(product(shape) * 4);
    };
    for (auto buffer :
         {problem.op.getQuery(), problem.op.getKey(), problem.op.getValue()})
      addCopy(buffer, buffer.getType().getShape());
    for (const ScoreOperand &operand : problem.operands)
      if (knobs.isStaged(operand))
        addCopy(operand.buffer, operand.shape);
    if (knobs.skips)
      time = time + Survey::getTime(problem);
    return time + kLaunchNanoseconds + 800;
  }

  void build(const Problem &problem, const Knobs &knobs,
             const Architecture &architecture) const override {
    buildWgmmaKernels(problem, knobs, architecture);
  }
};
} // namespace

const Template &attention::getWgmmaTemplate() {
  static const WgmmaTemplate instance;
  return instance;
}
