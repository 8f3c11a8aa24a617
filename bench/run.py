#!/usr/bin/env python3
"""Times sets of rows on a GPU, ours beside the peers'. Needs PyTorch, NumPy and safetensors."""

import argparse
import json
import re
import shlex
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

import report
import sets
import torch
from measure import Settings, describe_run, measure_compilation, measure_speed
from workloads import ROOT, Row


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sets", nargs="+", choices=list(sets.tables(0)))
    add("-k", "--filter", default="", help="run the rows whose 'table: row' holds this regex")
    add("--json", type=Path, default=Path("results.json"), help="written anew after each row")
    add("--bin", type=Path, default=ROOT / "bin" if (ROOT / "bin").is_dir() else ROOT / "build/bin")
    add("--space", type=int, default=2, help="our search space, except in spaces and compile")
    add("--seed", type=int, default=0, help="of the random shapes")
    add("--rounds", type=int, default=11)
    add("--inductor", action="store_true", help="add Inductor to the peers where it can be")
    add("--backend", action="store_true", help="also run models through torch.compile and us")
    add("--candidates", action="store_true", help="keep the table of candidates in the JSON")
    add("--flags", type=shlex.split, default=[], help="more for hidet-run: --flags='--a --b'")
    add("--timeout", type=float, default=120, help="seconds for one run of hidet-run")
    return parser.parse_args()


def measure(name: str, row: Row, arguments: argparse.Namespace) -> dict[str, Any]:
    command = [str(arguments.bin / "hidet-run"), *arguments.flags]
    command += ["--print-candidates"] * arguments.candidates
    settings = Settings(command, arguments.rounds, arguments.timeout, arguments.backend)
    torch.manual_seed(0)
    torch.compiler.reset()
    workload = row.build(arguments.inductor)
    with tempfile.TemporaryDirectory(prefix="hidet-bench-") as folder:
        if name == "compile":
            return measure_compilation(workload, settings, Path(folder))
        spaces = [0, 2] if name == "spaces" else [arguments.space]
        return measure_speed(workload, spaces, settings, Path(folder))


def main() -> int:
    arguments = parse_arguments()
    selected = [
        (name, title, row)
        for name in arguments.sets
        for title, rows in sets.tables(arguments.seed)[name].items()
        for row in rows
        if re.search(arguments.filter, f"{title}: {row}")
    ]
    if not selected:
        sys.exit(f"error: no row matches '{arguments.filter}'")
    if not torch.cuda.is_available():
        sys.exit("error: PyTorch finds no GPU")

    results: list[dict[str, Any]] = []
    document = {**describe_run(), "results": results}
    for name, title, row in selected:
        start = time.monotonic()
        try:
            result = measure(name, row, arguments)
        except Exception as error:  # Whatever went wrong, the other rows are still worth having.
            traceback.print_exc(limit=-1)
            result = {"failure": f"{type(error).__name__}: {error}"}
        results.append({"table": title, "row": str(row), **result})
        arguments.json.write_text(json.dumps(document, indent=1))
        line = report.table_line(report.cells(results[-1]))
        print(f"{line} {time.monotonic() - start:.1f} s", file=sys.stderr)
    print(report.render(document))
    return 1 if any("failure" in result for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
