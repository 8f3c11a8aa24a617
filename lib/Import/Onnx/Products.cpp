//===- Products.cpp - ONNX's matrix products, and attention made of them --===//

#include "Import/Onnx/Node.h"

#include <cmath>

using namespace hidet;
using namespace hidet::import;

Tensor import::buildBatchedGemm(Node &node) {
  auto scale = [&](Tensor x, StringRef name) {
    double factor = node.getFloat(name, 1);
    if (!x.isFloat() && factor != std::trunc(factor))
      node.fail("unsupported {0} {1} for integers", name, factor);
    return factor == 1 ? x : x * factor;
  };
  bool adds = node.input(2) && node.getFloat("beta", 1) != 0;
  bool goesOn = adds || node.getFloat("alpha", 1) != 1;
  Tensor result = scale(
      matmul(node.input(0), node.input(1), node.getInt("transA", 0),
             node.getInt("transB", 0), goesOn ? Sums::Wide : Sums::Rounded),
      "alpha");
  if (adds)
    result = requireShape(result + scale(widen(node.input(2)), "beta"),
                          result.getShape());
  return castLike(result, node.input(0));
}

static Tensor buildGemm(Node &node) {
  node.checkRank(0, 2, 2);
  node.checkRank(1, 2, 2);
  return buildBatchedGemm(node);
}

//===----------------------------------------------------------------------===//
// Attention
//===----------------------------------------------------------------------===//

/// `[batch, heads, seq, size]`, from that or from `[batch, seq, heads * size]`.
static Tensor splitHeads(Node &node, size_t position, StringRef heads) {
  Tensor x = node.input(position);
  if (!node.checkRank(position, 3, 4) || x.getRank() == 4)
    return x;
  int64_t count = node.getInt(heads);
  return moveAxis(reshapeAxes(x, 2, 1, {count, x.getDim(2) / count}), 2, 1);
}

/// The way back, to the rank of the first input.
static Tensor joinHeads(Node &node, Tensor x) {
  if (node.input(0).getRank() == 4)
    return x;
  return reshapeAxes(moveAxis(x, 1, 2), 2, 2, {x.getDim(1) * x.getDim(3)});
}

/// Null if every query sees every key.
static Tensor findVisibleKeys(Node &node, Tensor scores) {
  Tensor visible = node.builder, keys = getPositions(scores, 3);
  auto require = [&](Tensor also) {
    visible = visible ? visible & also : also;
  };
  // The queries come after the cached keys, or are the last of the valid ones.
  Tensor queries = getPositions(scores, 2);
  if (Tensor lengths = node.input(6)) {
    lengths = alignTo(lengths, 0, 4);
    require(keys < lengths);
    queries = queries + lengths - scalarLike(queries, scores.getDim(2));
  } else if (node.input(4)) {
    queries = queries + scalarLike(queries, node.input(4).getDim(2));
  }
  if (node.getInt("is_causal", 0))
    require(keys <= queries);
  if (int64_t size = node.getInt("left_window_size", -1); size >= 0)
    require(queries - keys <= double(size));
  if (int64_t size = node.getInt("right_window_size", -1); size >= 0)
    require(keys - queries <= double(size));
  return visible;
}

/// What the masks add to the scores; null if there are none.
static Tensor buildAttentionBias(Node &node, Tensor scores) {
  Tensor zero = scalarLike(scores, 0.0), bias = node.input(3);
  if (bias && node.checkRank(3, 1, 4)) {
    bias =
        bias.isBool() ? where(bias, zero, -kInfinity) : castLike(bias, scores);
    // A short mask hides the keys beyond it. Up to opset 23, it is broadcast.
    Exprs before(bias.getRank()), after = before;
    after.back() = scores.getDim(3) - bias.getDim(-1);
    if (after.back() != 0 && (node.opset > 23 || bias.getDim(-1) != 1)) {
      Dims &dims = node.builder.getDims();
      dims.require(after.back(),
                   "the mask has more columns than there are keys");
      if (node.opset <= 23)
        dims.require(
            max(bias.getDim(-1) - 2, 0 - after.back()),
            "unsupported sizes: a symbolic dim of the mask broadcasts");
      bias = pad(bias, before, after, PadMode::Constant,
                 scalarLike(scores, -kInfinity));
    }
  }
  Tensor visible = findVisibleKeys(node, scores);
  return visible ? where(visible, bias ? bias : zero, -kInfinity) : bias;
}

static Tensor buildAttention(Node &node) {
  Tensor q = splitHeads(node, 0, "q_num_heads");
  Tensor k = splitHeads(node, 1, "kv_num_heads");
  Tensor v = splitHeads(node, 2, "kv_num_heads");
  if (node.input(4) || node.input(5)) {
    k = concat({node.input(4), k}, 2);
    v = concat({node.input(5), v}, 2);
  }
  node.setOutput(1, k);
  node.setOutput(2, v);
  Expr sharing = q.getDim(1) / k.getDim(1);
  node.builder.equate(k.getDim(1) * sharing, q.getDim(1), "numbers of heads");

  double scale =
      node.has("scale")
          ? node.getFloat("scale", 1)
          : 1 / std::sqrt(node.requireConstant(q.getDim(3), "a head"));
  Tensor scores =
      matmul(q, repeat(k, 1, sharing), false, /*transposeB=*/true, Sums::Wide) *
      scale;
  if (double cap = node.getFloat("softcap", 0); cap > 0)
    scores = apply("tanh", {scores / cap}) * cap;
  Tensor bias = buildAttentionBias(node, scores);
  Tensor biased =
      bias ? requireShape(scores + bias, scores.getShape()) : scores;
  // The scores are in f32 at least, whatever `softmax_precision` allows.
  Type precision = node.getType("softmax_precision", scores.getElementType());
  Tensor weights = castLike(
      applyAlong("softmax",
                 precision.isF64() ? cast(biased, precision) : biased, 3),
      v);
  // A query that sees no key gives zeros. Being causal never leaves it so.
  if (node.input(3) || node.input(6) || node.has("left_window_size")) {
    Tensor top = reduce(
        ReduceKind::Max, bias ? bias : scalarLike(scores, 0.0),
        getAxes(std::max<int64_t>(bias.getRank() - 1, 0), bias.getRank()),
        /*keepDims=*/true);
    weights = where(apply("equal", {top, -kInfinity}), 0, weights);
  }

  int64_t mode = node.getInt("qk_matmul_output_mode", 0);
  if (mode < 0 || mode > 3)
    node.fail("unsupported qk_matmul_output_mode {0}", mode);
  node.setOutput(3, castLike(mode < 2    ? scores
                             : mode == 2 ? biased
                                         : weights,
                             q));
  return joinHeads(node, castLike(matmul(weights, repeat(v, 1, sharing)), q));
}

static Tensor buildRotaryEmbedding(Node &node) {
  Tensor x = splitHeads(node, 0, "num_heads");
  int64_t size = node.getInt("rotary_embedding_dim", 0);
  Expr rotated = size ? Expr(size) : x.getDim(3), half = rotated / 2;
  node.builder.equate(half * 2, rotated);
  auto getTable = [&](size_t position) {
    Tensor table = node.input(position);
    if (node.input(3))
      table = gather(table, node.input(3), 0);
    return widen(unsqueeze(slice(table, 2, 0, half), 1));
  };
  Tensor cos = getTable(1), sin = getTable(2);
  bool isInterleaved = node.getInt("interleaved", 0);
  int64_t step = isInterleaved ? 2 : 1, axis = isInterleaved ? 4 : 3;
  Tensor real = widen(slice(x, 3, 0, half, step));
  Tensor imaginary = widen(slice(x, 3, isInterleaved ? 1 : half, half, step));
  Tensor pairs = concat({unsqueeze(real * cos - imaginary * sin, axis),
                         unsqueeze(real * sin + imaginary * cos, axis)},
                        axis);
  Tensor result = castLike(reshapeAxes(pairs, 3, 2, rotated), x);
  if (rotated != x.getDim(3))
    result = concat({result, slice(x, 3, rotated, x.getDim(3) - rotated)}, 3);
  return joinHeads(node, result);
}

ArrayRef<Operator> import::getProductOperators() {
  static constexpr Operator kRows[] = {
      {"Attention", buildAttention, 3,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap "
       "softmax_precision left_window_size right_window_size"},
      {"Einsum",
       [](Node &node) {
         return einsum(node.getString("equation"), node.inputs);
       },
       1, "equation"},
      {"Gemm", buildGemm, 2, "alpha beta transA transB"},
      {"MatMul",
       [](Node &node) { return matmul(node.input(0), node.input(1)); }, 2},
      {"RotaryEmbedding", buildRotaryEmbedding, 3,
       "interleaved num_heads rotary_embedding_dim"}};
  return kRows;
}
