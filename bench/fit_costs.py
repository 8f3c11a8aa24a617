#!/usr/bin/env python3
"""Fits the constants of the matmul costs to the times that `time_schedules.py` has recorded.

It needs `hidet-opt` and NumPy, and no GPU. The compiler prints each cost as a formula of the
constants, so this script knows nothing of the templates. It reports the speed of the cheapest
schedule as a part of that of the fastest, on products that were left out of the fit.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

TABLE = Path(__file__).resolve().parent.parent / "lib/Schedule/Matmul/Constants.def"
ROW = re.compile(r"^COST_CONSTANT\((\w+), (\d+), (\d+)\)", re.MULTILINE)
HELD = re.compile(r"^COST_CONSTANT\((\w+),.* // held$", re.MULTILINE)
INNERMOST = re.compile(r"(?:max|min)?\([^()]*\)")
PASSES = "convert-graph-to-task fuse-norms convert-task-to-plan find-weights mark-weights".split()
FOLDS, ITERATIONS = 5, 12
# What counts is the order of one product's schedules. Its time itself counts this much beside that.
LEVEL_WEIGHT = 0.3
# The time that a choice loses counts too. Costs that differ by this part are taken for a near tie.
LOSS_WEIGHT, TIE = 1.0, 0.03
# How firmly a constant is held to its present value, where the times say little about it.
STIFFNESS = 0.06


@dataclass
class Product:
    name: str
    # Of the schedules that were timed. Times are in ns.
    schedules: list[str]
    times: Array
    formulas: CodeType
    untimed: CodeType


def compile_formulas(formulas: Sequence[str]) -> CodeType:
    """Code that sets `costs`. Formulas repeat most of their terms, and it computes each once."""
    # Only terms with constants are left to divide, and those need no rounding.
    text = ", ".join(formulas).replace("floordiv", "/")
    if not re.fullmatch(r"[\w\s+*/(),-]*", text):
        raise ValueError("a cost is more than arithmetic")
    names: dict[str, str] = {}
    found = 1
    while found:
        text, found = INNERMOST.subn(lambda x: names.setdefault(x[0], f"_{len(names)}"), text)
    lines = [f"{name} = {term}" for term, name in names.items()]
    return compile("\n".join([*lines, f"costs = [{text}]"]), "<costs>", "exec")


def read_products(path: Path, hidet_opt: str) -> tuple[list[Product], str]:
    record = json.loads(path.read_text())
    target = f"target={record['target']}"
    command = [hidet_opt, "-o", "/dev/null", f"--hidet-graph-pipeline={target}"]
    command += [f"--hidet-{name}" for name in PASSES]
    command.append(f"--hidet-enumerate-candidates={target} print-costs")
    products = []
    for number, model in enumerate(record["models"]):
        printed = subprocess.check_output(command, input=model["text"], text=True)
        for task in map(json.loads, printed.splitlines()):
            costs, times = task["costs"], model["tasks"].get(task["task"], {})
            timed = [each for each in times if each in costs and "parts=" in each]
            if len(timed) > 1:
                products.append(
                    Product(
                        f"{path.stem} {number} {task['task']}",
                        timed,
                        np.array([times[each] * 1000 for each in timed]),
                        compile_formulas([costs[each] for each in timed]),
                        compile_formulas([costs[each] for each in costs if each not in times]),
                    )
                )
    return products, record["target"]


def evaluate(formulas: CodeType, names: Sequence[str], values: Array) -> Array:
    """`values` has a column for each set of constants, and so has the result."""
    scope: dict[str, Any] = {"__builtins__": {}, "max": np.maximum, "min": np.minimum}
    scope |= dict(zip(names, values, strict=True))
    exec(formulas, scope)
    costs = scope["costs"]
    return np.array([np.broadcast_to(cost, values.shape[1]) for cost in costs], dtype=float)


def get_residuals(product: Product, names: Sequence[str], values: Array) -> Array:
    """Errors of the logarithms. Fast schedules count most, and each product the same."""
    costs = np.log(evaluate(product.formulas, names, values))
    losses = np.log(product.times[:, None] / product.times.min())
    errors = costs - np.log(product.times[:, None])
    weights = np.exp(-3 * losses)
    weights /= weights.sum()
    level = (weights * errors).sum(0)
    chances = np.exp((costs.min(0) - costs) / TIE)
    loss = (chances * losses).sum(0) / chances.sum(0)
    order = np.sqrt(weights) * (errors - level)
    return np.vstack([order, LEVEL_WEIGHT * level, LOSS_WEIGHT * loss])


def fit(products: Sequence[Product], names: Sequence[str], start: Array) -> Array:
    """Damped Gauss-Newton, on the logarithms of the factors by which the constants change."""
    probe, dampings = 0.02, 10.0 ** np.arange(-3, 2.5, 0.5)
    is_free = ~np.isin(names, HELD.findall(TABLE.read_text()))[:, None]
    identity = np.eye(len(names))

    def get_all_residuals(changes: Array) -> Array:
        values = start[:, None] * np.exp(changes * is_free)
        parts = [get_residuals(product, names, values) for product in products]
        return np.vstack([*parts, STIFFNESS * changes])

    change = np.zeros((len(names), 1))
    for _ in range(ITERATIONS):
        residuals = get_all_residuals(np.hstack([change, change + probe * identity]))
        slopes = (residuals[:, 1:] - residuals[:, :1]) / probe
        square, downhill = slopes.T @ slopes, -slopes.T @ residuals[:, :1]
        steps = [np.linalg.solve(square + each * identity, downhill) for each in dampings]
        trials = np.hstack([change, change + np.hstack(steps)])
        best = (get_all_residuals(trials) ** 2).sum(0).argmin()
        if best == 0:
            break
        change = trials[:, [best]]
    fitted: Array = np.round(start * np.exp(change * is_free)[:, 0])
    return np.maximum(fitted, np.minimum(start, 1))


@dataclass
class Verdict:
    product: Product
    chosen: int
    # Whether a schedule that has no time would have been chosen before it.
    is_doubtful: bool

    @property
    def speed(self) -> float:
        return float(self.product.times.min() / self.product.times[self.chosen])


def judge(product: Product, names: Sequence[str], values: Array) -> Verdict:
    costs = evaluate(product.formulas, names, values[:, None])
    untimed = evaluate(product.untimed, names, values[:, None])
    return Verdict(product, int(costs.argmin()), bool((untimed < costs.min()).any()))


def report(title: str, verdicts: Sequence[Verdict], worst: int = 0) -> None:
    speeds = np.array([verdict.speed for verdict in verdicts])
    print(
        f"{title}: geometric mean {np.exp(np.log(speeds).mean()):.3f}, worst {speeds.min():.2f}, "
        f"{(speeds < 0.8).sum()} of {len(speeds)} below 0.8; "
        f"{sum(verdict.is_doubtful for verdict in verdicts)} have a cheaper schedule with no time"
    )
    for verdict in sorted(verdicts, key=lambda each: each.speed)[:worst]:
        product = verdict.product
        print(f"  {verdict.speed:.2f} {product.name}")
        print(f"    chosen:  {product.schedules[verdict.chosen]}")
        print(f"    fastest: {product.schedules[product.times.argmin()]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, nargs="+", help="times from cards of one kind")
    parser.add_argument("--write", action="store_true", help=f"put the fit into {TABLE.name}")
    parser.add_argument("--worst", type=int, default=5, help="how many bad choices to show")
    parser.add_argument("--hidet-opt", default="hidet-opt", metavar="PATH")
    arguments = parser.parse_args()
    records = [read_products(path, arguments.hidet_opt) for path in arguments.json]
    columns = {2 if target == "sm_90a" else 1 for _, target in records}
    if len(columns) > 1:
        parser.error("the times are from cards that have different constants")
    column = columns.pop()
    products = [product for some, _ in records for product in some]
    rows = ROW.findall(TABLE.read_text())
    names, start = [row[0] for row in rows], np.array([float(row[column]) for row in rows])

    report("present constants", [judge(product, names, start) for product in products])
    held_out = []
    for fold in range(FOLDS):
        # Runs of products, since each model has one of each kind.
        first, end = (len(products) * each // FOLDS for each in (fold, fold + 1))
        values = fit(products[:first] + products[end:], names, start)
        held_out += [judge(product, names, values) for product in products[first:end]]
    report("left out of the fit", held_out, arguments.worst)
    values = fit(products, names, start)
    report("fitted to all", [judge(product, names, values) for product in products])

    def refit(row: re.Match[str]) -> str:
        fields = list(row.groups())
        fields[column] = str(int(values[names.index(row[1])]))
        return f"COST_CONSTANT({', '.join(fields)})"

    if arguments.write:
        TABLE.write_text(ROW.sub(refit, TABLE.read_text()))


if __name__ == "__main__":
    main()
