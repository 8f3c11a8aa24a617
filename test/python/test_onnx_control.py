"""ONNX's branches and loops, against onnxruntime."""

import itertools
import warnings

import hidet_mlir as hm
import numpy as np
import onnx
import torch
from onnx_support import OnnxCase, ints, parse, ramp
from torch.jit._script import script

YES, NO = np.array(True), np.array(False)


def branch(first, second, condition="c", outputs="y"):
    """Each of the two has the nodes that give `z`."""
    return f"""{outputs} = If({condition}) <then_branch = t () => (float[] z) {{ {first} }},
        else_branch = e () => (float[] z) {{ {second} }}>"""


def loop(operands, outputs, inputs, results, body):
    return f"""{outputs} = Loop({operands}) <body = b (int64 i, bool go, {inputs})
        => (bool again, {results}) {{ {body} }}>"""


class Branches(OnnxCase):
    def test_condition_from_data(self):
        nodes = branch("z = MatMul(x, w)", "z = Neg(x)")
        model = parse(f"""(float[n, 2] x) => (float[] o)
            <float zero = {{0}}, float[2, 2] w = {{1, 2, 3, 4}}> {{
            s = ReduceSum(x)  c = Greater(s, zero)  {nodes}  o = MatMul(y, w) }}""")
        x = abs(ramp(300, 2))
        self.compare(model, [[x], [-x], [x[:0]]])
        self.assertNotIn("varying", str(self.load(model)))

    def test_condition_on_sizes(self):
        nodes = branch("z = Gather(x, three)", "z = ReduceSum<keepdims = 0>(x)")
        model = parse(f"""(float[n] x) => (float[] y) <int64 three = {{3}}> {{
            n = Size(x)  c = Greater(n, three)  {nodes} }}""")
        self.compare(model, ([ramp(n)] for n in (0, 3, 4, 9)))
        self.assertNotIn("define", str(self.load(model)))

    def test_sizes_that_differ(self):
        nodes = branch("z = Concat<axis = 0>(x, x)", "z = Slice(x, one, three)")
        model = parse(f"""(bool c, float[n, 2] x) => (float[] p, int64[2] s)
            <int64[1] one = {{1}}, int64[1] three = {{3}}> {{
            {nodes}  p = Mul(y, y)  s = Shape(y) }}""")
        self.compare(model, ([c, ramp(n, 2)] for c in (YES, NO) for n in (0, 2, 5)))

    def test_a_branch_that_is_not_taken_requires_nothing(self):
        nodes = branch("z = Concat<axis = 0>(x, w)", "z = Neg(x)")
        model = parse(f"(bool c, float[1, a] x, float[1, b] w) => (float[] y) {{ {nodes} }}")
        x = ramp(1, 3)
        compiled = self.compare(model, [[YES, x, x], [NO, x, ramp(1, 5)]])
        with self.assertRaisesRegex(hm.Error, "'z': the dims `b` and `a` must be equal"):
            compiled(YES, x, ramp(1, 5))

    def test_sizes_that_a_branch_has_read_are_read_again(self):
        nodes = branch("t = ConstantOfShape(s)  z = ReduceSum<keepdims = 0>(t)", "z = Neg(x)")
        model = parse(f"""(bool c, float x, int64[1] s) => (float[] y, float[] p) {{
            {nodes}  p = Expand(x, s) }}""")
        self.compare(model, ([c, ramp(1)[0, ...], ints(3)] for c in (YES, NO)))

    def test_a_condition_that_is_given_picks_its_branch(self):
        path = self.folder / "model.onnx"
        nodes = branch("z = Abs(x)", "z = Det(x)")
        onnx.save(parse(f"(bool c, float[2, 2] x) => (float[] y) {{ {nodes} }}"), path)
        self.assertNotIn("hgraph.if", str(hm.from_onnx(path, {"c": True})))
        with self.assertRaisesRegex(hm.Error, "^[^\n]*unsupported operator 'Det'$"):
            hm.from_onnx(path)


class Loops(OnnxCase):
    def doubling(self, trips, condition, again, constants=""):
        body = f"""next = Add(a, a)  real = Cast<to = 1>(i)  each = Add(a, real)
            top = ReduceMax<keepdims = 0>(next)  again = {again}"""
        results = "float[] next, float[] each"
        nodes = loop(f"{trips}, {condition}, x", "y, all", "float[] a", results, body)
        return parse(f"""(int64 m, bool c, float[2] x) => (float[] y, float[] all)
            <float limit = {{100}} {constants}> {{ {nodes} }}""")

    def test_each_kind_of_end(self):
        x = np.float32([1, -3])
        for trips, condition, again in itertools.product(
            ("m", "five", "huge", '""'), ("c", '""'), ("Less(top, limit)", "Identity(go)")
        ):
            if trips in ("huge", '""') and again == "Identity(go)":
                continue
            with self.subTest(trips=trips, condition=condition, again=again):
                constants = f", int64 five = {{5}}, int64 huge = {{{2**63 - 1}}}"
                model = self.doubling(trips, condition, again, constants)
                model.graph.node[0].attribute[0].g.output[2].CopyFrom(
                    onnx.helper.make_tensor_value_info("each", 1, [2])
                )
                cases = ((3, YES, 1), (20, YES, 1), (0, YES, 30), (-1, YES, 1), (3, NO, 1))
                self.compare(model, ([np.array(m), c, x * k] for m, c, k in cases))

    def test_a_count_that_is_known_needs_no_host(self):
        model = self.doubling("five", '""', "Identity(go)", ", int64 five = {5}")
        self.assertNotRegex(str(self.load(model)), "varying|define")

    def test_carried_tensors_grow(self):
        """The first starts empty, and is read from the second turn on."""
        last = branch("z = Gather(a, minus)", "z = Identity(x)", "later", "row")
        body = f"""later = Cast<to = 9>(i)  {last}  more = Add(row, x)  one = Unsqueeze(more, zero)
            p = Concat<axis = 0>(a, one)  q = Concat<axis = 0>(b, x)  again = Identity(go)"""
        nodes = loop('m, "", none, x', "y, w", "float[] a, float[] b", "float[] p, float[] q", body)
        model = parse(f"""(int64 m, float[2] x, float[0, 2] none) => (float[] y, float[] w)
            <int64 minus = {{-1}}, int64[1] zero = {{0}}> {{ {nodes} }}""")
        self.compare(model, ([np.array(m), ramp(2), ramp(0, 2)] for m in (0, 1, 6)))

    def test_dims_that_start_alike_and_part(self):
        body = """p = Concat<axis = 0>(a, b)  q = Concat<axis = 0>(a, a)  again = Identity(go)
            r = Concat<axis = 0>(c, c, x)"""
        inputs, results = "float[] a, float[] b, float[] c", "float[] p, float[] q, float[] r"
        nodes = loop('m, "", x, x, x', "u, v, w", inputs, results, body)
        model = parse(f"(int64 m, float[n] x) => (float[] u, float[] v, float[] w) {{ {nodes} }}")
        self.compare(model, ([np.array(m), ramp(n)] for m, n in ((0, 2), (3, 1), (2, 0), (2, 3))))

    def test_a_carried_dim_of_one_broadcasts(self):
        body = "p = Add(a, x)  again = Identity(go)"
        nodes = loop('m, "", first', "y", "float[] a", "float[] p", body)
        model = parse(f"(int64 m, float[1] first, float[n] x) => (float[] y) {{ {nodes} }}")
        self.compare(model, ([np.array(m), ramp(1), ramp(n)] for m, n in ((0, 3), (3, 4), (2, 0))))

    def test_nested_loops(self):
        inner = """p = Loop(i, "", a) <body = c (int64 j, bool on, float[] b)
            => (bool more, float[] q) { q = Add(b, w)  more = Identity(on) }>"""
        body = f"{inner}  again = Identity(go)  each = Neg(p)"
        nodes = loop('m, "", x', "y, all", "float[] a", "float[] p, float[] each", body)
        model = parse(f"""(int64 m, float[n, 2] x) => (float[] y, float[] all)
            <float[2] w = {{1, 2}}> {{ {nodes} }}""")
        self.compare(model, ([np.array(m), ramp(3, 2)] for m in (1, 5)))

    def test_a_scan_output_of_a_size_from_data(self):
        body = """at = Gather(sizes, i)  size = Unsqueeze(at, zero)  p = Neg(a)
            each = Expand(a, size)  again = Identity(go)"""
        nodes = loop('m, "", x', "y, all", "float[] a", "float[] p, float[] each", body)
        model = parse(f"""(int64[n] sizes, float[1] x) => (float[] y, float[] all)
            <int64[1] zero = {{0}}> {{ m = Size(sizes)  {nodes} }}""")
        compiled = self.compare(model, [[ints(4, 4, 4), ramp(1)], [ints(2), ramp(1)]])
        with self.assertRaisesRegex(hm.Error, "sizes of a scan output"):
            compiled(ints(4, 3), ramp(1))


class Scans(OnnxCase):
    def test_axes_and_directions(self):
        for axis, back, out_axis, out_back in ((0, 0, 0, 0), (1, 1, -1, 0), (-1, 0, 1, 1)):
            model = parse(f"""(float[k] h, float[a, b] x, float[c] w)
                => (float[] y, float[] u, float[] v) {{
                y, u, v = Scan(h, x, w) <num_scan_inputs = 2, scan_input_axes = [{axis}, 0],
                    scan_input_directions = [{back}, 1], scan_output_axes = [{out_axis}, 0],
                    scan_output_directions = [{out_back}, 1],
                    body = s (float[] old, float[] row, float[] factor)
                        => (float[] new, float[] p, float[] q) {{
                    t = Mul(row, factor)  new = Add(old, t)
                    p = Neg(new)  q = Abs(factor) }}> }}""")
            with self.subTest(axis=axis):
                feeds = (
                    [ramp(k), ramp(n, k) if axis == 0 else ramp(k, n), ramp(n)]
                    for n, k in ((1, 3), (5, 2))
                )
                self.compare(model, feeds)

    def test_no_turn(self):
        for length in ("0", "n"):
            model = parse(f"""(float[2] h, float[{length}, 2] x) => (float[] y, float[] u) {{
                y, u = Scan(h, x) <num_scan_inputs = 1, body = s (float[] old, float[] row)
                    => (float[] new, float[] p) {{ new = Add(old, row)  p = Neg(new) }}> }}""")
            self.assert_gives(self.build(model), [ramp(2), ramp(0, 2)], ramp(2), ramp(0, 2))


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.Linear(4, 4)

    def forward(self, x):
        state, states = torch.zeros_like(x[0]), torch.zeros_like(x)
        for i in range(x.size(0)):
            state = torch.tanh(self.cell(state) + x[i])
            states[i] = state
        return states


class Halving(torch.nn.Module):
    def forward(self, x):
        while x.abs().sum() > 1:
            x = x / 2 if x.sum() > 0 else x / -4
        return x


class Appending(torch.nn.Module):
    def forward(self, x):
        kept = x[:1]
        for i in range(1, x.size(0)):
            if x[i].sum() > 0:
                kept = torch.cat([kept, x[i : i + 1] + kept.mean(0)])
        return kept


class Masking(torch.nn.Module):
    def forward(self, x):
        rows = x[x[:, 0, 0] > 0]
        y = x.clone()
        y[x < 0] = x[x < 0] * 2
        return rows.flatten(1), y, torch.masked_select(x, x > 3), torch.nonzero(x > 6)


class Choosing(torch.nn.Module):
    def forward(self, x):
        y = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x * 2, (x,))
        return y[y > 0]


class Exports(OnnxCase):
    def check(self, module, dynamo=False):
        torch.manual_seed(0)
        path, example = self.folder / "exported", (torch.from_numpy(ramp(3, 2, 4)),)
        options = {"dynamic_axes": {"x": {0: "n", 1: "b"}}}
        if dynamo:
            options = {"dynamic_shapes": [dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)]}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            options |= {"input_names": ["x"], "external_data": False, "verbose": False}
            torch.onnx.export(module().eval(), example, path, dynamo=dynamo, **options)
        inputs = [ramp(3, 2, 4), -ramp(3, 2, 4), ramp(1, 1, 4), ramp(9, 3, 4)]
        self.compare(onnx.load(path), ([x] for x in inputs), tolerance=1e-5)

    def test_scripted_recurrence(self):
        self.check(lambda: script(Recurrent()))

    def test_scripted_while_and_if(self):
        self.check(lambda: script(Halving()))

    def test_scripted_list_that_grows(self):
        self.check(lambda: script(Appending()))

    def test_masks(self):
        self.check(Masking)

    def test_cond(self):
        self.check(Choosing, dynamo=True)
