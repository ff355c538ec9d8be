"""Running Graphviz in a process of its own, which can be stopped when a layout takes too long."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from mdpspec import progress
from mdpspec.diagnostics import MdpspecError
from mdpspec.pictures.embedding import Box

WORKER = Path(__file__).with_name("worker.py")
MOST_ARROWS_IN_RANKS = 200
SECONDS_AN_ENGINE = 10.0
SPRINGS = "-Goverlap=prism -Goverlap_scaling=-6 -Gsep=+18 -Gstart=1"
# A huge graph is scaled down to 40 inches a side, to bound the memory of its pixels.
PIXELS = "-Gdpi=160 -Gsize=40,40"


def rendered(dot: str, arrows: int, image_format: str) -> bytes:
    """In ranks, which keep labels apart; for a tangle, by springs, which are far quicker."""
    engines = [("dot", "")] * (arrows <= MOST_ARROWS_IN_RANKS) + [("sfdp", SPRINGS)]
    progress.report("Laying out the graph")
    for engine, settings in engines:
        settings += f" {PIXELS}" * (image_format == "png")
        try:
            finished = subprocess.run(
                [sys.executable, "-P", WORKER, engine, image_format, settings],
                input=dot.encode(),
                capture_output=True,
                timeout=SECONDS_AN_ENGINE,
            )
        except subprocess.TimeoutExpired:
            trouble = "it took too long. Ask for fewer states with `--max-states` or `--depth`"
            continue
        if finished.returncode == 0:
            return _undated(finished.stdout) if image_format == "pdf" else finished.stdout
        complaints = finished.stderr.decode(errors="replace").strip().splitlines()
        trouble = complaints[-1] if complaints else "it crashed"
    raise MdpspecError(
        f"Graphviz could not draw the graph: {trouble}. A `.dot` file needs no Graphviz."
    )


def _undated(pdf: bytes) -> bytes:
    """Blanks of the same length keep the file's table of offsets true."""
    return re.sub(rb"/CreationDate \(D:[^)]*\)", lambda date: b" " * len(date[0]), pdf)


def state_boxes(svg: bytes) -> list[Box]:
    """Where Graphviz put each state."""
    root = ElementTree.fromstring(svg)
    page, size = root[0], _numbers(root.attrib["viewBox"])[2:]
    shift = _numbers(page.attrib["transform"].partition("translate")[2])
    boxes = []
    for group in page:
        kind, _, state = group.get("id", "").partition("-")
        if kind == "state":
            outlines = " ".join(each.get("d", "") for each in group.iter())
            points = ((_numbers(outlines).reshape(-1, 2) + shift) / size).round(5)
            boxes.append(
                Box(int(state), *points.min(axis=0).tolist(), *points.max(axis=0).tolist())
            )
    return boxes


def _numbers(text: str) -> np.ndarray:
    return np.array(re.findall(r"-?[0-9.]+", text), np.float64)
