"""How arrays reach a model: by name, at compile time, and in odd layouts."""

import pickle

import hidet_mlir as hm
import numpy as np
import onnx
from hidet_mlir import ops
from test_graph import DEVICE, Foreign, GraphCase, build, normal


class OnnxCase(GraphCase):
    def write(self, text):
        path = self.folder / "m.onnx"
        onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text), path)
        return path

    def reload(self, model):
        model.save(self.folder / "m.hidet")
        return hm.load(self.folder / "m.hidet")


class Names(OnnxCase):
    def setUp(self):
        super().setUp()
        self.graph = hm.from_onnx(
            self.write("""
                g (float[2] self, float[2] "in/0:é", float[2] out)
                    => (float[2] "a - b", float[2] echo) {
                  "a - b" = Sub(self, "in/0:é")
                  echo = Identity(out)
                }""")
        )
        self.a, self.b, self.c = normal(3, 2)
        self.others = {"out": self.c, "in/0:é": self.b}

    def test_inputs_by_name(self):
        model = self.graph.build(DEVICE)
        for difference, echo in (
            model({**self.others, "self": self.a}),
            model(self.others, self=self.a),
            model(self.a, self.others),
            model.cuda_graph(self.others, self=self.a).run(),
        ):
            np.testing.assert_array_equal([difference, echo], [self.a - self.b, self.c])
        self.assertGreater(model.latency(self.others, self=self.a), 0)

    def test_wrong_names(self):
        model, a = self.graph.build(DEVICE), self.a
        with self.refuses("no input 'y'; it has 'self', 'in/0:é', 'out'"):
            model(self.others, y=a)
        with self.refuses("input 'self' is given twice"):
            model(a, self.others, self=a)
        with self.refuses("no value is given for input 'self'$"):
            model(self.others)
        with self.refuses("for input 'out'; out= is an option, so pass {'out': array}"):
            model(a, a, out=a)

    def test_outputs_keep_their_names(self):
        (self.folder / "m.mlir").write_text(str(hm.optimize(self.graph, DEVICE)))
        built = self.graph.build(DEVICE)
        for model in built, self.reload(built), hm.from_mlir(self.folder / "m.mlir").build(DEVICE):
            self.assertEqual([x["name"] for x in model.describe()["outputs"]], ["a - b", "echo"])
            results = pickle.loads(pickle.dumps(model(self.a, self.b, self.c)))
            self.assertIsInstance(results, tuple)
            self.assertIs(results["echo"], results[1])
            np.testing.assert_array_equal(dict(results)["a - b"], self.a - self.b)
        with self.assertRaisesRegex(KeyError, "no output 'y'; it has 'a - b', 'echo'"):
            results["y"]

    def test_a_traced_graph_names_its_outputs(self):
        model, a, out = build({"twice": self.x * 2}), normal(3, 8), np.empty((3, 8), np.float32)
        self.assertIs(model.run(x=a, out={"twice": out})["twice"], out)
        np.testing.assert_array_equal(model(x=a), out)
        self.assertEqual(build([self.x, -self.x])(a).names, ("output_0", "output_1"))
        with self.refuses("out has 'y', but must have 'twice'"):
            model(a, out={"y": out})


class CompileTimeInputs(OnnxCase):
    def setUp(self):
        super().setUp()
        text = "g (int64[2] shape, float[6] x) => (float[?, ?] y) { y = Reshape(x, shape) }"
        self.path = self.write(text)

    def test_they_may_be_left_out_but_not_changed(self):
        a = normal(6)
        built = hm.from_onnx(self.path, {"shape": np.int32([2, -1]), "x": a}).build(DEVICE)
        for model in built, self.reload(built):
            for y in model(x=-a), model(np.array([2, -1]), -a):
                np.testing.assert_array_equal(y, -a.reshape(2, 3), strict=True)
            self.assertEqual(model(*model.dummy_inputs()).shape, (2, 3))
            with self.refuses("'shape' must keep the value"):
                model(np.array([3, 2]), a)

    def test_errors_say_what_to_do(self):
        with self.refuses("no input 'z'; it has 'shape', 'x'"):
            hm.from_onnx(self.path, {"shape": [2, 3], "z": 1})
        with self.refuses(r"'shape' is tensor<2xi64>, but is given i64\[1\]"):
            hm.from_onnx(self.path, {"shape": [6]})
        with self.refuses("known at compile time, so make it a constant"):
            ops.apply("CumSum", self.x, hm.symbol([], "int64"))
        path = self.write("g (int64 axis, float[6] x) => (float[6] y) { y = CumSum(x, axis) }")
        with self.refuses(r"input 'axis'.*give it to from_onnx\(path, inputs="):
            hm.from_onnx(path)


class Arrays(GraphCase):
    def test_later_changes_do_not_reach_a_graph(self):
        for columns in 4, 2**11, 2**15:
            weight, axes, a = normal(8, columns), [1, 0], normal(3, 8)
            first, before = ops.apply("Transpose", self.x @ weight, perm=axes), weight.copy()
            weight[5, 1] += 1
            axes.reverse()
            results = build([first, self.x @ weight])(a)
            self.assert_close(results[0], (a @ before).T)
            self.assert_close(results[1], a @ weight)

    def test_byte_swapped_and_read_only_arrays(self):
        a = normal(3, 8)
        swapped, repeated = a.astype(">f4"), np.broadcast_to(a[0], (3, 8))
        model = build(self.x + swapped[0])
        np.testing.assert_array_equal(model(swapped), a + a[0])
        np.testing.assert_array_equal(model(repeated), repeated + a[0])
        for out in swapped, repeated, np.empty((8, 3), np.float32).T:
            with self.assertRaises(hm.Error):
                model(a, out=[out])
        with self.refuses("masked elements"):
            model(np.ma.masked_less(a, 0))

    def test_out_may_overlap_an_input(self):
        x = hm.symbol([64, 64])
        model = build([x.T + 0, -x])
        for shift in 0, 1, 63:
            memory, other = normal(128, 64), np.empty((64, 64), np.float32)
            a = memory[:64].copy()
            results = model(memory[:64], out=[memory[shift : shift + 64], other])
            np.testing.assert_array_equal(results, [a.T, -a])
        with self.refuses("two arrays of out overlap"):
            model(a, out=[memory[:64], memory[63:127]])
        with self.refuses("out overlaps input 0"):
            model(Foreign(a), out=[a, other])

    def test_a_bound_run_sees_each_change_of_its_inputs(self):
        a = normal(8, 3).T
        bound = build(self.x * 2).cuda_graph(a)
        a += 1
        np.testing.assert_array_equal(bound.run(), a * 2)
        for value in normal(3, 8), -normal(3, 8):
            bound.inputs[0] = value
            np.testing.assert_array_equal(bound.run(), value * 2)

    def test_none_is_no_dim(self):
        with self.refuses("list of numbers and names"):
            hm.symbol([None, None])
