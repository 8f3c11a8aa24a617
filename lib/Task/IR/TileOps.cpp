//===- TileOps.cpp - What schedules are written in ------------------------===//

#include "HidetDialect/Task/IR/TileOps.h"
#include "Task/IR/IndexSyntax.h"

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

#define GET_OP_CLASSES
#include "HidetDialect/Task/IR/TileOps.cpp.inc"

void TaskDialect::registerTileOps() {
  addOperations<
#define GET_OP_LIST
#include "HidetDialect/Task/IR/TileOps.cpp.inc"
      >();
}

static LogicalResult verifyTakesIndices(Operation *op, Region &region,
                                        size_t count) {
  if (region.getNumArguments() != count ||
      !llvm::all_of(region.getArgumentTypes(), llvm::IsaPred<IndexType>))
    return op->emitOpError("has a body that takes (")
           << region.getArgumentTypes() << "), expected " << count
           << " indices";
  return success();
}

LogicalResult PrefetchOp::verify() {
  if (!product(getSource().getType().getShape()).getConstant())
    return emitOpError("needs a buffer of a static shape");
  if (getShare() % 16 != 0)
    return emitOpError("has a share of ")
           << getShare() << " bytes, which is no multiple of 16";
  return success();
}

LogicalResult ForEachOp::verifyRegions() {
  return failure(failed(verifyTakesIndices(*this, getBodyRegion(),
                                           getMapping().getShape().size())) ||
                 failed(verifyYieldsNothing(*this)));
}

/// Roles that do not add up to their block would leave it waiting for ever.
static LogicalResult verifyRolesFitBlock(SpecializeOp op) {
  constexpr int32_t kWarpgroupThreads = 128, kRegisterFile = 65536;
  int32_t threads = llvm::sum_of(op.getWarpgroups()) * kWarpgroupThreads;
  if (auto kernel = op->getParentOfType<KernelOp>();
      kernel && int32_t(kernel.getThreads()) != threads)
    return op.emitOpError("has roles for ")
           << threads << " threads, but its kernel has " << kernel.getThreads();
  int32_t total = 0;
  for (auto [warpgroups, registers] : llvm::zip(
           op.getWarpgroups(), op.getRegisters().value_or(ArrayRef<int32_t>())))
    total += warpgroups * kWarpgroupThreads * registers;
  if (total > kRegisterFile)
    return op.emitOpError("asks for ")
           << total << " registers in all, expected at most " << kRegisterFile;
  return success();
}

LogicalResult SpecializeOp::verifyRegions() {
  if (getRoles().empty() || getWarpgroups().size() != getRoles().size() ||
      getRegisters().value_or(getWarpgroups()).size() != getRoles().size())
    return emitOpError("has ") << getRoles().size()
                               << " roles, and needs a count of warpgroups and "
                                  "of registers for each";
  for (int32_t count : getWarpgroups())
    if (count < 1 || count > 8)
      return emitOpError("has a role of ")
             << count << " warpgroups, expected 1 to 8";
  for (int32_t count : getRegisters().value_or(ArrayRef<int32_t>()))
    if (count < 24 || count > 256 || count % 8 != 0)
      return emitOpError("asks for ")
             << count << " registers, expected a multiple of 8 from 24 to 256";
  for (Region &role : getRoles())
    if (failed(verifyTakesIndices(*this, role, 1)))
      return failure();
  return failure(failed(verifyRolesFitBlock(*this)) ||
                 failed(verifyYieldsNothing(*this)));
}

LogicalResult ReuseOp::verify() {
  if (getType().getSwizzle())
    return emitOpError("needs a result with no swizzle");
  if (int64_t room = getSource().getType().getSizeInBytes();
      getType().getSizeInBytes() > room)
    return emitOpError("needs ") << getType().getSizeInBytes()
                                 << " bytes, but its source has " << room;
  return success();
}

LogicalResult LoadRemoteOp::verify() {
  if (Type element = getSource().getType().getElementType();
      getType().getElementType() != element)
    return emitOpError("loads ")
           << getType() << ", expected a vector of " << element;
  return failure(failed(verifyLanes(*this, getType())) ||
                 failed(verifyIndex(*this, getSource(), getIndex(),
                                    getVariables(), true)));
}

LogicalResult CopyAsyncOp::verify() {
  Type source = getSource().getType().getValueType();
  Type target = getTarget().getType().getElementType();
  if (source != target)
    return emitOpError("copies ") << source << " into " << target;
  return failure(
      failed(verifyReadable(*this, getSource())) ||
      failed(verifyLanes(*this, VectorType::get(getLanes(), target))) ||
      failed(verifyIndex(*this, getSource(), getSourceIndex(),
                         getSourceVariables(), true)) ||
      failed(verifyIndex(*this, getTarget(), getTargetIndex(),
                         getTargetVariables(), true)));
}

LogicalResult CopyTileOp::verify() {
  if (!getTarget().getType().getSwizzle())
    return emitOpError("needs a swizzled target");
  if (getMulticast() < 1 || getMulticast() > 8)
    return emitOpError("multicasts to ")
           << getMulticast() << " blocks, expected 1 to 8";
  if (auto kernel = (*this)->getParentOfType<KernelOp>();
      kernel && getMulticast() > kernel.getCluster())
    return emitOpError("multicasts to ")
           << getMulticast() << " blocks, but a cluster of its kernel has "
           << kernel.getCluster();
  auto map = getMap().getDefiningOp<TensorMapOp>();
  if (getOffsets() > getSourceIndex().size() ||
      (map && map.getSteps().size() != getOffsets()))
    return emitOpError("has ")
           << getOffsets() << " offsets, expected one for each step of its map";
  if (size_t rank = getSourceIndex().size() - getOffsets();
      map && map.getExtents().size() != rank)
    return emitOpError("has ")
           << rank << " coordinates for a tensor map of rank "
           << map.getExtents().size();
  return failure(
      failed(verifyExprs(*this, getSourceIndex(), getSourceVariables())) ||
      failed(verifyIndex(*this, getTarget(), getTargetIndex(),
                         getTargetVariables())));
}

LogicalResult PrefetchTileOp::verify() {
  if (auto map = getMap().getDefiningOp<TensorMapOp>();
      map &&
      (map.getExtents().size() != getIndex().size() || !map.getSteps().empty()))
    return emitOpError("needs a tensor map of rank ")
           << getIndex().size() << " that has no steps";
  return verifyExprs(*this, getIndex(), getVariables());
}

/// Whether the instructions of `atom` keep their accumulators by `mapping`.
static bool isLayoutOf(Atom atom, const Mapping &mapping) {
  int64_t m = mapping.getShape()[0], n = mapping.getShape()[1];
  switch (atom) {
  case Atom::Fma:
    return true;
  case Atom::MmaSync:
    return m % 16 == 0 && n % 16 == 0 &&
           mapping.isEquivalentTo(getMmaSyncMapping(m, n));
  case Atom::Wgmma:
  case Atom::WgmmaRs:
    return m % 64 == 0 && n % 8 == 0 && n <= 256 &&
           mapping.isEquivalentTo(getWgmmaMapping(m, n));
  }
  llvm_unreachable("unknown atom");
}

/// Checks that the last two dims of a swizzled `tensor` have room for a tile.
static LogicalResult verifyHoldsTile(Operation *op, SharedType tensor,
                                     int64_t rows, int64_t columns,
                                     bool isTransposed) {
  if (isTransposed)
    std::swap(rows, columns);
  if (ArrayRef<int64_t> room = tensor.getShape().take_back(2);
      rows > room[0] || columns > room[1])
    return op->emitOpError("has a tile of ")
           << rows << " x " << columns << ", which does not fit " << tensor;
  return success();
}

LogicalResult MmaOp::verify() {
  SharedType a = getA().getType(), b = getB().getType();
  Type element = a.getElementType();
  StringRef atom = stringifyAtom(getAtom());
  if (b.getElementType() != element ||
      !(isa<Float16Type, BFloat16Type, Float32Type>(element) ||
        (element.isF64() && getAtom() == Atom::MmaSync)))
    return emitOpError("needs two tiles of f16, of bf16 or of f32, or for "
                       "mma_sync of f64");
  if (element.isF64() != getType().getElementType().isF64())
    return emitOpError("cannot add products of ")
           << element << " to a fragment of " << getType().getElementType();
  if (!a.getSwizzle() || !b.getSwizzle())
    return emitOpError("needs swizzled tiles");
  if (int64_t step = element.isF64() ? 16 : 32 / getElementBytes(element);
      getDepth() % step != 0)
    return emitOpError("has depth ")
           << getDepth() << ", expected a multiple of " << step;
  if (!isLayoutOf(getAtom(), getType().getMapping()))
    return emitOpError("has a fragment whose mapping is not that of ") << atom;
  if (getAtom() == Atom::Wgmma && element.isF32() &&
      (getTransposeA() || !getTransposeB()))
    return emitOpError("needs K as the last dim of f32 tiles for wgmma");
  if (getAtom() == Atom::WgmmaRs && (!element.isF32() || !getTransposeB()))
    return emitOpError("needs f32, and K as the last dim of B, for wgmma_rs");
  if (getCompensated() &&
      (!element.isF32() || getAtom() == Atom::Fma || getAtom() == Atom::Wgmma))
    return emitOpError(
        "can be compensated only with mma_sync or wgmma_rs on f32");
  if (getCompensated() && getAtom() == Atom::WgmmaRs &&
      (b.getShape().size() < 3 || b.getShape().end()[-3] < 2))
    return emitOpError(
        "needs a dim of B with room for its high and its low part");
  Mapping::Shape tile = getType().getMapping().getShape();
  return failure(
      failed(verifyHoldsTile(*this, a, tile[0], getDepth(), getTransposeA())) ||
      failed(verifyHoldsTile(*this, b, getDepth(), tile[1], getTransposeB())) ||
      failed(verifyIndex(*this, getA(), getAIndex(), getAVariables())) ||
      failed(verifyIndex(*this, getB(), getBIndex(), getBVariables())));
}

int64_t MmaRegistersOp::getDepth() {
  const Mapping &mapping = getType().getMapping();
  return getLanes(getA().getType()) * mapping.getNumWorkers() /
         mapping.getShape()[0];
}

LogicalResult MmaRegistersOp::verify() {
  SharedType b = getB().getType();
  Type element = b.getElementType();
  const Mapping &mapping = getType().getMapping();
  if (getAtom() == Atom::Fma || getAtom() == Atom::WgmmaRs ||
      !isLayoutOf(getAtom(), mapping))
    return emitOpError("needs a tensor core's atom, and a fragment whose "
                       "mapping is that atom's");
  bool takesF32 = getAtom() == Atom::MmaSync;
  if (getA().getType().getElementType() != element ||
      !(isa<Float16Type, BFloat16Type>(element) ||
        (takesF32 && element.isF32())))
    return emitOpError("needs two tiles of f16, of bf16, or for mma_sync of "
                       "f32");
  if (!b.getSwizzle())
    return emitOpError("needs a swizzled tile");
  int64_t step = 32 / getElementBytes(element) * mapping.getShape()[0] /
                 mapping.getNumWorkers();
  if (int64_t lanes = getLanes(getA().getType()); lanes % step != 0)
    return emitOpError("has ")
           << lanes << " values per thread, expected a multiple of " << step;
  if (getCompensated() && !element.isF32())
    return emitOpError("can be compensated only on f32");
  return failure(
      failed(verifyHoldsTile(*this, b, getDepth(), mapping.getShape()[1],
                             false)) ||
      failed(verifyIndex(*this, getB(), getIndex(), getVariables())));
}

LogicalResult PackOp::verify() {
  int64_t slots = getType().getMapping().getNumSlots();
  if (int64_t lanes = getLanes(getValues().getType()); lanes != slots)
    return emitOpError("has ")
           << lanes << " values for a fragment with " << slots << " slots";
  return success();
}

LogicalResult ExtractOp::verify() {
  if (Type element = getFragment().getType().getElementType();
      getType().getElementType() != element)
    return emitOpError("gives ")
           << getType() << ", expected a vector of " << element;
  int64_t slots = getFragment().getType().getMapping().getNumSlots();
  if (int64_t end = getSlot() + getLanes(getType()); end > slots)
    return emitOpError("reads up to slot ")
           << end << " of a fragment with " << slots;
  return success();
}

LogicalResult StoreFragmentOp::verify() {
  const Mapping &mapping = getFragment().getType().getMapping();
  SharedType target = getTarget().getType();
  if (!isLayoutOf(Atom::Wgmma, mapping))
    return emitOpError("has a fragment whose mapping is not that of wgmma");
  if (!isa<Float16Type, BFloat16Type>(target.getElementType()) ||
      !target.getSwizzle())
    return emitOpError("needs a swizzled target of f16 or bf16");
  if (getColumn() % 8 != 0 ||
      getColumn() + target.getShape().back() > mapping.getShape()[1])
    return emitOpError("stores ")
           << target.getShape().back() << " columns from " << getColumn()
           << " on, expected whole groups of 8 within "
           << mapping.getShape()[1];
  return failure(
      failed(verifyHoldsTile(*this, target, mapping.getShape()[0],
                             target.getShape().back(), false)) ||
      failed(verifyIndex(*this, getTarget(), getIndex(), getVariables())));
}
