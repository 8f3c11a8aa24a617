"""Contenders that time one round of runs when asked, and so can take turns."""

import json
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

WARM_UP_ROUNDS = 2


class Contender(Protocol):
    def time_round(self) -> float:
        """The microseconds per run."""


def time_in_turns(contenders: Mapping[str, Contender], rounds: int) -> dict[str, list[float]]:
    """Every other round goes in reverse, so that nobody always inherits the same hot chip."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(WARM_UP_ROUNDS + rounds):
        for name in list(contenders)[:: -1 if turn % 2 else 1]:
            times[name].append(contenders[name].time_round())
    return {name: values[WARM_UP_ROUNDS:] for name, values in times.items()}


@dataclass
class PlainCalls:
    """`number` calls as a user makes them, with the host's time. `wait` waits for the device."""

    call: Callable[[], object]
    number: int
    wait: Callable[[], object]

    def time_round(self) -> float:
        """The microseconds per run."""
        self.wait()
        start = time.perf_counter()
        for _ in range(self.number):
            self.call()
        self.wait()
        return (time.perf_counter() - start) / self.number * 1e6


class PacedRun:
    """A `hidet-run --paced`, which waits with its model loaded and times a round when asked."""

    def __init__(self, command: list[str], folder: Path, number: int, timeout: float):
        self.folder = folder
        folder.mkdir()
        flags = ["--paced", f"--number={number}"]
        flags += [f"--output-dir={folder}", f"--json={folder / 'report.json'}"]
        with (folder / "stderr").open("w") as stderr:
            self.process = subprocess.Popen(
                command + flags,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
        self.watchdog = threading.Timer(timeout, self.process.kill)
        self.watchdog.start()

    def close(self) -> None:
        self.watchdog.cancel()
        self.process.kill()
        self.process.wait()

    def wait_until_ready(self) -> None:
        self._read_line()

    def time_round(self) -> float:
        """The microseconds per run."""
        print(file=self.process.stdin, flush=True)
        return float(self._read_line())

    def finish(self) -> dict[str, Any]:
        """Lets the tool exit, and returns all that it reported."""
        self.process.communicate()
        if self.process.returncode != 0:
            raise self._failure()
        return dict(json.loads((self.folder / "report.json").read_text()))

    def _read_line(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return str(line)
        raise self._failure()

    def _failure(self) -> RuntimeError:
        status = self.process.wait()
        cause = "timed out" if self.watchdog.finished.is_set() else f"exited with {status}"
        return RuntimeError(f"hidet-run {cause}: {(self.folder / 'stderr').read_text()[-2000:]}")
