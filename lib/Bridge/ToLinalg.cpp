//===- ToLinalg.cpp - hgraph to linalg on tensors -------------------------===//

#include "Bridge/Decompose.h"
#include "Bridge/GenericBuilder.h"
#include "HidetDialect/Bridge/Passes.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/ReductionOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace hidet {
#define GEN_PASS_DEF_CONVERTGRAPHTOLINALG
#include "HidetDialect/Bridge/Passes.h.inc"
} // namespace hidet

using namespace mlir;
using namespace hidet;
using namespace hidet::bridge;
using arith::AtomicRMWKind;
using graph::ComputeOpInterface;
using graph::ReduceKind;
using utils::IteratorType;

static Exprs getShape(Value tensor) {
  return graph::getShape(tensor.getType());
}

static bool isGraphOp(Operation *op) {
  return isa_and_present<graph::GraphDialect>(op->getDialect()) ||
         isa<ComputeOpInterface, graph::AnchorOpInterface>(op);
}

static AtomicRMWKind getCombiner(ReduceKind kind, Type element) {
  using enum AtomicRMWKind;
  bool isFloat = element.isFloat(), isBool = element.isInteger(1);
  switch (kind) {
  case ReduceKind::Sum:
    return isFloat ? addf : addi;
  case ReduceKind::Product:
    return isFloat ? mulf : muli;
  case ReduceKind::Max:
    return isFloat ? maximumf : isBool ? ori : maxs;
  default:
    return isFloat ? minimumf : isBool ? andi : mins;
  }
}

namespace {
class Converter {
public:
  explicit Converter(func::FuncOp function)
      : function(function), b(function.getLoc(), function.getContext()) {}
  void run();

private:
  SmallVector<Operation *> collectOps();
  void bindSymbols();
  std::optional<std::string> findFault(Operation *op);
  void dissolve(graph::FusionOp group);
  void convert(Operation *op);

  Value getIndex(const Expr &expr) { return buildIndex(b, expr, symbols); }
  SmallVector<Value> getDynamicDims(ArrayRef<Expr> shape);
  Value buildEmpty(ArrayRef<Expr> shape, Type element);
  Value buildFilled(ArrayRef<Expr> shape, Type element, AtomicRMWKind kind);
  Value buildReshape(Value input, Type type);
  Value build(ComputeOpInterface op);
  Value build(graph::MatmulOp op);
  Value build(graph::ReduceOp op);
  void buildCheck(graph::CheckKind kind, Value tensor, graph::ExprsAttr dims,
                  StringRef user);

  func::FuncOp function;
  ImplicitLocOpBuilder b;
  SymbolValues symbols;
  /// The members of groups that no tensor in memory stands for.
  DenseSet<Operation *> inlined;
};
} // namespace

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

SmallVector<Value> Converter::getDynamicDims(ArrayRef<Expr> shape) {
  SmallVector<Value> dims;
  for (const Expr &dim : shape)
    if (!dim.getConstant())
      dims.push_back(getIndex(dim));
  return dims;
}

Value Converter::buildEmpty(ArrayRef<Expr> shape, Type element) {
  return tensor::EmptyOp::create(b, graph::getTensorType(shape, element),
                                 getDynamicDims(shape));
}

Value Converter::buildFilled(ArrayRef<Expr> shape, Type element,
                             AtomicRMWKind kind) {
  Value neutral = arith::getIdentityValue(kind, element, b, b.getLoc());
  return linalg::FillOp::create(b, neutral, buildEmpty(shape, element))
      .getResult(0);
}

/// Of static shapes.
Value Converter::buildReshape(Value input, Type type) {
  auto from = cast<RankedTensorType>(input.getType());
  auto joinAll = [](Type shaped) {
    SmallVector<ReassociationIndices> groups;
    if (int64_t rank = cast<ShapedType>(shaped).getRank())
      groups.push_back(llvm::to_vector<2>(llvm::seq(rank)));
    return groups;
  };
  if (from == type)
    return input;
  if (cast<ShapedType>(type).getRank() == 0)
    return tensor::CollapseShapeOp::create(b, type, input, joinAll(type));
  if (from.getRank() == 0)
    return tensor::ExpandShapeOp::create(b, type, input, joinAll(from));
  if (from.getRank() > 1)
    input = tensor::CollapseShapeOp::create(b, input, joinAll(from));
  if (input.getType() == type)
    return input;
  return tensor::ExpandShapeOp::create(b, type, input, joinAll(type));
}

Value Converter::build(ComputeOpInterface op) {
  Value result = op->getResult(0);
  Exprs shape = getShape(result);
  if (auto reshape = dyn_cast<graph::ReshapeOp>(*op);
      reshape && product(shape).getConstant() > 0 &&
      !inlined.contains(reshape.getInput().getDefiningOp()))
    return buildReshape(reshape.getInput(), result.getType());

  Region region;
  ImplicitLocOpBuilder body(op.getLoc(), op.getContext());
  body.setInsertionPointToEnd(&region.emplaceBlock());
  SmallVector<Value> loops;
  for (size_t loop : llvm::seq(shape.size()))
    loops.push_back(linalg::IndexOp::create(body, loop));
  GenericBuilder elements(body, shape, loops, symbols, inlined);
  Value element = op.buildElement(elements, graph::getIdentityIndex(shape));
  linalg::YieldOp::create(body, element);
  for (Value loop : loops)
    if (loop.use_empty())
      loop.getDefiningOp()->erase();

  region.addArgument(element.getType(), op.getLoc());
  elements.maps.push_back(b.getMultiDimIdentityMap(shape.size()));
  auto generic = linalg::GenericOp::create(
      b, result.getType(), elements.inputs,
      buildEmpty(shape, element.getType()), elements.maps,
      SmallVector(shape.size(), IteratorType::parallel));
  generic.getRegion().takeBody(region);
  return generic.getResult(0);
}

Value Converter::build(graph::MatmulOp op) {
  Exprs shape = getShape(op.getResult());
  Type element = getElementTypeOrSelf(op.getResult());
  int64_t rankA = std::ssize(getShape(op.getA()));
  int64_t rankB = std::ssize(getShape(op.getB()));
  int64_t batch = std::max<int64_t>(std::max(rankA, rankB) - 2, 0);
  // The loops are those of the result, and then K.
  unsigned rank = shape.size();
  auto getMap = [&](Value factor, int64_t own, bool endsWithK) {
    Exprs dims = getShape(factor);
    SmallVector<AffineExpr> index;
    for (int64_t axis = 0; axis + 2 < std::ssize(dims); ++axis) {
      int64_t loop = batch + 2 - std::ssize(dims) + axis;
      index.push_back(dims[axis] == shape[loop] ? b.getAffineDimExpr(loop)
                                                : b.getAffineConstantExpr(0));
    }
    index.push_back(b.getAffineDimExpr(rank));
    if (dims.size() > 1)
      index.insert(index.end() - endsWithK, b.getAffineDimExpr(own));
    return AffineMap::get(rank + 1, 0, index, b.getContext());
  };
  SmallVector<AffineMap> maps = {
      getMap(op.getA(), batch, !op.getTransposeA()),
      getMap(op.getB(), int64_t(rank) - 1, op.getTransposeB()),
      b.getMultiDimIdentityMap(rank + 1).getMajorSubMap(rank)};
  if (rank == 0)
    maps.back() = AffineMap::get(1, 0, b.getContext());

  SmallVector<Value> factors = {op.getA(), op.getB()};
  AtomicRMWKind add = getCombiner(ReduceKind::Sum, element);
  Value zeros = buildFilled(shape, element, add);
  if (rankA == 2 && rankB == 2 && !op.getTransposeA() && !op.getTransposeB())
    return linalg::MatmulOp::create(b, factors, zeros).getResult(0);
  SmallVector loops(rank, IteratorType::parallel);
  loops.push_back(IteratorType::reduction);
  auto addProduct = [&](OpBuilder &body, Location loc, ValueRange x) {
    Value term = arith::getReductionOp(
        getCombiner(ReduceKind::Product, element), body, loc, x[0], x[1]);
    linalg::YieldOp::create(body, loc,
                            arith::getReductionOp(add, body, loc, x[2], term));
  };
  return linalg::GenericOp::create(b, zeros.getType(), factors, zeros, maps,
                                   loops, addProduct)
      .getResult(0);
}

Value Converter::build(graph::ReduceOp op) {
  Type element = getElementTypeOrSelf(op.getResult());
  AtomicRMWKind kind = getCombiner(op.getKind(), element);
  size_t rank = getShape(op.getInput()).size();
  SmallVector<IteratorType> loops;
  SmallVector<AffineExpr> kept;
  for (size_t axis : llvm::seq(rank)) {
    bool isReduced = llvm::is_contained(op.getAxes(), int64_t(axis));
    loops.push_back(isReduced ? IteratorType::reduction
                              : IteratorType::parallel);
    if (!isReduced || op.getKeepDims())
      kept.push_back(isReduced ? b.getAffineConstantExpr(0)
                               : b.getAffineDimExpr(axis));
  }
  Value initial = buildFilled(getShape(op.getResult()), element, kind);
  SmallVector<AffineMap> maps = {b.getMultiDimIdentityMap(rank),
                                 AffineMap::get(rank, 0, kept, b.getContext())};
  auto combine = [&](OpBuilder &body, Location loc, ValueRange x) {
    linalg::YieldOp::create(body, loc,
                            arith::getReductionOp(kind, body, loc, x[1], x[0]));
  };
  return linalg::GenericOp::create(b, initial.getType(), op.getInput(), initial,
                                   maps, loops, combine)
      .getResult(0);
}

/// A generic would be dropped as dead, so this is a loop.
void Converter::buildCheck(graph::CheckKind kind, Value tensor,
                           graph::ExprsAttr dims, StringRef user) {
  Exprs shape = getShape(tensor);
  Value zero = getIndex(0), one = getIndex(1);
  auto loop = scf::ForOp::create(b, zero, getIndex(product(shape)), one);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  auto evaluate = [&](const Expr &expr) {
    return buildIndex(b, expr, symbols, loop.getInductionVar());
  };
  Expr offset = Expr::variable(0);
  Value integer = tensor::ExtractOp::create(
      b, tensor, llvm::map_to_vector(delinearize(offset, shape), evaluate));
  bool isDivisor = kind == graph::CheckKind::Divisor;
  Value isUnfit = graph::buildIsUnfit(
      b, kind, integer, integer.getType(),
      isDivisor ? Value() : evaluate(graph::getDimAt(dims.getExprs(), offset)));
  Value isFit =
      arith::XOrIOp::create(b, isUnfit, arith::ConstantIntOp::create(b, 1, 1));
  cf::AssertOp::create(
      b, isFit,
      (user + (isDivisor ? " divides by 0" : " has an index out of range"))
          .str());
}

//===----------------------------------------------------------------------===//
// The function
//===----------------------------------------------------------------------===//

SmallVector<Operation *> Converter::collectOps() {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isGraphOp(op))
      ops.push_back(op);
  });
  return ops;
}

/// Each symbol follows from a dim `a * symbol + b`, where `b` is known by then.
void Converter::bindSymbols() {
  b.setInsertionPointToStart(&function.front());
  auto solve = [&](Value input, int64_t axis, const Expr &dim) {
    std::optional<std::string> name;
    dim.forEachLeaf([&](const Expr::Atom &leaf) {
      if (!symbols.contains(leaf.name))
        name = !name || name == leaf.name ? leaf.name : "";
    });
    Expr rest = dim.substitute([&](const Expr::Atom &leaf) {
      return leaf.name == name ? std::optional<Expr>(0) : std::nullopt;
    });
    int64_t slope = (dim - rest).getKnownFactor();
    if (!name || name->empty() || dim != slope * Expr::symbol(*name) + rest)
      return false;
    Value size = tensor::DimOp::create(b, input, axis);
    symbols[*name] =
        buildIndex(b, (Expr::variable(0) - rest) / slope, symbols, size);
    return true;
  };
  for (bool progress = true; std::exchange(progress, false);)
    for (Value input : function.getArguments())
      if (!graph::findShapeFault(input.getType()))
        for (auto [axis, dim] : llvm::enumerate(getShape(input)))
          progress |= solve(input, int64_t(axis), dim);
}

std::optional<std::string> Converter::findFault(Operation *op) {
  if (!isa<ComputeOpInterface, graph::CheckIndicesOp, graph::ConstantOp,
           graph::RequireOp>(op) &&
      !isBasicAnchor(op))
    return "linalg has no such op";
  Exprs exprs;
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    if (std::optional<std::string> fault =
            graph::findTypeFault(value.getType()))
      return fault;
    if (getElementTypeOrSelf(value).isUnsignedInteger())
      return "linalg's integers have no sign";
    exprs.append(getShape(value));
  }
  op->getAttrDictionary().walk([&](graph::ExprsAttr list) {
    llvm::append_range(exprs, list.getExprs());
  });
  std::optional<std::string> fault;
  for (const Expr &expr : exprs)
    expr.forEachLeaf([&](const Expr::Atom &leaf) {
      if (!symbols.contains(leaf.name))
        fault =
            "`" + leaf.name + "` does not follow from the arguments' shapes";
    });
  return fault;
}

/// Only its outputs, its anchor and that one's operands become tensors.
void Converter::dissolve(graph::FusionOp group) {
  Operation *yield = group.getBody()->getTerminator();
  for (Operation &member : group.getBody()->without_terminator())
    if (isa<ComputeOpInterface>(member) && !findFault(&member) &&
        llvm::all_of(member.getUsers(), [&](Operation *user) {
          return isa<ComputeOpInterface>(user) &&
                 !isa<graph::CheckedOp>(user) && !findFault(user);
        }))
      inlined.insert(&member);
  group->getBlock()->getOperations().splice(group->getIterator(),
                                            group.getBody()->getOperations());
  group->replaceAllUsesWith(yield->getOperands());
  yield->erase();
  group.erase();
}

void Converter::convert(Operation *op) {
  b.setLoc(op->getLoc());
  b.setInsertionPoint(op);
  auto compute = dyn_cast<ComputeOpInterface>(op);
  auto require = dyn_cast<graph::RequireOp>(op);
  for (const Expr &slack : require ? Exprs(require.getSlacks().getExprs())
                                   : graph::collectRequirements(op)) {
    Value value = getIndex(slack), zero = getIndex(0);
    cf::AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::sge, value, zero),
        "`" + slack.str() + "` is negative");
  }
  if (auto checked = dyn_cast<graph::CheckedOp>(op)) {
    buildCheck(checked.getKind(), checked.getInput(), checked.getDims(),
               checked.getUser());
    return checked.replaceAllUsesWith(checked.getInput());
  }
  if (inlined.contains(op) || require || isa<graph::ConstantOp>(op))
    return;
  if (auto check = dyn_cast<graph::CheckIndicesOp>(op))
    buildCheck(graph::CheckKind::Index, check.getIndices(), check.getDims(),
               check.getUser());
  else if (auto matmul = dyn_cast<graph::MatmulOp>(op))
    op->getResult(0).replaceAllUsesWith(build(matmul));
  else if (auto reduce = dyn_cast<graph::ReduceOp>(op))
    op->getResult(0).replaceAllUsesWith(build(reduce));
  else
    op->getResult(0).replaceAllUsesWith(build(compute));
}

void Converter::run() {
  if (collectOps().empty())
    return;
  bindSymbols();
  function.walk([&](graph::FusionOp group) { dissolve(group); });
  llvm::for_each(collectOps(), decompose);

  SmallVector<Operation *> converted;
  for (Operation *op : collectOps()) {
    if (std::optional<std::string> fault = findFault(op)) {
      emitRemark(op->getLoc())
          << op->getName() << " is not converted to linalg: " << *fault;
      continue;
    }
    convert(op);
    converted.push_back(op);
  }
  // Constants wait until here, so that bodies can take splats as scalars.
  for (Operation *op : llvm::reverse(converted)) {
    b.setInsertionPoint(op);
    if (auto constant = dyn_cast<graph::ConstantOp>(op);
        constant && !op->use_empty())
      op->replaceAllUsesWith(
          arith::ConstantOp::create(b, op->getLoc(), constant.getValue()));
    op->erase();
  }
}

namespace {
struct ConvertGraphToLinalgPass
    : hidet::impl::ConvertGraphToLinalgBase<ConvertGraphToLinalgPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      Converter(function).run();
    auto findGraphOp = [](Operation *op) {
      return WalkResult(failure(isGraphOp(op)));
    };
    // Any op that is left needs the names of its dims.
    if (getOperation().walk(findGraphOp).wasInterrupted())
      return;
    AttrTypeReplacer replacer;
    replacer.addReplacement([](RankedTensorType type) {
      return isa_and_present<graph::DimsAttr>(type.getEncoding())
                 ? type.dropEncoding()
                 : type;
    });
    replacer.recursivelyReplaceElementsIn(getOperation(), /*replaceAttrs=*/true,
                                          /*replaceLocs=*/false,
                                          /*replaceTypes=*/true);
  }
};
} // namespace
