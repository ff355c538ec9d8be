"""What the commands print. Users' text is shown, never obeyed."""

import math
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

from mdpspec import progress
from mdpspec.diagnostics import MdpspecError, SpecError, display_width, printable

REDRAW_SECONDS = 0.25


class _StatusLine:
    """The latest news of long work, on one line of standard error that other output erases."""

    def __init__(self) -> None:
        self.news = ""
        self._shown = False
        self._lock = threading.Lock()

    def hear(self, news: str) -> None:
        self.news = news

    def draw(self, seconds: float) -> None:
        with self._lock:
            if self.news:
                line = printable(f"{self.news} ({seconds:.0f} s)")
                width = shutil.get_terminal_size().columns - 1
                print(f"\r\x1b[K{line[:width]}", end="", file=sys.stderr, flush=True)
                self._shown = True

    def erase(self) -> None:
        with self._lock:
            if self._shown:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self.news, self._shown = "", False


_status = _StatusLine()


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    began, done = time.monotonic(), threading.Event()

    def keep_drawing() -> None:
        while not done.wait(REDRAW_SECONDS):
            _status.draw(time.monotonic() - began)

    threading.Thread(target=keep_drawing, daemon=True).start()
    try:
        with progress.listening(_status.hear):
            yield
    finally:
        done.set()
        _status.erase()


def say(text: str = "", *, error: bool = False) -> None:
    """Print lines of text, with control characters escaped."""
    _status.erase()
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr if error else sys.stdout)


def say_failure(error: MdpspecError) -> None:
    say(str(error) if isinstance(error, SpecError) else f"error: {error}", error=True)


@contextmanager
def raw_output() -> Iterator[BinaryIO]:
    """Standard output as bytes, for documents that are UTF-8 whatever the terminal is."""
    _status.erase()
    sys.stdout.flush()
    with progress.listening(None):
        yield sys.stdout.buffer


def print_json(document: object) -> None:
    from mdpspec.jsonform import json_bytes

    with raw_output() as output:
        output.write(json_bytes(document))


def number(value: float | None, digits: int = 6) -> str:
    """A value for people to read. Large ones keep all their whole digits."""
    if value is None:
        return "-"
    if math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    if 10**digits <= abs(value) + 0.5 < 1e15:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. Those of numbers go to the right; None is an empty cell."""
    body = list(rows)
    columns = []
    for title, *cells in zip(titles, *body, strict=True):
        texts = [printable(title), *map(_cell, cells)]
        widths = list(map(display_width, texts))
        widest = max(widths)
        gaps = (" " * (widest - width) for width in widths)
        pairs = zip(gaps, texts, strict=True)
        if any(isinstance(cell, int | float) for cell in cells):
            columns.append([gap + text for gap, text in pairs])
        else:
            columns.append([text + gap for gap, text in pairs])
    say("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


def _cell(cell: object) -> str:
    if isinstance(cell, float):
        return number(cell)
    return "" if cell is None else printable(str(cell))
