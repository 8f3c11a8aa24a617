"""Writes the weights of a sample's parameters: make_weights.py GRAPH SAFETENSORS.

The frozen results rest on this formula, so it must not change.
"""

import json
import math
import re
import struct
import sys
import zlib
from pathlib import Path

PARAMETER = re.compile(r'hgraph\.parameter "(\w+)" : tensor<([\dx]+)xf32>')


def make_values(name: str, count: int) -> list[float]:
    """Multiples of 1/64 from -1 to 1, which f16 holds exactly."""
    return [zlib.adler32(f"{name} {i}".encode()) ** 3 % 10007 % 129 / 64 - 1 for i in range(count)]


def main(graph: str, output: str) -> None:
    header, data = {}, b""
    for name, dims in dict(PARAMETER.findall(Path(graph).read_text())).items():
        shape = [int(dim) for dim in dims.split("x")]
        values = make_values(name, math.prod(shape))
        offsets = [len(data), len(data) + 4 * len(values)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    Path(output).write_bytes(struct.pack("<Q", len(text)) + text + data)


if __name__ == "__main__":
    main(*sys.argv[1:])
