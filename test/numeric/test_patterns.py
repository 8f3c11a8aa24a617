"""Attention that is spelled out gives the results of the ops as written, once it is one op."""

import re
from dataclasses import replace

import numpy as np
from harness import BF16, BOOL, F16, F32, GPU_DEVICES, I64, NumericTest, for_each
from harness.attention_op import attention_bounds
from harness.graph import PRODUCT_ERROR
from harness.indexing import IndexingGraph

INF, LEAST = np.inf, float(np.finfo(np.float32).min)


def loose(x):
    """An intermediate, in a formula whose bounds come from elsewhere."""
    return replace(x, high=x.low)


def with_length(text, length):
    """A graph whose only symbol is `seq`, as a static one."""
    text = re.sub(r", #hgraph.dims<[^>]*>", "", text)
    return re.sub(r"\?|\bseq\b", str(length), text)


class Spelled(IndexingGraph):
    def lower(self, queries, keys, diagonal=None):
        """True up to `diagonal`, by default the causal one."""
        past = self.evaluate(I64, (), [keys - queries if diagonal is None else diagonal])
        rows = self.add(self.iota(I64, (queries, 1), 0), past)
        return self.less_equal(self.iota(I64, (1, keys), 1), rows)

    def padding(self, batch, keys):
        """The first sequence is padded on the left, and the second has no key at all."""
        visible = np.arange(keys) >= np.array([2, keys])[:, None, None, None]
        return self.input(BOOL, (batch, 1, 1, keys), visible)

    def bias(self, visible, fill, dtype=F32):
        return self.where(visible, self.constant(dtype, (), 0), self.constant(dtype, (), fill))

    def repeat(self, x, count):
        batch, groups, *matrix = x.shape
        x = self.reshape(x, (batch, groups, 1, *matrix))
        x = self.broadcast(x, (batch, groups, count, *matrix))
        return self.reshape(x, (batch, groups * count, *matrix))

    def spell(self, q, k, v, mask=None, fill=None, scale=0.25, guard=False, on_query=False):
        """`mask` is added, or with a `fill` is the condition of a `where`."""
        scaled = self.mul(q, scale) if on_query else q
        scores = loose(self.matmul(scaled, k, transpose_b=True))
        scores = scores if on_query else self.mul(scores, scale)
        if mask is not None:
            scores = self.add(scores, mask) if fill is None else self.where(mask, scores, fill)
        scores = loose(scores if q.dtype is F32 else self.cast(scores, F32))
        weights = loose(self.softmax(scores, len(scores.shape) - 1))
        if guard:
            weights = self.where(self.is_nan(weights), 0, weights)
        y = self.matmul(weights if q.dtype is F32 else self.cast(weights, q.dtype), v)

        error = PRODUCT_ERROR["mma"] if self.tensor_cores and q.dtype is F32 else 0
        masking = None if mask is None else (mask, fill)
        low, high = attention_bounds(q.low, k.low, v.low, q.dtype, scale, masking, True, error)
        if guard:
            low, high = np.nan_to_num(low), np.nan_to_num(high)
        return replace(y, low=low, high=high)

    def chain(self, q, k, v, steps, guard=False):
        """A step is a tensor that is added, or a condition and the fill where that is false."""
        scores = self.mul(loose(self.matmul(q, k, transpose_b=True)), 0.25)
        for step in steps:
            is_bias = not isinstance(step, tuple)
            scores = self.add(scores, step) if is_bias else self.where(step[0], scores, step[1])
        weights = loose(self.softmax(loose(scores), 3))
        y = self.matmul(self.where(self.is_nan(weights), 0, weights) if guard else weights, v)

        def mask(*bounds):
            """Each sum may be rounded to the type, and the terms may come in any order."""
            bounds, size = np.array(bounds), abs(bounds[0])
            for step in steps:
                if isinstance(step, tuple):
                    bounds = np.where(step[0].low, bounds, step[1])
                    size = np.where(step[0].low, size, min(-step[1], 8))
                else:
                    bounds, size = bounds + step.low, size + np.minimum(abs(step.low), 8)
            slack = len(steps) * q.dtype.epsilon / 2 * size
            return bounds[0] - slack, bounds[1] + slack

        low, high = attention_bounds(q.low, k.low, v.low, q.dtype, 0.25, mask, True, 0)
        if guard:
            low, high = np.nan_to_num(low), np.nan_to_num(high)
        return replace(y, low=low, high=high)


class PatternTest(NumericTest):
    devices = ("cpu", "sim", "cuda")

    def graph(self, **options):
        return Spelled(tensor_cores=self.device in GPU_DEVICES, **options)

    def check_fused(self, g, outputs, count, causal):
        """The pass runs by itself: a pipeline would share equal scores, or on the CPU skip it."""
        fused = self.folder / "fused.mlir"
        passes = ["--hidet-simplify", "--hidet-fuse-attention", "-o", fused]
        self.call(self.tool("hidet-opt"), self.write_model(g, outputs), *passes)
        self.assertEqual(fused.read_text().count("hgraph.attention"), count)
        self.assertEqual(fused.read_text().count("causal"), causal)
        self.check(g, outputs, model=fused)

    def operands(self, g, queries=5, keys=9, dtype=F32, groups=2):
        batch, queries = g.dim("batch", 2), g.dim("queries", queries)
        keys = queries + g.dim("past", keys - int(queries))
        q = g.input(dtype, (batch, 2, queries, 16))
        k, v = (g.input(dtype, (batch, groups, keys, 16)) for _ in range(2))
        return q, k, v, batch, queries, keys


class Masks(PatternTest):
    @for_each(symbolic=[False, True])
    def test_causal_masks(self, symbolic):
        g = self.graph(symbolic=symbolic)
        q, k, v, _, queries, keys = self.operands(g)
        lower = g.lower(queries, keys)
        buffer = g.constant(F32, (20, 20), np.tril(np.ones((20, 20))))
        ones = g.slice(buffer, [keys - queries, 0], [queries, keys])
        outputs = [
            g.spell(q, k, v, g.bias(lower, -1e30)),
            g.spell(q, k, v, g.mul(g.sub(1, ones), LEAST), guard=True),
            g.spell(q, k, v, g.cast(ones, BOOL), -INF, on_query=True),
            g.spell(q, k, v, lower, LEAST),
        ]
        self.check_fused(g, outputs, 4, causal=4)

    def test_masks_that_only_look_causal(self):
        g = self.graph()
        q, k, v, _, queries, keys = self.operands(g)
        large = g.mul(q, 2.0**14)
        outputs = [
            g.spell(q, k, v, g.lower(queries, keys, diagonal=0), -INF),
            g.spell(q, k, v, g.elementwise("not", g.lower(queries, keys)), -1e10),
            g.spell(large, k, v, g.bias(g.lower(queries, keys), -1e4)),
            # Nor is a fill that the scores can reach.
            g.spell(g.mul(q, 2.0**40), k, v, g.lower(queries, keys), -1e9),
            # Here the first queries see no key, so they attend to all.
            g.spell(k, q, q, g.lower(keys, queries), LEAST),
        ]
        self.check_fused(g, outputs, 5, causal=0)

    @for_each(is_finite=[False, True])
    def test_queries_whose_keys_are_all_padding(self, is_finite):
        fill, causal = (LEAST, 0) if is_finite else (-INF, 2)
        g = self.graph(symbolic=True)
        q, k, v, batch, queries, keys = self.operands(g, queries=9)
        visible = g.elementwise("and", g.lower(queries, keys), g.padding(batch, keys))
        outputs = [g.spell(q, k, v, g.bias(visible, fill), guard=guard) for guard in (False, True)]
        self.check_fused(g, outputs, 2, causal)

    def test_a_guard_does_not_hide_nan_in_the_values(self):
        g = self.graph()
        q, k, v, batch, _, keys = self.operands(g)
        v = g.input(F32, v.shape, np.where(np.arange(16) == 3, np.nan, v.low))
        visible = g.input(BOOL, (batch, 1, 1, keys), np.arange(keys) > 1)
        y = g.spell(q, k, v, g.bias(visible, -INF), guard=True)
        low, high = (np.where(np.isnan(v.low[:, :, :1]), np.nan, x) for x in (y.low, y.high))
        self.check_fused(g, [replace(y, low=low, high=high)], 1, causal=0)

    def test_masks_keep_their_range_with_fp16(self):
        if self.device == "cpu":
            self.skipTest("the CPU keeps the separate ops, whose scores are rounded to f16")
        g = self.graph(symbolic=True)
        q, k, v, batch, _, keys = self.operands(g)
        visible = g.padding(batch, keys)
        masks = [g.bias(visible, LEAST), g.bias(visible, -1e10)]
        masks.append(g.input(F32, visible.shape, masks[0].low))
        outputs = []
        for mask in masks:
            q = g.input(F32, q.shape)
            y = g.spell(q, k, v, mask)
            arrays = (F16.round(x.low) for x in (q, k, v))
            low, high = attention_bounds(*arrays, F16, 0.25, (mask, None), True, 0)
            outputs.append(replace(y, low=low, high=high))
        run = self.check(g, outputs, "--fp16")
        self.assertEqual(sum("attention" in step["task"] for step in run.report["steps"]), 3)


class Garbage(PatternTest):
    """What a mask replaces is gone, and what a mask is added to is not."""

    def spoilt(self, g, dtype, queries, garbage):
        """The second sequence has no key at all. Unused keys and their bias hold garbage."""
        self.flags.append("--mma=tf32x3")
        q, k, v, batch, queries, keys = self.operands(g, queries, queries + 4, dtype)
        used = g.padding(batch, keys)
        k = g.input(dtype, k.shape, np.where(used.low.swapaxes(2, 3), k.low, garbage))
        noise = dtype.random(g.generator, (2, 2, queries, keys))
        bias = g.input(dtype, (batch, 2, queries, keys), np.where(used.low, noise, garbage))
        return q, k, v, used, bias, g.input(dtype, (queries, keys)), g.lower(queries, keys)

    @for_each(
        {"dtype": F32, "queries": 5, "garbage": np.nan},
        {"dtype": F16, "queries": 70, "garbage": INF},
        {"dtype": F16, "queries": 1, "garbage": np.nan},
    )
    def test_several_masks_in_any_order(self, dtype, queries, garbage):
        g = self.graph(symbolic=dtype is F32)
        q, k, v, used, bias, clean, lower = self.spoilt(g, dtype, queries, garbage)
        least = -dtype.largest
        chains = [
            [bias, (used, -INF)],
            [(used, -INF), clean],
            [bias, (used, least), (lower, -3)],
            [clean, (lower, -INF), bias, (used, -2), clean],
            [(used, -INF), (g.input(BOOL, lower.shape), -5)],
        ]
        outputs = [g.chain(q, k, v, steps) for steps in chains]
        self.assertTrue(all(np.isfinite(y.low[0, :, -1]).all() for y in outputs))
        self.check_fused(g, outputs, len(chains), causal=0)

    def test_beside_a_causal_mask(self):
        g = self.graph()
        q, k, v, used, bias, _, lower = self.spoilt(g, F32, 5, np.nan)
        both = g.elementwise("and", lower, used)
        chains = [[bias, (both, -INF)], [bias, (used, LEAST), g.bias(lower, -INF)]]
        self.check_fused(g, [g.chain(q, k, v, steps) for steps in chains], 2, causal=2)

    @for_each(queries=[1, 70])
    def test_a_mask_that_adds_keeps_nan(self, queries):
        g = self.graph()
        q, k, v, used, *_ = self.spoilt(g, F32, queries, np.nan)
        outputs = [g.chain(q, k, v, [g.bias(used, fill)]) for fill in (-INF, LEAST)]
        self.assertTrue(np.isnan(outputs[0].low).all())
        outputs.append(g.chain(q, k, v, [g.bias(used, -INF)], guard=True))
        outputs.append(g.chain(q, k, v, [], guard=True))
        self.check_fused(g, outputs, 4, causal=0)


class Ranges(PatternTest):
    def attend(self, g, scores, v):
        """All keys have the same weight."""
        weights = loose(g.softmax(loose(scores), 3))
        y = g.matmul(weights if v.dtype is F32 else g.cast(weights, v.dtype), v)
        mean = np.broadcast_to(v.low.mean(2, keepdims=True), y.low.shape)
        return replace(y, low=mean - 8 * v.dtype.epsilon, high=mean + 8 * v.dtype.epsilon)

    def test_a_fill_of_f16_that_is_scaled_in_f32(self):
        g = self.graph()
        q, k, v = g.input(F16, (1, 2, 5, 16), 0), *(g.input(F16, (1, 2, 8, 16)) for _ in "kv")
        hidden, outputs = g.input(BOOL, (1, 1, 1, 8), False), []
        for mask in (
            lambda x: g.where(hidden, x, -F16.largest),
            lambda x: g.add(x, g.input(F16, (8,), -F16.largest)),
            lambda x: g.where(hidden, g.add(x, g.input(F16, (8,))), -F16.largest),
        ):
            scores = mask(g.matmul(q, k, transpose_b=True))
            outputs.append(self.attend(g, g.mul(g.cast(scores, F32), 4), v))
        self.check_fused(g, outputs, 3, causal=0)

    def test_scales_whose_product_is_beyond_f32(self):
        g = self.graph()
        q, k, v = g.input(F32, (1, 2, 5, 16), 0), *(g.input(F32, (1, 2, 8, 16)) for _ in "kv")
        scores = g.matmul(q, k, transpose_b=True)
        y = self.attend(g, g.mul(g.mul(scores, 2.0**70), 2.0**70), v)
        self.check_fused(g, [y], 0, causal=0)


class Operands(PatternTest):
    @for_each(dtype=[F16, BF16])
    def test_grouped_heads_with_a_softmax_in_f32(self, dtype):
        g = self.graph(symbolic=True)
        q, k, v, _, queries, keys = self.operands(g, dtype=dtype, groups=1)
        mask = g.bias(g.lower(queries, keys), -INF, dtype)
        self.check_fused(g, [g.spell(q, g.repeat(k, 2), g.repeat(v, 2), mask)], 1, causal=1)

    def test_other_ranks(self):
        g = self.graph()
        shapes = [((), ()), ((3,), (3,)), ((3,), ()), ((2, 2, 3), (2, 2, 1))]
        outputs = []
        for own, shared in shapes:
            q, k, v = (g.input(F32, (*batch, 5, 16)) for batch in (own, shared, shared))
            outputs.append(g.spell(q, k, v, g.input(F32, (*own[-1:], 1, 5)), scale=-0.5))
        self.check_fused(g, outputs, len(shapes), causal=0)

    def test_a_softmax_over_the_queries_is_no_attention(self):
        g = self.graph()
        q, k = (g.input(F32, (2, 8, 8), g.generator.integers(-1, 2, (2, 8, 8))) for _ in range(2))
        scores = replace(g.matmul(q, k), low=q.low @ k.low, high=q.low @ k.low)
        self.check_fused(g, [g.matmul(g.softmax(scores, 1), g.input(F32, (2, 8, 8)))], 0, causal=0)


class Layer(PatternTest):
    """An embedding, the product for Q, K and V, and causal attention, at the sizes of GPT-2."""

    HEADS, WIDTH, VOCABULARY = 12, 768, 50

    def layer(self, length):
        g = self.graph(symbolic=True)
        seq, size = g.dim("seq", length), self.WIDTH // self.HEADS
        # With these weights, Q, K and V are exact in every mode.
        shapes = (self.VOCABULARY, self.WIDTH), (self.WIDTH, 3 * self.WIDTH)
        table, weights = (
            g.parameter(F32, shape, g.generator.integers(-1, 2, shape) / divisor)
            for shape, divisor in zip(shapes, (1, 16), strict=True)
        )
        x = g.gather(table, g.input(I64, (seq,), g.generator.integers(0, 50, length)), 0)
        exact = x.low @ weights.low
        merged = replace(g.matmul(x, weights), low=exact, high=exact)
        parts = (g.slice(merged, [0, i * self.WIDTH], [seq, self.WIDTH]) for i in range(3))
        heads = (g.reshape(part, (1, seq, self.HEADS, size)) for part in parts)
        q, k, v = (g.transpose(part, (0, 2, 1, 3)) for part in heads)
        y = g.spell(q, k, v, g.bias(g.lower(seq, seq, diagonal=0), LEAST), scale=size**-0.5)
        return g, [g.reshape(g.transpose(y, (0, 2, 1, 3)), (seq, self.WIDTH))]

    def check_forms(self, lengths):
        for length in lengths:
            g, outputs = self.layer(length)
            static = self.folder / "static.mlir"
            static.write_text(with_length(g.text(outputs), length))
            self.check(g, outputs, "--fuse=0", model=static)
            self.check(g, outputs, "--fuse=0")
            steps = self.check(g, outputs).report["steps"]
            self.assertEqual("attention" in steps[-1]["schedule"], self.device != "cpu")

    def test_short_sequences(self):
        self.check_forms([1, 8] if self.device == "sim" else [1, 2, 3, 4, 8])

    def test_a_long_sequence(self):
        if self.device == "sim":
            self.skipTest("it would take the simulator minutes")
        self.check_forms([1000])
