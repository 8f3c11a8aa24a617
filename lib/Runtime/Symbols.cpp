//===- Symbols.cpp - The values of symbols --------------------------------===//

#include "HidetDialect/Runtime/Symbols.h"

#include "Support/Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace hidet;
using namespace hidet::runtime;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

//===----------------------------------------------------------------------===//
// Finding the symbols
//===----------------------------------------------------------------------===//

SymbolSet runtime::collectSymbols(const Plan &plan) {
  SymbolSet symbols;
  for (const Buffer &buffer : plan.buffers)
    collectSymbols(buffer.type.shape, symbols);
  for (const Task &task : plan.tasks)
    symbols.merge(collectSymbols(task));
  for (const Requirement &requirement : plan.requirements)
    collectSymbols(requirement.slacks, symbols);
  forEachCommand(plan.commands, [&](const Command &command) {
    if (const auto *requirement = command.as<Requirement>())
      collectSymbols(requirement->slacks, symbols);
  });
  for (const std::string &name : findDataSymbols(plan))
    symbols.erase(name);
  return symbols;
}

bool runtime::isSizedByData(const Plan &plan, unsigned buffer) {
  SymbolSet symbols = findDataSymbols(plan);
  return mentionsAny(plan.buffers[buffer].type.shape, symbols) ||
         mentionsAny(plan.buffers[getStorage(plan, buffer)].type.shape,
                     symbols);
}

//===----------------------------------------------------------------------===//
// Solving for them
//===----------------------------------------------------------------------===//

namespace {
/// A dim of an input, and the size that it has.
struct Equation {
  Expr dim;
  int64_t size;
  std::string place;
};

class Solver {
public:
  explicit Solver(Bindings given) : bindings(std::move(given)) {}

  Expected<Bindings> solve(std::vector<Equation> open) {
    for (size_t before = 0; before != open.size();) {
      before = open.size();
      std::vector<Equation> unsolved;
      for (Equation &equation : open) {
        HIDET_TRY_ASSIGN(bool isSolved, solveOne(equation));
        if (!isSolved)
          unsolved.push_back(std::move(equation));
      }
      open = std::move(unsolved);
    }
    return bindings;
  }

private:
  /// Returns false if too little is known yet.
  Expected<bool> solveOne(const Equation &equation) {
    Expr dim = equation.dim.substitute(
        [&](const Expr::Atom &leaf) -> std::optional<Expr> {
          auto found = bindings.symbols.find(leaf.name);
          if (leaf.kind != Expr::Kind::Symbol ||
              found == bindings.symbols.end())
            return std::nullopt;
          return found->second;
        });
    if (dim.getConstant() == equation.size)
      return true;
    if (dim.getConstant() || dim.contains(Expr::Kind::Overflow))
      return reportConflict(equation);

    // What is left must have the form `factor * symbol + offset`.
    int64_t offset = dim.getConstantTerm();
    const Expr::Term &term = dim.getTerms().front();
    if (dim.getTerms().size() != (offset ? 2 : 1) || term.factors.size() != 1 ||
        term.factors.front()->kind != Expr::Kind::Symbol)
      return false;
    std::optional<int64_t> multiple = llvm::checkedSub(equation.size, offset);
    if (!multiple || *multiple % term.coefficient != 0 ||
        *multiple / term.coefficient < 0)
      return reportConflict(equation);
    const std::string &name = term.factors.front()->name;
    bindings.symbols[name] = *multiple / term.coefficient;
    origins[name] = "from " + equation.place;
    return true;
  }

  Error reportConflict(const Equation &equation) const {
    std::string message =
        llvm::formatv("{0} is {1}, but must be {2}", equation.place,
                      equation.size, equation.dim.str());
    SymbolSet symbols;
    collectSymbols(equation.dim, symbols);
    for (const auto &[name, value] : bindings.symbols) {
      if (!symbols.contains(name))
        continue;
      auto origin = origins.find(name);
      message += llvm::formatv(
          "; {0} is {1} {2}", name, value,
          origin == origins.end() ? "as given" : origin->second.c_str());
    }
    return llvm::createStringError(message);
  }

  Bindings bindings;
  std::map<std::string, std::string> origins;
};
} // namespace

std::string runtime::describeInput(const Plan &plan, unsigned position) {
  const std::string &name = plan.buffers[plan.inputs[position]].name;
  return "input " + (name.empty() ? llvm::utostr(position) : "'" + name + "'");
}

static Expected<std::vector<Equation>>
makeEquations(const Plan &plan, ArrayRef<const StaticType *> inputs) {
  if (inputs.size() != plan.inputs.size())
    return makeError("the model has {0} inputs, but got {1}",
                     plan.inputs.size(), inputs.size());
  std::vector<Equation> equations;
  for (auto [position, actual] : llvm::enumerate(inputs)) {
    if (!actual)
      continue;
    const TensorType &type = plan.buffers[plan.inputs[position]].type;
    std::string input = describeInput(plan, position);
    if (actual->getDType() != type.dtype ||
        actual->getShape().size() != type.shape.size())
      return makeError("{0} is {1}, but must be {2}", input, actual->str(),
                       toString(type));
    for (auto [axis, dim, size] :
         llvm::enumerate(type.shape, actual->getShape()))
      equations.push_back(
          {dim, size, llvm::formatv("dim {0} of {1}", axis, input)});
  }
  return equations;
}

Error runtime::check(const Requirement &requirement, const Bindings &bindings) {
  for (const Expr &slack : requirement.slacks) {
    std::optional<int64_t> value = slack.evaluate(bindings);
    if (value >= 0)
      continue;
    std::string message = llvm::formatv(
        "{0}: `{1}` must not be negative, but is {2}", requirement.reason,
        slack.str(), value ? std::to_string(*value) : "beyond 64 bits");
    SymbolSet symbols;
    collectSymbols(slack, symbols);
    for (const auto &[name, size] : bindings.symbols)
      if (symbols.contains(name))
        message += llvm::formatv("; {0} is {1}", name, size);
    return llvm::createStringError(message);
  }
  return Error::success();
}

Expected<Bindings> runtime::bindSymbols(const Plan &plan,
                                        ArrayRef<const StaticType *> inputs,
                                        Bindings given) {
  SymbolSet symbols = collectSymbols(plan);
  for (const auto &[name, value] : given.symbols) {
    if (!symbols.contains(name))
      return makeError("the model has no symbol '{0}'; it has {1}", name,
                       symbols.empty() ? "none" : llvm::join(symbols, ", "));
    if (value < 0)
      return makeError("the symbol '{0}' cannot be negative", name);
  }
  HIDET_TRY_ASSIGN(auto equations, makeEquations(plan, inputs));
  HIDET_TRY_ASSIGN(Bindings bindings,
                   Solver(std::move(given)).solve(std::move(equations)));
  std::erase_if(symbols, [&](const std::string &name) {
    return bindings.symbols.contains(name);
  });
  if (!symbols.empty())
    return makeError("no input determines {0}; give a value with --dim {1}=N",
                     llvm::join(symbols, ", "), *symbols.begin());
  for (const Requirement &requirement : plan.requirements)
    HIDET_TRY(check(requirement, bindings));
  return bindings;
}

bool runtime::holds(const Guard &guard, const Bindings &bindings) {
  std::optional<int64_t> value = guard.value.evaluate(bindings);
  if (!value)
    return false;
  switch (guard.kind) {
  case Guard::Kind::MultipleOf:
    return guard.bound > 0 && *value % guard.bound == 0;
  case Guard::Kind::AtMost:
    return *value <= guard.bound;
  case Guard::Kind::AtLeast:
    return *value >= guard.bound;
  }
  llvm_unreachable("unknown kind of guard");
}

Error runtime::checkRequirements(const Task &task, const Bindings &bindings) {
  static constexpr const char *kRelations[] = {"a multiple of", "at most",
                                               "at least"};
  for (const Guard &guard : task.requirements) {
    if (holds(guard, bindings))
      continue;
    std::optional<int64_t> value = guard.value.evaluate(bindings);
    return makeError("task '{0}' requires {1} to be {2} {3}, but it is {4}",
                     task.name, guard.value.str(),
                     kRelations[unsigned(guard.kind)], guard.bound,
                     value ? std::to_string(*value) : "too large");
  }
  return Error::success();
}

Error runtime::checkRequirements(const Plan &plan, const Bindings &bindings) {
  SymbolSet late = findDataSymbols(plan);
  std::set<unsigned> tasks;
  for (const Command &command : plan.commands)
    if (const auto *dispatch = command.as<command::Dispatch>())
      tasks.insert(plan.steps[dispatch->step].task);
  for (unsigned task : tasks)
    if (!mentionsAny(plan.tasks[task], late))
      HIDET_TRY(checkRequirements(plan.tasks[task], bindings));
  return Error::success();
}
