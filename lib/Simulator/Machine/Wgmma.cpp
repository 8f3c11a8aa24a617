//===- Wgmma.cpp - The warpgroup's matrix product -------------------------===//
//
// A product is computed when it is issued, but its results stay here. In their
// place the threads get tickets: signalling NaNs that name an accumulator and a
// register. The next `wgmma` takes tickets, and the wait that the accumulators
// pass through redeems them. A kernel that reads them any earlier gets NaN.
//
//===----------------------------------------------------------------------===//

#include "Simulator/Machine/Cluster.h"
#include "Simulator/Machine/Factors.h"
#include "Simulator/Machine/Instructions.h"

#include "llvm/ADT/Sequence.h"

using namespace hidet::sim;

static constexpr unsigned kRows = 64, kMaxColumns = 256, kMaxDepth = 16;

/// The registers of each thread.
using Registers = std::array<uint32_t *, kWarpgroupSize>;

static void collect(llvm::StringRef instruction, uint32_t *registers,
                    llvm::function_ref<void(Warpgroup &, Registers &)> action) {
  Cluster &cluster = Cluster::get();
  cluster.collect<uint32_t, kWarpgroupSize>(
      instruction, *registers,
      [&](Registers &all) { action(cluster.getWarpgroup(), all); });
}

//===----------------------------------------------------------------------===//
// Operands in shared memory
//===----------------------------------------------------------------------===//

namespace {
/// A matrix descriptor, in bytes. Operands are made of 16-byte chunks, in atoms
/// of 8 rows of `span` bytes.
struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(getField(bits, 0)), leading(getField(bits, 16)),
        stride(getField(bits, 32)), span(bits >> 62 ? 256 >> (bits >> 62) : 0) {
    if (span == 0 || (bits >> 49 & 7) != 0)
      fault(
          "the wgmma descriptor {0:x} is unsupported: it has no swizzle, or a "
          "base offset",
          bits);
  }

  /// Rows run along K if the operand is K-major, and along M or N otherwise.
  /// `stride` leads to the next 8 rows, and `leading` to the rest of a row.
  uint32_t locate(unsigned row, unsigned chunk) const {
    unsigned byte = chunk * SharedMemory::kChunkBytes;
    return swizzle(start + row / 8 * stride + row % 8 * span +
                       byte / span * leading + byte % span,
                   span);
  }

  static uint32_t getField(uint64_t bits, int position) {
    return (bits >> position & 0x3fff) << 4;
  }

  uint32_t start, leading, stride, span;
};

/// A factor, indexed by K and then by M or N.
struct alignas(Floats) Operand {
  float values[kMaxDepth][kMaxColumns];
};
} // namespace

static unsigned getDepth(Factor factor) {
  return 8 * getElementsPerWord(factor);
}

static void readOperand(Descriptor descriptor, unsigned extent, Factor factor,
                        bool isKMajor, Operand &operand) {
  Cluster &cluster = Cluster::get();
  std::vector<uint32_t> &reads = cluster.getWarpgroup().reads.back();
  unsigned perWord = getElementsPerWord(factor), depth = getDepth(factor);
  unsigned rows = isKMajor ? extent : depth;
  unsigned chunks = (isKMajor ? depth : extent) / (4 * perWord);
  for (unsigned row = 0; row < rows; ++row) {
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      uint32_t address = descriptor.locate(row, chunk);
      Words words = *reinterpret_cast<const Words *>(
          cluster.getBlock().shared.startWgmmaRead(address,
                                                   cluster.getThread().index));
      reads.push_back(address);
      for (unsigned element = 0; element < perWord; ++element) {
        Floats values = decode(words, factor, element);
        for (unsigned word = 0; word < 4; ++word) {
          unsigned along = (4 * chunk + word) * perWord + element;
          (isKMajor ? operand.values[along][row] : operand.values[row][along]) =
              values[word];
        }
      }
    }
  }
}

static void addProduct(const Operand &a, const Operand &b, WgmmaForm form,
                       float *result) {
  unsigned columns = form.n, depth = getDepth(form.factor);
  for (size_t row = 0; row < kRows; ++row) {
    float sums[kMaxColumns] = {};
    for (unsigned k = 0; k < depth; k += 4)
      for (unsigned column = 0; column < columns; ++column)
        sums[column] += a.values[k][row] * b.values[k][column] +
                        a.values[k + 1][row] * b.values[k + 1][column] +
                        a.values[k + 2][row] * b.values[k + 2][column] +
                        a.values[k + 3][row] * b.values[k + 3][column];
    for (unsigned column = 0; column < columns; ++column)
      result[row * columns + column] += sums[column];
  }
}

//===----------------------------------------------------------------------===//
// Accumulators
//===----------------------------------------------------------------------===//

static constexpr uint32_t kTicketTag = 0x7f9d0000, kMaxAccumulators = 256;

static uint32_t makeTicket(size_t accumulator, unsigned index) {
  return kTicketTag | accumulator << 8 | index;
}

static Accumulator *findAccumulator(Warpgroup &group, uint32_t ticket) {
  uint32_t number = (ticket ^ kTicketTag) >> 8;
  return number < group.accumulators.size() ? &group.accumulators[number]
                                            : nullptr;
}

/// The element that slot `index` of a thread stands for.
static float &getElement(Accumulator &accumulator, unsigned thread,
                         unsigned index) {
  size_t row = thread / 32 * 16 + thread % 32 / 4 + index / 2 % 2 * 8;
  size_t column = index / 4 * 8 + thread % 4 * 2 + index % 2;
  return accumulator.values[row * (accumulator.values.size() / kRows) + column];
}

static unsigned getNumRegisters(const Accumulator &accumulator) {
  return accumulator.values.size() / kWarpgroupSize /
         (accumulator.isPacked ? 2 : 1);
}

using Halves = std::array<_Float16, 2>;

static uint32_t getRegister(Accumulator &accumulator, unsigned thread,
                            unsigned index) {
  if (!accumulator.isPacked)
    return std::bit_cast<uint32_t>(getElement(accumulator, thread, index));
  return std::bit_cast<uint32_t>(
      Halves{_Float16(getElement(accumulator, thread, 2 * index)),
             _Float16(getElement(accumulator, thread, 2 * index + 1))});
}

static void setRegister(Accumulator &accumulator, unsigned thread,
                        unsigned index, uint32_t bits) {
  if (!accumulator.isPacked) {
    getElement(accumulator, thread, index) = std::bit_cast<float>(bits);
    return;
  }
  for (unsigned half : {0, 1})
    getElement(accumulator, thread, 2 * index + half) =
        std::bit_cast<Halves>(bits)[half];
}

/// Moves the registers into an accumulator, and leaves tickets.
static Accumulator &hold(Warpgroup &group, Registers &registers,
                         WgmmaForm form) {
  if (!group.isFenced)
    fault(
        "a wgmma takes accumulators from registers with no wgmma.fence before");
  size_t number = llvm::find_if(group.accumulators,
                                [](const Accumulator &candidate) {
                                  return !candidate.isHeld;
                                }) -
                  group.accumulators.begin();
  if (number == kMaxAccumulators)
    fault("the results of {0} wgmmas have not been waited for", number);
  group.accumulators.resize(std::max(group.accumulators.size(), number + 1));
  Accumulator &accumulator = group.accumulators[number];
  accumulator.isHeld = true;
  accumulator.isPacked = form.hasF16Sums;
  accumulator.values.resize(size_t(kRows) * form.n);
  for (auto [thread, own] : llvm::enumerate(registers))
    for (unsigned index : llvm::seq(getNumRegisters(accumulator)))
      setRegister(accumulator, thread, index,
                  std::exchange(own[index], makeTicket(number, index)));
  return accumulator;
}

static Accumulator &takeAccumulator(Warpgroup &group, Registers &registers,
                                    WgmmaForm form) {
  Accumulator *held = findAccumulator(group, registers[0][0]);
  if (!held)
    return hold(group, registers, form);
  size_t number = held - group.accumulators.data();
  uint32_t differences = held->values.size() != size_t(kRows) * form.n ||
                         held->isPacked != form.hasF16Sums;
  for (uint32_t *own : registers)
    for (unsigned index : llvm::seq(getNumRegisters(*held)))
      differences |= own[index] ^ makeTicket(number, index);
  if (differences)
    fault("the accumulators of a wgmma were changed while it was in flight");
  return *held;
}

/// Replaces the tickets of retired groups by their values.
static void redeem(Warpgroup &group, Registers &registers, unsigned count) {
  for (auto [thread, own] : llvm::enumerate(registers)) {
    for (uint32_t &value : llvm::MutableArrayRef(own, count)) {
      Accumulator *accumulator = findAccumulator(group, value);
      if (!accumulator || accumulator->group >= group.retiredGroups ||
          value % 256 >= getNumRegisters(*accumulator))
        continue;
      value = getRegister(*accumulator, thread, value % 256);
      accumulator->isHeld = group.isFenced = false;
    }
  }
}

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

static void fence() {
  uint32_t none;
  collect("wgmma.fence", &none,
          [](Warpgroup &group, Registers &) { group.isFenced = true; });
}

static void multiplyBy(llvm::function_ref<void(Registers &, Operand &)> readA,
                       uint32_t *accumulators, uint64_t descriptorB,
                       WgmmaForm form) {
  collect("wgmma.mma_async", accumulators,
          [&](Warpgroup &group, Registers &all) {
            Accumulator &accumulator = takeAccumulator(group, all, form);
            accumulator.group = group.retiredGroups + group.reads.size() - 1;
            if (!form.accumulates)
              std::ranges::fill(accumulator.values, 0);
            // Not on the stack, of which every thread has its own.
            static thread_local Operand a, b;
            readA(all, a);
            readOperand(Descriptor(descriptorB), form.n, form.factor,
                        form.isBKMajor, b);
            addProduct(a, b, form, accumulator.values.data());
            if (form.hasF16Sums)
              for (float &sum : accumulator.values)
                sum = _Float16(sum);
          });
}

static void multiply(uint32_t *accumulators, uint64_t descriptorA,
                     uint64_t descriptorB, uint32_t packedForm) {
  auto form = std::bit_cast<WgmmaForm>(packedForm);
  auto readA = [&](Registers &, Operand &a) {
    readOperand(Descriptor(descriptorA), kRows, form.factor, form.isAKMajor, a);
  };
  multiplyBy(readA, accumulators, descriptorB, form);
}

/// The four registers of A follow the accumulators.
static void multiplyRegisters(uint32_t *registers, uint64_t descriptorB,
                              uint32_t packedForm) {
  auto form = std::bit_cast<WgmmaForm>(packedForm);
  unsigned perWord = getElementsPerWord(form.factor);
  auto readA = [&](Registers &all, Operand &a) {
    for (auto [thread, own] : llvm::enumerate(all)) {
      Words words;
      std::memcpy(&words, own + form.n / 2, sizeof(words));
      for (unsigned element : llvm::seq(perWord)) {
        Floats values = decode(words, form.factor, element);
        for (unsigned word = 0; word < 4; ++word)
          a.values[(word / 2 * 4 + thread % 4) * perWord + element]
                  [thread / 32 * 16 + thread % 32 / 4 + word % 2 * 8] =
              values[word];
      }
    }
  };
  multiplyBy(readA, registers, descriptorB, form);
}

static void commit() {
  uint32_t none;
  collect("wgmma.commit_group", &none,
          [](Warpgroup &group, Registers &) { group.reads.emplace_back(); });
}

static void waitForGroups(uint32_t pendingGroups, uint32_t *accumulators,
                          uint32_t count) {
  collect(
      "wgmma.wait_group", accumulators, [&](Warpgroup &group, Registers &all) {
        Cluster &cluster = Cluster::get();
        if (group.reads.size() - 1 > pendingGroups)
          cluster.stall();
        for (; group.reads.size() - 1 > pendingGroups; ++group.retiredGroups) {
          for (uint32_t address : group.reads.front())
            cluster.getBlock().shared.finishWgmmaRead(address);
          group.reads.pop_front();
        }
        redeem(group, all, count);
      });
}

SymbolTable hidet::sim::getWgmmaInstructions() {
  return {{"wgmma.fence", fence},
          {"wgmma", multiply},
          {"wgmma.registers", multiplyRegisters},
          {"wgmma.commit", commit},
          {"wgmma.wait", waitForGroups}};
}
