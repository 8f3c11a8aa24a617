"""The elementwise ops in NumPy, and how far from that an implementation may be."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .dtypes import ALL_TYPES, BF16, BOOL, F32, FLOATS, INTEGERS

NUMBERS = FLOATS + INTEGERS
BITS = (*INTEGERS, BOOL)

# Errors count epsilons of the type that the op computes in, each one to two ulp. A function gets
# its bound in docs/guide/numerics.md and that of NumPy or of a GPU's approximations; a formula
# over functions gets twice that.
FUNCTION = 4
FORMULA = 8


@dataclass(frozen=True)
class Op:
    """One row of ElementwiseOps.td."""

    arity: int
    dtypes: tuple
    function: Callable
    # 0 means that the result is the correctly rounded one.
    error: int = 0
    # For x times a gate between 0 and 1, the error is relative to x and not to the result.
    is_gated: bool = False
    # Where the function turns, and so has an extreme inside an interval.
    turning_point: float = 0.0
    is_predicate: bool = False

    def bounds(self, operands, dtype, **attributes):
        """The least and greatest results for operands that lie between their own bounds."""
        results = [
            np.asarray(self.function(*point, **attributes))
            for point in itertools.product(*map(self._extremes, operands))
        ]
        if len(results) == 1 and not self.error:
            exact = dtype.round(results[0])
            return exact, exact
        low, high = np.minimum.reduce(results), np.maximum.reduce(results)
        if self.error:
            x = operands[0]
            scale = np.maximum(abs(x.low), abs(x.high)) if self.is_gated else abs(high)
            # Among subnormal numbers, an error is absolute.
            scale = np.maximum(scale, dtype.arithmetic.smallest_normal)
            slack = self.error * dtype.arithmetic.epsilon * scale
            if dtype is BF16 and self.function is sigmoid:
                # As in PyTorch, it is zero where `exp(-x)` overflows.
                slack = slack + np.where(high < 1 / F32.largest, high, 0)
            slack = np.where(np.isfinite(slack), slack, 0)
            low, high = low - slack, high + slack
        return dtype.round(low), dtype.round(high)

    def _extremes(self, operand):
        if operand.is_exact:
            return [operand.low]
        return [operand.low, operand.high, np.clip(self.turning_point, operand.low, operand.high)]


def divide(x, y):
    if x.dtype.kind == "f":
        return x / y
    return (x - np.fmod(x, y)) // y


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(x, 0)


def gelu(x):
    return x / 2 * erfc(-x / math.sqrt(2))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def hard_sigmoid(x):
    return np.clip(x + 3, 0, 6) / 6


def gated(function, turning_point):
    return Op(1, FLOATS, function, FORMULA, is_gated=True, turning_point=turning_point)


def predicate(arity, dtypes, function):
    return Op(arity, dtypes, function, is_predicate=True)


erf = np.vectorize(math.erf, otypes=[np.float64])
erfc = np.vectorize(math.erfc, otypes=[np.float64])

OPS = {
    "add": Op(2, NUMBERS, np.add),
    "sub": Op(2, NUMBERS, np.subtract),
    "mul": Op(2, NUMBERS, np.multiply),
    "div": Op(2, NUMBERS, divide),
    "floor_div": Op(2, INTEGERS, np.floor_divide),
    "rem": Op(2, NUMBERS, np.fmod),
    "mod": Op(2, NUMBERS, np.mod),
    "pow": Op(2, FLOATS, np.power, FUNCTION),
    "max": Op(2, ALL_TYPES, np.maximum),
    "min": Op(2, ALL_TYPES, np.minimum),
    "clamp": Op(3, NUMBERS, lambda x, low, high: np.minimum(np.maximum(x, low), high)),
    "neg": Op(1, NUMBERS, np.negative),
    "abs": Op(1, NUMBERS, np.abs),
    "sign": Op(1, NUMBERS, np.sign),
    "floor": Op(1, FLOATS, np.floor),
    "ceil": Op(1, FLOATS, np.ceil),
    "trunc": Op(1, FLOATS, np.trunc),
    "round": Op(1, FLOATS, np.rint),
    "sqrt": Op(1, FLOATS, np.sqrt),
    "rsqrt": Op(1, FLOATS, lambda x: 1 / np.sqrt(x), FUNCTION),
    "reciprocal": Op(1, FLOATS, np.reciprocal),
    "exp": Op(1, FLOATS, np.exp, FUNCTION),
    "exp2": Op(1, FLOATS, np.exp2, FUNCTION),
    "expm1": Op(1, FLOATS, np.expm1, FUNCTION),
    "log": Op(1, FLOATS, np.log, FUNCTION),
    "log1p": Op(1, FLOATS, np.log1p, FUNCTION),
    "sin": Op(1, FLOATS, np.sin, FUNCTION),
    "cos": Op(1, FLOATS, np.cos, FUNCTION),
    "tan": Op(1, FLOATS, np.tan, FORMULA),
    "asin": Op(1, FLOATS, np.arcsin, FORMULA),
    "acos": Op(1, FLOATS, np.arccos, FORMULA),
    "atan": Op(1, FLOATS, np.arctan, FORMULA),
    "sinh": Op(1, FLOATS, np.sinh, FORMULA),
    "cosh": Op(1, FLOATS, np.cosh, FORMULA),
    "asinh": Op(1, FLOATS, np.arcsinh, FORMULA),
    "acosh": Op(1, FLOATS, np.arccosh, FORMULA),
    "atanh": Op(1, FLOATS, np.arctanh, FORMULA),
    "tanh": Op(1, FLOATS, np.tanh, FUNCTION),
    "erf": Op(1, FLOATS, erf, FUNCTION),
    "erfc": Op(1, FLOATS, erfc, FORMULA),
    "relu": Op(1, NUMBERS, lambda x: np.maximum(x, 0)),
    "leaky_relu": Op(1, FLOATS, lambda x, alpha=0.01: np.where(x < 0, x * alpha, x), 1),
    "elu": Op(1, FLOATS, lambda x, alpha=1.0: np.where(x < 0, np.expm1(x) * alpha, x), FORMULA),
    "sigmoid": Op(1, FLOATS, sigmoid, FORMULA),
    "silu": gated(lambda x: x * sigmoid(x), -1.27846454),
    "gelu": gated(gelu, -0.75179152),
    "gelu_tanh": gated(gelu_tanh, -0.75246142),
    "softplus": Op(1, FLOATS, softplus, FORMULA),
    "mish": gated(lambda x: x * np.tanh(softplus(x)), -1.19243121),
    "hard_sigmoid": Op(1, FLOATS, hard_sigmoid, 2),
    "hard_swish": gated(lambda x: x * hard_sigmoid(x), -1.5),
    "equal": predicate(2, ALL_TYPES, np.equal),
    "not_equal": predicate(2, ALL_TYPES, np.not_equal),
    "less": predicate(2, ALL_TYPES, np.less),
    "less_equal": predicate(2, ALL_TYPES, np.less_equal),
    "greater": predicate(2, ALL_TYPES, np.greater),
    "greater_equal": predicate(2, ALL_TYPES, np.greater_equal),
    "is_nan": predicate(1, FLOATS, np.isnan),
    "is_inf": predicate(1, FLOATS, np.isinf),
    "and": Op(2, BITS, np.bitwise_and),
    "or": Op(2, BITS, np.bitwise_or),
    "xor": Op(2, BITS, np.bitwise_xor),
    "not": Op(1, BITS, np.invert),
    "shift_left": Op(2, INTEGERS, np.left_shift),
    "shift_right": Op(2, INTEGERS, np.right_shift),
    "where": Op(3, ALL_TYPES, np.where),
}
