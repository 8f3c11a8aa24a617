"""`hidet-chat`: talks to a language model in the terminal."""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import Any

from .._native import Error
from . import folder
from .model import LanguageModel

_REQUEST_FLAGS = {
    "max-new-tokens": int,
    "temperature": float,
    "top-k": int,
    "top-p": float,
    "min-p": float,
    "repetition-penalty": float,
    "seed": int,
}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="hidet-chat",
        description="Talks to a language model. Ctrl-C ends an answer, and Ctrl-D the chat. "
        "A model with no chat template continues each line as a text.",
    )
    add = parser.add_argument
    add("model", help="a name on the Hugging Face Hub, its folder, or one that --save wrote")
    add("--device", default="auto", help="auto, cuda, cuda:N or cpu")
    add("--dtype", default="auto", choices=["auto", "float32", "bfloat16", "float16"])
    add("--system", metavar="TEXT", help="a system message")
    add("--save", metavar="FOLDER", help="save the compiled model, which then starts faster")
    for name, kind in _REQUEST_FLAGS.items():
        add(f"--{name}", type=kind, help="by default the model's own")
    return parser.parse_args()


def _open(arguments: argparse.Namespace) -> LanguageModel:
    if not folder.is_saved(Path(arguments.model)):
        return LanguageModel.from_pretrained(
            arguments.model, arguments.device, arguments.dtype, progress=True
        )
    if arguments.dtype != "auto":
        raise Error("a saved model keeps its type, so it takes no --dtype")
    print(f"Loading {arguments.model}...", file=sys.stderr)
    return LanguageModel.load(arguments.model, arguments.device)


def _answer(model: LanguageModel, prompt: Any, options: dict[str, Any]) -> str:
    text = ""
    with contextlib.suppress(KeyboardInterrupt):
        for piece in model.stream(prompt, **options):
            text += piece
            print(piece, end="", flush=True)
    print()
    return text


def _talk(arguments: argparse.Namespace) -> int:
    model = _open(arguments)
    if arguments.save:
        model.save(arguments.save)
    is_chat = model._get_tokenizer("hidet-chat").has_chat_template
    if arguments.system and not is_chat:
        raise Error("the model has no chat template, so it takes no --system")
    names = [name.replace("-", "_") for name in _REQUEST_FLAGS]
    options = {name: getattr(arguments, name) for name in names}
    history = [{"role": "system", "content": arguments.system}] if arguments.system else []
    status = 0
    with contextlib.suppress(EOFError):
        while True:
            line = input("> " if sys.stdin.isatty() else "")
            if not line.strip():
                continue
            asked = [*history, {"role": "user", "content": line}]
            try:
                answer = _answer(model, asked if is_chat else line, options)
                history = [*asked, {"role": "assistant", "content": answer}]
            except Error as error:
                print(f"error: {error}", file=sys.stderr)
                status = 1
    return status


def main() -> int:
    try:
        return _talk(_parse_arguments())
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
