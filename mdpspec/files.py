"""Reading and writing files: errors in plain words, and no half-written file."""

import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from mdpspec.diagnostics import MdpspecError, Source, SpecError, UsageError
from mdpspec.limits import DEFAULT_LIMITS, Limits

FilePath = str | os.PathLike[str]
STANDARD_INPUT = "-"


def source_name(path: FilePath) -> str:
    return "<stdin>" if path == STANDARD_INPUT else os.fspath(path)


def extension_of(path: FilePath, known: Collection[str]) -> str:
    """The extension of a file that is to be written, which must be one of these."""
    extension = Path(path).suffix.lower()
    if extension not in known:
        raise UsageError(
            f"Cannot tell what to write to `{os.fspath(path)}`. "
            f"End its name in one of: {' '.join(known)}"
        )
    return extension


def read_bytes(path: FilePath, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """The content of a file, or of standard input for `-`."""
    try:
        with open(sys.stdin.fileno() if path == STANDARD_INPUT else path, "rb",
                  closefd=path != STANDARD_INPUT) as file:  # fmt: skip
            too_large = os.fstat(file.fileno()).st_size > limits.file_size
            content = b"" if too_large else file.read(limits.file_size + 1)
    except OSError as error:
        raise MdpspecError(f"Cannot read `{source_name(path)}`: {error.strerror}.") from None
    if too_large or len(content) > limits.file_size:
        refusal = limits.refusal("file_size", "The file has too many bytes.")
        raise SpecError([refusal], Source(source_name(path)))
    return content


def read_source(path: FilePath, limits: Limits = DEFAULT_LIMITS) -> Source:
    return decoded(read_bytes(path, limits), source_name(path))


def decoded(content: bytes, name: str) -> Source:
    """UTF-8, or the UTF-16 and cp1252 that Windows programs save."""
    # An empty sample turns off guessing by style: the first encoding that fits is taken.
    text = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=0,
    ).best()
    if text is None:
        raise MdpspecError(f"Cannot read `{name}`: it is not text. Save it as UTF-8.")
    return Source(name, str(text).removeprefix("\ufeff"))


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole, and vanishes otherwise."""
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_file():  # a device or pipe cannot be replaced
            with target.open("wb") as file:
                yield file
            return
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise MdpspecError(f"Cannot write `{os.fspath(path)}`: {error.strerror}.") from None
