//===- Helpers.cpp - Compiling the helpers of sequences -------------------===//

#include "HidetDialect/Compiler/Helpers.h"

#include "Compiler/Helpers/Graphs.h"
#include "Compiler/Lowering.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Runtime/KeyValueCache.h"
#include "Support/Errors.h"
#include "Support/Parallel.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace mlir;

/// `addTemplates` gives the graph those that it applies.
static llvm::Expected<Plan>
compileHelper(StringRef name, StringRef graph, StringRef target,
              const CompileEnvironment &environment,
              function_ref<void(ModuleOp)> addTemplates = {}) {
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

  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(
      graph, ParserConfig(&context, /*verifyAfterParse=*/false), name);
  if (module && addTemplates)
    addTemplates(*module);
  FailureOr<Plan> plan = failure();
  if (module && succeeded(verify(*module)))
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
  Plan kernels{.target = target.str(), .name = helper::kStateKernels.str()};
  for (const helper::Mover &mover : helper::kMovers)
    HIDET_TRY(compileHelper(mover.name, writeMover(mover), target, environment)
                  .moveInto(kernels.helpers.emplace_back()));
  return kernels;
}

llvm::Error hidet::addSampler(Plan &decoder,
                              const CompileEnvironment &environment) {
  using namespace helper::sampler;
  HIDET_TRY(checkDecoder(decoder));
  const runtime::TensorType &logits = decoder.buffers[decoder.outputs[0]].type;
  for (Method method : {kGreedy, kRandom, kTopK}) {
    if (helper::find(decoder, kNames[method]))
      continue;
    auto addTemplates = [&](ModuleOp module) {
      if (method == kTopK)
        addTopKTemplate(module, logits);
    };
    HIDET_TRY_ASSIGN(Plan plan,
                     compileHelper(kNames[method], writeSampler(method, logits),
                                   decoder.target, environment, addTemplates));
    // A plan begins with a barrier for the sake of its caches. This one has
    // none, and may start while the model's last kernel runs.
    if (auto first = llvm::find_if(
            plan.commands,
            [](const Command &each) { return each.as<command::Barrier>(); });
        first != plan.commands.end())
      plan.commands.erase(first);
    decoder.helpers.push_back(std::move(plan));
  }
  return llvm::Error::success();
}
