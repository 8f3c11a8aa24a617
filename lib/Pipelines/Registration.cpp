//===- Registration.cpp - Dialects, passes and pipelines by name ----------===//

#include "Bridge/Dialects.h"
#include "HidetDialect/Bridge/Passes.h"
#include "HidetDialect/Conversion/Passes.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "HidetDialect/Pipelines/Passes.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Schedule/Passes.h"
#include "HidetDialect/Target/Passes.h"
#include "HidetDialect/Task/IR/TaskDialect.h"
#include "HidetDialect/Task/Transforms/Passes.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace hidet;
using namespace mlir;

void hidet::registerDialects(DialectRegistry &registry) {
  registry.insert<graph::GraphDialect, task::TaskDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
                  LLVM::LLVMDialect, math::MathDialect, NVVM::NVVMDialect,
                  scf::SCFDialect, ub::UBDialect, vector::VectorDialect>();
  bridge::registerLinalg(registry);
  bridge::registerTosa(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
}

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  const CompileOptions defaults;
  Option<std::string> target{
      *this, "target", llvm::cl::init(defaults.target),
      llvm::cl::desc("sm_80, sm_86, sm_89, sm_90a or cpu")};
  Option<unsigned> space{*this, "space", llvm::cl::init(defaults.space),
                         llvm::cl::desc("The search space: 0, 1 or 2")};
  Option<std::string> mma{
      *this, "mma", llvm::cl::init(defaults.mma),
      llvm::cl::desc("mma, tf32, tf32x3 or simt, for ops that set none")};
  Option<std::string> convMma{
      *this, "conv-mma", llvm::cl::init(defaults.convMma),
      llvm::cl::desc("The same for convolutions, if it is to differ")};
  Option<std::string> parallelK{
      *this, "parallel-k", llvm::cl::init(defaults.parallelK),
      llvm::cl::desc("default, disabled, search or a number of parts")};
  Option<bool> fuse{*this, "fuse", llvm::cl::init(defaults.fuse),
                    llvm::cl::desc("Fuse ops into their neighbours")};
  Option<bool> fuseAttention{
      *this, "fuse-attention", llvm::cl::init(defaults.fuseAttention),
      llvm::cl::desc("Make one op of attention that is spelled out")};
  Option<bool> fp16{*this, "fp16", llvm::cl::init(defaults.fp16),
                    llvm::cl::desc("Run an f32 model in f16")};
  Option<bool> fp16Reduction{
      *this, "fp16-reduction", llvm::cl::init(defaults.fp16Reduction),
      llvm::cl::desc("Let products of f16 accumulate in f16")};
  Option<bool> int8Weights{
      *this, "int8-weights", llvm::cl::init(defaults.int8Weights),
      llvm::cl::desc("Store the weights of products in 8 bits")};
  Option<bool> remarks{
      *this, "remarks", llvm::cl::init(false),
      llvm::cl::desc("Report the rewrites, fusions and schedules")};

  CompileOptions get() const {
    return {.target = target,
            .space = space,
            .mma = mma,
            .convMma = convMma,
            .parallelK = parallelK,
            .fuse = fuse,
            .fuseAttention = fuseAttention,
            .fp16 = fp16,
            .fp16Reduction = fp16Reduction,
            .int8Weights = int8Weights};
  }
};
} // namespace

static void registerPipelines() {
  PassPipelineRegistration<>("hidet-cache-pipeline",
                             "Give a decoder a key-value cache",
                             buildCachePipeline);
  using Registration = PassPipelineRegistration<PipelineOptions>;
  Registration("hidet-graph-pipeline", "Check, simplify and fuse the graph",
               [](OpPassManager &passes, const PipelineOptions &options) {
                 buildHostedGraphPipeline(passes, options.get(),
                                          options.remarks);
               });
  Registration("hidet-task-pipeline",
               "Compile a graph as far as its candidates",
               [](OpPassManager &passes, const PipelineOptions &options) {
                 passes.addPass(createKeepSource());
                 buildGraphPipeline(passes, options.get(), options.remarks);
                 buildTaskPipeline(passes, options.get(), options.remarks);
               });
  Registration("hidet-kernel-pipeline",
               "Lower candidates to the LLVM and NVVM dialects",
               [](OpPassManager &passes, const PipelineOptions &options) {
                 buildKernelPipeline(passes, options.target);
               });
  Registration("hidet-pipeline", "Compile a graph to PTX",
               [](OpPassManager &passes, const PipelineOptions &options) {
                 passes.addPass(createKeepSource());
                 buildGraphPipeline(passes, options.get(), options.remarks);
                 buildTaskPipeline(passes, options.get(), options.remarks);
                 buildKernelPipeline(passes, options.target);
                 buildCodePipeline(passes, options.target);
               });
}

void hidet::registerPasses() {
  graph::registerGraphPasses();
  task::registerTaskPasses();
  registerSchedulePasses();
  registerBridgePasses();
  registerConversionPasses();
  registerTargetPasses();
  registerPipelinePasses();
  registerPipelines();

  registerTransformsPasses();
  registerPass([] { return createConvertNVVMToLLVMPass(); });
  registerPass([] { return createReconcileUnrealizedCastsPass(); });
}
