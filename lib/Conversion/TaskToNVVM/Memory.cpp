//===- Memory.cpp - Lowerings of accesses and copies ----------------------===//

#include "Conversion/TaskToNVVM/Emitter.h"
#include "HidetDialect/Task/IR/BinOps.h"
#include "Task/Transforms/EarlyLoads.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

static Value lowerIndex(Emitter &b, IndexOp op) {
  return b.emitIndex(b.getExprs(op.getVariables(), op.getExprs()).front());
}

static Value lowerLoad(Emitter &b, LoadOp op) {
  return b.emitLoad(op.getSource(),
                    b.getExprs(op.getVariables(), op.getIndex()), op.getType(),
                    /*block=*/Value(), op.getStreaming());
}

static Value lowerLoadRemote(Emitter &b, LoadRemoteOp op) {
  return b.emitLoad(op.getSource(),
                    b.getExprs(op.getVariables(), op.getIndex()), op.getType(),
                    op.getBlock());
}

static void lowerStore(Emitter &b, StoreOp op) {
  b.emitStore(b.getLowered(op.getValue()), op.getTarget(),
              b.getExprs(op.getVariables(), op.getIndex()));
}

static LLVM::AtomicBinOp getBinOp(arith::AtomicRMWKind kind) {
  switch (kind) {
  case arith::AtomicRMWKind::addf:
    return LLVM::AtomicBinOp::fadd;
  case arith::AtomicRMWKind::maxs:
    return LLVM::AtomicBinOp::max;
  case arith::AtomicRMWKind::maxu:
    return LLVM::AtomicBinOp::umax;
  case arith::AtomicRMWKind::mins:
    return LLVM::AtomicBinOp::min;
  case arith::AtomicRMWKind::minu:
    return LLVM::AtomicBinOp::umin;
  case arith::AtomicRMWKind::andi:
    return LLVM::AtomicBinOp::_and;
  case arith::AtomicRMWKind::ori:
    return LLVM::AtomicBinOp::_or;
  default:
    return LLVM::AtomicBinOp::add;
  }
}

static void lowerAtomic(Emitter &b, AtomicOp op) {
  Expr offset =
      b.getOffset(op.getTarget(), b.getExprs(op.getVariables(), op.getIndex()));
  StringRef scope =
      isa<SharedType>(op.getTarget().getType()) ? "block" : "device";
  LLVM::AtomicRMWOp::create(
      b, getBinOp(op.getKind()), b.emitAddress(op.getTarget(), offset),
      b.getLowered(op.getValue()), LLVM::AtomicOrdering::monotonic,
      b.getKernel().isHost ? StringRef() : scope);
}

static Value lowerShared(Emitter &b, SharedOp op) {
  return b.emitAllocation(op);
}

static Value lowerReuse(Emitter &b, ReuseOp op) {
  return b.getLowered(op.getSource());
}

static void lowerCopyAsync(Emitter &b, CopyAsyncOp op) {
  auto firstLane = [&](Value memory, ValueRange variables,
                       ArrayRef<Expr> index) {
    Expr offset = b.getOffset(memory, b.getExprs(variables, index));
    return b.emitAddress(memory, offset.substituteLane(0));
  };
  Value target =
      firstLane(op.getTarget(), op.getTargetVariables(), op.getTargetIndex());
  Value source =
      firstLane(op.getSource(), op.getSourceVariables(), op.getSourceIndex());
  int64_t bytes = op.getLanes() *
                  getElementBytes(op.getTarget().getType().getElementType());

  Value valid = b.getLowered(op.getValid()), bytesRead;
  if (!matchPattern(valid, m_One())) {
    Value all = b.emitI32(bytes), none = b.emitI32(0);
    bytesRead = arith::SelectOp::create(b, valid, all, none);
    source =
        arith::SelectOp::create(b, valid, source, b.getLowered(op.getSource()));
  }
  // Only 16-byte copies can bypass L1.
  NVVM::CpAsyncOp::create(b, target, source, bytes,
                          bytes == 16 ? NVVM::LoadCacheModifierKind::CG
                                      : NVVM::LoadCacheModifierKind::CA,
                          bytesRead);
}

static void lowerCopyCommit(Emitter &b, CopyCommitOp) {
  NVVM::CpAsyncCommitGroupOp::create(b);
}

/// `wgmma` reads through another proxy than stores and `cp.async` write.
static void emitProxyFence(Emitter &b) {
  NVVM::FenceProxyOp::create(
      b, NVVM::ProxyKind::async_shared,
      b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}

static void lowerCopyWait(Emitter &b, CopyWaitOp op) {
  NVVM::CpAsyncWaitGroupOp::create(b, op.getPending());
  if (b.getKernel().usesWgmma)
    emitProxyFence(b);
}

static void lowerMmaFence(Emitter &b, MmaFenceOp) { emitProxyFence(b); }

/// Null, or what `createpolicy.fractional.L2::evict_first` gives.
static Value emitCachePolicy(Emitter &b, bool isStreaming) {
  constexpr int64_t kEvictFirst = 0x12f0'0000'0000'0000;
  if (!isStreaming)
    return {};
  return arith::ConstantIntOp::create(b, b.getI64Type(), kEvictFirst);
}

static void lowerCopyTile(Emitter &b, CopyTileOp op) {
  Expr offset = b.getOffset(
      op.getTarget(), b.getExprs(op.getTargetVariables(), op.getTargetIndex()));
  Value target = LLVM::AddrSpaceCastOp::create(
      b,
      b.getType<LLVM::LLVMPointerType>(
          unsigned(NVVM::NVVMMemorySpace::SharedCluster)),
      b.emitUnswizzledAddress(op.getTarget(), offset));
  SmallVector<Value> coordinates;
  for (const Expr &coordinate :
       b.getExprs(op.getSourceVariables(), op.getSourceIndex()))
    coordinates.push_back(b.emitI32(coordinate));
  // Those of a map with steps end with an offset for each spatial dim.
  SmallVector<Value> offsets;
  size_t rank = coordinates.size() - op.getOffsets();
  for (Value coordinate : llvm::drop_begin(coordinates, rank))
    offsets.push_back(arith::TruncIOp::create(b, b.getI16Type(), coordinate));
  coordinates.truncate(rank);
  Value receivers;
  if (op.getMulticast() > 1)
    receivers = arith::ConstantIntOp::create(b, b.getI16Type(),
                                             (1 << op.getMulticast()) - 1);
  Value policy = emitCachePolicy(b, op.getStreaming());
  NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
      b, target, b.getLowered(op.getMap()), coordinates,
      emitFullBarrier(b, op.getPipeline(), op.getStep()), offsets, receivers,
      policy,
      offsets.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL,
      /*isCTAOnly=*/false, /*group=*/nullptr,
      /*predicate=*/Value());
}

static void lowerPrefetchTile(Emitter &b, PrefetchTileOp op) {
  SmallVector<Value> coordinates;
  for (const Expr &coordinate : b.getExprs(op.getVariables(), op.getIndex()))
    coordinates.push_back(b.emitI32(coordinate));
  NVVM::CpAsyncBulkTensorPrefetchOp::create(
      b, b.getLowered(op.getMap()), coordinates, /*im2colOffsets=*/ValueRange(),
      NVVM::TMALoadMode::TILE, emitCachePolicy(b, op.getStreaming()));
}

static void lowerPrefetchMap(Emitter &b, PrefetchMapOp op) {
  NVVM::PrefetchOp::create(b, /*cacheLevel=*/nullptr, /*evictPriority=*/nullptr,
                           b.getLowered(op.getMap()), /*predicate=*/Value(),
                           /*tensormap=*/b.getUnitAttr());
}

static void lowerPrefetch(Emitter &b, PrefetchOp op) {
  BufferType type = op.getSource().getType();
  int64_t share = op.getShare(),
          bytes = getStaticBytes(op.getSource()) / 16 * 16;
  Expr block = b.getExpr(gpu::BlockIdOp::create(b, gpu::Dimension::x));
  auto less = [&](const Expr &lhs, int64_t rhs) -> Value {
    Value left = b.emitIndex(lhs), right = b.emitIndex(rhs);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, left, right);
  };
  Value isFirst = less(b.getThread(), 1);
  Value hasShare = less(block, llvm::divideCeilSigned(bytes, share));
  auto branch =
      scf::IfOp::create(b, arith::AndIOp::create(b, isFirst, hasShare));
  b.setInsertionPointToStart(branch.thenBlock());
  Value first = b.emitAddress(
      op.getSource(), block * (share / getElementBytes(type.getElementType())));
  NVVM::CpAsyncBulkPrefetchOp::create(
      b, first, b.emitI32(min(bytes - block * share, share)),
      /*l2CacheHint=*/Value());
}

void task::addMemoryLowerings(Lowerings &lowerings) {
  lowerings.add(lowerIndex);
  lowerings.add(lowerLoad);
  lowerings.add(lowerLoadRemote);
  lowerings.add(lowerStore);
  lowerings.add(lowerAtomic);
  lowerings.add(lowerShared);
  lowerings.add(lowerReuse);
  lowerings.add(lowerCopyAsync);
  lowerings.add(lowerCopyCommit);
  lowerings.add(lowerCopyWait);
  lowerings.add(lowerMmaFence);
  lowerings.add(lowerCopyTile);
  lowerings.add(lowerPrefetchTile);
  lowerings.add(lowerPrefetchMap);
  lowerings.add(lowerPrefetch);
}
