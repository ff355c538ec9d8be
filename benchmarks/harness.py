"""What every benchmark needs: fresh processes, time limits, peak memory and Markdown tables."""

import compileall
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

ROOT = Path(__file__).parent.parent
WORKLOADS = ROOT / "benchmarks" / "workloads"
MDPSPEC = str(Path(sys.executable).with_name("mdpspec"))
MEMORY_UNITS_A_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class Run:
    """A piece of work in a process of its own. After a `failure`, the rest means nothing."""

    result: Any = None  # what the function returned, or what the command printed
    seconds: float = 0.0
    megabytes: float = 0.0  # the peak of the whole process
    failure: str | None = None


def best_time(
    work: Callable[[], Result], repeats: int = 5, seconds: float = 2.0
) -> tuple[float, Result]:
    """The shortest of some calls, and the last result. Repeats stop once `seconds` are spent."""
    times: list[float] = []
    while not times or (len(times) < repeats and sum(times) < seconds):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def in_fresh_process(function: Callable[..., Any], *arguments: Any, limit: float = 60.0) -> Run:
    """Call a module-level function in a new interpreter, and stop it after `limit` seconds."""
    _compile_bytecode()
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else Run(failure=f"over {limit:g} s")
    except EOFError:
        process.join()
        status = process.exitcode or 0
        return Run(failure=signal.strsignal(-status) if status < 0 else f"exit status {status}")
    finally:
        process.kill()
        process.join()


def _report(sender: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # peers chatter
    try:
        seconds, result = best_time(lambda: function(*arguments), repeats=1)
        sender.send(Run(result, seconds, peak_megabytes()))
    except Exception as error:
        sender.send(Run(failure=f"{type(error).__name__}: {error}".splitlines()[0][:60]))


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    status = Path("/proc/self/status")
    if status.exists():  # Linux's `ru_maxrss` starts from the size of the parent
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / MEMORY_UNITS_A_MEGABYTE
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MEMORY_UNITS_A_MEGABYTE


def run_command(*words: str | Path, repeats: int = 3, limit: float = 60.0) -> Run:
    """The quickest of some runs of a whole process, such as `run_command(MDPSPEC, "check", f)`."""
    run = in_fresh_process(_quickest_run, words, repeats, limit, limit=(repeats + 1) * limit)
    return run if run.failure else run.result


def _quickest_run(words: Sequence[str | Path], repeats: int, limit: float) -> Run:
    def run() -> str:
        return subprocess.run(
            words, capture_output=True, text=True, timeout=limit, check=True
        ).stdout

    try:
        seconds, printed = best_time(run, repeats, limit)
    except subprocess.TimeoutExpired:
        return Run(failure=f"over {limit:g} s")
    except subprocess.CalledProcessError as error:
        return Run(failure=f"exit status {error.returncode}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return Run(printed, seconds, peak / MEMORY_UNITS_A_MEGABYTE)


@cache
def _compile_bytecode() -> None:
    """An installed package has its bytecode, so a checkout must too."""
    compileall.compile_dir(ROOT / "mdpspec", quiet=2)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 100 else f"{ratio:,.0f}x"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
