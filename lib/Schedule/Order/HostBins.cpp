//===- HostBins.cpp - Scatters on a CPU -----------------------------------===//
//
// A thread owns all places of some columns, and applies their values in order.
// Nothing is atomic, and sums are the same bits on each run.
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
        grid{ceilDiv(shape[0], height), ceilDiv(shape[2], kWidth)},
        b(op, product(grid)) {}

  void build() {
    Value output = op.getOutput();
    sums = wide == element && !output.getDefiningOp<EpilogueOp>()
               ? output
               : addScratch(op, shape, wide);
    Exprs at = b.let(delinearize(b.getBlock(), grid));
    Expr top = b.let(at[0] * height);
    left = grid[1] == 1 ? 0 : at[1] * kWidth;
    width = grid[1] == 1 ? shape[2] : b.getPieceSize(shape[2], at[1], kWidth);
    b.loop(min(height, shape[0] - top), [&](const Expr &i) {
      outer = b.let(top + i);
      convert(op.getInput(), sums, wide);
      b.loop(count, [&](const Expr &number) { apply(number); });
      if (sums != output)
        convert(sums, output, element);
    });
  }

private:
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
    b.loop(shape[1], [&](const Expr &place) {
      forColumns([&](const Expr &column) {
        Exprs index = {outer, place, column};
        b.store(read(from, index).castTo(type).getValue(), to, index);
      });
    });
  }

  void apply(const Expr &number) {
    auto withPlace = [&](const Expr &column,
                         function_ref<void(const Expr &)> body) {
      Type type = b.getIntegerType(64, /*isSigned=*/false);
      Scalar position =
          read(op.getPositions(), op.getPositionIndex({outer, number, column}))
              .castTo(type);
      Scalar places(
          b,
          arith::IndexCastOp::create(b, b.getI64Type(), b.getValue(shape[1])),
          type);
      b.when((position < places).getValue(), [&] {
        body(b.getScope().getExpr(arith::IndexCastOp::create(
            b, b.getIndexType(), position.getValue())));
      });
    };
    auto combine = [&](const Expr &place, const Expr &column) {
      Scalar old = read(sums, {outer, place, column});
      Scalar value = read(op.getValues(), {outer, number, column}).castTo(wide);
      b.store(graph::combine(op.getKind(), old, value).getValue(), sums,
              {outer, place, column});
    };
    if (op.getPositions().getType().getShape()[2] == 1)
      return withPlace(0, [&](const Expr &place) {
        forColumns([&](const Expr &column) { combine(place, column); });
      });
    b.loop(width, [&](const Expr &i) {
      withPlace(left + i, [&](const Expr &place) { combine(place, left + i); });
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
  Expr outer, left, width;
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
