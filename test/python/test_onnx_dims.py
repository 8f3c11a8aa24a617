"""Arithmetic on symbolic dims, from ONNX files and from text."""

import itertools

import hidet_mlir as hm
import numpy as np
import onnx
from onnx_support import DEVICE, OnnxCase, parse, ramp

END = 2**63 - 1


def chain(step, count, inputs="float[n] x0", constants=""):
    """`step` makes `{y}` of `{x}`, and may name others after `{y}`."""
    body = " ".join(step.format(x=f"x{i}", y=f"x{i + 1}") for i in range(count))
    constants = f"<{constants}>" if constants else ""
    return parse(f"({inputs}) => (float[] x{count}) {constants} {{ {body} }}")


def lists(**values):
    return ", ".join(f"int64[1] {name} = {{{value}}}" for name, value in values.items())


class Division(OnnxCase):
    PAIRS = tuple((a, b) for a, b in itertools.product((0, 1, 3, 7, 9, 14), repeat=2) if a != b)

    def test_div_and_mod_of_either_sign(self):
        model = parse(f"""(float[a] x, float[b] y) => (int64[1] q, int64[1] r, int64[1] s)
            <{lists(five=5, minus=-2)}> {{
            a = Shape(x)  b = Shape(y)  d = Sub(a, b)  n = Sub(a, five)
            q = Div(n, d)  r = Mod(n, d)  s = Div(d, minus) }}""")
        compiled = self.compare(model, ([ramp(a), ramp(b)] for a, b in self.PAIRS))
        with self.assertRaisesRegex(hm.Error, "'q': a size is divided by 0.*a is 3; b is 3"):
            compiled(ramp(3), ramp(3))

    def test_quotient_as_a_dim(self):
        model = parse(f"""(float[a] x, float[b] y) => (float[?] z) <{lists(twelve=12)}> {{
            a = Shape(x)  b = Shape(y)  d = Sub(a, b)  q = Div(twelve, d)  n = Neg(q)
            z = ConstantOfShape<value = float[1] {{1}}>(n) }}""")
        compiled = self.compare(model, [[ramp(3), ramp(5)], [ramp(2), ramp(9)]])
        with self.assertRaisesRegex(hm.Error, "-6|at most 0"):
            compiled(ramp(5), ramp(3))

    def test_ratios_of_floats(self):
        model = parse("""(float[a] x, float[b] y) => (int64[1] f, int64[1] c, int64[1] t)
            <float three = {-3}> {
            a = Shape(x)  b = Shape(y)  d = Sub(a, b)  real = Cast<to = 1>(d)
            q = Div(real, three)  down = Floor(q)  up = Ceil(q)
            f = Cast<to = 7>(down)  c = Cast<to = 7>(up)  t = Cast<to = 7>(q) }""")
        self.compare(model, ([ramp(a), ramp(b)] for a, b in self.PAIRS))

    def from_text(self, result, body):
        path = self.folder / "graph.mlir"
        path.write_text(f"""func.func @main(%x: tensor<?xf32, #hgraph.dims<a>>,
            %y: tensor<?xf32, #hgraph.dims<b>>) -> {result} {{ {body} return %z : {result} }}""")
        return hm.from_mlir(path).build(DEVICE)

    def test_text_has_pythons_rules(self):
        compiled = self.from_text(
            "tensor<5xi64>",
            """%z = hgraph.evaluate [a floordiv (a - b), (a - 5) mod (a - b),
                (a - 5) ceildiv (a - b), a floordiv -2 * b, 7 floordiv (0 - a - b)]
                : tensor<5xi64>""",
        )
        for a, b in self.PAIRS:
            d = a - b
            expected = [a // d, (a - 5) % d, -((5 - a) // d), a // -2 * b, 7 // (-a - b)]
            self.assert_gives(compiled, [ramp(a), ramp(b)], expected)

    def test_text_dim_that_has_no_value(self):
        def count(dim):
            kind = f"tensor<?xi64, #hgraph.dims<{dim}>>"
            return self.from_text(
                "tensor<i64>",
                f"""%i = hgraph.iota {{axis = 0}} : {kind}
                    %z = hgraph.reduce sum %i [0] : ({kind}) -> tensor<i64>""",
            )

        signed = count("0 - 12 floordiv (a - b)")
        self.assert_gives(signed, [ramp(3), ramp(5)], sum(range(6)))
        for compiled, a, b in ((signed, 5, 3), (signed, 3, 3), (count("a floordiv b"), 9, 0)):
            with self.assertRaisesRegex(hm.Error, "requires"):
                compiled(ramp(a), ramp(b))

    def test_truncation_beside_a_convolution(self):
        """As PyTorch's newer exporter computes the size of a convolution's result."""
        model = parse(f"""(float[1, 1, n] x, float[1, 1, 3] w) => (float[?] z)
            <{lists(one=1, two=2)}> {{
            n = Shape<start = 2>(x)  m = Sub(n, one)  q = Div(m, two)  size = Add(q, one)
            y = Conv<strides = [2], pads = [1, 1]>(x, w)  z = Reshape(y, size) }}""")
        self.compare(model, ([ramp(1, 1, n), ramp(1, 1, 3)] for n in (1, 2, 7, 8)))

    def test_truncation_through_many_layers(self):
        """As it writes Python's `//`."""
        model = chain(
            """{y}c = Conv<strides = [2]>({x}, w)  {y}m = Sub({x}n, three)
            {y}q = Div({y}m, two)  {y}r = Mod({y}m, two)  {y}i = Cast<to = 9>({y}r)
            {y}l = Less({y}m, zero)  {y}a = And({y}l, {y}i)  {y}o = Cast<to = 7>({y}a)
            {y}f = Sub({y}q, {y}o)  {y}n = Add({y}f, one)
            {y}s = Concat<axis = 0>(one, one, {y}n)  {y} = Reshape({y}c, {y}s)""",
            7,
            "float[1, 1, n] x0",
            lists(zero=0, one=1, two=2, three=3) + ", float[1, 1, 3] w = {1, 0, -1}",
        )
        model.graph.node.insert(0, onnx.helper.make_node("Shape", ["x0"], ["x0n"], start=2))
        self.compare(model, ([ramp(1, 1, n)] for n in (255, 256, 1000)))


class Chains(OnnxCase):
    def check(self, model, sizes, rank=1):
        self.compare(model, ([ramp(*[1] * (rank - 1), n)] for n in sizes))
        longest = max(map(len, str(self.load(model)).splitlines()))
        self.assertLess(longest, 4000)

    def slices(self, count, start, end, step=1):
        constants = lists(start=start, end=end, axis=0, step=step)
        return chain("{y} = Slice({x}, start, end, axis, step)", count, constants=constants)

    def test_each_kind_of_bound(self):
        bounds = (-END - 1, -(2**31), -5, -2, -1, 0, 1, 3, 2**31 - 1)
        cases = list(itertools.product((*bounds, END), bounds, (1, 2, -1, -3)))
        # onnxruntime reads the largest numbers as the start's end of a reversed range.
        cases = [(s, e, step) for s, e, step in cases if step > 0 or e < 2**31 - 1][::3]
        constants = [
            lists(**{f"s{i}": s, f"e{i}": e, f"t{i}": t}) for i, (s, e, t) in enumerate(cases)
        ]
        outputs = ", ".join(f"float[?] y{i}" for i in range(len(cases)))
        body = " ".join(f"y{i} = Slice(x, s{i}, e{i}, axis, t{i})" for i in range(len(cases)))
        model = parse(
            f"(float[n] x) => ({outputs}) <{lists(axis=0)}, {', '.join(constants)}> {{ {body} }}"
        )
        self.compare(model, ([ramp(n)] for n in range(9)))

    def test_slices(self):
        for bounds in ((1, -1), (-90, -1), (1, 90), (-90, END), (1, -1, 2), (-1, 0, -1)):
            with self.subTest(bounds):
                self.check(self.slices(30, *bounds), (0, 1, 5, 61, 200))

    def test_slices_up_to_a_size(self):
        step = "{y}n = Shape({x})  {y}e = Sub({y}n, less)  {y} = Slice({x}, one, {y}e)"
        self.check(chain(step, 20, constants=lists(one=1, less=1)), (0, 1, 5, 41, 90))
        self.check(chain(step, 20, constants=lists(one=1, less=3)), (80, 81, 200))

    def test_slices_up_to_half_a_size(self):
        step = """{y}n = Shape({x})  {y}h = Div({y}n, two)  {y}e = Add({y}h, three)
            {y} = Slice({x}, zero, {y}e)"""
        self.check(chain(step, 20, constants=lists(zero=0, two=2, three=3)), (5, 6, 33, 9000))

    def test_size_of_a_long_concat(self):
        parts = [f"part{i}" for i in range(200)]
        model = parse(f"""({", ".join(f"float[?, 2] {x}" for x in parts)}) => (float[?] y)
            <{lists(two=2)}> {{ all = Concat<axis = 0>({", ".join(parts)})
            n = Shape<end = 1>(all)  size = Mul(n, two)  y = Reshape(all, size) }}""")
        self.compare(model, [[ramp(i % 5, 2) + i for i in range(200)]])

    def test_long_concat_along_an_inner_axis(self):
        parts = [f"part{i}" for i in range(200)]
        model = parse(f"""({", ".join(f"float[b, ?, 4] {x}" for x in parts)}) => (float[] y)
            {{ all = Concat<axis = 1>({", ".join(parts)})  y = Neg(all) }}""")
        self.compare(model, [[ramp(3, i % 5, 4) + i for i in range(200)]])

    def test_slices_and_pads(self):
        step = "{y}s = Slice({x}, one, end, axis, two)  {y} = Pad({y}s, pads)"
        constants = lists(one=1, two=2, end=-1, axis=0) + ", int64[2] pads = {1, 0}"
        self.check(chain(step, 20, constants=constants), (0, 1, 6, 1000))

    def test_windows(self):
        for window in (
            'Conv<auto_pad = "SAME_UPPER", strides = [2]>({x}, single)',
            'Conv<auto_pad = "SAME_LOWER", strides = [3]>({x}, pair)',
            'Conv<auto_pad = "SAME_UPPER", strides = [4]>({x}, triple)',
            'MaxPool<auto_pad = "SAME_UPPER", strides = [2], kernel_shape = [3]>({x})',
            "MaxPool<ceil_mode = 1, pads = [1, 1], strides = [2], kernel_shape = [3]>({x})",
        ):
            weights = """float[1, 1, 1] single = {-1}, float[1, 1, 2] pair = {1, -1},
                float[1, 1, 3] triple = {1, 1, -1}"""
            with self.subTest(window):
                model = chain("{y} = " + window, 12, "float[1, 1, n] x0", weights)
                self.check(model, (1, 7, 8, 5000), rank=3)

    def test_padding_that_is_never_cropped(self):
        """As in a traced Swin, whose example needed none."""
        model = parse(f"""(float[n] x) => (float[n] y) <{lists(zero=0, four=4)}> {{
            n = Shape(x)  minus = Neg(n)  extra = Mod(minus, four)
            pads = Concat<axis = 0>(zero, extra)  padded = Pad(x, pads)  y = Add(x, padded) }}""")
        with self.assertRaisesRegex(hm.Error, "is 6, but must be"):
            self.compare(model, [[ramp(4)], [ramp(12)]])(ramp(6))

    def test_parts_that_join_again(self):
        """No size is turned away, although the sum of their clamped lengths must be `n`."""
        model = parse(f"""(float[n] x) => (float[n] y) <{lists(zero=0, cut=-3, end=END)}> {{
            head = Slice(x, zero, cut)  tail = Slice(x, cut, end)
            rolled = Concat<axis = 0>(tail, head)  y = Add(x, rolled) }}""")
        self.compare(model, ([ramp(n)] for n in range(6)))


class Clamps(OnnxCase):
    """The length of `x[:1]` is `min(n, 1)`."""

    def check(self, nodes):
        constants = lists(zero=0, one=1, two=2, last=-1, end=END)
        model = parse(f"(float[a, b] x) => (float[] y) <{constants}> {{ {nodes} }}")
        self.compare(model, ([ramp(*shape)] for shape in ((1, 1), (1, 3), (2, 2), (5, 4))))

    def test_slice_of_one_row_broadcasts(self):
        self.check("row = Slice(x, last, end)  y = Sub(x, row)")
        self.check("row = Slice(x, zero, one)  to = Shape(x)  y = Expand(row, to)")
        self.check("row = Slice(x, zero, one)  edge = Slice(x, last, end, one)  y = Mul(row, edge)")

    def test_slice_of_one_row_decides_a_branch(self):
        """As PyTorch's older exporter writes `x[-1:].squeeze(0)`."""
        self.check("""row = Slice(x, last, end)  n = Shape<end = 1>(row)  single = Equal(n, one)
            y = If(single) <then_branch = t () => (float[] p) { p = Squeeze(row, zero) },
                else_branch = e () => (float[] q) { q = Identity(row) }>""")

    def test_length_of_a_slice_in_other_words(self):
        """As its newer one writes the length of `x[2:]`."""
        self.check("""rest = Slice(x, two, end)  a = Shape<end = 1>(x)  b = Shape<start = 1>(x)
            cut = Min(two, a)  left = Sub(a, cut)  first = Concat<axis = 0>(left, b)
            less = Sub(a, two)  most = Max(zero, less)  second = Concat<axis = 0>(most, b)
            view = Reshape<allowzero = 1>(rest, first)  y = Expand(view, second)""")


class Limits(OnnxCase):
    """Empty tensors have large dims at no cost."""

    def run_on(self, nodes, *sizes):
        model = parse(f"""(float[n, 0] x) => (int64[1] y) <int32 seven = {{7}}, float real = {{7}}>
            {{ n = Shape<end = 1>(x)  {nodes} }}""")
        *fitting, beyond = ([np.empty((n, 0), np.float32)] for n in sizes)
        compiled = self.compare(model, fitting)
        with self.assertRaisesRegex(hm.Error, "does not fit in"):
            compiled(*beyond)

    def test_int32_that_overflows(self):
        nodes = "m = Cast<to = 6>(n)  s = Mul(m, m)  q = Div(s, seven)  y = Cast<to = 7>(q)"
        self.run_on(nodes, 5, 46340, 50000)

    def test_float_that_rounds(self):
        self.run_on("m = Cast<to = 1>(n)  y = Cast<to = 7>(m)", 5, 2**24 - 1, 2**24 + 1)
        nodes = "m = Cast<to = 1>(n)  q = Div(m, real)  y = Cast<to = 7>(q)"
        self.run_on(nodes, 5, 2**24 - 2, 2**27 - 3)

    def test_zero_in_a_shape_at_run_time(self):
        model = parse(f"""(float[a, b] x) => (float[?, ?] y) <{lists(rest=-1)}> {{
            b = Shape<start = 1>(x)  shape = Concat<axis = 0>(b, rest)  y = Reshape(x, shape) }}""")
        compiled = self.compare(model, [[ramp(2, 3)], [ramp(0, 3)]])
        with self.assertRaisesRegex(hm.Error, "'y': .* a 0 in the shape"):
            compiled(ramp(2, 0))

    def test_negative_dim_of_a_tensor_that_is_dropped(self):
        model = parse(f"""(float[n] x) => (int64[1] y) <{lists(zero=0, four=4)}> {{
            n = Shape(x)  m = Sub(n, four)  t = ConstantOfShape(m)  y = Max(m, zero) }}""")
        with self.assertRaisesRegex(hm.Error, "'t': a dim is negative"):
            self.compare(model, [[ramp(6)]])(ramp(2))

    def test_mask_of_one_column_at_run_time(self):
        model = parse(
            """(float[1, 1, 2, 4] q, float[1, 1, keys, 4] k, float[2, m] mask) => (float[] y)
            { y = Attention(q, k, k, mask) }""",
            23,
        )
        q, k = ramp(1, 1, 2, 4), ramp(1, 1, 3, 4)
        compiled = self.compare(model, [[q, k, ramp(2, 3)]], tolerance=1e-4)
        for columns in (1, 4):
            with self.assertRaisesRegex(hm.Error, "mask"):
                compiled(q, k, ramp(2, columns))


class Names(OnnxCase):
    def name_dims(self, model, *names):
        dims = [dim for x in model.graph.input for dim in x.type.tensor_type.shape.dim]
        for dim, name in zip(dims, names, strict=True):
            dim.dim_param = name
        return model

    def test_placeholders(self):
        model = parse(
            "(float[a, b] x, float[c] y) => (float[] p, float[] q) { p = Neg(x) q = Neg(y) }"
        )
        for name in ("-1", "None", "*", "?", "", " ", "0", "...", "unk", "<unknown>", "NULL"):
            with self.subTest(name):
                self.compare(self.name_dims(model, name, name, name), [[ramp(2, 3), ramp(4)]])

    def test_names_like_our_own(self):
        model = parse("""(float[a] x, float[b] y) => (float[] p, float[] q)
            <int64[2] to = {-1, 2}> { p = Reshape(x, to)  q = Neg(y) }""")
        for names in (("n", "n/2"), ("?", "x_dim0"), ("lane", "sms"), ("a b", "a_b"), ("é", "è")):
            with self.subTest(names):
                self.compare(self.name_dims(model, *names), [[ramp(4), ramp(7)]])
