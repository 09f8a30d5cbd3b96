"""Penalised logistic regression: plain, additive, or behind one hidden layer."""

import numpy as np

from evoforest.arrays import Array, Floats
from evoforest.learners.lbfgs import Problem, minimise
from evoforest.models.steps import Chain, Elementwise, Linear, Step
from evoforest.tables.dataset import Dataset

_INTERCEPT_PENALTY = 1e-2
"""Only so that a class without rows gets a finite score."""
_MOST_STEPS = 100
_TOLERANCE = 1e-4
_LEAST_RELEVANCE = 0.04


def fit_logistic(
    data: Dataset, seed: int, *, penalty: float, focus: int = 0, hidden: int = 0
) -> Step:
    """Map rows to one score per class, with `penalty / 2` times the squared weights as a cost.

    Each of `focus` further rounds shifts the penalty from the user's columns that mattered to
    those that did not, which approaches a group lasso.
    """
    n_inputs, n_outputs = data.matrix.shape[1] + 1, data.n_classes
    n_first = hidden or n_outputs
    inputs = np.ones((n_inputs, data.n_rows), np.float32)
    inputs[:-1] = data.matrix.T
    weights = data.training_weights
    penalties = np.full(n_first * n_inputs + (hidden and n_outputs * (hidden + 1)), penalty, "f4")
    first_penalties, last_penalties = _layers(penalties, n_inputs, n_first, n_outputs)
    last_penalties[:, -1] = _INTERCEPT_PENALTY
    problem = Problem(
        inputs,
        np.array(data.labels),
        (weights / weights.mean()).astype(np.float32),
        penalties,
        np.ones((hidden + 1, data.n_rows), np.float32),
        np.empty((hidden + 1, data.n_rows), np.float32),
        np.empty((n_outputs, data.n_rows), np.float32),
    )
    parameters = np.zeros_like(penalties)
    if hidden:
        parameters[:] = np.random.default_rng(seed).normal(0, data.n_features**-0.5, penalties.size)
    for round_ in range(focus + 1):
        if round_:
            first = _layers(parameters, n_inputs, n_first, n_outputs)[0]
            first_penalties[:, :-1] = penalty / _relevance(first[:, :-1], data)
        parameters = minimise(problem, parameters, _MOST_STEPS // (1 + bool(focus)), _TOLERANCE)
    first, last = _layers(parameters, n_inputs, n_first, n_outputs)
    return (
        Chain((_linear(first), Elementwise("squash"), _linear(last))) if hidden else _linear(last)
    )


def _layers(vector: Array, n_inputs: int, n_first: int, n_outputs: int) -> tuple[Array, Array]:
    """Views of the first and the last layer, which are the same without a hidden one."""
    first, rest = np.split(vector, [n_first * n_inputs])
    first = first.reshape(n_first, n_inputs)
    return first, rest.reshape(n_outputs, -1) if rest.size else first


def _relevance(weights: Array, data: Dataset) -> Floats:
    """Per input, the squared weights of its user's column, over the mean for all columns."""
    squares = np.bincount(data.column_of, (weights * weights).sum(axis=0)) + 1e-24
    return (squares / squares.mean())[data.column_of] + _LEAST_RELEVANCE


def _linear(layer: Array) -> Linear:
    return Linear(np.array(layer[:, :-1].T, np.float64, order="C"), layer[:, -1].astype(np.float64))
