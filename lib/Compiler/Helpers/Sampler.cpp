//===- Sampler.cpp - From logits to the next step's tokens ----------------===//
//
// A draw from softmax(logits / t) is the arg max of `logits + t * noise`, where
// the noise is independent and has Gumbel's distribution. So each method is a
// graph that takes an arg max, and then updates the states of the sequences.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Helpers/Graphs.h"
#include "HidetDialect/Format/Tensor.h"

#include "llvm/Support/FormatVariadic.h"

using namespace hidet;
using namespace hidet::runtime::helper::sampler;
using llvm::StringLiteral;

static constexpr StringLiteral kSignature = R"mlir(
!Number = tensor<i64>
!Numbers = tensor<?xi64, #hgraph.dims<batch>>
!Column = tensor<?x1xi64, #hgraph.dims<batch>>
!Short = tensor<?xi32, #hgraph.dims<batch>>
!Flags = tensor<?xi1, #hgraph.dims<batch>>
!FlagColumn = tensor<?x1xi1, #hgraph.dims<batch>>
!Stops = tensor<?xi64, #hgraph.dims<stops>>
!Lengths = tensor<?xi32, #hgraph.dims<slots>>
!History = tensor<?x?xi64, #hgraph.dims<batch, capacity>>
!Flat = tensor<?xi64, #hgraph.dims<batch * capacity>>
!Ranks = tensor<?xi8, #hgraph.dims<ranks>>

func.func @main(%logits: !Logits, %temperature: tensor<1xf32>, %stops: !Stops,
    %slots: !Short, %input: !hgraph.state<!Numbers>,
    %lengths: !hgraph.state<!Lengths>, %counters: !hgraph.state<!Numbers>,
    %counts: !hgraph.state<!Numbers>, %left: !hgraph.state<!Numbers>,
    %history: !hgraph.state<!History>, %ranks: !Ranks) {
  %old_input = hgraph.read %input : !Numbers
  %old_lengths = hgraph.read %lengths : !Lengths
  %old_counters = hgraph.read %counters : !Numbers
  %old_counts = hgraph.read %counts : !Numbers
  %old_left = hgraph.read %left : !Numbers
  %old_history = hgraph.read %history : !History
  %zero = hgraph.constant dense<0> : !Number
  %none = hgraph.constant dense<-1> : !Number
  %size = hgraph.evaluate [stops] : !Number
  %capacity = hgraph.evaluate [capacity] : !Number
  %row = hgraph.iota {axis = 0} : !Numbers
  %is_open = hgraph.greater %old_left, %zero : (!Numbers, !Number) -> !Flags
  %held = hgraph.gather %old_lengths, %slots {axis = 0}
      : (!Lengths, !Short) -> !Short
)mlir";

/// Gives `%noisy`. The generator is SplitMix64. The winners are the tokens with
/// the least uniform numbers, so those keep all their digits.
static constexpr StringLiteral kNoise = R"mlir(
  %tokens = hgraph.iota {axis = 1} : !Tokens
  %firsts = hgraph.reshape %old_counters : (!Numbers) -> !Column
  %draws = hgraph.add %firsts, %tokens : (!Column, !Tokens) -> !Tokens
  %bits0 = hgraph.cast %draws : (!Tokens) -> !Bits
  %factor0 = hgraph.constant dense<0x9e3779b97f4a7c15> : tensor<ui64>
  %factor1 = hgraph.constant dense<0xbf58476d1ce4e5b9> : tensor<ui64>
  %factor2 = hgraph.constant dense<0x94d049bb133111eb> : tensor<ui64>
  %shift0 = hgraph.constant dense<30> : tensor<ui64>
  %shift1 = hgraph.constant dense<27> : tensor<ui64>
  %shift2 = hgraph.constant dense<31> : tensor<ui64>
  %product0 = hgraph.mul %bits0, %factor0 : (!Bits, tensor<ui64>) -> !Bits
  %high0 = hgraph.shift_right %product0, %shift0 : (!Bits, tensor<ui64>) -> !Bits
  %bits1 = hgraph.xor %product0, %high0 : !Bits
  %product1 = hgraph.mul %bits1, %factor1 : (!Bits, tensor<ui64>) -> !Bits
  %high1 = hgraph.shift_right %product1, %shift1 : (!Bits, tensor<ui64>) -> !Bits
  %bits2 = hgraph.xor %product1, %high1 : !Bits
  %product2 = hgraph.mul %bits2, %factor2 : (!Bits, tensor<ui64>) -> !Bits
  %high2 = hgraph.shift_right %product2, %shift2 : (!Bits, tensor<ui64>) -> !Bits
  %bits3 = hgraph.xor %product2, %high2 : !Bits

  // 1, 2^-64 and 1 - 2^-24.
  %least = hgraph.constant dense<1.0> : tensor<f32>
  %scale = hgraph.constant dense<0x1F800000> : tensor<f32>
  %most = hgraph.constant dense<0x3F7FFFFF> : tensor<f32>
  %whole = hgraph.cast %bits3 : (!Bits) -> !Scores
  %positive = hgraph.max %whole, %least : (!Scores, tensor<f32>) -> !Scores
  %scaled = hgraph.mul %positive, %scale : (!Scores, tensor<f32>) -> !Scores
  %uniform = hgraph.min %scaled, %most : (!Scores, tensor<f32>) -> !Scores

  %0 = hgraph.neg %uniform : !Scores
  %1 = hgraph.log1p %0 : !Scores
  %2 = hgraph.neg %1 : !Scores
  %3 = hgraph.log %2 : !Scores
  %gumbel = hgraph.neg %3 : !Scores
  %noise = hgraph.mul %temperature, %gumbel : (tensor<1xf32>, !Scores) -> !Scores
  %scores = hgraph.cast %logits : (!Logits) -> !Scores
  %noisy = hgraph.add %scores, %noise : !Scores
)mlir";

/// By method, each gives `%best`.
static constexpr std::array<StringLiteral, kNames.size()> kChoices = {
    R"mlir(
  %best = hgraph.reduce arg_max %logits [1] : (!Logits) -> !Numbers
)mlir",
    R"mlir(
  %best = hgraph.reduce arg_max %noisy [1] : (!Scores) -> !Numbers
)mlir",
    R"mlir(
  %winner = htask.apply @best_of_likeliest(%logits, %noisy, %ranks)
      : (!Logits, !Scores, !Ranks) -> !Numbers
  %best = hgraph.clamp %winner, %zero, %last_token
      : (!Numbers, !Number, !Number) -> !Numbers
)mlir"};

/// The last token that a sequence gets is not fed back, so its further steps
/// only repeat this one, and stay within its slot.
///
/// All that reads a state leads to an op that depends on `%best`, and so is in
/// the kernel that finds it. The rest reads no state, and is one more kernel.
static constexpr StringLiteral kFeedback = R"mlir(
  // A sequence that has ended gets the position -1, which updates leave out.
  %taken = hgraph.where %is_open, %best, %none
      : (!Flags, !Numbers, !Number) -> !Numbers
  %gets = hgraph.not_equal %taken, %none : (!Numbers, !Number) -> !Flags
  %open_row = hgraph.where %gets, %row, %none
      : (!Flags, !Numbers, !Number) -> !Numbers
  %start = hgraph.mul %open_row, %capacity : (!Numbers, !Number) -> !Numbers
  %end = hgraph.add %start, %old_counts : !Numbers
  %place = hgraph.where %gets, %end, %none
      : (!Flags, !Numbers, !Number) -> !Numbers
  %got = hgraph.cast %gets : (!Flags) -> !Numbers
  %count = hgraph.add %old_counts, %got : !Numbers
  %fewer = hgraph.sub %old_left, %got : !Numbers
  %used = hgraph.mul %got, %draws_per_step : (!Numbers, !Number) -> !Numbers
  %counter = hgraph.add %old_counters, %used : !Numbers
  %added = hgraph.cast %gets : (!Flags) -> !Short
  %length = hgraph.add %held, %added : !Short
  %hash = hgraph.mod %best, %size : (!Numbers, !Number) -> !Numbers

  // A NaN wins each arg max.
  %column = hgraph.reshape %best : (!Numbers) -> !Column
  %picked = hgraph.gather_elements %logits, %column {axis = 1}
      : (!Logits, !Column) -> !Logit
  %nans = hgraph.is_nan %picked : (!Logit) -> !FlagColumn
  %failed = hgraph.reshape %nans : (!FlagColumn) -> !Flags
  %token = hgraph.where %failed, %none, %best
      : (!Flags, !Number, !Numbers) -> !Numbers
  %stop = hgraph.gather %stops, %hash {axis = 0} : (!Stops, !Numbers) -> !Numbers
  %stopped = hgraph.equal %stop, %token : (!Numbers, !Numbers) -> !Flags
  %ends = hgraph.or %failed, %stopped : !Flags
  %still = hgraph.where %ends, %zero, %fewer
      : (!Flags, !Number, !Numbers) -> !Numbers
  %goes_on = hgraph.greater %still, %zero : (!Numbers, !Number) -> !Flags
  %fed_row = hgraph.where %goes_on, %open_row, %none
      : (!Flags, !Numbers, !Number) -> !Numbers
  %slot = hgraph.cast %slots : (!Short) -> !Numbers
  %fed_slot = hgraph.where %goes_on, %slot, %none
      : (!Flags, !Numbers, !Number) -> !Numbers

  %flat = hgraph.reshape %old_history : (!History) -> !Flat
  %new_flat = hgraph.update %flat, %token at(%place) axes [0]
      starts [0] steps [1] : (!Flat, !Numbers, !Numbers) -> !Flat
  %new_counts = hgraph.update %old_counts, %count at(%open_row) axes [0]
      starts [0] steps [1] : (!Numbers, !Numbers, !Numbers) -> !Numbers
  %new_left = hgraph.update %old_left, %still at(%open_row) axes [0]
      starts [0] steps [1] : (!Numbers, !Numbers, !Numbers) -> !Numbers
  %new_input = hgraph.update %old_input, %token at(%fed_row) axes [0]
      starts [0] steps [1] : (!Numbers, !Numbers, !Numbers) -> !Numbers
  %new_counters = hgraph.update %old_counters, %counter at(%fed_row) axes [0]
      starts [0] steps [1] : (!Numbers, !Numbers, !Numbers) -> !Numbers
  %new_lengths = hgraph.update %old_lengths, %length at(%fed_slot) axes [0]
      starts [0] steps [1] : (!Lengths, !Short, !Numbers) -> !Lengths
  %new_history = hgraph.reshape %new_flat : (!Flat) -> !History

  hgraph.write %new_input to %input : !Numbers
  hgraph.write %new_lengths to %lengths : !Lengths
  hgraph.write %new_counters to %counters : !Numbers
  hgraph.write %new_counts to %counts : !Numbers
  hgraph.write %new_left to %left : !Numbers
  hgraph.write %new_history to %history : !History
  return
})mlir";

std::string hidet::writeSampler(Method method,
                                const runtime::TensorType &logits) {
  std::string text;
  auto addRows = [&](StringLiteral alias, int64_t width,
                     llvm::StringRef element) {
    text += llvm::formatv("!{0} = tensor<?x{1}x{2}, #hgraph.dims<batch>>\n",
                          alias, width, element);
  };
  auto addNumber = [&](StringLiteral name, uint64_t value) {
    text += llvm::formatv("  %{0} = hgraph.constant dense<{1}> : !Number\n",
                          name, value);
  };
  int64_t vocabulary = logits.shape.back().getConstantTerm();
  addRows("Logits", vocabulary, getName(logits.dtype));
  addRows("Logit", 1, getName(logits.dtype));
  addRows("Scores", vocabulary, "f32");
  addRows("Tokens", vocabulary, "i64");
  addRows("Bits", vocabulary, "ui64");
  text += kSignature;
  addNumber("last_token", vocabulary - 1);
  addNumber("draws_per_step", kDrawsPerStep);
  if (method != kGreedy)
    text += kNoise;
  return text + kChoices[method].str() + kFeedback.str();
}
