"""A learner's checkpoints as a file."""

from collections.abc import Mapping, Sequence

from mdpspec.cells import write_rows
from mdpspec.files import FilePath, replacing

COMPARISON_EXTENSIONS = (".csv", ".json", ".svg", ".png", ".pdf")


def write_history(rows: Sequence[Mapping[str, object]], path: FilePath) -> None:
    """Write CSV. What a learner does not record is left empty."""
    with replacing(path) as file:
        write_rows(file, [rows[0].keys(), *(row.values() for row in rows)])
