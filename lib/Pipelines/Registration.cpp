//===- Registration.cpp - Dialects, passes and pipelines by name ----------===//

#include "Bridge/Dialects.h"
#include "HidetDialect/Bridge/Passes.h"
#include "HidetDialect/Conversion/Passes.h"
#include "HidetDialect/Graph/Transforms/Passes.h"
#include "HidetDialect/Pipelines/Passes.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Plan/IR/PlanOps.h"
#include "HidetDialect/Plan/Transforms/Passes.h"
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

#include <list>

using namespace hidet;
using namespace mlir;

void hidet::registerDialects(DialectRegistry &registry) {
  registry.insert<graph::GraphDialect, task::TaskDialect, plan::PlanDialect,
                  arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                  math::MathDialect, NVVM::NVVMDialect, scf::SCFDialect,
                  ub::UBDialect, vector::VectorDialect>();
  bridge::registerLinalg(registry);
  bridge::registerTosa(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
}

namespace {
/// The rows of `CompileOptions`, and `remarks`.
class PipelineOptions : public PassPipelineOptions<PipelineOptions> {
public:
  PipelineOptions() {
    for (const OptionRow<CompileOptions> &row : CompileOptions::getTable())
      std::visit([&](auto field) { add(row, field); }, row.field);
  }

  CompileOptions get() const {
    CompileOptions options;
    for (const auto &read : readers)
      read(options);
    return options;
  }

  Option<bool> remarks{
      *this, "remarks", llvm::cl::init(false),
      llvm::cl::desc("Report the rewrites, fusions and schedules")};

private:
  template <typename T>
  void add(const OptionRow<CompileOptions> &row, T CompileOptions::*field) {
    auto option = std::make_shared<Option<T>>(
        *this, row.name, llvm::cl::init(CompileOptions().*field),
        llvm::cl::desc(helps.emplace_back(row.describe())));
    readers.emplace_back([option, field](CompileOptions &options) {
      options.*field = option->getValue();
    });
  }

  std::list<std::string> helps;
  /// Each owns an option.
  std::vector<std::function<void(CompileOptions &)>> readers;
};
} // namespace

static void registerPipelines() {
  PassPipelineRegistration<>("hidet-cache-pipeline",
                             "Give a decoder a key-value cache",
                             buildCachePipeline);
  PassPipelineRegistration<>(
      "hidet-plan-pipeline", "Turn calls of tasks into a finished plan",
      [](OpPassManager &passes) { buildPlanPipeline(passes); });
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
                 buildKernelPipeline(passes, options.get().target);
               });
  Registration("hidet-pipeline", "Compile a graph to PTX",
               [](OpPassManager &passes, const PipelineOptions &options) {
                 passes.addPass(createKeepSource());
                 buildGraphPipeline(passes, options.get(), options.remarks);
                 buildTaskPipeline(passes, options.get(), options.remarks);
                 buildKernelPipeline(passes, options.get().target);
                 buildCodePipeline(passes, options.get().target);
               });
}

void hidet::registerPasses() {
  graph::registerGraphPasses();
  task::registerTaskPasses();
  plan::registerPlanPasses();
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
