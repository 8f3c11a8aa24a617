//===- FewRows.cpp - The tasks of products with few rows ------------------===//
//
// Such a product is over in about the time of a launch. So it takes the norm
// before it into its task.
//
//===----------------------------------------------------------------------===//

#include "Task/Transforms/FewRows.h"

#include "HidetDialect/Graph/IR/GraphOps.h"
#include "HidetDialect/Task/IR/IndexScope.h"
#include "HidetDialect/Task/Transforms/Passes.h"
#include "Support/FewRows.h"
#include "Task/IR/OriginAttr.h"
#include "Task/Transforms/AccessAnalysis.h"
#include "Task/Transforms/Callees.h"

namespace hidet::task {
#define GEN_PASS_DEF_FUSENORMS
#include "HidetDialect/Task/Transforms/Passes.h.inc"
} // namespace hidet::task

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// Whether a view over the variables of `rows` is all of `base`, in order.
static bool isRowMajor(Value base, const Expr &offset, ArrayRef<Expr> rows) {
  Exprs domain = {rows[0], rows[1], 1}, own = graph::getIdentityIndex(domain);
  return product(cast<BufferType>(base.getType()).getShape()) ==
             product(rows) &&
         offset.substituteVariables(own).simplifyWithin(domain) ==
             linearize(own, domain);
}

StoreOp task::findRowStore(NormalizeOp norm, ArrayRef<Expr> rows) {
  auto epilogue = norm.getOutput().getDefiningOp<EpilogueOp>();
  if (!epilogue || rows.size() != 2 || !rows[1].getConstant() ||
      epilogue.getType().getShape() != ArrayRef<Expr>{rows[0], rows[1], 1} ||
      !llvm::is_contained({NormKind::LayerNorm, NormKind::RmsNorm},
                          norm.getKind()))
    return {};
  SmallVector<StoreOp> stores;
  epilogue.walk([&](StoreOp store) { stores.push_back(store); });
  if (stores.size() != 1 || stores[0]->getParentOp() != epilogue ||
      !llvm::all_of(stores[0].getVariables(), llvm::IsaPred<BlockArgument>))
    return {};
  StoreOp store = stores[0];
  IndexScope scope;
  scope.getExprs(epilogue.getBody()->getArguments().drop_back());
  Expr offset =
      linearize(scope.getExprs(store.getVariables(), store.getIndex()),
                cast<BufferType>(store.getTarget().getType()).getShape());
  return isRowMajor(store.getTarget(), offset, rows) ? store : StoreOp();
}

/// The input that is A and nothing else, perhaps in another shape.
static BlockArgument findRows(MatmulOp op) {
  ArrayRef<Expr> rows = op.getA().getType().getShape();
  std::optional<View> view = getView(op.getA());
  if (rows.size() != 2 || !view || !op.getA().hasOneUse() ||
      !view->base.hasOneUse() || !isRowMajor(view->base, view->offset, rows))
    return {};
  return dyn_cast<BlockArgument>(Value(view->base));
}

static void joinOrigins(task::CallOp first, task::CallOp second) {
  runtime::Origin sum = getOrigin(first, /*isOnGpu=*/false);
  runtime::Origin own = getOrigin(second, /*isOnGpu=*/false);
  llvm::append_range(sum.ops, own.ops);
  sum.flops = sum.flops + own.flops;
  sum.bytes = sum.bytes + own.bytes;
  sum.roundings += own.roundings;
  sum.longestSum = max(sum.longestSum, own.longestSum);
  sum.fractionBits = std::min(sum.fractionBits, own.fractionBits);
  sum.sumFractionBits = std::min(sum.sumFractionBits, own.sumFractionBits);
  setOrigin(second, sum,
            getOrigin(second, /*isOnGpu=*/true).fractionBits !=
                own.fractionBits);
}

/// Moves the body of `first`, whose result `store` writes, to the start of the
/// task of `op`. Its inputs take the place of `rows`.
static void joinTasks(TaskOp first, StoreOp store, MatmulOp op,
                      BlockArgument rows) {
  auto task = cast<TaskOp>(op->getParentOp());
  Block *body = task.getBody();
  auto builder = OpBuilder::atBlockBegin(first.getBody());
  Value scratch =
      ScratchOp::create(builder, store.getLoc(), op.getA().getType());
  IndexScope scope;
  builder.setInsertionPoint(store);
  scope.store(builder, store.getLoc(), store.getValue(), scratch,
              scope.getExprs(store->getBlock()->getArguments().take_front(2)));
  store.erase();

  Operation *view = op.getA().getDefiningOp();
  op.getAMutable().assign(scratch);
  if (view)
    view->erase();
  unsigned position = rows.getArgNumber();
  body->eraseArgument(position);
  for (BlockArgument input : first.getInputs())
    input.replaceAllUsesWith(
        body->insertArgument(position++, input.getType(), input.getLoc()));
  task.setNumInputs(task.getNumInputs() - 1 + first.getNumInputs());
  body->getOperations().splice(body->begin(), first.getBody()->getOperations());
}

static void fuseNorm(Callees &callees, task::CallOp call, bool remarks) {
  auto op = callees.findAnchor<MatmulOp>(call);
  if (!op || op.getEnds() ||
      !mayBeFew(op.getA().getType().getShape().end()[-2]))
    return;
  BlockArgument rows = findRows(op);
  if (!rows || !op->getBlock()->getOps<NormalizeOp>().empty())
    return;
  Value tensor = call.getInputs()[rows.getArgNumber()];
  SmallVector<Operation *> way;
  for (; tensor.getDefiningOp<graph::ReshapeOp>();
       tensor = way.back()->getOperand(0))
    way.push_back(tensor.getDefiningOp());
  auto before = tensor.getDefiningOp<task::CallOp>();
  TaskOp first = callees.find(before);
  auto norm = callees.findAnchor<NormalizeOp>(before);
  StoreOp store =
      norm ? findRowStore(norm, op.getA().getType().getShape()) : StoreOp();
  if (!store)
    return;
  way.push_back(before);
  bool isShared = !llvm::all_of(way, std::mem_fn(&Operation::hasOneUse));
  if (remarks)
    emitRemark(norm.getLoc())
        << (isShared ? "norm not fused with its product: it has other users"
                     : "norm fused with its product");
  if (isShared)
    return;

  call.getInputsMutable()
      .slice(rows.getArgNumber(), 1)
      .assign(before.getInputs());
  joinOrigins(before, call);
  joinTasks(first, store, op, rows);
  for (Operation *passed : way)
    passed->erase();
  callees.symbols.erase(first);
  callees.prefixName(call, stringifyNormKind(norm.getKind()));
}

namespace {
struct FuseNormsPass : task::impl::FuseNormsBase<FuseNormsPass> {
  using Base::Base;
  void runOnOperation() override {
    Callees callees(getOperation());
    for (task::CallOp call : callees.calls)
      fuseNorm(callees, call, remarks);
  }
};
} // namespace
