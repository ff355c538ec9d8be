"""Hot loops: plain Python for tiny work, compiled by Numba for the rest.

Loading Numba takes longer than a small model takes to solve. So kernels run uncompiled until one
meets large arrays, a caller expects long work, or they have together used a short allowance; from
then on all run compiled. A kernel must give the same results either way.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from mdpspec import progress

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MOST_UNCOMPILED_ELEMENTS = 100_000
MOST_UNCOMPILED_STEPS = 200_000
MOST_UNCOMPILED_SECONDS = 0.5


class _Mode:
    compiled = False
    uncompiled_seconds = 0.0


def expect_work(steps: float) -> None:
    """Announce a kernel call of about this many loop steps, where its arrays do not show it."""
    if steps > MOST_UNCOMPILED_STEPS:
        _Mode.compiled = True


class Kernel(Generic[Arguments, Result]):
    def __init__(self, function: Callable[Arguments, Result], **options: object) -> None:
        assert isinstance(function, FunctionType)
        self._function: FunctionType = function
        self._options = options
        self.__doc__ = function.__doc__

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        if _Mode.compiled or _element_count(arguments) > MOST_UNCOMPILED_ELEMENTS:
            _Mode.compiled = True
            return self.compiled(*arguments, **named)
        began = time.thread_time()
        with np.errstate(all="ignore"):
            result = self.uncompiled(*arguments, **named)
        _Mode.uncompiled_seconds += time.thread_time() - began
        _Mode.compiled |= _Mode.uncompiled_seconds > MOST_UNCOMPILED_SECONDS
        return result

    @cached_property
    def uncompiled(self) -> Callable[Arguments, Result]:
        return self._calling("uncompiled")

    @cached_property
    def compiled(self) -> Callable[Arguments, Result]:
        import numba

        dispatcher = numba.njit(
            self._calling("compiled"),
            nogil=True,
            error_model="numpy",
            **self._options,
        )
        with suppress(RuntimeError):  # no folder is writable, so each run compiles afresh
            dispatcher.enable_caching()
            # Nor is a full disk a reason to fail: Numba itself forgives only on Windows.
            dispatcher._cache._guard_against_spurious_io_errors = lambda: suppress(OSError)
        _announce_compiles()
        compiled: Callable[Arguments, Result] = dispatcher
        return compiled

    def _calling(self, form: str) -> FunctionType:
        """A copy of the function that finds this form of the kernels that it calls."""
        function = self._function
        scope = dict(function.__globals__)
        for name in function.__code__.co_names:
            if isinstance(scope.get(name), Kernel):
                scope[name] = getattr(scope[name], form)
        return FunctionType(function.__code__, scope, argdefs=function.__defaults__)


def kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """Mark a hot loop. It may call other kernels of its own file, but not itself."""
    return Kernel(function)


def inline_kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """Mark a small kernel whose body is pasted into the kernels that call it."""
    return Kernel(function, inline="always")


def borrowing_kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """Mark a kernel that makes no array, nor calls one that does. Numba then counts no references
    to the arrays that it hands around, which can be most of the time of a tight loop.
    """
    return Kernel(function, _nrt=False)


def part_kernel(function: Callable[Arguments, Result]) -> Kernel[Arguments, Result]:
    """A borrowing kernel that only others call, and that is pasted into them: handing over so many
    arrays would take longer than a small batch does.
    """
    hidden = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return Kernel(function, _nrt=False, forceinline=True, **hidden)


def _element_count(arguments: tuple[Any, ...]) -> int:
    return sum(
        _element_count(argument) if isinstance(argument, tuple) else getattr(argument, "size", 0)
        for argument in arguments
    )


@cache
def _announce_compiles() -> None:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            progress.report("Compiling for this machine; later runs skip this")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
