//===- Synchronization.cpp - Lowerings of barriers, pipelines and roles ---===//
//
// Each stage of a pipeline has two mbarriers, "full" and "empty". An mbarrier
// flips its phase whenever all expected arrivals are in, so the `n`-th use of a
// stage waits for the phase of parity `n`. The producer waits for the opposite
// parity, which a fresh mbarrier counts as past: at first, all stages are free.
//
//===----------------------------------------------------------------------===//

#include "Conversion/TaskToNVVM/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

constexpr int64_t kWarpgroupThreads = 128;
constexpr int64_t kAllLanes = -1;

//===----------------------------------------------------------------------===//
// Pipelines
//===----------------------------------------------------------------------===//

static int64_t getStages(Value pipeline) {
  return cast<PipelineType>(pipeline.getType()).getStages();
}

Value task::emitFullBarrier(Emitter &b, Value pipeline, Value step) {
  Expr stage = b.let(b.getExpr(step)) % getStages(pipeline);
  return b.advance(b.getLowered(pipeline), stage * SharedLayout::kBarrierBytes);
}

static Value emitEmptyBarrier(Emitter &b, Value pipeline, Value step) {
  return b.advance(emitFullBarrier(b, pipeline, step),
                   getStages(pipeline) * SharedLayout::kBarrierBytes);
}

static void emitWait(Emitter &b, Value barrier, const Expr &use) {
  // How long one attempt may sleep, in nanoseconds; the op retries.
  constexpr int64_t kPatience = 10'000'000;
  Value parity = b.emitI32(use % 2);
  NVVM::MBarrierTryWaitParityOp::create(b, barrier, parity,
                                        b.emitI32(kPatience));
}

static void emitArrive(Emitter &b, Value barrier) {
  NVVM::MBarrierArriveOp::create(b, Type(), barrier, /*count=*/Value(),
                                 NVVM::MemScopeKind::CTA);
}

static Value lowerPipeline(Emitter &b, PipelineOp op) {
  Value barriers = b.emitAllocation(op);
  Value thread = b.emitIndex(b.getThread());
  Value isFirst = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, thread,
                                        b.emitIndex(0));
  auto branch = scf::IfOp::create(b, isFirst);
  b.setInsertionPointToStart(branch.thenBlock());
  int64_t stages = op.getType().getStages();
  for (int64_t barrier : llvm::seq(stages * 2)) {
    Value address = b.advance(barriers, barrier * SharedLayout::kBarrierBytes);
    Value count =
        b.emitI32(barrier < stages ? op.getCommits() : op.getReleases());
    NVVM::MBarrierInitOp::create(b, address, count, /*predicate=*/Value());
  }
  NVVM::FenceMbarrierInitOp::create(b);
  return barriers;
}

template <typename StepOp>
static Expr getUse(Emitter &b, StepOp op) {
  return b.let(b.getExpr(op.getStep())) / getStages(op.getPipeline());
}

static void lowerAcquire(Emitter &b, AcquireOp op) {
  Value barrier = emitEmptyBarrier(b, op.getPipeline(), op.getStep());
  emitWait(b, barrier, getUse(b, op) + 1);
}

static void lowerWait(Emitter &b, WaitOp op) {
  Value barrier = emitFullBarrier(b, op.getPipeline(), op.getStep());
  emitWait(b, barrier, getUse(b, op));
}

static void lowerCommit(Emitter &b, CommitOp op) {
  Value barrier = emitFullBarrier(b, op.getPipeline(), op.getStep());
  if (op.getBytes() == 0)
    return emitArrive(b, barrier);
  NVVM::MBarrierArriveExpectTxOp::create(
      b, Type(), barrier, b.emitI32(op.getBytes()), NVVM::MemScopeKind::CTA,
      /*relaxed=*/false, /*predicate=*/Value());
}

static void lowerRelease(Emitter &b, ReleaseOp op) {
  Value barrier = emitEmptyBarrier(b, op.getPipeline(), op.getStep());
  if (op.getBlock())
    barrier =
        NVVM::MapaOp::create(b,
                             b.getType<LLVM::LLVMPointerType>(unsigned(
                                 NVVM::NVVMMemorySpace::SharedCluster)),
                             barrier, b.emitI32(b.getExpr(op.getBlock())));
  emitArrive(b, barrier);
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

static void lowerSync(Emitter &b, SyncOp op) {
  switch (op.getScope()) {
  case Scope::Warp:
    NVVM::SyncWarpOp::create(b, b.emitI32(kAllLanes));
    return;
  case Scope::Block:
    NVVM::Barrier0Op::create(b);
    return;
  case Scope::Cluster:
    if (op.getRelaxed())
      NVVM::ClusterArriveRelaxedOp::create(b, /*aligned=*/UnitAttr());
    else
      NVVM::ClusterArriveOp::create(b, /*aligned=*/UnitAttr());
    NVVM::ClusterWaitOp::create(b, /*aligned=*/UnitAttr());
    return;
  }
}

static void lowerStartNextKernel(Emitter &b, StartNextKernelOp) {
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
}

static void lowerAwaitEarlierKernels(Emitter &b, AwaitEarlierKernelsOp op) {
  // No kernel ends before its wait, so a wait covers all that came before.
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  OpBuilder::InsertionGuard guard(b);
  if (op.getRunAhead())
    b.setInsertionPointToStart(b.getInsertionBlock());
  if (op.getRunAhead() || !b.getKernel().startsNextKernel)
    lowerStartNextKernel(b, {});
}

static void lowerSpecialize(Emitter &b, SpecializeOp op) {
  // Taken through a shuffle, the group's number is one that ptxas knows to be
  // the same across a warp.
  Expr thread = b.getThread();
  Value lanes = b.emitI32(kAllLanes);
  Value ownGroup = b.emitI32(thread / kWarpgroupThreads);
  Value source = b.emitI32(0), lastLane = b.emitI32(31);
  Value group = NVVM::ShflOp::create(b, b.getI32Type(), lanes, ownGroup, source,
                                     lastLane, NVVM::ShflKind::idx, UnitAttr());
  // All threads start with an equal share of the register file.
  int64_t share =
      65536 / (llvm::sum_of(op.getWarpgroups()) * kWarpgroupThreads) / 8 * 8;

  int64_t first = 0;
  for (auto [position, role] : llvm::enumerate(op.getRoles())) {
    int64_t end = first + op.getWarpgroups()[position];
    scf::IfOp branch;
    if (position + 1 < op.getRoles().size()) {
      Value takesRole = arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                                              group, b.emitI32(end));
      branch = scf::IfOp::create(b, takesRole, /*withElseRegion=*/true);
      b.setInsertionPointToStart(branch.thenBlock());
    }
    if (std::optional<ArrayRef<int32_t>> registers = op.getRegisters()) {
      int32_t count = (*registers)[position];
      NVVM::SetMaxRegisterOp::create(
          b, count,
          count < share ? NVVM::SetMaxRegisterAction::decrease
                        : NVVM::SetMaxRegisterAction::increase);
    }
    Value threadInRole = b.emitIndex(thread - first * kWarpgroupThreads);
    b.rewriter.eraseOp(role.front().getTerminator());
    b.rewriter.inlineBlockBefore(&role.front(), b.getInsertionBlock(),
                                 b.getInsertionPoint(), threadInRole);
    if (branch)
      b.setInsertionPointToStart(branch.elseBlock());
    first = end;
  }
}

void task::addSynchronizationLowerings(Lowerings &lowerings) {
  lowerings.add(lowerPipeline);
  lowerings.add(lowerAcquire);
  lowerings.add(lowerWait);
  lowerings.add(lowerCommit);
  lowerings.add(lowerRelease);
  lowerings.add(lowerSync);
  lowerings.add(lowerStartNextKernel);
  lowerings.add(lowerAwaitEarlierKernels);
  lowerings.add(lowerSpecialize);
}
