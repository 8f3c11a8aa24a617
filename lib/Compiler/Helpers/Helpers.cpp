//===- Helpers.cpp - Kernels that the runtime is handed -------------------===//

#include "HidetDialect/Compiler/Helpers.h"

#include "Compiler/Helpers/Builders.h"
#include "Compiler/Lowering.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Runtime/KeyValueCache.h"
#include "Runtime/Sequences/Helpers.h"
#include "Support/Errors.h"
#include "Support/Parallel.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::task;
using namespace mlir;

/// The runtime launches the tasks itself, but only those that are called become
/// a part of the plan.
static void addEntry(ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto entry = func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
  Block *body = b.createBlock(&entry.getBody());
  auto getTensorType = [](Value buffer) -> Type {
    auto type = cast<BufferType>(buffer.getType());
    return graph::getTensorType(type.getShape(), type.getElementType());
  };
  for (TaskOp task : module.getOps<TaskOp>()) {
    auto inputs =
        llvm::map_to_vector(task.getInputs(), [&](Value buffer) -> Value {
          return body->addArgument(getTensorType(buffer), b.getLoc());
        });
    task::CallOp::create(b,
                         llvm::map_to_vector(task.getOutputs(), getTensorType),
                         b.getArrayAttr(FlatSymbolRefAttr::get(task)), inputs);
  }
  func::ReturnOp::create(b);
  entry.setType(b.getFunctionType(body->getArgumentTypes(), {}));
}

static llvm::Expected<Plan> compileHelper(StringRef name, StringRef target,
                                          const CompileEnvironment &environment,
                                          function_ref<void(ModuleOp)> build) {
  CompileOptions options{.target = target.str()};
  HIDET_TRY(options.validate());
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.setThreadPool(getContextPool());
  context.loadAllAvailableDialects();
  std::string fault;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &diagnostic) { fault = diagnostic.str(); });

  OwningOpRef<ModuleOp> module =
      ModuleOp::create(NameLoc::get(StringAttr::get(&context, name)));
  build(*module);
  addEntry(*module);
  FailureOr<Plan> plan = failure();
  if (succeeded(verify(*module)))
    plan = lowerToPlan(
        *module, options,
        {.cache = environment.cache, .simulate = environment.simulate});
  if (failed(plan))
    return makeError("the helper '{0}' does not compile: {1}", name, fault);
  plan->name = name;
  return std::move(*plan);
}

llvm::Expected<Plan>
hidet::compileStateKernels(StringRef target,
                           const CompileEnvironment &environment) {
  return compileHelper(
      helper::kMoveRows, target, environment,
      [&](ModuleOp module) { buildMoveRows(module, target == "cpu"); });
}

llvm::Error hidet::addSampler(Plan &decoder,
                              const CompileEnvironment &environment) {
  HIDET_TRY(checkDecoder(decoder));
  if (helper::findSampler(decoder))
    return llvm::Error::success();
  auto build = [&](ModuleOp module) {
    buildSampler(module, decoder.buffers[decoder.outputs[0]].type,
                 decoder.target == "cpu");
  };
  HIDET_TRY_ASSIGN(Plan plan, compileHelper(helper::kSampler, decoder.target,
                                            environment, build));
  decoder.helpers.push_back(std::move(plan));
  return llvm::Error::success();
}
