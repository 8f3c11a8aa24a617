"""What an encoder-decoder reads, and how its decoder starts. This needs no PyTorch."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._native import Error
from ..compiled import CompiledGraph

# The fields of a generation config that the step of an encoder-decoder applies by itself.
APPLIED = ("suppress_tokens", "begin_suppress_tokens", "forced_bos_token_id")


def load_extractor(name: str) -> Any:
    try:
        import transformers

        return transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise Error(f"cannot load the feature extractor of '{name}': {error}") from error


def extract_features(extractor: Any, samples: Any) -> Any:
    """Of one recording. The extractor must pad all to one length."""
    most, rate = getattr(extractor, "n_samples", None), getattr(extractor, "sampling_rate", None)
    if not most or not rate:
        raise Error(f"{type(extractor).__name__} is not supported: its features vary in length")
    need = f"a prompt must be an array of floats, the samples of one channel at {rate} Hz"
    try:
        array = np.asarray(samples)
    except (RuntimeError, TypeError, ValueError) as error:
        raise Error(f"{need}: {error}") from error
    if array.dtype.kind != "f" or array.ndim != 1 or not array.size:
        found = f"{array.dtype}{list(array.shape)}" if array.ndim else type(samples).__name__
        raise Error(f"{need}, not {found}")
    if not np.isfinite(array).all():
        raise Error("a recording has a sample that is NaN or infinite")
    if len(array) > most:
        raise Error(
            f"a recording has {len(array) / rate:g} s at {rate} Hz, but the model takes "
            f"{most / rate:g} s; cut it into pieces"
        )
    features = extractor(array.astype(np.float32), sampling_rate=rate, return_tensors="np")
    return np.ascontiguousarray(features[extractor.model_input_names[0]][0], np.float32)


def _choose(name: str, value: str, tokens: Mapping[str, int]) -> int:
    if value not in tokens:
        known = f"it has {', '.join(tokens)}" if tokens else "it has none to choose from"
        raise Error(f"the model has no {name} {value!r}; {known}")
    return tokens[value]


@dataclass(frozen=True)
class Opening:
    """The decoder's prompt: a start token, for some models a language and a task, and an end."""

    start: int
    languages: dict[str, int]
    tasks: dict[str, int]
    end: list[int]
    # The defaults. Without a language, the model is asked for it.
    language: str | None
    task: str | None

    @staticmethod
    def read(config: Any) -> "Opening":
        """Takes transformers' `GenerationConfig`."""
        given = {name: x for name, x in config.to_dict().items() if x is not None}
        start = given.get("decoder_start_token_id", given.get("bos_token_id"))
        if not isinstance(start, int):
            raise Error("the model's generation config has no decoder_start_token_id")
        languages = {code.strip("<|>"): x for code, x in given.get("lang_to_id", {}).items()}
        tasks = dict(given.get("task_to_id", {}))
        forced = [token for _, token in given.get("forced_decoder_ids", ())]
        language = next((code for code, x in languages.items() if x in forced), None)
        task = next((x for x in tasks if tasks[x] in forced), "transcribe" if tasks else None)
        end = [given["no_timestamps_token_id"]] if "no_timestamps_token_id" in given else []
        return Opening(
            start, languages, tasks, end, given.get("language", language), given.get("task", task)
        )

    @property
    def length(self) -> int:
        return 1 + bool(self.languages) + bool(self.task) + len(self.end)

    def make(self, language: str | None, task: str | None, detect: Callable[[], int]) -> list[int]:
        """`detect` gives the token that the model writes after the start."""
        language, task = language or self.language, task or self.task
        rest = [_choose("task", task, self.tasks), *self.end] if task else self.end
        if language:
            return [self.start, _choose("language", language.strip("<|>"), self.languages), *rest]
        return [self.start, detect(), *rest] if self.languages else [self.start, *rest]


class Encoder:
    def __init__(
        self, graph: CompiledGraph, opening: Opening, load_extractor: Callable[[], Any]
    ) -> None:
        self.graph, self.opening = graph, opening
        self.reads_text = graph.describe()["inputs"][0]["name"] == "tokens"
        # transformers is slow to import.
        self.get_extractor = functools.cache(load_extractor)

    def run(self, source: Any) -> Any:
        """The states, for tokens or for the samples of a recording."""
        if not self.reads_text:
            return self.graph(extract_features(self.get_extractor(), source))
        if not source:
            raise Error("a prompt must have at least one token")
        try:
            return self.graph(np.array(source, np.int64))
        except Error as error:
            raise Error(f"the encoder cannot read these {len(source)} tokens: {error}") from None
