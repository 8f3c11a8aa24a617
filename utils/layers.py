"""Checks that no include goes from a lower library to a higher one.

The order is that of the folders in lib/CMakeLists.txt, the lowest first.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The folders under which each library has a folder of its own.
TREES = ("lib", "include/HidetDialect")
# Headers of a library that lie elsewhere.
OTHER_FOLDERS = {"include/hidet-c": "CAPI"}
# As C++ writes it, and TableGen, which has no `#`.
INCLUDE = re.compile(r'\s*#?\s*include\s*["<]([^">]+)[">]')


def read_order(root: Path) -> list[str]:
    text = (root / "lib" / "CMakeLists.txt").read_text()
    return re.findall(r"^add_subdirectory\((\w+)\)", text, re.MULTILINE)


def find_folders(root: Path) -> dict[Path, str]:
    """Maps each folder of a library to the library's name."""
    folders = {root / folder: name for folder, name in OTHER_FOLDERS.items()}
    for tree in TREES:
        folders |= {path: path.name for path in (root / tree).glob("*") if path.is_dir()}
    return {path: name for path, name in folders.items() if path.is_dir()}


def find_owner(root: Path, folders: dict[Path, str], source: Path, header: str) -> str | None:
    """The library of a header. It goes by folders, since a generated header does not exist yet."""
    bases = [source.parent] if header.startswith(".") else [root / "include", root / "lib"]
    for base in bases:
        for folder in Path(os.path.normpath(base / header)).parents:
            if folder in folders:
                return folders[folder]
    return None


def read_includes(folder: Path) -> Iterator[tuple[Path, int, str]]:
    for source in sorted(folder.rglob("*")):
        if source.suffix in (".c", ".cpp", ".h", ".td"):
            for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
                if match := INCLUDE.match(line):
                    yield source, number, match[1]


def find_faults(root: Path) -> Iterator[str]:
    ranks = {name: rank for rank, name in enumerate(read_order(root))}
    folders = find_folders(root)
    for folder, library in sorted(folders.items()):
        if library not in ranks:
            yield f"{folder.relative_to(root)}: {library} has no place in lib/CMakeLists.txt"
            continue
        for source, number, header in read_includes(folder):
            owner = find_owner(root, folders, source, header)
            if owner in ranks and ranks[owner] > ranks[library]:
                place = f"{source.relative_to(root)}:{number}"
                yield f"{place}: {library} includes {header}, but {owner} is above it"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=ROOT, help="the source tree")
    faults = list(find_faults(parser.parse_args().root.resolve()))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
