//===- Selection.cpp - Which proposals become candidates ------------------===//

#include "Schedule/Selection.h"
#include "Schedule/Matmul/Swapped.h"
#include "Support/FewRows.h"

#include <set>

using namespace hidet;
using namespace hidet::schedule;
using namespace mlir;

/// The dims of the outputs, then of the inputs, then of the other buffers.
static Exprs getDims(task::TaskOp task) {
  Exprs dims;
  auto collect = [&](ValueRange values) {
    for (Type type : values.getTypes())
      if (auto buffer = dyn_cast<task::BufferType>(type))
        llvm::append_range(dims, buffer.getShape());
  };
  collect(task.getOutputs());
  collect(task.getInputs());
  for (Operation &op : *task.getBody())
    collect(op.getResults());
  return dims;
}

/// How much each of `dims` changes when only `symbol` grows. Unlike the order
/// of the terms in a dim, that owes nothing to the names.
static SmallVector<double> getInfluence(const std::string &symbol,
                                        ArrayRef<Expr> dims,
                                        const Bindings &small) {
  Bindings large = small;
  large.symbols[symbol] *= 256;
  return llvm::map_to_vector(dims, [&](const Expr &dim) {
    return std::abs(double(dim.evaluate(large).value_or(INT64_MAX)) -
                    double(dim.evaluate(small).value_or(0)));
  });
}

SmallVector<std::string> schedule::getSymbols(task::TaskOp task) {
  Exprs dims = getDims(task);
  Bindings small;
  for (const Expr &dim : dims)
    dim.forEachLeaf([&](const Expr::Atom &leaf) {
      if (leaf.kind == Expr::Kind::Symbol)
        small.symbols[leaf.name] = 256;
    });
  SmallVector<std::pair<SmallVector<double>, std::string>, 2> ranked;
  for (const std::string &symbol : llvm::make_first_range(small.symbols))
    ranked.emplace_back(getInfluence(symbol, dims, small), symbol);
  llvm::sort(ranked, std::greater());
  return llvm::to_vector(llvm::make_second_range(ranked));
}

/// Values for the symbols, large ones first, as those matter most. All but the
/// last two are multiples of 8. Several symbols tend to multiply, as in
/// `batch * seq`, so they take smaller steps.
static SmallVector<Bindings> getSamples(ArrayRef<std::string> symbols,
                                        const Architecture &architecture) {
  SmallVector<Bindings> samples;
  for (int64_t size : {8192, 2048, 512, 128, 64, 32, 16, 1001, 1}) {
    if (symbols.size() == 1 && (size == 64 || size == 32))
      continue;
    Bindings &sample = samples.emplace_back();
    sample.processors = architecture.typicalProcessors;
    for (const std::string &symbol : symbols)
      sample.symbols[symbol] = size;
    if (symbols.empty())
      break;
  }
  return samples;
}

/// Some schedules serve only the few rows of a decoding step, which no other
/// sample has. Those are taken to be the batch.
static void addFewRows(ArrayRef<Proposal> proposals, const std::string &batch,
                       int64_t fewRows, SmallVectorImpl<Bindings> &samples) {
  std::set<int64_t> bounds;
  for (const Proposal &proposal : proposals)
    for (const Guard &guard : proposal.guards)
      if (guard.relation == task::Relation::AtMost && guard.bound > 1 &&
          guard.bound <= fewRows)
        bounds.insert(guard.bound);
  if (!bounds.empty() && fewRows > kFewRows)
    bounds.insert(fewRows);
  Bindings ones = samples.back();
  for (int64_t bound : bounds)
    samples.emplace_back(ones).symbols[batch] = bound;
}

/// A server often runs one sequence at a time.
static void addSingleSequence(const std::string &batch,
                              SmallVectorImpl<Bindings> &samples) {
  Bindings single = samples.front();
  if (single.symbols.size() < 2)
    return;
  for (int64_t &size : llvm::make_second_range(single.symbols))
    size = 128;
  single.symbols[batch] = 1;
  samples.push_back(std::move(single));
}

namespace {
/// How a space picks at one sample.
struct Policy {
  /// It keeps this many of the cheapest,
  size_t count;
  /// that cost at most this many times the very cheapest,
  double worst;
  /// unless one kept at an earlier sample is within this factor of it.
  double goodEnough;
};
} // namespace

/// Products take most of a model's time, so smaller gains are worth a kernel.
static Policy getPolicy(unsigned space, bool isSymbolic, bool isProduct) {
  if (space == 0)
    return {1, 1, isProduct ? 1.03 : 1.15};
  if (space == 1)
    return {isSymbolic ? 3U : 6U, 2, 0};
  return {isSymbolic ? 16U : 48U, 4, 0};
}

std::vector<Proposal> schedule::select(std::vector<Proposal> proposals,
                                       unsigned space,
                                       ArrayRef<std::string> symbols,
                                       const Architecture &architecture,
                                       bool isProduct) {
  Policy policy = getPolicy(space, !symbols.empty(), isProduct);
  std::set<size_t> kept;
  SmallVector<Bindings> samples = getSamples(symbols, architecture);
  if (!symbols.empty()) {
    addFewRows(proposals, symbols.front(),
               isProduct ? kMaxSwappedRows : kFewRows, samples);
    addSingleSequence(symbols.front(), samples);
  }
  for (const Bindings &sample : samples) {
    SmallVector<std::pair<double, size_t>> ranking;
    for (auto [position, proposal] : llvm::enumerate(proposals))
      if (llvm::all_of(proposal.guards, [&](const Guard &guard) {
            return guard.holdsFor(sample);
          }))
        ranking.emplace_back(proposal.cost.evaluate(sample).value_or(INT64_MAX),
                             position);
    llvm::sort(ranking);
    if (ranking.empty() || llvm::any_of(ranking, [&](const auto &entry) {
          return kept.contains(entry.second) &&
                 entry.first <= ranking.front().first * policy.goodEnough;
        }))
      continue;
    for (auto [cost, position] : ArrayRef(ranking).take_front(policy.count))
      if (cost <= ranking.front().first * policy.worst)
        kept.insert(position);
  }

  for (auto [position, proposal] : llvm::enumerate(proposals))
    if (proposal.isEssential)
      kept.insert(position);

  std::vector<Proposal> selected;
  selected.reserve(kept.size());
  for (size_t position : kept)
    selected.push_back(std::move(proposals[position]));
  return selected;
}
