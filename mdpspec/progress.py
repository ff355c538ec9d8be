"""News of long work, for whoever listens. The core itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(news: str) -> None:
    """Say what is going on now, such as `Exploring: 120,000 states`."""
    if listener := _listener.get():
        listener(news)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the reports of the block to `listener`, or nowhere."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
