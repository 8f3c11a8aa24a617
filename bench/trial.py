"""Compiles, checks and times one case of a sweep, through `torch.compile` with default options."""

import copy
import functools
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import hidet_mlir.torch
import torch
from cases import Case
from contenders import Peer
from rounds import Contender, PlainCalls, time_in_turns

OURS = "ours"
ROUND_SECONDS = 0.01
MAX_CALLS_PER_ROUND = 50
Call = Callable[[], torch.Tensor]
repeat = functools.partial(PlainCalls, wait=torch.cuda.synchronize)


def measure_error(actual: torch.Tensor, exact: torch.Tensor) -> float:
    return float((actual.double() - exact.double()).norm() / exact.double().norm())


def compute_exactly(case: Case) -> torch.Tensor:
    """In f32 for a model in 16 bits, and in f64 for any other case."""
    wide = copy.deepcopy(case)
    is_narrow = case.dtype in (torch.float16, torch.bfloat16)
    wide.convert(torch.float32 if is_narrow else torch.float64, torch.preserve_format)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        return wide.bind(wide.model)()


def compare(contenders: dict[str, Contender], rounds: int) -> dict[str, Any]:
    times = time_in_turns(contenders, rounds)
    medians = {name: statistics.median(each) for name, each in times.items()}
    peer = min(medians.keys() - {OURS}, key=medians.__getitem__)
    return {"median_us": medians, "baseline": peer, "ratio": medians[peer] / medians[OURS]}


@dataclass
class Trial:
    calls: dict[str, Call]
    exact: torch.Tensor
    facts: dict[str, Any]

    @staticmethod
    def prepare(build: Callable[[], Case], with_inductor: bool) -> "Trial":
        """All that takes the host's time and little of the GPU's."""
        torch.manual_seed(0)
        torch.backends.cudnn.benchmark = True
        with torch.device("cuda"):
            case = build()
        if case.dtype:
            case.convert(case.dtype, torch.channels_last)
        calls = {OURS: case.bind(torch.compile(case.model, backend="hidet_mlir"))}
        start = time.monotonic()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", hidet_mlir.torch.FallbackWarning)
            calls[OURS]()
        facts = {
            "compile_seconds": time.monotonic() - start,
            "fallbacks": [
                str(x.message) for x in caught if x.category is hidet_mlir.torch.FallbackWarning
            ],
        }
        calls["eager"] = case.bind(case.model)
        if with_inductor:
            # Dynamo reads this switch too, so it cannot be an option of the back end.
            torch._inductor.config.freezing = True
            calls["Inductor"] = case.bind(torch.compile(case.model))
        for call in calls.values():
            call()
        return Trial(calls, compute_exactly(case), facts)

    def measure(self, rounds: int) -> dict[str, Any]:
        errors = {name: measure_error(call(), self.exact) for name, call in self.calls.items()}
        seconds = repeat(self.calls[OURS], 2).time_round() / 1e6
        number = max(1, min(round(ROUND_SECONDS / seconds), MAX_CALLS_PER_ROUND))
        plain = compare({name: repeat(x, number) for name, x in self.calls.items()}, rounds)
        try:
            kernels = hidet_mlir.torch.profile(self.calls[OURS]).data["profile"]
        except hidet_mlir.Error:  # All of it may have fallen back.
            kernels = []
        # A call that waits for the GPU cannot be captured, and counts with its plain time.
        captured = {
            name: repeat(call, number) if waits(call) else Peer(call, [[]], number)
            for name, call in self.calls.items()
        }
        uncaptured = [name for name, x in captured.items() if isinstance(x, PlainCalls)]
        measured = {"errors": errors, "plain": plain, "uncaptured": uncaptured, "profile": kernels}
        return {**self.facts, **measured, **compare({**captured}, rounds)}


def waits(call: Call) -> bool:
    """Libraries avoid some waits in a capture. PyTorch raises before a wait can ruin this one."""
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        torch.cuda.set_sync_debug_mode("error")
        try:
            call()
        except RuntimeError:
            return True
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return False
