"""The base class of the tests that check every candidate of a task, and not only the winner."""

from .case import NumericTest
from .products import with_epilogue, with_prologue, with_weights

TARGETS = ["sm_90a", "sm_80"]


def case(target, kind, layout, shape, fusion):
    """For `check_product`. `fusion` is `bare`, `epilogue`, `prologue` or `weights`."""
    dtype, mma = kind
    return {
        "target": target,
        "dtype": dtype,
        "mma": mma,
        "layout": layout,
        "shape": "x".join(map(str, shape)),
        "fusion": fusion,
    }


class CandidateTest(NumericTest):
    """`hidet-run` holds each candidate to the plain schedule, and the test the winner to NumPy."""

    devices = ()
    space = None

    def check_candidates(self, target, graph, outputs, *flags):
        self.use_target(target)
        run = self.check(graph, outputs, f"--space={self.space}", "--check-candidates", *flags)
        self.assertGreater(run.report["candidates_verified"], 0)

    def check_product(self, target, dtype, mma, layout, shape, fusion):
        g = self.graph()
        *batch, m, n, k = map(int, shape.split("x"))
        if fusion == "prologue":
            y = with_prologue(g, dtype, m, n, k, mma)
        elif fusion == "weights":
            y = with_weights(g, dtype, m, n, k)
        else:
            y = g.product(dtype, m, n, k, layout, batch, mma)
        self.check_candidates(target, g, [y] if fusion == "bare" else with_epilogue(g, y))
