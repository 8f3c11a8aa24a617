#!/usr/bin/env python3
"""Runs the tests of the Python package, which must be importable, on all cores."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

# The number of tests that the workers have taken.
shared = {}


def list_tests(suite):
    if isinstance(suite, unittest.TestCase):
        return [suite]
    return [test for part in suite for test in list_tests(part)]


def take_turn():
    with shared["taken"].get_lock():
        shared["taken"].value += 1
        return shared["taken"].value - 1


def share(taken):
    shared["taken"] = taken


def work(settings):
    """Each worker lists the tests by itself, since importing them takes long."""
    suite = unittest.defaultTestLoader.loadTestsFromNames(settings.modules)
    tests = [test for test in list_tests(suite) if re.search(settings.filter, test.id())]
    counts = Counter()
    while (turn := take_turn()) < len(tests):
        start, result = time.monotonic(), unittest.TestResult()
        tests[turn].run(result)
        faults = result.errors + result.failures
        outcome = "failed" if faults else "skipped" if result.skipped else "passed"
        counts[outcome] += 1
        if outcome != "passed" or settings.verbose:
            notes = [f"{case}\n{text}" for case, text in faults] + [x for _, x in result.skipped]
            line = f"{outcome} {tests[turn].id()} ({time.monotonic() - start:.1f} s)"
            print(line, *notes, flush=True)
    return counts


def main():
    modules = sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=modules, help="such as test_graph")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--exhaustive", action="store_true", help="larger models and samples")
    parser.add_argument("-k", "--filter", default="", help="a regex over the names of tests")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("-v", "--verbose", action="store_true", help="also list what passes")
    settings = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(
            HIDET_TEST_DEVICE=settings.device,
            HIDET_TEST_EXHAUSTIVE=str(int(settings.exhaustive)),
            OMP_NUM_THREADS="1",
            PYTHONFAULTHANDLER="1",
            XDG_CACHE_HOME=cache,
        )
        with ProcessPoolExecutor(settings.jobs, context, share, (context.Value("i"),)) as pool:
            counts = sum(pool.map(work, [settings] * settings.jobs), Counter())
    print(", ".join(f"{counts[each]} {each}" for each in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
