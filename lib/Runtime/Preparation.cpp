//===- Preparation.cpp - Which form of its weights a file holds -----------===//
//
// A file holds weights as runs read them, cast, quantized, folded or repacked,
// so that they are small and can be used where they are mapped. Three kinds are
// still computed at load: what follows from weights that runs read anyway, what
// would take much more room than the parameters that it is made of, and what a
// check guards.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Runtime/SavedModel.h"

#include "llvm/ADT/IntEqClasses.h"

using namespace hidet;
using namespace hidet::runtime;

/// Padding may add this part to the size of weights that are stored prepared.
constexpr double kMaxGrowth = 1.0 / 8;

static double getSize(const Buffer &buffer) {
  return double(product(buffer.type.shape).getConstant().value_or(0)) *
         getByteSize(buffer.type.dtype);
}

std::vector<unsigned> runtime::chooseWeightsToPrepare(const Plan &plan) {
  Phases phases = splitPhases(plan);
  // Weights that are computed from one another are judged together.
  llvm::IntEqClasses families(plan.buffers.size());
  std::set<unsigned> atHand = phases.residents, derived;
  for (const Step *step : phases.once) {
    bool follows = true;
    for (unsigned input : step->inputs) {
      unsigned storage = getStorage(plan, input);
      if (plan.buffers[storage].kind == Buffer::Kind::Constant)
        continue;
      follows &= atHand.contains(storage);
      for (unsigned output : step->outputs)
        families.join(storage, output);
    }
    if (follows) {
      atHand.insert(step->outputs.begin(), step->outputs.end());
      derived.insert(step->outputs.begin(), step->outputs.end());
    }
  }

  // By family, how far the prepared form stays below the most that it may take.
  std::map<unsigned, double> room;
  for (unsigned buffer : phases.given)
    room[families.findLeader(buffer)] +=
        (1 + kMaxGrowth) * getSize(plan.buffers[buffer]);
  std::set<unsigned> unprepared;
  std::vector<unsigned> chosen;
  for (unsigned buffer : phases.residents) {
    if (derived.contains(buffer) ||
        plan.buffers[buffer].kind == Buffer::Kind::Constant)
      continue;
    room[families.findLeader(buffer)] -= getSize(plan.buffers[buffer]);
    if (!phases.given.contains(buffer))
      chosen.push_back(buffer);
  }
  for (const Step *step : phases.once)
    if (!plan.tasks[step->task].checks.empty())
      for (unsigned output : step->outputs)
        unprepared.insert(families.findLeader(output));
  std::erase_if(chosen, [&](unsigned buffer) {
    unsigned family = families.findLeader(buffer);
    return room[family] < 0 || unprepared.contains(family);
  });
  return chosen;
}

void runtime::forgetPreparedWeights(Plan &plan,
                                    llvm::ArrayRef<std::string> replaced) {
  std::set<std::string> names(replaced.begin(), replaced.end());
  std::vector<bool> isStale;
  isStale.reserve(plan.buffers.size());
  for (const Buffer &buffer : plan.buffers)
    isStale.push_back(buffer.kind == Buffer::Kind::Parameter &&
                      names.contains(buffer.name));
  for (unsigned position : plan.loadSteps) {
    const Step &step = plan.steps[position];
    if (llvm::none_of(step.inputs, [&](unsigned input) -> bool {
          return isStale[getStorage(plan, input)];
        }))
      continue;
    for (unsigned output : step.outputs) {
      isStale[output] = true;
      if (plan.buffers[output].kind == Buffer::Kind::Computed)
        plan.buffers[output].name.clear();
    }
  }
}
