//===- Executable.cpp - A plan that is ready to run -----------------------===//

#include "Engine/Executable.h"

#include "HidetDialect/Runtime/Symbols.h"
#include "Support/Errors.h"
#include "Support/Stopwatch.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace hidet;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Expected;

using enum ExecutableSetup::Recording;

static TunerOptions addWorkspace(TunerOptions options, Workspace &workspace) {
  options.cache = &workspace.cache;
  options.warnings = &llvm::errs();
  options.onProgress =
      std::bind_front(&ProgressBar::update, &workspace.progress);
  return options;
}

Executable::Executable(const Plan &plan, Device &device, Workspace &workspace,
                       ExecutableOptions options, ExecutableSetup setup)
    : plan(plan), device(device), options(std::move(options)),
      tuner(program, addWorkspace(setup.tuning, workspace)),
      executor(program,
               {.record = this->options.cudaGraph && setup.recording != Never,
                .choose = std::bind_front(&Executable::choose, this),
                .recordsLazily = setup.recording == Lazily,
                .heedsChecks = this->options.checkIndices}),
      setup(std::move(setup)) {}

Expected<Choices> Executable::choose(ArrayRef<unsigned> tasks,
                                     const Bindings &bindings) {
  ++numPreparations;
  if (setup.checksCandidates)
    HIDET_TRY(tuner.checkCandidates(tasks, bindings));
  Stopwatch stopwatch;
  HIDET_TRY_ASSIGN(Choices choices, tuner.choose(tasks, bindings));
  if (setup.onChosen)
    HIDET_TRY(setup.onChosen(choices, bindings, stopwatch.getSeconds()));
  return choices;
}

void Executable::storeChoices(unsigned task, Plan &into) const {
  for (const auto &[setting, candidate] : tuner.getChoices(task))
    into.tasks[task].choices[setting] = candidate;
}

std::vector<std::vector<unsigned>> engine::findDataDims(const Plan &plan) {
  SymbolSet symbols = findDataSymbols(plan);
  std::vector<std::vector<unsigned>> found;
  for (unsigned buffer : plan.outputs) {
    std::vector<unsigned> &axes = found.emplace_back();
    for (auto [axis, dim] : llvm::enumerate(plan.buffers[buffer].type.shape))
      if (mentionsAny(dim, symbols))
        axes.push_back(axis);
  }
  return found;
}

Expected<Signature>
Executable::getSignature(ArrayRef<DeviceTensor> inputs) const {
  auto types = llvm::map_to_vector(
      inputs, [](const DeviceTensor &input) { return &input.type; });
  Signature signature;
  HIDET_TRY_ASSIGN(signature.bindings, bindSymbols(plan, types, {}));
  HIDET_TRY(checkRequirements(plan, signature.bindings));
  for (auto [buffer, axes] : llvm::zip(plan.outputs, findDataDims(plan))) {
    TensorType known = plan.buffers[buffer].type;
    for (unsigned axis : axes)
      known.shape[axis] = 0;
    HIDET_TRY_ASSIGN(StaticType type,
                     StaticType::get(known, signature.bindings));
    signature.outputs.push_back(std::move(type));
  }
  return signature;
}
