"""Writes good and bad data files for linear.mlir: make_files.py FOLDER MOCK_DRIVER."""

import json
import struct
import sys
from pathlib import Path


def npy(descr: str, shape: tuple[int, ...], data: bytes) -> bytes:
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def safetensors(header: str, data: bytes = b"") -> bytes:
    return struct.pack("<Q", len(header)) + header.encode() + data


def weights(**changes: object) -> bytes:
    """`w` swaps two columns and `b` is [10, 20], but for `changes` to the entry of `w`."""
    w = {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16], **changes}
    b = {"dtype": "F16", "shape": [2], "data_offsets": [16, 20]}
    return safetensors(json.dumps({"w": w, "b": b}), struct.pack("<4f2e", 0, 1, 1, 0, 10, 20))


def pairs(**values: tuple[int, int]) -> bytes:
    header = {
        name: {"dtype": "F16", "shape": [2], "data_offsets": [4 * place, 4 * place + 4]}
        for place, name in enumerate(values)
    }
    data = b"".join(struct.pack("<2e", *pair) for pair in values.values())
    return safetensors(json.dumps(header), data)


def index(**shards: str) -> bytes:
    return json.dumps({"metadata": {"total_size": 20}, "weight_map": shards}).encode()


X = npy("<f2", (2, 2), struct.pack("<4e", 1, 2, 3, 4))
FILES = {
    "x.npy": X,
    "one-row.npy": npy("<f2", (1, 2), bytes(4)),
    "three-columns.npy": npy("<f2", (1, 3), bytes(6)),
    "f32.npy": npy("<f4", (2,), struct.pack("<2f", 1.005, -3)),
    "f64.npy": npy(">f8", (1, 2), struct.pack(">2d", 0.1, float("-inf"))),
    "f64-large.npy": npy("<f8", (1, 2), struct.pack("<2d", 65519, 1e39)),
    "i64.npy": npy("<i8", (2,), struct.pack("<2q", -(2**31), 2**31 - 1)),
    "i64-large.npy": npy("<i8", (2,), struct.pack("<2q", 0, 2**31)),
    "true.npy": npy("|b1", (), b"\1"),
    "two.npy": npy("|b1", (), b"\2"),
    "rank.npy": npy("<f2", (1,) * 33, bytes(2)),
    "pointer": b"version https://git-lfs.github.com/spec/v1\nsize 1000\n",
    "void.npy": npy("|V2", (2,), b"\x80\x3f\x00\x40"),
    "complex.npy": npy("<c8", (1, 2), bytes(16)),
    "huge.npy": npy("<f2", (2**62, 2), b""),
    "cut-data.npy": X[:-1],
    "cut-header.npy": X[:30],
    "bad-header.npy": X.replace(b"(2, 2)", b"(2; 2)"),
    "w.safetensors": weights(),
    "b.safetensors": pairs(b=(10, 20)),
    "c.safetensors": pairs(c=(5, 6)),
    "three.safetensors": pairs(b=(0, 0), c=(1, 2), d=(3, 4)),
    "empty.safetensors": safetensors("{}"),
    "cut-data.safetensors": weights()[:-1],
    "cut-header.safetensors": weights()[:30],
    "bad-json.safetensors": safetensors('{"w":'),
    "deep.safetensors": safetensors('{"w":' + "[" * 1000000),
    "bad-range.safetensors": weights(data_offsets=[-16, 0]),
    "bad-size.safetensors": weights(data_offsets=[0, 12]),
    "bad-field.safetensors": weights(shape="2x2"),
    "wrong-shape.safetensors": weights(shape=[4, 1]),
    "wrong-type.safetensors": weights(dtype="I32"),
    "large.safetensors": weights().replace(struct.pack("<f", 1), struct.pack("<f", 65520)),
    "shards/1.safetensors": weights(),
    "shards/2.safetensors": weights().replace(struct.pack("<e", 10), struct.pack("<e", 30)),
    "shards/index.json": index(w="1.safetensors", b="2.safetensors"),
    "shards/marked": index(w="1.safetensors", b="2.safetensors").decode().encode("utf-8-sig"),
    "shards/wide.json": index(w="1.safetensors", b="2.safetensors").decode().encode("utf-16"),
    "shards/absent.json": index(w="1.safetensors", b="3.safetensors"),
    "shards/outside.json": index(w="../w.safetensors"),
    "shards/stale.json": index(v="1.safetensors"),
    "shards/config.json": b"{}",
    "broken/libcuda.so.1": b"not a library",
}


def main() -> None:
    folder = Path(sys.argv[1])
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / "mock").mkdir()
    (folder / "mock" / "libcuda.so.1").symlink_to(sys.argv[2])


if __name__ == "__main__":
    main()
