//===- EnumerateCandidates.cpp - Clone each task once per schedule --------===//

#include "HidetDialect/Schedule/Passes.h"
#include "HidetDialect/Support/Options.h"
#include "Schedule/Batch.h"
#include "Schedule/Plain.h"
#include "Schedule/Remarks.h"
#include "Schedule/Selection.h"
#include "Schedule/Variants.h"
#include "Support/Cancellable.h"
#include "Task/IR/ModuleLayout.h"
#include "Task/Transforms/Callees.h"
#include "Task/Transforms/EarlyLoads.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/OperationSupport.h"
#include "llvm/Support/JSON.h"

namespace hidet {
#define GEN_PASS_DEF_ENUMERATECANDIDATES
#include "HidetDialect/Schedule/Passes.h.inc"
} // namespace hidet

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

namespace {

/// Tasks that compute the same, whatever they are called.
struct SameComputation : DenseMapInfo<TaskOp> {
  static unsigned getHashValue(TaskOp task) {
    llvm::hash_code hash = 0;
    task.getBody()->walk([&](Operation *op) {
      hash = llvm::hash_combine(
          hash, OperationEquivalence::computeHash(
                    op, [](Value value) { return hash_value(value.getType()); },
                    OperationEquivalence::ignoreHashValue,
                    OperationEquivalence::IgnoreLocations));
    });
    return hash;
  }

  static bool isEqual(TaskOp lhs, TaskOp rhs) {
    if (lhs == rhs)
      return true;
    for (TaskOp special : {getEmptyKey(), getTombstoneKey()})
      if (lhs == special || rhs == special)
        return false;
    return lhs.getNumInputs() == rhs.getNumInputs() &&
           lhs.getStateAttr() == rhs.getStateAttr() &&
           lhs->getAttr(kWeightsAttr) == rhs->getAttr(kWeightsAttr) &&
           lhs->hasAttr(kEarlyCacheAttr) == rhs->hasAttr(kEarlyCacheAttr) &&
           OperationEquivalence::isRegionEquivalentTo(
               &lhs.getBodyRegion(), &rhs.getBodyRegion(),
               OperationEquivalence::IgnoreLocations);
  }
};

/// The schedules of a task's candidates.
struct Choice {
  std::vector<Proposal> proposals;
  /// Whether the last of them is the trusted one.
  bool hasTrusted = false;
};

struct EnumerateCandidatesPass
    : hidet::impl::EnumerateCandidatesBase<EnumerateCandidatesPass> {
  using Base::Base;
  void runOnOperation() override;
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    // Remarks build kernels to look at them.
    createApplySchedule()->getDependentDialects(registry);
  }

private:
  Search getSearch(const Architecture &architecture) const;
  std::vector<Proposal> propose(TaskOp task, const Search &search) const;
  Choice choose(TaskOp task, const Search &search) const;
  void printFormulas(ArrayRef<TaskOp> tasks, Search search) const;
};

} // namespace

Search
EnumerateCandidatesPass::getSearch(const Architecture &architecture) const {
  if (int64_t parts = 0; llvm::to_integer(parallelK, parts))
    return {architecture, {parts}, /*isKPartsForced=*/true};
  if (parallelK == "disabled")
    return {architecture, {1}, /*isKPartsForced=*/true};
  if (parallelK == "search")
    return {architecture, {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64}, true};
  return {architecture, {1, 2, 4, 8, 16, 32}, false};
}

std::vector<Proposal>
EnumerateCandidatesPass::propose(TaskOp task, const Search &search) const {
  std::vector<Proposal> proposals;
  if (auto reason = proposeVariants(task, search.architecture, proposals);
      reason && remarks)
    emitRemark(task.getLoc())
        << task.getSymName() << " uses its template's definition: " << *reason;
  if (!proposals.empty())
    return proposals;
  SmallVector<std::pair<StringRef, std::string>> refusals;
  SmallVector<const Template *> templates = getTemplates(task.getContext());
  for (const Template *known : llvm::drop_begin(templates))
    if (known->isForHost() == search.architecture.isHost())
      if (auto reason = known->propose(task.getAnchor(), search, proposals))
        refusals.emplace_back(known->getName(), *reason);
  if (remarks)
    remarkOnProposals(task, proposals, refusals);
  if (proposals.empty())
    getPlainTemplate().propose(task.getAnchor(), search, proposals);
  return proposals;
}

static TaskOp cloneFor(TaskOp task, const Proposal &proposal, size_t number,
                       SymbolTable &symbols) {
  TaskOp clone = task.clone();
  clone.setSymName((task.getSymName() + "_c" + Twine(number)).str());
  clone.setScheduleAttr(proposal.schedule);
  dropOtherVariants(clone);
  clone.setCostAttr(ExprAttr::get(task.getContext(), proposal.cost));
  auto builder = OpBuilder::atBlockBegin(clone.getBody());
  for (const Guard &guard : proposal.guards)
    GuardOp::create(builder, task.getLoc(), guard.value, guard.relation,
                    guard.bound);
  symbols.insert(clone, task->getIterator());
  return clone;
}

Choice EnumerateCandidatesPass::choose(TaskOp task,
                                       const Search &search) const {
  const Architecture &architecture = search.architecture;
  if (std::optional<Proposal> only =
          getBatchTemplate().proposeTrusted(task.getAnchor(), architecture))
    return {{*only}, /*hasTrusted=*/true};
  SmallVector<std::string> dims = getSymbols(task);
  std::vector<Proposal> proposals;
  if (!reference)
    proposals = select(propose(task, search), space, dims, architecture,
                       isa<MatmulOp>(task.getAnchor()));

  // The trusted candidate judges the others when they are measured, and takes
  // the sizes that their guards refuse. On the CPU there are no guards.
  bool isGuarded = !dims.empty() && !architecture.isHost();
  bool needsTrusted = proposals.empty() || space > 0 || isGuarded;
  if (needsTrusted) {
    Proposal trusted =
        proposeTrusted(task.getAnchor(), architecture, reference);
    for (const Template *known : getTemplates(task.getContext()))
      if (!reference && known->isForHost() == architecture.isHost())
        trusted = known->proposeTrusted(task.getAnchor(), architecture)
                      .value_or(trusted);
    // With symbolic sizes it differs from its twin by its wide indices.
    if (!isGuarded)
      llvm::erase_if(proposals, [&](const Proposal &proposal) {
        return proposal.schedule == trusted.schedule;
      });
    // By cost, it is the last resort.
    if (!proposals.empty())
      trusted.cost = (trusted.cost + proposals.front().cost) * 16;
    proposals.push_back(trusted);
  }
  return {std::move(proposals), needsTrusted};
}

/// One line for each task.
void EnumerateCandidatesPass::printFormulas(ArrayRef<TaskOp> tasks,
                                            Search search) const {
  search.namesConstants = true;
  auto bindProcessors = [&](const Expr::Atom &leaf) {
    return leaf.kind == Expr::Kind::Processors
               ? std::optional<Expr>(search.architecture.typicalProcessors)
               : std::nullopt;
  };
  for (TaskOp task : tasks) {
    llvm::json::Object costs;
    for (const Proposal &proposal : propose(task, search))
      costs[proposal.schedule.str()] =
          proposal.cost.substitute(bindProcessors).str();
    llvm::outs() << llvm::json::Value(
                        llvm::json::Object{{"task", task.getSymName()},
                                           {"costs", std::move(costs)}})
                 << '\n';
  }
}

/// Adds the candidates of `task` before it, and returns their names.
static ArrayAttr addCandidates(TaskOp task, const Choice &choice,
                               SymbolTable &symbols) {
  SmallVector<Attribute> names;
  for (auto [number, proposal] : llvm::enumerate(choice.proposals)) {
    TaskOp clone = cloneFor(task, proposal, number, symbols);
    clone.setTrusted(choice.hasTrusted &&
                     number + 1 == choice.proposals.size());
    names.push_back(FlatSymbolRefAttr::get(clone));
  }
  return ArrayAttr::get(task.getContext(), names);
}

void EnumerateCandidatesPass::runOnOperation() {
  ModuleOp module = getOperation();
  CompileOptions options{
      .target = target, .space = space, .parallelK = parallelK};
  if (llvm::Error error = options.validate()) {
    emitError(module.getLoc(), llvm::toString(std::move(error)));
    return signalPassFailure();
  }
  Builder builder(module);
  module->setAttr(kTargetAttr, builder.getStringAttr(target));
  module->setAttr(kSpaceAttr, builder.getI64IntegerAttr(space));
  module->setAttr(kVersionAttr, builder.getI64IntegerAttr(kFormatVersion));

  Search search = getSearch(*findArchitecture(target));
  SymbolTable symbols(module);
  SmallVector<TaskOp> tasks =
      llvm::filter_to_vector(module.getOps<TaskOp>(), [](TaskOp task) {
        return task.getAnchor() && !task.getSchedule();
      });
  DenseMap<TaskOp, size_t, SameComputation> positions;
  SmallVector<TaskOp> distinct;
  DenseMap<Attribute, size_t> byName;
  for (TaskOp task : tasks) {
    auto [known, isNew] = positions.try_emplace(task, distinct.size());
    if (isNew)
      distinct.push_back(task);
    byName[FlatSymbolRefAttr::get(task)] = known->second;
  }

  if (printCosts)
    return printFormulas(distinct, search);

  // Symbolic costs take longer than all passes before this one together.
  std::vector<Choice> choices(distinct.size());
  if (failed(
          tryInParallel(&getContext(), distinct.size(), [&](size_t position) {
            choices[position] = choose(distinct[position], search);
            return success();
          })))
    return signalPassFailure();
  SmallVector<ArrayAttr> candidates;
  for (auto [task, choice] : llvm::zip_equal(distinct, choices)) {
    candidates.push_back(addCandidates(task, choice, symbols));
    if (!remarks)
      continue;
    for (auto name : candidates.back().getAsRange<FlatSymbolRefAttr>())
      remarkOnCandidate(task.getSymName(),
                        symbols.lookup<TaskOp>(name.getAttr()),
                        search.architecture);
  }

  forEachCaller(module, [&](Operation *caller, ArrayAttr before) {
    SmallVector<Attribute> callees;
    for (Attribute callee : before)
      if (auto known = byName.find(callee); known != byName.end())
        llvm::append_range(callees, candidates[known->second]);
      else
        callees.push_back(callee);
    caller->setAttr(kCalleesAttr, builder.getArrayAttr(callees));
  });
  for (TaskOp task : tasks)
    symbols.erase(task);
}
