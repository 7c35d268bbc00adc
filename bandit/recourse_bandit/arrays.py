"""Array types, and the decorator for loops that NumPy cannot express."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with Numba on first call, and keep the machine code on disk."""
    from numba import njit

    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
