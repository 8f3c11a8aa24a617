//===- Instructions.cpp - NVVM ops as calls to the simulator --------------===//

#include "Simulator/Lowering/Instructions.h"

#include "Simulator/Abi.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

#include <bit>

using namespace mlir;
using namespace mlir::NVVM;
using namespace hidet::sim;

/// The value that replaces an op's result, which is null if it has none.
using Lowered = FailureOr<Value>;

static CallBuilder::Argument valueOr(Value value, uint32_t otherwise) {
  return value ? CallBuilder::Argument(value) : otherwise;
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

/// How many times 8 rows `op` has, if it is an `mma.sync` of f64, and else 0.
static unsigned getF64MmaHeight(Operation *op) {
  auto call = dyn_cast<LLVM::CallIntrinsicOp>(op);
  return llvm::StringSwitch<unsigned>(call ? call.getIntrin() : "")
      .Case("llvm.nvvm.mma.m8n8k4.row.col.f64", 1)
      .Case("llvm.nvvm.mma.m16n8k4.row.col.f64", 2)
      .Default(0);
}

/// The operands are a value of A for every 8 rows, one of B, and the sums.
static Lowered lowerF64Mma(CallBuilder &builder, LLVM::CallIntrinsicOp op,
                           unsigned height) {
  ValueRange operands = op.getArgs();
  if (operands.size() != 3 * height + 1 || op->getNumResults() != 1)
    return failure();
  Type pair = VectorType::get(2, builder.getF64Type());
  Value result = LLVM::PoisonOp::create(builder, op->getResultTypes()[0]);
  for (unsigned half : llvm::seq(height)) {
    ValueRange sums = operands.slice(height + 1 + 2 * half, 2);
    Value added = builder.call(
        "mma.f64", {operands[half], operands[height], sums[0], sums[1]}, pair);
    for (unsigned column : {0, 1})
      result = LLVM::InsertValueOp::create(
          builder, result,
          LLVM::ExtractElementOp::create(builder, added,
                                         builder.getConstant(column)),
          int64_t(half) * 2 + column);
  }
  return result;
}

static Lowered lower(CallBuilder &builder, LLVM::CallIntrinsicOp op) {
  if (unsigned height = getF64MmaHeight(op))
    return lowerF64Mma(builder, op, height);
  StringRef name = llvm::StringSwitch<StringRef>(op.getIntrin())
                       .Case("llvm.nvvm.ex2.approx.ftz", "ex2")
                       .Case("llvm.nvvm.rsqrt.approx.f", "rsqrt")
                       .Default("");
  if (name.empty() || !op.getArgs()[0].getType().isF32())
    return failure();
  return builder.call(name, {op.getArgs()[0]}, builder.getF32Type());
}

static Lowered lower(CallBuilder &builder, RcpApproxFtzF32Op op) {
  return builder.call("rcp", {op.getArg()}, op.getType());
}

static Lowered lower(CallBuilder &builder, PermuteOp op) {
  if (op.getMode() != PermuteMode::DEFAULT)
    return failure();
  return builder.call("prmt", {op.getLo(), op.getHi(), op.getSelector()},
                      op.getType());
}

static Lowered lower(CallBuilder &builder, ConvertFloatToTF32Op op) {
  bool tiesAway = op.getRnd() == FPRoundingMode::RNA;
  if ((!tiesAway && op.getRnd() != FPRoundingMode::RN) || op.getRelu() ||
      op.getSat() != SaturationMode::NONE)
    return failure();
  return builder.call("cvt.tf32", {op.getSrc(), uint32_t(tiesAway)},
                      op.getType());
}

//===----------------------------------------------------------------------===//
// Synchronization
//===----------------------------------------------------------------------===//

static Lowered lower(CallBuilder &builder, Barrier0Op) {
  return builder.call("barrier", {0u, 0u});
}

static Lowered lower(CallBuilder &builder, BarrierOp op) {
  if (op.getReductionOp())
    return failure();
  return builder.call("barrier", {valueOr(op.getBarrierId(), 0),
                                  valueOr(op.getNumberOfThreads(), 0)});
}

static Lowered lower(CallBuilder &builder, SyncWarpOp op) {
  return builder.call("bar.warp", {op.getMask()});
}

static Lowered lower(CallBuilder &builder, GriddepcontrolOp op) {
  if (op.getKind() == GridDepActionKind::wait)
    builder.call("griddepcontrol.wait");
  return Value();
}

static Lowered lower(CallBuilder &builder, FenceProxyOp op) {
  if (op.getKind() == ProxyKind::async ||
      op.getKind() == ProxyKind::async_shared)
    builder.call("fence.proxy");
  return Value();
}

static Lowered lower(CallBuilder &builder, SetMaxRegisterOp op) {
  bool increases = op.getAction() == SetMaxRegisterAction::increase;
  return builder.call("setmaxnreg", {op.getRegCount(), uint32_t(increases)});
}

static Lowered lower(CallBuilder &builder, MBarrierInitOp op) {
  if (op.getPredicate() || !isDevicePointer(op.getAddr().getType()))
    return failure();
  return builder.call("mbarrier.init", {op.getAddr(), op.getCount()});
}

static Lowered lower(CallBuilder &builder, MBarrierArriveOp op) {
  if (!op->use_empty() || !isDevicePointer(op.getAddr().getType()))
    return failure();
  return builder.call("mbarrier.arrive",
                      {op.getAddr(), valueOr(op.getCount(), 1), 0u});
}

static Lowered lower(CallBuilder &builder, MBarrierArriveExpectTxOp op) {
  if (!op->use_empty() || op.getPredicate() ||
      !isDevicePointer(op.getAddr().getType()))
    return failure();
  return builder.call("mbarrier.arrive", {op.getAddr(), 1u, op.getTxcount()});
}

static Lowered lower(CallBuilder &builder, MBarrierTryWaitParityOp op) {
  if (!isDevicePointer(op.getAddr().getType()))
    return failure();
  return builder.call("mbarrier.wait", {op.getAddr(), op.getPhase()});
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static Lowered lower(CallBuilder &builder, MapaOp op) {
  if (!isDevicePointer(op.getType()))
    return failure();
  Value address =
      builder.call("mapa", {op.getA(), op.getB()}, builder.getI32Type());
  return Value(LLVM::IntToPtrOp::create(builder, op.getType(), address));
}

static Lowered lower(CallBuilder &builder, CpAsyncOp op) {
  return builder.call("cp.async", {op.getDst(), op.getSrc(), op.getSize(),
                                   valueOr(op.getCpSize(), op.getSize())});
}

static Lowered lower(CallBuilder &builder, CpAsyncBulkPrefetchOp op) {
  return builder.call("prefetch", {op.getSrcMem(), op.getSize()});
}

static Lowered lower(CallBuilder &builder, CpAsyncWaitGroupOp op) {
  return builder.call("cp.async.wait", {op.getN()});
}

static Lowered lower(CallBuilder &builder,
                     CpAsyncBulkTensorGlobalToSharedClusterOp op) {
  if (op.getPredicate() || op.getGroup() ||
      !llvm::is_contained({TMALoadMode::TILE, TMALoadMode::IM2COL},
                          op.getMode()))
    return failure();
  SmallVector<Value> index = op.getCoordinates();
  for (Value offset : op.getIm2colOffsets())
    index.push_back(
        LLVM::ZExtOp::create(builder, builder.getI32Type(), offset));
  Value ranks = op.getMulticastMask();
  if (ranks)
    ranks = LLVM::ZExtOp::create(builder, builder.getI32Type(), ranks);
  return builder.call("tma",
                      {op.getDstMem(), op.getTmaDescriptor(), op.getMbar(),
                       builder.spill(index), uint32_t(index.size()),
                       uint32_t(bool(ranks)), valueOr(ranks, 0)});
}

//===----------------------------------------------------------------------===//
// Warps
//===----------------------------------------------------------------------===//

static Shuffle convert(ShflKind kind) {
  switch (kind) {
  case ShflKind::bfly:
    return Shuffle::Butterfly;
  case ShflKind::up:
    return Shuffle::Up;
  case ShflKind::down:
    return Shuffle::Down;
  case ShflKind::idx:
    return Shuffle::Index;
  }
  llvm_unreachable("unknown shuffle");
}

static Lowered lower(CallBuilder &builder, ShflOp op) {
  if (op.getReturnValueAndIsValid())
    return failure();
  Type word = builder.getI32Type();
  Value result =
      builder.call("shfl",
                   {uint32_t(convert(op.getKind())), op.getThreadMask(),
                    builder.bitcast(op.getVal(), word), op.getOffset(),
                    op.getMaskAndClamp()},
                   word);
  return builder.bitcast(result, op.getType());
}

static bool isPlainMatrix(auto op) {
  return op.getShape().getM() == 8 && op.getShape().getN() == 8 &&
         op.getEltType() == LdStMatrixEltType::B16;
}

static Lowered lower(CallBuilder &builder, LdMatrixOp op) {
  if (!isPlainMatrix(op))
    return failure();
  Value words = builder.call(
      "ldmatrix",
      {op.getPtr(), op.getNum(), uint32_t(op.getLayout() == MMALayout::col)},
      VectorType::get(4, builder.getI32Type()));
  return builder.unpack(words, op.getType());
}

static Lowered lower(CallBuilder &builder, StMatrixOp op) {
  if (!isPlainMatrix(op))
    return failure();
  return builder.call("stmatrix",
                      {op.getPtr(), uint32_t(op.getSources().size()),
                       uint32_t(op.getLayout() == MMALayout::col),
                       builder.pack(op.getSources(), builder.getI32Type())});
}

/// For `MMATypes` and `WGMMATypes`.
template <typename Types>
static std::optional<Factor> getFactor(Types type) {
  if (type == Types::f16)
    return Factor::F16;
  if (type == Types::bf16)
    return Factor::BF16;
  return type == Types::tf32 ? std::optional(Factor::TF32) : std::nullopt;
}

static Lowered lower(CallBuilder &builder, MmaOp op) {
  // The attribute may be left out where the registers' type tells.
  std::optional<Factor> factor =
      getFactor(op.getMultiplicandAPtxType().value_or(MMATypes::f16));
  MMAShapeAttr shape = op.getShape();
  if (!factor || shape.getM() != 16 ||
      shape.getK() != (factor == Factor::TF32 ? 8 : 16) ||
      op.accumPtxType() != op.resultPtxType() ||
      op.getLayoutA() != MMALayout::row || op.getLayoutB() != MMALayout::col)
    return failure();
  Value a = builder.pack(op.getOperandA(), builder.getI32Type());
  Value b = builder.pack(op.getOperandB(), builder.getI32Type());
  auto multiply = [&](Value c) {
    return builder.call("mma", {uint32_t(*factor), a, b, c}, c.getType());
  };
  if (op.accumPtxType() == MMATypes::f32)
    return builder.unpack(
        multiply(builder.pack(op.getOperandC(), builder.getF32Type())),
        op.getType());

  // Sums in f16 are rounded once for each instruction.
  Value c = LLVM::ShuffleVectorOp::create(builder, op.getOperandC()[0],
                                          op.getOperandC()[1],
                                          ArrayRef<int32_t>{0, 1, 2, 3});
  Value d = multiply(LLVM::FPExtOp::create(
      builder, VectorType::get(4, builder.getF32Type()), c));
  d = LLVM::FPTruncOp::create(builder, c.getType(), d);
  Value result = LLVM::PoisonOp::create(builder, op.getType());
  for (int32_t pair : {0, 1})
    result = LLVM::InsertValueOp::create(
        builder, result,
        LLVM::ShuffleVectorOp::create(
            builder, d, d, ArrayRef<int32_t>{2 * pair, 2 * pair + 1}),
        int64_t(pair));
  return result;
}

//===----------------------------------------------------------------------===//
// Warpgroups
//===----------------------------------------------------------------------===//

/// A buffer that holds the accumulators. The links of a chain share one, as
/// copying from each to the next would be most of the kernel's code.
static Value getAccumulatorBuffer(CallBuilder &builder, WgmmaMmaAsyncOp op) {
  auto load = op.getInouts().getDefiningOp<LLVM::LoadOp>();
  if (load && builder.isBuffer(load.getAddr()) && load->hasOneUse() &&
      load->getBlock() == op->getBlock())
    return load.getAddr();
  Value buffer = builder.createBuffer(op.getShape().getN() / 2);
  LLVM::StoreOp::create(builder, op.getInouts(), buffer);
  return buffer;
}

static Lowered lower(CallBuilder &builder, WgmmaMmaAsyncOp op) {
  std::optional<Factor> factor = getFactor(op.getTypeA());
  if (!factor || op.getScaleA() != WGMMAScaleIn::one ||
      op.getScaleB() != WGMMAScaleIn::one)
    return failure();
  WgmmaForm form = {.n = uint32_t(op.getShape().getN()),
                    .factor = *factor,
                    .isAKMajor = op.getLayoutA() == MMALayout::row,
                    .isBKMajor = op.getLayoutB() == MMALayout::col,
                    .accumulates = op.getScaleD() == WGMMAScaleOut::one,
                    .hasF16Sums = op.getTypeD() == WGMMATypes::f16};
  Value buffer = getAccumulatorBuffer(builder, op);
  builder.call("wgmma", {buffer, op.getDescriptorA(), op.getDescriptorB(),
                         std::bit_cast<uint32_t>(form)});
  return Value(LLVM::LoadOp::create(builder, op.getType(), buffer));
}

static Lowered lower(CallBuilder &builder, WgmmaWaitGroupSyncOp op) {
  return builder.call("wgmma.wait",
                      {uint32_t(op.getGroup()), builder.createBuffer(1), 0u});
}

/// The `wgmma` that takes A from registers. `text` follows its "m64n".
static Lowered lowerRegisterWgmma(CallBuilder &builder, LLVM::InlineAsmOp op,
                                  StringRef text) {
  uint32_t n = 0;
  if (text.consumeInteger(10, n) || op.getNumOperands() != n / 2 + 5)
    return failure();
  auto factor = llvm::StringSwitch<std::optional<Factor>>(text)
                    .StartsWith("k16.f32.f16.f16 ", Factor::F16)
                    .StartsWith("k16.f32.bf16.bf16 ", Factor::BF16)
                    .StartsWith("k8.f32.tf32.tf32 ", Factor::TF32)
                    .Default(std::nullopt);
  bool isBKMajor = factor == Factor::TF32;
  if (!factor || !text.consume_back(isBKMajor ? ", 1, 1;" : ", 1, 1, 1;"))
    return failure();
  WgmmaForm form = {.n = n,
                    .factor = *factor,
                    .isAKMajor = true,
                    .isBKMajor = isBKMajor,
                    .accumulates = text.ends_with(", 1")};
  Value buffer = builder.spill(op.getOperands().drop_back());
  builder.call("wgmma.registers", {buffer, op.getOperands().back(),
                                   std::bit_cast<uint32_t>(form)});
  return Value(LLVM::LoadOp::create(builder, op.getRes().getType(), buffer));
}

/// That `wgmma`, or the wait that takes the accumulators and returns them.
static Lowered lower(CallBuilder &builder, LLVM::InlineAsmOp op) {
  StringRef text = op.getAsmString();
  if (text.consume_front("wgmma.mma_async.sync.aligned.m64n"))
    return lowerRegisterWgmma(builder, op, text);
  uint32_t groups = 0;
  auto isF32 = [](Type type) { return type.isF32(); };
  if (!text.consume_front("wgmma.wait_group.sync.aligned ") ||
      text.consumeInteger(10, groups) || text != ";" || !op.getRes() ||
      !llvm::all_of(op.getOperandTypes(), isF32))
    return failure();
  auto type = dyn_cast<LLVM::LLVMStructType>(op.getRes().getType());
  if (!type || !llvm::equal(type.getBody(), op.getOperandTypes()))
    return failure();
  Value buffer = builder.spill(op.getOperands());
  builder.call("wgmma.wait", {groups, buffer, uint32_t(op.getNumOperands())});
  return Value(LLVM::LoadOp::create(builder, type, buffer));
}

//===----------------------------------------------------------------------===//
// All of them
//===----------------------------------------------------------------------===//

/// The name of the instruction for an op that has no operands.
static StringRef getPlainInstruction(Operation *op) {
  auto named = [](StringRef name) { return [name](auto) { return name; }; };
  return TypeSwitch<Operation *, StringRef>(op)
      .Case<ThreadIdXOp>(named("tid"))
      .Case<BlockIdXOp>(named("ctaid"))
      .Case<GridDimXOp>(named("nctaid"))
      .Case<ClusterArriveOp, ClusterArriveRelaxedOp>(named("cluster.arrive"))
      .Case<ClusterWaitOp>(named("cluster.wait"))
      .Case<CpAsyncCommitGroupOp>(named("cp.async.commit"))
      .Case<WgmmaFenceAlignedOp>(named("wgmma.fence"))
      .Case<WgmmaGroupSyncAlignedOp>(named("wgmma.commit"))
      .Case<LLVM::Trap>(named("trap"))
      .Default(StringRef());
}

static Lowered dispatch(CallBuilder &builder, Operation *op) {
  if (StringRef name = getPlainInstruction(op); !name.empty())
    return builder.call(name, {},
                        op->getNumResults() ? builder.getI32Type() : Type());
  return TypeSwitch<Operation *, Lowered>(op)
      .Case<FenceMbarrierInitOp, PrefetchOp, CpAsyncBulkTensorPrefetchOp>(
          [](auto) { return Value(); })
      .Case<LLVM::CallIntrinsicOp, RcpApproxFtzF32Op, PermuteOp,
            ConvertFloatToTF32Op, Barrier0Op, BarrierOp, SyncWarpOp,
            GriddepcontrolOp, FenceProxyOp, SetMaxRegisterOp, MBarrierInitOp,
            MBarrierArriveOp, MBarrierArriveExpectTxOp, MBarrierTryWaitParityOp,
            MapaOp, CpAsyncOp, CpAsyncWaitGroupOp, CpAsyncBulkPrefetchOp,
            CpAsyncBulkTensorGlobalToSharedClusterOp, ShflOp, LdMatrixOp,
            StMatrixOp, MmaOp, WgmmaMmaAsyncOp, WgmmaWaitGroupSyncOp,
            LLVM::InlineAsmOp>(
          [&](auto known) { return lower(builder, known); })
      .Default([](Operation *) { return failure(); });
}

bool hidet::sim::isGPUInstruction(Operation *op) {
  return isa<NVVMDialect>(op->getDialect()) ||
         isa<LLVM::InlineAsmOp, LLVM::CallIntrinsicOp, LLVM::Trap>(op);
}

hidet::Features hidet::sim::getNeededFeatures(Operation *op) {
  if (auto convert = dyn_cast<ConvertFloatToTF32Op>(op);
      convert && convert.getRnd() != FPRoundingMode::RNA)
    return Feature::EvenTf32;
  if (isa<ClusterArriveOp, ClusterArriveRelaxedOp, MapaOp>(op))
    return Feature::Clusters;
  if (isa<GriddepcontrolOp>(op))
    return Feature::EarlyStart;
  if (isa<SetMaxRegisterOp>(op))
    return Feature::SetMaxRegisters;
  if (isa<MBarrierArriveExpectTxOp, MBarrierTryWaitParityOp,
          CpAsyncBulkTensorGlobalToSharedClusterOp>(op))
    return Feature::Tma;
  if (getF64MmaHeight(op) > 1)
    return Feature::TallF64Mma;
  if (isa<StMatrixOp>(op))
    return Feature::StoreMatrix;
  if (isa<WgmmaMmaAsyncOp>(op))
    return Feature::Wgmma;
  return {};
}

LogicalResult hidet::sim::lowerInstruction(CallBuilder &builder,
                                           Operation *op) {
  Lowered lowered = dispatch(builder, op);
  if (failed(lowered))
    return failure();
  if (*lowered)
    op->getResult(0).replaceAllUsesWith(*lowered);
  op->erase();
  return success();
}
