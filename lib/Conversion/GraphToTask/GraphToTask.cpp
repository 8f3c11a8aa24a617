//===- GraphToTask.cpp - Turns groups into tasks and calls ----------------===//

#include "Conversion/GraphToTask/Anchors.h"
#include "Conversion/GraphToTask/Origin.h"
#include "Conversion/GraphToTask/TaskBuilder.h"
#include "HidetDialect/Conversion/Passes.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "HidetDialect/Task/IR/TemplateOps.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"

namespace hidet {
#define GEN_PASS_DEF_CONVERTGRAPHTOTASK
#include "HidetDialect/Conversion/Passes.h.inc"
} // namespace hidet

using namespace mlir;
using namespace hidet;

constexpr size_t kMaxNameLength = 48;

/// A reshape by itself is only another name for its input.
static bool needsTask(Operation &op) {
  return isa<graph::FusionOp, graph::AnchorOpInterface,
             graph::ComputeOpInterface>(op) &&
         !isa<graph::ReshapeOp>(op);
}

static bool isView(Operation *op) {
  auto compute = dyn_cast<graph::ComputeOpInterface>(op);
  return compute && compute.getCost() == graph::Cost::Free;
}

/// Joins the names of the ops; of views only if there is nothing else. The name
/// ends up in PTX, so nothing that a user wrote goes into it.
static std::string describe(const Subgraph &subgraph) {
  bool onlyViews = llvm::all_of(subgraph.ops, isView);
  std::string name;
  for (Operation *op : subgraph.ops) {
    if (isView(op) && !onlyViews)
      continue;
    StringRef part = op->getName().stripDialect();
    if (name.size() + part.size() >= kMaxNameLength)
      break;
    name += (name.empty() ? "" : "_") + part.str();
  }
  llvm::replace(name, '.', '_');
  return name.empty() ? "task" : name;
}

namespace {
class GraphConverter {
public:
  explicit GraphConverter(func::FuncOp entry)
      : entry(entry), symbols(entry->getParentOp()) {}
  LogicalResult run();

private:
  std::string makeUnique(const std::string &base);
  LogicalResult convert(Operation *op);

  func::FuncOp entry;
  SymbolTable symbols;
  /// The last suffix of each name; `SymbolTable` would count from 0 each time.
  llvm::StringMap<unsigned> suffixes;
};
} // namespace

std::string GraphConverter::makeUnique(const std::string &base) {
  std::string name = base;
  while (symbols.lookup(name))
    name = base + "_" + llvm::utostr(++suffixes[base]);
  return name;
}

LogicalResult GraphConverter::convert(Operation *op) {
  FailureOr<Subgraph> subgraph = Subgraph::analyze(op);
  if (failed(subgraph))
    return failure();
  ImplicitLocOpBuilder builder(op->getLoc(), entry);
  FailureOr<task::TaskOp> task =
      buildTask(builder, makeUnique(describe(*subgraph)), *subgraph);
  if (failed(task))
    return failure();
  Attribute callee = FlatSymbolRefAttr::get(symbols.insert(*task));

  builder.setInsertionPoint(op);
  auto call = task::CallOp::create(builder, op->getResultTypes(),
                                   builder.getArrayAttr(callee),
                                   subgraph->inputs.getArrayRef());
  recordOrigin(call, *subgraph);
  op->replaceAllUsesWith(call);
  op->erase();
  return success();
}

LogicalResult GraphConverter::run() {
  // From here on nothing is dropped for having no users.
  for (auto op :
       llvm::make_early_inc_range(entry.getOps<graph::CheckIndicesOp>())) {
    OpBuilder builder(op);
    graph::CheckedOp::create(builder, op.getLoc(), graph::CheckKind::Index,
                             op.getIndices(), op.getDims(), op.getUser());
    op.erase();
  }
  for (Operation &op : llvm::make_early_inc_range(entry.front()))
    if (needsTask(op) && failed(convert(&op)))
      return failure();
  // Splats have become scalars in the tasks.
  for (auto constant :
       llvm::make_early_inc_range(entry.getOps<graph::ConstantOp>()))
    if (constant->use_empty())
      constant.erase();
  DenseSet<Operation *> stillApplied;
  entry->getParentOp()->walk(
      [&](task::ApplyOp op) { stillApplied.insert(op.getTemplate()); });
  for (auto unused : llvm::make_early_inc_range(
           entry->getBlock()->getOps<task::TemplateOp>()))
    if (!stillApplied.contains(unused))
      symbols.erase(unused);
  return success();
}

namespace {
struct ConvertGraphToTaskPass
    : hidet::impl::ConvertGraphToTaskBase<ConvertGraphToTaskPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerAnchorModels(registry);
  }

  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = graph::findEntry(getOperation());
    if (failed(entry) || failed(GraphConverter(*entry).run()))
      signalPassFailure();
  }
};
} // namespace
