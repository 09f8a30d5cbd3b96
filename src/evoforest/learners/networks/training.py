"""The kernels that train a network on learnt embeddings of its inputs, in single precision.

Each input is a position along its own table of knots, and its embedding is interpolated between
two of them (Gorishniy et al. 2022). A number's table is a straight line plus a running sum of
learnt steps, which keeps it smooth. Levels and gaps each have a free entry.
"""

from typing import NamedTuple

import numpy as np

from evoforest.arrays import Array
from evoforest.learners.kernel_math import QUAD, add_quad, decay, hashed_fraction
from evoforest.runtime.jit import inlined, kernel
from evoforest.trees.intrinsics import moved, raw

_MOMENTUM = 0.9
_SQUARES_MOMENTUM = 0.98
_EMBEDDING_SPEED = 3.0
_SMOOTHING = 0.02
_MEMORY = 0.35
"""The share of the steps so far over which parameters are averaged."""
_MUON_SPEED = 0.2


class Inputs(NamedTuple):
    entries: Array
    """Rows by inputs: the table entry at or below the value."""
    shares: Array
    """Rows by inputs: how far the value lies towards the next entry."""
    starts: Array
    """Input `i` owns the entries `starts[i]:starts[i + 1]`, of which the last is for gaps."""
    line: Array
    """Per entry, its place along the straight line."""
    steps: Array
    """Per entry, the size of a learnt step up to it; or minus the size of a free entry."""
    masses: Array
    """Per entry, its share of the input's rows."""
    labels: Array
    weights: Array


class Network(NamedTuple):
    """Parameters are one vector: the entries, each input's slope and scale, then the layers."""

    widths: Array
    """Of the embeddings together, each hidden layer, and the output."""
    parameters: Array
    average: Array
    """A moving average of the parameters, which predicts better than they do."""
    momentum: Array
    squares: Array


class Schedule(NamedTuple):
    rate: float
    weight_decay: float
    dropout: float
    masking: float
    """The share of a row's inputs that a step hides. A hidden input reads as the average."""
    leak: float
    """The slope of a unit below 0: none for a rectifier, -1 for the absolute value."""
    muon: bool
    """Whether hidden layers take orthogonal steps (Jordan et al. 2024) in place of Adam's."""


class Work(NamedTuple):
    gradient: Array
    table: Array
    table_gradient: Array
    activations: Array
    """Layers by (batch size times the largest width), as are the next two."""
    slopes: Array
    """Each activation's derivative, dropout included."""
    errors: Array
    matrices: Array
    """Scratch for four of the largest layer's size."""


def allocate_work(inputs: Inputs, network: Network, batch_size: int) -> Work:
    by_layer = len(network.widths), batch_size * int(network.widths.max())
    table_size = QUAD * (len(inputs.line) + 1)
    return Work(
        np.zeros_like(network.parameters),
        np.zeros(table_size, np.float32),
        np.zeros(table_size, np.float32),
        np.zeros(by_layer, np.float32),
        np.zeros(by_layer, np.float32),
        np.zeros(by_layer, np.float32),
        np.zeros((4, int(network.widths.max() * network.widths[1])), np.float32),
    )


@kernel()
def train(
    inputs: Inputs,
    network: Network,
    schedule: Schedule,
    work: Work,
    batches: Array,
    keys: Array,
    steps_before: int,
) -> None:
    """One step of descent for each line of rows in `batches`."""
    for at in range(batches.shape[0]):
        find_gradient(inputs, network, schedule, work, batches[at], keys[at])
        _descend(network, schedule, work, steps_before + at + 1)


@kernel(fastmath=True)
def find_gradient(
    inputs: Inputs, network: Network, schedule: Schedule, work: Work, rows: Array, key: int
) -> None:
    """Backpropagate the rows' mean log loss into `work.gradient`."""
    widths, parameters, size = network.widths, network.parameters, rows.size
    fill_table(inputs, parameters, work.table)
    forward(inputs, widths, parameters, work, rows, schedule, key)
    _output_errors(inputs, widths, work, rows)
    end = parameters.size
    for layer in range(widths.size - 1, 0, -1):
        n_in, n_out = widths[layer - 1], widths[layer]
        start = end - (n_in + 1) * n_out
        errors = work.errors[layer, : size * n_out].reshape(size, n_out)
        below = work.activations[layer - 1, : size * n_in].reshape(size, n_in)
        np.dot(below.T, errors, work.gradient[start : end - n_out].reshape(n_in, n_out))
        bias = moved(raw(work.gradient), end - n_out)
        for unit in range(n_out):
            bias[unit] = 0
        for row in range(size):
            line = moved(raw(errors), row * n_out)
            for unit in range(n_out):
                bias[unit] += line[unit]
        passed = work.errors[layer - 1, : size * n_in].reshape(size, n_in)
        np.dot(errors, parameters[start : end - n_out].reshape(n_in, n_out).T, passed)
        slopes = raw(work.slopes[layer - 1])
        for at in range(size * n_in if layer > 1 or schedule.masking else 0):
            raw(passed)[at] *= slopes[at]
        end = start
    _embedding_gradient(inputs, parameters, work, rows)


@kernel(fastmath=True)
def forward(
    inputs: Inputs, widths: Array, parameters: Array, work: Work, rows: Array, schedule: Schedule,
    key: int,
) -> None:  # fmt: skip
    """Fill each layer's activations, given `work.table`. The last are the scores."""
    n_inputs, size, table = inputs.entries.shape[1], rows.size, raw(work.table)
    embedded = raw(work.activations)
    for at in range(size * widths[0]):
        embedded[at] = 0
    for row in range(size):
        for place in range(n_inputs):
            cell = rows[row] * n_inputs + place
            entry, share = moved(table, QUAD * raw(inputs.entries)[cell]), raw(inputs.shares)[cell]
            target = moved(embedded, QUAD * (row * n_inputs + place))
            add_quad(target, entry, np.float32(1) - share)
            add_quad(target, moved(entry, QUAD), share)
    slopes, leak = raw(work.slopes), np.float32(schedule.leak)
    for at in range(size * widths[0] if schedule.masking else 0):
        slopes[at] = _kept(schedule.masking, key, at // QUAD)
        embedded[at] *= slopes[at]
    start = QUAD * (inputs.line.size + 2 * n_inputs)
    for layer in range(1, widths.size):
        n_in, n_out = widths[layer - 1], widths[layer]
        below = work.activations[layer - 1, : size * n_in].reshape(size, n_in)
        sums = work.activations[layer, : size * n_out].reshape(size, n_out)
        np.dot(below, parameters[start : start + n_in * n_out].reshape(n_in, n_out), sums)
        bias = moved(raw(parameters), start + n_in * n_out)
        for row in range(size):
            line = moved(raw(sums), row * n_out)
            for unit in range(n_out):
                line[unit] += bias[unit]
        slopes = raw(work.slopes[layer])
        for at in range(size * n_out if layer < widths.size - 1 else 0):
            slope = np.float32(1) if raw(sums)[at] > 0 else leak
            slopes[at] = slope * _kept(schedule.dropout, key + layer, at)
            raw(sums)[at] *= slopes[at]
        start += (n_in + 1) * n_out


@inlined
def _kept(share: float, key: int, at: int) -> np.float32:
    """0 for a random `share` of the places, and for the others what keeps the mean at 1."""
    dropped = hashed_fraction(key, at) < np.float32(share)
    return np.float32(0) if dropped else np.float32(1 / (1 - share))


@kernel(_nrt=False, fastmath=True)
def _output_errors(inputs: Inputs, widths: Array, work: Work, rows: Array) -> None:
    last, n_classes = widths.size - 1, widths[widths.size - 1]
    for row in range(rows.size):
        scores = moved(raw(work.activations[last]), row * n_classes)
        errors = moved(raw(work.errors[last]), row * n_classes)
        top, total = scores[0], np.float32(0)
        for label in range(n_classes):
            top = max(top, scores[label])
        for label in range(n_classes):
            errors[label] = decay(scores[label] - top)
            total += errors[label]
        weight = inputs.weights[rows[row]] / np.float32(rows.size)
        for label in range(n_classes):
            errors[label] = weight * (errors[label] / total - np.float32(_SMOOTHING / n_classes))
        errors[inputs.labels[rows[row]]] -= weight * np.float32(1 - _SMOOTHING)


@kernel(_nrt=False, fastmath=True)
def fill_table(inputs: Inputs, parameters: Array, table: Array) -> None:
    """Each entry's embedding. The running sums are centred on their input's rows."""
    n_entries, entries, values = inputs.line.size, raw(parameters), raw(table)
    for place in range(inputs.starts.size - 1):
        start, end = inputs.starts[place], inputs.starts[place + 1]
        for lane in range(QUAD):
            slope = entries[QUAD * (n_entries + 2 * place) + lane]
            scale = entries[QUAD * (n_entries + 2 * place + 1) + lane]
            running = mean = np.float32(0)
            for entry in range(start, end):
                step, at = raw(inputs.steps)[entry], QUAD * entry + lane
                running = running + step * entries[at] if step >= 0 else -step * entries[at]
                values[at] = running + slope * raw(inputs.line)[entry]
                mean += raw(inputs.masses)[entry] * running
            for entry in range(start, end):
                values[QUAD * entry + lane] = scale * (values[QUAD * entry + lane] - mean)


@kernel(_nrt=False, fastmath=True)
def _embedding_gradient(inputs: Inputs, parameters: Array, work: Work, rows: Array) -> None:
    n_inputs, n_entries = inputs.entries.shape[1], inputs.line.size
    by_entry, gradient = raw(work.table_gradient), raw(work.gradient)
    for at in range(work.table_gradient.size):
        by_entry[at] = 0
    for row in range(rows.size):
        for place in range(n_inputs):
            cell = rows[row] * n_inputs + place
            entry = moved(by_entry, QUAD * raw(inputs.entries)[cell])
            errors = moved(raw(work.errors), QUAD * (row * n_inputs + place))
            add_quad(entry, errors, np.float32(1) - raw(inputs.shares)[cell])
            add_quad(moved(entry, QUAD), errors, raw(inputs.shares)[cell])
    for place in range(n_inputs):
        start, end = inputs.starts[place], inputs.starts[place + 1]
        for lane in range(QUAD):
            slope_at = QUAD * (n_entries + 2 * place) + lane
            scale = raw(parameters)[slope_at + QUAD]
            total = along_line = along_table = running = np.float32(0)
            for entry in range(start, end):
                error = by_entry[QUAD * entry + lane]
                total += error
                along_line += error * raw(inputs.line)[entry]
                along_table += error * raw(work.table)[QUAD * entry + lane]
            gradient[slope_at] = scale * along_line
            gradient[slope_at + QUAD] = along_table / scale if scale else np.float32(0)
            for entry in range(end - 1, start - 1, -1):
                step, at = raw(inputs.steps)[entry], QUAD * entry + lane
                running += by_entry[at] - raw(inputs.masses)[entry] * total
                gradient[at] = scale * abs(step) * running
                if step < 0:
                    running = np.float32(0)


@kernel(fastmath=True)
def _descend(network: Network, schedule: Schedule, work: Work, step: int) -> None:
    values, average, widths = raw(network.parameters), raw(network.average), network.widths
    rate, end = schedule.rate * min(step / 10, 1), network.parameters.size
    for layer in range(widths.size - 1, 0, -1):
        n_in, n_out = widths[layer - 1], widths[layer]
        start = end - (n_in + 1) * n_out
        if schedule.muon and layer < widths.size - 1:
            _muon(network, work, start, n_in, n_out, rate)
            _adam(network, work, end - n_out, end, rate, step)
        else:
            _adam(network, work, start, end, rate, step)
        end = start
    _adam(network, work, 0, end, rate * _EMBEDDING_SPEED, step)
    shrunk = np.float32(1 - schedule.rate * schedule.weight_decay)
    fresh = np.float32(1 / (1 + _MEMORY * step))
    for at in range(network.parameters.size):
        # The small addition keeps idle parameters away from slow subnormal numbers.
        values[at] = values[at] * shrunk + np.float32(1e-12)
        average[at] += fresh * (values[at] - average[at])


@kernel(_nrt=False, fastmath=True)
def _adam(network: Network, work: Work, start: int, end: int, rate: float, step: int) -> None:
    values, gradient = raw(network.parameters), raw(work.gradient)
    momentum, squares = raw(network.momentum), raw(network.squares)
    stride = np.float32(rate * np.sqrt(1 - _SQUARES_MOMENTUM**step) / (1 - _MOMENTUM**step))
    for at in range(start, end):
        slope = gradient[at] + np.float32(1e-15)
        momentum[at] += np.float32(1 - _MOMENTUM) * (slope - momentum[at])
        squares[at] += np.float32(1 - _SQUARES_MOMENTUM) * (slope * slope - squares[at])
        values[at] -= stride * momentum[at] / (np.sqrt(squares[at]) + np.float32(1e-7))


@kernel(fastmath=True)
def _muon(network: Network, work: Work, start: int, n_in: int, n_out: int, rate: float) -> None:
    """Step along the momentum, once Newton-Schulz rounds bring its singular values near 1."""
    size, fresh = n_in * n_out, np.float32(1 - _MOMENTUM)
    step = work.matrices[0, :size].reshape(n_in, n_out)
    copy = work.matrices[1, :size].reshape(n_in, n_out)
    gram = work.matrices[2, : n_out * n_out].reshape(n_out, n_out)
    factor = work.matrices[3, : n_out * n_out].reshape(n_out, n_out)
    gradient, momentum = moved(raw(work.gradient), start), moved(raw(network.momentum), start)
    total = np.float32(1e-24)
    for at in range(size):
        momentum[at] += fresh * (gradient[at] + np.float32(1e-12) - momentum[at])
        raw(step)[at] = momentum[at] + fresh * (gradient[at] - momentum[at])
        total += raw(step)[at] ** 2
    scale = np.float32(1) / np.sqrt(total)
    for _ in range(4):
        for at in range(size):
            raw(copy)[at] = raw(step)[at] * scale
        np.dot(copy.T, copy, gram)
        np.dot(gram, gram, factor)
        for at in range(n_out * n_out):
            raw(factor)[at] = (
                np.float32(2.0315) * raw(factor)[at] - np.float32(4.775) * raw(gram)[at]
            )
        for unit in range(n_out):
            factor[unit, unit] += np.float32(3.4445)
        np.dot(copy, factor, step)
        scale = np.float32(1)
    stride = np.float32(rate * _MUON_SPEED * np.sqrt(max(n_in, n_out)))
    for at in range(size):
        raw(network.parameters)[start + at] -= stride * raw(step)[at]
