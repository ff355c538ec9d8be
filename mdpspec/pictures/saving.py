"""Writing a picture in the format that a file's extension names."""

from collections.abc import Mapping, Sequence
from typing import Any

from mdpspec.files import FilePath, extension_of, replacing
from mdpspec.model.model import Model
from mdpspec.pictures.graphs.dot import drawing_of
from mdpspec.pictures.graphs.excerpt import IN_A_FILE
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.views import picture_of
from mdpspec.policy.solution import Solution

IMAGE_EXTENSIONS = (".svg", ".png", ".pdf")
PICTURE_EXTENSIONS = (*IMAGE_EXTENSIONS, ".dot", ".html")


def save_picture(subject: Model | Solution, path: FilePath, **options: Any) -> None:
    """`options` are the fields of `PictureOptions`."""
    extension, asked = extension_of(path, PICTURE_EXTENSIONS), PictureOptions.of(**options)
    if extension == ".dot":  # always the graph, whichever view a command's other outputs take
        content = drawing_of(subject, asked, IN_A_FILE).dot.encode()
    elif extension == ".html":
        from mdpspec.pictures.report.page import report_page

        content = report_page(subject, asked).encode()
    else:
        content = picture_of(subject, asked).render(extension[1:])
    write(content, path)


def save_curves(
    histories: Mapping[str, Sequence[Sequence[Mapping[str, float | None]]]], path: FilePath
) -> None:
    """Learning curves: for each method, one `Solution.history` a seed."""
    from mdpspec.pictures.plots.curves import learning_curves

    extension = extension_of(path, IMAGE_EXTENSIONS)
    write(learning_curves(histories).render(extension[1:]), path)


def write(content: bytes, path: FilePath) -> None:
    with replacing(path) as file:
        file.write(content)
