//===- WarpInstructions.cpp - What a warp does together -------------------===//
//
// In the fragments of these instructions, lane 4g + t holds word t of row g of
// a matrix of 8 rows and 16 bytes.
//
//===----------------------------------------------------------------------===//

#include "Simulator/Machine/Cluster.h"
#include "Simulator/Machine/Factors.h"
#include "Simulator/Machine/Instructions.h"

#include <cmath>
#include <cstring>

using namespace hidet::sim;

template <typename Operands>
using Lanes = std::array<Operands *, kWarpSize>;

template <typename Operands>
static void collect(
    llvm::StringRef instruction, Operands &operands,
    std::type_identity_t<llvm::function_ref<void(Lanes<Operands> &)>> action) {
  Cluster::get().collect<Operands, kWarpSize>(instruction, operands, action);
}

static void requireFullMask(const char *instruction, uint32_t mask) {
  if (mask != ~0u)
    fault("{0} with the mask {1:x} is unsupported; only whole warps are "
          "simulated",
          instruction, mask);
}

static void syncWarp(uint32_t mask) {
  requireFullMask("bar.warp.sync", mask);
  Cluster &cluster = Cluster::get();
  Team &warp = cluster.getWarp();
  cluster.meet(warp.meeting, warp.live, "bar.warp.sync");
}

//===----------------------------------------------------------------------===//
// shfl
//===----------------------------------------------------------------------===//

/// `control` holds the last lane of a segment, and from bit 8 on the mask of
/// the lane bits that number the segments.
static int getSourceLane(Shuffle kind, int lane, int offset, int control) {
  int segmentMask = control >> 8 & 31, first = lane & segmentMask;
  int bound = first | (control & 31 & ~segmentMask);
  if (kind == Shuffle::Up)
    return lane - offset >= bound ? lane - offset : lane;
  int source = kind == Shuffle::Down        ? lane + offset
               : kind == Shuffle::Butterfly ? lane ^ offset
                                            : first | (offset & ~segmentMask);
  return source <= bound ? source : lane;
}

static uint32_t shuffle(Shuffle kind, uint32_t mask, uint32_t value,
                        uint32_t offset, uint32_t control) {
  requireFullMask("shfl.sync", mask);
  struct Operands {
    uint32_t value;
    int source;
    uint32_t result;
  };
  int lane = int(Cluster::get().getThread().index % kWarpSize);
  Operands own = {value,
                  getSourceLane(kind, lane, int(offset % 32), int(control)), 0};
  collect("shfl.sync", own, [](Lanes<Operands> &lanes) {
    for (Operands *operands : lanes)
      operands->result = lanes[operands->source]->value;
  });
  return own.result;
}

//===----------------------------------------------------------------------===//
// ldmatrix and stmatrix. Lane 8m + r has the address of row r of matrix m.
//===----------------------------------------------------------------------===//

namespace {
struct MatrixOperands {
  uint32_t address;
  /// For each matrix, two elements.
  std::array<std::array<uint16_t, 2>, 4> registers;
};
} // namespace

static uint16_t &getElement(Lanes<MatrixOperands> &lanes, unsigned matrix,
                            unsigned row, unsigned column, bool transposes) {
  if (transposes)
    std::swap(row, column);
  return lanes[4 * row + column / 2]->registers[matrix][column % 2];
}

static Words loadMatrices(uint32_t address, uint32_t count,
                          uint32_t transposes) {
  MatrixOperands own = {address, {}};
  collect("ldmatrix", own, [&](Lanes<MatrixOperands> &lanes) {
    SharedMemory &shared = Cluster::get().getBlock().shared;
    for (unsigned lane = 0; lane < 8 * count; ++lane) {
      const char *row = shared.read({"ldmatrix", lanes[lane]->address, 16});
      for (size_t column = 0; column < 8; ++column)
        std::memcpy(&getElement(lanes, lane / 8, lane % 8, column, transposes),
                    row + 2 * column, 2);
    }
  });
  return std::bit_cast<Words>(own.registers);
}

static void storeMatrices(uint32_t address, uint32_t count, uint32_t transposes,
                          Words registers) {
  MatrixOperands own = {address,
                        std::bit_cast<decltype(own.registers)>(registers)};
  collect("stmatrix", own, [&](Lanes<MatrixOperands> &lanes) {
    Thread &thread = Cluster::get().getThread();
    for (unsigned lane = 0; lane < 8 * count; ++lane) {
      char *row = thread.block->shared.write(
          {"stmatrix", lanes[lane]->address, 16}, thread.index);
      for (size_t column = 0; column < 8; ++column)
        std::memcpy(row + 2 * column,
                    &getElement(lanes, lane / 8, lane % 8, column, transposes),
                    2);
    }
  });
}

//===----------------------------------------------------------------------===//
// mma.sync, m16n8k16 or m16n8k8: either way, 8 words along K
//===----------------------------------------------------------------------===//

namespace {
struct MmaOperands {
  /// Rows g and g + 8 of word t, then of word t + 4.
  Words a;
  /// Column g of words t and t + 4.
  Words b;
  /// Columns 2t and 2t + 1 of row g, then of row g + 8.
  Floats c;
};
} // namespace

static void multiplyFragments(Lanes<MmaOperands> &lanes, Factor factor) {
  for (unsigned element = 0; element < getElementsPerWord(factor); ++element) {
    // By word, and by g or t: what lines up with the four accumulators.
    Floats rows[8][8], columns[8][4];
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      unsigned g = lane / 4, t = lane % 4;
      Floats a = decode(lanes[lane]->a, factor, element);
      Floats b = decode(lanes[lane]->b, factor, element);
      for (unsigned half = 0; half < 2; ++half) {
        float upper = a[2 * half], lower = a[2 * half + 1];
        rows[t + 4 * half][g] = Floats{upper, upper, lower, lower};
        Floats &column = columns[t + 4 * half][g / 2];
        column[g % 2] = b[half];
        column[g % 2 + 2] = b[half];
      }
    }
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      Floats sum = {};
      for (unsigned word = 0; word < 8; ++word)
        sum += rows[word][lane / 4] * columns[word][lane % 4];
      lanes[lane]->c += sum;
    }
  }
}

static Floats multiply(Factor factor, Words a, Words b, Floats c) {
  MmaOperands own = {a, b, c};
  collect("mma.sync", own,
          [&](Lanes<MmaOperands> &lanes) { multiplyFragments(lanes, factor); });
  return own.c;
}

using Doubles = double __attribute__((vector_size(16)));

/// m8n8k4. Lane 4g + t has element t of row g of A and of column g of B, and
/// the sums of columns 2t and 2t + 1 of row g.
static Doubles multiplyDoubles(double a, double b, double first,
                               double second) {
  struct Operands {
    double a, b;
    std::array<double, 2> sums;
  } own = {a, b, {first, second}};
  collect("mma.sync", own, [](Lanes<Operands> &lanes) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      unsigned column = lane % 4 * 2;
      for (double &sum : lanes[lane]->sums) {
        for (unsigned k = 0; k < 4; ++k)
          sum = std::fma(lanes[lane / 4 * 4 + k]->a, lanes[column * 4 + k]->b,
                         sum);
        ++column;
      }
    }
  });
  return Doubles{own.sums[0], own.sums[1]};
}

SymbolTable hidet::sim::getWarpInstructions() {
  return {{"bar.warp", syncWarp},     {"shfl", shuffle},
          {"ldmatrix", loadMatrices}, {"stmatrix", storeMatrices},
          {"mma", multiply},          {"mma.f64", multiplyDoubles}};
}
