"""Independent tasks, on this machine's cores or on any executor."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from typing import TypeVar

from mdpspec import progress
from mdpspec.diagnostics import MdpspecError
from mdpspec.extras import needing_extra
from mdpspec.threads import core_count

Task = TypeVar("Task")
Result = TypeVar("Result")

# Worker processes take about this long to start, so shorter work stays in this one.
WORKER_START_SECONDS = 1.5
CONNECT_SECONDS = 10


def spread(
    function: Callable[[Task], Result], tasks: Sequence[Task], executor: Executor | None = None
) -> Iterator[tuple[int, Result]]:
    """Yield each task's index and result as it finishes. Both must be picklable."""
    waiting = dict(enumerate(tasks))
    if executor is not None:
        yield from _submitted(function, waiting, executor)
        return
    began = time.perf_counter()
    for index, task in enumerate(tasks):
        spent = time.perf_counter() - began
        saved = spent / max(index, 1) * len(waiting) * (1 - 1 / min(core_count(), len(waiting)))
        if min(spent * 5, saved) > WORKER_START_SECONDS:
            with _local_workers(min(core_count(), len(waiting))) as workers:
                yield from _submitted(function, waiting, workers)
            return
        with progress.listening(None):
            result = function(task)
        del waiting[index]
        yield index, result


def _submitted(
    function: Callable[[Task], Result], tasks: dict[int, Task], executor: Executor
) -> Iterator[tuple[int, Result]]:
    futures = {executor.submit(function, task): index for index, task in tasks.items()}
    try:
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        for future in futures:
            future.cancel()


@contextmanager
def _local_workers(count: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's needs no `__main__` guard in the caller's script.
    import loky

    single = dict.fromkeys(["MDPSPEC_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")
    workers = loky.ProcessPoolExecutor(count, env=single, initializer=_ignore_interrupts)
    try:
        yield workers
    except loky.BrokenProcessPool:
        raise MdpspecError("A worker process died, perhaps for lack of memory.") from None
    finally:
        workers.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches every process of a terminal; the parent alone answers it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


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
