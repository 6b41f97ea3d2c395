"""Loops that Numba compiles to machine code when they are first called.

NumPy makes one pass over memory for each operation, whereas a kernel makes one in all. The API
imports the optimisers for their settings, so Numba is imported only once a kernel runs.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Generic, ParamSpec

Arguments = ParamSpec("Arguments")


class Kernel(Generic[Arguments]):
    """Decorates a function that writes its results into arrays. No index is checked in it."""

    def __init__(self, function: Callable[Arguments, None]) -> None:
        self._function = function

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        try:
            self.compiled(*arguments, **keywords)
        except OSError:
            # The disk had no room for the machine code, which is now in memory all the same.
            self.compiled(*arguments, **keywords)

    @cached_property
    def compiled(self) -> Callable[Arguments, None]:
        import numba

        # Sums may be regrouped and fused. The rest of `fastmath` would assume away an overflow.
        jit = partial(
            numba.njit, fastmath={"reassoc", "contract"}, error_model="numpy", no_cfunc_wrapper=True
        )
        try:
            return jit(cache=True)(self._function)
        except RuntimeError:
            # There is no folder to keep the machine code in, so each process compiles its own.
            return jit()(self._function)
