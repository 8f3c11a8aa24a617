//===- Bins.cpp - Scatters with atomic updates, on a GPU ------------------===//
//
// Values meet in *cells* of 32 or 64 bits, which start as the input and end as
// the output. For a minimum or a maximum, the cell of a float is an integer.
// The cells are in shared memory if those of one `outer` fit there.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Checks.h"
#include "Schedule/Order/Counting.h"
#include "Schedule/Order/Templates.h"
#include "Schedule/Plain.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::order;
using namespace hidet::task;
using namespace mlir;
using arith::AtomicRMWKind;
using graph::ReduceKind;

constexpr llvm::StringLiteral kName = "bins";
/// The values that a thread loads before it applies them.
constexpr int64_t kSlots = 4;
constexpr int64_t kMaxSharedBytes = 64 << 10;
/// These fill a GPU.
constexpr int64_t kEnoughBlocks = 264;

namespace {
struct Knobs {
  int64_t threads = 256;
  /// If not 0, a block keeps up to so many cells in shared memory.
  int64_t shared = 0;
  /// Whether several such blocks divide the values of one `outer`, and then add
  /// their cells to those in global memory.
  int64_t split = 0;

  KnobFields getFields() {
    return {{"threads", &threads}, {"shared", &shared}, {"split", &split}};
  }
};

struct Problem {
  explicit Problem(AccumulateOp op)
      : element(op.getInput().getType().getElementType()),
        shape(op.getInput().getType().getShape()), cells(shape[1] * shape[2]),
        values(op.getValues().getType().getShape()[1] * shape[2]) {}

  int64_t getCellBytes() const {
    return std::max<int64_t>(getElementBytes(element), 4);
  }
  Expr getParts(const Knobs &knobs) const {
    if (!knobs.split)
      return 1;
    Expr wanted = ceilDiv(kEnoughBlocks, max(shape[0], 1));
    return max(min(values / max(cells, knobs.threads * kSlots), wanted), 1);
  }

  Type element;
  Exprs shape;
  /// Of one `outer`.
  Expr cells, values;
};

/// How elements become cells and back.
class Cells {
public:
  explicit Cells(AccumulateOp op)
      : kind(op.getKind()), element(Problem(op).element), wide(element) {
    Builder builder(op);
    unsigned width = 8 * Problem(op).getCellBytes();
    bool isUnsigned = element.isUnsignedInteger() || element.isInteger(1);
    if (element.isFloat())
      wide = width == 64 ? builder.getF64Type() : builder.getF32Type();
    else
      wide = isUnsigned ? builder.getIntegerType(width, /*isSigned=*/false)
                        : builder.getIntegerType(width);
    type = element.isFloat() && kind != ReduceKind::Sum
               ? builder.getIntegerType(width)
               : wide;
  }

  AtomicRMWKind getAtomicKind() const {
    if (kind == ReduceKind::Sum)
      return type.isFloat() ? AtomicRMWKind::addf : AtomicRMWKind::addi;
    if (type.isUnsignedInteger())
      return kind == ReduceKind::Max ? AtomicRMWKind::maxu
                                     : AtomicRMWKind::minu;
    return kind == ReduceKind::Max ? AtomicRMWKind::maxs : AtomicRMWKind::mins;
  }

  /// The cell that changes no other.
  Scalar getIdentity(ImplicitLocOpBuilder &b) const {
    if (kind != ReduceKind::Sum)
      return getLimit(b, kind == ReduceKind::Min);
    return Scalar(b, {}, type).constant(-0.0);
  }

  Scalar encode(ImplicitLocOpBuilder &b, Value value) const {
    Scalar number = Scalar(b, value, element).castTo(wide);
    if (type == wide)
      return number;
    Scalar bits(b, arith::BitcastOp::create(b, type, number.getValue()), type);
    Scalar ordered = flipNegative(b, bits);
    // A NaN wins, and these limits are the bits of one.
    Scalar winner = getLimit(b, kind == ReduceKind::Max);
    return select(number != number, winner, ordered);
  }

  Value decode(ImplicitLocOpBuilder &b, Value cell) const {
    if (type != wide)
      cell = arith::BitcastOp::create(
          b, wide, flipNegative(b, {b, cell, type}).getValue());
    return Scalar(b, cell, wide).castTo(element).getValue();
  }

  ReduceKind kind;
  Type element, wide, type;

private:
  Scalar getLimit(ImplicitLocOpBuilder &b, bool isGreatest) const {
    unsigned width = type.getIntOrFloatBitWidth();
    bool isUnsigned = type.isUnsignedInteger();
    APInt bits = isGreatest ? APSInt::getMaxValue(width, isUnsigned)
                            : APSInt::getMinValue(width, isUnsigned);
    return {b,
            arith::ConstantOp::create(
                b, b.getIntegerAttr(graph::getScalarType(type), bits)),
            type};
  }

  /// Between the bits of floats and integers that are in the same order.
  Scalar flipNegative(ImplicitLocOpBuilder &b, const Scalar &bits) const {
    Scalar flipped = bits ^ getLimit(b, /*isGreatest=*/true);
    return select(bits < 0, flipped, bits);
  }
};

class Kernels {
public:
  Kernels(AccumulateOp op, const Knobs &knobs)
      : op(op), knobs(knobs), problem(op), cells(op) {}

  LogicalResult build() {
    if (knobs.shared && !knobs.split) {
      buildShared(/*global=*/Value());
      return success();
    }
    Value output = op.getOutput(), global = output;
    if (cells.type != cells.element || output.getDefiningOp<EpilogueOp>())
      global = addScratch(op, problem.shape, cells.type);
    convert(op.getInput(), global, [&](ImplicitLocOpBuilder &b, Value value) {
      return cells.encode(b, value).getValue();
    });
    knobs.shared ? buildShared(global) : buildGlobal(global);
    if (global == output)
      return success();
    // The last kernel may have far fewer threads than there are indices.
    if (failed(expandChecks(op->getParentOfType<TaskOp>())))
      return failure();
    convert(global, output, [&](ImplicitLocOpBuilder &b, Value cell) {
      return cells.decode(b, cell);
    });
    return success();
  }

private:
  void convert(Value from, Value to,
               function_ref<Value(ImplicitLocOpBuilder &, Value)> change) {
    buildPlainKernel(op, to, {.lanes = kVectorBytes / problem.getCellBytes()},
                     [&](ImplicitLocOpBuilder &b, ValueRange index) {
                       IndexScope scope;
                       return change(b, scope.load(b, b.getLoc(), from,
                                                   scope.getExprs(index)));
                     });
  }

  /// Applies a tile of the first `count` values from the offset `base` on.
  /// `getCell` gives the index in `target` for one in the output.
  void applyTile(CountingBuilder &b, const Expr &base, const Expr &count,
                 const Expr &tile, Value target,
                 function_ref<Exprs(const Exprs &)> getCell) {
    struct Update {
      Exprs index;
      Scalar position, value, isApplied;
    };
    ArrayRef<Expr> shape = op.getValues().getType().getShape();
    Scalar places(b,
                  arith::IndexCastOp::create(b, b.getI64Type(),
                                             b.getValue(problem.shape[1])),
                  b.getIntegerType(64, /*isSigned=*/false));
    SmallVector<Update> updates;
    for (int64_t slot : llvm::seq(kSlots)) {
      Expr at = (tile * kSlots + slot) * knobs.threads + b.getThread();
      Exprs index = delinearize(base + b.let(min(at, count - 1)), shape);
      Scalar position = b.read(op.getPositions(), op.getPositionIndex(index))
                            .castTo(places.getType());
      Scalar value = cells.encode(b, b.load(op.getValues(), index));
      Scalar isInside = b.wrap(b.less(at, count));
      updates.push_back(
          {index, position, value, (position < places) & isInside});
    }
    for (Update &update : updates) {
      b.when(update.isApplied.getValue(), [&] {
        update.index[1] = b.toIndex(update.position);
        b.atomic(cells.getAtomicKind(), update.value, target,
                 getCell(update.index));
      });
    }
  }

  void buildGlobal(Value global) {
    Expr count = problem.shape[0] * problem.values;
    Expr tiles = ceilDiv(count, knobs.threads * kSlots);
    CountingBuilder b(op, {max(tiles, 1), knobs.threads});
    b.when(b.less(0, count), [&] {
      applyTile(b, 0, count, b.getBlock(), global,
                [](const Exprs &index) { return index; });
    });
  }

  /// Without `global`, a block has all values of its `outer`.
  void buildShared(Value global) {
    Expr parts = problem.getParts(knobs);
    CountingBuilder b(op, {problem.shape[0] * parts, knobs.threads});
    Expr outer = b.let(b.getBlock() / b.let(parts));
    Expr part = b.let(b.getBlock() - outer * parts);
    Value own = b.allocate({knobs.shared}, graph::getScalarType(cells.type));
    auto locate = [&](const Expr &cell) {
      return Exprs{outer, cell / problem.shape[2], cell % problem.shape[2]};
    };
    b.stride(problem.cells, knobs.threads, [&](const Expr &cell) {
      b.write(global ? cells.getIdentity(b)
                     : cells.encode(b, b.load(op.getInput(), locate(cell))),
              own, cell);
    });
    b.sync(Scope::Block);
    Expr tiles = ceilDiv(problem.values, knobs.threads * kSlots);
    b.loop(ceilDiv(max(tiles - part, 0), parts), [&](const Expr &round) {
      applyTile(b, outer * problem.values, problem.values, round * parts + part,
                own, [&](const Exprs &index) {
                  return Exprs{index[1] * problem.shape[2] + index[2]};
                });
    });
    b.sync(Scope::Block);
    b.stride(problem.cells, knobs.threads, [&](const Expr &cell) {
      Scalar value(b, b.load(own, cell), cells.type);
      if (global)
        b.atomic(cells.getAtomicKind(), value, global, locate(cell));
      else
        b.store(cells.decode(b, value.getValue()), op.getOutput(),
                locate(cell));
    });
  }

  AccumulateOp op;
  Knobs knobs;
  Problem problem;
  Cells cells;
};
} // namespace

/// The L2 cache applies a sector's worth of updates at once, and those to one
/// cell one after the other.
static Expr estimateGlobal(const Problem &problem, const Expr &updates,
                           bool areAdjacent) {
  return problem.shape[0] * updates / (areAdjacent ? 400 : 60) +
         updates / max(problem.cells, 1) * 4 + 2 * kLaunchNanoseconds +
         getMemoryTime(product(problem.shape) * problem.getCellBytes() * 2);
}

static Proposal makeProposal(AccumulateOp op, Knobs knobs) {
  Problem problem(op);
  Expr cost = getMemoryTime(getTaskBytes(op)) + kLaunchNanoseconds;
  if (knobs.shared) {
    Expr parts = problem.getParts(knobs);
    Expr work = ceilDiv(problem.values, parts) + problem.cells * 2;
    Expr blocks = ceilDiv(problem.shape[0] * parts, Expr::processors());
    Expr latency = ceilDiv(work, knobs.threads * kSlots) * 700;
    cost = cost + getCycleTime(blocks * (work / 4 + knobs.threads) + latency);
    if (knobs.split)
      cost = cost + estimateGlobal(problem, parts * problem.cells, true);
  } else {
    bool areAdjacent = op.getPositions().getType().getShape()[2] == 1 &&
                       problem.shape[2].getConstant().value_or(8) >= 8;
    cost = cost + estimateGlobal(problem, problem.values, areAdjacent);
  }
  return {writeKnobs(op.getContext(), kName, knobs.getFields()), cost};
}

/// Null unless the anchor accumulates, and has something to do.
static AccumulateOp getAccumulate(AnchorOpInterface anchor) {
  auto op = dyn_cast<AccumulateOp>(*anchor);
  return op && product(Problem(op).shape) * Problem(op).values != 0 ? op
                                                                    : nullptr;
}

namespace {
class BinsTemplate : public Template {
  StringRef getName() const override { return kName; }

  std::optional<std::string>
  propose(AnchorOpInterface anchor, const Search &,
          std::vector<Proposal> &proposals) const override {
    AccumulateOp op = getAccumulate(anchor);
    if (!op)
      return std::nullopt;
    Problem problem(op);
    bool isOpen = !(problem.cells * problem.values).getConstant();
    proposals.emplace_back(makeProposal(op, {})).isEssential = isOpen;
    int64_t most = kMaxSharedBytes / problem.getCellBytes();
    int64_t shared = problem.cells.getConstant().value_or(most / 2);
    if (shared > most)
      return std::nullopt;
    for (Knobs knobs : {Knobs{64, shared}, Knobs{256, shared},
                        Knobs{1024, shared}, Knobs{1024, shared, 1}}) {
      Proposal &added = proposals.emplace_back(makeProposal(op, knobs));
      if (!problem.cells.getConstant())
        added.guards.push_back({problem.cells, Relation::AtMost, shared});
      // Costs are compared at sizes below those where it wins.
      added.isEssential = isOpen && knobs.split;
    }
    return std::nullopt;
  }

  std::optional<Proposal> proposeTrusted(AnchorOpInterface anchor,
                                         const Architecture &) const override {
    AccumulateOp op = getAccumulate(anchor);
    return op ? std::optional(makeProposal(op, {})) : std::nullopt;
  }

  LogicalResult expand(AnchorOpInterface anchor, ScheduleAttr schedule,
                       const Architecture &architecture) const override {
    Knobs knobs;
    if (failed(readKnobs(anchor, schedule, knobs.getFields())))
      return failure();
    AccumulateOp op = getAccumulate(anchor);
    if (!op || architecture.isHost() || knobs.threads < 1 ||
        knobs.threads > 1024 || knobs.shared < 0 ||
        knobs.shared > kMaxSharedBytes ||
        (knobs.shared && !isAtMost(op, Problem(op).cells, knobs.shared)))
      return rejectSchedule(anchor, schedule);
    return Kernels(op, knobs).build();
  }
};
} // namespace

const Template &order::getBinsTemplate() {
  static const BinsTemplate instance;
  return instance;
}
