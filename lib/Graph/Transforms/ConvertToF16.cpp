//===- ConvertToF16.cpp - Runs an f32 graph in f16 ------------------------===//
//
// f16 spreads forward from where it pays: products, and lookups in tables of
// weights. What none of those leads to, such as masks, positions and the
// arithmetic on weights, is never touched.
//
// A converted op is followed by a cast back to f32, which a converted user
// looks through. So the graph is valid after each step.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/AttentionShapes.h"
#include "Graph/IR/F16Sums.h"
#include "Graph/IR/WideSums.h"
#include "Graph/Transforms/GraphRewriter.h"
#include "Graph/Transforms/Updates/Placement.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"
#include "HidetDialect/Graph/IR/BinOps.h"
#include "HidetDialect/Graph/IR/BitcastOp.h"
#include "HidetDialect/Graph/IR/ElementwiseOps.h"
#include "HidetDialect/Graph/IR/GroupNormOp.h"
#include "HidetDialect/Graph/IR/GroupedMatmulOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/OrderOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/IR/SampleOp.h"
#include "HidetDialect/Graph/IR/UpdateOp.h"
#include "HidetDialect/Graph/IR/WindowOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"

namespace hidet::graph {
#define GEN_PASS_DEF_CONVERTTOF16
#define GEN_PASS_DEF_SUMINF16
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

/// The normal numbers of f16.
constexpr double kLeast = 0x1p-14, kGreatest = 65504;

static bool isF32(Value value) { return getElementTypeOrSelf(value).isF32(); }

static bool isTiny(Value value) {
  double magnitude = getMagnitude(value).value_or(0);
  return magnitude > 0 && magnitude < kLeast;
}

/// Whether a tiny operand of `op` is an epsilon, and not a scale.
static bool takesEpsilon(Operation *op) {
  return isa<AddOp, SubOp, MaxOp, MinOp, ClampOp>(op);
}

/// Whether the range of the result of `op` is not that of its input.
static bool normalizes(Operation *op) {
  return isa<SoftmaxOp, LayerNormOp, GroupNormOp, RmsNormOp, SigmoidOp, TanhOp>(
      op);
}

static bool sums(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce)
    return isa<CumsumOp, CumulateOp, ReduceBagsOp, AccumulateOp>(op);
  return !givesPosition(reduce.getKind()) &&
         reduce.getKind() != ReduceKind::Max &&
         reduce.getKind() != ReduceKind::Min;
}

/// Whether `op` has only elements of its operands, which it cannot round.
static bool onlyMoves(Operation *op) {
  return isa<ReshapeOp, TransposeOp, SliceOp, BroadcastOp, UnfoldOp, ConcatOp>(
      op);
}

/// What `value` has all its elements from, if it repeats them, and else null.
static Value findRepeated(Value value) {
  while (onlyReorders(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  Operation *op = value.getDefiningOp();
  return isa_and_present<UnfoldOp, BroadcastOp>(op) ? op->getOperand(0)
                                                    : Value();
}

/// A matmul that sums nothing is elementwise, as of positions and frequencies.
static bool isProduct(Operation *op) {
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return matmul.getCanonicalForm().operands[0].shape.back() != 1;
  return isa<GroupedMatmulOp, ConvOp, AttentionOp>(op);
}

/// The runtime allocates such a cache, in any type.
static bool hasManagedCache(AttentionOp op) {
  return llvm::all_of(op.getCache().take_front(kCacheLengths), [&](Value part) {
    return op->getParentOfType<func::FuncOp>().getArgAttr(
        cast<BlockArgument>(part).getArgNumber(),
        GraphDialect::kManagedAttrName);
  });
}

static void narrowCache(AttentionOp op) {
  for (Value cached : op.getCache().take_front(kCacheLengths))
    cached.setType(cast<ShapedType>(cached.getType())
                       .clone(Float16Type::get(op.getContext())));
  auto function = op->getParentOfType<func::FuncOp>();
  function.setType(FunctionType::get(op.getContext(),
                                     function.front().getArgumentTypes(),
                                     function.getResultTypes()));
}

/// Attention takes a mask of any type and range.
static bool isMask(OpOperand &operand) {
  auto attention = dyn_cast<AttentionOp>(operand.getOwner());
  return attention &&
         llvm::any_of(attention.getMasksMutable(),
                      [&](OpOperand &mask) { return &mask == &operand; });
}

static bool isCoordinate(OpOperand &operand) {
  return isa<SampleOp>(operand.getOwner()) && operand.getOperandNumber() > 0;
}

namespace {
/// How much the users of a tensor depend on its range and its last digits.
enum class Need : uint8_t {
  None,
  /// All of them lead to sums, as squares do.
  Sum,
  /// One leads to an index or to a softmax, which is where masks are added.
  Exact,
};

class Converter {
public:
  explicit Converter(Block &block);
  void convert(GraphRewriter &b, Operation *op);

private:
  Need getNeedOf(OpOperand &use) const;
  bool isOutOfRange(Operation *op) const;
  bool startsF16(const GraphRewriter &b, Operation *op) const;
  Decision mayRound(Operation *op) const;
  Value getNarrow(GraphRewriter &b, Value value) const;
  void widenForUsers(GraphRewriter &b, Value original, Value narrow);

  /// Of the ops between products, reductions and norms.
  DenseMap<Operation *, Need> needs;
  /// What constants beyond the range of f16 have gone into.
  DenseSet<Operation *> outOfRange;
  /// For each tensor that is held in f16, by its cast back to f32.
  DenseMap<Value, Value> narrowed;
};
} // namespace

Converter::Converter(Block &block) {
  for (Operation &op : block)
    if (op.getNumResults() == 1 && isF32(op.getResult(0)) && isOutOfRange(&op))
      outOfRange.insert(&op);
  for (Operation &op : llvm::reverse(block)) {
    if (!isa<ComputeOpInterface>(op) || isProduct(&op) || op.use_empty() ||
        !isF32(op.getResult(0)))
      continue;
    auto all = llvm::map_to_vector(
        op.getUses(), [&](OpOperand &use) { return getNeedOf(use); });
    needs[&op] = llvm::is_contained(all, Need::Exact) ? Need::Exact
                                                      : *llvm::min_element(all);
  }
}

Need Converter::getNeedOf(OpOperand &use) const {
  Operation *user = use.getOwner();
  if (isa<SoftmaxOp, LogSoftmaxOp>(user) || isMask(use) || isCoordinate(use) ||
      (isa<CastOp>(user) &&
       getElementTypeOrSelf(user->getResult(0)).isInteger()))
    return Need::Exact;
  return sums(user) ? Need::Sum : needs.lookup(user);
}

bool Converter::isOutOfRange(Operation *op) const {
  if (getMagnitude(op->getResult(0)).value_or(0) > kGreatest)
    return true;
  for (OpOperand &operand : op->getOpOperands()) {
    if ((normalizes(op) && operand.getOperandNumber() == 0) || isMask(operand))
      continue;
    if (outOfRange.contains(operand.get().getDefiningOp()) ||
        (isTiny(operand.get()) && !takesEpsilon(op)))
      return true;
  }
  return false;
}

bool Converter::startsF16(const GraphRewriter &b, Operation *op) const {
  return isProduct(op) || (isa<GatherOp>(op) && b.isWeight(op->getOperand(0)) &&
                           shapeOf(op->getOperand(0)).size() > 1);
}

Decision Converter::mayRound(Operation *op) const {
  if (outOfRange.contains(op))
    return Decision::no("a constant beyond the range of f16 goes into it");
  if (auto attention = dyn_cast<AttentionOp>(op))
    return hasManagedCache(attention)
               ? Decision::yes()
               : Decision::no("its cache is an input of f32");
  if (llvm::any_of(op->getOperands(), isTiny))
    return Decision::no("its epsilon would vanish");
  if (sums(op) || needs.lookup(op) == Need::Sum)
    return Decision::no("it is a statistic, or goes only into one");
  if (needs.lookup(op) == Need::Exact)
    return Decision::no("it leads to a softmax or to an integer");
  if (isa<ExpOp, Exp2Op, Expm1Op, PowOp, SinhOp, CoshOp, ReciprocalOp>(op))
    return Decision::no("it overflows easily");
  return Decision::yes();
}

Value Converter::getNarrow(GraphRewriter &b, Value value) const {
  if (Value narrow = narrowed.lookup(value))
    return narrow;
  Type type = getTensorType(shapeOf(value), b.getF16Type());
  if (b.isWeight(value) || !findRepeated(value))
    return CastOp::create(b, type, value);
  // Each element is cast once, and a convolution only copies its windows.
  Operation *view = value.getDefiningOp()->clone();
  view->setOperand(0, getNarrow(b, view->getOperand(0)));
  view->getResult(0).setType(type);
  return b.insert(view)->getResult(0);
}

/// Gives the users of `original` the value of `narrow`, in f32.
void Converter::widenForUsers(GraphRewriter &b, Value original, Value narrow) {
  Value wide =
      CastOp::create(b, getTensorType(shapeOf(narrow), b.getF32Type()), narrow);
  original.replaceUsesWithIf(wide, [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return user != wide.getDefiningOp() && user != narrow.getDefiningOp() &&
           !(isF32(original) && isa<func::ReturnOp>(user));
  });
  narrowed[wide] = narrow;
}

void Converter::convert(GraphRewriter &b, Operation *op) {
  Value result = op->getResult(0);
  SmallVector<Value> operands;
  for (OpOperand &operand : op->getOpOperands())
    if (isF32(operand.get()) && !isCoordinate(operand))
      operands.push_back(operand.get());
  auto isNarrow = [&](Value value) { return narrowed.contains(value); };
  // To round the result of an update would take a pass over all of it.
  bool isUpdate =
      isa<UpdateOp>(op) ||
      (isa<ScatterNdOp, ScatterElementsOp>(op) && isLasting(result));
  if (!isa<GraphDialect>(op->getDialect()) || isUpdate || operands.empty() ||
      isa<BitcastOp>(op) || b.isWeight(result) ||
      (!startsF16(b, op) && llvm::none_of(operands, isNarrow)))
    return;

  // Comparing, casting or moving what is in f16 already loses nothing.
  bool isExact =
      llvm::all_of(operands, isNarrow) && (!isF32(result) || onlyMoves(op));
  if (!isExact && !isF32(result))
    return;
  if (Decision decision = isExact ? Decision::yes() : mayRound(op); !decision) {
    b.decide(op, "converted to f16", decision);
    return;
  }

  // Nothing is known of the range of any other tensor, so the op reads it in
  // f32, and only its result is rounded.
  if (!isProduct(op) && !llvm::all_of(operands, [&](Value operand) {
        Value repeated = findRepeated(operand);
        return isNarrow(operand) || b.isWeight(repeated ? repeated : operand);
      })) {
    b.setInsertionPointAfter(op);
    return widenForUsers(b, result, getNarrow(b, result));
  }

  if (auto attention = dyn_cast<AttentionOp>(op))
    narrowCache(attention);
  for (OpOperand &operand : op->getOpOperands())
    if (isF32(operand.get()) && !isMask(operand) && !isCoordinate(operand))
      operand.set(getNarrow(b, operand.get()));
  if (!isF32(result))
    return;
  op->removeAttr(kWideAttrName);
  result.setType(getTensorType(shapeOf(result), b.getF16Type()));
  b.setInsertionPointAfter(op);
  widenForUsers(b, result, result);
}

namespace {
struct ConvertToF16Pass : graph::impl::ConvertToF16Base<ConvertToF16Pass> {
  using Base::Base;
  void runOnOperation() override {
    if (!getOperation().getBody().hasOneBlock())
      return;
    Converter converter(getOperation().front());
    GraphRewriter::sweep(
        getOperation(), remarks,
        [&](GraphRewriter &b, Operation *op) { converter.convert(b, op); });
  }
};

struct SumInF16Pass : graph::impl::SumInF16Base<SumInF16Pass> {
  void runOnOperation() override {
    getOperation().walk([](MatmulOp op) {
      Type element = getElementTypeOrSelf(op.getA());
      setF16Sums(op, element.isF16());
      if (!element.isF16() || !isWide(op))
        return;
      // Such sums have no further digits to hand on.
      Value sums = op.getResult();
      OpBuilder builder(op->getNextNode());
      auto wide = CastOp::create(builder, op.getLoc(), sums.getType(), sums);
      sums.replaceAllUsesExcept(wide, wide);
      sums.setType(getTensorType(shapeOf(sums), element));
      op->removeAttr(kWideAttrName);
    });
  }
};
} // namespace
