"""Indexing, reductions and numbers in the graph API, against NumPy."""

import random
import warnings

import hidet_mlir as hm
import ml_dtypes
import numpy as np
from hidet_mlir import ops
from test_graph import GraphCase, build, normal


class TensorCase(GraphCase):
    def check(self, array, functions, shape=None, exact=True):
        """Each function takes a tensor as it takes an array."""
        x = hm.symbol(array.shape if shape is None else shape, array.dtype)
        results = build([each(x) for each in functions], x).run(array)
        for position, (actual, function) in enumerate(zip(results, functions, strict=True)):
            with self.subTest(position=position):
                expected = np.asarray(function(array))
                self.assertEqual((actual.shape, actual.dtype), (expected.shape, expected.dtype))
                (np.testing.assert_array_equal if exact else self.assert_close)(actual, expected)


def draw_key(seed, shape):
    """A key that NumPy takes for an array of this shape, or of a larger one."""
    draw = random.Random(seed)
    common = [draw.randint(1, 3) for _ in range(draw.randint(1, 2))]

    def bound():
        return draw.choice([None, None, draw.randint(-7, 7), draw.choice([-(2**70), 2**70])])

    def item(size):
        kind = draw.random() if size else 0
        if kind < 0.5:
            return slice(bound(), bound(), draw.choice([None, 1, -1, 2, -2, 3, -3]))
        if kind < 0.7:
            return draw.randrange(-size, size)
        own = [draw.choice([each, each, 1]) for each in common[draw.randrange(len(common)) :]]
        return np.random.default_rng(draw.getrandbits(32)).integers(-size, size, own)

    key = [item(size) for size in shape]
    start = draw.randint(0, len(key))
    key[start : draw.randint(start, len(key))] = [...]
    if key[-1] is ... and draw.random() < 0.5:
        key.pop()
    elif len(key) > len(shape) and draw.random() < 0.7:
        key.pop(start)
    for _ in range(draw.choice([0, 0, 1, 2])):
        key.insert(draw.randint(0, len(key)), None)
    return tuple(key)


def count(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


class Indexing(TensorCase):
    def check_keys(self, shape, keys, sizes):
        x = hm.symbol(shape)
        model = build([x[key] for key in keys], x)
        for size in sizes:
            array = count(*size)
            for key, actual in zip(keys, model.run(array), strict=True):
                with self.subTest(key=key, size=size):
                    np.testing.assert_array_equal(actual, array[key], strict=True)

    def test_random_keys(self):
        shape = (4, 1, 5, 3)
        self.check_keys(shape, [draw_key(seed, shape) for seed in range(60)], [shape])

    def test_random_keys_on_symbolic_dims(self):
        keys = [draw_key(seed, (2, 4, 3)) for seed in range(100, 140)]
        self.check_keys(["a", 4, "b"], keys, [(2, 4, 3), (9, 4, 6)])

    def test_slices_are_clamped_at_each_length(self):
        bounds = [(None, None), (-3, None), (None, -3), (2, -1), (-1, 1), (4, 2), (-4, -2)]
        keys = [slice(*each, step) for each in bounds for step in (1, -1, -2)]
        self.check_keys(["n"], keys, [(n,) for n in range(7)])

    def test_lists_masks_and_numpy_integers(self):
        mask = count(4, 3) % 5 < 2
        keys = [[2, 0], [], (np.int8(-1), np.array(1)), mask, (..., [True, False]), (mask, None, 1)]
        self.check_keys([4, 3, 2], [*keys, np.array([3], np.uint8), ()], [(4, 3, 2)])

    def test_tensors_and_dims_as_indices(self):
        x, i = hm.symbol(["n", 3, 4]), hm.symbol(["k"], "int32")
        keys = [i, (i, slice(None), i), (slice(None), i[:, None], i), (0, ..., i), i[0]]
        model = build([*(x[key] for key in keys), x["n - 1"], x["n - 2"::-1], x[:"k"]], [x, i])
        a, j = count(5, 3, 4), np.array([2, -1], np.int32)
        expected = a[j], a[j, :, j], a[:, j[:, None], j], a[0, ..., j], a[2], a[4], a[3::-1], a[:2]
        for actual, wanted in zip(model(a, j), expected, strict=True):
            np.testing.assert_array_equal(actual, wanted, strict=True)
        with self.refuses("out of range"):
            model(a, np.array([0, 3], np.int32))

    def test_a_position_beyond_a_symbolic_dim_fails_the_run(self):
        for key in 2, -3, [0, 2], (2, 0), ([0, 2], [1, 1]):
            model = build(self.x[key])
            self.assert_close(model(normal(3, 8)), normal(3, 8)[key])
            with self.subTest(key=key), self.assertRaises(hm.Error):
                model(normal(2, 8))

    def test_bad_keys_are_refused_where_they_are_written(self):
        for key, message in (
            ((0, 8), "index 8 is out of range for axis 1, of size 8"),
            ((..., [0, -9]), "index -9 is out of range"),
            (np.array([2**64 - 1], np.uint64), "out of range"),
            ((0, 0, 0), "has 2 dims, but 3 are indexed"),
            ((..., ...), "only one ellipsis"),
            (1.0, "is no index"),
            (True, "is no index"),
            (self.x > 0, "depend on data"),
            ((..., [True, False]), "a mask of the shape"),
        ):
            with self.subTest(message), self.assertRaisesRegex(IndexError, message):
                self.x[key]
        with self.assertRaisesRegex(ValueError, "cannot be zero"):
            self.x[::0]

    def test_transposes(self):
        functions = [lambda x: x.T, lambda x: x.transpose(0, -1, 1), lambda x: x[0, 0, 0].T]
        self.check(count(2, 3, 4), [*functions, lambda x: x.reshape(-1, 4).T], ["n", 3, 4])

    def test_a_tensor_is_a_sequence_only_of_a_known_length(self):
        self.check(count(2, 3), [sum, lambda x: [*x.T][2] * len(x)])
        for use in list, len, np.asarray, lambda x: 1 in x, lambda x: bool(x == 1):
            with self.assertRaises(TypeError):
                use(self.x)


class Reductions(TensorCase):
    def test_methods(self):
        def reduce(name, **keywords):
            return lambda x: getattr(x, name)(**keywords)

        many = [{}, {"axis": -1}, {"axis": (0, 2), "keepdims": True}, {"axis": ()}]
        single = [{}, {"axis": np.int64(1)}, {"keepdims": True}]
        functions = [
            *(reduce(x, **y) for x in "sum prod mean max min var std".split() for y in many),
            *(reduce(x, **y) for x in ("argmax", "argmin") for y in single),
            *(reduce("cumsum"), reduce("cumsum", axis=1), reduce("std", axis=0, ddof=1)),
        ]
        self.check(normal(3, 2, 4), functions, ["n", 2, 4], exact=False)

    def test_booleans_and_narrow_integers_do_not_wrap(self):
        functions = [
            *(lambda x: x.sum(), lambda x: x.prod(1), lambda x: x.cumsum(0)),
            *(lambda x: (x > 0).sum(0), lambda x: x.any(0), lambda x: x.all(1)),
            lambda x: x.sum(dtype=x.dtype),
        ]
        for dtype in np.int8, np.uint8:
            self.check(np.array([[100, 0, 127], [120, 0, 3], [90, 0, 2]], dtype), functions)
        with self.refuses("mean needs floats, not int32"):
            ops.mean(self.x.astype("int32"))


class Numbers(TensorCase):
    def test_operators(self):
        functions = [
            *(lambda x: x == 3, lambda x: x != 3, lambda x: x % -4, lambda x: 9 % x),
            *(lambda x: 9 // x, lambda x: 2 ** abs(x), lambda x: ~x & 6 | x ^ 1),
            lambda x: ~(x > 0) | (x == 3) ^ (x < 5) & True,
        ]
        self.check(np.array([-7, -1, 3, 6], np.int32), functions)
        self.assertEqual({self.x: 1}[self.x], 1)

    def test_an_integer_that_the_type_cannot_hold_is_refused(self):
        for dtype, number in ("int8", 128), ("uint8", -1), ("bool", 2), ("int64", 2**63):
            with self.subTest(dtype), self.refuses(f"{number} is no {dtype}"):
                ops.maximum(hm.symbol([1], dtype), number)
        with self.refuses("is no float32"):
            self.x + 10**400
        with self.refuses("0.5 is no int64"):
            ops.maximum(np.arange(3), 0.5)
        for exponent in -1, np.float32(0.5):
            with self.refuses("power.* needs floats"):
                self.x.astype("int32") ** exponent

    def test_a_float_beyond_the_range_of_the_type_keeps_its_value(self):
        for dtype, large in (np.float16, 2.0**26), (ml_dtypes.bfloat16, 2.0**140):
            array = np.array([0, 2**-13, 3 * 2**13, np.inf], dtype)
            x, wide = hm.symbol([4], dtype), array.astype(np.float64)
            functions = [
                *(lambda x, y=large: x * y, lambda x, y=large: x / y),
                *(lambda x, y=large: x * (1 / y), lambda x, y=large: x > y),
            ]
            results = build([each(x) for each in functions])(array)
            for actual, function in zip(results, functions, strict=True):
                with np.errstate(over="ignore"):
                    np.testing.assert_array_equal(actual, function(wide).astype(actual.dtype))

    def test_a_mask_value_beyond_the_range_is_an_infinity(self):
        x = hm.symbol([2], "float16")
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            model = build(ops.where(x > 0, x, -1e9))
        np.testing.assert_array_equal(model(np.array([1, -1], np.float16)), [1, -np.inf])

    def test_a_layer_of_f16_is_rounded_once(self):
        """The sums are 102,400, which f16 cannot hold."""
        weight, bias = np.full((8, 64), 40, np.float16), np.full(8, -60000, np.float16)
        x = hm.symbol([3, 64], "float16")
        layers = [
            ops.linear(x, weight, bias),
            ops.linear(ops.mean(x, 0), weight, bias),
            ops.conv(ops.reshape(x, [3, 64, 1]), weight[:, :, None], bias),
        ]
        for result in build(layers)(np.full((3, 64), 40, np.float16)):
            np.testing.assert_array_equal(result, np.float16(42400))
