"""From a `Model` to a file, in the format that the extension names."""

import warnings
from importlib import import_module
from typing import BinaryIO

from mdpspec.files import FilePath, extension_of, replacing
from mdpspec.model.model import Model

# The module and function of each format. A writer returns notes on what it could not hold.
WRITERS = {
    ".mdp": ("edge_spec", "write"),
    ".cassandra": ("cassandra.writing", "write"),
    ".pomdp": ("cassandra.writing", "write"),
    ".csv": ("tables.writing", "write"),
    ".npz": ("archive.writing", "write"),
    ".drn": ("drn", "write"),
    ".graphml": ("graph_files", "write_graphml"),
    ".json": ("graph_files", "write_node_link"),
}
WITH_POLICIES = {".mdp", ".npz"}


class ConversionWarning(UserWarning):
    """A format could not hold some part of a model as it was."""


def save_model(model: Model, path: FilePath) -> None:
    for note in write_model(model, path):
        warnings.warn(note, ConversionWarning, stacklevel=3)


def write_model(model: Model, path: FilePath, extension: str | None = None) -> tuple[str, ...]:
    """Write the model, and say what the format could not hold as it was."""
    extension = extension or extension_of(path, WRITERS)
    with replacing(path) as file:
        return write_as(model, file, extension)


def write_as(model: Model, file: BinaryIO, extension: str) -> tuple[str, ...]:
    module, function = WRITERS[extension]
    notes = getattr(import_module(f"mdpspec.formats.{module}"), function)(model, file)
    loses_policies = bool(model.policies) and extension not in WITH_POLICIES
    return (*notes, *["This format holds no named policies."] * loses_policies)
