"""Writes ONNX models, and data as NumPy saves it, into the working folder."""

import json
import zipfile
from pathlib import Path

import numpy as np
import onnx
from make_files import safetensors
from onnx import numpy_helper, parser

HEADER = '<ir_version: 10, opset_import: ["" : 18]>'


def f32(values):
    return np.array(values, np.float32)


def make_model(text, **weights):
    model = parser.parse_model(HEADER + text)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def save_weights(stem, **weights):
    header, data = {}, b""
    for name, value in weights.items():
        offsets = [len(data), len(data) + value.nbytes]
        dtype = f"{value.dtype.kind.upper()}{8 * value.itemsize}"
        header[name] = {"dtype": dtype, "shape": value.shape, "data_offsets": offsets}
        data += value.tobytes()
    Path(f"{stem}.safetensors").write_bytes(safetensors(json.dumps(header), data))


# On row.npy, this gives 1 * 1 + 2 * 2 + 100.
HEAD = "g (float[1, 2] x) => (float[1, 1] y) { p = MatMul(x, w) y = Add(p, b) }"
OLD = {"w": f32([[1], [2]]), "b": f32([100])}
NEW = {"w": f32([[10], [20]]), "b": f32([7000])}
onnx.save(make_model(HEAD, **OLD), "head.onnx")
external = make_model(HEAD, **OLD, unused=f32([0]))
onnx.save(
    external,
    "external.onnx",
    save_as_external_data=True,
    all_tensors_to_one_file=False,
    size_threshold=0,
)
np.save("row.npy", f32([[1, 2]]))
save_weights("new", **NEW)
save_weights("bias", b=np.array([7000], np.float64))
save_weights("old-bias", w=NEW["w"], b=OLD["b"])
save_weights("wide-bias", b=f32([1, 2]))
save_weights("misspelt", w=NEW["w"], bais=NEW["b"])
save_weights("more", **NEW, other=f32([1]))
np.savez("new.npz", **NEW)
onnx.save_tensor(numpy_helper.from_array(f32([[1, 2]])), "input_0.pb")
for suffix in ("textproto", "json", "onnxtxt"):
    onnx.save(make_model(HEAD, **OLD), f"head.{suffix}")
with zipfile.ZipFile("checkpoint.pt", "w") as archive:
    archive.writestr("checkpoint/data.pkl", b"")

# The scales both decide a shape and are an operand. On row.npy, this gives (1 + 1 + 2 + 2) * 3.
RESIZED = """g (float[1, 2] x) => (float y) { r = Resize(x, , scales)
  s = ReduceSum<keepdims = 0>(r) p = Mul(s, scales) y = ReduceSum<keepdims = 0>(p) }"""
onnx.save(make_model(RESIZED, scales=f32([1, 2])), "resized.onnx")
save_weights("scales", scales=f32([1, 3]))

# The import builds in both a causal mask and a few integers. This gives 528 + 1.
MASKED = """g () => (float y) {
  s = ReduceSum<keepdims = 0>(mask) c = Cast<to = 1>(count) y = Add(s, c) }"""
onnx.save(make_model(MASKED, mask=f32(np.tri(32)), count=np.array(1)), "masked.onnx")
save_weights("mask", mask=f32(np.eye(32)), count=np.array(2))
save_weights("half-mask", mask=np.eye(32, dtype=np.float16))

PAIR = "g (float[2] a, float[2] b) => (float[2] difference) { difference = Sub(a, b) }"
onnx.save(make_model(PAIR), "pair.onnx")
A, B = f32([10, 20]), f32([1, 2])
np.save("a.npy", A)
np.savez("stored.npz", b=B, a=A)
np.savez_compressed("compressed.npz", a=A.astype(">f8"), b=B, labels=np.arange(5000))
np.savez("unnamed.npz", A, B)
np.savez("single.npz", anything=B)
np.savez("misspelt.npz", a=A, c=B)
Path("flipped.npz").write_bytes(Path("stored.npz").read_bytes().replace(A.tobytes(), B.tobytes()))
Path("cut.npz").write_bytes(Path("stored.npz").read_bytes()[:-30])
# With this limit, a small archive gets the records of one of over 4 GB.
zipfile.ZIP64_LIMIT = 10
np.savez_compressed("zip64.npz", a=A, b=B)

RESHAPE = "g (float[4] x, int64[2] shape) => (float[?, ?] y) { y = Reshape(x, shape) }"
onnx.save(make_model(RESHAPE), "reshape.onnx")
np.savez("shape.npz", shape=[4, 1])

# Each layer is quantized as it runs, so one step that flips moves all later values.
LAYER = """n{0} = LayerNormalization(x{0}, gain) q{0}, s{0}, z{0} = DynamicQuantizeLinear(n{0})
  i{0} = MatMulInteger(q{0}, w, z{0}) f{0} = Cast<to = 1>(i{0}) p{0} = Mul(f{0}, s{0})
  e{0} = Mul(p{0}, unit) t{0} = Tanh(e{0}) x{1} = Add(x{0}, t{0}) """
layers = "".join(LAYER.format(i, i + 1) for i in range(4))
random = np.random.default_rng(0)
encoder = make_model(
    f"g (float[8192, 64] x0) => (float[8192, 64] x4) {{ {layers} }}",
    gain=f32(random.uniform(0.5, 2, 64)),
    w=random.integers(-127, 128, (64, 64), np.int8),
    unit=f32(0.002),
)
onnx.save(encoder, "encoder.onnx")
