"""The options of the back end, and what they mean to the compiler."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Literal

from .. import _options

Folder = str | os.PathLike[str] | None

_MODES: dict[str | None, dict[str, object]] = {
    None: {},
    "default": {},
    "reduce-overhead": {"use_cuda_graph": True},
    "max-autotune": {"search_space": 2},
    "max-autotune-no-cudagraphs": {"search_space": 2, "use_cuda_graph": False},
}


def _stand_for(name: str) -> Any:
    """A field that has the default and the values of one of the library's options."""
    option = (_options.COMPILE | _options.EXECUTABLE)[name]
    return dataclasses.field(default=option.default, metadata={"option": option})


@dataclasses.dataclass(frozen=True)
class Options:
    search_space: int = _stand_for("space")
    parallel_k: str | int = _stand_for("parallel-k")
    use_fp16: bool = _stand_for("fp16")
    use_fp16_reduction: bool = _stand_for("fp16-reduction")
    use_int8_weights: bool = _stand_for("int8-weights")
    use_attention: bool = _stand_for("fuse-attention")
    use_cuda_graph: bool = _stand_for("cuda-graph")
    use_tensor_core: bool | Literal["tf32", "tf32x3"] = True
    print_input_graph: bool = False
    dump_graph_ir: Folder = None
    correctness_report: bool = False
    freeze_weights: bool = False
    steal_weights: bool = False
    eager_random: bool = False
    strict: bool = False
    check_indices: bool = _stand_for("check-indices")
    simulate: bool = False
    cache_dir: Folder = None

    @property
    def freezes(self) -> bool:
        return self.freeze_weights or self.steal_weights

    def updated(self, changes: Mapping[str, object]) -> "Options":
        for name, value in changes.items():
            _check(name, value)
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]

    def for_compiler(self) -> dict[str, object]:
        given = {
            field.metadata["option"].name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.metadata
        }
        return given | {"cache-dir": self.cache_dir or ""}


def _check(name: str, value: object) -> None:
    fields = {field.name: field for field in dataclasses.fields(Options)}
    if name not in fields:
        raise ValueError(f"unknown option {name!r}; the options are {', '.join(fields)}")
    if option := fields[name].metadata.get("option"):
        is_valid, valid = option.allows(value), option.describe_values()
    elif name == "use_tensor_core":
        is_valid = isinstance(value, bool) or value in ("tf32", "tf32x3")
        valid = "True, False, 'tf32' or 'tf32x3'"
    elif name in ("dump_graph_ir", "cache_dir"):
        is_valid, valid = isinstance(value, str | os.PathLike | None), "a folder or None"
    else:
        is_valid, valid = isinstance(value, bool), "True or False"
    if not is_valid:
        raise ValueError(f"unsupported {name} {value!r}; it must be {valid}")


class DynamoConfig:
    """The defaults of graphs that are compiled from now on. Each setter returns the config."""

    def __init__(self) -> None:
        self._options = Options()

    def __getitem__(self, name: str) -> object:
        return dataclasses.asdict(self._options)[name]

    def resolve(self, mode: str | None, options: Mapping[str, object] | None) -> Options:
        """What holds for one call of `torch.compile`."""
        if mode not in _MODES:
            raise ValueError(
                f"unknown mode {mode!r}; the modes are {', '.join(filter(None, _MODES))}"
            )
        chosen = self._options.updated({**_MODES[mode], **(options or {})})
        if chosen.use_int8_weights and not chosen.freezes:
            raise ValueError("use_int8_weights needs freeze_weights or steal_weights")
        return chosen

    def set(self, **changes: object) -> "DynamoConfig":
        self._options = self._options.updated(changes)
        return self

    def reset(self) -> "DynamoConfig":
        self._options = Options()
        return self

    def search_space(self, level: int = 2) -> "DynamoConfig":
        return self.set(search_space=level)

    def parallel_k(self, strategy: str | int = "default") -> "DynamoConfig":
        return self.set(parallel_k=strategy)

    def use_tensor_core(self, flag: bool | Literal["tf32", "tf32x3"] = True) -> "DynamoConfig":
        return self.set(use_tensor_core=flag)

    def dump_graph_ir(self, folder: Folder) -> "DynamoConfig":
        return self.set(dump_graph_ir=folder)

    def cache_dir(self, folder: Folder) -> "DynamoConfig":
        return self.set(cache_dir=folder)

    def use_fp16(self, flag: bool = True) -> "DynamoConfig":
        return self.set(use_fp16=flag)

    def use_fp16_reduction(self, flag: bool = True) -> "DynamoConfig":
        return self.set(use_fp16_reduction=flag)

    def use_int8_weights(self, flag: bool = True) -> "DynamoConfig":
        return self.set(use_int8_weights=flag)

    def use_attention(self, flag: bool = True) -> "DynamoConfig":
        return self.set(use_attention=flag)

    def use_cuda_graph(self, flag: bool = True) -> "DynamoConfig":
        return self.set(use_cuda_graph=flag)

    def print_input_graph(self, flag: bool = True) -> "DynamoConfig":
        return self.set(print_input_graph=flag)

    def correctness_report(self, flag: bool = True) -> "DynamoConfig":
        return self.set(correctness_report=flag)

    def freeze_weights(self, flag: bool = True) -> "DynamoConfig":
        return self.set(freeze_weights=flag)

    def steal_weights(self, flag: bool = True) -> "DynamoConfig":
        return self.set(steal_weights=flag)

    def eager_random(self, flag: bool = True) -> "DynamoConfig":
        return self.set(eager_random=flag)

    def strict(self, flag: bool = True) -> "DynamoConfig":
        return self.set(strict=flag)

    def check_indices(self, flag: bool = True) -> "DynamoConfig":
        return self.set(check_indices=flag)

    def simulate(self, flag: bool = True) -> "DynamoConfig":
        return self.set(simulate=flag)


dynamo_config = DynamoConfig()
