"""What the tests of the ONNX importer share. Models are written in ONNX's text syntax."""

import os
import tempfile
import unittest
from pathlib import Path

import hidet_mlir as hm
import numpy as np
import onnx
import onnx.parser
import onnxruntime

DEVICE = os.environ.get("HIDET_TEST_DEVICE", "cpu")
onnxruntime.set_default_logger_severity(4)


def parse(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> g {graph}')


def ramp(*shape):
    """Small whole numbers, so that sums of them are exact."""
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int64)


def start_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class OnnxCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def load(self, model):
        path = self.folder / f"{len(list(self.folder.iterdir()))}.onnx"
        onnx.save(model, path)
        return hm.from_onnx(path)

    def build(self, model, **options):
        return self.load(model).build(DEVICE, **options)

    def assert_gives(self, compiled, inputs, *expected, tolerance=0):
        actual = compiled(*inputs)
        actual = [actual] if isinstance(actual, np.ndarray) else actual
        for position, (found, wanted) in enumerate(zip(actual, expected, strict=True)):
            place = f"output {position} at {[x.shape for x in inputs]}"
            self.assertEqual(found.shape, np.shape(wanted), place)
            if tolerance:
                np.testing.assert_allclose(found, wanted, tolerance, tolerance, err_msg=place)
            else:
                np.testing.assert_array_equal(found, wanted, err_msg=place)

    def compare(self, model, feeds, tolerance=0, **options):
        """Compiles once, and holds the run on each list of inputs to onnxruntime's."""
        compiled, session = self.build(model, **options), start_session(model)
        names = [each.name for each in model.graph.input]
        for inputs in feeds:
            expected = session.run(None, dict(zip(names, inputs, strict=True)))
            self.assert_gives(compiled, inputs, *expected, tolerance=tolerance)
        return compiled
