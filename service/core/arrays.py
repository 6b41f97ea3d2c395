"""Array types."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def _finite_array(values: object) -> Floats:
    # One memory order, so that a model predicts the same bits before and after storage.
    array = np.ascontiguousarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError("an array holds a value that is not finite")
    return array


StoredFloats = Annotated[Floats, PlainValidator(_finite_array), PlainSerializer(np.ndarray.tolist)]
"""An array field of a record, written to JSON as nested lists."""
