//===- VerifyGraph.cpp - The contract of a graph that can be compiled -----===//

#include "Graph/IR/Pairs.h"
#include "Graph/Transforms/Control/Runs.h"
#include "HidetDialect/Graph/IR/ControlOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "Support/Limits.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace hidet::graph {
#define GEN_PASS_DEF_VERIFYGRAPH
#include "HidetDialect/Graph/Transforms/Passes.h.inc"
} // namespace hidet::graph

using namespace mlir;
using namespace hidet;
using namespace hidet::graph;

namespace {
/// Finds all the faults of a graph, and reports each where it first occurs.
class GraphChecker {
public:
  GraphChecker(func::FuncOp entry, const SymbolTable &functions)
      : entry(entry), functions(functions) {}
  LogicalResult check();

private:
  void report(Location loc, const Twine &message);
  void solveSymbols();
  bool trySolving(const Expr &dim);
  void checkSymbols(Location loc, ArrayRef<Expr> exprs);
  void checkValue(Value value);
  void checkInputNames();
  void checkParameter(ParameterOp parameter);
  void checkCall(func::CallOp call);
  void define(Operation *op);
  void checkOp(Operation *op);
  void checkBlock(Block &block);

  func::FuncOp entry;
  const SymbolTable &functions;
  /// The symbols that have a value at this point, and those that ever had one.
  llvm::StringSet<> solved, taken;
  /// The part of `solved` that ops have defined, in order.
  SmallVector<StringRef> defined;
  llvm::StringSet<> reported;
  unsigned depth = 0;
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
    if (!findShapeFault(getContentType(type)))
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
      if (solved.contains(leaf.name))
        return;
      if (taken.contains(leaf.name))
        report(loc, "the symbol `" + leaf.name +
                        "` is used outside the region that defines it");
      else
        report(loc, "the symbol `" + leaf.name +
                        "` does not follow from the shapes of the inputs; one "
                        "of their dims must have the form `a * " +
                        leaf.name + " + b`");
    });
}

void GraphChecker::checkValue(Value value) {
  Location loc = value.getLoc();
  Type type = value.getType();
  if (value.getParentBlock() == &entry.front() && isa<BlockArgument>(value))
    type = getContentType(type);
  if (std::optional<std::string> fault = findTypeFault(type))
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

void GraphChecker::checkCall(func::CallOp call) {
  auto callee = functions.lookup<func::FuncOp>(call.getCallee());
  if (!callee.getBody().hasOneBlock())
    return report(call.getLoc(), "unsupported call of @" + callee.getName() +
                                     ": its body is not one block");
  for (Value operand : call.getOperands())
    if (isa<StateType>(operand.getType()) &&
        llvm::count(call.getOperands(), operand) > 1)
      report(call.getLoc(), "unsupported call of @" + callee.getName() +
                                ": it gets one state twice");
  // After a fault, this may be a recursion.
  if (reported.empty())
    checkBlock(callee.front());
}

void GraphChecker::define(Operation *op) {
  for (StringRef symbol : getDefinedSymbols(op)) {
    solved.insert(symbol);
    defined.push_back(symbol);
    if (!taken.insert(symbol).second)
      report(op->getLoc(), "the symbol `" + symbol +
                               "` is defined here, but has a value already");
  }
}

void GraphChecker::checkOp(Operation *op) {
  bool isSupported =
      isStraight(op) || isa<IfOp, WhileOp, DefineOp, CallOutsideOp, YieldOp,
                            func::CallOp, func::ReturnOp>(op);
  // A loop's symbols have values in its body, but a branch's only after it.
  if (!isa<IfOp>(op))
    define(op);
  if (auto call = dyn_cast<func::CallOp>(op))
    checkCall(call);
  else if (isSupported)
    for (Region &region : op->getRegions())
      checkBlock(region.front());
  if (isa<IfOp>(op))
    define(op);

  for (Value result : op->getResults())
    checkValue(result);
  if (!isSupported)
    return report(op->getLoc(),
                  "unsupported op '" + op->getName().getStringRef() + "'");
  // The passes before fusion would take it for a plain product.
  if (isPaired(op) && !isa<FusionOp>(op->getParentOp()))
    report(op->getLoc(), "unsupported attribute '" + kPairedAttr +
                             "' on a product outside an hgraph.fusion");
  if (auto parameter = dyn_cast<ParameterOp>(op))
    checkParameter(parameter);
  op->getAttrDictionary().walk(
      [&](ExprsAttr exprs) { checkSymbols(op->getLoc(), exprs.getExprs()); });
}

void GraphChecker::checkBlock(Block &block) {
  llvm::SaveAndRestore nesting(depth, depth + 1);
  if (depth > limits::kNesting)
    return report(block.getParentOp()->getLoc(),
                  "unsupported depth: calls and regions nest over " +
                      Twine(limits::kNesting) + " deep");
  size_t outside = defined.size();
  for (Operation &op : block)
    checkOp(&op);
  // Those of a function stay, as the types of its results may use them.
  if (!isa<func::FuncOp>(block.getParentOp()))
    while (defined.size() > outside)
      solved.erase(defined.pop_back_val());
}

LogicalResult GraphChecker::check() {
  if (size_t ops = entry.front().getOperations().size(); ops > limits::kOps)
    return emitError(entry.getLoc(), "unsupported size: the graph has ")
           << ops << " ops; the most is " << limits::kOps;
  solveSymbols();
  checkInputNames();
  for (Value input : entry.getArguments())
    checkValue(input);
  if (llvm::any_of(entry.getResultTypes(), llvm::IsaPred<StateType>))
    report(entry.getLoc(),
           "unsupported result: a state; return its hgraph.read");
  taken = solved;
  checkBlock(entry.front());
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
      fault = fault ? fault : findTypeFault(getContentType(value.getType()));
    if (fault)
      emitError(op->getLoc(), *fault);
    isValid &= !fault;
  });
  return success(isValid);
}

static LogicalResult checkEntries(ModuleOp module) {
  FailureOr<SmallVector<func::FuncOp>> entries = findEntries(module);
  if (failed(entries))
    return failure();
  SymbolTable functions(module);
  return failure(llvm::count_if(*entries, [&](func::FuncOp entry) {
                   return failed(GraphChecker(entry, functions).check());
                 }) > 0);
}

namespace {
struct VerifyGraphPass : graph::impl::VerifyGraphBase<VerifyGraphPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(keepForeign ? checkOwnOps(getOperation())
                           : checkEntries(getOperation())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
