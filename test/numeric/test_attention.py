"""`hgraph.attention` on each device, and the candidates of its templates."""

import dataclasses

import numpy as np
from harness import BF16, BOOL, F16, F32, F64, GPU_DEVICES, NumericTest, for_each
from harness.attention_op import AttentionGraph, Cache
from harness.candidates import TARGETS, CandidateTest
from harness.cover import CoverTest, Problem
from harness.products import KINDS


def graph(test, symbolic=False):
    return AttentionGraph(tensor_cores=test.device in GPU_DEVICES, symbolic=symbolic)


def plain(g, dtype, queries, keys, depth, width=None, heads=2, groups=1, **options):
    sizes = g.dim("batch", 2), heads, groups, g.dim("queries", queries), g.dim("keys", keys)
    return g.attention(*g.operands(dtype, *sizes, depth, width), **options)


def masked(g, dtype, queries, keys, depth, mask_type, **options):
    """Floats mask whole keys, and booleans single pairs."""
    queries, keys = g.dim("queries", queries), g.dim("keys", keys)
    mask = g.input(mask_type, (queries, keys) if mask_type is BOOL else (2, 1, 1, keys))
    return g.attention(*g.operands(dtype, 2, 2, 2, queries, keys, depth), mask, **options)


def tiled(g, dtype, queries, keys, mask_type, hidden=-np.inf, depth=32, **options):
    """A band, and the first key. The first sequence has padding, and the second a blind query."""
    rows, columns = np.ogrid[keys - queries : keys, :keys]
    visible = np.stack([(abs(rows - columns) < 200) | (columns == 0)] * 2)[:, None]
    visible[0, ..., keys - 150 :] = visible[1, :, -1] = False
    queries, keys = g.dim("queries", queries), g.dim("keys", keys)
    elements = visible if mask_type is BOOL else np.where(visible, 0, hidden)
    mask = g.input(mask_type, (2, 1, queries, keys), elements)
    fill = hidden if mask_type is BOOL and hidden > -np.inf else None
    return g.attention(*g.operands(dtype, 2, 2, 1, queries, keys, depth), mask, fill, **options)


def padded(g, dtype, queries, keys, hidden=-np.inf, **options):
    """The padding is on the right, on the left, and everywhere."""
    visible = np.ones((3, 1, 1, keys), bool)
    visible[0, ..., 140:] = visible[1, ..., : keys - 100] = visible[2] = False
    queries, keys = g.dim("queries", queries), g.dim("keys", keys)
    mask = g.input(dtype, (3, 1, 1, keys), np.where(visible, 0, hidden))
    return g.attention(*g.operands(dtype, 3, 4, 2, queries, keys, 32), mask, **options)


def changed(g, dtype, queries, keys, **options):
    """With a region, a mask and sinks."""
    wide, pairs = dtype.arithmetic, (g.dim("queries", queries), g.dim("keys", keys))
    options |= {"factors": g.input(wide, pairs), "sinks": g.input(dtype, (2, 1, 1))}
    return tiled(g, dtype, queries, keys, BOOL, **options)


def merged(g, dtype, length, depth, **options):
    """The operands are views of one tensor, and the result goes back into that layout."""
    length = g.dim("length", length)
    x = g.input(dtype, (2, length, 6, depth))
    views = (g.slice(x, [0, 0, first, 0], [2, length, 2, depth]) for first in (0, 2, 4))
    y = g.attention(*(g.transpose(view, (0, 2, 1, 3)) for view in views), **options)
    return g.neg(g.reshape(g.transpose(y, (0, 2, 1, 3)), (2, length, 2 * depth)))


def cached(g, dtype, queries, depth, lengths=(0, 5, 150, 77), heads=4, **options):
    queries = g.dim("queries", queries)
    q, k, v = g.operands(dtype, g.dim("batch", 3), heads, 2, queries, queries, depth)
    cache = Cache(max(lengths) + int(queries), list(lengths), [2, 0, 3])
    return g.attention(q, g.neg(k), v, cache=cache, **{"causal": True, **options})


class Attention(NumericTest):
    @for_each(*({"dtype": dtype, "mma": mma} for dtype, mma in [*KINDS, (F64, "mma")]))
    def test_types(self, dtype, mma):
        g = graph(self)
        self.check(g, [plain(g, dtype, 70, 133, 32, causal=True, mma=mma)])

    def test_head_sizes(self):
        g = graph(self)
        sizes = [(5, 3), (40, 72), (80, 80), (256, 256), (512, 300), (520, 8)]
        self.check(g, [plain(g, F16, 33, 70, depth, width) for depth, width in sizes])

    @for_each(
        {"queries": 1, "keys": 1},
        {"queries": 1, "keys": 700},
        {"queries": 129, "keys": 129},
        {"queries": 0, "keys": 3},
        {"queries": 3, "keys": 0},
    )
    def test_symbolic_lengths(self, queries, keys):
        g = graph(self, symbolic=True)
        self.check(g, [plain(g, F16, queries, keys, 64, causal=keys > 0)])

    @for_each(dtype=[F16, F32, F64], queries=[1, 70])
    def test_a_region_and_sinks(self, dtype, queries):
        g = graph(self)
        self.check(g, [changed(g, dtype, queries, 170)])

    def test_a_sum_that_is_not_rounded_keeps_its_score(self):
        g = graph(self)
        mask = g.input(F16, (9,), np.full(9, -2048))
        self.check(g, [g.attention(*g.operands(F16, 1, 1, 1, 5, 9, 32), mask, unrounded=True)])

    def test_queries_that_see_no_key_give_nan(self):
        g = graph(self)
        y = plain(g, BF16, 200, 30, 32, causal=True)
        self.assertTrue(np.isnan(y.low).any())
        self.check(g, [y])

    def test_operands_in_one_tensor(self):
        g = graph(self)
        self.check(g, [merged(g, F16, 77, 64, causal=True)])

    @for_each(queries=[1, 70])
    def test_masks_that_hide_rows_and_tiles(self, queries):
        g = graph(self)
        operands = g.operands(F16, 3, 1, 1, queries, 300, 32)
        visible = np.ones((3, 1, 1, 300), bool)
        visible[0, ..., :270] = visible[1, ..., 20:] = visible[2] = False
        flags = g.input(BOOL, visible.shape, visible)
        outputs = [g.attention(*operands, flags, fill) for fill in (None, -1e10)]
        for dtype, hidden in (F16, -np.inf), (F16, -F16.largest), (F32, -F32.largest):
            mask = g.input(dtype, visible.shape, np.where(visible, 0, hidden))
            outputs.append(g.attention(*operands, mask))
        self.check(g, outputs)

    @for_each(dtype=[BF16, F32], queries=[1, 70])
    def test_huge_scores_pick_one_value(self, dtype, queries):
        g = graph(self)
        q = g.input(dtype, (1, 1, queries, 32), np.eye(32)[np.arange(queries) % 32])
        order = np.argsort(g.generator.random((150, 32)), 0)
        k, v = g.input(dtype, (1, 1, 150, 32), order + 1), g.input(dtype, (1, 1, 150, 32))
        # The one weight may be rounded, to tf32 or to the type, and so may the result.
        error, outputs = max(dtype.epsilon, 2**-10), []
        for scale, best in (1e14, order.argmax(0)), (-1e14, order.argmin(0)):
            picked = v.low[:, :, best[np.arange(queries) % 32]]
            bounds = {"low": picked - error * abs(picked), "high": picked + error * abs(picked)}
            outputs.append(dataclasses.replace(g.attention(q, k, v, scale=scale), **bounds))
        self.check(g, outputs)

    @for_each(dtype=[F16, F32, F64], queries=[1, 37])
    def test_cache(self, dtype, queries):
        g = graph(self, symbolic=dtype is F16)
        self.check(g, [cached(g, dtype, queries, 32)])


def problem(build, *arguments, target="sm_90a", symbolic=False, **options):
    g = AttentionGraph(tensor_cores=True, symbolic=symbolic)
    name = f"{build.__name__} {' '.join(map(str, arguments))} {options} {target}"
    return Problem(name, g, [build(g, *arguments, **options)], target)


class Templates(CoverTest):
    def test_wgmma(self):
        problems = [
            problem(plain, F16, 200, 390, 64, symbolic=True, causal=True),
            problem(plain, BF16, 130, 360, 128),
            problem(plain, F16, 70, 70, 20, 44),
            problem(masked, F16, 70, 199, 32, BOOL, fill=-1e4),
            problem(masked, BF16, 70, 200, 96, F32),
            problem(merged, F16, 260, 64, causal=True),
            problem(plain, F16, 70, 100, 400, 300),
        ]
        self.check_cover("attention_wgmma", problems, unused=["decodes"])

    def test_mma_sync(self):
        problems = [
            problem(plain, F16, 130, 200, 64, symbolic=True, causal=True, target="sm_80"),
            problem(plain, F32, 40, 70, 32, 80, mma="tf32", target="sm_80"),
            problem(masked, F32, 40, 71, 20, F32, target="sm_80"),
            problem(merged, BF16, 70, 128, target="sm_80"),
            problem(cached, F16, 37, 64),
            problem(plain, F16, 3, 300, 64, heads=4, symbolic=True, causal=True),
            problem(plain, F16, 20, 40, 264, 264, target="sm_80"),
            problem(masked, F16, 49, 49, 16, BOOL, target="sm_80"),
        ]
        self.check_cover("attention_mma_sync", problems, unused=["decodes"])

    def force_wgmma(self, problem, m=128, n=64, **knobs):
        self.force(problem, "attention_wgmma", m=m, n=n, stages=2, query_stages=1, **knobs)

    def force_mma_sync(self, problem, m=32, **knobs):
        self.force(problem, "attention_mma_sync", m=m, n=32, warp_m=16, **knobs)

    def test_masks_by_tma(self):
        self.force_wgmma(
            problem(tiled, F16, 260, 800, BOOL), n=128, skips=1, pairs=1, mask_stages=2
        )
        ragged = problem(tiled, BF16, 200, 777, BF16, -BF16.largest, symbolic=True, causal=True)
        self.force_wgmma(ragged, m=64, skips=1, mask_stages=1)
        self.force_wgmma(problem(changed, F16, 130, 640), turns=1, skips=1, mask_stages=2)
        self.force_wgmma(problem(tiled, F16, 200, 200, F32), m=192, n=96, mask_stages=1)

    def test_tiles_that_a_mask_hides(self):
        self.force_wgmma(problem(padded, F16, 70, 500, -F16.largest), skips=1)
        self.force_mma_sync(problem(tiled, F32, 130, 500, BOOL, -1e30, target="sm_80"), skips=1)
        self.force_mma_sync(problem(padded, F16, 70, 320, causal=True), skips=1)

    def test_packed_masks(self):
        self.force_mma_sync(problem(changed, F16, 49, 171, symbolic=True), packs=1)
        self.force_mma_sync(problem(tiled, BF16, 70, 480, BF16, target="sm_80"), packs=1, skips=1)

    def test_keys_in_parts(self):
        self.force_mma_sync(problem(padded, BF16, 1, 900), m=16, skips=1, grouped=1, parts=8)
        self.force_mma_sync(problem(changed, F16, 19, 300, causal=True), grouped=1, parts=4)

    def test_hidden_tiles_are_not_read(self):
        g = AttentionGraph(tensor_cores=True)
        q, k, v = g.operands(F16, 1, 1, 1, 130, 256, 32)
        visible = np.arange(256) // 64 % 2 == 1
        mask = g.input(BOOL, (256,), visible)
        clean = g.attention(q, k, v, mask)
        spoilt = g.input(F16, v.shape, np.where(visible[:, None], v.low, np.nan))
        y = dataclasses.replace(g.attention(q, k, spoilt, mask), low=clean.low, high=clean.high)
        self.force_wgmma(Problem("holes", g, [y]), skips=1)
        self.force_mma_sync(Problem("holes", g, [y]), skips=1)

    def test_filled_keys_count_if_the_region_hides_all_others(self):
        g = AttentionGraph(tensor_cores=True)
        q, k = (
            g.input(F16, (1, 1, length, 32), np.ones((1, 1, length, 32))) for length in (70, 256)
        )
        v, first = g.input(F16, (1, 1, 256, 32)), np.arange(256) < 128
        clean = g.attention(q, k, v, g.input(BOOL, (256,), ~first))
        factors = g.input(F32, (256,), np.where(first, -np.inf, 1))
        y = g.attention(q, k, v, g.input(BOOL, (256,), first), -1e30, factors=factors)
        y = dataclasses.replace(y, low=clean.low, high=clean.high)
        self.force_mma_sync(Problem("hidden twice", g, [y]), skips=1)

    def test_decoding_from_slots(self):
        lengths = 0, 5, 600, 77
        for knobs in {"resident": 2}, {"parts": 2}:
            step = problem(cached, F16, 1, 64, lengths=lengths)
            self.force(step, "attention_decode", n=16, stages=2, warps=2, **knobs)

    def test_stream(self):
        problems = [
            problem(plain, F16, 1, 700, 128, heads=8, groups=2, symbolic=True),
            problem(plain, F32, 5, 90, 20, 36, causal=True, mma="simt", target="sm_80"),
            problem(masked, BF16, 3, 150, 80, BOOL, fill=-1e4),
            problem(cached, BF16, 1, 64, symbolic=True, lengths=(0, 5, 600, 77)),
            problem(cached, F32, 3, 32, causal=False, target="sm_80"),
        ]
        self.check_cover("attention_stream", problems)


class Candidates(CandidateTest):
    devices = ("cuda",)
    space = 2

    @for_each(
        target=TARGETS, kind=["causal", "wide", "masked", "f32", "decoding", "cached", "tiled"]
    )
    def test_attention(self, target, kind):
        g = graph(self)
        build = {
            "causal": lambda: plain(g, F16, 1100, 1100, 64, heads=12, groups=4, causal=True),
            "wide": lambda: merged(g, BF16, 700, 128),
            "masked": lambda: masked(g, F16, 200, 333, 80, F32),
            "tiled": lambda: tiled(g, BF16, 900, 1024, BF16, -BF16.largest, depth=64),
            "f32": lambda: plain(g, F32, 200, 333, 64, 256, causal=True),
            "decoding": lambda: plain(g, BF16, 1, 3000, 128, heads=8, groups=2),
            "cached": lambda: cached(g, F16, 2, 64, lengths=(0, 5, 600, 77)),
        }
        # In a run of several steps, kernels read their cache early.
        others = [g.neg(g.input(F16, (3,)))] if kind == "cached" else []
        self.check_candidates(target, g, [build[kind](), *others])
