#!/usr/bin/env python3
"""Runs the commands, and checks the IR, the excerpts and the links, in the pages of the manual.

Each page gets an empty folder with a link to examples/, and its code blocks are taken in order.
docs/testing.md lists the kinds of blocks.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ("*.md", "docs/*.md", "docs/guide/*.md", "docs/design/*.md")
BLOCK = re.compile(r"^ *```(?P<info>[^\n]*)\n(?P<text>.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
LINK = re.compile(r"\]\((?P<path>[\w./-]*)(?:#(?P<anchor>[\w-]+))?\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


class MismatchError(Exception):
    """A block says what is not so."""


def check_excerpt(excerpt, whole, origin):
    """The pieces between each `...` must occur in `whole`, in order. White space does not count."""
    rest = "".join(whole.split())
    for piece in excerpt.split("..."):
        if wanted := "".join(piece.split()):
            _, found, rest = rest.partition(wanted)
            if not found:
                raise MismatchError(f"{origin} lacks\n{piece}\nIt is:\n{whole[:4000]}")


def find_broken_links(page):
    for link in LINK.finditer(BLOCK.sub("", page.read_text())):
        target = page.parent / (link["path"] or page.name)
        if not target.exists():
            yield f"{page}: there is no {link['path']}"
        elif link["anchor"]:
            headings = HEADING.findall(target.read_text().lower())
            anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
            if link["anchor"] not in anchors:
                yield f"{page}: {target.name} has no heading #{link['anchor']}"


class Reader:
    """Follows one page, as a user at a shell would."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = {**environment, "XDG_CACHE_HOME": str(folder / ".cache")}
        self.output = ""
        self.session = ""
        (folder / "examples").symlink_to(ROOT / "examples")

    def run(self, command, text=""):
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            input=text,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise MismatchError(f"`{command}` exits with {result.returncode}:\n{result.stdout}")
        return result.stdout

    def follow(self, info, text):
        """Returns whether the block is of a kind that is checked."""
        language, _, tag = info.partition(" ")
        kind, _, path = tag.partition("=")
        if language == "console":
            _, *parts = COMMAND.split(text)
            for command, shown in zip(parts[::2], parts[1::2], strict=True):
                self.output = self.run(command)
                check_excerpt(shown, self.output, f"the output of `{command}`")
        elif language == "pycon":
            self.session += text + "\n"
            (self.folder / "session.txt").write_text(self.session)
            self.run("python -m doctest session.txt")
        elif kind == "output":
            check_excerpt(text, self.output, "the output of the last command")
        elif kind == "from":
            check_excerpt(text, (ROOT / path).read_text(), path)
        elif kind == "file":
            (self.folder / path).write_text(text)
        elif tag:
            raise MismatchError(f"unknown tag `{tag}`")
        elif language == "mlir":
            self.run("hidet-opt", text)
        else:
            return False
        return True


def check_page(page, environment):
    """Returns the number of blocks that hold, and the faults of the others."""
    text = page.read_text()
    passed, faults = 0, list(find_broken_links(page))
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader(Path(folder), environment)
        for block in BLOCK.finditer(text):
            try:
                passed += reader.follow(block["info"], block["text"])
            except (MismatchError, OSError) as fault:
                line = text.count("\n", 0, block.start()) + 1
                faults.append(f"{page}:{line}: {fault}")
    return passed, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="*", help="default: all that are written by hand")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--llvm-bin", default="/usr/lib/llvm-22/bin", help="has mlir-opt")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    tools = [build / "bin", Path(sys.executable).parent, arguments.llvm_bin]
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([*map(str, tools), os.environ["PATH"]]),
        "PYTHONPATH": str(build / "python"),
        "HIDET_PLUGIN": str(build / "lib" / "HidetPlugin.so"),
    }
    pages = arguments.pages or sorted(page for each in PAGES for page in ROOT.glob(each))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda page: check_page(page, environment), pages))
    faults = [fault for _, found in results for fault in found]
    passed = sum(count for count, _ in results)
    print(*faults, f"{passed} blocks passed, {len(faults)} failed", sep="\n\n")
    return 1 if faults or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
