#!/usr/bin/env python3
"""Gives hidet-run files that are cut off or altered. It must neither die of a signal nor hang."""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from seeds import make_files

MEMORY_BYTES = 2 << 30
TIMEOUT_SECONDS = 60
DEFAULTS = {"model": "version1.mlirbc", "input": "x.npy"}
ROLES = {
    **dict.fromkeys([".npy", ".npz", ".pb"], "input"),
    **dict.fromkeys([".safetensors", ".json"], "weights"),
}


def damage(data: bytes, rng: random.Random) -> bytes:
    at = rng.randrange(len(data))
    before, after = data[:at], data[at + 1 :]
    return rng.choice(
        [
            before,
            before + after,
            before + bytes([data[at] ^ 1 << rng.randrange(8)]) + after,
            before + bytes([rng.choice([0, 0x7F, 0x80, 0xFF, rng.randrange(256)])]) + after,
            before + b"\xff" * 8 + after[7:],
        ]
    )


def run(build: Path, folder: Path, name: str) -> tuple[object, str]:
    """Uses the file in its role. Gives the exit status and the standard error."""
    files = {**DEFAULTS, ROLES.get(Path(name).suffix, "model"): name}
    command = [build / "bin" / "hidet-run", files["model"], "--cache-dir=cache"]
    command += [f"--input=0={files['input']}"]
    command += [f"--weights={name}" if "weights" in files else "--random-weights"]
    # Files with PTX go to a driver that runs no kernel.
    has_code = name.endswith((".hidet", "lowered.mlir"))
    command += [] if has_code else ["--device=cpu", "--threads=1"]
    environment = {**os.environ, "LD_LIBRARY_PATH": str(folder), "LLVM_DISABLE_SYMBOLIZATION": "1"}
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "a timeout", ""
    return result.returncode, result.stderr.decode(errors="replace")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--count", type=int, default=20, help="damaged copies of each file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k", default="", help="only the files whose names contain this")
    arguments = parser.parse_args()
    build, files = arguments.build.resolve(), make_files()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))

    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "libcuda.so.1").symlink_to(build / "unittests" / "Runtime" / "libMockCuda.so")
        for name, data in files.items():
            (folder / name).write_bytes(data)
        for name in (name for name in files if arguments.k in name):
            status, message = run(build, folder, name)
            if status != 0:
                sys.exit(f"{name} fails although it is whole: {message}")
            statuses: Counter[object] = Counter()
            for seed in range(arguments.seed, arguments.seed + arguments.count):
                copy = folder / f"{seed}-{name}"
                copy.write_bytes(damage(files[name], random.Random(copy.name)))
                status, message = run(build, folder, copy.name)
                statuses[status] += 1
                if status != 0 and not (status in (1, 2) and "error" in message):
                    failures += 1
                    kept = copy.rename(Path(tempfile.mkdtemp(prefix="hidet-damaged-"), copy.name))
                    print(f"FAILED: {kept} ends with {status}: {message[:300]}")
            print(f"{name}: exit statuses {dict(statuses)}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
