"""Between text and tokens, with a model's own tokenizer."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._native import Error

Chat = Sequence[Mapping[str, Any]]
_FILE = "tokenizer.json"
# Without one of these, transformers would make up a tokenizer that has no vocabulary.
_VOCABULARIES = (_FILE, "vocab.*", "*.model", "tekken.json")


def _load_whole(name: str) -> Any:
    import transformers

    try:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise Error(f"cannot load the tokenizer of '{name}': {error}") from error


class Tokenizer:
    """Texts need only `tokenizers`. A chat needs transformers, which is slow to import."""

    def __init__(self, definition: str, load_whole: Callable[[], Any]) -> None:
        import tokenizers

        self._core = tokenizers.Tokenizer.from_str(definition)
        self._core.no_padding()
        self._core.no_truncation()
        self._load_whole = functools.cache(load_whole)

    @staticmethod
    def wrap(whole: Any) -> "Tokenizer":
        """Takes a tokenizer of transformers."""
        if not hasattr(whole, "backend_tokenizer"):
            raise Error(
                f"{type(whole).__name__} is not supported, as it is no tokenizer of the library "
                "`tokenizers`; use from_model without it, and give lists of tokens"
            )
        return Tokenizer(whole.backend_tokenizer.to_str(), lambda: whole)

    @staticmethod
    def from_pretrained(name: str) -> "Tokenizer | None":
        if os.path.isdir(name) and not any(any(Path(name).glob(x)) for x in _VOCABULARIES):
            return None
        return Tokenizer.wrap(_load_whole(name))

    @staticmethod
    def load(folder: Path) -> "Tokenizer":
        try:
            definition = (folder / _FILE).read_text(encoding="utf-8-sig")
            return Tokenizer(definition, functools.partial(_load_whole, str(folder.resolve())))
        except Exception as error:  # The library raises no narrower kind.
            raise Error(f"cannot load {folder / _FILE}: {error}") from error

    def save(self, folder: Path) -> None:
        self._load_whole().save_pretrained(folder)
        self._core.save(str(folder / _FILE))

    def encode(self, text: str, is_start: bool = True) -> list[int]:
        """Only the start of a sequence gets the special tokens that the model expects there."""
        try:
            text.encode()
        except UnicodeError as error:
            raise Error(f"a prompt is no valid text: {error}") from None
        return list(self._core.encode(text, add_special_tokens=is_start).ids)

    @property
    def has_chat_template(self) -> bool:
        return bool(self._load_whole().chat_template)

    def encode_chat(self, chat: Chat, variables: Mapping[str, Any]) -> list[int]:
        if not self.has_chat_template:
            raise Error("the model has no chat template; give it a text")
        for place, message in enumerate(chat):
            if not isinstance(message, Mapping) or "role" not in message:
                raise Error(f"message {place} of a chat must be a mapping with a 'role'")
        settings = {"add_generation_prompt": True, **variables, "tokenize": False}
        try:
            text = self._load_whole().apply_chat_template(list(chat), **settings)
        except Exception as error:  # A template may raise anything.
            raise Error(f"the model's chat template refuses the chat: {error}") from error
        return self.encode(text, is_start=False)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._core.decode(tokens, skip_special_tokens=True))

    def make_decoder(self) -> Callable[[int], str | None]:
        """It gives the text that each token adds, but never a part of a character."""
        from tokenizers.decoders import DecodeStream

        return functools.partial(DecodeStream(skip_special_tokens=True).step, self._core)


class GrowingText:
    """The text of a request's new tokens, up to the first of its stop texts."""

    def __init__(self, tokenizer: Tokenizer, stops: Sequence[str]) -> None:
        self._tokenizer, self._stops = tokenizer, stops
        self._decode = tokenizer.make_decoder()
        self._text, self._count = "", 0
        self.has_stopped = False

    def catch_up(self, tokens: Sequence[int]) -> None:
        for token in tokens[self._count :]:
            start = len(self._text)
            self._text += self._decode(token) or ""
            found = (self._text.find(x, max(start - len(x) + 1, 0)) for x in self._stops)
            if places := [each for each in found if each >= 0]:
                self._text, self.has_stopped = self._text[: min(places)], True
        self._count = len(tokens)

    def get_settled(self, tokens: Sequence[int]) -> str:
        """All of it but an end that may become a stop text."""
        self.catch_up(tokens)
        sizes = (n for x in self._stops for n in range(len(x)) if self._text.endswith(x[:n]))
        return self._text[: len(self._text) - max(sizes, default=0)]

    def get_final(self, tokens: Sequence[int]) -> str:
        return self._text if self.has_stopped else self._tokenizer.decode(tokens)
