"""The matrix products that several suites go through."""

from .dtypes import BF16, F16, F32

# Two places apart, both operands are stored the other way.
LAYOUTS = ["nn", "nt", "tt", "tn"]
# The element types and `mma` modes that have templates of their own.
KINDS = [(F16, "mma"), (BF16, "mma"), (F32, "tf32"), (F32, "mma"), (F32, "simt")]
# M, N and K for which rows start at multiples of 16 bytes, but each last tile is partial.
ALIGNED = (136, 264, 200)


def with_epilogue(graph, y):
    """Adds a bias, an activation and a residual, and keeps the value before the activation."""
    biased = graph.add(y, graph.input(y.dtype, y.shape[-1:]))
    return [graph.add(graph.relu(biased), graph.input(y.dtype, y.shape)), biased]


def with_weights(graph, dtype, m, n, k):
    """A linear layer. Kernels start to load its weights while earlier ones still run."""
    y = graph.matmul(graph.input(dtype, (m, k)), graph.parameter(dtype, (n, k)), False, True)
    return graph.add(y, graph.parameter(dtype, (n,)))


def with_prologue(graph, dtype, m, n, k, mma=None):
    """A product with one operand that is computed and one that is a strided view."""
    a = graph.relu(graph.input(dtype, (m, k)))
    b = graph.slice(graph.input(dtype, (k, n + 16)), [0, 8], [k, n])
    return graph.matmul(a, b, mma=mma)
