#!/usr/bin/env python3
"""Runs random graphs in several forms, and holds each result to the bounds that NumPy gives it."""

import argparse
import collections
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent / "numeric"))

from flows import Flow
from generate import generate
from harness.gpu import default_target, find_gpu
from program import Program
from regions import InRegion
from shrink import isolate, shrink
from trial import WHOLE, Trial

ROOT = Path(__file__).resolve().parent.parent.parent
# The exit status that tells ctest that nothing could run.
SKIPPED = 77
# So many graphs share a model, a process and the compiler's options.
PACK = 20
FORMS = ("fused", "unfused", "static", "ref", "candidates", "onnx")
FAMILIES = {
    "straight": generate,
    "regions": lambda seed: InRegion(generate(seed)),
    "flows": Flow,
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", choices=["cpu", "sim", "cuda"], default="cpu")
    add("--target", help="for cuda and sim; default: the device's own and sm_80, in turn")
    add("--bin", type=Path, default=ROOT / "bin" if (ROOT / "bin").is_dir() else ROOT / "build/bin")
    add("--first", type=int, default=0, help="the seed of the first graph")
    add("--count", type=int, default=200, help="the number of graphs")
    add("--family", choices=FAMILIES, default="straight", help="the kind of graphs")
    add("--forms", nargs="+", choices=FORMS, default=FORMS[:-1], help="default: all but onnx")
    add("--every", type=int, default=1, metavar="N", help="the later forms get one graph in N")
    add("--failures", type=Path, default="random-failures", help="receives what fails, shrunk")
    add("--no-shrink", dest="shrinks", action="store_false", help="keep the whole model instead")
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--timeout", type=float, default=120, help="seconds for one run of a tool")
    settings = parser.parse_args()
    if "onnx" in settings.forms and settings.family != "straight":
        parser.error("only straight graphs have the form onnx")
    settings.bin = settings.bin.resolve()
    return settings


def find_targets(settings):
    """None if the device is absent."""
    if settings.device == "cpu":
        return ["cpu"]
    capability = find_gpu() if settings.device == "cuda" else (9, 0)
    return capability and (
        [settings.target] if settings.target else [default_target(capability), "sm_80"]
    )


def options_of(pack, targets):
    """The periods have no common factor, so all combinations come up."""
    return {
        "target": targets[pack % len(targets)],
        "mma": ("mma", "tf32", "tf32x3", "mma", "simt")[pack % 5],
        "parallel-k": ("default", "default", "default", 3, "default", "disabled", 2)[pack % 7],
    }


def programs_in(form, seeds, family):
    if form == "onnx":
        import export

        return list(map(export.generate_exportable, seeds))
    programs = list(map(FAMILIES[family], seeds))
    return [each.static() for each in programs if each.symbols] if form == "static" else programs


def report(programs, problems, trial, settings):
    """Keeps the files of a small failing case, and describes it."""
    if settings.shrinks:
        programs = isolate(programs, problems, trial)
        if len(programs) == 1 and isinstance(programs[0], Program):
            programs = [shrink(programs[0], trial.run(programs), trial)]
        problems = trial.run(programs) or {WHOLE: f"it failed only once: {problems}"}
    seeds = [program.seed for program in programs if {WHOLE, program.seed} & problems.keys()]
    kept = settings.failures / f"{settings.device}-{trial.form}-{seeds[0]}"
    shutil.rmtree(kept, ignore_errors=True)
    shutil.copytree(trial.folder, kept, ignore=shutil.ignore_patterns("cache"))
    lines = [
        f"FAILED: seeds {seeds}, {trial.form}, {trial.options}; see {kept}",
        *problems.values(),
    ]
    if len(programs) == 1:
        lines.append((kept / "model.mlir").read_text()[:5000])
    return "\n".join(lines)


def run_pack(form, seeds, settings):
    """The form, the number of graphs that ran in it, and a report if one failed."""
    np.seterr(all="ignore")
    programs = programs_in(form, seeds, settings.family)
    with tempfile.TemporaryDirectory(prefix="hidet-random-") as folder:
        options = options_of(seeds[0] // PACK, settings.targets)
        trial = Trial(form, settings, Path(folder) / "model", options)
        problems = programs and trial.run(programs)
        return form, len(programs), problems and report(programs, problems, trial, settings)


def list_packs(settings):
    end = settings.first + settings.count
    for pack in range(settings.first // PACK, -(-end // PACK)):
        seeds = range(max(pack * PACK, settings.first), min((pack + 1) * PACK, end))
        for turn, form in enumerate(settings.forms):
            if turn == 0 or (pack + turn) % settings.every == 0:
                yield form, seeds, settings


def main():
    settings = parse_arguments()
    settings.targets = find_targets(settings)
    if not settings.targets:
        print("skipped: there is no NVIDIA GPU with a driver")
        return SKIPPED
    # The packs are the unit of parallelism. A new process reads this as it imports NumPy.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    start, counts, failures = time.monotonic(), collections.Counter(), 0
    with ProcessPoolExecutor(settings.jobs, multiprocessing.get_context("spawn")) as pool:
        for form, count, failure in pool.map(run_pack, *zip(*list_packs(settings), strict=True)):
            counts[form] += count
            if failure:
                failures += 1
                print(failure, flush=True)
    ran = ", ".join(f"{count} {form}" for form, count in counts.items())
    print(f"{settings.device}: {ran}; {failures} models failed; {time.monotonic() - start:.0f} s")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
