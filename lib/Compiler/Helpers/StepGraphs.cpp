//===- StepGraphs.cpp - The helpers of a step graph -----------------------===//
//
// A draw from softmax(scores / t) is the arg max of `scores + t * noise`, where
// the noise has Gumbel's distribution. Top-k, top-p and min-p each give a least
// score, below which a token cannot win. All samplers compute the same
// function, so a request gets the same tokens whichever its neighbours make
// necessary.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Helpers/Graphs.h"
#include "Import/Builders.h"
#include "Import/Script.h"

using namespace hidet;
using namespace hidet::import;
using namespace hidet::runtime::helper::step;
using runtime::helper::sampler::kNoToken;

/// Leaves an index as it is, and shows the compiler that it needs no check.
static Tensor limit(Tensor index, const Expr &size) {
  return apply("clamp", {index, scalarLike(index, Expr(0)),
                         scalarLike(index, size - 1)});
}

static Tensor greatest(Tensor x) { return reduce(ReduceKind::Max, x, 1, true); }

static Tensor total(Tensor x) { return reduce(ReduceKind::Sum, x, 1, true); }

/// A NaN wins the arg max, and so shows in the logit of the winner.
static Tensor refuseNan(Tensor token, Tensor logit) {
  return where(apply("is_nan", {logit}), kNoToken, token);
}

/// The generator is SplitMix64. The winners are the tokens with the least
/// uniform numbers, so those keep all their digits.
static Tensor drawGumbel(Tensor counters) {
  GraphBuilder &b = counters.getBuilder();
  auto word = [&](uint64_t bits) {
    return cast(b.scalar(Expr(int64_t(bits)), b.getI64Type()),
                b.getIntegerType(64, /*isSigned=*/false));
  };
  Tensor bits = castLike(counters, word(0));
  for (auto [factor, shift] : {std::pair(0x9e3779b97f4a7c15, 30),
                               {0xbf58476d1ce4e5b9, 27},
                               {0x94d049bb133111eb, 31}}) {
    bits = bits * word(factor);
    bits = apply("xor", {bits, apply("shift_right", {bits, word(shift)})});
  }
  Tensor whole = apply("max", {cast(bits, b.getF32Type()), 1});
  Tensor uniform = apply("min", {whole * 0x1p-64, 1 - 0x1p-24});
  return 0 - apply("log", {0 - apply("log1p", {0 - uniform})});
}

/// The least score that top-k and then top-p leave in each row.
static Tensor findLeastRanked(Tensor scores, Tensor temperature, Tensor topK,
                              Tensor topP, const Expr &ranks) {
  Tensor best = gatherElements(scores, sort(scores, 1, ranks, true), 1);
  Tensor rank = getPositions(best, 1);
  Tensor gap = (best - greatest(best)) / temperature;
  Tensor weights = where(rank < topK, apply("exp", {gap}), 0);
  Tensor before = applyAlong("cumsum", weights, 1) - weights;
  Tensor isLikely = (topP >= 1) | (before < topP * total(weights)) | (rank < 1);
  Tensor least =
      reduce(ReduceKind::Min, where((rank < topK) & isLikely, best, kInfinity),
             1, true);
  return where(topK > 0, least, -kInfinity);
}

/// Gives the tokens, their log-probabilities, and the new state.
static SmallVector<Tensor> draw(Tensor logits, Method method) {
  GraphBuilder &b = logits.getBuilder();
  Expr picks = logits.getDim(0), vocabulary = logits.getDim(1);
  Expr slots = Expr::symbol("slots"), ranks = Expr::symbol("ranks");
  Tensor integers =
      b.addInput("integers", {picks, int64_t(kNumIntegers)}, b.getI64Type());
  Tensor numbers =
      b.addInput("numbers", {picks, int64_t(kNumNumbers)}, b.getF32Type());
  Tensor seen = b.addInput("seen", {slots * vocabulary}, b.getI8Type());
  b.addInput("ranks", {ranks}, b.getI8Type());
  auto integer = [&](Integer at) { return slice(integers, 1, int64_t(at), 1); };
  auto number = [&](Number at) { return slice(numbers, 1, int64_t(at), 1); };

  Tensor raw = cast(logits, b.getF32Type());
  Tensor slot = integer(kSlot), penalty = number(kPenalty);
  Tensor isSeen = gather(reshape(seen, {slots, vocabulary}),
                         reshape(limit(slot, slots), picks), 0) > 0;
  Tensor scores =
      where(isSeen, where(raw < 0, raw * penalty, raw / penalty), raw);

  Tensor temperature = number(kTemperature);
  Tensor least = greatest(scores) - number(kReach);
  if (method == kRanked)
    least = apply("max",
                  {least, findLeastRanked(scores, temperature, integer(kTopK),
                                          number(kTopP), ranks)});
  Tensor noise = drawGumbel(integer(kCounter) + getPositions(scores, 1));
  Tensor drawn = reduce(
      ReduceKind::ArgMax,
      where(scores < least, -kInfinity, scores + temperature * noise), 1, true);
  Tensor token =
      limit(where(integer(kForced) < 0, drawn, integer(kForced)), vocabulary);

  Tensor top = greatest(raw);
  Tensor logProbability = gatherElements(raw, token, 1) - top -
                          apply("log", {total(apply("exp", {raw - top}))});
  Tensor place =
      where(slot < 0, -1, slot * scalarLike(slot, vocabulary) + token);
  return {reshape(refuseNan(token, top), picks), reshape(logProbability, picks),
          update(seen, broadcast(scalarLike(seen, Expr(1)), picks),
                 reshape(place, picks), 0)};
}

static llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
build(mlir::MLIRContext &context,
      llvm::function_ref<SmallVector<Tensor>(GraphBuilder &)> formula) {
  InputSource none;
  GraphBuilder builder(mlir::UnknownLoc::get(&context), none, {});
  SmallVector<Tensor> outputs = formula(builder);
  if (std::optional<std::string> fault = builder.takeFault())
    return llvm::createStringError(*fault);
  return builder.finish(outputs, {});
}

HelperGraph hidet::buildFeed(mlir::MLIRContext &context) {
  return build(context, [](GraphBuilder &b) -> SmallVector<Tensor> {
    auto addWords = [&](StringRef name) {
      return b.addInput(name, {Expr::symbol(name)}, b.getI64Type());
    };
    Tensor tokens = addWords("tokens"), rest = addWords("rest"),
           drawn = addWords("drawn");
    Tensor taken = gather(drawn, limit(-1 - tokens, drawn.getDim(0)), 0);
    // A row that has failed still feeds the step that is under way.
    return {
        concat({where(tokens < 0, apply("max", {taken, 0}), tokens), rest}, 0)};
  });
}

HelperGraph hidet::buildStepSampler(mlir::MLIRContext &context, Method method,
                                    const runtime::TensorType &logits) {
  constexpr unsigned kSeenInput = 3;
  HelperGraph graph = build(context, [&](GraphBuilder &b) {
    Expr picks = Expr::symbol("picks");
    Tensor given = b.addInput("logits", {picks, logits.shape.back()},
                              b.getElementType(logits.dtype));
    if (method != kGreedy)
      return draw(given, method);
    Tensor best = reduce(ReduceKind::ArgMax, given, 1, true);
    return SmallVector<Tensor>{
        reshape(refuseNan(best, gatherElements(given, best, 1)), picks)};
  });
  if (graph && method != kGreedy)
    makeState(*(*graph)->getOps<mlir::func::FuncOp>().begin(), kSeenInput);
  return graph;
}
