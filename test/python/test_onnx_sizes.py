"""Sizes that only a run knows, against onnxruntime."""

import itertools

import hidet_mlir as hm
import numpy as np
import onnx
from onnx_support import DEVICE, OnnxCase, ints, parse, ramp

END = 2**63 - 1


class Selections(OnnxCase):
    def test_non_zero(self):
        model = parse("(float[a, b, c] x) => (int64[] y) { y = NonZero(x) }")
        inputs = [ramp(*shape) // 4 for shape in ((2, 3, 4), (1, 1, 1), (2, 0, 3), (7, 30, 11))]
        self.compare(model, ([x] for x in [*inputs, inputs[0] * 0, inputs[0] + np.nan]))

    def test_compress(self):
        for axis in ("", "<axis = 0>", "<axis = -1>"):
            model = parse(
                f"(float[a, b] x, bool[n] c) => (float[] y) {{ y = Compress{axis}(x, c) }}"
            )
            self.compare(model, ([ramp(4, 5), ramp(n) > 0] for n in (0, 3, 4, 20, 25)))

    def test_top_k(self):
        model = parse("(float[a, 6] x, int64[1] k) => (float[] y, int64[] i) { y, i = TopK(x, k) }")
        compiled = self.compare(model, ([ramp(3, 6), ints(k)] for k in (1, 4, 6)))
        with self.assertRaisesRegex(hm.Error, "at most 6"):
            compiled(ramp(3, 6), ints(7))


class Operands(OnnxCase):
    def test_range(self):
        cases = ((0, 5, 1), (3, -4, -2), (-7, 8, 5), (4, 4, 1), (5, 0, 1))
        for name, dtype, more in (
            ("int64", np.int64, ()),
            ("int32", np.int32, ()),
            ("float", np.float32, ((0.5, 2.1, 0.25),)),
        ):
            model = parse(
                f"({name} a, {name} b, {name} c) => ({name}[] y) {{ y = Range(a, b, c) }}"
            )
            feeds = ([np.array(x, dtype) for x in case] for case in cases + more)
            compiled = self.compare(model, feeds)
            with self.assertRaisesRegex(hm.Error, "Range"):
                compiled(*(np.array(x, dtype) for x in (0, 5, 0)))

    def test_reshape(self):
        model = parse("(float[a, b] x, int64[3] s) => (float[] y) { y = Reshape(x, s) }")
        shapes = ((2, 3, 4), (0, -1, 2), (-1, 0, 1), (1, 1, -1), (0, 0, -1))
        compiled = self.compare(model, ([ramp(4, 6), ints(*s)] for s in shapes))
        for shape in ((2, 3, 5), (5, 1, -1)):
            with self.assertRaisesRegex(hm.Error, "'y': the element counts"):
                compiled(ramp(4, 6), ints(*shape))
        for shape in ((-1, -1, 24), (-2, -3, 4)):
            with self.assertRaisesRegex(hm.Error, "Reshape has the size -"):
                compiled(ramp(4, 6), ints(*shape))

    def test_reshape_that_allows_zero(self):
        model = parse(
            "(float[a, b] x, int64[2] s) => (float[] y) { y = Reshape<allowzero=1>(x, s) }"
        )
        self.compare(model, [[ramp(3, 0), ints(0, 7)], [ramp(2, 3), ints(-1, 2)]])

    def test_entries_that_are_known_stay_so(self):
        model = parse("""(float[n] x, int64[1] rows, float[2, 3] w) => (float[] y)
            <int64[2] rest = {-1, 2}> {
            s = Concat<axis = 0>(rows, rest)  t = Reshape(x, s)  y = MatMul(t, w) }""")
        self.compare(model, ([ramp(12), ints(rows), ramp(2, 3)] for rows in (1, 3, 6)))
        self.assertIn("-> tensor<?x?x2xf32", str(self.load(model)))

    def test_one_element_gives_one_symbol(self):
        model = parse("""(int64 n) => (float[] y)
            <int64[1] axes = {0}, int64 zero = {0}, int64 one = {1}> {
            s = Unsqueeze(n, axes)  a = ConstantOfShape<value = float[1] {2}>(s)
            r = Range(zero, n, one)  b = Cast<to = 1>(r)  y = Add(a, b) }""")
        self.compare(model, ([np.array(n)] for n in (0, 1, 5)))
        self.assertEqual(str(self.load(model)).count("hgraph.define"), 1)

    def test_slice(self):
        model = parse("""(float[2, n] x, int64[1] s, int64[1] e, int64[1] t) => (float[] y)
            <int64[1] axis = {1}> { y = Slice(x, s, e, axis, t) }""")
        bounds = (-END - 1, -7, -2, 0, 1, 4, 9)
        cases = itertools.product((0, 5), (*bounds, END), bounds, (1, 2, -1, -3))
        compiled = self.compare(model, ([ramp(2, n), *map(ints, rest)] for n, *rest in cases))
        with self.assertRaisesRegex(hm.Error, "Slice"):
            compiled(ramp(2, 5), ints(0), ints(3), ints(0))

    def test_slice_with_some_bounds_known(self):
        model = parse(f"""(float[a, b] x, int32[1] s) => (float[] y)
            <int32[1] one = {{1}}, int32[2] e = {{{2**31 - 1}, -1}}> {{
            starts = Concat<axis = 0>(s, one)  y = Slice(x, starts, e) }}""")
        self.compare(model, ([ramp(4, 5), np.int32([s])] for s in (-9, -1, 2, 4)))

    def test_axes_of_a_slice_and_a_pad(self):
        model = parse("""(float[a, b, 3] x, int64[2] axes, int64[2] s, int64[2] e, int64[4] pads)
            => (float[] y, float[] z) { y = Slice(x, s, e, axes)  z = Pad(x, pads, "", axes) }""")
        x, rest = ramp(4, 5, 3), (ints(1, -2), ints(3, END), ints(1, 0, -1, 2))
        compiled = self.compare(model, ([x, ints(*axes), *rest] for axes in ((0, 1), (-1, 0))))
        with self.assertRaisesRegex(hm.Error, "has the index 3"):
            compiled(x, ints(0, 3), *rest)

    def test_expand(self):
        model = parse("(float[3, 1] x, int64[3] s) => (float[] y) { y = Expand(x, s) }")
        shapes = ((2, 3, 4), (1, 1, 1), (2, 1, 0), (0, 3, 2))
        compiled = self.compare(model, ([ramp(3, 1), ints(*s)] for s in shapes))
        with self.assertRaisesRegex(hm.Error, "'y': the dim .* must be 1 or `3`"):
            compiled(ramp(3, 1), ints(1, 2, 1))

    def test_tile_split_and_one_hot(self):
        model = parse("""(float[a, b] x, int64[2] s, int64 depth)
            => (float[] y, float[] p, float[] q, float[] h) <float[2] values = {0, 1}> {
            y = Tile(x, s)  p, q = Split(x, s)
            i = Cast<to = 7>(x)  h = OneHot(i, depth, values) }""")
        cases = ((1, 2, 4), (3, 0, 1), (2, 2, 9))
        self.compare(model, ([ramp(a + b, 2), ints(a, b), np.array(d)] for a, b, d in cases))

    def test_pad(self):
        for mode in ("constant", "edge", "reflect"):
            nodes = f'y = Pad<mode = "{mode}">(x, pads)'
            model = parse(f"(float[a, b] x, int64[4] pads) => (float[] y) {{ {nodes} }}")
            cases = ((0, 0, 0, 0), (1, 2, 0, 3), (-1, 1, 0, -2), (0, -1, 2, -1))
            self.compare(model, ([ramp(4, 5), ints(*pads)] for pads in cases))

    def test_resize_to_sizes(self):
        for attributes in (
            'mode = "nearest"',
            'mode = "linear"',
            'mode = "linear", keep_aspect_ratio_policy = "not_larger"',
        ):
            nodes = f'y = Resize<{attributes}, axes = [2, 3]>(x, "", "", s)'
            model = parse(f"(float[1, 2, h, w] x, int64[2] s) => (float[] y) {{ {nodes} }}")
            feeds = ([ramp(1, 2, 4, 6), ints(*s)] for s in ((4, 6), (8, 9), (3, 3)))
            self.compare(model, feeds, tolerance=1e-5)

    def test_resize_by_scales(self):
        for mode in ("nearest", "linear"):
            nodes = f'y = Resize<mode = "{mode}">(x, "", s)'
            model = parse(f"(float[1, 2, h, w] x, float[4] s) => (float[] y) {{ {nodes} }}")
            scales = ((2, 2), (0.7, 1.3), (1, 0.5))
            feeds = ([ramp(1, 2, 10, 6), np.float32([1, 1, *s])] for s in scales)
            compiled = self.compare(model, feeds, tolerance=1e-5)
        with self.assertRaisesRegex(hm.Error, "Resize has the size -1"):
            compiled(ramp(1, 2, 10, 6), np.float32([1, 1, 0, 1]))

    def test_resize_of_a_symbolic_dim_by_any_constant(self):
        model = parse("""(float[1, 1, n] x) => (float[] y) <float[3] s = {1, 1, 0.7}> {
            y = Resize<mode = "linear">(x, "", s) }""")
        self.compare(model, ([ramp(1, 1, n)] for n in (2, 10, 33)), tolerance=1e-5)

    def test_size_that_is_computed_from_data(self):
        """As a speech model makes as many frames as its durations add up to."""
        model = parse("""(float[n] x) => (float[] y) <float zero = {0}, float one = {1}> {
            a = Abs(x)  total = ReduceSum<keepdims = 0>(a)  y = Range(zero, total, one) }""")
        self.compare(model, ([ramp(n)] for n in (0, 3, 400)))


class Equalities(OnnxCase):
    def test_products_of_dims(self):
        model = parse("""(float[a, b] x, float[c, d] y) => (float[] z) {
            s = Shape(y)  t = Reshape(x, s)  z = Add(t, y) }""")
        compiled = self.compare(model, [[ramp(2, 6), ramp(3, 4)], [ramp(1, 5), ramp(5, 1)]])
        with self.assertRaisesRegex(hm.Error, "'t': the element counts .* must be equal"):
            compiled(ramp(2, 6), ramp(3, 5))

    def test_assumptions_that_do_not_help_are_dropped(self):
        """That the slice takes all of `x` does not make the counts equal."""
        model = parse("""(float[a, b] x, float[c, d] y) => (float[] z)
            <int64[1] zero = {0}, int64[1] three = {3}> {
            head = Slice(x, zero, three)  s = Shape(y)  z = Reshape(head, s) }""")
        self.compare(model, [[ramp(2, 6), ramp(3, 4)], [ramp(9, 4), ramp(2, 6)]])

    def test_a_dim_of_an_input_turns_out_to_be_one(self):
        model = parse("""(float[a, b] x, float[c, d] y, float[e] v) => (float[] z)
            <float[3] w = {1, 2, 3}> { s = Add(x, y)  t = Mul(v, w)  z = Sub(s, t) }""")
        cases = (
            ((2, 3), (2, 3), (3,)),
            ((2, 3), (1, 3), (3,)),
            ((1, 3), (4, 1), (1,)),
            ((0, 1), (1, 1), (3,)),
            ((5, 3), (5, 3), (3,)),
        )
        compiled = self.compare(model, ([ramp(*shape) for shape in case] for case in cases))
        with self.assertRaises(hm.Error):
            compiled(ramp(2, 3), ramp(3, 1), ramp(3))
        self.assertNotIn("hgraph.pad", str(self.load(model)))

    def test_a_broadcast_keeps_the_inputs_that_were_fixed(self):
        path = self.folder / "model.onnx"
        nodes = "s = Add(x, y)  z = CumSum(s, axis)"
        onnx.save(parse(f"(float[a] x, float[b] y, int64 axis) => (float[] z) {{ {nodes} }}"), path)
        compiled = hm.from_onnx(path, {"axis": 0}).build(DEVICE)
        self.assert_gives(compiled, [ramp(4), ramp(1)], np.cumsum(ramp(4) + ramp(1)))

    def test_two_sizes_from_data(self):
        model = parse("""(float[n] x, bool[n] c, bool[n] d) => (float[] y) {
            p = Compress(x, c)  q = Compress(x, d)
            s = Add(p, q)  t = Mul(s, q)  y = Sub(p, t) }""")
        masks = [np.arange(6) < count for count in range(4)]
        pairs = ((3, 3), (1, 3), (3, 1), (1, 1), (0, 0), (1, 0), (0, 1))
        compiled = self.compare(model, ([ramp(6), masks[a], masks[b][::-1]] for a, b in pairs))
        with self.assertRaisesRegex(hm.Error, "'s': .* must be equal, or one must be 1"):
            compiled(ramp(6), masks[2], masks[3])

    def test_a_size_from_data_in_a_product(self):
        model = parse("""(float[b, 2, n] x, bool[n] c, float[3, 3, 4] w) => (float[] y) {
            kept = Compress<axis = 2>(x, c)  y = MatMul(kept, w) }""")
        compiled = self.compare(model, [[ramp(3, 2, 5), np.arange(5) % 2 == 0, ramp(3, 3, 4)]])
        with self.assertRaisesRegex(hm.Error, "'y': the summed dims"):
            compiled(ramp(3, 2, 5), np.ones(5, bool), ramp(3, 3, 4))
