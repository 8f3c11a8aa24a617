//===- Helpers.h - What the compiler makes for sequences --------*- C++ -*-===//
//
// The signatures on which the compiler and the runtime agree. A `.hidet` file
// holds plans with these names, so one that changes needs a new name.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_RUNTIME_SEQUENCES_HELPERS_H
#define HIDET_RUNTIME_SEQUENCES_HELPERS_H

#include "HidetDialect/Runtime/Program.h"

namespace hidet::runtime::helper {

/// A decoder maps these inputs to the logits of each sequence's last token,
/// `[batch, vocabulary]`.
enum DecoderInput : uint8_t {
  /// `[batch, seq]` of i64.
  kTokens,
  /// The last two operands of the cache of `hgraph.attention`.
  kSelection,
  kLengths,
  /// States of keys or values, `[slots, groups, capacity, depth]`, from here
  /// on.
  kFirstCached,
};

/// The symbols of helpers.
inline constexpr llvm::StringLiteral kBatch = "batch", kSlots = "slots",
                                     kCapacity = "capacity", kStops = "stops",
                                     kRows = "rows", kWords = "words",
                                     kRanks = "ranks";

/// Task `i` of the state kernels copies rows of `words` words of
/// `kWordBytes[i]` bytes. It takes a table of `rows` rows, the `[batch]` i32
/// positions to read and those to write, and the table to write.
inline constexpr llvm::StringLiteral kMoveRows = "move_rows";
inline constexpr std::array<int64_t, 3> kWordBytes = {16, 4, 1};

/// A decoder's helper, which samples a token for each sequence and feeds it
/// back.
inline constexpr llvm::StringLiteral kSampler = "sampler";
namespace sampler {
/// Its tasks. The last draws among the `ranks` likeliest tokens.
enum Method : uint8_t { kGreedy, kRandom, kTopK };

/// Each task takes them all. They are `[batch]` of i64, unless noted. Those
/// from `kInput` on are outputs, and are updated in place.
enum Operand : uint8_t {
  kLogits,
  /// `[1]` of f32.
  kTemperature,
  /// `[stops]`.
  kStopTokens,
  /// Of i32.
  kSlotOf,
  kInput,
  /// `[slots]` of i32.
  kSlotLengths,
  /// Token `t` gets the random number at this counter plus `t`.
  kCounters,
  /// How many tokens a sequence has got, and how many it may still get.
  kCounts,
  kLeft,
  /// `[batch, capacity]`: those tokens.
  kHistory,
  kNumOperands,
};
/// What a step adds to a counter.
inline constexpr uint64_t kDrawsPerStep = uint64_t(1) << 32;
/// Ends the history of a sequence whose logits hold a NaN.
inline constexpr int64_t kNoToken = -1;
} // namespace sampler

/// The decoder's helper of that name, or null.
const Plan *findSampler(const Plan &decoder);

/// The calls of a helper's task. Its scratch tensors are put in `scratch`.
llvm::Expected<std::vector<KernelCall>>
bind(Program &program, unsigned task, const Bindings &bindings,
     llvm::ArrayRef<Address> tensors,
     llvm::MutableArrayRef<Allocation> scratch = {});

} // namespace hidet::runtime::helper

#endif // HIDET_RUNTIME_SEQUENCES_HELPERS_H
