//===- Pipelines.cpp - The stages of the compiler -------------------------===//

#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Bridge/Passes.h"
#include "HidetDialect/Conversion/Passes.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "HidetDialect/Pipelines/Passes.h"
#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Plan/Transforms/Passes.h"
#include "HidetDialect/Schedule/Passes.h"
#include "HidetDialect/Target/Passes.h"
#include "HidetDialect/Task/IR/TaskOps.h"
#include "HidetDialect/Task/Transforms/Passes.h"

#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace hidet;
using namespace mlir;

static void addCleanup(OpPassManager &function) {
  function.addPass(createCanonicalizerPass());
  function.addPass(createMergeEqualOps());
}

static void addRecognition(OpPassManager &function, bool remarks) {
  function.addPass(graph::createSimplify());
  function.addPass(graph::createSinkTransposes());
  addCleanup(function);
  function.addPass(graph::createRecognize({remarks}));
}

void hidet::buildCachePipeline(OpPassManager &passes) {
  passes.addPass(graph::createInlineCalls());
  passes.addPass(graph::createVerifyGraph());
  passes.addPass(graph::createDropPadding());
  OpPassManager &function = passes.nest<func::FuncOp>();
  addRecognition(function, /*remarks=*/false);
  function.addPass(graph::createFuseAttention());
  passes.addPass(graph::createUseCache());
}

static void addGraphStage(OpPassManager &passes, const CompileOptions &options,
                          bool remarks, bool keepForeign) {
  passes.addPass(createConvertTosaToGraph());
  passes.addPass(createConvertLinalgToGraph());
  if (!keepForeign)
    passes.addPass(graph::createInlineCalls());
  passes.addPass(graph::createVerifyGraph({keepForeign}));
  if (!options.reference)
    passes.addNestedPass<func::FuncOp>(graph::createHoistInvariants());
  passes.addNestedPass<func::FuncOp>(graph::createForwardState());
  passes.addPass(graph::createOutlineGraphs());
  OpPassManager &function = passes.nest<func::FuncOp>();
  if (options.reference) {
    function.addPass(graph::createDecomposeAttention());
    return function.addPass(graph::createCheckIndices());
  }
  bool isGpu = options.target != "cpu";
  if (options.fuse)
    function.addPass(createApplyExtensions({remarks}));
  addRecognition(function, remarks);
  if (isGpu && options.fuse && options.fuseAttention)
    function.addPass(graph::createFuseAttention({remarks}));
  function.addPass(graph::createDecomposeAttention(
      {.remarks = remarks, .forGpu = isGpu && options.fuseAttention}));
  // Weights that stay within the range of f32 could leave that of f16.
  if (!options.fp16)
    function.addPass(graph::createFoldScales({remarks}));
  function.addPass(graph::createResolveMma({options.mma}));
  function.addPass(graph::createResolveConvolutions(
      {.padChannels = true, .fp16 = options.fp16}));
  function.addPass(graph::createResolveMma(
      {options.convMma.empty() ? options.mma : options.convMma}));
  function.addPass(graph::createOrientProducts(
      {.remarks = remarks, .kMajor = isGpu, .fp16 = options.fp16}));
  addCleanup(function);
  function.addPass(graph::createMergeProducts({remarks}));
  if (options.fp16)
    function.addPass(graph::createConvertToF16({remarks}));
  if (options.fp16Reduction)
    function.addPass(graph::createSumInF16());
  function.addPass(graph::createSimplify());
  addCleanup(function);
  function.addPass(graph::createCheckIndices());
  function.addPass(graph::createResolveUpdates(
      {.remarks = remarks, .inOrder = isGpu && options.deterministic}));
  function.addPass(graph::createResolveIndexing());
  if (options.int8Weights)
    function.addPass(graph::createQuantizeWeights({remarks}));
  if (options.fuse && options.target == "cpu")
    function.addPass(graph::createPackWeights({.remarks = remarks}));
  if (options.fuse && isGpu)
    function.addPass(graph::createPairColumns({remarks}));
  if (options.fuse)
    function.addPass(graph::createFuse({remarks}));
}

void hidet::buildGraphPipeline(OpPassManager &passes,
                               const CompileOptions &options, bool remarks) {
  addGraphStage(passes, options, remarks, /*keepForeign=*/false);
}

void hidet::buildHostedGraphPipeline(OpPassManager &passes,
                                     const CompileOptions &options,
                                     bool remarks) {
  addGraphStage(passes, options, remarks, /*keepForeign=*/true);
}

static void addPlanning(OpPassManager &passes, bool inPlace,
                        bool marksWeights) {
  passes.addPass(createConvertTaskToPlan());
  passes.addPass(plan::createFindWeights());
  if (marksWeights)
    passes.addPass(plan::createMarkWeights());
  OpPassManager &entry = passes.nest<plan::EntryOp>();
  if (inPlace)
    entry.addPass(plan::createRemoveCopies());
  entry.addPass(plan::createFreeBuffers());
  passes.addPass(plan::createPlaceBarriers());
}

void hidet::buildPlanPipeline(OpPassManager &passes, bool inPlace) {
  addPlanning(passes, inPlace, /*marksWeights=*/false);
}

void hidet::buildTaskPipeline(OpPassManager &passes,
                              const CompileOptions &options, bool remarks) {
  bool fusesOnGpu = options.target != "cpu" && options.fuse;
  passes.addPass(createConvertGraphToTask());
  if (fusesOnGpu) {
    passes.addPass(task::createFuseNorms({remarks}));
    if (!options.reference) {
      passes.addPass(task::createBatchTasks());
      passes.addPass(task::createHoistChecks());
    }
  }
  addPlanning(passes, /*inPlace=*/!options.reference, fusesOnGpu);
  passes.addPass(createEnumerateCandidates(
      {options.reference ? "cpu" : options.target, options.space,
       options.parallelK, options.reference, remarks}));
}

void hidet::buildKernelPipeline(OpPassManager &passes, StringRef target) {
  OpPassManager &task = passes.nest<task::TaskOp>();
  task.addPass(createApplySchedule());
  task.addPass(task::createInlineVirtualBuffers());
  task.addPass(task::createUnrollMappings());
  task.addPass(createCSEPass());
  task.addPass(task::createHoistLoads());
  task.addPass(task::createPrefetchWeights());
  task.addPass(task::createStreamWeights());
  task.addPass(task::createBatchStores());
  passes.addPass(createConvertTaskToGPU());

  OpPassManager &kernels = passes.nest<gpu::GPUModuleOp>();
  kernels.addPass(createConvertTaskToNVVM());
  if (target == "cpu") {
    passes.addPass(createConvertGPUToHost());
  } else {
    kernels.addPass(createCSEPass());
    kernels.addPass(createExpandMath());
    kernels.addPass(createConvertGPUToLLVM());
  }
  passes.addPass(createReconcileUnrealizedCastsPass());
}

void hidet::buildCodePipeline(OpPassManager &passes, StringRef target) {
  if (target == "cpu")
    return passes.addPass(createGenerateObject());
  passes.addNestedPass<gpu::GPUModuleOp>(createConvertNVVMToLLVMPass());
  passes.addPass(createGeneratePtx());
}
