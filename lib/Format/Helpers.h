//===- Helpers.h - The plans that serve sequences ---------------*- C++ -*-===//
//
// The signatures on which the compiler and the runtime agree. A `.hidet` file
// holds plans with these names, so one that changes needs a new name.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_FORMAT_HELPERS_H
#define HIDET_FORMAT_HELPERS_H

#include "HidetDialect/Format/Plan.h"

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

/// The plan that a state store takes. It has nothing but a helper for each of
/// `kMovers`.
inline constexpr llvm::StringLiteral kStateKernels = "move_rows";

/// Copies rows from a table into another. It takes the first, the `[batch]` i32
/// positions to read and those to write, and the second as a state. A table is
/// `[rows, words, lanes]`.
struct Mover {
  llvm::StringLiteral name;
  DType dtype;
  int64_t lanes;
};
/// The widest words come first.
inline constexpr std::array<Mover, 3> kMovers = {
    {{"move_rows.16", DType::I32, 4},
     {"move_rows.4", DType::I32, 1},
     {"move_rows.1", DType::I8, 1}}};

/// A decoder's helpers, which sample a token for each sequence and feed it
/// back.
namespace sampler {
enum Method : uint8_t { kGreedy, kRandom, kTopK };
inline constexpr std::array<llvm::StringLiteral, 3> kNames = {
    "sampler.greedy", "sampler.random", "sampler.top_k"};

/// Each takes them all. They are `[batch]` of i64, unless noted.
enum Operand : uint8_t {
  kLogits,
  /// `[1]` of f32.
  kTemperature,
  /// `[stops]`. The token `t` stands at `t mod stops`, and `kNoToken` wherever
  /// there is none.
  kStopTokens,
  /// Of i32.
  kSlotOf,
  /// This and the next five are states.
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
  /// `[ranks]` of i8. Only its size matters, which is the k of top-k.
  kRanks,
  kNumOperands,
};
/// What a step adds to a counter.
inline constexpr uint64_t kDrawsPerStep = uint64_t(1) << 32;
/// Ends the history of a sequence whose logits hold a NaN.
inline constexpr int64_t kNoToken = -1;
} // namespace sampler

/// The *step graph* of a language model maps these inputs to the logits of the
/// picked tokens, `[picks, vocabulary]`.
namespace step {
enum Input : uint8_t {
  /// `[tokens]` of i64: those of all sequences, one after the other.
  kTokens,
  kPositions,
  /// `[picks]` of i64: places in the two above.
  kPicks,
  /// The last operand of the paged cache of `hgraph.attention`.
  kPages,
  /// From here on, each pool of pages has its table and then its states.
  kFirstPool,
};
/// The name of a table says which keys its pool holds: all, those in a window
/// of the size that follows, or those of an encoder's states. Such states are
/// the input after that table.
inline constexpr llvm::StringLiteral kAllTable = "table.all",
                                     kWindowTable = "table.window.",
                                     kSourceTable = "table.source";

/// Brings a step's numbers to the device. It takes the tokens, all other words,
/// and the tokens that the step before has drawn, all of i64. It gives the
/// first two in a row, with the drawn token `-1 - t` for each negative token.
inline constexpr llvm::StringLiteral kFeed = "step.feed";

/// The samplers. Each can do all that those before it can.
enum Method : uint8_t { kGreedy, kRandom, kRanked };
inline constexpr std::array<llvm::StringLiteral, 3> kSamplers = {
    "step.greedy", "step.random", "step.ranked"};

/// The greedy sampler takes the logits, and gives a token for each row, or
/// `sampler::kNoToken`. The others also give its log-probability, and take
///
///   `[picks, kNumIntegers]` of i64, and `[picks, kNumNumbers]` of f32;
///   a state `[slots * vocabulary]` of i8: the tokens that a request has had;
///   `[ranks]` of i8, whose size is at least each `kTopK`.
enum Integer : uint8_t {
  /// As `sampler::kCounters`.
  kCounter,
  /// 0 leaves all tokens, whatever `kTopP` is.
  kTopK,
  /// Unless it is negative, the token to give in place of a draw.
  kForced,
  /// The request's part of the state. If it is negative, none is written.
  kSlot,
  kNumIntegers,
};
enum Number : uint8_t {
  kTemperature,
  kTopP,
  /// How far below the greatest a logit may lie.
  kReach,
  kPenalty,
  kNumNumbers,
};
} // namespace step

/// Null if `plan` has no helper of that name.
inline const Plan *find(const Plan &plan, llvm::StringRef name) {
  auto found = std::ranges::find(plan.helpers, name.str(), &Plan::name);
  return found == plan.helpers.end() ? nullptr : &*found;
}

} // namespace hidet::runtime::helper

#endif // HIDET_FORMAT_HELPERS_H
