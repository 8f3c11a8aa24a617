"""A language model, from its name to its text."""

import contextlib
import numbers
import os
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _options, _runtime
from .._native import Error
from ..graph import Graph
from . import folder as folders
from . import settings, sources
from .batching import Batcher, Completion, Request, Stream
from .text import Chat, GrowingText, Tokenizer

Prompt = str | Chat | Sequence[int]
_LIMITS = ("max_length", "max_sequences", "step_tokens", "cache_tokens")
# The default for a model that has no limit, or a higher one than the store.
_LONGEST = 1 << 20


def _split_limits(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Gives the limits of serving, and the other options."""
    limits = {name: x for name, x in options.items() if name in _LIMITS and x is not None}
    for name, value in limits.items():
        if not isinstance(value, numbers.Integral) or int(value) < 1:
            raise Error(f"{name} must be a positive integer, not {value!r}")
    return limits, {name: x for name, x in options.items() if name not in _LIMITS}


def _announce(is_shown: bool, stage: str) -> None:
    if is_shown:
        print(f"{stage}...", file=sys.stderr, flush=True)


def _is_chat(prompt: Any) -> bool:
    return isinstance(prompt, Sequence) and len(prompt) > 0 and isinstance(prompt[0], Mapping)


def _is_one_prompt(prompts: Any) -> bool:
    if isinstance(prompts, str):
        return True
    if not hasattr(prompts, "__len__") or isinstance(prompts, Mapping | bytes):
        raise Error(f"prompts must be a list, not {type(prompts).__name__}")
    return len(prompts) > 0 and (
        isinstance(prompts[0], Mapping | numbers.Number) or getattr(prompts, "ndim", 0) == 1
    )


def _read_tokens(prompt: Any) -> list[int]:
    listed = prompt.tolist() if hasattr(prompt, "tolist") else prompt
    if not isinstance(listed, Sequence) or isinstance(listed, bytes):
        raise Error(f"a prompt is a text, a chat or a list of tokens, not {type(prompt).__name__}")
    for token in listed:
        if type(token) is not int and not isinstance(token, np.integer):
            raise Error(f"a token must be an integer, not {token!r}")
        if not 0 <= token < 1 << 63:
            raise Error(f"the token {token} is not in the vocabulary")
    return list(listed)


class LanguageModel:
    """A model of transformers that writes text. Any thread may use it.

    All ways to make one take the limits `max_length`, `max_sequences`, `step_tokens` and
    `cache_tokens`. Their other options are those of `Graph.build`, or of `hm.load`.
    """

    def __init__(self, parts: folders.Parts, limits: Mapping[str, Any]) -> None:
        self._parts = parts
        if parts.max_length and limits.get("max_length", 0) > parts.max_length:
            raise Error(
                f"max_length is {limits['max_length']}, but the model takes {parts.max_length}"
            )
        limits = {"max_length": min(parts.max_length or _LONGEST, _LONGEST), **limits}
        # For the requests that name no seed.
        self._seeds = random.Random()
        self._batcher: Batcher
        if parts.is_split:
            from .lockstep import LockstepBatcher

            self._batcher = LockstepBatcher(parts.step, limits)
            self._seeds.seed(self._batcher.seed)
        else:
            self._batcher = Batcher(parts.step, _options.spell(limits))

    @classmethod
    def from_pretrained(
        cls,
        name_or_folder: str | os.PathLike[str],
        device: str = "auto",
        dtype: str = "auto",
        quantize: str | None = None,
        progress: bool = False,
        **options: Any,
    ) -> "LanguageModel":
        """Takes a name on the Hugging Face Hub, or a folder that transformers has saved."""
        if quantize is not None:
            raise Error(f"quantize={quantize!r} is not supported; the only value is None")
        _split_limits(options)
        name = os.fspath(name_or_folder)
        _announce(progress, f"Loading {name}")
        with _needing_packages():
            from . import loading
        device, _ = _join_ranks(device, options.get("split", True))
        model = loading.load(name, dtype, _runtime.open_device(device).name, progress)
        if model.config.is_encoder_decoder and model.main_input_name != "input_ids":
            options.setdefault("feature_extractor", sources.load_extractor(name))
        return cls._compile(model, Tokenizer.from_pretrained(name), device, progress, **options)

    @classmethod
    def from_model(
        cls, model: Any, tokenizer: Any = None, device: str = "auto", **options: Any
    ) -> "LanguageModel":
        """Takes a model of transformers on the CPU, in the type in which it is to run."""
        wrapped = None if tokenizer is None else Tokenizer.wrap(tokenizer)
        return cls._compile(model, wrapped, device, False, **options)

    @classmethod
    def _compile(
        cls,
        model: Any,
        tokenizer: Tokenizer | None,
        device: str,
        progress: bool,
        /,
        page_size: int = 64,
        feature_extractor: Any = None,
        split: bool = True,
        **options: Any,
    ) -> "LanguageModel":
        limits, options = _split_limits(options)
        if not isinstance(page_size, int) or page_size < 1:
            raise Error(f"page_size must be a positive integer, not {page_size!r}")
        _announce(progress, "Tracing")
        with _needing_packages():
            from . import tracing
        device, split = _join_ranks(device, split)
        traced = tracing.trace(model, page_size, feature_extractor, split)
        _announce(progress, f"Compiling for {_runtime.open_device(device).name}")
        step = Graph(traced.step._model, is_decoder=True).build(
            device, **folders.UNCHECKED | options
        )
        for name, function in traced.functions.items():
            step.set_function(name, function)
        encoder = None
        if traced.encoder:
            graph = traced.encoder.build(device, **options)
            opening = sources.Opening.read(model.generation_config)
            encoder = sources.Encoder(graph, opening, lambda: feature_extractor)
        defaults = settings.read_defaults(
            model.generation_config, sources.APPLIED if encoder else ()
        )
        is_split = bool(traced.functions)
        parts = folders.Parts(step, tokenizer, defaults, traced.max_length, encoder, is_split)
        return cls(parts, limits)

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], device: str = "auto", **options: Any
    ) -> "LanguageModel":
        """Opens what `save` has written. This needs no PyTorch."""
        limits, options = _split_limits(options)
        return cls(folders.load(Path(folder), device, options), limits)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the code for this kind of device, the weights, the tokenizer and the defaults."""
        folders.save(self._parts, Path(folder))

    @property
    def device(self) -> str:
        return self._parts.step.device

    @property
    def statistics(self) -> dict[str, Any]:
        """The counts of requests, steps and pages, and the limits in force."""
        return self._batcher.describe()

    def _get_tokenizer(self, need: str) -> Tokenizer:
        if not self._parts.tokenizer:
            raise Error(f"{need} needs a tokenizer, and the model has none; give lists of tokens")
        return self._parts.tokenizer

    def _encode(self, prompt: Prompt, chosen: Mapping[str, Any]) -> list[int]:
        if isinstance(prompt, str):
            tokenizer = self._get_tokenizer("a text")
            continues = "sequence" in chosen and self.get_length(chosen["sequence"])
            return tokenizer.encode_more(prompt) if continues else tokenizer.encode(prompt)
        if _is_chat(prompt):
            chat: Any = prompt
            return self._get_tokenizer("a chat").encode_chat(chat, chosen.get("template", {}))
        return _read_tokens(prompt)

    def _prepare(self, prompt: Prompt, chosen: Mapping[str, Any]) -> tuple[list[int], Any]:
        """The decoder's tokens, and the states of the encoder if there is one."""
        encoder = self._parts.encoder
        if not encoder:
            if names := chosen.keys() & {"language", "task"}:
                raise Error(f"the model has no {min(names)} to choose")
            return self._encode(prompt, chosen), None
        states = encoder.run(self._encode(prompt, chosen) if encoder.reads_text else prompt)

        def detect() -> int:
            request = Request(self._batcher, {"count": 1})
            try:
                self._batcher.submit(request, [encoder.opening.start], states)
                return request.result().tokens[0]
            finally:
                request.cancel()

        return encoder.opening.make(chosen.get("language"), chosen.get("task"), detect), states

    def _make_request(self, chosen: Mapping[str, Any], before: Sequence[int]) -> Request:
        """`before` has the tokens of a text that the answer continues."""
        options = settings.for_store({"seed": self._seeds.getrandbits(63), **chosen})
        if not self._parts.tokenizer and not chosen["stop"]:
            return Request(self._batcher, options)
        tokenizer = self._get_tokenizer("a stop text")
        options["stop-tokens"] = options["stop-tokens"] + tokenizer.find_special(chosen["stop"])
        skips_special = chosen.get("skip_special_tokens", True)
        text = GrowingText(tokenizer, before, chosen["stop"], skips_special)
        return Request(self._batcher, options, text)

    @contextlib.contextmanager
    def _submitting(
        self, prompts: Sequence[Prompt], chosen: Sequence[Mapping[str, Any]], keep: bool = False
    ) -> Iterator[list[Request]]:
        """All of the requests start or none does. They end with the block, unless they are kept."""
        encoded = [self._prepare(*each) for each in zip(prompts, chosen, strict=True)]
        requests = [
            self._make_request(each, () if self._parts.encoder or _is_chat(prompt) else tokens)
            for prompt, each, (tokens, _) in zip(prompts, chosen, encoded, strict=True)
        ]
        try:
            with self._batcher.between_steps():
                for place, (request, given) in enumerate(zip(requests, encoded, strict=True)):
                    try:
                        self._batcher.submit(request, *given)
                    except Error as error:
                        self._batcher.take_back(requests[:place])
                        raise Error(f"prompt {place}: {error}" if prompts[1:] else error) from None
            yield requests
            if keep:
                requests = []
        finally:
            for request in requests:
                request.cancel()

    def submit(self, prompt: Prompt, **options: Any) -> Request:
        """Queues one prompt, and returns at once."""
        chosen = settings.complete(options, self._parts.defaults)
        with self._submitting([prompt], [chosen], keep=True) as requests:
            return requests[0]

    def generate(
        self, prompts: Prompt | Sequence[Prompt], max_new_tokens: int | None = None, **options: Any
    ) -> list[Completion]:
        """Gives a completion for each prompt. A single prompt stands for a list of one."""
        # An array of several channels is no batch of recordings.
        hears = self._parts.encoder and not self._parts.encoder.reads_text
        is_one = (hears and hasattr(prompts, "ndim")) or _is_one_prompt(prompts)
        listed: Any = [prompts] if is_one else list(prompts)
        options["max_new_tokens"] = max_new_tokens
        chosen = settings.complete(options, self._parts.defaults)
        with self._submitting(listed, [chosen] * len(listed)) as requests:
            return [each.result() for each in requests]

    def stream(self, prompt: Prompt, max_new_tokens: int | None = None, **options: Any) -> Stream:
        """Gives the new text piece by piece. To close or drop the stream cancels its request."""
        return Stream(self.submit(prompt, max_new_tokens=max_new_tokens, **options))

    def forward(self, sequences: Sequence[int], tokens: Sequence[Prompt]) -> Any:
        """Adds tokens to each sequence, and gives the logits after the last, as a NumPy array."""
        if len(sequences) != len(tokens) or not len(tokens):
            raise Error("tokens must have one row for each sequence, and there must be one")
        common = {"max_new_tokens": 0, "logits": True}
        chosen = [settings.complete({"sequence": each}, {}) | common for each in sequences]
        with self._submitting(list(tokens), chosen) as requests:
            for request in requests:
                request.result()
            return np.stack([each._logits for each in requests])

    # Sequences keep their tokens from one request to the next.

    def add_sequence(self, sequence: int) -> None:
        with self._batcher.between_steps():
            self._batcher.add_sequence(sequence)

    def remove_sequence(self, sequence: int) -> None:
        with self._batcher.between_steps():
            self._batcher.remove_sequence(sequence)

    def fork_sequence(self, parent: int, child: int) -> None:
        with self._batcher.between_steps():
            self._batcher.fork_sequence(parent, child)

    def popn(self, sequence: int, count: int) -> None:
        """Takes back the last `count` tokens."""
        with self._batcher.between_steps():
            self._batcher.popn(sequence, count)

    def get_length(self, sequence: int) -> int:
        with self._batcher.between_steps():
            return self._batcher.get_length(sequence)

    def clear(self) -> None:
        """Removes all sequences, and cancels the requests that continue them."""
        self._batcher.clear()


def _join_ranks(device: str, split: bool) -> tuple[str, bool]:
    """This process's device, and whether it shares the model with others."""
    with _needing_packages():
        from . import parallel
    return (parallel.join(device), True) if split and parallel.is_wanted() else (device, False)


@contextlib.contextmanager
def _needing_packages() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if not error.name:  # transformers has failed for another reason.
            raise
        raise Error(
            f"compiling a language model needs {error.name}: pip install 'hidet-mlir[language]'"
        ) from error
