//===- TopK.cpp - The best of the k likeliest tokens ----------------------===//
//
// A template that takes logits, the same with noise, and a tensor of k
// elements. It gives the arg max of the second among the k greatest of the
// first. The ops of a graph would rank each token against all others.
//
// It compares *keys*: integers that order tokens by a score, and of equal ones
// put the first ahead. A warp takes a *chunk* of the vocabulary, and the k
// likeliest tokens lie in the k chunks with the best keys. Its kernels are:
//
//   bid        the best key of each chunk
//   shortlist  a chunk counts the better bids; if few, it copies its keys
//   rebid      each of those counts the better keys for its own, from the best
//              down, and bids again for the ones that make it, with noise
//   finish     the best bid
//
// The noise is a prologue, so it is computed only for those k tokens.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Helpers/Graphs.h"
#include "HidetDialect/Format/Tensor.h"
#include "HidetDialect/Graph/IR/Scalar.h"
#include "HidetDialect/Schedule/KernelBuilder.h"
#include "HidetDialect/Task/IR/TemplateOps.h"
#include "Schedule/Reduction/Team.h"
#include "Task/IR/KnownAttrs.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace mlir;
using graph::Scalar;
using schedule::KernelBuilder;

constexpr int64_t kChunk = 128;
/// Below all keys.
constexpr double kNoKey = -0x1p63;

static Expr getBatch() { return Expr::symbol("batch"); }
static Expr getRanks() { return Expr::symbol("ranks"); }

namespace {
enum Operand : uint8_t { kLogits, kNoisy, kRanks, kWinners };

/// What the kernels of a task share.
struct Setting {
  /// The kernels go before it.
  Operation *end;
  int64_t vocabulary, threads;
  /// `[batch, chunks]`, and `[batch, listed * kChunk]`.
  Value bids, shortlist;

  Value get(Operand operand) const {
    return end->getBlock()->getArgument(operand);
  }
  int64_t getChunks() const {
    return llvm::divideCeilSigned(vocabulary, kChunk);
  }
  Expr getListed() const { return min(getRanks(), getChunks()); }
};

/// Builds the work on one sequence.
class Search {
public:
  /// A kernel with some blocks for each sequence.
  Search(const Setting &setting, int64_t blocksPerRow)
      : s(setting), b(s.end, {getBatch() * blocksPerRow, s.threads}),
        row(b.let(b.getBlock() / blocksPerRow)),
        chunk(b.let(b.getBlock() % blocksPerRow)) {}
  /// The body of the definition, which has one thread.
  Search(const Setting &setting, task::YieldOp yield)
      : s(setting), b(yield),
        row(b.getScope().getExpr(yield->getBlock()->getArgument(0))) {}

  Value define();
  void bid();
  void shortlist();
  void rebid();
  void finish();

private:
  using Term = function_ref<Scalar(const Expr &)>;

  Scalar wrap(Value value) { return {b, value, value.getType()}; }
  Scalar number(const Expr &expr) {
    return wrap(
        arith::IndexCastOp::create(b, b.getI64Type(), b.getValue(expr)));
  }
  Expr toIndex(const Scalar &number) {
    return b.getScope().getExpr(
        arith::IndexCastOp::create(b, b.getIndexType(), number.getValue()));
  }
  Expr getThread() { return s.threads == 1 ? Expr(0) : b.getThread(); }
  Scalar read(Value tensor, ArrayRef<Expr> index) {
    return wrap(b.load(tensor, index));
  }
  void write(Value tensor, ArrayRef<Expr> index, const Scalar &value) {
    b.store(value.getValue(), tensor, index);
  }
  void once(KernelBuilder::Body body) { b.when(b.equal(getThread(), 0), body); }

  Scalar reduce(const Expr &count, double identity, Term term,
                function_ref<Scalar(Scalar, Scalar)> combine);
  Scalar findBest(const Expr &count, Term key) {
    return reduce(count, kNoKey, key,
                  [](Scalar x, Scalar y) { return max(x, y); });
  }
  Scalar countBetter(Value keys, const Expr &count, const Scalar &own) {
    auto isBetter = [&](const Expr &i) {
      return (read(keys, {row, i}) > own).castTo(b.getI32Type());
    };
    return reduce(count, 0, isBetter, std::plus()).castTo(b.getI64Type());
  }

  Scalar makeKey(const Scalar &score, const Scalar &token);
  static Scalar getToken(const Scalar &key) { return ~key & UINT32_MAX; }
  Scalar getKey(Operand scores, const Expr &token);
  Scalar getNoisyKey(const Scalar &key) {
    return getKey(kNoisy, toIndex(getToken(key)));
  }

  const Setting &s;
  KernelBuilder b;
  Expr row, chunk;
};
} // namespace

/// Over `count` terms, for all threads. A thread has many loads in flight.
Scalar Search::reduce(const Expr &count, double identity, Term term,
                      function_ref<Scalar(Scalar, Scalar)> combine) {
  constexpr int64_t kMaxUnroll = 32;
  int64_t unroll =
      s.threads == 1
          ? 1
          : std::min(
                kMaxUnroll,
                ceilDiv(count, s.threads).getConstant().value_or(kMaxUnroll));
  Scalar none = term(0).constant(identity);
  auto addTerms = [&](const Expr &turn, ValueRange carried) {
    Scalar total = wrap(carried[0]);
    for (int64_t slot : llvm::seq(unroll)) {
      Expr i = (turn * unroll + slot) * s.threads + getThread();
      Scalar isInside = wrap(b.isInside(i, count, unroll * s.threads));
      Expr safe =
          count.isMultipleOf(unroll * s.threads) ? i : b.let(min(i, count - 1));
      total = combine(total, select(isInside, term(safe), none));
    }
    return KernelBuilder::Values{total.getValue()};
  };
  Scalar total = wrap(
      b.loop(ceilDiv(count, unroll * s.threads), none.getValue(), addTerms)[0]);
  for (int64_t mask = 1; mask < s.threads; mask *= 2)
    total = combine(total, wrap(schedule::shuffle(b, total.getValue(), mask)));
  return total;
}

/// The score's bits, made to order as the floats do, above the token's. A NaN
/// comes before all else.
Scalar Search::makeKey(const Scalar &score, const Scalar &token) {
  Scalar bits =
      wrap(arith::BitcastOp::create(b, b.getI32Type(), score.getValue()));
  Scalar ordered = select(bits < 0, -(bits & INT32_MAX), bits);
  Scalar rank = select(abs(score) >= 0, ordered, INT32_MAX);
  return rank.castTo(b.getI64Type()) << 32 | getToken(token);
}

Scalar Search::getKey(Operand scores, const Expr &token) {
  Scalar score = read(s.get(scores), {row, b.let(min(token, s.vocabulary - 1))})
                     .castTo(b.getF32Type());
  return select(wrap(b.less(token, s.vocabulary)),
                makeKey(score, number(token)), kNoKey);
}

/// Goes through the likeliest tokens, from the best down.
Value Search::define() {
  auto enterNext = [&](const Expr &, ValueRange last) {
    Scalar key = findBest(s.vocabulary, [&](const Expr &token) {
      Scalar own = getKey(kLogits, token);
      return select(own < wrap(last[0]), own, kNoKey);
    });
    return KernelBuilder::Values{
        key.getValue(), max(getNoisyKey(key), wrap(last[1])).getValue()};
  };
  Scalar none = number(0).constant(kNoKey);
  Value best = b.loop(min(getRanks(), s.vocabulary),
                      {(~none).getValue(), none.getValue()}, enterNext)[1];
  return getToken(wrap(best)).getValue();
}

void Search::bid() {
  Scalar best = findBest(kChunk, [&](const Expr &i) {
    return getKey(kLogits, chunk * kChunk + i);
  });
  once([&] { write(s.bids, {row, chunk}, best); });
}

void Search::shortlist() {
  Scalar rank = countBetter(s.bids, s.getChunks(), read(s.bids, {row, chunk}));
  b.when((rank < number(s.getListed())).getValue(), [&] {
    Expr first = toIndex(rank) * kChunk;
    b.loop(kChunk / s.threads, [&](const Expr &turn) {
      Expr i = turn * s.threads + getThread();
      write(s.shortlist, {row, first + i}, getKey(kLogits, chunk * kChunk + i));
    });
  });
}

/// Here `chunk` is a place on the shortlist.
void Search::rebid() {
  Scalar none = number(0).constant(kNoKey);
  auto findNext = [&](OpBuilder &, Location, ValueRange last) {
    Scalar key = findBest(kChunk, [&](const Expr &i) {
      Scalar own = read(s.shortlist, {row, chunk * kChunk + i});
      return select(own < wrap(last[0]), own, kNoKey);
    });
    Scalar rank = countBetter(s.shortlist, s.getListed() * kChunk, key);
    Scalar makesIt = (rank < number(getRanks())) & (key != kNoKey);
    scf::ConditionOp::create(b, makesIt.getValue(),
                             ValueRange{key.getValue(), last[1]});
  };
  auto enter = [&](OpBuilder &, Location, ValueRange found) {
    Scalar key = getNoisyKey(wrap(found[0]));
    scf::YieldOp::create(
        b, ValueRange{found[0], max(key, wrap(found[1])).getValue()});
  };
  auto search = [&] {
    SmallVector<Value> start{(~none).getValue(), none.getValue()};
    return scf::WhileOp::create(b, ValueRange(start).getTypes(), start,
                                findNext, enter)
        .getResult(1);
  };
  Scalar best =
      wrap(b.getIf(b.less(chunk, s.getListed()), search, none.getValue()));
  once([&] { write(s.bids, {row, chunk}, best); });
}

void Search::finish() {
  Scalar best = findBest(s.getChunks(),
                         [&](const Expr &i) { return read(s.bids, {row, i}); });
  once([&] { write(s.get(kWinners), row, getToken(best)); });
}

void hidet::addTopKTemplate(ModuleOp module,
                            const runtime::TensorType &logits) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
  auto getBuffer = [](const Exprs &shape, Type element) -> Type {
    return task::BufferType::get(shape, element);
  };
  int64_t vocabulary = logits.shape.back().getConstantTerm();
  SmallVector<Type> inputs{
      getBuffer({getBatch(), vocabulary},
                parseType(getName(logits.dtype), b.getContext())),
      getBuffer({getBatch(), vocabulary}, b.getF32Type()),
      getBuffer({getRanks()}, b.getI8Type())};
  Type winners = getBuffer({getBatch()}, b.getI64Type());
  Block &body = task::TemplateOp::create(b, "best_of_likeliest")
                    .getBodyRegion()
                    .emplaceBlock();
  auto addTask = [&](StringRef name, int64_t threads) {
    b.setInsertionPointToEnd(&body);
    auto added = task::TaskOp::create(b, name, inputs, winners);
    b.setInsertionPointToStart(added.getBody());
    Setting s{
        task::RequireOp::create(b, getRanks(), task::Relation::AtLeast, 1),
        vocabulary, threads};
    b.setInsertionPoint(s.end);
    return s;
  };

  Setting definition = addTask("definition", /*threads=*/1);
  b.setInsertionPointToStart(
      task::ComputeOp::create(b, definition.get(kWinners)).getBody());
  auto yield = task::YieldOp::create(b);
  yield->setOperands(Search(definition, yield).define());

  for (bool isForHost : {false, true}) {
    Setting s = isForHost ? addTask("on_host", /*threads=*/1)
                          : addTask("by_warps", schedule::kWarpThreads);
    if (isForHost)
      s.end->getParentOp()->setAttr(task::kTargetsAttr,
                                    b.getStrArrayAttr({"cpu"}));
    auto addScratch = [&](const Expr &size) {
      return task::ScratchOp::create(
          b, getBuffer({getBatch(), size}, b.getI64Type()));
    };
    s.bids = addScratch(s.getChunks());
    s.shortlist = addScratch(s.getListed() * kChunk);
    Search(s, s.getChunks()).bid();
    Search(s, s.getChunks()).shortlist();
    Search(s, s.getChunks()).rebid();
    Search(s, 1).finish();
  }
}
