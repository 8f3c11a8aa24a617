"""Each weight is held once: in a graph, in a file, on the host and on a device."""

import gc
import subprocess
import sys

import hidet_mlir as hm
import numpy as np
import onnx
from hidet_mlir import _native, ops
from test_calls import OnnxCase
from test_graph import DEVICE, build, normal

# A matrix must outweigh the code, of which a GPU has more.
WIDTH = 1024 if DEVICE == "cuda" else 256
MATRIX_BYTES = 4 * WIDTH**2


def make_matrices(count):
    return list(normal(count, WIDTH, WIDTH) / WIDTH**0.5)


def chain(matrices):
    x = hm.symbol(["rows", WIDTH])
    for each in matrices:
        x = ops.tanh(x @ each)
    return x


class Files(OnnxCase):
    def check(self, model, matrices, *inputs):
        """The file has room for so many matrices of f32, and gives the same bits."""
        inputs = inputs or [normal(3, WIDTH)]
        loaded, path = self.reload(model), self.folder / "m.hidet"
        self.assertAlmostEqual(path.stat().st_size / MATRIX_BYTES, matrices + 0.25, delta=0.25)
        np.testing.assert_array_equal(loaded(*inputs), model(*inputs))
        loaded.save(self.folder / "again.hidet")
        self.assertEqual(path.read_bytes(), (self.folder / "again.hidet").read_bytes())

    def test_one_array_in_many_ops(self):
        (weight,) = make_matrices(1)
        result = chain([weight.copy() for _ in range(24)])
        self.assertEqual(str(hm.trace_from(result)).count("hgraph.parameter"), 1)
        model, expected = build(result), normal(3, WIDTH)
        self.check(model, 1)
        for _ in range(24):
            expected = np.tanh(expected @ weight)
        self.assert_close(model(normal(3, WIDTH)), expected)

    def test_equal_weights_under_other_names(self):
        first, second = make_matrices(2)
        named = [hm.constant(x, f"w{n}") for n, x in enumerate([first, second] * 3)]
        self.check(build(chain(named)), 2)

    def test_equal_initializers(self):
        path = self.write(
            f"g (float[n, {WIDTH}] x) => (float[n, {WIDTH}] y)"
            "{ t = MatMul(x, a) y = MatMul(t, b) }"
        )
        model = onnx.load(path)
        for name in "ab":
            model.graph.initializer.append(onnx.numpy_helper.from_array(*make_matrices(1), name))
        onnx.save(model, path)
        self.check(hm.from_onnx(path).build(DEVICE), 1)

    def test_a_tied_embedding(self):
        (table,), tokens = make_matrices(1), hm.symbol(["n"], "int64")
        graph = hm.trace_from(ops.linear(ops.take(table, tokens), table) @ table)
        self.check(graph.build(DEVICE), 1, np.array([7, 0]))
        self.check(graph.build(DEVICE, fp16=True), 0.5, np.array([7, 0]))

    def test_narrow_weights_are_stored_narrow(self):
        result = chain(make_matrices(8))
        self.check(build(result), 8)
        self.check(build(result, fp16=True), 4)
        # The CPU reads these weights as floats.
        self.check(build(result, int8_weights=True), 8 if DEVICE == "cpu" else 2)

    def test_folded_weights_are_stored_folded(self):
        a, b, c = map(hm.constant, make_matrices(3))
        self.check(build(chain([a + b * c])), 1)

    def test_what_grows_is_computed_at_load(self):
        a, b = map(hm.constant, normal(2, 4 * WIDTH, WIDTH // 8))
        self.check(build(chain([(a @ b.T)[:WIDTH]])), 1)


class Memory(OnnxCase):
    def count_matrices(self, model):
        gc.collect()
        held = _native.query("DeviceDescribeWeights", model._device.handle)
        return held["bytes"] / MATRIX_BYTES

    def test_models_share_their_equal_weights(self):
        matrices, x = make_matrices(3), normal(3, WIDTH)
        empty = build(-self.x)
        before, first = self.count_matrices(empty), build(chain(matrices[:2]))
        self.assertEqual(self.count_matrices(empty), before + 2)
        # This one differs in its last element alone.
        near = matrices[0].copy()
        near[-1, -1] += 1
        second = build(chain([matrices[1], near]))
        self.assertEqual(self.count_matrices(empty), before + 3)
        del first
        self.assertEqual(self.count_matrices(empty), before + 2)
        self.assert_close(second(x), np.tanh(np.tanh(x @ matrices[1]) @ near))
        del second
        self.assertEqual(self.count_matrices(empty), before)

    def test_the_host_holds_one_copy_beside_the_arrays(self):
        script = """if True:
            import hidet_mlir as hm, numpy as np
            def get_peak():
                return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
            def build(arrays):
                x = hm.symbol([2, 1024])
                for each in arrays:
                    x = x @ each + 1
                return hm.trace_from(x).build("cpu")
            arrays = np.random.default_rng(0).random((40, 1024, 1024), np.float32)
            build(arrays[:1])
            before = get_peak()
            models = [build(arrays), build(arrays[::-1])]
            print((get_peak() - before) / arrays.nbytes)"""
        self.assertLess(float(subprocess.check_output([sys.executable, "-c", script])), 1.5)

    def test_weights_stay_in_memory_without_a_temporary_folder(self):
        script = """if True:
            import os, sys
            os.environ["TMPDIR"] = sys.argv[1]
            import hidet_mlir as hm, numpy as np
            a = np.arange(2**19, dtype=np.float32)
            print((hm.trace_from(hm.symbol([]) + a).build("cpu")(np.float32(1)) == a + 1).all())"""
        command = [sys.executable, "-c", script, self.folder / "absent"]
        self.assertEqual(subprocess.check_output(command), b"True\n")
