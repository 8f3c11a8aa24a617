//===- SavedModel.cpp - Saving a model with prepared weights --------------===//

#include "HidetDialect/Runtime/SavedModel.h"

#include "Format/PlanFormat.h"
#include "Runtime/Residents.h"
#include "Runtime/Transfer.h"

#include "llvm/ADT/StringSet.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::Error;
using llvm::StringRef;

Error runtime::saveModel(StringRef path, const Plan &plan,
                         ParameterSource source, const Program *preparer) {
  HIDET_TRY(withPlace(path, validatePlan(plan)));
  for (const Image &image : plan.images)
    if (image.kind == Image::Kind::SimulatorObject)
      return makeError("{0}: saving the simulator's code is unsupported", path);
  std::vector<unsigned> chosen = chooseWeightsToPrepare(plan);
  if (!preparer || chosen.empty())
    return writeModel(path, plan, source);

  // A plan that does nothing but give the chosen weights.
  Plan recipe = preparer->getPlan();
  recipe.outputs = chosen;
  recipe.commands.clear();
  recipe.loadSteps.clear();
  for (const Step *step : preparer->getPhases().once)
    recipe.loadSteps.push_back(step - preparer->getPlan().steps.data());
  Program program(recipe, preparer->getDevice());
  Residents prepared(program);
  HIDET_TRY(prepared.load(source, {}, /*heedsChecks=*/false));

  Plan saved = plan;
  llvm::StringSet<> names;
  for (const Buffer &buffer : plan.buffers)
    names.insert(buffer.name);
  for (unsigned buffer : chosen) {
    std::string &name = saved.buffers[buffer].name;
    name = "prepared." + std::to_string(buffer);
    while (!names.insert(name).second)
      name += '_';
  }
  return writeModel(path, saved, [&](const Buffer &buffer) {
    unsigned position = &buffer - saved.buffers.data();
    return llvm::binary_search(chosen, position)
               ? download(program.getDevice(), prepared.get(position))
               : source(buffer);
  });
}
