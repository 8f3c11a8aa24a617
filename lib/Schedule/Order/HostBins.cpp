//===- HostBins.cpp - Scatters on a CPU -----------------------------------===//
//
// A thread owns some places of some columns, and applies their values in order.
// Nothing is atomic, and sums are the same bits on each run.
//
// It owns all places while they fit its cache. Beyond that each value would
// wait for memory, so the places are cut into *parts*, for threads that are
// idle otherwise. Each reads all positions, in order, and picks those of its
// part.
//
//===----------------------------------------------------------------------===//

#include "Graph/IR/Elements.h"
#include "Schedule/Cpu/BlockBuilder.h"
#include "Schedule/Cpu/Templates.h"
#include "Schedule/Order/Counting.h"
#include "Schedule/Order/Templates.h"
#include "Support/HostVectors.h"
#include "Task/Transforms/Widening.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;

/// The columns of one block. Fewer would have threads share cache lines.
constexpr int64_t kWidth = 64;
/// The places of a part hold at least this much, which fits any core's cache.
constexpr int64_t kPartBytes = 256 << 10;
/// How many positions are read before the picked ones are applied.
constexpr int64_t kListed = 1024;

namespace {
struct Knobs {
  int64_t lanes;

  KnobFields getFields() { return {{"lanes", &lanes}}; }
};

class Kernel {
public:
  Kernel(AccumulateOp op, const Knobs &knobs)
      : op(op), lanes(knobs.lanes), shape(op.getInput().getType().getShape()),
        count(op.getValues().getType().getShape()[1]),
        element(op.getInput().getType().getElementType()),
        wide(element.isF16() || element.isBF16()
                 ? Float32Type::get(op.getContext())
                 : element),
        height(ceilDiv(cpu::kReadsPerBlock,
                       (shape[1] + count) * min(shape[2], kWidth) + 1)),
        grid(getGrid()), b(op, product(grid)) {}

  void build() {
    Value output = op.getOutput();
    sums = wide == element && !output.getDefiningOp<EpilogueOp>()
               ? output
               : addScratch(op, shape, wide);
    Exprs at = b.let(delinearize(b.getBlock(), grid));
    Expr top = b.let(at[0] * height);
    left = grid[1] == 1 ? 0 : at[1] * kWidth;
    width = grid[1] == 1 ? shape[2] : b.getPieceSize(shape[2], at[1], kWidth);
    Expr share = ceilDiv(shape[1], grid[2]);
    first = grid[2] == 1 ? 0 : b.let(min(at[2] * share, shape[1]));
    places = grid[2] == 1 ? shape[1] : b.let(min(share, shape[1] - first));
    b.loop(min(height, shape[0] - top), [&](const Expr &i) {
      outer = b.let(top + i);
      convert(op.getInput(), sums, wide);
      b.when(b.equal(grid[2], 1), [&] { applyAll(); }, [&] { applyPicked(); });
      if (sums != output)
        convert(sums, output, element);
    });
  }

private:
  /// The blocks along the `outer`s, the columns and the places.
  Exprs getGrid() const {
    Exprs blocks = {ceilDiv(shape[0], height), ceilDiv(shape[2], kWidth)};
    Expr most =
        shape[1] * min(shape[2], kWidth) * getElementBytes(wide) / kPartBytes;
    if (most.getConstant().value_or(2) < 2)
      blocks.push_back(1);
    else
      blocks.push_back(
          max(min(most, Expr::processors() / max(product(blocks), 1)), 1));
    return blocks;
  }

  Scalar read(Value buffer, ArrayRef<Expr> index) {
    return {b, b.load(buffer, index),
            cast<BufferType>(buffer.getType()).getElementType()};
  }

  /// Does what `buildScalar` builds for each column, on vectors.
  void forColumns(function_ref<void(const Expr &)> buildScalar) {
    if (lanes == 1)
      return b.loop(width, [&](const Expr &i) { buildScalar(left + i); });
    Region region;
    b.fill(region, 1, [&](const Exprs &index) { buildScalar(index[0]); });
    b.forVectors(width, lanes, [&](const Expr &i, cpu::Lanes each) {
      inlineWidened(b, b.getScope(), region.front(), left + i, each);
    });
  }

  void convert(Value from, Value to, Type type) {
    b.loop(places, [&](const Expr &place) {
      forColumns([&](const Expr &column) {
        Exprs index = {outer, first + place, column};
        b.store(read(from, index).castTo(type).getValue(), to, index);
      });
    });
  }

  /// The positions of one row of values, among the columns of this block.
  Expr getRowPositions() { return hasOnePosition() ? 1 : width; }
  bool hasOnePosition() {
    return op.getPositions().getType().getShape()[2] == 1;
  }

  Scalar toScalar(const Expr &index) {
    return {b, arith::IndexCastOp::create(b, b.getI64Type(), b.getValue(index)),
            b.getIntegerType(64, /*isSigned=*/false)};
  }
  Expr toIndex(Value integer) {
    return b.getScope().getExpr(
        arith::IndexCastOp::create(b, b.getIndexType(), integer));
  }

  /// The place of a value within this part. It is below `places` only if the
  /// part has it.
  Scalar locate(const Expr &number, const Expr &column) {
    Exprs index = op.getPositionIndex({outer, number, left + column});
    return read(op.getPositions(), index)
               .castTo(b.getIntegerType(64, /*isSigned=*/false)) -
           toScalar(first);
  }

  /// Applies all values that have the position of this one.
  void apply(const Expr &number, const Expr &column, Value offset) {
    Expr place = first + toIndex(offset);
    auto combine = [&](const Expr &each) {
      Scalar old = read(sums, {outer, place, each});
      Scalar value = read(op.getValues(), {outer, number, each}).castTo(wide);
      b.store(graph::combine(op.getKind(), old, value).getValue(), sums,
              {outer, place, each});
    };
    hasOnePosition() ? forColumns(combine) : combine(left + column);
  }

  void applyAll() {
    b.loop(count, [&](const Expr &number) {
      b.loop(getRowPositions(), [&](const Expr &column) {
        Scalar offset = locate(number, column);
        b.when((offset < toScalar(places)).getValue(),
               [&] { apply(number, column, offset.getValue()); });
      });
    });
  }

  /// No branch could predict which values belong to the part. So each is
  /// written to the end of a list, which grows only for those.
  void applyPicked() {
    int64_t columns = hasOnePosition() ? 1 : kWidth, rows = kListed / columns;
    Value list = b.allocateLocal({kListed, 2}, b.getI64Type());
    b.loop(ceilDiv(count, rows), [&](const Expr &piece) {
      auto pickRow = [&](const Expr &row, ValueRange before) {
        return b.loop(getRowPositions(), before,
                      [&](const Expr &column, ValueRange length) {
                        Scalar offset = locate(piece * rows + row, column);
                        Expr end = toIndex(length[0]);
                        b.store(offset.getValue(), list, {end, 0});
                        b.store(toScalar(row * columns + column).getValue(),
                                list, {end, 1});
                        Value step = arith::ExtUIOp::create(
                            b, b.getI64Type(),
                            (offset < toScalar(places)).getValue());
                        return KernelBuilder::Values{
                            arith::AddIOp::create(b, length[0], step)};
                      });
      };
      Value length = b.loop(b.getPieceSize(count, piece, rows),
                            toScalar(0).getValue(), pickRow)[0];
      b.loop(toIndex(length), [&](const Expr &i) {
        Expr source = toIndex(b.load(list, {i, 1}));
        apply(piece * rows + source / columns, source % columns,
              b.load(list, {i, 0}));
      });
    });
  }

  AccumulateOp op;
  int64_t lanes;
  Exprs shape;
  Expr count;
  Type element, wide;
  /// The `outer`s of one block.
  Expr height;
  Exprs grid;
  cpu::BlockBuilder b;
  Value sums;
  Expr outer, left, width, first, places;
};

class HostBinsTemplate : public cpu::CpuTemplate<Knobs> {
  StringRef getName() const override { return "cpu_bins"; }

  bool takes(AnchorOpInterface anchor) const override {
    return isa<AccumulateOp>(anchor);
  }

  Space getSpace(AnchorOpInterface anchor) const override {
    auto op = cast<AccumulateOp>(*anchor);
    ArrayRef<Expr> shape = op.getValues().getType().getShape();
    int64_t lanes = HostVectors::get().lanes;
    while (lanes > 1 && shape[2].getConstant().value_or(lanes) < lanes)
      lanes /= 2;
    return {{{lanes},
             product(shape) + product(op.getInput().getType().getShape())}};
  }

  std::optional<Proposal> proposeTrusted(AnchorOpInterface anchor,
                                         const Architecture &) const override {
    if (!takes(anchor))
      return std::nullopt;
    Knobs knobs{1};
    return Proposal{
        writeKnobs(anchor.getContext(), getName(), knobs.getFields()),
        getSpace(anchor).front().second};
  }

  bool isValid(AnchorOpInterface, const Knobs &) const override { return true; }

  void build(AnchorOpInterface anchor, const Knobs &knobs) const override {
    Kernel(cast<AccumulateOp>(*anchor), knobs).build();
  }
};
} // namespace

const Template &order::getHostBinsTemplate() {
  static const HostBinsTemplate instance;
  return instance;
}
