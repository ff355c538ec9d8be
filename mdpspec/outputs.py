"""Saving a solution in the format that a file's extension names."""

from typing import Any

from mdpspec.files import FilePath, extension_of, replacing
from mdpspec.policy.document import write_document
from mdpspec.policy.exports import write_arrays, write_table
from mdpspec.policy.solution import Solution

WRITERS = {".json": write_document, ".csv": write_table, ".npz": write_arrays}
EXTENSIONS = (*WRITERS, ".dot", ".svg", ".png", ".pdf", ".html")


def save_solution(solution: Solution, path: FilePath, **picture_options: Any) -> None:
    if writer := WRITERS.get(extension_of(path, EXTENSIONS)):
        with replacing(path) as file:
            writer(solution, file)
    else:
        from mdpspec.pictures.saving import save_picture

        save_picture(solution, path, **picture_options)
