"""ONNX's operators: that each rounds once, and their old and loose forms."""

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_support import OnnxCase, parse, ramp

NARROW = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16}


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def make_model(op, inputs, opset=22, result=None, **attributes):
    """One node, whose inputs are arrays, or None where one is left out."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    values = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in zip(names, inputs, strict=True)
        if name
    ]
    output = helper.make_tensor_value_info(
        "y", result or values[0].type.tensor_type.elem_type, None
    )
    node = helper.make_node(op, names, ["y"])
    for name, value in attributes.items():
        kind = onnx.AttributeProto.INTS if value == [] else None
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    graph = helper.make_graph([node], "g", values, [output])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


class RoundsOnce(OnnxCase):
    def check(self, op, *inputs, opset=22, ulps=0.51, **attributes):
        """Holds each element to that of ONNX's reference in f64."""
        for name, dtype in NARROW.items():
            narrow = [x.astype(dtype) if x.dtype == np.float64 else x for x in inputs]
            wide = [x.astype(np.float64) if x.dtype == dtype else x for x in narrow]
            reference = ReferenceEvaluator(make_model(op, wide, opset, **attributes))
            (exact,) = reference.run(None, {f"x{i}": x for i, x in enumerate(wide)})
            unit = 2.0 ** (np.frexp(exact)[1] - 1) * float(ml_dtypes.finfo(dtype).eps)
            allowed = ulps * unit + 2e-6 * np.abs(exact).max()
            for fuse in (True, False):
                with self.subTest(op=op, dtype=name, fuse=fuse, **attributes):
                    model = self.build(make_model(op, narrow, opset, **attributes), fuse=fuse)
                    found = np.asarray(model(*narrow)).astype(np.float64)
                    np.testing.assert_array_less(np.abs(found - exact), allowed)

    def test_gemm(self):
        large = np.full((4, 16), 80.0)
        self.check("Gemm", large, large, transB=1, alpha=1 / 64)
        self.check("Gemm", large, large, np.full(4, -60000.0), transB=1)
        self.check("Gemm", normal(17, 32), normal(32, 24), normal(24))
        self.check("Gemm", normal(17, 32), normal(32, 24), normal(17, 1), alpha=0.3, beta=1.7)

    def test_convolutions_with_a_bias(self):
        x, bias = normal(2, 8, 5, 5), normal(8)
        self.check("Conv", x, normal(8, 8, 3, 3), bias, pads=[1, 1, 1, 1])
        self.check("Conv", x, normal(8, 1, 3, 3), bias, group=8)
        self.check("Conv", x, normal(8, 4, 1, 1), bias, group=2)
        self.check("ConvTranspose", x, normal(8, 8, 2, 2), bias, strides=[2, 2])

    def test_einsum(self):
        self.check("Einsum", normal(5, 8), normal(8, 9), normal(9, 6), equation="ij,jk,kl->il")
        self.check("Einsum", normal(5, 8, 7), normal(8, 9), equation="ijm,jk->ik")

    def test_attention(self):
        """Scores near 1,000 differ by less than their rounding. The weights may be rounded."""
        q, k = normal(1, 2, 5, 16) / 8 + 16, normal(1, 1, 7, 16) / 8 + 16
        v = np.abs(normal(1, 1, 7, 8))
        self.check("Attention", q, k, v, opset=23, ulps=2)
        self.check("Attention", q, k, v, normal(5, 7), opset=23, ulps=2)
        self.check("Attention", q, k, v, opset=23, ulps=2, softcap=4096.0)

    def test_cross_entropy(self):
        labels, weights = np.arange(64) % 9, np.abs(normal(9))
        self.check("SoftmaxCrossEntropyLoss", normal(64, 9), labels, weights, reduction="none")

    def test_threshold_between_two_numbers(self):
        self.check("ThresholdedRelu", np.array([0.3, 0.6, 0.2]), alpha=0.3)

    def test_formulas(self):
        x, channels = normal(2, 4, 6, 6), np.abs(normal(4))
        for op in ("Celu", "HardSigmoid", "Selu", "Shrink", "Softsign", "GlobalAveragePool"):
            self.check(op, x)
        for op in ("ReduceL2", "ReduceLogSumExp", "ReduceSumSquare", "ReduceMean"):
            self.check(op, x, opset=13, axes=[3])
        for op in ("Mean", "Sum"):
            self.check(op, x, x * 3, x + 1)
        for op in ("AveragePool", "LpPool"):
            self.check(op, x, kernel_shape=[3, 3])
        self.check("BatchNormalization", x, channels, channels, channels + 1, channels + 2)
        self.check("InstanceNormalization", x, channels, channels)
        self.check("LpNormalization", x)

    def test_quantization_divides_in_f32(self):
        inputs = [np.float16([2047, 1001]), np.array(0.3, np.float16), np.array(0, np.uint16)]
        model = self.build(make_model("QuantizeLinear", inputs, 21, onnx.TensorProto.UINT16))
        self.assert_gives(model, inputs, np.round(inputs[0].astype(float) / float(inputs[1])))

    def test_integers_stay_out_of_floats(self):
        large = np.array([2**60 + 1, -(2**60) - 1, 0])
        shrink = self.build(make_model("Shrink", [large], bias=2.0))
        self.assert_gives(shrink, [large], large - [2, -2, 0])
        cube = self.build(parse("(int64[1] x) => (int64[1] y) <float p = {3}> { y = Pow(x, p) }"))
        self.assert_gives(cube, [np.array([2**20 + 1])], [(2**20 + 1) ** 3])
        inputs = [np.float32([-1, -1]), np.array([2**24 + 1, 2**24 + 2])]
        self.assert_gives(self.build(make_model("Pow", inputs)), inputs, [-1, 1])


class Corners(OnnxCase):
    def test_aligned_corners_with_scales(self):
        """The length of the result is rounded down, from 7.5 and from 3.75."""
        for scale, producer in ((1.5, ""), (1.5, "pytorch"), (0.75, "pytorch")):
            model = parse(f"""(float[1, 1, 1, n] x) => (float[] y)
                <float[4] s = {{1, 1, 1, {scale}}}> {{ y = Resize<mode = "linear",
                coordinate_transformation_mode = "align_corners">(x, "", s) }}""")
            model.producer_name = producer
            with self.subTest(scale=scale, producer=producer):
                self.compare(model, ([ramp(1, 1, 1, n)] for n in (2, 5, 8)), tolerance=1e-5)


class OldForms(OnnxCase):
    X = ramp(2, 3, 4, 3)

    def check(self, expected, op, opset, *inputs, constants=(), result=None, **attributes):
        model = make_model(op, inputs, opset, result, **attributes)
        for position, value in enumerate(constants):
            model.graph.node[0].input.append(f"c{position}")
            model.graph.initializer.append(numpy_helper.from_array(value, f"c{position}"))
        with self.subTest(op=op, opset=opset, **attributes):
            self.assert_gives(self.build(model), inputs, expected, tolerance=1e-6)

    def test_clip(self):
        x, most = np.float32([-np.inf, -1, 3, 7, np.inf]), np.finfo(np.float32).max
        self.check([0, 0, 3, 6, 6], "Clip", 6, x, min=0, max=6)
        self.check([0, 0, 3, 7, most], "Clip", 6, x, min=0.0)
        self.check([-most, -1, 3, 7, most], "Clip", 10, x)
        self.check([0, 0, 3, 7, np.inf], "Clip", 1, x, min=0.0, consumed_inputs=[0])

    def test_broadcast_along_an_axis(self):
        x, y = self.X, np.float32([1, 2, 4])
        along = y[:, None, None]
        self.check(x + along, "Add", 6, x, y, broadcast=1, axis=1)
        self.check(x / y, "Div", 6, x, y, broadcast=1)
        self.check(x < along, "Less", 1, x, y, broadcast=1, axis=1, result=onnx.TensorProto.BOOL)
        self.check(np.where(x < 0, x * along, x), "PRelu", 6, x, y)
        self.check(np.where(x < 0, x * y, x), "PRelu", 7, x, y)
        self.check(x[0, 0] @ x[0, 0, :3] + y, "Gemm", 6, x[0, 0], x[0, 0, :3], y, broadcast=1)

    def test_inference_flags(self):
        x = self.X
        self.check(x, "Dropout", 6, x, is_test=1, ratio=0.5)
        for opset, shape in ((6, (3,)), (7, (3,)), (7, (3, 4, 3))):
            mean, one = ramp(*shape), np.ones(shape, np.float32)
            flags = {"is_test": 1} if opset == 6 else {"spatial": 0}
            expected = x - (mean if mean.ndim == 3 else mean[:, None, None]) + 1
            self.check(
                expected, "BatchNormalization", opset, x, one, one, mean, one, epsilon=0.0, **flags
            )

    def test_first_forms(self):
        x = self.X
        self.check(x.astype(np.int32), "Cast", 1, x, to="INT32", result=onnx.TensorProto.INT32)
        self.check(np.concatenate([x, x], 1), "Concat", 1, x, x)
        self.check(np.pad(x[0, 0], ((1, 0), (0, 2))), "Pad", 1, x[0, 0], paddings=[1, 0, 0, 2])
        self.check(x.reshape(2, -1), "Reshape", 1, x, shape=[0, -1])
        self.check(np.tile(x, (1, 1, 3, 1)), "Tile", 1, x, constants=[np.array(3.0), np.array(2.0)])
        doubled = x.repeat(2, 2).repeat(3, 3)
        self.check(doubled, "Upsample", 1, x, height_scale=2.0, width_scale=3.0)
        self.check(doubled, "Upsample", 7, x, scales=[1, 1, 2, 3])
        self.check(x, "Upsample", 7, x, scales=[1.0] * 4, mode="bilinear")
        self.check(np.abs(x).sum((2, 3), keepdims=True), "GlobalLpPool", 1, x, p=1.0)

    def test_first_files(self):
        """They name no opset, and no kinds of attributes."""
        model = make_model("LeakyRelu", [self.X], alpha=0.5)
        model.ir_version = 1
        del model.opset_import[:]
        model.graph.node[0].attribute[0].ClearField("type")
        self.assert_gives(self.build(model), [self.X], np.maximum(self.X, self.X / 2))

    def test_empty_values(self):
        x, none = self.X, np.float32([])
        weight = np.eye(3, dtype=np.float32)[..., None, None]
        empty = {"auto_pad": "", "pads": [], "strides": [], "dilations": []}
        self.check(x, "Conv", 13, x, weight, kernel_shape=[], **empty)
        self.check(x, "ConvTranspose", 13, x, weight, output_padding=[], **empty)
        self.check(x, "MaxPool", 13, x, kernel_shape=[1, 1], **empty)
        self.check(x, "Conv", 13, x, weight, constants=[none])
        self.check(np.minimum(x, 2), "Clip", 13, x, constants=[none, np.array(2, np.float32)])
        self.check(x, "Pad", 13, x, mode="", constants=[np.zeros(8, np.int64), none])
        self.check(x.T, "Transpose", 13, x, perm=[], __origin="another tool")
