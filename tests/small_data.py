"""A `Dataset` from plain arrays, for tests of learners."""

import numpy as np
import pandas as pd

from evoforest.tables.dataset import Dataset


def dataset(matrix, labels, *, weights=None, groups=None, column_of=None):
    matrix, labels = np.array(matrix, dtype=np.float64), np.array(labels, dtype=np.int64)
    return Dataset(
        matrix=matrix,
        labels=labels,
        weights=np.ones(len(labels)) if weights is None else np.array(weights, dtype=np.float64),
        class_weights=np.ones(labels.max() + 1),
        groups=np.arange(len(labels)) if groups is None else np.array(groups),
        column_of=np.arange(matrix.shape[1]) if column_of is None else np.array(column_of),
    )


def noisy(n_rows=120, n_classes=2, seed=0):
    """Overlapping classes in four columns, of which the first two tell."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n_rows) % n_classes
    return dataset(rng.normal(size=(n_rows, 4)) + np.outer(labels, [1, 1, 0, 0]), labels)


def checkerboard(n_rows=200, seed=0):
    """Four blobs, with opposite corners in one class: no line parts the classes."""
    rng = np.random.default_rng(seed)
    corners = rng.integers(2, size=(n_rows, 2))
    return corners + rng.normal(0, 0.1, corners.shape), corners.sum(axis=1) % 2


def coded_table(n_rows, seed=0):
    """Two columns of 40 codes that go together and tell only as a pair, and a dose, with gaps."""
    rng = np.random.default_rng(seed)
    wards, choices = rng.integers(40, size=n_rows), rng.integers(3, size=n_rows)
    dose, effects = rng.normal(size=n_rows), np.random.default_rng(99).normal(0, 3, (40, 3))
    X = pd.DataFrame(
        {
            "ward": [f"w{ward}" for ward in wards],
            "drug": [f"d{drug}" for drug in (wards + 7 * choices) % 40],
            "dose": dose,
        }
    )
    y = effects[wards, choices] + dose > rng.logistic(size=n_rows)
    return X.mask(rng.random(X.shape) < 0.02), y
