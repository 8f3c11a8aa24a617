"""Talks to `hidet-run --session`, which keeps a model and its state on the device."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent.parent
TOOLS = ROOT / "bin" if (ROOT / "bin").is_dir() else ROOT / "build/bin"


class Refusal(RuntimeError):
    """A call has failed. The session goes on."""


class Session:
    """A context manager. docs/guide/generation.md lists the calls and their arguments."""

    def __init__(self, command: Sequence[str | Path]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.file = f"{self.folder.name}/tensor.npy"
        self.log = Path(self.folder.name, "log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--session"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        with self.folder:
            self.process.communicate()
            if self.process.returncode != 0:
                raise self._failure()

    def call(self, name: str, **arguments: object) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(json.dumps({"call": name, **arguments}).encode() + b"\n")
        self.process.stdin.flush()
        if not (line := self.process.stdout.readline()):
            raise self._failure()
        reply = dict(json.loads(line))
        if "error" in reply:
            raise Refusal(reply["error"])
        return reply

    def create_store(self, initial: Sequence[NDArray[Any]], **sizes: int) -> None:
        files = [f"{self.folder.name}/initial_{state}.npy" for state in range(len(initial))]
        for file, value in zip(files, initial, strict=True):
            np.save(file, value)
        self.call("create_store", initial=files, **sizes)

    def write(self, tensor: str, value: NDArray[Any]) -> None:
        np.save(self.file, value)
        self.call("load", tensor=tensor, file=self.file)

    def read(self, tensor: str) -> NDArray[Any]:
        self.call("save", tensor=tensor, file=self.file)
        return np.asarray(np.load(self.file))

    def debug_get(self, layer: int, state: int, sequence: int) -> NDArray[Any]:
        self.call("debug_get", layer=layer, state=state, id=sequence, file=self.file)
        return np.asarray(np.load(self.file))

    def forward(self, ids: Sequence[int], tokens: Sequence[Sequence[int]]) -> NDArray[Any]:
        """The logits after the last token of each sequence."""
        self.call("forward", ids=ids, tokens=tokens, tensor="logits")
        return self.read("logits")

    def _failure(self) -> RuntimeError:
        status = self.process.wait()
        return RuntimeError(f"hidet-run exited with {status}:\n{self.log.read_text()[-3000:]}")
