//===- Direct.cpp - A convolution of narrow groups, by FMA ----------------===//
//
// A group of a few channels fills no tile of the tensor cores, and zeros
// between groups would spread a NaN from one to the next. So here a thread
// computes all outputs of one group for a *strip* of adjacent pixels, which
// share their reads. The filters of a block's groups lie in shared memory, as
// f32.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Schedule/KernelBuilder.h"
#include "Schedule/Templates.h"
#include "Task/IR/Pairs.h"
#include "Task/IR/Windows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>
#include <numeric>
#include <set>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

constexpr llvm::StringLiteral kName = "direct";
constexpr int64_t kThreads = 128, kMaxWidth = 16;

namespace {
struct DirectKnobs {
  int64_t groups, pixels;
  KnobFields getFields() { return {{"groups", &groups}, {"pixels", &pixels}}; }
};

struct Convolution {
  static std::optional<Convolution> find(Operation *anchor);

  /// The columns of the image that a strip reads, counted from its first.
  std::set<int64_t> getColumns() const {
    const Windows::Axis &axis = windows.axes.back();
    std::set<int64_t> columns;
    for (int64_t pixel : llvm::seq(knobs.pixels))
      for (int64_t tap : llvm::seq(axis.taps))
        columns.insert(pixel * axis.stride + tap * axis.dilation);
    return columns;
  }
  /// `[batch, positions..., strips]`.
  Exprs getStrips() const {
    Exprs strips = windows.getPixels();
    strips.back() = ceilDiv(strips.back(), knobs.pixels);
    return strips;
  }
  Expr getBlocks() const {
    return ceilDiv(product(getStrips()), kThreads / knobs.groups) *
           (windows.groups / knobs.groups);
  }
  /// The floats that a group's filters take. An odd number of vectors keeps
  /// the groups in different banks.
  int64_t getPitch() const {
    return (llvm::divideCeilSigned(depth * outputs, 4) | 1) * 4;
  }
  int64_t countProducts() const {
    return windows.axes.back().taps * knobs.pixels * windows.channels * outputs;
  }
  bool isValid() const;
  Expr estimate() const;

  MatmulOp op;
  Windows windows;
  /// K and N.
  int64_t depth, outputs;
  DirectKnobs knobs;
};
} // namespace

std::optional<Convolution> Convolution::find(Operation *anchor) {
  constexpr int64_t kMaxTaps = 16, kMaxDepth = 4096;
  auto op = dyn_cast<MatmulOp>(anchor);
  std::optional<Windows> windows = op ? Windows::find(op.getA()) : std::nullopt;
  if (!windows || op.getEnds() || isPaired(op))
    return std::nullopt;
  BufferType filters = op.getB().getType();
  int64_t depth = filters.getShape().end()[-2].getConstant().value_or(0);
  int64_t outputs = filters.getShape().back().getConstant().value_or(0);
  if (!isa<Float16Type, BFloat16Type, Float32Type>(filters.getElementType()) ||
      windows->channels > kMaxWidth || windows->axes.back().taps > kMaxTaps ||
      outputs < 1 || outputs > kMaxWidth || depth < 1 || depth > kMaxDepth)
    return std::nullopt;
  return Convolution{op, *windows, depth, outputs};
}

bool Convolution::isValid() const {
  constexpr int64_t kMaxRegisters = 112, kMaxProducts = 2048;
  constexpr int64_t kMaxSharedBytes = 48 << 10;
  return llvm::is_contained({1, 2, 4, 8, 16, 32}, knobs.groups) &&
         windows.groups % knobs.groups == 0 && knobs.pixels >= 1 &&
         knobs.pixels <= 8 && countProducts() <= kMaxProducts &&
         std::ssize(getColumns()) * windows.channels + knobs.pixels * outputs <=
             kMaxRegisters &&
         knobs.groups * getPitch() * 4 <= kMaxSharedBytes;
}

Expr Convolution::estimate() const {
  int64_t taps = windows.axes.back().taps, channels = windows.channels;
  int64_t pixelBytes =
      knobs.groups * channels *
      getElementBytes(windows.image.getType().getElementType());
  // A load takes longer the more cache lines its warp touches.
  int64_t load = channels + 8 +
                 kWarpThreads * 4 / knobs.groups *
                     llvm::divideCeilSigned(pixelBytes, 128) / 2;
  int64_t rows = depth / channels / taps;
  int64_t instructions =
      rows * (countProducts() + std::ssize(getColumns()) * load +
              taps * outputs * llvm::divideCeilSigned(channels, 4) * 3) +
      knobs.groups * depth * outputs / kThreads * 10 +
      knobs.pixels * (20 + outputs * 3) + 100;
  // Four warps issue in a cycle, but each of them only in every other.
  Expr blocks = max(ceilDiv(getBlocks(), Expr::processors()), 2);
  Expr issue = getCycleTime(blocks * instructions * 5 / 4 + rows * 600);
  return max(getMemoryTime(getTaskBytes(op)), issue) + kLaunchNanoseconds;
}

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

namespace {
class Kernel {
public:
  explicit Kernel(const Convolution &conv)
      : conv(conv), op(conv.op), windows(conv.windows), knobs(conv.knobs),
        b(op, {.blocks = conv.getBlocks(),
               .threads = kThreads,
               .blocksPerProcessor = 3}) {}

  void build();

private:
  using Values = KernelBuilder::Values;

  /// An index of B or C.
  Exprs at(const Expr &group, const Expr &row, const Expr &column) const {
    if (MatmulOp(op).getC().getType().getShape().size() == 2)
      return {row, column};
    return {group, row, column};
  }
  Values unpack(Value vector) {
    return vector::ToElementsOp::create(b, b.convert(vector, b.getF32Type()))
        .getResults();
  }
  void stageFilters();
  Values loadPixel(ArrayRef<Expr> position);
  Values addRow(const Expr &row, Values sums);
  void store(ValueRange sums);

  const Convolution &conv;
  MatmulOp op;
  const Windows &windows;
  const DirectKnobs &knobs;
  KernelBuilder b;
  /// `[groups, outputs * K]`.
  Value filters;
  Expr firstGroup, ownGroup;
  /// The strip's first.
  Exprs pixel;
};
} // namespace

void Kernel::stageFilters() {
  filters = b.allocate({knobs.groups, conv.getPitch()}, b.getF32Type());
  int64_t lanes = std::gcd(conv.depth, 4);
  Exprs shape = {knobs.groups, conv.outputs, conv.depth / lanes};
  Expr count = product(shape);
  // Threads past the end repeat the last vector, so all loads can overlap.
  int64_t turns = ceilDiv(count, kThreads).getConstantTerm();
  b.forEach(repeat({turns}) * spatial({kThreads}), b.getThread(),
            [&](const Exprs &number) {
              Exprs index =
                  b.let(delinearize(b.let(min(number[0], count - 1)), shape));
              Expr k = index[2] * lanes + Expr::lane();
              Value values = b.load(
                  op.getB(), at(firstGroup + index[0], k, index[1]), lanes);
              b.store(b.convert(values, b.getF32Type()), filters,
                      {index[0], index[1] * conv.depth + k});
            });
  b.sync(Scope::Block);
}

/// The channels of this thread's group, or zeros in the padding.
Kernel::Values Kernel::loadPixel(ArrayRef<Expr> position) {
  ArrayRef<Expr> shape = windows.image.getType().getShape();
  Exprs index = {position[0]};
  Value isInside = b.getBool(true);
  for (auto [wanted, size] :
       llvm::zip(position.drop_front(), shape.drop_front())) {
    index.push_back(b.let(max(min(wanted, size - 1), 0)));
    isInside = b.both(isInside, b.equal(index.back(), wanted));
  }
  index.push_back((firstGroup + ownGroup) * windows.channels + Expr::lane());
  Value values = b.load(windows.image, index, windows.channels);
  Value zeros = arith::ConstantOp::create(b, b.getZeroAttr(values.getType()));
  return unpack(arith::SelectOp::create(b, isInside, values, zeros));
}

/// Adds the taps along the last spatial dim, at one place in the others.
Kernel::Values Kernel::addRow(const Expr &row, Values sums) {
  const Windows::Axis &last = windows.axes.back();
  Exprs corner = windows.getCorner(pixel), taps = windows.getTaps();
  taps.pop_back();
  for (auto [axis, tap] : llvm::enumerate(delinearize(row, taps)))
    corner[axis + 1] = corner[axis + 1] + tap * windows.axes[axis].dilation;
  std::map<int64_t, Values> columns;
  for (int64_t column : conv.getColumns()) {
    Exprs position = corner;
    position.back() = position.back() + column;
    columns[column] = loadPixel(position);
  }
  for (int64_t tap : llvm::seq(last.taps)) {
    Expr k = (row * last.taps + tap) * windows.channels + Expr::lane();
    for (int64_t output : llvm::seq(conv.outputs)) {
      Values weights = unpack(b.load(
          filters, {ownGroup, output * conv.depth + k}, windows.channels));
      for (auto [channel, weight] : llvm::enumerate(weights)) {
        for (int64_t own : llvm::seq(knobs.pixels)) {
          Value x = columns[own * last.stride + tap * last.dilation][channel];
          Value &sum = sums[own * conv.outputs + output];
          sum = math::FmaOp::create(b, x, weight, sum);
        }
      }
    }
  }
  return sums;
}

void Kernel::store(ValueRange sums) {
  Exprs pixels = windows.getPixels();
  for (int64_t own : llvm::seq(knobs.pixels)) {
    b.when(b.isInside(pixel.back() + own, pixels.back(), knobs.pixels), [&] {
      Value values = vector::FromElementsOp::create(
          b, VectorType::get(conv.outputs, b.getF32Type()),
          sums.slice(own * conv.outputs, conv.outputs));
      b.store(b.convert(values, op.getC().getType().getElementType()),
              op.getC(),
              at(firstGroup + ownGroup, linearize(pixel, pixels) + own,
                 Expr::lane()));
    });
  }
}

void Kernel::build() {
  int64_t slabs = windows.groups / knobs.groups;
  int64_t perBlock = kThreads / knobs.groups;
  firstGroup = b.let(b.getBlock() % slabs) * knobs.groups;
  ownGroup = b.let(b.getThread() % knobs.groups);
  stageFilters();

  Exprs strips = conv.getStrips();
  Expr strip =
      b.let(b.getBlock() / slabs * perBlock + b.getThread() / knobs.groups);
  b.when(b.isInside(strip, product(strips), perBlock), [&] {
    pixel = b.let(delinearize(strip, strips));
    pixel.back() = pixel.back() * knobs.pixels;
    Value zero = arith::ConstantOp::create(b, b.getF32FloatAttr(0));
    store(b.loop(
        conv.depth / windows.channels / windows.axes.back().taps,
        Values(knobs.pixels * conv.outputs, zero),
        [&](const Expr &row, ValueRange sums) { return addRow(row, sums); }));
  });
}

//===----------------------------------------------------------------------===//
// The template
//===----------------------------------------------------------------------===//

namespace {
class DirectTemplate : public Template {
  StringRef getName() const override { return kName; }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &,
          std::vector<Proposal> &proposals) const override {
    std::optional<Convolution> conv = Convolution::find(anchor);
    if (!conv)
      return std::nullopt;
    for (int64_t groups : {1, 2, 4, 8, 16, 32}) {
      for (int64_t pixels : {1, 2, 4, 7, 8}) {
        conv->knobs = {groups, pixels};
        if (conv->isValid())
          proposals.push_back(
              {writeKnobs(anchor.getContext(), kName, conv->knobs.getFields()),
               conv->estimate()});
      }
    }
    return std::nullopt;
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    std::optional<Convolution> conv = Convolution::find(anchor);
    if (conv && failed(readKnobs(anchor, schedule, conv->knobs.getFields())))
      return failure();
    if (!conv || architecture.isHost() || !conv->isValid())
      return rejectSchedule(anchor, schedule);
    Kernel(*conv).build();
    return success();
  }
};
} // namespace

const Template &schedule::getDirectTemplate() {
  static const DirectTemplate instance;
  return instance;
}
