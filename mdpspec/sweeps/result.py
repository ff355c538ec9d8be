"""`Sweep`: the rows of a finished sweep, and their files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mdpspec.cells import guarded, write_rows
from mdpspec.files import FilePath, extension_of, replacing
from mdpspec.jsonform import json_bytes
from mdpspec.sweeps.point import Point

EXTENSIONS = (".csv", ".json", ".svg", ".png", ".pdf")
_COLUMNS = ("start_value", "optimal", "policy_changed", "rules", "policy_value", "loss", "error")


@dataclass(frozen=True)
class Sweep:
    points: tuple[Point, ...]
    policy: str | None = None  # the one whose `loss` each point has
    resumed: int = 0  # how many points an interrupted run had finished

    @property
    def value_name(self) -> str:
        return "cost" if any(point.minimize for point in self.points) else "value"

    def document(self) -> dict[str, Any]:
        return {"policy": self.policy, "points": [vars(point) for point in self.points]}

    def save(self, path: FilePath) -> None:
        """Write a table (`.csv`, `.json`) or a plot (`.svg`, `.png`, `.pdf`)."""
        extension = extension_of(path, EXTENSIONS)
        if extension == ".json":
            with replacing(path) as file:
                file.write(json_bytes(self.document()))
        elif extension == ".csv":
            with replacing(path) as file:
                write_rows(file, (map(_cell, row) for row in self._rows()))
        else:
            from mdpspec.pictures.sweep import save_sweep

            save_sweep(self.document()["points"], path, value_name=self.value_name)

    def _rows(self) -> Iterator[list[object]]:
        columns = [name for name in _COLUMNS if self.policy or name not in ("policy_value", "loss")]
        names = (f"param {name}" if name in columns else name for name in self.points[0].params)
        yield [*names, *columns]
        for point in self.points:
            yield [*point.params.values(), *(getattr(point, name) for name in columns)]


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return guarded(value.replace("\n", "; ")) if isinstance(value, str) else value
