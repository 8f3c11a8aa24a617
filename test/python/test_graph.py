"""The graph API, against NumPy. Nothing here needs PyTorch."""

import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hidet_mlir as hm
import ml_dtypes
import numpy as np
import onnx
from hidet_mlir import ops

DEVICE = os.environ.get("HIDET_TEST_DEVICE", "cpu")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def build(outputs, inputs=None, **options):
    return hm.trace_from(outputs, inputs).build(DEVICE, mma="simt", **options)


class Foreign:
    """An array of a library that is known only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class GraphCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.x, self.weight = hm.symbol(["rows", 8], name="x"), normal(8, 5)
        self.layer = ops.relu(self.x @ hm.constant(self.weight, "weight") + 1)

    def assert_close(self, actual, expected):
        """PyTorch's tolerance for f32."""
        self.assertEqual(actual.shape, np.shape(expected))
        np.testing.assert_allclose(actual, expected, rtol=1.3e-6, atol=1e-5)

    def check_layer(self, model, rows=3):
        x = normal(rows, 8)
        self.assert_close(model(x), np.maximum(x @ self.weight + 1, 0))

    def refuses(self, message):
        return self.assertRaisesRegex(hm.Error, message)


class Tracing(GraphCase):
    def test_shapes_are_known_at_once(self):
        past = hm.symbol(["past", 8])
        self.assertEqual(self.layer.shape, ("rows", 5))
        self.assertEqual(ops.concat([past, self.x], 0).shape, ("past + rows", 8))
        self.assertEqual((self.x > 0).dtype, "bool")

    def test_a_bad_op_is_refused_where_it_is_written(self):
        with self.refuses("MatMul"):
            self.x @ normal(7, 5)
        with self.refuses("unsupported operator 'Nothing'"):
            ops.apply("Nothing", self.x)
        with self.refuses("unsupported dtype complex64"):
            hm.symbol([1], np.complex64)
        with self.refuses("the dims"):
            hm.symbol(["a +"])
        with self.refuses("nothing converts implicitly"):
            self.x.astype("int32") * 0.5
        with self.assertRaisesRegex(TypeError, "no value to branch on"):
            bool(self.x > 0)

    def test_inputs_must_be_bound_and_unambiguous(self):
        y = hm.symbol(["rows", 8], name="y")
        with self.refuses("order of the inputs .*x.*y.* is ambiguous"):
            hm.trace_from(self.x - y)
        with self.refuses("unbound input.*y"):
            hm.trace_from(self.x - y, [self.x])
        with self.refuses("given twice"):
            hm.trace_from(self.x - y, [self.x, y, y])
        with self.refuses("does not come from symbol"):
            hm.trace_from(self.layer, [self.layer])
        a, b = normal(2, 8), normal(2, 8) ** 2
        self.assert_close(build(self.x - y, [y, self.x])(a, b), b - a)

    def test_operators(self):
        x, a = self.x, normal(4, 8)
        picks, centered = np.array([3, 0]), a - a.mean(1, keepdims=True)
        odds = np.exp(a @ a.T / 8**0.5) * np.tri(4)
        heads = ops.reshape(x, [1, 1, "rows", 8])
        pairs = [
            ((1 - x) * 2 / (3 + x**2), (1 - a) * 2 / (3 + a**2)),
            (ops.where(x < 0, -x, ops.tanh(x)), np.where(a < 0, -a, np.tanh(a))),
            (ops.maximum(x, 0.5) + ops.sigmoid(x), np.maximum(a, 0.5) + 1 / (1 + np.exp(-a))),
            (ops.sum(x, 0), a.sum(0)),
            (ops.mean(x), a.mean()),
            (ops.argmax(x, 1), a.argmax(1)),
            (ops.cumsum(x, 1), a.cumsum(1)),
            (ops.top_k(x, 2)[1], np.argsort(-a)[:, :2]),
            (ops.softmax(x), np.exp(a) / np.exp(a).sum(1, keepdims=True)),
            (ops.transpose(ops.narrow(x, 1, 1, 3, 2)), a[:, 1:6:2].T),
            (ops.broadcast(x, [2, "rows", 8]), np.stack([a, a])),
            (ops.take(x, picks, 1), a[:, picks]),
            (ops.einsum("ik,jk->ij", x, x), a @ a.T),
            (ops.linear(x, self.weight.T, normal(5)), a @ self.weight + normal(5)),
            (ops.layer_norm(x, a[0]), centered / np.sqrt(a.var(1, keepdims=True) + 1e-5) * a[0]),
            (ops.conv(heads, normal(1, 1, 1, 8)), (a @ normal(1, 1, 1, 8)[0, 0].T)[None, None]),
            (ops.max_pool(heads, [1, 2]), a.reshape(1, 1, 4, 4, 2).max(-1)),
            (
                ops.attention(heads, heads, heads, is_causal=True),
                (odds / odds.sum(1, keepdims=True) @ a)[None, None],
            ),
        ]
        for position, actual in enumerate(build([ours for ours, _ in pairs])(a)):
            with self.subTest(position=position):
                self.assert_close(actual, pairs[position][1])

    def test_optimize_gives_a_new_graph(self):
        graph = hm.trace_from(self.layer)
        optimized = hm.optimize(graph, DEVICE, mma="simt")
        self.assertIn("hgraph.fusion", str(optimized))
        self.assertNotIn("hgraph.fusion", str(graph))
        self.check_layer(optimized.build(DEVICE, mma="simt"))

    def test_from_onnx(self):
        model = onnx.parser.parse_model("""
            <ir_version: 8, opset_import: ["": 17]>
            layer (float[rows, 8] x) => (float[rows, 5] y) <float one = {1}> {
              product = MatMul(x, weight)
              biased = Add(product, one)
              y = Relu(biased)
            }""")
        model.graph.initializer.append(onnx.numpy_helper.from_array(self.weight, "weight"))
        onnx.save(model, self.folder / "layer.onnx")
        self.check_layer(hm.from_onnx(self.folder / "layer.onnx").build(DEVICE, mma="simt"))
        with self.refuses("absent.onnx"):
            hm.from_onnx(self.folder / "absent.onnx")


class Running(GraphCase):
    def test_one_build_serves_each_size(self):
        model = build(self.layer)
        for rows in 0, 1, 129:
            self.check_layer(model, rows)

    def test_threads_share_a_model(self):
        model = build(self.layer)

        def run(seed):
            x = np.random.default_rng(seed).standard_normal((seed % 5 * 40, 8), np.float32)
            self.assert_close(model(x), np.maximum(x @ self.weight + 1, 0))

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(run, range(200)))

    def test_the_simulator_runs_gpu_code(self):
        self.check_layer(hm.trace_from(self.layer).build("sim", mma="simt"))

    def test_outputs_are_separate_and_stay(self):
        y = self.x + 1
        model, a = build([y, y, self.x, hm.constant(self.weight)]), normal(2, 8)
        first = model(a)
        for _ in range(3):
            model(-a)
        for actual, expected in zip(first, [a + 1, a + 1, a, self.weight], strict=True):
            np.testing.assert_array_equal(actual, expected)
        self.assertFalse(np.shares_memory(*first[:2]) or np.shares_memory(first[2], a))

    def test_dlpack_copies_nothing(self):
        a, out = normal(3, 8), np.zeros((3, 8), np.float32)
        graph = hm.trace_from(self.x * 2).build("cpu").cuda_graph(Foreign(a), out=[Foreign(out)])
        a += 1
        graph.run()
        np.testing.assert_array_equal(out, a * 2)
        self.assertEqual(graph.statistics, {"runs": 3, "replays": 2, "copies": 0})

    def test_strided_misaligned_and_bfloat16_arrays(self):
        model, a = build(self.x * 2), normal(8, 3)
        np.testing.assert_array_equal(model(a.T), a.T * 2)
        shifted = np.frombuffer(b"\0" + a.tobytes(), np.float32, offset=1).reshape(3, 8)
        np.testing.assert_array_equal(model(shifted), shifted * 2)
        narrow = a.astype(ml_dtypes.bfloat16)
        np.testing.assert_array_equal(build(-hm.symbol([8, 3], "bfloat16"))(narrow), -narrow)

    def test_bad_arrays_are_refused(self):
        model, a = build(self.x * 2), normal(3, 8)
        for message, inputs, out in (
            ("'x'.*7", [normal(3, 7)], None),
            ("'x'.*f64", [a.astype(np.float64)], None),
            ("1 input", [a, a], None),
            ("not dense", [Foreign(normal(8, 3).T)], None),
            ("out has", [a], [normal(2, 8)]),
        ):
            with self.subTest(message), self.refuses(message):
                model(*inputs, out=out)
        with self.refuses("index 8.*out of range"):
            indices = hm.symbol([1], "int64")
            build(ops.take(self.weight, indices))(np.array([8]))

    def test_bad_options_list_the_valid_ones(self):
        graph = hm.trace_from(self.layer)
        with self.refuses("unknown option 'speed'.*fp16"):
            graph.build(DEVICE, speed=1)
        with self.refuses("0, 1 or 2"):
            graph.build(DEVICE, space=3)
        with self.refuses("unknown device 'tpu'.*cuda:N"):
            graph.build("tpu")

    def test_a_file_has_several_entries(self):
        path = self.folder / "two.mlir"
        path.write_text(
            "".join(
                f"""func.func @{op}(%x: tensor<2xf32>) -> tensor<2xf32> {{
                  %y = hgraph.{op} %x : tensor<2xf32>  return %y : tensor<2xf32> }}"""
                for op in ("neg", "relu")
            )
        )
        x = np.float32([-1, 2])
        np.testing.assert_array_equal(hm.from_mlir(path, entry="neg").build(DEVICE)(x), [1, -2])
        optimized = hm.optimize(hm.from_mlir(path, entry="relu"), DEVICE)
        np.testing.assert_array_equal(optimized.build(DEVICE)(x), [0, 2])
        with self.refuses("no entry 'main'; it has neg, relu"):
            hm.from_mlir(path, entry="main")
        with self.refuses("cannot tell the entry"):
            hm.from_mlir(path).build(DEVICE)

    def test_space_adds_candidates(self):
        models = [build(self.layer, space=n, cache_dir=self.folder / str(n)) for n in (0, 1)]
        few, more = (each.describe()["candidates_compiled"] for each in models)
        self.assertLess(few, more)
        self.check_layer(models[1])

    def test_a_saved_model_runs_without_torch(self):
        path = self.folder / "a b'.hidet"
        build(self.layer).save(path)
        self.check_layer(hm.load(path))
        script = (
            "import sys, hidet_mlir; hidet_mlir.load(sys.argv[1]); print('torch' in sys.modules)"
        )
        self.assertEqual(subprocess.check_output([sys.executable, "-c", script, path]), b"False\n")
        path.write_bytes(path.read_bytes()[:-9])
        with self.refuses("a b'.hidet"):
            hm.load(path)

    def test_dummy_inputs(self):
        model = build(self.layer)
        (x,) = model.dummy_inputs(rows=6)
        self.assertEqual((x.shape, x.dtype, bool(x.all())), ((6, 8), np.float32, True))
        with self.refuses("needs a value for rows"):
            model.dummy_inputs()

    def test_instruments(self):
        model, a, steps = build(self.layer), normal(3, 8), []
        result = model(a, instrument=steps.append)
        self.assertIn("relu", steps[-1].ops)
        np.testing.assert_array_equal(steps[-1].outputs[0], result)
        with self.assertRaises(ZeroDivisionError):
            model(a, instrument=lambda step: 1 / 0)
        self.assertGreater(model.latency(a), 0)
        self.assertIn("matmul", str(model.profile(a)))
        self.assertIn("NaN", str(model.debug(a * np.nan)))
