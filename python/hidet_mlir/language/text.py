"""Between text and tokens, with a model's own tokenizer."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._native import Error

Chat = Sequence[Mapping[str, Any]]
_FILE = "tokenizer.json"
# What a part of a character decodes to, and how many tokens before a run may shape its text.
_BROKEN, _CONTEXT = "\N{REPLACEMENT CHARACTER}", 16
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

    def encode(self, text: str, adds_special: bool = True) -> list[int]:
        try:
            text.encode()
        except UnicodeError as error:
            raise Error(f"a prompt is no valid text: {error}") from None
        return list(self._core.encode(text, add_special_tokens=adds_special).ids)

    def encode_more(self, text: str) -> list[int]:
        """For a text that continues another. Some tokenizers put a space before a first word."""
        before, both = (self.encode(each, adds_special=False) for each in ("\n", "\n" + text))
        is_apart = both[: len(before)] == before
        return both[len(before) :] if is_apart else self.encode(text, adds_special=False)

    def find_special(self, texts: Sequence[str]) -> list[int]:
        """The special tokens that are spelt so."""
        added = self._core.get_added_tokens_decoder() if texts else {}
        return [token for token, each in added.items() if each.special and each.content in texts]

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
        return self.encode(text, adds_special=False)

    def decode(self, tokens: Sequence[int], skips_special: bool) -> str:
        return str(self._core.decode(tokens, skip_special_tokens=skips_special))


class GrowingText:
    """The text of a request's new tokens, up to the first of its stop texts.

    A token's text depends on the one before it, and a character may take several. So each run of
    whole characters is decoded behind the run before it.
    """

    def __init__(
        self, tokenizer: Tokenizer, before: Sequence[int], stops: Sequence[str], skips_special: bool
    ) -> None:
        """`before` has the tokens of a text that this one continues."""
        self._decode = functools.partial(tokenizer.decode, skips_special=skips_special)
        self._before, self.stops = list(before[-_CONTEXT:]), stops
        # The tokens that are in the text, and those that have been looked at.
        self._text, self._taken, self._seen = "", 0, 0
        self.has_stopped = False

    def _take(self, tokens: Sequence[int], end: int, is_last: bool) -> None:
        run = list(tokens[self._taken : end])
        known, both, alone = map(self._decode, (self._before, self._before + run, run))
        piece = both[len(known) :]
        # One broken character can spoil all the bytes around it.
        if not both.startswith(known) or piece.count(_BROKEN) > alone.count(_BROKEN):
            piece = alone
        if piece.endswith(_BROKEN) and not is_last:
            return
        start = len(self._text)
        self._text, self._taken = self._text + piece, end
        self._before = run if alone else (self._before + run)[-_CONTEXT:]
        found = (self._text.find(x, max(start - len(x) + 1, 0)) for x in self.stops)
        if places := [each for each in found if each >= 0]:
            self._text, self.has_stopped = self._text[: min(places)], True

    def catch_up(self, tokens: Sequence[int]) -> None:
        while self._seen < len(tokens) and not self.has_stopped:
            self._seen += 1
            self._take(tokens, self._seen, is_last=False)

    def get_settled(self, tokens: Sequence[int]) -> str:
        """All of it but an end that may become a stop text."""
        self.catch_up(tokens)
        sizes = (n for x in self.stops for n in range(len(x)) if self._text.endswith(x[:n]))
        return self._text[: len(self._text) - max(sizes, default=0)]

    def get_final(self, tokens: Sequence[int]) -> str:
        self.catch_up(tokens)
        if self._taken < len(tokens) and not self.has_stopped:
            self._take(tokens, len(tokens), is_last=True)
        return self._text
