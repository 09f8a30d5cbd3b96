"""Penalised logistic regression."""

import numpy as np

from evoforest.arrays import Array, Floats, Ints
from evoforest.learners.smooth.lbfgs import Problem, minimise
from evoforest.models.steps import Linear
from evoforest.tables.dataset import Dataset

_INTERCEPT_PENALTY = 1e-2
"""Only so that a class without rows gets a finite score."""
_MOST_STEPS = 100
_TOLERANCE = 1e-4
_LEAST_RELEVANCE = 0.04


def fit_logistic(data: Dataset, *, penalty: float, focus: int = 0) -> Linear:
    """Map rows to one score per class, with `penalty / 2` times the squared weights as a cost.

    Each of `focus` further rounds shifts the penalty from the user's columns that mattered to
    those that did not, which approaches a group lasso.
    """
    problem = _problem(data, penalty, np.empty((0, data.n_rows), np.int32), 0)
    penalties = problem.penalties.reshape(data.n_classes, -1)
    layer, most_steps = np.zeros_like(penalties), _MOST_STEPS // (1 + bool(focus))
    for round_ in range(focus + 1):
        if round_:
            penalties[:, :-1] = penalty / _relevance(layer[:, :-1], data)
        layer = minimise(problem, layer.reshape(-1), most_steps, _TOLERANCE).reshape(layer.shape)
    return _linear(layer)


def fit_with_indicators(
    data: Dataset, indicators: Ints, n_indicators: int, penalty: float
) -> tuple[Linear, Floats]:
    """The same with further features, too many for a matrix: each row lists those that are 1.

    Their weights come second, as indicators by classes.
    """
    problem = _problem(data, penalty, np.array(indicators.T, np.int32, order="C"), n_indicators)
    found = minimise(problem, np.zeros_like(problem.penalties), _MOST_STEPS, _TOLERANCE)
    layer, effects = np.split(found, [data.n_classes * len(problem.inputs)])
    by_indicator = np.array(effects.reshape(data.n_classes, -1).T, np.float64, order="C")
    return _linear(layer.reshape(data.n_classes, -1)), by_indicator


def _problem(data: Dataset, penalty: float, indicators: Array, n_indicators: int) -> Problem:
    inputs = np.ones((data.matrix.shape[1] + 1, data.n_rows), np.float32)
    inputs[:-1] = data.matrix.T
    weights = data.training_weights
    penalties = np.full(data.n_classes * (len(inputs) + n_indicators), penalty, np.float32)
    penalties[len(inputs) * np.arange(1, data.n_classes + 1) - 1] = _INTERCEPT_PENALTY
    return Problem(
        inputs,
        indicators,
        np.array(data.labels),
        (weights / weights.mean()).astype(np.float32),
        penalties,
        np.empty((data.n_classes, data.n_rows), np.float32),
    )


def _linear(layer: Array) -> Linear:
    return Linear(np.array(layer[:, :-1].T, np.float64, order="C"), layer[:, -1].astype(np.float64))


def _relevance(weights: Array, data: Dataset) -> Floats:
    """Per input, the squared weights of its user's column, over the mean for all columns."""
    squares = np.bincount(data.column_of, (weights * weights).sum(axis=0)) + 1e-24
    return (squares / squares.mean())[data.column_of] + _LEAST_RELEVANCE
