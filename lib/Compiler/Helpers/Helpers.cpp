//===- Helpers.cpp - Compiling the helpers of sequences -------------------===//

#include "HidetDialect/Compiler/Helpers.h"

#include "Compiler/Helpers/Graphs.h"
#include "Compiler/Lowering.h"
#include "HidetDialect/Pipelines/Pipelines.h"
#include "HidetDialect/Runtime/KeyValueCache.h"
#include "Runtime/Serving/StepLayout.h"
#include "Support/Errors.h"
#include "Support/Parallel.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace mlir;

/// Null if it does not parse.
static OwningOpRef<ModuleOp> parse(MLIRContext &context, StringRef text) {
  return parseSourceString<ModuleOp>(
      text, ParserConfig(&context, /*verifyAfterParse=*/false));
}

static llvm::Expected<Plan>
compileHelper(StringRef name, StringRef target,
              const CompileEnvironment &environment,
              function_ref<HelperGraph(MLIRContext &)> build) {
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

  HIDET_TRY_ASSIGN(OwningOpRef<ModuleOp> module,
                   withPlace(name, build(context)));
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
    HIDET_TRY(compileHelper(mover.name, target, environment,
                            [&](MLIRContext &context) {
                              return parse(context, writeMover(mover));
                            })
                  .moveInto(kernels.helpers.emplace_back()));
  return kernels;
}

static llvm::Error addStepHelpers(Plan &plan,
                                  const CompileEnvironment &environment) {
  using namespace helper::step;
  HIDET_TRY(StepLayout::read(plan).takeError());
  auto add =
      [&](StringRef name,
          function_ref<HelperGraph(MLIRContext &)> build) -> llvm::Error {
    if (helper::find(plan, name))
      return llvm::Error::success();
    HIDET_TRY_ASSIGN(Plan compiled,
                     compileHelper(name, plan.target, environment, build));
    plan.helpers.push_back(std::move(compiled));
    return llvm::Error::success();
  };
  for (Method method : {kGreedy, kRandom, kRanked})
    HIDET_TRY(add(kSamplers[method], [&](MLIRContext &context) {
      return buildStepSampler(context, method,
                              plan.buffers[plan.outputs[0]].type);
    }));
  return add(kFeed, buildFeed);
}

llvm::Error hidet::addSampler(Plan &decoder,
                              const CompileEnvironment &environment) {
  using namespace helper::sampler;
  if (StepLayout::isStepGraph(decoder))
    return addStepHelpers(decoder, environment);
  HIDET_TRY(checkDecoder(decoder));
  const runtime::TensorType &logits = decoder.buffers[decoder.outputs[0]].type;
  for (Method method : {kGreedy, kRandom, kTopK}) {
    if (helper::find(decoder, kNames[method]))
      continue;
    auto build = [&](MLIRContext &context) {
      OwningOpRef<ModuleOp> module =
          parse(context, writeSampler(method, logits));
      if (module && method == kTopK)
        addTopKTemplate(*module, logits);
      return module;
    };
    HIDET_TRY_ASSIGN(Plan plan, compileHelper(kNames[method], decoder.target,
                                              environment, build));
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
