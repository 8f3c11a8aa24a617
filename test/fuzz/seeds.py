"""Good files of each format, for the fuzzer and for damage.py to start from."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx.numpy_helper
import onnx.parser

TESTS = Path(__file__).resolve().parents[1]
SAMPLES = TESTS / "Formats" / "Inputs"
ONNX = """<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
g (float[rows, 2] x) => (float[?] y) <float[2, 2] w = {1, 2, 3, 4}, int64[1] flat = {-1}> {
  a = Gemm<transB = 1>(x, w)
  b = local.Twice(a)
  c = Concat<axis = 0>(b, x)
  y = Reshape(c, flat)
}
<domain: "local", opset_import: ["" : 18]>
Twice (p) => (q) { q = Add(p, p) }
"""


def make_npy(array: np.ndarray, version: tuple[int, int] = (1, 0)) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def make_npz(array: np.ndarray) -> bytes:
    """As `savez_compressed`, but without the time of day."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo("x.npy"), make_npy(array), zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def make_files() -> dict[str, bytes]:
    """By name. All models take x.npy, and no other weights than those of w.safetensors."""
    x = np.arange(4).reshape(2, 2)
    header = json.dumps({"b": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    # The other samples take other inputs, and a damaged loop or host code may do anything.
    samples = sorted(SAMPLES.glob("version1*.*"))
    samples = [
        path for path in samples if not path.match("*-decoder*") and not path.match("*-states*")
    ]
    return {
        "x.npy": make_npy(x.astype("<f2")),
        "fortran.npy": make_npy(x.astype(">f8").T, (3, 0)),
        "x.npz": make_npz(x.astype("<f2")),
        "x.pb": onnx.numpy_helper.from_array(x.astype("<f2")).SerializeToString(),
        "w.safetensors": struct.pack("<Q", len(header)) + header + struct.pack("<2e", 10, 20),
        "w.json": json.dumps({"weight_map": {"b": "w.safetensors"}}).encode(),
        "model.onnx": onnx.parser.parse_model(ONNX).SerializeToString(),
        **{path.name: path.read_bytes() for path in samples},
    }
