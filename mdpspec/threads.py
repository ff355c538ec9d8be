"""Work on several cores, and long library calls that Ctrl-C can leave."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")
Part = TypeVar("Part")


def core_count() -> int:
    """The cores to work on: all, unless the variable MDPSPEC_THREADS gives a number."""
    wanted = os.environ.get("MDPSPEC_THREADS", "")
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(core_count(), thread_name_prefix=f"mdpspec-{process_id}")


def in_parallel(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """`work` on each part, the first on this thread. It must not call `in_parallel` itself."""
    others = [_pool(os.getpid()).submit(work, part) for part in parts[1:]]
    return [work(parts[0]), *(other.result() for other in others)]


def interruptibly(work: Callable[[], Result]) -> Result:
    """Run a call that cannot be cut into short pieces, and stay alert to Ctrl-C meanwhile."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
