"""Synthetic tables whose structure is known."""

import numpy as np
from scipy.special import expit


def correlated_normal(random, n_rows, n_columns, factors=3):
    loadings = random.normal(size=(factors, n_columns))
    shared = random.normal(size=(n_rows, factors)) @ loadings
    own = random.normal(size=(n_rows, n_columns))
    return (shared + own) / np.sqrt(1 + np.square(loadings).sum(axis=0))


def three_subclasses(random, n_rows, n_columns, informative, distance=6.0):
    """Unit normal clusters whose centres are `distance` apart, within the first few columns."""
    corners = distance / np.sqrt(3) * np.array([[1, 0], [-0.5, 0.866], [-0.5, -0.866]])
    plane = np.linalg.qr(random.normal(size=(informative, 2)))[0].T
    table = random.normal(size=(n_rows, n_columns))
    table[:, :informative] += (corners @ plane)[random.choice(3, n_rows, p=[0.45, 0.3, 0.25])]
    return table


def with_visits(random, patients, visits=5, noise=0.2):
    """Several noisy rows per patient, and each row's patient."""
    groups = np.repeat(np.arange(len(patients)), visits)
    return patients[groups] + noise * random.normal(size=(len(groups), patients.shape[1])), groups


def planted_genes(random, n_rows=100, n_genes=5000, informative=10):
    """X, y and the genes that are 1.2 SD higher in cases and correlate at 0.5 within a class."""
    y = np.arange(n_rows) % 2
    X = random.normal(size=(n_rows, n_genes))
    genes = random.choice(n_genes, informative, replace=False)
    pathway = random.normal(size=(n_rows, 1))
    X[:, genes] = (X[:, genes] + pathway) / np.sqrt(2) + 1.2 * y[:, np.newaxis]
    return X, y, genes


def cohort(random, n_patients, intercept, visits=1, strength=1.0):
    """X, y and groups. A patient's outcome follows a known risk in 4 of 10 features."""
    x = random.normal(size=(n_patients, 10))
    signal = 1.2 * x[:, 0] - 0.8 * x[:, 1] + 0.8 * x[:, 2] * x[:, 3]
    y = random.random(n_patients) < expit(intercept + strength * signal)
    X, groups = with_visits(random, x, visits, noise=0.3)
    return X, y[groups].astype(int), groups
