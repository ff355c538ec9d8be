"""The finished points of a sweep, kept on disk until the sweep is whole."""

import hashlib
import json
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from mdpspec import __version__
from mdpspec.files import STANDARD_INPUT, FilePath
from mdpspec.sweeps.point import Point


def _content_id(path: FilePath) -> str | None:
    if path == STANDARD_INPUT or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Journal:
    """One line a point, in a file named after everything that the answers depend on.

    It only saves time, so a folder that cannot be written does not stop the sweep.
    """

    def __init__(self, model: FilePath, policy: str | None, request: object) -> None:
        # Nothing can tell that a pipe holds what it held before, so its name is never the same.
        content = _content_id(model) or secrets.token_hex()
        key = (__version__, content, policy and _content_id(policy), request)
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):  # an array in `params`
            digest = hashlib.sha256(ascii(key).encode())
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.path = Path(cache, "mdpspec", "sweeps", f"{digest.hexdigest()}.jsonl")

    def finished(self) -> dict[int, Point]:
        points = {}
        with suppress(OSError), self.path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # a line that an interruption cut short
                    index, fields = json.loads(line)
                    points[index] = Point(**fields)
        return points

    def add(self, index: int, point: Point) -> None:
        with suppress(OSError):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([index, vars(point)], default=str))

    def remove(self) -> None:
        with suppress(OSError):
            self.path.unlink()
