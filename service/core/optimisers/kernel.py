"""Loops that Numba compiles to machine code when they are first called.

NumPy makes one pass over memory for each operation, whereas a kernel makes one in all. The API
imports the optimisers for their settings, so Numba is imported only once a kernel runs.
"""

from collections.abc import Callable
from functools import cached_property
from pickle import UnpicklingError
from typing import Generic, ParamSpec

Arguments = ParamSpec("Arguments")

# What Numba raises, before it runs anything, if its cache has no folder or no room, or is damaged.
_CACHE_FAULTS = RuntimeError, OSError, EOFError, UnpicklingError


class Kernel(Generic[Arguments]):
    """Decorates a function that writes its results into arrays. No index is checked in it."""

    def __init__(self, function: Callable[Arguments, None]) -> None:
        self._function = function

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        try:
            self.compiled(*arguments, **keywords)
        except _CACHE_FAULTS:
            self.compiled = self._compile(cache=False)
            self.compiled(*arguments, **keywords)

    @cached_property
    def compiled(self) -> Callable[Arguments, None]:
        return self._compile(cache=True)

    def _compile(self, *, cache: bool) -> Callable[Arguments, None]:
        import numba

        # Sums may be regrouped and fused. The rest of `fastmath` would assume away an overflow.
        jit = numba.njit(cache=cache, fastmath={"reassoc", "contract"}, error_model="numpy")
        return jit(self._function)
