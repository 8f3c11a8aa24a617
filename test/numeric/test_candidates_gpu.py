"""All of space 2 on a GPU, for Hopper and for Ampere."""

import itertools

from harness import BF16, F16, F32, for_each
from harness.candidates import TARGETS, CandidateTest, case
from harness.products import KINDS, LAYOUTS, with_epilogue

# Aligned but ragged, with more steps along K than any pipeline has stages.
SHAPE = (136, 264, 712)
FUSIONS = ["bare", "epilogue"]


def combinations(chosen):
    """Splits all combinations into a quarter that is `chosen` and the rest.

    In that quarter each kind meets each layout, and on each target it is run bare and fused, and
    with each operand stored both ways.
    """
    axes = map(enumerate, [TARGETS, KINDS, LAYOUTS, FUSIONS])
    return [
        case(target, kind, layout, SHAPE, fusion)
        for (t, target), (k, kind), (i, layout), (f, fusion) in itertools.product(*axes)
        if ((t + k + i) % 2 == 0 and (k // 2 + i // 2) % 2 == f) == chosen
    ]


def special_shapes(target):
    return [
        case(target, (F16, "mma"), "nn", (127, 129, 263), "epilogue"),
        case(target, (F32, "mma"), "tt", (129, 17, 127), "bare"),
        case(target, (F16, "mma"), "nt", (1, 520, 2056), "epilogue"),
        case(target, (BF16, "mma"), "nn", (7, 1032, 520), "bare"),
        # More tiles than processors, so that persistent kernels go round.
        case(target, (BF16, "mma"), "nt", (5, 1032, 1160, 136), "epilogue"),
        case(target, (F16, "mma"), "nn", SHAPE, "prologue"),
        case(target, (F16, "mma"), "nt", (1544, 2312, 328), "weights"),
    ]


class Candidates(CandidateTest):
    devices = ("cuda",)
    space = 2

    @for_each(*combinations(True), *(c for target in TARGETS for c in special_shapes(target)))
    def test_product(self, **arguments):
        self.check_product(**arguments)

    @for_each(target=TARGETS)
    def test_symbolic_product_with_split_k(self, target):
        g = self.graph(symbolic=True)
        y = g.product(F16, g.dim("m", 77), 136, g.dim("k", 1096))
        self.check_candidates(target, g, with_epilogue(g, y), "--parallel-k=3")


class OtherCombinations(CandidateTest):
    devices = ("cuda",)
    space = 2
    is_exhaustive = True

    @for_each(*combinations(False))
    def test_product(self, **arguments):
        self.check_product(**arguments)
