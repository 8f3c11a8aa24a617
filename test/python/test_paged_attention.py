"""The builder's operator `PagedAttention`, against NumPy."""

import hidet_mlir as hm
import numpy as np
from hidet_mlir import ops
from test_graph import DEVICE, GraphCase, normal

HEADS, DEPTH, PAGE, POOL = 2, 8, 16, 6


def trace(*extras, dtype="float32", tokens="tokens", sequences="sequences", **attributes):
    inputs = [hm.symbol([1, heads, tokens, DEPTH], dtype) for heads in (HEADS, 1, 1)]
    inputs += [hm.symbol([POOL, 1, PAGE, DEPTH], dtype) for _ in range(2)]
    inputs += [hm.symbol([sequences, 6], "int32"), hm.symbol([POOL], "int32")]
    return hm.trace_from(ops.apply("PagedAttention", *inputs, *extras, **attributes), inputs)


class PagedAttention(GraphCase):
    def test_steps_build_on_each_other(self):
        length, window, cap, sinks, bias = 40, 20, 3.0, normal(HEADS), normal(HEADS, 7)
        graph = trace(sinks, bias, causal=1, window=window, cap=cap, scale=0.5)
        model = graph.build(DEVICE, mma="simt")
        q, k, v = normal(1, HEADS, length, DEPTH), *normal(2, 1, 1, length, DEPTH)
        pools = [np.full((POOL, 1, PAGE, DEPTH), np.nan, np.float32) for _ in range(2)]
        pages, results = np.int32([4, 0, 3, 0, 0, 0]), []
        for past, end in (0, 17), (17, 18), (18, 39), (39, 40):
            table = np.int32([[0, end - past, 0, end - past, past, 0]])
            results.append(model(*(x[:, :, past:end] for x in (q, k, v)), *pools, table, pages))

        distances = np.subtract.outer(*[np.arange(length)] * 2)
        scores = cap * np.tanh(q @ k.swapaxes(2, 3) * 0.5 / cap) + bias[:, distances.clip(0, 6)]
        odds = np.exp(scores) * ((distances >= 0) & (distances < window))
        sums = odds.sum(-1, keepdims=True) + np.exp(sinks)[:, None, None]
        self.assert_close(np.concatenate(results, 2), odds / sums @ v)

    def test_no_table_makes_an_access_stray(self):
        """The simulator would report it."""
        random = np.random.default_rng(0)
        numbers = np.int32([-(2**31), -70, -1, 0, 1, 2, 3, 17, 99, 2**31 - 1])
        for tokens, attributes in (3, {"causal": 1}), (80, {"causal": 1, "window": 30}), (9, {}):
            model = trace(dtype="float16", tokens=tokens, sequences=3, **attributes).build("sim")
            for _ in range(10):
                q, k, v = (np.ones((1, heads, tokens, DEPTH), "f2") for heads in (HEADS, 1, 1))
                pools = [np.ones((POOL, 1, PAGE, DEPTH), "f2") for _ in range(2)]
                lists = random.choice(numbers, (3, 6)), random.choice(numbers, POOL)
                model(q, k, v, *pools, *lists)
                self.assertTrue(np.isin(pools, (0, 1)).all())

    def test_refusals(self):
        with self.assertRaisesRegex(hm.Error, "unsupported bias without causal"):
            trace(normal(HEADS), normal(HEADS, 7))
        with self.assertRaisesRegex(hm.Error, "must be paged and causal"):
            trace(window=4)
        with self.assertRaisesRegex(hm.Error, "the cap is -1"):
            trace(cap=-1.0)
