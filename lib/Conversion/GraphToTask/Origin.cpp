//===- Origin.cpp - The work and the precision of a subgraph --------------===//

#include "Conversion/GraphToTask/Origin.h"

#include "Graph/IR/AttentionShapes.h"
#include "Graph/IR/F16Sums.h"
#include "Graph/IR/Int8Weights.h"
#include "Graph/IR/Pairs.h"
#include "Graph/IR/Shapes.h"
#include "HidetDialect/Conversion/ToTaskInterface.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/BinOps.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/GroupNormOp.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/OrderOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/IR/WindowOps.h"
#include "HidetDialect/Task/IR/TemplateOps.h"
#include "Task/IR/OriginAttr.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

static std::string describeLocation(Location location) {
  if (auto name = location->findInstanceOf<NameLoc>())
    return name.getName().str();
  if (auto place = location->findInstanceOf<FileLineColLoc>())
    return llvm::formatv(
        "{0}:{1}", llvm::sys::path::filename(place.getFilename().getValue()),
        place.getLine());
  return "";
}

static Expr countElements(Value tensor) { return product(shapeOf(tensor)); }

static int64_t getWidth(Value tensor) {
  return llvm::divideCeil(getElementTypeOrSelf(tensor).getIntOrFloatBitWidth(),
                          8);
}

/// 0 unless it holds floats.
static unsigned getFractionBits(Value tensor) {
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(tensor));
  return type ? type.getFPMantissaWidth() - 1 : 0;
}

static bool picksElements(Operation *op) {
  return isa<SliceOp, GatherOp, GatherElementsOp, GatherNdOp>(op);
}

static bool onlyMovesElements(Operation *op) {
  auto compute = dyn_cast<ComputeOpInterface>(op);
  return picksElements(op) || isa<ConcatOp, PadOp, UnfoldOp, UpdateOp>(op) ||
         (compute && compute.getCost() == Cost::Free);
}

static task::AnchorOpInterface getDefinition(task::ApplyOp op) {
  return op.getTemplate().getDefinition().getAnchor();
}

static Expr getReadsPerElement(task::ApplyOp op) {
  return op.bindDims().apply(getDefinition(op).getReadsPerElement());
}

/// How many terms go into an element of the result, if the op sums.
static std::optional<Expr> getSumLength(Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return product(ArrayRef<Expr>(shapeOf(conv.getWeight())).drop_front());
  if (auto pool = dyn_cast<PoolOp>(op))
    return product(Exprs(pool.getWindow().begin(), pool.getWindow().end()));
  if (auto anchor = dyn_cast<ToTaskOpInterface>(op))
    return anchor.getSumLength();
  return std::nullopt;
}

/// Of the two products, for the keys that are seen. How many keys a cache holds
/// is known only on the device, so those do not count.
static Expr countFlops(AttentionOp op) {
  AttentionDims dims(shapeOf(op.getQuery()), shapeOf(op.getValue()));
  Expr twicePairs = 2 * dims.queries * dims.keys;
  if (op.getCausal())
    twicePairs = max(twicePairs - dims.queries * (dims.queries - 1), 0);
  return dims.batch * dims.heads * twicePairs * (dims.depth + dims.width);
}

/// A product counts as usual. Any other op counts once for each element.
static Expr countFlops(Operation *op) {
  if (auto attention = dyn_cast<AttentionOp>(op))
    return countFlops(attention);
  Expr results = countElements(op->getResult(0));
  if (isa<MatmulOp, GroupedMatmulOp, ConvOp>(op))
    return (isPaired(op) ? 4 : 2) * results * getSumLength(op).value_or(0);
  if (auto apply = dyn_cast<task::ApplyOp>(op))
    return results * getReadsPerElement(apply);
  if (auto accumulate = dyn_cast<AccumulateOp>(op))
    return countElements(accumulate.getValues());
  if (isa<ReduceOp, SoftmaxOp, LogSoftmaxOp, LayerNormOp, RmsNormOp, CumsumOp,
          CumulateOp, SortOp, GroupNormOp>(op))
    return countElements(op->getOperand(0));
  return results * getSumLength(op).value_or(1);
}

/// Each element once, unless the ops pick only some.
static Expr countElementsRead(const Subgraph &subgraph, Value input) {
  Expr picked;
  for (Operation *op : subgraph.ops) {
    if (!llvm::is_contained(op->getOperands(), input))
      continue;
    // Each row reads one matrix.
    if (auto grouped = dyn_cast<GroupedMatmulOp>(op);
        grouped && grouped.getB() == input) {
      picked = picked + shapeOf(grouped.getA()).front() *
                            product(ArrayRef(shapeOf(input)).drop_front());
      continue;
    }
    if (!picksElements(op) || op->getOperand(0) != input)
      return countElements(input);
    picked = picked + countElements(op->getResult(0));
  }
  return min(picked, countElements(input));
}

static bool allowsTf32(Operation *op) {
  auto apply = dyn_cast<task::ApplyOp>(op);
  Operation *product = apply ? getDefinition(apply) : op;
  if (!isa<MatmulOp, GroupedMatmulOp, AttentionOp, task::MatmulOp>(product))
    return false;
  auto mode = product->getAttrOfType<MmaAttr>("mma");
  return mode && mode.getValue() == MmaMode::Tf32 &&
         getElementTypeOrSelf(op->getResult(0)).isF32();
}

void hidet::recordOrigin(task::CallOp call, const Subgraph &subgraph) {
  runtime::Origin origin;
  auto lower = [](unsigned &least, unsigned bits) {
    if (bits && (!least || bits < least))
      least = bits;
  };
  for (Operation *op : subgraph.ops) {
    // To a user, a check is a part of the op that it guards.
    if (isa<CheckedOp>(op) && op != subgraph.ops.back())
      continue;
    origin.ops.push_back(
        {op->getName().stripDialect().str(), describeLocation(op->getLoc())});
    if (onlyMovesElements(op))
      continue;
    origin.flops = origin.flops + countFlops(op);
    // Attention rounds its scores, its weights and its result.
    origin.roundings += isa<AttentionOp>(op) ? 3 : 1;
    unsigned bits =
        getFractionBits(isPaired(op) ? op->getOperand(0) : op->getResult(0));
    lower(origin.fractionBits,
          op->hasAttr(kQuantizesAttr) ? kInt8FractionBits : bits);
    if (std::optional<Expr> terms = getSumLength(op); terms && bits) {
      constexpr unsigned kF32FractionBits = 23;
      // Tensor cores round a sum in f16 after every 16 terms.
      bool isNarrow = hasF16Sums(op);
      origin.longestSum =
          max(origin.longestSum, isNarrow ? ceilDiv(*terms, 16) : *terms);
      lower(origin.sumFractionBits,
            isNarrow ? bits : std::max(bits, kF32FractionBits));
    }
  }
  for (Value input : subgraph.inputs)
    origin.bytes =
        origin.bytes + countElementsRead(subgraph, input) * getWidth(input);
  for (Value output : subgraph.outputs)
    origin.bytes =
        origin.bytes + (subgraph.updates.empty() ? countElements(output)
                                                 : product(subgraph.domain)) *
                           getWidth(output);

  task::setOrigin(call, origin, llvm::any_of(subgraph.ops, allowsTf32));
}
