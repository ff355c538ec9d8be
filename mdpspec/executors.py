"""Independent tasks, on this machine's cores or on any executor."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from typing import Generic, TypeVar

from mdpspec import progress
from mdpspec.diagnostics import MdpspecError
from mdpspec.extras import needing_extra
from mdpspec.threads import core_count

Task = TypeVar("Task")
Result = TypeVar("Result")

# Worker processes take about this long to start, so shorter work stays in this one.
WORKER_START_SECONDS = 1.5
SAMPLE_SECONDS = 0.3
MOST_SUBMITTED = 512
CONNECT_SECONDS = 10
PARENT_CHECK_SECONDS = 0.5


class _Agenda(Generic[Task, Result]):
    """The tasks that may start now. One that follows another waits for its result."""

    def __init__(
        self,
        tasks: Sequence[Task],
        followers: Collection[int],
        handover: Callable[[Task, Result], Task],
    ) -> None:
        self._tasks, self._followers, self._handover = tasks, frozenset(followers), handover
        self.ready = deque(entry for entry in enumerate(tasks) if entry[0] not in self._followers)
        self.finished = 0

    def finish(self, index: int, result: Result) -> tuple[int, Result]:
        self.finished += 1
        if index + 1 in self._followers:
            self.ready.appendleft((index + 1, self._handover(self._tasks[index + 1], result)))
        return index, result


def spread(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    executor: Executor | None = None,
    *,
    followers: Collection[int] = (),
    handover: Callable[[Task, Result], Task] = lambda task, _: task,
) -> Generator[tuple[int, Result], None, None]:
    """Yield each task's index and result as it finishes. Both must be picklable.

    A task whose index is in `followers` runs after the one before it, as `handover` remakes it
    from that one's result.
    """
    agenda = _Agenda(tasks, followers, handover)
    if executor is not None:
        yield from _submitted(function, agenda, executor, MOST_SUBMITTED)
        return
    began = time.perf_counter()
    while agenda.ready:
        cores, spent = min(core_count(), len(agenda.ready)), time.perf_counter() - began
        ahead = spent / max(agenda.finished, 1) * (len(tasks) - agenda.finished)
        if spent > SAMPLE_SECONDS and ahead * (1 - 1 / cores) > WORKER_START_SECONDS:
            with local_workers(cores) as workers:
                yield from _submitted(function, agenda, workers, cores + 1)
            return
        index, task = agenda.ready.popleft()
        with progress.listening(None):
            result = function(task)
        yield agenda.finish(index, result)


def _submitted(
    function: Callable[[Task], Result], agenda: _Agenda[Task, Result], executor: Executor, most: int
) -> Iterator[tuple[int, Result]]:
    running: dict[Future[Result], int] = {}
    try:
        while agenda.ready or running:
            while agenda.ready and len(running) < most:
                index, task = agenda.ready.popleft()
                running[executor.submit(function, task)] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield agenda.finish(running.pop(future), future.result())
    finally:
        for future in running:
            future.cancel()


@contextmanager
def local_workers(count: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's needs no `__main__` guard in the caller's script.
    import loky

    single = dict.fromkeys(["MDPSPEC_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")
    workers = loky.ProcessPoolExecutor(
        count, env=single, initializer=_follow_parent, initargs=(os.getpid(),)
    )
    try:
        with _interrupts_held():  # the first task starts the workers, which inherit the hold
            workers.submit(int)
        yield workers
    except loky.BrokenProcessPool:
        raise MdpspecError("A worker process died, perhaps for lack of memory.") from None
    finally:
        workers.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Covers a worker's imports, which come before it can ignore Ctrl-C itself."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # its start would lift the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent(parent: int) -> None:
    """Ctrl-C reaches every process, and the parent alone answers it. A kill reaches only that."""

    def leave_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=leave_when_orphaned, daemon=True).start()


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """The workers of the Dask scheduler at `address`."""
    with needing_extra("dask"):
        from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MdpspecError(f"Cannot reach a Dask scheduler at `{address}`: {error}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise MdpspecError("A task killed each Dask worker that tried it.") from None
