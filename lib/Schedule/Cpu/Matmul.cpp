//===- Matmul.cpp - Matmul and convolution on a CPU -----------------------===//
//
// A *tile* of the result stays in registers while K advances: each step loads a
// few vectors of B and multiplies them by one element of each row of A. The
// tiles below one another use the same *panel* of B. A block does this:
//
//   for each chunk of K:
//     pack the block's rows of A
//     for each of its panels:
//       pack the panel of B
//       for each of its tiles:
//         add the chunk's products, and after the last apply the epilogue
//
// Packing copies an operand, through its prologue, to f32 in the order of use.
// It is left out where the operand already has that form.
//
// The sums reach the epilogue through the first-level cache, so that its code
// is needed once, not once for each register.
//
// In a grouped product, the rows of a block are a strip of one group.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Cpu/BlockBuilder.h"
#include "Schedule/Cpu/Templates.h"
#include "Schedule/Matmul/Groups.h"
#include "Support/HostVectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::schedule::cpu;
using namespace hidet::task;
using namespace mlir;

namespace {

struct Knobs {
  int64_t lanes;
  /// The rows and columns of a tile.
  int64_t m, n;
  /// The length of a chunk of K.
  int64_t depth;
  /// The most tiles that a block has down and across.
  int64_t tiles, panels;
  int64_t packA, packB;

  KnobFields getFields() {
    return {{"lanes", &lanes},  {"m", &m},         {"n", &n},
            {"depth", &depth},  {"tiles", &tiles}, {"panels", &panels},
            {"pack_a", &packA}, {"pack_b", &packB}};
  }
};

/// Cuts the result into blocks that are as large as the knobs allow, but enough
/// to give all threads the same share.
struct Partition {
  template <typename Let>
  Partition(const Problem &problem, const Knobs &knobs, Let let)
      : tiles(let(ceilDiv(problem.m, knobs.m))),
        panels(let(ceilDiv(problem.n, knobs.n))) {
    Expr threads = Expr::processors(), batch = product(problem.batch);
    Expr strips =
        let(problem.ends ? StripTable::getMost(problem, knobs.tiles * knobs.m)
                         : batch * ceilDiv(tiles, knobs.tiles));
    across = panels == 1 ? 1
                         : let(min(panels, max(ceilDiv(panels, knobs.panels),
                                               ceilDiv(threads, strips))));
    if (problem.ends) {
      down = strips;
      return;
    }
    Expr slots = let(ceilDiv(strips * across, threads)) * threads;
    // Where an eighth of the slots would stay empty, as with 12 panels on 16
    // threads, blocks of a third the height fill them better.
    Expr columns = batch * across;
    if (!knobs.packB && columns != 1)
      slots = slots * (1 + 2 * let(min(slots % columns * 8 / slots, 1)));
    down = tiles == 1 ? 1 : let(min(tiles, slots / columns));
  }

  Expr tiles, panels;
  /// The blocks of one product.
  Expr down, across;
};

struct Range {
  Expr first, count;
};

/// The walk over a tile of `operand` that reads whole vectors, if any does. The
/// last two dims of the operand are the tile's.
Walk chooseWalk(const Operand &operand, int64_t limit) {
  unsigned rank = cast<BufferType>(operand.buffer.getType()).getShape().size();
  int64_t along = getAdjacentLanes(operand.buffer, rank - 1, limit);
  int64_t down = getAdjacentLanes(operand.buffer, rank - 2, limit);
  return along == 1 && down > 1 ? Walk{down, true} : Walk{along, false};
}

/// The longest run along K in which to pack A. Several registers at a time
/// share the arithmetic that finds a convolution's tap.
int64_t getPackingRun(const Problem &problem, int64_t lanes) {
  int64_t limit = std::gcd(problem.k.getKnownFactor(), 4 * lanes);
  return std::max(
      getAdjacentLanes(problem.a.buffer, problem.batch.size() + 1, limit),
      lanes);
}

/// Whether B can be read in whole panels of `width`. Past its last column, that
/// holds if each row of a panel is an aligned run in a buffer of whole runs.
bool hasWholePanels(const Problem &problem, int64_t width) {
  if (problem.n.isMultipleOf(width))
    return true;
  std::optional<View> view = getView(problem.b.buffer);
  if (!view || !product(view->base.getType().getShape()).isMultipleOf(width))
    return false;
  Exprs index = makeVariables(problem.b.getBatch().size() + 2);
  index.back() = index.back() * width + Expr::lane();
  Expr offset = view->offset.substituteVariables(index);
  return offset.substituteLane(0).isMultipleOf(width) &&
         areAdjacent(offset, 0, width);
}

class Kernel {
public:
  Kernel(const Problem &problem, const Knobs &knobs)
      : problem(problem), knobs(knobs), vectors(knobs.n / knobs.lanes),
        chunks(max(ceilDiv(problem.k, knobs.depth), 1)),
        strips(problem.ends ? std::make_optional<StripTable>(
                                  problem, knobs.tiles * knobs.m, /*threads=*/1)
                            : std::nullopt),
        b(problem.op, countBlocks(problem, knobs)), height(problem.m) {
    Partition partition(problem, knobs,
                        [&](const Expr &expr) { return b.let(expr); });
    Exprs grid = problem.batch;
    grid.append({partition.across, partition.down});
    batch = b.let(delinearize(b.getBlock(), grid));
    down = batch.pop_back_val();
    if (!strips)
      tiles = getShare(partition.tiles, partition.down, down);
    panels = getShare(partition.panels, partition.across, batch.pop_back_val());

    Type f32 = b.getF32Type();
    // The extra cache line keeps the rows in different sets of the cache.
    if (knobs.packA)
      packedA = b.allocateLocal({knobs.tiles * knobs.m, knobs.depth + 16}, f32);
    if (knobs.packB)
      packedB = b.allocateLocal({knobs.depth, knobs.n}, f32);
    int64_t kept = chunks == 1 ? 1 : knobs.panels * knobs.tiles;
    sums = b.allocateLocal({kept, knobs.m, knobs.n}, f32);
  }

  void build() {
    if (!strips)
      return computeBlock();
    b.when(b.less(down, strips->loadCount(b)), [&] {
      StripTable::Strip strip = strips->load(b, down);
      group = {strip.group};
      firstRow = strip.row;
      height = b.let(min(strip.end - strip.row, knobs.tiles * knobs.m));
      tiles = {0, b.let(ceilDiv(height, knobs.m))};
      computeBlock();
    });
  }

private:
  void computeBlock() {
    b.loop(chunks, [&](const Expr &chunk) {
      Range k{chunk * knobs.depth,
              b.getPieceSize(problem.k, chunk, knobs.depth)};
      if (knobs.packA)
        packA(k);
      b.loop(panels.count, [&](const Expr &panel) {
        if (knobs.packB)
          packB(k, panel);
        b.loop(tiles.count, [&](const Expr &tile) {
          multiply(k, panel, tile);
          b.when(b.less(chunks - 1, chunk + 1), [&] { finish(panel, tile); });
        });
      });
    });
  }

  static Expr countBlocks(const Problem &problem, const Knobs &knobs) {
    Partition partition(problem, knobs, std::identity());
    return product(problem.batch) * partition.down * partition.across;
  }

  Range getShare(const Expr &total, const Expr &parts, const Expr &part) {
    if (parts == 1)
      return {0, total};
    Expr first = b.let(total * part / parts);
    return {first, b.let(total * (part + 1) / parts - first)};
  }

  Expr getColumn(const Expr &panel) { return (panels.first + panel) * knobs.n; }
  Expr getWidth(const Expr &panel) {
    return b.getPieceSize(problem.n, panels.first + panel, knobs.n);
  }
  Exprs locateSum(const Expr &panel, const Expr &tile, const Expr &row,
                  const Expr &column) {
    return {chunks == 1 ? 0 : panel * knobs.tiles + tile, row, column};
  }

  Value read(const Operand &operand, const Expr &row, const Expr &k,
             Lanes lanes = std::nullopt) {
    Exprs index = operand.isA ? operand.at(batch, firstRow + row, k)
                              : operand.at(strips ? group : batch, row, k);
    return b.convert(b.load(operand.buffer, index, lanes), b.getF32Type());
  }

  /// Products past an edge are dropped, but subnormal garbage could be slow.
  void clear(Value packed, const Range &rows, int64_t columns) {
    b.loop(rows.count, [&](const Expr &row) {
      b.forVectors(columns, knobs.lanes, [&](const Expr &column, Lanes) {
        b.store(b.getZeros(knobs.lanes), packed, {rows.first + row, column});
      });
    });
  }

  void pack(Value packed, const Operand &operand, const Range &rows,
            const Range &columns, int64_t run) {
    b.moveTile(
        rows.count, columns.count, chooseWalk(operand, run),
        [&](const Expr &i, const Expr &j, Lanes lanes) {
          Expr row = rows.first + i, column = columns.first + j;
          return operand.isA ? read(operand, row, column, lanes)
                             : read(operand, column, row, lanes);
        },
        [&](Value value, const Expr &i, const Expr &j) {
          b.store(value, packed, {i, j});
        });
  }

  void packA(const Range &k) {
    Range rows{tiles.first * knobs.m, tiles.count * knobs.m};
    if (!height.isMultipleOf(knobs.m)) {
      Expr inside = b.let(min(rows.count, height - rows.first));
      clear(packedA, {inside, rows.count - inside}, knobs.depth);
      rows.count = inside;
    }
    pack(packedA, problem.a, rows, k,
         std::gcd(getPackingRun(problem, knobs.lanes), knobs.depth));
  }

  void packB(const Range &k, const Expr &panel) {
    Expr width = getWidth(panel);
    b.when(b.less(width, knobs.n),
           [&] { clear(packedB, {0, k.count}, knobs.n); });
    pack(packedB, problem.b, k, {getColumn(panel), width}, knobs.lanes);
  }

  Expr getLanes(int64_t vector) const {
    return vector * knobs.lanes + Expr::lane();
  }

  /// The innermost loop, which takes nearly all the time.
  void multiply(const Range &k, const Expr &panel, const Expr &tile) {
    SmallVector<Exprs> places;
    Exprs rows;
    for (int64_t i : llvm::seq(knobs.m)) {
      Expr row = (tiles.first + tile) * knobs.m + i;
      rows.push_back(knobs.packA ? tile * knobs.m + i
                                 : b.clamp(row, height, knobs.m));
      for (int64_t j : llvm::seq(vectors))
        places.push_back(locateSum(panel, tile, i, getLanes(j)));
    }

    KernelBuilder::Values initial(places.size(), b.getZeros(knobs.lanes));
    if (chunks != 1) {
      Value isFirst = b.equal(k.first, 0);
      for (auto [sum, place] : llvm::zip_equal(initial, places))
        sum = arith::SelectOp::create(b, isFirst, sum,
                                      b.load(sums, place, knobs.lanes));
    }

    auto addStep = [&](const Expr &step, ValueRange carried) {
      KernelBuilder::Values right, next;
      for (int64_t j : llvm::seq(vectors))
        right.push_back(knobs.packB
                            ? b.load(packedB, {step, getLanes(j)}, knobs.lanes)
                            : read(problem.b, getColumn(panel) + getLanes(j),
                                   k.first + step, knobs.lanes));
      for (const Expr &row : rows) {
        Value left = knobs.packA ? b.load(packedA, {row, step})
                                 : read(problem.a, row, k.first + step);
        left = vector::BroadcastOp::create(b, right.front().getType(), left);
        for (Value factor : right)
          next.push_back(
              math::FmaOp::create(b, left, factor, carried[next.size()]));
      }
      return next;
    };
    KernelBuilder::Values results = b.loop(k.count, initial, addStep);
    for (auto [sum, place] : llvm::zip_equal(results, places))
      b.store(sum, sums, place);
  }

  void finish(const Expr &panel, const Expr &tile) {
    Expr rows = b.getPieceSize(height, tiles.first + tile, knobs.m);
    b.moveTile(
        rows, getWidth(panel), {knobs.lanes, /*isTransposed=*/false},
        [&](const Expr &i, const Expr &j, Lanes lanes) {
          return b.load(sums, locateSum(panel, tile, i, j), lanes);
        },
        [&](Value sum, const Expr &i, const Expr &j) {
          Exprs index = batch;
          index.append({firstRow + (tiles.first + tile) * knobs.m + i,
                        getColumn(panel) + j});
          b.store(b.convert(sum, problem.getResultType()),
                  MatmulOp(problem.op).getC(), index);
        });
  }

  const Problem &problem;
  const Knobs &knobs;
  /// In a row of a tile.
  int64_t vectors;
  Expr chunks;
  std::optional<StripTable> strips;
  BlockBuilder b;
  /// The rows that tiles are counted in: all, or those of a strip.
  Expr firstRow, height;
  /// What this block computes.
  Exprs batch, group;
  Expr down;
  Range tiles, panels;
  Value packedA, packedB, sums;
};

/// The schedules for one problem at one width of vectors, and their costs.
class Planner {
public:
  Planner(const Problem &problem, int64_t lanes)
      : problem(problem), lanes(lanes), walkA(chooseWalk(problem.a, lanes)),
        walkB(chooseWalk(problem.b, lanes)),
        unit(getStrideAlongK(problem.a) == 1 ? lanes
                                             : getPackingRun(problem, lanes)),
        strideB(getStrideAlongK(problem.b)),
        isReadyA(getStrideAlongK(problem.a) == 1),
        isReadyB(strideB <= HostVectors::get().getPanelWidth()) {}

  void propose(std::vector<std::pair<Knobs, Expr>> &space) const {
    int64_t registers = HostVectors::get().registers;
    int64_t rows = problem.m.getConstant().value_or(INT64_MAX);
    int64_t columns = problem.n.getConstant().value_or(INT64_MAX);
    for (int64_t vectors : llvm::seq_inclusive<int64_t>(1, registers / 8)) {
      int64_t n = vectors * lanes;
      // The sums share the registers with a row of B and an element of A.
      int64_t most = std::min<int64_t>((registers - 1) / vectors - 1, 8);
      if (n - lanes >= columns)
        break;
      bool mayReadB = hasWholePanels(problem, n) && walkB.lanes == lanes &&
                      !walkB.isTransposed;
      for (int64_t m : llvm::seq_inclusive<int64_t>(1, std::min(most, rows)))
        for (bool packB : {false, true})
          if (packB ? !mayReadB || !isReadyB : mayReadB)
            addBlockings({.lanes = lanes,
                          .m = m,
                          .n = n,
                          .packA = !isReadyA,
                          .packB = packB},
                         space);
    }
  }

private:
  /// Of an operand that is f32 in memory; huge for any other.
  int64_t getStrideAlongK(const Operand &operand) const {
    std::optional<View> view = getView(operand.buffer);
    std::optional<Expr> stride;
    if (view && problem.element.isF32())
      stride = view->getStride(operand.getBatch().size() + operand.isA);
    return stride.value_or(INT64_MAX).getConstant().value_or(INT64_MAX);
  }

  /// The default fits a second-level cache of 512 KiB. Only a measurement can
  /// tell whether the others are better.
  void addBlockings(Knobs knobs,
                    std::vector<std::pair<Knobs, Expr>> &space) const {
    struct Blocking {
      int64_t rows, columns, depth, percent;
    };
    for (Blocking blocking : {Blocking{144, 256, 384, 100},
                              {144, 512, 128, 102},
                              {72, 256, 1024, 103}}) {
      int64_t k = problem.k.getConstant().value_or(blocking.depth);
      int64_t chunks = llvm::divideCeilSigned(k, blocking.depth);
      knobs.depth = llvm::divideCeilSigned(k, chunks * unit) * unit;
      knobs.tiles = blocking.rows / knobs.m;
      // Only a packed A gains from more panels, and more blocks balance better.
      knobs.panels = blocking.columns / (knobs.packA ? 1 : 4) / knobs.n;
      knobs.panels = std::max<int64_t>(knobs.panels, 1);
      space.emplace_back(knobs, getCycles(knobs) * blocking.percent / 100);
    }
  }

  /// In sixteenths of a cycle for each element.
  static int64_t getPackingTime(const Walk &walk) {
    return walk.isTransposed ? 96 / walk.lanes : 48 / walk.lanes;
  }

  Expr getCycles(const Knobs &knobs) const {
    // A core starts two FMAs and two loads in a cycle, and an FMA takes four.
    int64_t vectors = knobs.n / lanes, sums = knobs.m * vectors;
    int64_t step = 8 * std::max<int64_t>({sums, knobs.m + vectors, 8}) +
                   2 * knobs.m + 4 * vectors;
    if (!knobs.packB && !isReadyB)
      step += knobs.n * getPackingTime(walkB);
    else if (!knobs.packB && strideB != knobs.n)
      step += step / 8; // A panel with gaps streams from memory more slowly.
    auto countStrips = [&](int64_t height) {
      return problem.ends ? StripTable::getLikely(problem, height)
                          : ceilDiv(problem.m, height);
    };
    Expr tiles = countStrips(knobs.m);
    Expr panels = ceilDiv(problem.n, knobs.n);
    Expr time = tiles * panels * (problem.k * step + sums * 64 + 512);
    if (knobs.packA)
      time = time + problem.m * problem.k * ceilDiv(panels, knobs.panels) *
                        getPackingTime(walkA);
    if (knobs.packB)
      time = time + panels * knobs.n * problem.k *
                        countStrips(knobs.tiles * knobs.m) *
                        getPackingTime(walkB);
    return product(problem.batch) * (time / 16);
  }

  const Problem &problem;
  int64_t lanes;
  Walk walkA, walkB;
  /// What divides the length of a chunk.
  int64_t unit;
  int64_t strideB;
  /// Whether packing would gain nothing.
  bool isReadyA, isReadyB;
};

class BlockedTemplate : public CpuTemplate<Knobs> {
  StringRef getName() const override { return "cpu_matmul"; }

  bool takes(AnchorOpInterface anchor) const override {
    auto op = dyn_cast<MatmulOp>(*anchor);
    return op && hasMatmulTemplate(op);
  }

  static Problem describe(AnchorOpInterface anchor) {
    return {cast<MatmulOp>(*anchor), /*isAligned=*/false};
  }

  Space getSpace(AnchorOpInterface anchor) const override {
    Problem problem = describe(anchor);
    Space space;
    Planner(problem, HostVectors::get().lanes).propose(space);
    return space;
  }

  bool isValid(AnchorOpInterface anchor, const Knobs &knobs) const override {
    for (int64_t count :
         {knobs.m, knobs.n, knobs.depth, knobs.tiles, knobs.panels})
      if (count < 1 || count > 2048)
        return false;
    int64_t rows = knobs.m * knobs.tiles, columns = knobs.n * knobs.panels;
    return knobs.lanes > 1 && knobs.n % knobs.lanes == 0 &&
           knobs.depth % knobs.lanes == 0 &&
           knobs.m * knobs.n <= 32 * knobs.lanes &&
           rows * (columns + knobs.depth) + knobs.depth * knobs.n <= 1 << 18 &&
           (knobs.packB || hasWholePanels(describe(anchor), knobs.n));
  }

  void build(AnchorOpInterface anchor, const Knobs &knobs) const override {
    Problem problem = describe(anchor);
    Kernel(problem, knobs).build();
  }
};

} // namespace

bool cpu::hasMatmulTemplate(MatmulOp op) {
  return !Problem::findRefusal(op) &&
         !Problem(op, /*isAligned=*/false).isPaired &&
         !op.getA().getType().getElementType().isF64();
}

const Template &cpu::getMatmulTemplate() {
  static const BlockedTemplate instance;
  return instance;
}
