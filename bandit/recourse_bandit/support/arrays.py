"""Array types, and the decorator for loops that NumPy cannot express."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Records = NDArray[Any]  # each array passed to compiled code costs time, so fields share one

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with Numba on first call, and keep the machine code on disk."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """Compile a helper of a hot loop into its caller. It may use arrays, but not make them.

    Such a helper needs no counting of references, which would cost more than its own work.
    """
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    from recourse_bandit.support.machine_code import keep_on_disk

    keep_on_disk(kernel := _compiler()(function, **options))
    return cast(Function, kernel)


@cache
def _compiler() -> Any:
    from numba import njit
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        """Say once why a first run stands still."""

        is_given = False

        def on_start(self, started: Any) -> None:
            kernel = started.data["dispatcher"]
            if kernel.py_func.__module__.startswith("recourse_") and not self.is_given:
                self.is_given = True
                logging.getLogger(__name__).warning(
                    "Compiling what is used for the first time. That takes up to half a minute."
                    if kernel.stats.cache_path
                    else "Compiling for this machine, in up to half a minute. To keep the result "
                    "for the next start, set NUMBA_CACHE_DIR to a folder that can be written."
                )

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Notice())
    return partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
