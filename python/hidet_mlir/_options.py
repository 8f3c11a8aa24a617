"""The library's table of options."""

import dataclasses
from collections.abc import Mapping

from . import _native


@dataclasses.dataclass(frozen=True)
class Option:
    name: str
    help: str
    default: bool | int | str
    choices: list[int | str]
    range: list[int] | None

    def allows(self, value: object) -> bool:
        if isinstance(self.default, bool) or isinstance(value, bool):
            return type(value) is type(self.default)
        if not self.choices and not self.range:
            return isinstance(value, type(self.default))
        if isinstance(value, int) and self.range and self.range[0] <= value <= self.range[1]:
            return True
        return isinstance(value, int | str) and value in self.choices

    def describe_values(self) -> str:
        if isinstance(self.default, bool):
            return "True or False"
        parts = [repr(choice) for choice in self.choices]
        if self.range:
            parts.append(f"a number from {self.range[0]} to {self.range[1]}")
        *others, last = parts or [f"of type {type(self.default).__name__}"]
        return f"{', '.join(others)} or {last}" if others else last


_TABLES = _native.query("DescribeOptions")
# Both are keyed by the names of `hidet-run`'s flags.
COMPILE = {row["name"]: Option(**row) for row in _TABLES["compile"]}
EXECUTABLE = {row["name"]: Option(**row) for row in _TABLES["executable"]}


def spell(options: Mapping[str, object]) -> dict[str, object]:
    """From Python's keywords to the names of `hidet-run`'s flags."""
    return {name.replace("_", "-"): value for name, value in options.items()}


def for_compiler(options: Mapping[str, object]) -> dict[str, object]:
    """All but those that only an executable knows, so that the compiler refuses the unknown."""
    others = EXECUTABLE.keys() - {"cache-dir"}
    return {name: value for name, value in options.items() if name not in others}


def for_executable(options: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in options.items() if name in EXECUTABLE}
