//===- GraphToTask.cpp - Turns groups into tasks and calls ----------------===//

#include "Conversion/GraphToTask/Anchors.h"
#include "Conversion/GraphToTask/Origin.h"
#include "Conversion/GraphToTask/TaskBuilder.h"
#include "HidetDialect/Conversion/Passes.h"
#include "HidetDialect/Graph/IR/CheckedOp.h"
#include "HidetDialect/Graph/IR/IndexingOps.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "HidetDialect/Plan/IR/PlanOps.h"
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
  explicit GraphConverter(ModuleOp module) : module(module), symbols(module) {}
  /// Also converts the functions that it calls.
  LogicalResult convertFunction(func::FuncOp function);
  void eraseUnusedTemplates();

private:
  std::string makeUnique(const std::string &base);
  LogicalResult convert(Operation *op);

  ModuleOp module;
  SymbolTable symbols;
  DenseSet<func::FuncOp> converted;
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
  ImplicitLocOpBuilder builder(op->getLoc(),
                               op->getParentOfType<func::FuncOp>());
  FailureOr<task::TaskOp> task =
      buildTask(builder, makeUnique(describe(*subgraph)), *subgraph);
  if (failed(task))
    return failure();
  Attribute callee = FlatSymbolRefAttr::get(symbols.insert(*task));

  builder.setInsertionPoint(op);
  SmallVector<Value> operands(subgraph->inputs.getArrayRef());
  for (graph::UpdateOp update : subgraph->updates)
    operands.push_back(update.getInput());
  auto call = task::CallOp::create(builder, op->getResultTypes(),
                                   builder.getArrayAttr(callee), operands);
  recordOrigin(call, *subgraph);
  op->replaceAllUsesWith(call);
  op->erase();
  return success();
}

/// A splat that is needed in memory would fill the plan with its copies.
static void broadcastIfLarge(graph::ConstantOp constant) {
  constexpr int64_t kMaxElements = 4096;
  DenseElementsAttr elements = constant.getValue();
  if (!elements.isSplat() || elements.size() <= kMaxElements)
    return;
  ImplicitLocOpBuilder b(constant.getLoc(), constant);
  Value one = graph::ConstantOp::create(
      b, cast<DenseIntOrFPElementsAttr>(elements.resizeSplat(
             elements.getType().clone(ArrayRef<int64_t>()))));
  Value all = graph::BroadcastOp::create(b, elements.getType(), one);
  constant.getResult().replaceUsesWithIf(all, [](OpOperand &use) {
    return isa<graph::UpdateOp>(use.getOwner())
               ? use.getOperandNumber() == 0
               : !needsTask(*use.getOwner()) &&
                     !isa<graph::ReshapeOp>(use.getOwner());
  });
  if (all.use_empty())
    all.getDefiningOp()->erase();
}

LogicalResult GraphConverter::convertFunction(func::FuncOp function) {
  if (!converted.insert(function).second || !function.getBody().hasOneBlock())
    return success();
  WalkResult callees = function.walk([&](func::CallOp call) {
    return WalkResult(
        convertFunction(symbols.lookup<func::FuncOp>(call.getCallee())));
  });
  if (callees.wasInterrupted())
    return failure();
  llvm::for_each(function.getOps<graph::ConstantOp>(), broadcastIfLarge);
  // From here on nothing is dropped for having no users.
  for (auto op :
       llvm::make_early_inc_range(function.getOps<graph::CheckIndicesOp>())) {
    OpBuilder builder(op);
    graph::CheckedOp::create(builder, op.getLoc(), graph::CheckKind::Index,
                             op.getIndices(), op.getDims(), op.getUser());
    op.erase();
  }
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    if (needsTask(op) && failed(convert(&op)))
      return failure();
  // Splats have become scalars in the tasks.
  for (auto constant :
       llvm::make_early_inc_range(function.getOps<graph::ConstantOp>()))
    if (constant->use_empty())
      constant.erase();
  return success();
}

void GraphConverter::eraseUnusedTemplates() {
  DenseSet<Operation *> stillApplied;
  module.walk([&](task::ApplyOp op) { stillApplied.insert(op.getTemplate()); });
  for (auto unused :
       llvm::make_early_inc_range(module.getOps<task::TemplateOp>()))
    if (!stillApplied.contains(unused))
      symbols.erase(unused);
}

namespace {
struct ConvertGraphToTaskPass
    : hidet::impl::ConvertGraphToTaskBase<ConvertGraphToTaskPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerAnchorModels(registry);
  }

  void runOnOperation() override {
    if (!getOperation().getOps<plan::EntryOp>().empty())
      return markAllAnalysesPreserved();
    FailureOr<SmallVector<func::FuncOp>> entries =
        graph::findEntries(getOperation());
    if (failed(entries))
      return signalPassFailure();
    GraphConverter converter(getOperation());
    for (func::FuncOp entry : *entries)
      if (failed(converter.convertFunction(entry)))
        return signalPassFailure();
    converter.eraseUnusedTemplates();
  }
};
} // namespace
