"""The inputs and outputs of a model, by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _arrays
from ._native import Error


def _quote(names: Sequence[str]) -> str:
    return ", ".join(repr(each) for each in names if each) or "none with a name"


class Outputs(tuple[Any, ...]):
    """A tuple of results, which can also be indexed by their `names`, and made a `dict`."""

    names: tuple[str, ...] = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise KeyError(f"the model has no output {key!r}; it has {_quote(self.names)}")
        return super().__getitem__(self.names.index(key) if isinstance(key, str) else key)

    def __contains__(self, key: object) -> bool:
        return key in self.names if isinstance(key, str) else super().__contains__(key)

    def keys(self) -> tuple[str, ...]:
        return self.names


class Signature:
    """Puts a caller's arrays in the model's order."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        inputs, outputs = description["inputs"], description["outputs"]
        self._inputs = [each["name"] for each in inputs]
        self._fixed = {place: each["value"] for place, each in enumerate(inputs) if "value" in each}
        # The inputs that runs update, each with its name for messages.
        self.states = {
            place: f"input {each['name'] or place!r}"
            for place, each in enumerate(inputs)
            if each.get("state")
        }
        self._data_sized = {place for place, each in enumerate(outputs) if "data_dims" in each}
        self._outputs = tuple(x["name"] or f"output_{place}" for place, x in enumerate(outputs))

    def order_inputs(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> list[Any]:
        """The last of the `arguments` may be a mapping from names."""
        named = [*keywords.items()]
        if arguments and isinstance(arguments[-1], Mapping):
            arguments, named = arguments[:-1], [*arguments[-1].items(), *named]
        if not named and len(arguments) >= len(self._inputs):
            return list(arguments)

        found = dict(enumerate(arguments))
        for name, value in named:
            if not name or name not in self._inputs:
                raise Error(f"the model has no input {name!r}; it has {_quote(self._inputs)}")
            if (place := self._inputs.index(name)) in found:
                raise Error(f"input {name!r} is given twice")
            found[place] = value
        like = next(iter(found.values()), None)
        for place in self._fixed.keys() - found.keys():
            found[place] = _arrays.copy_beside(like, self._fixed[place])

        if missing := [x or place for place, x in enumerate(self._inputs) if place not in found]:
            listed = ", ".join(f"input {each!r}" for each in missing)
            taken = [each for each in ("out", "instrument") if each in missing]
            advice = "".join(f"; {x}= is an option, so pass {{{x!r}: array}}" for x in taken)
            raise Error(f"no value is given for {listed}{advice}")
        return [found[place] for place in sorted(found)]

    def order_outputs(self, out: Any) -> list[Any]:
        """Takes one array, a sequence of them, or a mapping from names."""
        if not isinstance(out, Mapping):
            return [out] if hasattr(out, "__dlpack__") else list(out)
        out = {self._outputs[place]: None for place in self._data_sized} | dict(out)
        if set(out) != set(self._outputs):
            raise Error(f"out has {_quote(list(out))}, but must have {_quote(self._outputs)}")
        return [out[name] for name in self._outputs]

    def name_outputs(self, arrays: Sequence[Any]) -> Outputs:
        outputs = Outputs(arrays)
        outputs.names = self._outputs
        return outputs
