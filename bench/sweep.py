#!/usr/bin/env python3
"""Times library models through torch.compile with default options, and ranks their kernels.

Each model has a process of its own. They compile side by side, and are timed one at a time.
"""

import argparse
import fcntl
import importlib
import json
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor, as_completed
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import library
import losses
import operators
import torch
from cases import Catalog
from measure import describe_run
from report import table_line
from trial import Trial

SETS = {"headline": library.HEADLINE, "broad": library.BROAD, "operators": operators.OPERATORS}
# The processes start as copies of one that has imported these, where they are installed.
PRELOADED = ["__main__", "torch._inductor.compile_fx", "transformers.modeling_utils", "timm"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sets", nargs="+", help=f"{', '.join(SETS)}, or a Python file with a CATALOG")
    add("-k", "--filter", default="", help="run the rows whose names hold this regex")
    add("--json", type=Path, default=Path("sweep.json"), help="written anew after each row")
    add("--inductor", action="store_true", help="add Inductor with freezing to the peers")
    add("--rounds", type=int, default=7)
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--overlap", action="store_true", help="time a model while others compile: quick, noisy")
    add("--timeout", type=int, default=900, help="seconds to compile a model, and to time it")
    return parser.parse_args()


def load_catalog(name: str) -> Catalog:
    if name in SETS:
        return SETS[name]
    # Dynamo finds a function's globals by importing its module.
    sys.path.append(str(Path(name).parent))
    return dict(importlib.import_module(Path(name).stem).CATALOG)


def work(table: str, row: str, arguments: argparse.Namespace, lock: Path, pipe: Connection) -> None:
    """Those that compile share the lock on a file, and the one that is timed has it alone."""
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    with lock.open() as file:
        try:
            if not arguments.overlap:
                fcntl.flock(file, fcntl.LOCK_SH)
            signal.alarm(arguments.timeout)
            trial = Trial.prepare(load_catalog(table)[row], arguments.inductor)
            signal.alarm(0)
            fcntl.flock(file, fcntl.LOCK_EX)
            signal.alarm(arguments.timeout)
            result = trial.measure(arguments.rounds)
        except Exception as error:  # Whatever went wrong, the other rows are still worth having.
            traceback.print_exc(limit=-3)
            result = {"failure": f"{type(error).__name__}: {error}".partition("\n\n")[0]}
    pipe.send(result)


def run_apart(table: str, row: str, arguments: argparse.Namespace, lock: Path) -> dict[str, Any]:
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=work, args=(table, row, arguments, lock, sender))
    with sender:
        process.start()
    try:
        result = dict(receiver.recv())
    except EOFError:
        result = {}
    process.join()
    return result or {"failure": f"its process ended with the status {process.exitcode}"}


def main() -> int:
    arguments = parse_arguments()
    rows = [
        (table, row)
        for table in arguments.sets
        for row in load_catalog(table)
        if re.search(arguments.filter, row)
    ]
    if not rows:
        sys.exit(f"error: no row matches '{arguments.filter}'")
    if not torch.cuda.is_available():
        sys.exit("error: PyTorch finds no GPU")
    # An import that asks for a GPU in the usual way would leave those copies without one.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    multiprocessing.set_forkserver_preload(PRELOADED)
    results: list[dict[str, Any]] = []
    document = {**describe_run(), "results": results}
    start, wave = time.monotonic(), len(rows) if arguments.overlap else arguments.jobs
    with tempfile.NamedTemporaryFile() as lock, ThreadPoolExecutor(arguments.jobs) as pool:
        for first in range(0, len(rows), wave):
            futures = {
                pool.submit(run_apart, *each, arguments, Path(lock.name)): each
                for each in rows[first : first + wave]
            }
            for future in as_completed(futures):
                table, row = futures[future]
                results.append({"table": table, "row": row, **future.result()})
                results.sort(key=lambda each: rows.index((each["table"], each["row"])))
                arguments.json.write_text(json.dumps(document))
                line = table_line(losses.cells({"row": row, **future.result()}))
                print(f"{line} after {time.monotonic() - start:.0f} s", file=sys.stderr)
    print(losses.render(document))
    return 1 if any("failure" in result for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
