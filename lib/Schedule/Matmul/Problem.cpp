//===- Problem.cpp - A matmul, as its templates see it --------------------===//

#include "Schedule/Matmul/Problem.h"
#include "HidetDialect/Schedule/KernelBuilder.h"
#include "Task/IR/Pairs.h"
#include "Task/Transforms/EarlyLoads.h"
#include "Task/Transforms/FewRows.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

/// Whether the first two elements along `axis` are adjacent, as the channels of
/// a filter are whose taps have been reordered.
static bool startsWithRun(const View &view, unsigned axis) {
  auto getOffset = [&](int64_t step) {
    return view.offset.substitute(
        [&](const Expr::Atom &leaf) -> std::optional<Expr> {
          if (leaf.kind != Expr::Kind::Variable)
            return std::nullopt;
          return Expr(leaf.position == axis ? step : 0);
        });
  };
  return getOffset(1) - getOffset(0) == 1;
}

/// Follows the first tensor read that is adjacent along one of the two dims.
static Operand describe(TypedValue<BufferType> buffer, bool isA) {
  ArrayRef<Expr> shape = buffer.getType().getShape();
  unsigned kAxis = shape.size() - (isA ? 1 : 2);
  unsigned rowAxis = shape.size() - (isA ? 2 : 1);
  Operand operand{buffer, shape[rowAxis], isA, /*isKMajor=*/isA};
  for (const View &view : getViewsRead(buffer)) {
    if (view.getStride(kAxis) != 1 && view.getStride(rowAxis) != 1) {
      operand.isKMajor |= startsWithRun(view, kAxis);
      continue;
    }
    operand.isKMajor = view.getStride(kAxis) == 1;
    break;
  }
  return operand;
}

static NormalizeOp findNormOfRows(MatmulOp op) {
  NormalizeOp norm = findLeadingNorm(op);
  StoreOp store =
      norm ? findRowStore(norm, op.getA().getType().getShape()) : StoreOp();
  return store && store.getTarget() == op.getA() &&
                 op.getA().getDefiningOp<ScratchOp>() && op.getA().hasNUses(2)
             ? norm
             : NormalizeOp();
}

Problem::Problem(MatmulOp op, bool isAligned)
    : op(op), ends(op.getEnds()),
      batch(op.getC().getType().getShape().drop_back(2)),
      k(op.getA().getType().getShape().back()),
      element(op.getA().getType().getElementType()),
      elementBytes(getElementBytes(element)), mode(op.getMma()),
      a(describe(op.getA(), /*isA=*/true)),
      b(describe(op.getB(), /*isA=*/false)), norm(findNormOfRows(op)),
      isPaired(task::isPaired(op)), isAligned(isAligned) {
  m = a.rows;
  n = b.rows;
  // A group starts at any row, where no vector of rows could.
  a.isKMajor |= bool(ends);
  if (!k.getConstant())
    guards.push_back({k, Relation::AtLeast, 1});
  if (!isAligned)
    return;
  int64_t lanes = kVectorBytes / elementBytes;
  for (const Expr &extent : {k, n, a.isKMajor ? Expr() : m}) {
    if (getLanes(extent) == lanes)
      continue;
    extent.forEachLeaf([&](const Expr::Atom &leaf) {
      if (leaf.kind != Expr::Kind::Symbol || multiples.getFactor(leaf.name) > 1)
        return;
      multiples.assume(leaf.name, lanes);
      guards.push_back({Expr::symbol(leaf.name), Relation::MultipleOf, lanes});
    });
  }
}

SmallVector<Problem, 2> Problem::getVariants(MatmulOp op) {
  SmallVector<Problem, 2> variants = {Problem(op, /*isAligned=*/false),
                                      Problem(op, /*isAligned=*/true)};
  if (variants[0].guards.size() == variants[1].guards.size())
    variants.pop_back();
  return variants;
}

std::optional<std::string> Problem::findRefusal(MatmulOp op) {
  Type element = op.getA().getType().getElementType();
  if (!isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element))
    return "the matmul templates take only f16, bf16, f32 and f64";
  for (BufferType type : {op.getA().getType(), op.getB().getType()}) {
    for (const Expr &dim : type.getShape()) {
      if (dim == 0)
        return "an operand is empty";
      // TMA's coordinates have 32 bits.
      if (dim.getConstant().value_or(0) > (int64_t(1) << 30))
        return "a dim is above 2^30";
    }
  }
  return std::nullopt;
}

bool Problem::allowsTensorCores() const {
  // They round f64 just as FMAs do.
  if (element.isF64())
    return true;
  // A compensated product keeps 22 bits. That shows beside the roundings of a
  // sum only if the sum is short, as in a product of positions and frequencies.
  constexpr int64_t kShortSum = 32;
  return mode != graph::MmaMode::Simt &&
         (!allowsFma() || k.getConstant().value_or(INT64_MAX) > kShortSum);
}

int64_t Problem::getLanes(const Expr &extent) const {
  return multiples.getAlignment(extent, kVectorBytes / elementBytes);
}

bool Operand::isWeight() const {
  return llvm::all_of(getViewsRead(buffer), [](const View &view) {
    return task::isWeight(view.base);
  });
}

int64_t Problem::getStoredBytes(const Operand &operand) const {
  SmallVector<View> views = getViewsRead(operand.buffer);
  if (views.size() != 1)
    return elementBytes;
  return std::min<int64_t>(
      elementBytes, getElementBytes(views[0].base.getType().getElementType()));
}

SmallVector<CommonKnobs> schedule::getSplits(const Problem &problem,
                                             const Search &search) {
  if (problem.ends)
    return {{.aligned = problem.isAligned}};
  // Parts must be long enough to repay their sum. Where clusters can add them
  // up, a second kernel is kept for sums too long for one cluster.
  constexpr int64_t kMinDepth = 128, kMinDepthBeyondCluster = 512;
  int64_t depth = problem.k.getConstant().value_or(INT64_MAX);
  SmallVector<CommonKnobs> splits;
  for (int64_t parts : search.kParts) {
    if (parts > 1 && !search.isKPartsForced && depth / parts < kMinDepth)
      continue;
    CommonKnobs inCluster{parts, /*clusterSum=*/1, problem.isAligned};
    bool fitsCluster = inCluster.isValid(problem, search.architecture);
    if (fitsCluster)
      splits.push_back(inCluster);
    if (parts == 1 || search.isKPartsForced ||
        !search.architecture.has(Feature::Clusters) ||
        (!fitsCluster && depth / parts >= kMinDepthBeyondCluster))
      splits.push_back({parts, /*clusterSum=*/0, problem.isAligned});
  }
  return splits;
}
