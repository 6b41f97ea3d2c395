"""The building block of a mixed model: columns whose coefficients share one normal prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from service.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Term:
    values: Floats
    """A row for each reading."""
    deviation: float
    """The prior deviation of each coefficient."""
    columns: Ints | None = None
    """For a sparse term, the column that each value lies in."""
    adapts: bool = True
    """Whether the readings may move the deviation."""

    @classmethod
    def grouped(cls, group: Ints, deviation: float, values: Floats | float = 1.0) -> "Term":
        """A coefficient for each group."""
        return cls((values * np.ones(len(group)))[:, None], deviation, group[:, None])

    def times(self, coefficients: Floats) -> Floats:
        if self.columns is None:
            return self.values @ coefficients
        return np.asarray(np.einsum("ij,ij->i", self.values, coefficients[self.columns]))

    def transposed_times(self, weights: Floats) -> Floats:
        if self.columns is None:
            return weights @ self.values
        products = self.values * weights[:, None]
        return np.asarray(np.bincount(self.columns.ravel(), products.ravel()), dtype=float)

    def kernel(self, rows: Ints) -> Floats:
        """ZZ' for these rows. It is kept, since one term serves several fits of the same rows."""
        key = rows.tobytes()
        if key not in self._kernels:
            z = self.values[rows]
            if self.columns is not None:
                used, columns = np.unique(self.columns[rows], return_inverse=True)
                z = np.zeros((len(rows), len(used)))
                np.put_along_axis(z, columns, self.values[rows], axis=1)
            self._kernels[key] = z @ z.T
        return self._kernels[key]

    @cached_property
    def _kernels(self) -> dict[bytes, Floats]:
        return {}


def side_by_side(terms: list[tuple[Floats, Ints]]) -> sparse.csr_array:
    """The (values, columns) of sparse terms, as one matrix."""
    starts = np.cumsum([0] + [columns.max() + 1 for _, columns in terms])
    values = np.hstack([values for values, _ in terms])
    columns = np.hstack([each + start for (_, each), start in zip(terms, starts, strict=False)])
    rows = np.arange(0, values.size + 1, values.shape[1])
    return sparse.csr_array((values.ravel(), columns.ravel(), rows), (len(values), starts[-1]))
