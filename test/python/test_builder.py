"""What the C API's builder refuses of writes and regions. The PyTorch tests run what it accepts."""

import unittest

from hidet_mlir import Error, _native
from hidet_mlir._builder import Builder


class Refusals(unittest.TestCase):
    def setUp(self):
        self.b = Builder()
        self.x, self.flag = self.b.input("x", "float32", [4]), self.b.input("flag", "bool", [])

    def refuse(self, message, function, *arguments):
        with self.assertRaisesRegex(Error, message):
            function(*arguments)

    def test_a_write_fits_an_input(self):
        b, y = self.b, self.b.op("Neg", self.x)
        self.refuse("only an input can be written", b.write, y, self.x)
        self.refuse("cannot be given a value of", b.write, self.x, self.flag)
        self.refuse("4", b.write, self.x, b.op("Concat", y, y, axis=0))
        self.refuse("no value 99", b.write, self.x, 99)
        self.refuse("no output", b.finish, [])
        b.write(self.x, y)
        self.assertIn(
            "hgraph.write", _native.take_text(_native.function("ModelPrint")(b.finish([])))
        )

    def test_values_stay_in_their_region(self):
        b, inner = self.b, []

        def first():
            inner.append(b.op("Neg", self.x))
            self.refuse("outside all regions", b.write, self.x, self.x)
            self.refuse("has not been ended", b.finish, [self.x])
            return inner

        (result,) = b.branch(self.flag, first, lambda: [self.x])
        self.refuse("outside the region", b.op, "Neg", *inner)
        self.refuse("outside all regions", b.write, self.x, *inner)
        self.refuse("belongs to a branch", b.finish, inner)
        self.assertEqual(b.describe(result), ("float32", (4,)))

    def test_a_refused_end_leaves_the_region_open(self):
        b = self.b
        self.refuse("must be a boolean", b.branch, self.x, list, list)
        self.refuse("no body of a loop", b._pass, "EndLoop", [], self.flag)
        self.refuse("the types", b.branch, self.flag, lambda: [self.x], lambda: [self.flag])
        b.finish(b._pass("EndIf", [self.x]))

    def test_a_loop_may_grow_what_it_carries(self):
        b = self.b
        (grown,) = b.loop(
            self.flag, [self.x], lambda xs: (self.flag, [b.op("Concat", *xs, self.x, axis=0)])
        )
        self.assertIsInstance(b.describe(grown)[1][0], str)

    def test_a_dim_is_one_integer(self):
        self.refuse("must be integers", self.b.define_dim, "n", self.b.op("ReduceSum", self.x))
        self.refuse("2", self.b.define_dim, "n", self.b.dims([1, 2]))
