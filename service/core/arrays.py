"""Array types, and a product that treats each row alike."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

FEW_ROWS = 64


def dot_rows(x: NDArray[Any], weights: NDArray[Any]) -> Floats:
    """`x @ weights.T`. Among `FEW_ROWS` rows or fewer, each gives the bits that it would alone.

    A matrix product is quicker on many rows, but how it rounds depends on their number.
    """
    if len(x) > FEW_ROWS:
        return np.asarray(x @ weights.T)
    rows = np.ascontiguousarray(x)
    return np.asarray(np.vecdot(rows, weights) if weights.ndim == 1 else np.matvec(weights, rows))


def _finite_array(values: object) -> Floats:
    # One memory order, so that a model predicts the same bits before and after storage.
    array = np.ascontiguousarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError("an array holds a value that is not finite")
    return array


StoredFloats = Annotated[Floats, PlainValidator(_finite_array), PlainSerializer(np.ndarray.tolist)]
"""An array field of a record, written to JSON as nested lists."""

StoredInts = Annotated[
    Ints,
    PlainValidator(lambda values: np.asarray(values, np.intp)),
    PlainSerializer(np.ndarray.tolist),
]
