"""Synthetic tables whose structure is known."""

import numpy as np


def correlated_normal(random, n_rows, n_columns, factors=3):
    loadings = random.normal(size=(factors, n_columns))
    table = random.normal(size=(n_rows, factors)) @ loadings + random.normal(size=(n_rows, n_columns))
    return table / np.sqrt(1 + np.square(loadings).sum(axis=0))


def three_subclasses(random, n_rows, n_columns, informative, distance=6.0):
    """Unit normal clusters whose centres are `distance` apart, within the first few columns."""
    corners = distance / np.sqrt(3) * np.array([[1, 0], [-0.5, 0.866], [-0.5, -0.866]])
    plane = np.linalg.qr(random.normal(size=(informative, 2)))[0].T
    table = random.normal(size=(n_rows, n_columns))
    table[:, :informative] += (corners @ plane)[random.choice(3, n_rows, p=[0.45, 0.3, 0.25])]
    return table
