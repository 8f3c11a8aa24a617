//===- HostSort.cpp - Sorts on a CPU --------------------------------------===//
//
// A thread takes whole lines. It keeps a few keys in a heap, and sorts many by
// their digits.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Cpu/Templates.h"
#include "Schedule/Order/Keys.h"
#include "Schedule/Order/Templates.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;

constexpr llvm::StringLiteral kName = "cpu_sort";

namespace {
struct Knobs {
  int64_t heap = 0;

  KnobFields getFields() { return {{"heap", &heap}}; }
};

class Kernel {
public:
  explicit Kernel(SortOp op)
      : keys(op), perBlock(ceilDiv(cpu::kReadsPerBlock / 4, keys.length + 16)),
        b(op, {ceilDiv(keys.lines, perBlock), /*threads=*/1}) {}

  /// Keeps the best keys so far in a heap, with the worst of them on top.
  void buildWithHeap() {
    List heap = keys.addList(keys.count);
    forEachLine([&] {
      b.loop(keys.count,
             [&](const Expr &at) { put(keys.getLast(b), heap, at); });
      b.loop(keys.length, [&](const Expr &at) {
        Key key = get(keys.getInput(), at);
        b.when(isLess(key, get(heap, 0)).getValue(),
               [&] { replaceTop(heap, keys.count, key); });
      });
      b.loop(keys.count, [&](const Expr &done) {
        Expr last = b.let(keys.count - 1 - done);
        put(get(heap, 0), keys.getOutput(), last);
        replaceTop(heap, last, get(heap, last));
      });
    });
  }

  void buildWithDigits() {
    int64_t passes = keys.getPasses();
    SmallVector<List> lists;
    while (std::ssize(lists) < std::min<int64_t>(passes, 2))
      lists.push_back(keys.addList(keys.length));
    Value places = b.allocate({passes, kDigits}, b.getI32Type());
    // Gives the count so far of a key's digit, and adds 1 to it.
    auto take = [&](const Key &key, int64_t pass) {
      Exprs bin = {pass, b.toIndex(keys.getDigit(b, key, pass))};
      Scalar place = b.read(places, bin);
      b.write(place + 1, places, bin);
      return place;
    };
    forEachLine([&] {
      Scalar none = b.toCount(0);
      b.loop(kDigits, [&](const Expr &digit) {
        for (int64_t pass : llvm::seq(passes))
          b.write(none, places, {pass, digit});
      });
      b.loop(keys.length, [&](const Expr &at) {
        Key key = get(keys.getInput(), at);
        put(key, lists.front(), at);
        for (int64_t pass : llvm::seq(passes))
          take(key, pass);
      });
      for (int64_t pass : llvm::seq(passes)) {
        b.loop(
            kDigits, none.getValue(), [&](const Expr &digit, ValueRange sum) {
              Scalar count = b.read(places, {pass, digit});
              b.store(sum[0], places, {pass, digit});
              return KernelBuilder::Values{(count + b.wrap(sum[0])).getValue()};
            });
        List target =
            pass + 1 == passes ? keys.getOutput() : lists[(pass + 1) % 2];
        b.loop(keys.length, [&](const Expr &at) {
          Key key = get(lists[pass % 2], at);
          Expr place = b.toIndex(take(key, pass));
          b.when(target.length == keys.length ? b.getBool(true)
                                              : b.less(place, target.length),
                 [&] { put(key, target, place); });
        });
      }
    });
  }

private:
  void forEachLine(KernelBuilder::Body body) {
    Expr first = b.let(b.getBlock() * perBlock);
    b.loop(min(perBlock, keys.lines - first), [&](const Expr &i) {
      line = b.let(first + i);
      body();
    });
  }
  Key get(const List &list, const Expr &at) {
    return keys.load(b, list, line, at);
  }
  void put(const Key &key, const List &list, const Expr &at) {
    keys.store(b, key, list, line, at);
  }

  /// Moves the greater child up for as long as it exceeds `key`.
  void replaceTop(const List &heap, const Expr &size, const Key &key) {
    auto findChild = [&](OpBuilder &, Location, ValueRange hole) {
      Expr first = b.getScope().getExpr(hole[0]) * 2 + 1;
      Expr last = b.let(max(size - 1, 0));
      Expr left = b.let(min(first, last)), right = b.let(min(first + 1, last));
      Key leftKey = get(heap, left), rightKey = get(heap, right);
      Scalar takesRight = isLess(leftKey, rightKey);
      Value leftValue = b.getValue(left), rightValue = b.getValue(right);
      Value child = arith::SelectOp::create(b, takesRight.getValue(),
                                            rightValue, leftValue);
      Scalar sinks = isLess(key, selectKey(takesRight, rightKey, leftKey));
      scf::ConditionOp::create(b, b.both(b.less(first, size), sinks.getValue()),
                               ValueRange{hole[0], child});
    };
    auto moveUp = [&](OpBuilder &, Location, ValueRange places) {
      Exprs at = b.getScope().getExprs(places);
      put(get(heap, at[1]), heap, at[0]);
      scf::YieldOp::create(b, places[1]);
    };
    Type index = b.getIndexType();
    auto loop = scf::WhileOp::create(b, TypeRange{index, index}, b.getValue(0),
                                     findChild, moveUp);
    put(key, heap, b.getScope().getExpr(loop.getResult(0)));
  }

  Keys keys;
  Expr perBlock;
  CountingBuilder b;
  Expr line;
};

class HostSortTemplate : public Template {
  StringRef getName() const override { return kName; }
  bool isForHost() const override { return true; }

  static Proposal makeProposal(SortOp op, Knobs knobs) {
    Keys keys(op);
    // A few times `count` keys enter the heap, and each sinks through it.
    Expr entries = min(keys.count * 6, keys.length + keys.count);
    Expr nanoseconds =
        knobs.heap ? keys.length + entries * min(keys.count / 4 + 15, 100)
                   : (keys.length * 2 + kDigits) * (keys.getPasses() + 1);
    return {writeKnobs(op.getContext(), kName, knobs.getFields()),
            nanoseconds * ceilDiv(keys.lines, Expr::processors()) + 100};
  }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &,
          std::vector<Proposal> &proposals) const override {
    if (auto op = dyn_cast<SortOp>(*anchor))
      for (int64_t heap : {0, 1})
        proposals.emplace_back(makeProposal(op, {heap})).isEssential =
            !(Keys(op).length * Keys(op).count).getConstant();
    return std::nullopt;
  }

  std::optional<Proposal> proposeTrusted(AnchorOpInterface anchor,
                                         const Architecture &) const override {
    auto op = dyn_cast<SortOp>(*anchor);
    return op ? std::optional(makeProposal(op, {})) : std::nullopt;
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    Knobs knobs;
    if (failed(readKnobs(anchor, schedule, knobs.getFields())))
      return failure();
    auto op = dyn_cast<SortOp>(*anchor);
    if (!op || !architecture.isHost())
      return rejectSchedule(anchor, schedule);
    Kernel kernel(op);
    knobs.heap ? kernel.buildWithHeap() : kernel.buildWithDigits();
    return success();
  }
};
} // namespace

const Template &order::getHostSortTemplate() {
  static const HostSortTemplate instance;
  return instance;
}
