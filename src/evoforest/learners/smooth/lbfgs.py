"""Penalised softmax regression, fitted by L-BFGS.

A search fits hundreds of these on small tables, where a general optimiser's per-step overhead and
its hold on the GIL would dominate. Arrays are float32 with one column per row of the table, so that
inner loops run along the rows.
"""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Array
from evoforest.runtime.jit import kernel
from evoforest.trees.intrinsics import moved, raw

_MEMORY = 8
_SUFFICIENT_DECREASE = 1e-4
_MAX_HALVINGS = 20


class Problem(NamedTuple):
    """Parameters are one vector: outputs by features, then outputs by indicators."""

    inputs: Array
    """Features by rows. The last feature is constant 1."""
    indicators: Array
    """Any number of lines by rows, each naming one further feature that is 1 in the row."""
    labels: Array
    weights: Array
    penalties: Array
    """One ridge penalty per parameter."""
    scores: Array
    """Work space of outputs by rows."""


@kernel(fastmath=True)
def _softmax_errors(scores: Array, labels: Array, weights: Array) -> float:
    """The weighted log loss. Overwrites the scores with its derivative."""
    loss = 0.0
    for row in range(scores.shape[1]):
        top = scores[0, row]
        for output in range(1, scores.shape[0]):
            top = max(top, scores[output, row])
        loss += weights[row] * (top - scores[labels[row], row])
        total = np.float32(0)
        for output in range(scores.shape[0]):
            # The floor keeps later products away from slow subnormal numbers.
            scores[output, row] = np.exp(max(scores[output, row] - top, np.float32(-30)))
            total += scores[output, row]
        loss += weights[row] * np.log(total)
        share = weights[row] / total
        for output in range(scores.shape[0]):
            scores[output, row] *= share
        scores[labels[row], row] -= weights[row]
    return loss


@kernel(fastmath=True)
def loss_and_gradient(problem: Problem, parameters: Array, gradient: Array) -> float:
    """The penalised log loss. Its gradient is written to `gradient`."""
    inputs, indicators, labels, weights, penalties, scores = problem
    n_outputs, n_dense = len(scores), len(scores) * len(inputs)
    np.dot(parameters[:n_dense].reshape(n_outputs, -1), inputs, scores)
    n_indicators = (parameters.size - n_dense) // n_outputs
    for output in range(n_outputs):
        effects = moved(raw(parameters), n_dense + output * n_indicators)
        for line in indicators:
            for row in range(line.size):
                scores[output, row] += effects[line[row]]
    loss = _softmax_errors(scores, labels, weights)
    np.dot(scores, inputs.T, gradient[:n_dense].reshape(n_outputs, -1))
    for index in range(n_dense, gradient.size):
        gradient[index] = 0
    for output in range(n_outputs):
        slopes = moved(raw(gradient), n_dense + output * n_indicators)
        for line in indicators:
            for row in range(line.size):
                slopes[line[row]] += scores[output, row]
    for index in range(parameters.size):
        gradient[index] += penalties[index] * parameters[index]
        loss += 0.5 * penalties[index] * parameters[index] * parameters[index]
    return loss


@kernel(fastmath=True)
def _inner(left: Array, right: Array) -> float:
    total = np.float32(0)
    for index in range(left.size):
        total += left[index] * right[index]
    return float(total)


@kernel(fastmath=True)
def _add(result: Array, left: Array, factor: float, right: Array) -> None:
    """`result = left + factor * right`."""
    narrow = np.float32(factor)
    for index in range(result.size):
        result[index] = left[index] + narrow * right[index]


@kernel()
def minimise(problem: Problem, start: Array, max_steps: int, tolerance: float) -> Array:
    """Descend from `start` until three steps in a row gain under `tolerance` of the loss."""
    vectors = np.zeros((5 + 2 * _MEMORY, start.size), np.float32)
    point, gradient, trial, trial_gradient = vectors[0], vectors[1], vectors[2], vectors[3]
    direction, moves, changes = vectors[4], vectors[5 : 5 + _MEMORY], vectors[5 + _MEMORY :]
    curvatures, shares = np.zeros(_MEMORY), np.zeros(_MEMORY)
    _add(point, start, 0.0, start)
    loss = loss_and_gradient(problem, point, gradient)
    scale = 1 / (np.sqrt(_inner(gradient, gradient)) + 1e-12)
    stored = stalled = 0
    for _ in range(max_steps):
        # The two-loop recursion (Nocedal and Wright, Algorithm 7.4).
        _add(direction, gradient, -2.0, gradient)
        oldest = max(0, stored - _MEMORY)
        for age in range(stored - 1, oldest - 1, -1):
            slot = age % _MEMORY
            shares[slot] = _inner(moves[slot], direction) / curvatures[slot]
            _add(direction, direction, -shares[slot], changes[slot])
        for index in range(direction.size):
            direction[index] *= scale
        for age in range(oldest, stored):
            slot = age % _MEMORY
            share = _inner(changes[slot], direction) / curvatures[slot]
            _add(direction, direction, shares[slot] - share, moves[slot])

        slope, length, trial_loss = _inner(gradient, direction), 1.0, loss
        for _halving in range(_MAX_HALVINGS):
            _add(trial, point, length, direction)
            trial_loss = loss_and_gradient(problem, trial, trial_gradient)
            if trial_loss <= loss + _SUFFICIENT_DECREASE * length * slope:
                break
            length /= 2
        if not trial_loss < loss:
            break

        curvature = length * (_inner(trial_gradient, direction) - slope)
        if curvature > 1e-10:
            slot = stored % _MEMORY
            _add(moves[slot], trial, -1.0, point)
            _add(changes[slot], trial_gradient, -1.0, gradient)
            curvatures[slot] = curvature
            scale = curvature / _inner(changes[slot], changes[slot])
            stored += 1
        stalled = stalled + 1 if loss - trial_loss < tolerance * loss else 0
        point, trial, gradient, trial_gradient = trial, point, trial_gradient, gradient
        loss = trial_loss
        if stalled == 3:
            break
    return point
