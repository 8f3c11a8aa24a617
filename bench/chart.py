#!/usr/bin/env python3
"""Draws the ratios in the results of sweep.py, run.py and decode.py as bars, in SVG."""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from report import FORMAT_VERSION

LABELS, BARS, VALUES, ROW, MARGIN = 270, 360, 170, 24, 34
WIN, LOSS, INK = "#2b7bba", "#c8553d", "#24292f"
# A row's name, the ratio, and the peer that it is to.
Bar = tuple[str, float, str]


def find_bars(document: dict[str, Any]) -> Iterator[Bar]:
    for result in document["results"]:
        if "ratio" in result:
            yield result["row"], result["ratio"], result["baseline"]


def draw(bars: list[Bar], title: str) -> ElementTree.Element:
    width, bottom = LABELS + BARS + VALUES, MARGIN + ROW * len(bars)
    size = {"width": str(width), "height": str(bottom + MARGIN)}
    font = {"font-family": "sans-serif", "font-size": "13", "fill": INK}
    root = ElementTree.Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **size, **font})

    def add(tag: str, text: str = "", **attributes: float | str) -> None:
        spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        ElementTree.SubElement(root, tag, spelled).text = text

    unit = BARS / max(1, *(ratio for _, ratio, _ in bars))
    add("rect", fill="white", **size)
    add("text", title, x=10, y=20, font_weight="bold")
    for position, (name, ratio, peer) in enumerate(bars):
        top, color = MARGIN + ROW * position, WIN if ratio >= 1 else LOSS
        add("text", name, x=LABELS - 8, y=top + 14, text_anchor="end")
        add("rect", x=LABELS, y=top, width=round(ratio * unit), height=ROW - 6, fill=color)
        add("text", f"{ratio:.2f} ({peer})", x=LABELS + round(max(ratio, 1) * unit) + 6, y=top + 14)
    even = LABELS + round(unit)
    add("line", x1=even, x2=even, y1=MARGIN - 4, y2=bottom, stroke=INK, stroke_dasharray=3)
    add("text", "as fast as the peer", x=even, y=bottom + 16, text_anchor="middle")
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="their JSON files")
    parser.add_argument("-k", "--filter", default="", help="draw the rows that hold this regex")
    parser.add_argument("-o", "--output", type=Path, default=Path("speed.svg"))
    arguments = parser.parse_args()
    documents = [json.loads(path.read_text()) for path in arguments.results]
    if any(each.get("version") != FORMAT_VERSION or "gpu" not in each for each in documents):
        parser.error(f"a file is not from a GPU, in version {FORMAT_VERSION} of the format")
    bars = [
        bar for each in documents for bar in find_bars(each) if re.search(arguments.filter, bar[0])
    ]
    if not bars:
        parser.error(f"no row with a ratio matches '{arguments.filter}'")
    cards = " and ".join(sorted({each["gpu"] for each in documents}))
    root = draw(bars, f"The best peer's time over ours, on one {cards}")
    ElementTree.indent(root)
    arguments.output.write_text(ElementTree.tostring(root, encoding="unicode") + "\n")


if __name__ == "__main__":
    main()
