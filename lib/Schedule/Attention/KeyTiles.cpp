//===- KeyTiles.cpp - The tiles of keys that queries visit ----------------===//
//
// Which tiles a mask hides is known only at run time. So a *survey* comes
// before the kernel of attention, and reads each element of the masks once:
//
//   1. Each row of each tile gets *marks*, which describe its *levels*: what
//      the masks make of a score of zero.
//   2. Each tile of queries gets a list of the tiles of keys to visit. First
//      come those whose levels are all zero, which need no mask.
//
// A tile at minus infinity is left out. So is one at a huge finite fill, unless
// one of the rows sees nothing else: such a row attends to all of its keys.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Attention/KeyTiles.h"
#include "Schedule/Attention/Softmax.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::attention;
using namespace hidet::task;
using namespace mlir;

/// A list starts with `count` and `whole`.
constexpr int64_t kHeader = 2;
/// The longest list. Shared memory holds the marks of its tiles.
constexpr int64_t kMaxTiles = 4096;
constexpr int64_t kThreads = 256;

namespace {
/// What holds for at least one of some levels.
enum Mark : uint8_t {
  kIsNotZero = 1,
  kIsNotMinusInfinity = 2,
  kIsAboveFill = 4,
  kIsFarAboveFill = 8
};
} // namespace

//===----------------------------------------------------------------------===//
// KeyTiles
//===----------------------------------------------------------------------===//

KeyTiles::KeyTiles(KernelBuilder &b, const Problem &problem,
                   const Sequence &sequence, const Expr &firstRow,
                   const Expr &m, int64_t n) {
  Expr byFirst = sequence.count, byLast = sequence.count;
  if (problem.isCausal) {
    byFirst = b.let(max(sequence.past + firstRow + 1, 0));
    byLast = b.let(max(min(sequence.past + firstRow + m, sequence.count), 1));
  }
  if (problem.isPaged && !problem.isCausal)
    byLast = b.let(max(byLast, 1));
  count = b.let(ceilDiv(byLast, n));
  whole =
      problem.isCausal ? b.let(min(byFirst / n, count - 1)) : b.let(count - 1);
  if (!problem.window)
    return;
  first = b.let(max(byFirst - problem.window, 0) / n);
  Expr firstWhole =
      b.let(min(ceilDiv(max(byLast - problem.window, 0), n), whole));
  count = b.let(count - first);
  whole = b.let(whole - firstWhole);
  leading = b.let(max(firstWhole - first, 0));
}

KeyTiles::KeyTiles(KernelBuilder &b, Value lists, Exprs corner)
    : lists(lists), corner(std::move(corner)) {
  count = read(b, 0);
  whole = read(b, 1);
}

Expr KeyTiles::read(KernelBuilder &b, const Expr &position) const {
  return toIndex(
      b, wrap(b, b.load(lists, {corner[0], corner[1], corner[2], position})));
}

Expr KeyTiles::get(KernelBuilder &b, const Expr &position) const {
  if (lists)
    return read(b, kHeader + position);
  if (first == 0)
    return position;
  Expr turned = position + leading;
  return b.let(first + turned - count * min(max(turned + 1 - count, 0), 1));
}

//===----------------------------------------------------------------------===//
// Marks
//===----------------------------------------------------------------------===//

/// The highest level that still hides a key, as long as its row sees another.
static double getHighestFill(const Problem &problem) {
  bool isHalf = problem.element.isF16() ||
                llvm::any_of(problem.operands, [](const ScoreOperand &operand) {
                  return operand.isMask && operand.element.isF16();
                });
  return isHalf ? -65504 : -1e30;
}

/// Whether no mask can hide a key but by minus infinity.
static bool hasOnlyInfiniteFills(const Problem &problem) {
  return !problem.operands[problem.roles.inputs.size()].element.isFloat() &&
         getFill(problem.op) == -kInfinity;
}

namespace {
/// Marks one row of one tile, with a team of adjacent threads.
struct Marker {
  Marker(const Problem &problem, int64_t n) : problem(problem), n(n) {
    lanes = std::gcd(problem.dims.keys.getKnownFactor(), kVectorBytes);
    for (const ScoreOperand &operand : problem.operands)
      if (operand.isMask)
        lanes = std::min(lanes,
                         2 * kVectorBytes / getElementBytes(operand.element));
    team = std::min(n / lanes, kWarpThreads);
  }

  Scalars loadLevels(KernelBuilder &b, ArrayRef<Expr> index) const;
  /// All members of the team get the marks, as an i32.
  Scalar mark(KernelBuilder &b, ArrayRef<Expr> row, const Expr &tile) const;

  const Problem &problem;
  int64_t n, lanes, team;
};
} // namespace

Scalars Marker::loadLevels(KernelBuilder &b, ArrayRef<Expr> index) const {
  Scalars levels(lanes, getFloat(b, 0));
  Scalars fills(lanes, getFloat(b, getFill(problem.op)));
  for (Value mask : problem.roles.masks) {
    Scalars elements = unpack(b, b.load(mask, index, lanes));
    for (auto [level, fill, element] :
         llvm::zip_equal(levels, fills, elements)) {
      if (element.isFloat())
        level = fill = element.castTo(b.getF32Type());
      else // To replace a score by zero is not to leave it.
        level = select(element, level, select(fill == 0, 1, fill));
    }
  }
  return levels;
}

Scalar Marker::mark(KernelBuilder &b, ArrayRef<Expr> row,
                    const Expr &tile) const {
  Expr keys = problem.dims.keys, member = b.let(b.getThread() % team);
  Scalars levels;
  for (int64_t first = 0; first < n / lanes; first += team) {
    Expr vector = tile * (n / lanes) + first + member;
    if (!keys.isMultipleOf(n))
      vector = b.let(min(vector, keys / lanes - 1));
    levels.append(
        loadLevels(b, {row[0], row[1], row[2], vector * lanes + Expr::lane()}));
  }
  Scalar least = levels.front(), most = least;
  for (const Scalar &level : llvm::drop_begin(levels)) {
    least = min(least, level);
    most = max(most, level);
  }

  // A NaN gets all marks but the last.
  double fill = getHighestFill(problem);
  Scalar none = toInteger(b, 0);
  Scalar marks = select((least == 0) & (most == 0), none, kIsNotZero) |
                 select(most == -kInfinity, none, kIsNotMinusInfinity) |
                 select(most <= fill, none, kIsAboveFill) |
                 select(most > fill / 2, kIsFarAboveFill, none);
  for (int32_t distance = 1; distance < team; distance *= 2)
    marks = marks |
            wrap(b, gpu::ShuffleOp::create(b, marks.getValue(), distance,
                                           kWarpThreads, gpu::ShuffleMode::XOR)
                        .getShuffleResult());
  return marks;
}

/// Builds the kernel that fills `marks`, which has the dims [batch, heads,
/// tiles of queries, tiles of keys, m]. Rows beyond the end repeat the last.
static void markRows(const Problem &problem, int64_t n, Value marks) {
  Marker marker(problem, n);
  ArrayRef<Expr> shape = cast<BufferType>(marks.getType()).getShape();
  int64_t teams = kThreads / marker.team;
  KernelBuilder b(problem.op, {ceilDiv(product(shape), teams), kThreads});
  Expr own = b.getBlock() * teams + b.getThread() / marker.team;
  Exprs at = b.let(delinearize(b.let(min(own, product(shape) - 1)), shape));
  Expr row = b.let(min(at[2] * shape[4] + at[4], problem.dims.queries - 1));
  Scalar found = marker.mark(b, {at[0], at[1], row}, at[3]);
  b.when(b.both(b.equal(b.getThread() % marker.team, 0),
                b.less(own, product(shape))),
         [&] { b.store(found.castTo(b.getI8Type()).getValue(), marks, at); });
}

//===----------------------------------------------------------------------===//
// Lists
//===----------------------------------------------------------------------===//

namespace {
/// The kernel that has one block for each list.
class Lister {
public:
  /// Without `rowMarks`, the masks have one row, which this kernel marks.
  Lister(const Problem &problem, int64_t m, int64_t n, Value rowMarks,
         Value lists)
      : problem(problem), m(m), n(n), rowMarks(rowMarks), lists(lists),
        shape(cast<BufferType>(lists.getType()).getShape().drop_back()),
        b(problem.op, {product(shape), kThreads}) {}

  void build();

private:
  void share(const Expr &count, function_ref<void(const Expr &)> body);
  /// Folds the integers for the numbers below `count`, starting from 0.
  Scalar fold(const Expr &count,
              function_ref<Scalar(const Scalar &, const Expr &)> step);
  void markTiles(const Expr &count);
  Scalar findLiveMark(const Expr &seenByAll);
  void store(const Scalar &value, const Expr &position) {
    b.store(value.getValue(), lists, {at[0], at[1], at[2], position});
  }

  const Problem &problem;
  int64_t m, n;
  Value rowMarks, lists, tileMarks;
  Exprs shape, at;
  KernelBuilder b;
};
} // namespace

/// Divides the numbers below `count` among the threads.
void Lister::share(const Expr &count, function_ref<void(const Expr &)> body) {
  b.loop(ceilDiv(count, kThreads), [&](const Expr &round) {
    Expr own = round * kThreads + b.getThread();
    b.when(b.less(own, count), [&] { body(own); });
  });
}

Scalar Lister::fold(const Expr &count,
                    function_ref<Scalar(const Scalar &, const Expr &)> step) {
  auto advance = [&](const Expr &number, ValueRange state) {
    return KernelBuilder::Values{step(wrap(b, state[0]), number).getValue()};
  };
  return wrap(b, b.loop(count, toInteger(b, 0).getValue(), advance).front());
}

void Lister::markTiles(const Expr &count) {
  if (rowMarks)
    return share(count, [&](const Expr &tile) {
      Value rows = b.load(rowMarks, {at[0], at[1], at[2], tile, Expr::lane()},
                          kVectorBytes);
      for (int64_t first = kVectorBytes; first < m; first += kVectorBytes)
        rows = arith::OrIOp::create(
            b, rows,
            b.load(rowMarks, {at[0], at[1], at[2], tile, first + Expr::lane()},
                   kVectorBytes));
      Scalar marks = wrap(
          b, vector::ReductionOp::create(b, vector::CombiningKind::OR, rows));
      b.store(marks.castTo(b.getI32Type()).getValue(), tileMarks, {tile});
    });

  Marker marker(problem, n);
  int64_t teams = kThreads / marker.team;
  b.loop(ceilDiv(count, teams), [&](const Expr &round) {
    Expr tile = round * teams + b.getThread() / marker.team;
    Scalar marks =
        marker.mark(b, {at[0], at[1], 0}, b.let(min(tile, count - 1)));
    b.when(b.both(b.equal(b.getThread() % marker.team, 0), b.less(tile, count)),
           [&] { b.store(marks.getValue(), tileMarks, {tile}); });
  });
}

/// The mark of the tiles that must be visited. Those at a finite fill need not
/// be if each row is far above it, in one of the first `seenByAll` tiles.
Scalar Lister::findLiveMark(const Expr &seenByAll) {
  Scalar cautious = toInteger(b, kIsNotMinusInfinity);
  Scalar bold = toInteger(b, kIsAboveFill);
  // The inputs of the region may hide just the keys that the masks leave.
  if (hasOnlyInfiniteFills(problem) || !problem.roles.inputs.empty())
    return cautious;
  auto seesNothing = [&](function_ref<Value(const Expr &)> loadMarks) {
    Scalar all = fold(seenByAll, [&](const Scalar &marks, const Expr &tile) {
      return marks | wrap(b, loadMarks(tile)).castTo(b.getI32Type());
    });
    return (all & kIsFarAboveFill) == 0;
  };
  if (!rowMarks)
    return select(seesNothing([&](const Expr &tile) {
                    return b.load(tileMarks, {tile});
                  }),
                  cautious, bold);

  Value live = b.allocate({1}, b.getI32Type());
  b.when(b.equal(b.getThread(), 0),
         [&] { b.store(bold.getValue(), live, {0}); });
  b.sync(Scope::Block);
  share(m, [&](const Expr &row) {
    Scalar isBlind = seesNothing([&](const Expr &tile) {
      return b.load(rowMarks, {at[0], at[1], at[2], tile, row});
    });
    b.when(isBlind.getValue(),
           [&] { b.store(cautious.getValue(), live, {0}); });
  });
  b.sync(Scope::Block);
  return wrap(b, b.load(live, {0}));
}

void Lister::build() {
  Expr keys = problem.dims.keys;
  tileMarks = b.allocate({ceilDiv(keys, n).getConstant().value_or(kMaxTiles)},
                         b.getI32Type());
  at = b.let(delinearize(b.getBlock(), shape));
  KeyTiles all(b, problem, Sequence(b, b.getScope(), problem.op, 0), at[2] * m,
               m, n);
  markTiles(all.count);
  b.sync(Scope::Block);
  Scalar live = findLiveMark(problem.isCausal ? all.whole : all.count);

  // One sum counts both kinds of tiles: whole ones in its low half.
  constexpr int64_t kEdge = 1 << 16;
  Expr inside =
      problem.isCausal || !keys.isMultipleOf(n) ? all.whole : all.count;
  auto getKind = [&](const Expr &tile) {
    Scalar marks = wrap(b, b.load(tileMarks, {tile}));
    Scalar isWhole =
        ((marks & kIsNotZero) == 0) & wrap(b, b.less(tile, inside));
    return select((marks & live) == 0, 0,
                  select(isWhole, marks.constant(1), kEdge));
  };
  auto countBefore = [&](const Expr &end) {
    Scalar sum = fold(end, [&](const Scalar &before, const Expr &tile) {
      return before + getKind(tile);
    });
    return std::pair(sum & (kEdge - 1), sum >> 16);
  };
  share(all.count, [&](const Expr &tile) {
    auto [whole, edges] = countBefore(all.count);
    auto [wholeBefore, edgesBefore] = countBefore(tile);
    Scalar kind = getKind(tile);
    Scalar position = select(kind == 1, wholeBefore, whole + edgesBefore);
    Scalar isFirst = wrap(b, b.equal(tile, 0)), count = max(whole + edges, 1);
    // If all are hidden, the first tile is visited, to find that out.
    b.when(((kind != 0) | (isFirst & (whole + edges == 0))).getValue(),
           [&] { store(toInteger(b, tile), kHeader + toIndex(b, position)); });
    b.when(isFirst.getValue(), [&] {
      store(count, 0);
      store(min(whole, count - 1), 1);
    });
  });
}

//===----------------------------------------------------------------------===//
// Survey
//===----------------------------------------------------------------------===//

Survey::Survey(const Problem &problem, int64_t m, int64_t n) {
  ImplicitLocOpBuilder b(problem.op.getLoc(), problem.op);
  Exprs masks = problem.getMaskShape();
  bool hasRows = masks[2] != 1;
  Expr queryTiles =
      hasRows || problem.isCausal ? ceilDiv(problem.dims.queries, m) : 1;
  Expr keyTiles = ceilDiv(problem.dims.keys, n);
  Value marks;
  if (hasRows) {
    marks = ScratchOp::create(
        b, BufferType::get({masks[0], masks[1], queryTiles, keyTiles, m},
                           b.getI8Type()));
    markRows(problem, n, marks);
  }
  lists = ScratchOp::create(
      b, BufferType::get({masks[0], masks[1], queryTiles, kHeader + keyTiles},
                         b.getI32Type()));
  Lister(problem, m, n, marks, lists).build();
}

bool Survey::isPossible(const Problem &problem, int64_t n) {
  auto isTooPrecise = [](const ScoreOperand &operand) {
    return operand.element.isF64();
  };
  int64_t tiles = ceilDiv(problem.dims.keys, n).getConstant().value_or(2);
  return problem.getMaskShape().back() != 1 && !problem.hasCache &&
         llvm::none_of(problem.operands, isTooPrecise) &&
         llvm::isPowerOf2_64(n) && tiles >= 2 && tiles <= kMaxTiles;
}

void Survey::addGuards(const Problem &problem, int64_t n,
                       SmallVectorImpl<Guard> &guards) {
  if (!problem.dims.keys.getConstant())
    guards.push_back({problem.dims.keys, Relation::AtMost, kMaxTiles * n});
}

Expr Survey::getTime(const Problem &problem) {
  Exprs shape = problem.getMaskShape();
  int64_t bytes = 0;
  for (const ScoreOperand &operand : problem.operands)
    bytes += operand.isMask ? getElementBytes(operand.element) : 0;
  return getMemoryTime(product(shape) * bytes) +
         kLaunchNanoseconds * (shape[2] == 1 ? 1 : 2);
}

/// Floats that differ between heads are taken to be a bias, which hides
/// nothing.
static bool isBias(const Problem &problem) {
  return problem.operands.back().element.isFloat() &&
         problem.operands.back().shape[1] != 1;
}

/// A mask of one row is taken to be padding, and any other to be a triangle or
/// a band.
Expr Survey::guessVisits(const Problem &problem, const Expr &tiles) {
  if (isBias(problem))
    return tiles;
  bool isPadding = problem.getMaskShape()[2] == 1;
  return min(tiles * (isPadding ? 3 : 2) / 4 + 1, tiles);
}

Expr Survey::guessEdges(const Problem &problem, const Expr &visits) {
  if (isBias(problem))
    return visits;
  return min(visits, problem.getMaskShape()[2] == 1 ? 1 : 3);
}

KeyTiles Survey::read(KernelBuilder &b, const Expr &batch, const Expr &head,
                      const Expr &queryTile) const {
  Exprs corner = {batch, head, queryTile};
  for (auto [index, dim] :
       llvm::zip(corner, cast<BufferType>(lists.getType()).getShape()))
    if (dim == 1)
      index = 0;
  return {b, lists, corner};
}
