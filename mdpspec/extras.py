"""Libraries that only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from mdpspec.diagnostics import MdpspecError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MdpspecError(
            f"This needs `{error.name}`, which comes with the `{extra}` extra. "
            f'In the mdpspec folder, run: pip install ".[{extra}]"'
        ) from None
