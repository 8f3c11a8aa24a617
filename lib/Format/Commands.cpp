//===- Commands.cpp - Walking the commands of a plan ----------------------===//

#include "HidetDialect/Format/Commands.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;

unsigned runtime::getStorage(const Plan &plan, unsigned buffer) {
  while (plan.buffers[buffer].kind == Buffer::Kind::Alias)
    buffer = plan.buffers[buffer].aliasOf;
  return buffer;
}

llvm::SmallVector<const Commands *, 2>
runtime::getRegions(const Command &command) {
  if (const auto *branch = command.as<command::If>())
    return {&branch->taken, &branch->otherwise};
  if (const auto *loop = command.as<command::While>())
    return {&loop->body};
  return {};
}

void runtime::forEachCommand(ArrayRef<Command> commands,
                             llvm::function_ref<void(const Command &)> visit) {
  for (const Command &command : commands) {
    visit(command);
    for (const Commands *region : getRegions(command))
      forEachCommand(*region, visit);
  }
}

BufferUses::BufferUses(const Plan &plan, const Command &command) {
  auto use = [&](ArrayRef<unsigned> read, ArrayRef<unsigned> written = {}) {
    llvm::append_range(reads, read);
    llvm::append_range(writes, written);
  };
  if (const auto *dispatch = command.as<command::Dispatch>()) {
    const Step &step = plan.steps[dispatch->step];
    use(step.inputs, step.outputs);
    for (unsigned position : plan.tasks[step.task].updated) {
      if (position < step.inputs.size())
        writes.push_back(step.inputs[position]);
      else
        reads.push_back(step.outputs[position - step.inputs.size()]);
    }
  } else if (const auto *copy = command.as<command::Copy>()) {
    use(copy->from, copy->to);
  } else if (const auto *branch = command.as<command::If>()) {
    use(branch->condition);
  } else if (const auto *loop = command.as<command::While>()) {
    use(loop->condition);
  } else if (const auto *define = command.as<command::Define>()) {
    use(define->sizes);
  } else if (const auto *assign = command.as<command::Assign>()) {
    use(assign->from, assign->to);
  } else if (const auto *call = command.as<command::Call>()) {
    use(call->inputs, call->outputs);
  }
}

std::vector<unsigned> runtime::findStates(const Plan &plan) {
  std::vector<unsigned> states = plan.inputs;
  std::erase_if(states,
                [&](unsigned buffer) { return !plan.buffers[buffer].isState; });
  return states;
}

//===----------------------------------------------------------------------===//
// Symbols
//===----------------------------------------------------------------------===//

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

SymbolSet runtime::findDataSymbols(const Plan &plan) {
  SymbolSet symbols;
  forEachCommand(plan.commands, [&](const Command &command) {
    if (const auto *define = command.as<command::Define>())
      symbols.insert(define->symbols.begin(), define->symbols.end());
    if (const auto *assign = command.as<command::Assign>())
      symbols.insert(assign->symbols.begin(), assign->symbols.end());
  });
  return symbols;
}

static bool haveCommon(const SymbolSet &few, const SymbolSet &others) {
  return llvm::any_of(
      few, [&](const std::string &name) { return others.contains(name); });
}

bool runtime::mentionsAny(ArrayRef<Expr> exprs, const SymbolSet &symbols) {
  if (symbols.empty())
    return false;
  SymbolSet own;
  collectSymbols(exprs, own);
  return haveCommon(own, symbols);
}

bool runtime::mentionsAny(const Task &task, const SymbolSet &symbols) {
  return !symbols.empty() && haveCommon(collectSymbols(task), symbols);
}
