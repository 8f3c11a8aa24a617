#!/usr/bin/env python3
"""Renders the results of bench/sweep.py: the models, and the kernels by the time that they lose."""

import argparse
import json
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from report import GPU_MACHINE, table_line

MODEL_HEADER = ["Model", "Ours, µs", "Peer", "Ratio", "Ratio in a plain call", "Error over eager's"]
KERNEL_HEADER = ["Share lost", "x floor", "µs", "Steps", "Model", "Ops", "Types", "Schedule"]


@dataclass
class Loss:
    """Of the equal steps of one model."""

    model: str
    step: dict[str, Any]
    count: int
    # The time above the floor, as a part of the model's.
    share: float

    def cells(self) -> list[str]:
        step = self.step
        types = f"{' '.join(step['inputs'][:3])} -> {' '.join(step['outputs'])}"
        figures = [f"{step['over_floor']:.1f}", f"{step['over_floor'] * step['floor_us']:.1f}"]
        names = [self.model, name_ops(step), types, step["schedule"]]
        return [f"{self.share:.1%}", *figures, str(self.count), *names]


def name_ops(step: dict[str, Any]) -> str:
    """Without the views and the casts, which say little."""
    names = [op["name"] for op in step["ops"]]
    telling = [x for x in names if x not in ("reshape", "broadcast", "cast", "constant")]
    return " ".join(dict.fromkeys(telling or names))


def find_losses(result: dict[str, Any]) -> list[Loss]:
    kernels = result.get("profile", [])
    total = sum(each["us"] for each in kernels)
    losses: dict[str, Loss] = {}
    for step in kernels:
        if step["over_floor"]:
            key = repr([name_ops(step), step["inputs"], step["outputs"]])
            loss = losses.setdefault(key, Loss(result["row"], step, 0, 0))
            loss.count += 1
            loss.share += max(step["over_floor"] - 1, 0) * step["floor_us"] / total
    return list(losses.values())


def cells(result: dict[str, Any]) -> list[str]:
    if "failure" in result:
        return [result["row"], "failed"]
    errors = result["errors"]
    return [
        result["row"] + " (falls back)" * bool(result["fallbacks"]),
        f"{result['median_us']['ours']:.1f}",
        result["baseline"],
        f"{result['ratio']:.2f}",
        f"{result['plain']['ratio']:.2f}",
        f"{errors['ours'] / errors['eager']:.2f}" if errors["eager"] else f"{errors['ours']:.0e}",
    ]


def tabulate(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(map(table_line, [header, ["---"] * len(header), *rows]))


def render(document: dict[str, Any], count: int = 30) -> str:
    results = document["results"]
    parts = [GPU_MACHINE.format(**document), tabulate(MODEL_HEADER, list(map(cells, results)))]
    if timed := [each for each in results if "ratio" in each]:
        captured = statistics.geometric_mean(each["ratio"] for each in timed)
        plain = statistics.geometric_mean(each["plain"]["ratio"] for each in timed)
        parts.append(
            f"Over {len(timed)} of {len(results)} rows, the geometric mean is {captured:.2f} under"
            f" a graph and {plain:.2f} in a plain call."
        )
    notes = (
        f"- {each['row']}: {note}"
        for each in results
        for note in each.get("fallbacks", [each.get("failure")])
    )
    parts.append("\n".join(notes))

    losses = sorted((x for each in results for x in find_losses(each)), key=lambda x: -x.share)
    parts.append(tabulate(KERNEL_HEADER, [each.cells() for each in losses[:count]]))
    kinds: defaultdict[str, float] = defaultdict(float)
    for each in losses:
        kinds[each.step["schedule"].split(" ")[0].rstrip(",")] += each.share / len(timed)
    ranked = sorted(kinds.items(), key=lambda pair: -pair[1])
    parts.append(tabulate(["Template", "Mean share lost"], [[x, f"{y:.1%}"] for x, y in ranked]))
    return "\n\n".join(filter(None, parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="their JSON file")
    parser.add_argument("-k", "--filter", default="", help="only the rows whose names hold this")
    parser.add_argument("-n", "--count", type=int, default=30, help="the kernels to list")
    arguments = parser.parse_args()
    document = json.loads(arguments.results.read_text())
    document["results"] = [x for x in document["results"] if arguments.filter in x["row"]]
    print(render(document, arguments.count))


if __name__ == "__main__":
    main()
