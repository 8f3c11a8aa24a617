//===- Phases.cpp - What a plan does at load ------------------------------===//

#include "HidetDialect/Format/Phases.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;

void runtime::collectSymbols(ArrayRef<Expr> exprs, SymbolSet &symbols) {
  for (const Expr &expr : exprs)
    expr.forEachLeaf([&](const Expr::Atom &leaf) {
      if (leaf.kind == Expr::Kind::Symbol)
        symbols.insert(leaf.name);
    });
}

static void collect(const Launch &launch, SymbolSet &symbols) {
  collectSymbols(launch.blocks, symbols);
  for (const Argument &argument : launch.arguments) {
    if (const auto *scalar = std::get_if<ScalarArgument>(&argument))
      collectSymbols(scalar->value, symbols);
    if (const auto *map = std::get_if<TensorMapArgument>(&argument)) {
      collectSymbols(map->offset, symbols);
      collectSymbols(map->extents, symbols);
      collectSymbols(map->strides, symbols);
    }
  }
}

SymbolSet runtime::collectSymbols(const Task &task) {
  SymbolSet symbols;
  for (const auto &type :
       llvm::concat<const TensorType>(task.inputs, task.outputs))
    collectSymbols(type.shape, symbols);
  for (const Guard &guard : task.requirements)
    collectSymbols(guard.value, symbols);
  for (const Candidate &candidate : task.candidates) {
    for (const Guard &guard : candidate.guards)
      collectSymbols(guard.value, symbols);
    for (const Launch &launch : candidate.launches)
      collect(launch, symbols);
  }
  return symbols;
}

unsigned runtime::getStorage(const Plan &plan, unsigned buffer) {
  while (plan.buffers[buffer].kind == Buffer::Kind::Alias)
    buffer = plan.buffers[buffer].aliasOf;
  return buffer;
}

/// Fills in `given`, and drops the steps that stored weights make needless.
static void findGivenWeights(const Plan &plan, Phases &phases) {
  std::set<unsigned> needed = phases.residents, replaced;
  auto isStored = [&](unsigned buffer) {
    return plan.buffers[buffer].kind == Buffer::Kind::Computed &&
           !plan.buffers[buffer].name.empty();
  };
  auto isWanted = [&](unsigned buffer) {
    return needed.contains(buffer) && !isStored(buffer);
  };
  auto isUnread = [&](unsigned buffer) {
    return !needed.contains(buffer) && !replaced.contains(buffer);
  };
  for (const Step *&step : llvm::reverse(phases.once)) {
    // A step whose outputs nothing reads is there for its checks.
    bool runs = llvm::all_of(step->outputs, isUnread) ||
                llvm::any_of(step->outputs, isWanted);
    for (unsigned buffer : step->inputs)
      (runs ? needed : replaced).insert(getStorage(plan, buffer));
    step = runs ? step : nullptr;
  }
  std::erase(phases.once, nullptr);
  for (auto [position, buffer] : llvm::enumerate(plan.buffers))
    if ((buffer.kind == Buffer::Kind::Parameter || isStored(position)) &&
        (needed.contains(position) || !replaced.contains(position)))
      phases.given.insert(position);
}

Phases runtime::splitPhases(const Plan &plan) {
  std::vector<bool> isWeight, isStatic;
  for (const Buffer &buffer : plan.buffers)
    isWeight.push_back(buffer.kind == Buffer::Kind::Parameter ||
                       buffer.kind == Buffer::Kind::Constant);
  for (const Task &task : plan.tasks)
    isStatic.push_back(collectSymbols(task).empty());

  Phases phases;
  auto showsWeight = [&](unsigned buffer) -> bool {
    return isWeight[getStorage(plan, buffer)];
  };
  auto keep = [&](ArrayRef<unsigned> buffers) {
    for (unsigned buffer : llvm::make_filter_range(buffers, showsWeight))
      phases.residents.insert(getStorage(plan, buffer));
  };
  for (const Step &step : plan.steps) {
    bool runsOnce =
        isStatic[step.task] && llvm::all_of(step.inputs, showsWeight);
    (runsOnce ? phases.once : phases.everyRun).push_back(&step);
    for (unsigned buffer : step.outputs)
      isWeight[buffer] = runsOnce;
    if (!runsOnce)
      keep(step.inputs);
  }
  keep(plan.outputs);
  for (const IndexCheck &check : plan.indexChecks)
    keep(check.buffer);
  findGivenWeights(plan, phases);
  return phases;
}

Error runtime::checkParameter(const Buffer &parameter, const StaticType &actual,
                              const StaticType &wanted) {
  if (actual == wanted)
    return Error::success();
  return makeError("parameter '{0}' is {1}, but must be {2}", parameter.name,
                   actual.str(), wanted.str());
}
