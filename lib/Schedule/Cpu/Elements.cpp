//===- Elements.cpp - Each element by itself, on a CPU --------------------===//
//
// Like the plain schedule, this evaluates an anchor's compute definition. But
// its vectors stay within a row, so that the index arithmetic of a broadcast, a
// pool or a depthwise convolution is done once for the row, not for each lane.
// Where the input runs down the columns, squares are transposed in registers.
//
//===----------------------------------------------------------------------===//

#include "HidetDialect/Task/IR/BinOps.h"
#include "HidetDialect/Task/IR/OrderOps.h"
#include "HidetDialect/Task/IR/ReductionOps.h"
#include "Schedule/Cpu/BlockBuilder.h"
#include "Schedule/Cpu/Templates.h"
#include "Schedule/Plain.h"
#include "Support/HostVectors.h"
#include "Task/Transforms/AccessAnalysis.h"
#include "Task/Transforms/Widening.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::cpu;
using namespace hidet::task;
using namespace mlir;

namespace {

struct Knobs {
  int64_t lanes;
  /// How many of the last dims form a row.
  int64_t rowDims = 0;
  /// If not 0, vectors are computed along the dim that is this far before the
  /// last one, and then transposed.
  int64_t transpose = 0;

  KnobFields getFields() {
    return {
        {"lanes", &lanes}, {"row_dims", &rowDims}, {"transpose", &transpose}};
  }
};

/// Whether it sums so many terms in sequence that f32 would lose digits.
bool needsWideSums(Operation *anchor) {
  constexpr int64_t kMaxTerms = 32;
  using enum graph::ReduceKind;
  auto op = dyn_cast<ReduceOp>(anchor);
  return op && llvm::is_contained({Sum, Mean, Variance}, op.getKind()) &&
         op.getReadsPerElement().getConstant().value_or(INT64_MAX) > kMaxTerms;
}

void buildOverRows(AnchorOpInterface anchor, const Knobs &knobs) {
  Definition definition(anchor, needsWideSums(anchor));
  ArrayRef<Expr> outer = ArrayRef(definition.shape).drop_back(knobs.rowDims);
  ArrayRef<Expr> inner = ArrayRef(definition.shape).take_back(knobs.rowDims);
  Expr rows = product(outer), length = product(inner);

  // A block has several rows, or a piece of one.
  int64_t reads = anchor.getReadsPerElement().getConstant().value_or(256);
  auto size = int64_t(llvm::alignTo(
      kReadsPerBlock / std::clamp<int64_t>(reads, 1, kReadsPerBlock),
      knobs.lanes));
  Expr height = rows == 1 ? 1 : max(size / length, 1);
  Exprs grid = {ceilDiv(rows, height), ceilDiv(length, size)};

  BlockBuilder b(anchor, product(grid));
  Exprs at = b.let(delinearize(b.getBlock(), grid));
  Expr top = b.let(at[0] * height);
  Expr width = b.getPieceSize(length, at[1], size);
  b.loop(min(height, rows - top), [&](const Expr &row) {
    Exprs corner = b.let(delinearize(top + row, outer));
    b.forVectors(width, knobs.lanes, [&](const Expr &column, Lanes lanes) {
      Exprs index = corner;
      index.append(delinearize(at[1] * size + column, inner));
      if (Value result =
              inlineWidened(b, b.getScope(), *definition.body, index, lanes))
        b.store(result, anchor.getDestination(), index);
    });
  });
}

void buildTransposed(AnchorOpInterface anchor, const Knobs &knobs) {
  constexpr int64_t kSide = 64;
  Definition definition(anchor, /*wideSums=*/false);
  const Exprs &shape = definition.shape;
  size_t last = shape.size() - 1, other = last - knobs.transpose;
  Exprs grid = shape;
  for (size_t axis : {other, last})
    grid[axis] = ceilDiv(shape[axis], kSide);

  BlockBuilder b(anchor, product(grid));
  Exprs at = b.let(delinearize(b.getBlock(), grid));
  auto locate = [&](const Expr &row, const Expr &column) {
    Exprs index = at;
    index[other] = at[other] * kSide + row;
    index[last] = at[last] * kSide + column;
    return index;
  };
  Expr rows = b.getPieceSize(shape[other], at[other], kSide);
  b.moveTile(
      rows, b.getPieceSize(shape[last], at[last], kSide),
      {knobs.lanes, /*isTransposed=*/true},
      [&](const Expr &row, const Expr &column, Lanes lanes) {
        return inlineWidened(b, b.getScope(), *definition.body,
                             locate(row, column), lanes);
      },
      [&](Value value, const Expr &row, const Expr &column) {
        b.store(value, anchor.getDestination(), locate(row, column));
      });
}

/// Chooses the knobs from the indices that a definition computes.
class Planner {
public:
  explicit Planner(AnchorOpInterface anchor)
      : anchor(anchor), definition(anchor, /*wideSums=*/false),
        shape(definition.shape), views(getViewsRead(*definition.body)) {
    IndexScope scope;
    scope.getExprs(definition.body->getArguments());
    for (const View &view : views)
      offsets.push_back(view.offset);
    definition.body->walk([&](IndexOp op) {
      offsets.append(scope.getExprs(op.getVariables(), op.getExprs()));
    });
    definition.body->walk([&](StoreOp op) {
      offsets.push_back(
          linearize(scope.getExprs(op.getVariables(), op.getIndex()),
                    cast<BufferType>(op.getTarget().getType()).getShape()));
    });
  }

  Knobs choose() const {
    int64_t limit = HostVectors::get().lanes;
    auto rank = int64_t(shape.size());
    int64_t dims = std::min<int64_t>(rank, 1);
    while (dims < rank &&
           (product(shape.take_back(dims)) == 1 || isFlat(dims + 1)))
      ++dims;
    Expr length = product(shape.take_back(dims));
    if (!canWiden(*definition.body, getIndex(dims, Expr::lane()), limit))
      return {1, dims};

    // A loop carries its state through a chain of latencies, so several vectors
    // go through it together.
    bool hasLoop = !definition.body->getOps<scf::ForOp>().empty();
    int64_t lanes = limit;
    while (hasLoop && lanes < 4 * limit && length.isMultipleOf(2 * lanes))
      lanes *= 2;
    while (lanes > 1 && length.getConstant().value_or(lanes) < lanes)
      lanes /= 2;

    Exprs alongRow = getOffsets(dims);
    unsigned axis = rank - dims;
    if (int64_t adjacent = getAdjacentLanes(alongRow, axis, lanes);
        adjacent > 1)
      return {adjacent, dims};
    if (int64_t distance = hasLoop ? 0 : findAdjacentDim())
      return {.lanes = limit, .transpose = distance};
    bool isStrided = llvm::all_of(alongRow, [&](const Expr &offset) {
      return View{{}, offset}.getStride(axis).has_value();
    });
    return {isStrided ? std::min(lanes, limit) : 1, dims};
  }

  Expr getCycles(const Knobs &knobs) const {
    // Dearer than lines that are read along their length, where those can be.
    bool isRow = isa<LineOpInterface>(*anchor) && shape.back() == 1;
    Expr vectors = ceilDiv(product(shape), isRow ? 1 : knobs.lanes);
    return vectors * (AnchorOpInterface(anchor).getReadsPerElement() * 2 + 16);
  }

private:
  /// The index of a position within a row of `dims` dims.
  Exprs getIndex(int64_t dims, const Expr &position) const {
    Exprs index = makeVariables(shape.size() - dims);
    index.append(delinearize(position, shape.take_back(dims)));
    return index;
  }

  /// The offsets, with the position within such a row as one variable.
  Exprs getOffsets(int64_t dims) const {
    Exprs index = getIndex(dims, Expr::variable(shape.size() - dims));
    return llvm::map_to_vector<4>(offsets, [&](const Expr &offset) {
      return offset.substituteVariables(index);
    });
  }

  /// Whether each offset is constant or adjacent all along such a row.
  bool isFlat(int64_t dims) const {
    return llvm::all_of(getOffsets(dims), [&](const Expr &offset) {
      std::optional<Expr> stride =
          View{{}, offset}.getStride(shape.size() - dims);
      return stride == Expr(0) || stride == Expr(1);
    });
  }

  /// How far before the last dim one is along which an input is adjacent, or 0.
  int64_t findAdjacentDim() const {
    auto isLong = [&](size_t axis) {
      int64_t lanes = HostVectors::get().lanes;
      return shape[axis].getConstant().value_or(lanes) >= lanes;
    };
    size_t last = shape.size() - 1;
    if (!isa<ComputeOp>(*anchor) || shape.size() < 2 || !isLong(last))
      return 0;
    for (const View &view : views)
      for (size_t axis : llvm::seq(last))
        if (isLong(axis) && view.getStride(axis) == 1 &&
            view.getStride(last) != 0)
          return int64_t(last - axis);
    return 0;
  }

  AnchorOpInterface anchor;
  Definition definition;
  ArrayRef<Expr> shape;
  SmallVector<View> views;
  /// Of all accesses, and all indices that are used as numbers.
  Exprs offsets;
};

class ElementsTemplate : public CpuTemplate<Knobs> {
  StringRef getName() const override { return "cpu_elements"; }

  bool takes(AnchorOpInterface anchor) const override {
    return !isa<MatmulOp, SortOp, AccumulateOp>(anchor) &&
           product(Definition::getShape(anchor)) != 0;
  }

  Space getSpace(AnchorOpInterface anchor) const override {
    Planner planner(anchor);
    Knobs knobs = planner.choose();
    Expr cycles = planner.getCycles(knobs);
    Space space = {{knobs, cycles}};
    // Only a measurement can tell whether shorter vectors are better.
    knobs.lanes /= 2;
    if (knobs.lanes >= 4)
      space.emplace_back(knobs, cycles * 11 / 10);
    return space;
  }

  bool isValid(AnchorOpInterface anchor, const Knobs &knobs) const override {
    auto rank = int64_t(Definition::getShape(anchor).size());
    if (knobs.transpose)
      return isa<ComputeOp>(anchor) && knobs.transpose > 0 &&
             knobs.transpose < rank && knobs.lanes > 1;
    return knobs.rowDims >= 0 && knobs.rowDims <= rank;
  }

  void build(AnchorOpInterface anchor, const Knobs &knobs) const override {
    knobs.transpose ? buildTransposed(anchor, knobs)
                    : buildOverRows(anchor, knobs);
  }
};

} // namespace

const Template &cpu::getElementsTemplate() {
  static const ElementsTemplate instance;
  return instance;
}
