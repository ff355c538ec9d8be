"""A second process for the server's long work. Unlike a thread, it can be stopped."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")

MOST_SECONDS = 60.0
SECONDS_WHEN_STALE = 3.0  # a restart costs about a second, so short work may as well finish
POLL_SECONDS = 0.1


class Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[BaseProcess, Connection] | None = None

    def run(self, is_stale: Callable[[], bool], job: Callable[..., T], *arguments: Any) -> T | None:
        """The job's result; None if it fails, takes too long, or is no longer wanted."""
        with self._lock:
            if is_stale():
                return None
            with suppress(OSError, EOFError):
                connection = self._connection()
                connection.send((job, arguments))
                began = time.monotonic()
                while time.monotonic() - began < (
                    SECONDS_WHEN_STALE if is_stale() else MOST_SECONDS
                ):
                    if connection.poll(POLL_SECONDS):
                        result: T = connection.recv()
                        return result
            self.stop()
            return None

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].join()

    def _connection(self) -> Connection:
        if self._running is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._running = process, ours
        return self._running[1]


def _serve(connection: Connection) -> None:
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):  # the server has gone
        while True:
            job, arguments = connection.recv()
            connection.send(job(*arguments))
