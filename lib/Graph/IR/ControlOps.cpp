//===- ControlOps.cpp - Branches, loops and sizes from data ---------------===//

#include "HidetDialect/Graph/IR/ControlOps.h"

#include "Graph/IR/Registration.h"
#include "Graph/IR/Shapes.h"
#include "HidetDialect/Graph/IR/AttentionOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

//===----------------------------------------------------------------------===//
// Symbols
//===----------------------------------------------------------------------===//

llvm::StringSet<> graph::findMentionedSymbols(Operation *op) {
  llvm::StringSet<> symbols;
  auto add = [&](ArrayRef<Expr> exprs) {
    for (const Expr &expr : exprs)
      expr.forEachLeaf(
          [&](const Expr::Atom &leaf) { symbols.insert(leaf.name); });
  };
  AttrTypeWalker walker;
  walker.addWalk([&](DimsAttr dims) { add(dims.getDims()); });
  walker.addWalk([&](ExprsAttr exprs) { add(exprs.getExprs()); });
  op->walk([&](Operation *each) {
    walker.walk(each->getAttrDictionary());
    for (Type type : each->getOperandTypes())
      walker.walk(type);
    for (Type type : each->getResultTypes())
      walker.walk(type);
  });
  return symbols;
}

SmallVector<StringRef> graph::getDefinedSymbols(Operation *op) {
  ArrayAttr names = TypeSwitch<Operation *, ArrayAttr>(op)
                        .Case<IfOp, WhileOp>(
                            [](auto known) { return known.getVaryingAttr(); })
                        .Case([](DefineOp known) { return known.getSymbols(); })
                        .Default(ArrayAttr());
  if (!names)
    return {};
  return llvm::to_vector(names.getAsValueRange<StringAttr>());
}

/// The size that `given` has where `declared` first has `symbol` as a dim.
static std::optional<Expr> findSize(StringRef symbol, TypeRange declared,
                                    TypeRange given) {
  for (auto [general, special] : llvm::zip(declared, given))
    for (auto [dim, size] : llvm::zip(getShape(general), getShape(special)))
      if (dim == Expr::symbol(symbol))
        return size;
  return std::nullopt;
}

Exprs graph::solveForSymbols(ArrayRef<StringRef> symbols, TypeRange declared,
                             TypeRange given) {
  return llvm::map_to_vector<4>(symbols, [&](StringRef symbol) {
    return findSize(symbol, declared, given).value_or(0);
  });
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

/// Checks that `given`, which `op` calls `what`, are its result types at some
/// values of its own symbols.
static LogicalResult verifyPassed(Operation *op, StringRef what,
                                  TypeRange given) {
  TypeRange declared = op->getResultTypes();
  for (Type type : given)
    if (std::optional<std::string> fault = findShapeFault(type))
      return op->emitOpError() << what << " a value of the " << *fault;
  SmallVector<StringRef> symbols = getDefinedSymbols(op);
  for (StringRef symbol : symbols)
    if (!findSize(symbol, declared, declared))
      return op->emitOpError("lets `")
             << symbol << "` vary, but that is no dim of its results";
  Exprs sizes = solveForSymbols(symbols, declared, given);
  auto replace = [&](const Expr::Atom &leaf) -> std::optional<Expr> {
    const auto *found = llvm::find(symbols, leaf.name);
    if (found == symbols.end())
      return std::nullopt;
    return sizes[found - symbols.begin()];
  };
  auto fits = [&](Type general, Type special) {
    return getElementTypeOrSelf(general) == getElementTypeOrSelf(special) &&
           llvm::equal(getShape(general), getShape(special),
                       [&](const Expr &dim, const Expr &size) {
                         return dim.substitute(replace) == size;
                       });
  };
  if (llvm::equal(declared, given, fits))
    return success();
  return op->emitOpError() << what << " (" << given
                           << "), but its results are (" << declared << ")";
}

static FailureOr<TypeRange> getYielded(Operation *op, Region &region) {
  if (region.front().empty() || !isa<YieldOp>(region.front().back()))
    return op->emitOpError("has a region that does not end with hgraph.yield");
  return TypeRange(region.front().back().getOperands());
}

LogicalResult IfOp::verifyRegions() {
  for (Region &region : getOperation()->getRegions()) {
    FailureOr<TypeRange> yielded = getYielded(*this, region);
    if (failed(yielded) || failed(verifyPassed(*this, "yields", *yielded)))
      return failure();
  }
  return success();
}

LogicalResult WhileOp::verifyRegions() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getResultTypes()))
    return emitOpError("has a body that takes (")
           << getBody()->getArgumentTypes() << "), but its results are ("
           << getResultTypes() << ")";
  FailureOr<TypeRange> yielded = getYielded(*this, getRegion());
  if (failed(yielded))
    return failure();
  if (yielded->empty() || yielded->front() != getCondition().getType())
    return emitOpError("must first yield the next condition, a tensor<i1>");
  return failure(
      failed(verifyPassed(*this, "starts with", getInitial().getTypes())) ||
      failed(verifyPassed(*this, "carries on", yielded->drop_front())));
}

LogicalResult DefineOp::verify() {
  int64_t count = getSizes().getType().getNumElements();
  if (count != int64_t(getSymbols().size()))
    return emitOpError("has ")
           << count << " sizes for " << getSymbols().size() << " symbols";
  return success();
}

LogicalResult YieldOp::verify() {
  if (!isa<AttentionOp, FusionOp, IfOp, WhileOp>(getOperation()->getParentOp()))
    return emitOpError("expects the parent hgraph.attention, hgraph.fusion, "
                       "hgraph.if or hgraph.while");
  return success();
}

#define GET_OP_CLASSES
#include "HidetDialect/Graph/IR/ControlOps.cpp.inc"

void graph::registerControlOps(Dialect &dialect) {
  addOpsTo<IfOp, WhileOp, DefineOp, CallOutsideOp>(dialect);
}
