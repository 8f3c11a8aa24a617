//===- TaskToNVVM.cpp - Pick the instructions for htask ops ---------------===//

#include "Conversion/TaskToNVVM/Emitter.h"
#include "HidetDialect/Conversion/Passes.h"
#include "Task/IR/ModuleLayout.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hidet {
#define GEN_PASS_DEF_CONVERTTASKTONVVM
#include "HidetDialect/Conversion/Passes.h.inc"
} // namespace hidet

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

static void addTypeConversions(TypeConverter &converter, MLIRContext *context) {
  auto pointer = [context](NVVM::NVVMMemorySpace space) -> Type {
    return LLVM::LLVMPointerType::get(context, unsigned(space));
  };
  converter.addConversion([=](Type type) -> Type {
    if (isa<BufferType>(type))
      return pointer(NVVM::NVVMMemorySpace::Global);
    if (isa<SharedType, PipelineType>(type))
      return pointer(NVVM::NVVMMemorySpace::Shared);
    if (isa<TensorMapType>(type))
      return pointer(NVVM::NVVMMemorySpace::Generic);
    if (auto fragment = dyn_cast<FragmentType>(type))
      return LLVM::LLVMStructType::getLiteral(
          context, SmallVector<Type>(fragment.getMapping().getNumSlots(),
                                     fragment.getElementType()));
    return type;
  });
}

/// Turns the kernel's scalar arguments into indices.
static SmallVector<KernelContext::Leaf> takeLeaves(gpu::GPUFuncOp function) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  SmallVector<KernelContext::Leaf> leaves;
  for (BlockArgument argument : function.getArguments()) {
    unsigned position = argument.getArgNumber();
    auto leaf = function.getArgAttrOfType<ExprAttr>(position, kLeafAttr);
    if (!leaf)
      continue;
    auto multiple =
        function.getArgAttrOfType<IntegerAttr>(position, kMultipleOfAttr);
    int64_t factor = multiple ? multiple.getInt() : 1;
    Value value = arith::IndexCastOp::create(b, b.getIndexType(), argument);
    value = b.createOrFold<arith::DivUIOp>(
        value, arith::ConstantIndexOp::create(b, factor));
    leaves.push_back({leaf.getValue(), value, factor});
    function.removeArgAttr(position, kLeafAttr);
    function.removeArgAttr(position, kMultipleOfAttr);
  }
  return leaves;
}

/// The size of dynamic shared memory is the launch's to give, so that one
/// declaration serves all kernels.
static void declareSharedMemory(gpu::GPUModuleOp module) {
  if (module.lookupSymbol(kSharedMemorySymbol))
    return;
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  LLVM::GlobalOp::create(builder, module.getLoc(),
                         LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
                         /*isConstant=*/false, LLVM::Linkage::External,
                         kSharedMemorySymbol,
                         /*value=*/Attribute(), SharedLayout::kAlignment,
                         unsigned(NVVM::NVVMMemorySpace::Shared));
}

static LogicalResult convertKernel(gpu::GPUFuncOp function,
                                   const Architecture &architecture) {
  bool isHost = architecture.isHost();
  MLIRContext *context = function.getContext();
  KernelContext kernel{takeLeaves(function), SharedLayout(function), isHost,
                       architecture.has(Feature::TallF64Mma)};
  function.walk([&](MmaOp op) { kernel.usesWgmma |= op.isAsynchronous(); });
  function.walk([&](MmaRegistersOp op) {
    kernel.usesWgmma |= op.getAtom() == Atom::Wgmma;
  });
  function.walk([&](StartNextKernelOp) { kernel.startsNextKernel = true; });
  if (kernel.layout.bytes > 0 && !isHost)
    declareSharedMemory(function->getParentOfType<gpu::GPUModuleOp>());

  TypeConverter converter;
  addTypeConversions(converter, context);
  ConversionTarget target(*context);
  target.addIllegalDialect<TaskDialect>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addDynamicallyLegalOp<gpu::GPUFuncOp>([&](gpu::GPUFuncOp op) {
    return converter.isSignatureLegal(op.getFunctionType());
  });

  RewritePatternSet patterns(context);
  populateFunctionOpInterfaceTypeConversionPattern<gpu::GPUFuncOp>(patterns,
                                                                   converter);
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  Lowerings lowerings(patterns, converter, kernel);
  addMemoryLowerings(lowerings);
  addSynchronizationLowerings(lowerings);
  addMmaLowerings(lowerings);
  return applyPartialConversion(function, target, std::move(patterns));
}

namespace {
struct ConvertTaskToNVVMPass
    : hidet::impl::ConvertTaskToNVVMBase<ConvertTaskToNVVMPass> {
  void runOnOperation() override {
    const Architecture *architecture = getArchitecture(getOperation());
    if (!architecture)
      return signalPassFailure();
    for (auto function : getOperation().getOps<gpu::GPUFuncOp>())
      if (failed(convertKernel(function, *architecture)))
        return signalPassFailure();
  }
};
} // namespace
