"""The fitness of many ensembles at once, each given as counts or weights of a pool's members."""

import numpy as np

from evoforest.arrays import Array, Bools, Floats


class MajorityFitness:
    """GARF's Eq. 4 over a vote buffer, divided by the number of rows.

    A row counts 1 if more members are right than wrong, and 1/K if they tie, for K rows.
    """

    def __init__(self, right: Bools, weights: Floats) -> None:
        # Sums of +1 and -1 are exact in float32, in any order, and BLAS adds them fastest.
        self._signs = np.where(right, np.float32(1), np.float32(-1))
        self._weights = weights / weights.mean()

    def __call__(self, counts: Array) -> Floats:
        margins = counts.astype(np.float32) @ self._signs
        n_rows = len(self._weights)
        return (self._count(margins > 0) + self._count(margins == 0) / n_rows) / n_rows

    def accuracy(self, counts: Array) -> Floats:
        """The share of rows on which an absolute majority is right."""
        return self._count(counts.astype(np.float32) @ self._signs > 0) / len(self._weights)

    def _count(self, rows: Bools) -> Floats:
        return np.einsum("er,r->e", rows, self._weights)


class QuadraticFitness:
    """Minus an ensemble's mean squared error, from the Gram matrix of its members' errors.

    Its cost does not depend on the number of rows.
    """

    def __init__(self, gram: Floats) -> None:
        self.gram = gram

    def __call__(self, counts: Array) -> Floats:
        shares = counts / counts.sum(axis=1, keepdims=True)
        # One product per ensemble: BLAS rounds a row differently in batches of different sizes.
        return -(shares[:, None, :] @ self.gram @ shares[:, :, None]).ravel()


def error_gram(predictions: Array, targets: Floats, weights: Floats) -> Floats:
    """Weighted mean products of the errors of `predictions` (members, rows, classes).

    With one-hot `targets` (rows, classes), `w @ gram @ w` is the Brier score of the blend `w`.
    """
    errors = (predictions - targets) * np.sqrt(weights / weights.sum())[:, None]
    flat = errors.reshape(len(errors), -1)
    return flat @ flat.T
