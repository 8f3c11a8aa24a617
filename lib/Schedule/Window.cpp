//===- Window.cpp - Let neighbouring windows share their reads ------------===//
//
// Serves an `htask.compute` that loops over a window of a channels-last image:
// a depthwise convolution or a pool. A thread computes a vector of channels for
// several pixels of a row, and takes them through the loops side by side. Once
// the loops are unrolled, the reads that the pixels have in common are equal
// ops, of which CSE leaves one. So the template need not know what is computed.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Schedule/KernelBuilder.h"
#include "Schedule/Templates.h"
#include "Schedule/Vectors.h"
#include "Task/Transforms/AccessAnalysis.h"
#include "Task/Transforms/Widening.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

constexpr llvm::StringLiteral kName = "window";
/// A loop is unrolled if it has at most this many steps, inner ones included.
constexpr int64_t kMaxUnrolledSteps = 16;
/// On a multiprocessor. Left alone, ptxas would spend registers on starting all
/// loads at once, and leave too few warps to fill the time that they take.
constexpr int64_t kMinThreads = 512;

namespace {
struct WindowKnobs {
  int64_t lanes, pixels, threads;
  KnobFields getFields() {
    return {{"lanes", &lanes}, {"pixels", &pixels}, {"threads", &threads}};
  }
};
} // namespace

static ArrayRef<Expr> getShape(ComputeOp op) {
  return op.getOutput().getType().getShape();
}

static Expr getColumns(ComputeOp op) { return getShape(op).drop_back().back(); }

/// Of a loop that counts from 0 to a constant.
static std::optional<int64_t> getCount(scf::ForOp loop) {
  if (getConstantIntValue(loop.getLowerBound()) != 0 ||
      getConstantIntValue(loop.getStep()) != 1)
    return std::nullopt;
  return getConstantIntValue(loop.getUpperBound());
}

static bool loopsOverWindow(ComputeOp op) {
  WalkResult unknown = op.walk([](scf::ForOp loop) {
    return WalkResult(success(bool(getCount(loop))));
  });
  return getShape(op).size() >= 3 && !unknown.wasInterrupted() &&
         !op.getBody()->getOps<scf::ForOp>().empty();
}

static bool isUnrolled(scf::ForOp loop) {
  int64_t steps = 1;
  loop.walk([&](scf::ForOp nested) {
    steps = std::min(steps * std::clamp(*getCount(nested), int64_t(1),
                                        kMaxUnrolledSteps + 1),
                     kMaxUnrolledSteps + 1);
  });
  return steps <= kMaxUnrolledSteps;
}

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

namespace {
/// A function that takes the index of an element, and stores that element of
/// the anchor and those of the next pixels.
class Strip {
public:
  Strip(ComputeOp op, int64_t count)
      : b(op.getLoc(), op.getContext()), pixels(count) {
    b.setInsertionPointToStart(&function);
    IndexScope scope;
    SmallVector<Exprs> indices(count);
    for (BlockArgument argument : op.getBody()->getArguments()) {
      bool isColumn = argument.getArgNumber() + 2 == getShape(op).size();
      Expr first =
          scope.getExpr(function.addArgument(b.getIndexType(), b.getLoc()));
      for (int64_t pixel : llvm::seq(count)) {
        indices[pixel].push_back(first + (isColumn ? pixel : 0));
        pixels[pixel].map(
            argument, scope.materialize(b, b.getLoc(), indices[pixel].back()));
      }
    }
    for (auto [value, index] : llvm::zip_equal(copy(*op.getBody()), indices))
      scope.store(b, b.getLoc(), value, op.getOutput(), index);
    YieldOp::create(b);
  }

  Block &getFunction() { return function; }

private:
  /// These hold the values of the first pixel, then of the second, and so on.
  using Values = SmallVector<Value>;

  Values lookUp(ValueRange originals) const {
    Values values;
    for (const IRMapping &pixel : pixels)
      for (Value original : originals)
        values.push_back(pixel.lookupOrDefault(original));
    return values;
  }

  void bind(ValueRange originals, ValueRange values) {
    for (auto [number, pixel] : llvm::enumerate(pixels))
      pixel.map(originals, values.drop_front(number * originals.size()));
  }

  /// Returns what `block` yields.
  Values copy(Block &block) {
    for (Operation &op : block.without_terminator()) {
      if (auto loop = dyn_cast<scf::ForOp>(op))
        bind(loop.getResults(), copy(loop));
      else
        for (IRMapping &pixel : pixels)
          b.clone(op, pixel);
    }
    return lookUp(block.getTerminator()->getOperands());
  }

  Values copy(scf::ForOp loop) {
    auto step = [&](Value counter, ValueRange carried) {
      bind(loop.getInductionVar(), Values(pixels.size(), counter));
      bind(loop.getRegionIterArgs(), carried);
      return copy(*loop.getBody());
    };
    auto constant = [&](int64_t value) -> Value {
      return arith::ConstantIndexOp::create(b, value);
    };
    Values state = lookUp(loop.getInitArgs());
    int64_t count = *getCount(loop);
    if (isUnrolled(loop)) {
      for (int64_t counter = 0; counter < count; ++counter)
        state = step(constant(counter), state);
      return state;
    }
    auto buildBody = [&](OpBuilder &, Location, Value counter,
                         ValueRange carried) {
      scf::YieldOp::create(b, step(counter, carried));
    };
    Value begin = constant(0), end = constant(count), one = constant(1);
    return scf::ForOp::create(b, begin, end, one, state, buildBody)
        .getResults();
  }

  Block function;
  ImplicitLocOpBuilder b;
  SmallVector<IRMapping> pixels;
};
} // namespace

/// How the threads divide the result: `[outer..., strips, groups of vectors,
/// rows, vectors]`. A block goes down the rows, so that what they have in
/// common is in its L1 cache.
static Exprs getThreadShape(ComputeOp op, const WindowKnobs &knobs) {
  ArrayRef<Expr> shape = getShape(op);
  Expr vectors = shape.back() / knobs.lanes;
  Expr across = vectors.isMultipleOf(8) ? 8 : vectors;
  Exprs result(shape.drop_back(3));
  result.append({ceilDiv(getColumns(op), knobs.pixels), vectors / across,
                 shape[shape.size() - 3], across});
  return result;
}

static void buildKernel(ComputeOp op, const WindowKnobs &knobs) {
  Exprs shape = getThreadShape(op, knobs);
  Expr count = product(shape);
  KernelBuilder b(op, {.blocks = ceilDiv(count, knobs.threads),
                       .threads = knobs.threads,
                       .blocksPerProcessor = kMinThreads / knobs.threads});
  Expr thread = b.let(b.getBlock() * knobs.threads + b.getThread());
  b.when(b.isInside(thread, count, knobs.threads), [&] {
    Exprs index = b.let(delinearize(thread, shape));
    Expr vector = index.pop_back_val(), row = index.pop_back_val();
    vector = vector + index.pop_back_val() * shape.back();
    // The last strip moves back to end with the row, and so stores some pixels
    // again. Those get the same bits, and no pixel needs a predicate.
    Expr column = index.pop_back_val() * knobs.pixels;
    if (!getColumns(op).isMultipleOf(knobs.pixels))
      column = b.let(min(column, getColumns(op) - knobs.pixels));
    index.append({row, column, vector * knobs.lanes + Expr::lane()});
    inlineWidened(b, b.getScope(), Strip(op, knobs.pixels).getFunction(), index,
                  knobs.lanes);
  });
}

//===----------------------------------------------------------------------===//
// The template
//===----------------------------------------------------------------------===//

/// The reads of a strip that are left when each is made only once.
static Expr countDistinctReads(ComputeOp op, int64_t pixels) {
  SmallVector<View> views = getViewsRead(Strip(op, pixels).getFunction());
  DenseSet<llvm::hash_code> distinct;
  for (const View &view : views)
    distinct.insert(llvm::hash_combine(view.base, view.offset));
  return op.getReadsPerElement() * pixels * int64_t(distinct.size()) /
         int64_t(views.size());
}

static Expr estimate(ComputeOp op, const WindowKnobs &knobs,
                     const Expr &loads) {
  // A load comes with its address, its predicate and a conversion of each lane.
  Expr instructions = loads * (knobs.lanes + 10) +
                      op.getReadsPerElement() * knobs.pixels * knobs.lanes / 2;
  Expr blocks = ceilDiv(product(getThreadShape(op, knobs)), knobs.threads);
  Expr warps =
      ceilDiv(blocks, Expr::processors()) * (knobs.threads / kWarpThreads);
  // Four warps issue in a cycle, but each of them only in every third.
  Expr issue = getCycleTime(instructions * max(warps, 12) / 4);
  return max(getMemoryTime(getTaskBytes(op)), issue) + issue / 4 +
         kLaunchNanoseconds;
}

static void proposeStrips(ComputeOp op, std::vector<Proposal> &proposals) {
  int64_t most = std::min<int64_t>(
      kVectorBytes / getElementBytes(op.getOutput().getType().getElementType()),
      8);
  SmallVector<VectorWidth> widths(getVectorWidths(getShape(op).back(), most));
  if (widths.back().lanes > 1)
    widths.push_back({widths.back().lanes / 2, widths.back().guards});
  std::optional<int64_t> columns = getColumns(op).getConstant();
  for (int64_t pixels : {1, 2, 4, 7}) {
    if (pixels > std::max<int64_t>(columns.value_or(pixels), 1))
      break;
    Expr loads = countDistinctReads(op, pixels);
    for (const VectorWidth &width : widths) {
      // With more sums, large windows spill. Small ones share too few reads.
      if (pixels > 4 &&
          (width.lanes > 4 || !columns ||
           isUnrolled(*op.getBody()->getOps<scf::ForOp>().begin())))
        continue;
      SmallVector<Guard, 2> guards = width.guards;
      if (!columns && pixels > 1)
        guards.push_back({getColumns(op), Relation::AtLeast, pixels});
      for (int64_t threads : {128, 256}) {
        WindowKnobs knobs{width.lanes, pixels, threads};
        proposals.push_back(
            {writeKnobs(op.getContext(), kName, knobs.getFields()),
             estimate(op, knobs, loads), guards});
      }
    }
  }
}

static bool hasRoomFor(ComputeOp op, int64_t pixels) {
  auto saysSo = [&](GuardOp guard) {
    return guard.getValue() == getColumns(op) &&
           guard.getRelation() == Relation::AtLeast &&
           int64_t(guard.getBound()) >= pixels;
  };
  return pixels == 1 || (getColumns(op) - pixels).isNonNegative() ||
         llvm::any_of(op->getBlock()->getOps<GuardOp>(), saysSo);
}

static bool isValid(ComputeOp op, const WindowKnobs &knobs) {
  return llvm::is_contained({1, 2, 4, 8}, knobs.lanes) && knobs.pixels >= 1 &&
         knobs.pixels <= 16 &&
         llvm::is_contained({32, 64, 128, 256}, knobs.threads) &&
         dividesUnderGuards(op, knobs.lanes, getShape(op).back()) &&
         hasRoomFor(op, knobs.pixels);
}

namespace {
class WindowTemplate : public Template {
  StringRef getName() const override { return kName; }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &search,
          std::vector<Proposal> &proposals) const override {
    auto op = dyn_cast<ComputeOp>(*anchor);
    if (op && !search.architecture.isHost() && loopsOverWindow(op))
      proposeStrips(op, proposals);
    return std::nullopt;
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    WindowKnobs knobs;
    if (failed(readKnobs(anchor, schedule, knobs.getFields())))
      return failure();
    auto op = dyn_cast<ComputeOp>(*anchor);
    if (!op || architecture.isHost() || !loopsOverWindow(op) ||
        !isValid(op, knobs))
      return rejectSchedule(anchor, schedule);
    buildKernel(op, knobs);
    return success();
  }
};
} // namespace

const Template &schedule::getWindowTemplate() {
  static const WindowTemplate instance;
  return instance;
}
