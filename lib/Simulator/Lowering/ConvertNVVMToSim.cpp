//===- ConvertNVVMToSim.cpp - GPU kernels as host code --------------------===//
//
// A kernel stays the program of one thread. Its pointers keep their values and
// address spaces, which mean nothing to the host: each load and store first has
// the simulator check the address and translate it.
//
//===----------------------------------------------------------------------===//

#include "Simulator/Abi.h"
#include "Simulator/Lowering/Instructions.h"
#include "Simulator/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

#include <bit>

using namespace mlir;
using namespace hidet::sim;
using LLVM::LLVMFuncOp;
using NVVM::NVVMDialect;

//===----------------------------------------------------------------------===//
// The bodies of functions
//===----------------------------------------------------------------------===//

/// Routes an access of `type` at `pointer` through the simulator.
static void translateAccess(CallBuilder &builder, auto op, OpOperand &pointer,
                            StringRef verb, Type type) {
  Value address = pointer.get();
  if (!isDevicePointer(address.getType()))
    return;
  DataLayout layout;
  uint32_t bytes = layout.getTypeSize(type);
  // LLVM accesses no padding of a vector, but assumes it for the alignment.
  uint32_t alignment = op.getAlignment().value_or(llvm::bit_ceil(bytes));
  if (auto vector = dyn_cast<VectorType>(type))
    bytes =
        llvm::divideCeil(vector.getNumElements() *
                             layout.getTypeSizeInBits(vector.getElementType()),
                         8);
  StringRef space = isGlobalPointer(address.getType()) ? ".global" : ".shared";
  pointer.assign(builder.call((verb + space).str(), {address, bytes, alignment},
                              builder.getType<LLVM::LLVMPointerType>()));
}

/// Whether the host can run an op other than a load or store as it is.
static bool runsOnHost(Operation *op) {
  if (!isa<LLVM::LLVMDialect>(op->getDialect()))
    return false;
  if (llvm::none_of(op->getOperandTypes(), isDevicePointer))
    return true;
  // An access through a generic pointer would escape translation.
  if (auto cast = dyn_cast<LLVM::AddrSpaceCastOp>(op))
    return isDevicePointer(cast.getType());
  return isMemoryEffectFree(op) || isa<LLVM::CallOp, LLVM::AssumeOp>(op);
}

static LogicalResult refuse(Operation *op) {
  InFlightDiagnostic error = op->emitOpError();
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    error << "'" << assembly.getAsmString() << "' ";
  else if (auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op))
    error << "'" << intrinsic.getIntrin() << "' ";
  return error << "is unsupported on the simulator, at least in this form";
}

static LogicalResult lowerOp(CallBuilder &builder, Operation *op) {
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  if (isGPUInstruction(op))
    return succeeded(lowerInstruction(builder, op)) ? success() : refuse(op);
  if (auto load = dyn_cast<LLVM::LoadOp>(op)) {
    translateAccess(builder, load, load.getAddrMutable(), "load",
                    load.getType());
  } else if (auto store = dyn_cast<LLVM::StoreOp>(op)) {
    translateAccess(builder, store, store.getAddrMutable(), "store",
                    store.getValue().getType());
  } else if (auto atomic = dyn_cast<LLVM::AtomicRMWOp>(op)) {
    // Clusters run on several cores, so it stays atomic.
    atomic.removeSyncscopeAttr();
    translateAccess(builder, atomic, atomic.getPtrMutable(), "store",
                    atomic.getType());
  } else if (isa<LLVM::AddressOfOp>(op) &&
             isDevicePointer(op->getResult(0).getType())) {
    op->replaceAllUsesWith(LLVM::IntToPtrOp::create(
        builder, op->getResult(0).getType(), builder.getConstant(kSharedBase)));
    op->erase();
  } else if (!runsOnHost(op)) {
    return refuse(op);
  }
  return success();
}

static LogicalResult lowerBody(LLVMFuncOp function, SymbolTable &symbols) {
  CallBuilder builder(function, symbols);
  bool isLowered = true;
  for (Block &block : function)
    for (Operation &op : llvm::make_early_inc_range(block))
      isLowered &= succeeded(lowerOp(builder, &op));
  return success(isLowered);
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// The product of a kernel's attribute's entries, or zero if it has none.
static uint64_t getLimit(LLVMFuncOp kernel, StringRef name) {
  if (auto number = kernel->getAttrOfType<IntegerAttr>(name))
    return number.getInt();
  auto dims = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
  return dims ? llvm::product_of(dims.asArrayRef()) : 0;
}

/// The registers per thread that a kernel's bounds allow, or zero without any.
static uint64_t getRegisterCap(LLVMFuncOp kernel, uint64_t threads) {
  if (uint64_t cap = getLimit(kernel, NVVMDialect::getMaxnregAttrName()))
    return cap;
  threads *= getLimit(kernel, NVVMDialect::getMinctasmAttrName());
  return threads ? (64 << 10) / threads / 8 * 8 : 0;
}

static FailureOr<KernelInfo> describe(LLVMFuncOp kernel) {
  uint64_t required = getLimit(kernel, NVVMDialect::getReqntidAttrName());
  KernelInfo info = {
      .abiVersion = kAbiVersion,
      .arguments = kernel.getNumArguments(),
      .maxThreads = required
                        ? required
                        : getLimit(kernel, NVVMDialect::getMaxntidAttrName()),
      .requiredThreads = required,
      .clusterSize = getLimit(kernel, NVVMDialect::getClusterDimAttrName())};
  for (Operation &op : kernel.getOps()) {
    info.features |= getNeededFeatures(&op);
    auto setMax = dyn_cast<NVVM::SetMaxRegisterOp>(op);
    if (!setMax)
      continue;
    // Threads start with the cap, unless none ever asks for that many.
    info.registers =
        std::min(getRegisterCap(kernel, info.maxThreads),
                 std::max<uint64_t>(info.registers, setMax.getRegCount()));
    if (info.registers == 0)
      return op.emitOpError("has no effect unless the kernel has nvvm.maxnreg, "
                            "or a bound on its threads and nvvm.minctasm");
  }
  return info;
}

static void defineInfo(ImplicitLocOpBuilder &builder, const std::string &name,
                       const KernelInfo &info) {
  auto fields = std::bit_cast<std::array<int64_t, sizeof(info) / 8>>(info);
  LLVM::GlobalOp::create(
      builder, LLVM::LLVMArrayType::get(builder.getI64Type(), fields.size()),
      /*isConstant=*/true, LLVM::Linkage::External, name,
      builder.getI64TensorAttr(fields));
}

/// Defines the `KernelEntry`. A tensor map stays where the launch has it.
static void defineEntry(ImplicitLocOpBuilder &builder, const std::string &name,
                        LLVMFuncOp kernel) {
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  auto entry =
      LLVMFuncOp::create(builder, name,
                         LLVM::LLVMFunctionType::get(
                             builder.getType<LLVM::LLVMVoidType>(), pointer));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(entry.addEntryBlock(builder));
  SmallVector<Value> arguments;
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    Value slot =
        LLVM::GEPOp::create(builder, pointer, pointer, entry.getArgument(0),
                            ArrayRef<LLVM::GEPArg>(int32_t(index)));
    Value value = LLVM::LoadOp::create(builder, pointer, slot);
    if (!kernel.getArgAttr(index, LLVM::LLVMDialect::getByValAttrName()))
      value = LLVM::LoadOp::create(builder, type, value);
    arguments.push_back(value);
  }
  LLVM::CallOp::create(builder, kernel, arguments);
  LLVM::ReturnOp::create(builder, ValueRange());
}

/// Makes the kernel a plain function behind an entry.
static LogicalResult exportKernel(LLVMFuncOp kernel) {
  FailureOr<KernelInfo> info = describe(kernel);
  if (failed(info))
    return failure();
  std::string name = kernel.getName().str();
  // A user's name must not hide a function of the C library.
  kernel.setName(name + ".thread");
  kernel.setLinkage(LLVM::Linkage::Internal);
  kernel.setCConv(LLVM::CConv::C);
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
  defineInfo(builder, name + kInfoSuffix, *info);
  defineEntry(builder, name + kEntrySuffix, kernel);
  kernel.removeArgAttrsAttr();
  kernel->setDiscardableAttrs(builder.getDictionaryAttr({}));
  return success();
}

//===----------------------------------------------------------------------===//
// The module
//===----------------------------------------------------------------------===//

/// Drops the declaration of dynamic shared memory.
static LogicalResult lowerGlobal(LLVM::GlobalOp global) {
  if (global.getAddrSpace() != unsigned(NVVM::NVVMMemorySpace::Shared) ||
      global.getLinkage() != LLVM::Linkage::External)
    return refuse(global);
  global.erase();
  return success();
}

static LogicalResult lowerModule(gpu::GPUModuleOp kernels) {
  OpBuilder builder(kernels);
  auto module = ModuleOp::create(builder, kernels.getLoc(), kernels.getName());
  module.getBodyRegion().takeBody(kernels.getBodyRegion());
  kernels.erase();

  SmallVector<LLVMFuncOp> functions;
  bool isLowered = true;
  for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
    if (auto function = dyn_cast<LLVMFuncOp>(op)) {
      functions.push_back(function);
      if (op.hasAttr(NVVMDialect::getKernelFuncAttrName()))
        isLowered &= succeeded(exportKernel(function));
    } else {
      auto global = dyn_cast<LLVM::GlobalOp>(op);
      isLowered &= succeeded(global ? lowerGlobal(global) : refuse(&op));
    }
  }
  SymbolTable symbols(module);
  for (LLVMFuncOp function : functions)
    isLowered &= succeeded(lowerBody(function, symbols));
  return success(isLowered);
}

namespace {
struct ConvertNVVMToSim
    : PassWrapper<ConvertNVVMToSim, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ConvertNVVMToSim)

  StringRef getArgument() const override { return "hidet-convert-nvvm-to-sim"; }
  StringRef getDescription() const override {
    return "Lower GPU kernels to host code that calls the simulator";
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    for (auto kernels :
         llvm::make_early_inc_range(getOperation().getOps<gpu::GPUModuleOp>()))
      if (failed(lowerModule(kernels)))
        signalPassFailure();
    getOperation()->removeAttr(gpu::GPUDialect::getContainerModuleAttrName());
  }
};
} // namespace

std::unique_ptr<Pass> hidet::sim::createConvertNVVMToSim() {
  return std::make_unique<ConvertNVVMToSim>();
}
