#!/usr/bin/env python3
"""Writes the references of ops and passes in docs/reference, from the .td files."""

import argparse
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "include"


def run_tablegen(llvm_bin: Path, pattern: str, *flags: str) -> str:
    """Documents all .td files that match `pattern`, as one."""
    sources = sorted(INCLUDE.glob(f"HidetDialect/{pattern}"))
    return subprocess.check_output(
        [llvm_bin / "mlir-tblgen", *flags, "-I", INCLUDE, "-I", llvm_bin.parent / "include"],
        input="".join(f'include "{path.relative_to(INCLUDE)}"\n' for path in sources),
        text=True,
    )


def make_pages(llvm_bin: Path) -> dict[str, str]:
    pages = {"passes.md": "# Passes\n\n" + run_tablegen(llvm_bin, "**/Passes.td", "-gen-pass-doc")}
    for dialect, folder in {"hgraph": "Graph", "htask": "Task", "hplan": "Plan"}.items():
        text = run_tablegen(
            llvm_bin, f"{folder}/IR/*.td", "-gen-dialect-doc", f"-dialect={dialect}"
        )
        # Only MLIR's own web site expands this mark.
        pages[f"{dialect}.md"] = text.replace("[TOC]\n\n", "")
    return pages


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--check", action="store_true", help="write nothing, and fail if a page is stale")
    add("--llvm-bin", type=Path, default="/usr/lib/llvm-22/bin", help="has mlir-tblgen")
    arguments = parser.parse_args()

    stale = 0
    for name, text in make_pages(arguments.llvm_bin).items():
        page = ROOT / "docs" / "reference" / name
        if not arguments.check:
            page.write_text(text)
        elif page.read_text() != text:
            print(f"{page} is stale: run utils/reference.py", file=sys.stderr)
            stale += 1
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
