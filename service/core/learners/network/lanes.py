"""A number type for kernels that holds LANES float32 values, and works on all of them at once.

Numba vectorises a loop over rows well only if it is compiled for each shape of network, which takes
longer than a small job. With this type one kernel serves every shape. LLVM maps it to whatever
vector registers the processor has. A plain number beside it stands for that number in every lane.

Numba's cache notices a change to a kernel's own file only: after editing this one, delete the
`__pycache__` beside it.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# As Numba finds them, since it keeps a cache of compiled kernels for each set of features.
_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
# Four registers' worth on x86: enough independent sums to keep it busy, and few enough to fit.
LANES = 64 if "+avx512f" in _FEATURES else 32

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_VECTOR))


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Extend a function of two numbers to lanes."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: _LANES if _LANES in (a, b) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *map(partial(_vector, context, builder), values, signature.args))

    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(generate)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
# As in Python, a NaN in the first place is passed on.
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))


def _load(typing: Any, table: Any, block: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        place = [*values[1:], cgutils.intp_t(0)]
        first = cgutils.get_item_pointer(context, builder, table, array, place)
        return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=4)

    return _LANES(table, types.intp, types.intp), generate


def _add_up(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = _VECTOR.element
        kind = ir.FunctionType(number, [number, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [number(0), *values], fastmath=["reassoc"])

    return types.float32(_LANES), generate


load: Any = intrinsic(_load)
"""`load(table, block, column)` is `table[block, column, :]`, of a contiguous float32 array."""
add_up: Any = intrinsic(_add_up)
"""`add_up(lanes)` is the sum of the lanes."""
