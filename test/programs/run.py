#!/usr/bin/env python3
"""Runs seeded random PyTorch programs through torch.compile, and compares them with eager mode.

The Python package must be importable. A program that fails is shrunk, and printed as a script that
runs with this folder on the PYTHONPATH.
"""

import argparse
import logging
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
import warnings
from multiprocessing.connection import wait

# As for CTest.
SKIPPED = 77
# Dynamo has the very same fault with no back end at all, so its graph is already wrong. It refuses
# some negative sizes, for example, and may drop the `floor` of one that it compares with data.
UNTRACEABLE = "untraceable"


def examine(seed, device, options, pipe):
    """The fault of a program. `pipe` is told what to print if the process does not survive."""
    from judge import find_fault, shrink
    from moves import generate

    ours = {"backend": "hidet_mlir", "options": options}
    program = generate(seed, device)
    pipe.send(("running", program.write_script(options)))
    if not (fault := find_fault(program, **ours)):
        return None
    pipe.send(("running", f"# {fault}\n{program.write_script(options)}"))
    if find_fault(program, backend="eager") == fault:
        return UNTRACEABLE
    program, fault = shrink(program, fault, **ours)
    if find_fault(program, backend="aot_eager"):
        fault += "\n(PyTorch's own back end aot_eager fails too)"
    return f"{fault}\n{program.write_script(options)}"


def work(settings, pipe):
    import torch
    from hidet_mlir.torch import FallbackWarning

    device = "cuda" if settings.device == "cuda" else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        print("skipped: PyTorch sees no GPU")
        sys.exit(SKIPPED)
    for category in (FallbackWarning, UserWarning):
        warnings.simplefilter("ignore", category)
    logging.disable(logging.CRITICAL)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    options = {"simulate": True} if settings.device == "sim" else {}
    pipe.send(("running", ""))
    for seed in iter(pipe.recv, None):
        try:
            fault = examine(seed, device, options, pipe)
        except Exception:
            fault = traceback.format_exc()
        if device == "cuda":
            # This ends the worker if its context is lost, so that the next seed gets a new one.
            torch.cuda.synchronize()
        pipe.send(("done", fault))


class Worker:
    def __init__(self, settings):
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=work, args=(settings, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.timeout, self.has_started = settings.timeout, False

    def start(self, seed):
        self.seed, self.script, self.deadline = seed, "", time.monotonic() + self.timeout
        self.pipe.send(seed)

    def poll(self):
        """Whether the program is over, and its fault."""
        try:
            while self.pipe.poll():
                state, text = self.pipe.recv()
                if state == "done":
                    return True, text
                self.script, self.has_started = text, True
        except (EOFError, ConnectionError):
            self.process.join()
            if not self.has_started:
                sys.exit(self.process.exitcode)
            return True, f"the process ended with {self.process.exitcode}\n{self.script}"
        if time.monotonic() < self.deadline:
            return False, None
        self.process.kill()
        self.process.join()
        return True, f"no end after {self.timeout} s\n{self.script}"


def run_all(settings, seeds):
    """Yields each seed with its fault."""
    idle, busy = [], []
    while seeds or busy:
        while seeds and len(busy) < settings.jobs:
            busy.append(idle.pop() if idle else Worker(settings))
            busy[-1].start(seeds.pop(0))
        wait([worker.pipe for worker in busy], timeout=1)
        for worker in list(busy):
            is_over, fault = worker.poll()
            if is_over:
                busy.remove(worker)
                idle += [worker] * worker.process.is_alive()
                yield worker.seed, fault
    for worker in idle:
        worker.pipe.send(None)
        worker.process.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="in place of --first and --count")
    parser.add_argument("--device", choices=["cpu", "cuda", "sim"], default="cpu")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--timeout", type=int, default=300, help="seconds for one program")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    settings = parser.parse_args()

    seeds = settings.seeds or list(range(settings.first, settings.first + settings.count))
    start, failed, untraceable = time.monotonic(), [], []
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(OMP_NUM_THREADS="1", PYTHONFAULTHANDLER="1", XDG_CACHE_HOME=cache)
        for done, (seed, fault) in enumerate(run_all(settings, list(seeds)), 1):
            if fault == UNTRACEABLE:
                untraceable.append(seed)
            elif fault:
                failed.append(seed)
                print(f"FAILED seed {seed}: {fault}", flush=True)
            if done % 250 == 0:
                print(f"{done} of {len(seeds)} after {time.monotonic() - start:.0f} s", flush=True)
    agreed, seconds = len(seeds) - len(failed + untraceable), time.monotonic() - start
    print(f"{agreed} of {len(seeds)} programs agree on {settings.device}, in {seconds:.0f} s")
    if untraceable:
        print("seeds that Dynamo itself fails alike, with no back end:", *sorted(untraceable))
    if failed:
        print("failed seeds:", *sorted(failed))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
