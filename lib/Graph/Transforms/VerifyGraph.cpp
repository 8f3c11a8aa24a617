//===- VerifyGraph.cpp - The contract of a graph that can be compiled -----===//

#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/IR/RequireOp.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "Support/Limits.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace hidet::graph {
#define GEN_PASS_DEF_VERIFYGRAPH
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

FailureOr<func::FuncOp> graph::findEntry(ModuleOp module) {
  auto entry = module.lookupSymbol<func::FuncOp>("main");
  if (!entry) {
    auto exported = llvm::filter_to_vector(
        module.getOps<func::FuncOp>(),
        [](func::FuncOp function) { return function.isPublic(); });
    if (exported.size() != 1)
      return emitError(module.getLoc())
             << "cannot tell the entry: there is no @main, and there are "
             << exported.size() << " public functions instead of one";
    entry = exported.front();
  }
  if (!entry.getBody().hasOneBlock())
    return emitError(entry.getLoc())
           << "unsupported entry @" << entry.getName() << ": it has "
           << entry.getBody().getBlocks().size() << " blocks instead of one";
  return entry;
}

namespace {
/// Finds all the faults of a graph, and reports each where it first occurs.
class GraphChecker {
public:
  explicit GraphChecker(func::FuncOp entry) : entry(entry) {}
  LogicalResult check();

private:
  void report(Location loc, const Twine &message);
  void solveSymbols();
  bool trySolving(const Expr &dim);
  void checkSymbols(Location loc, ArrayRef<Expr> exprs);
  void checkValue(Value value);
  void checkInputNames();
  void checkParameter(ParameterOp parameter);
  WalkResult checkOp(Operation *op);

  func::FuncOp entry;
  llvm::StringSet<> solved, reported;
  llvm::StringMap<Type> parameterTypes;
};
} // namespace

void GraphChecker::report(Location loc, const Twine &message) {
  if (reported.insert(message.str()).second)
    emitError(loc, message);
}

/// Marks a symbol of `dim` as solved if it is the only one that is not, and
/// `dim` is linear in it.
bool GraphChecker::trySolving(const Expr &dim) {
  llvm::SmallSetVector<StringRef, 2> unknown;
  dim.forEachLeaf([&](const Expr::Atom &leaf) {
    if (!solved.contains(leaf.name))
      unknown.insert(leaf.name);
  });
  if (unknown.size() != 1)
    return false;
  auto at = [&](int64_t value) {
    return dim.substitute([&](const Expr::Atom &leaf) {
      return leaf.name == unknown[0] ? std::optional<Expr>(value)
                                     : std::nullopt;
    });
  };
  Expr slope = at(1) - at(0);
  return slope.getConstant() &&
         dim == slope * Expr::symbol(unknown[0]) + at(0) &&
         solved.insert(unknown[0]).second;
}

void GraphChecker::solveSymbols() {
  Exprs dims;
  for (Type type : entry.getArgumentTypes())
    if (!findShapeFault(type))
      dims.append(getShape(type));
  for (bool progress = true; progress;) {
    progress = false;
    for (const Expr &dim : dims)
      progress |= trySolving(dim);
  }
}

void GraphChecker::checkSymbols(Location loc, ArrayRef<Expr> exprs) {
  for (const Expr &expr : exprs)
    expr.forEachLeaf([&](const Expr::Atom &leaf) {
      if (!solved.contains(leaf.name))
        report(loc, "the symbol `" + leaf.name +
                        "` does not follow from the shapes of the inputs; one "
                        "of their dims must have the form `a * " +
                        leaf.name + " + b`");
    });
}

void GraphChecker::checkValue(Value value) {
  Location loc = value.getLoc();
  if (std::optional<std::string> fault = findTypeFault(value.getType()))
    return report(loc, *fault);
  Exprs shape = getShape(value.getType());
  if (shape.size() > limits::kRank)
    return report(loc, llvm::formatv("unsupported rank {0}; the most is {1}",
                                     shape.size(), limits::kRank));
  if (product(shape).getConstant() > int64_t(limits::kElements))
    report(loc, "unsupported shape " + formatShape(shape) +
                    "; the most is 2^56 elements");
  checkSymbols(loc, shape);
}

void GraphChecker::checkInputNames() {
  DenseSet<StringAttr> names;
  for (BlockArgument input : entry.getArguments()) {
    auto name = entry.getArgAttrOfType<StringAttr>(input.getArgNumber(),
                                                   GraphDialect::kNameAttrName);
    if (name && !names.insert(name).second)
      report(input.getLoc(), "two inputs are named \"" + name.strref() + "\"");
  }
}

void GraphChecker::checkParameter(ParameterOp parameter) {
  Type type = parameter.getResult().getType();
  Type first = parameterTypes.insert({parameter.getName(), type}).first->second;
  if (type != first)
    report(parameter.getLoc(),
           llvm::formatv("the parameter \"{0}\" has the type '{1}' here, but "
                         "'{2}' before",
                         parameter.getName(), type, first));
}

WalkResult GraphChecker::checkOp(Operation *op) {
  for (Value result : op->getResults())
    checkValue(result);
  if (!isa<ComputeOpInterface, AnchorOpInterface, ConstantOp, ParameterOp,
           CheckIndicesOp, RequireOp, FusionOp, YieldOp, func::ReturnOp>(op)) {
    report(op->getLoc(),
           "unsupported op '" + op->getName().getStringRef() + "'");
    return WalkResult::skip();
  }
  if (auto parameter = dyn_cast<ParameterOp>(op))
    checkParameter(parameter);
  op->getAttrDictionary().walk(
      [&](ExprsAttr exprs) { checkSymbols(op->getLoc(), exprs.getExprs()); });
  return WalkResult::advance();
}

LogicalResult GraphChecker::check() {
  if (size_t ops = entry.front().getOperations().size(); ops > limits::kOps)
    return emitError(entry.getLoc(), "unsupported size: the graph has ")
           << ops << " ops; the most is " << limits::kOps;
  solveSymbols();
  checkInputNames();
  for (Value input : entry.getArguments())
    checkValue(input);
  entry.getBody().walk<WalkOrder::PreOrder>(
      [&](Operation *op) { return checkOp(op); });
  return success(reported.empty());
}

/// Checks what the graph passes rely on, and nothing of other dialects.
static LogicalResult checkOwnOps(ModuleOp module) {
  bool isValid = true;
  module.walk([&](Operation *op) {
    if (!isa_and_present<GraphDialect>(op->getDialect()) &&
        !isa<ComputeOpInterface, AnchorOpInterface>(op))
      return;
    std::optional<std::string> fault;
    if (!op->isRegistered())
      fault = ("unsupported op '" + op->getName().getStringRef() + "'").str();
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      fault = fault ? fault : findTypeFault(value.getType());
    if (fault)
      emitError(op->getLoc(), *fault);
    isValid &= !fault;
  });
  return success(isValid);
}

static LogicalResult checkEntry(ModuleOp module) {
  FailureOr<func::FuncOp> entry = findEntry(module);
  return failure(failed(entry) || failed(GraphChecker(*entry).check()));
}

namespace {
struct VerifyGraphPass : graph::impl::VerifyGraphBase<VerifyGraphPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(keepForeign ? checkOwnOps(getOperation())
                           : checkEntry(getOperation())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
