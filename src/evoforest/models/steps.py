"""Fitted predictors: a few kinds of matrix-to-matrix step, each made of plain arrays.

A step gives a row the same bits alone or within a batch, so none of them calls BLAS.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoforest.arrays import Array, Floats, Ints
from evoforest.errors import InputError
from evoforest.runtime.jit import kernel, kernel_input
from evoforest.trees.arrays import Trees
from evoforest.trees.predict import leaf_sums

RESCALE_BOUND = 1e6
"""`Rescale` clips to this, so that no later step can overflow."""
SMALLEST_PROBABILITY = 1e-12
_MAX_WIDTH = 2_000_000
FARTHEST = 30.0
"""Similarity levels off here, near 1e-12, which keeps slow subnormal numbers away."""


class Step(ABC):
    @abstractmethod
    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        """Map each row to a new row. The input is left as it is."""

    @abstractmethod
    def output_width(self, input_width: int) -> int:
        """The number of output columns. Raises InputError if the arrays don't fit together."""


def _require(condition: object, what: str) -> None:
    if not condition:
        raise InputError(f"The model is damaged: {what}.")


def _require_finite(array: Array, shape: tuple[int, ...], name: str) -> None:
    _require(array.dtype == np.float64 and array.shape == shape, f"{name} has the wrong shape")
    _require(np.isfinite(array).all(), f"{name} is not finite")


def _require_indices(array: Array, bound: int, name: str) -> None:
    _require(array.dtype == np.int64 and array.ndim == 1 and array.size, f"{name} is malformed")
    _require(array.min() >= 0 and array.max() < bound, f"{name} is out of range")


def _require_offsets(array: Array, end: int, name: str) -> None:
    _require_indices(array, end + 1, name)
    _require(array[0] == 0 < array[-1] == end, f"{name} has the wrong length")
    _require((np.diff(array) > 0).all(), f"{name} is out of order")


@dataclass(frozen=True, eq=False)
class Chain(Step):
    """Each step feeds the next. An empty chain passes its input on."""

    steps: tuple[Step, ...]

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        for step in self.steps:
            matrix = step.apply(matrix, n_jobs)
        return matrix

    def output_width(self, input_width: int) -> int:
        for step in self.steps:
            input_width = step.output_width(input_width)
            _require(input_width <= _MAX_WIDTH, "a step is absurdly wide")
        return input_width


@dataclass(frozen=True, eq=False)
class Average(Step):
    """The weighted sum of the members' outputs."""

    members: tuple[Step, ...]
    weights: Floats

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        total = self.weights[0] * self.members[0].apply(matrix, n_jobs)
        for weight, member in zip(self.weights[1:], self.members[1:], strict=True):
            total += weight * member.apply(matrix, n_jobs)
        return total

    def output_width(self, input_width: int) -> int:
        _require_finite(self.weights, (len(self.members),), "an ensemble's weights")
        widths = {member.output_width(input_width) for member in self.members}
        _require(len(widths) == 1, "an ensemble's members disagree in width")
        return widths.pop()


@dataclass(frozen=True, eq=False)
class Concat(Step):
    """The branches' outputs side by side."""

    branches: tuple[Step, ...]

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return np.hstack([branch.apply(matrix, n_jobs) for branch in self.branches])

    def output_width(self, input_width: int) -> int:
        _require(self.branches, "a concatenation is empty")
        return sum(branch.output_width(input_width) for branch in self.branches)


@dataclass(frozen=True, eq=False)
class Select(Step):
    """The listed columns; one may be listed several times."""

    columns: Ints

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return matrix.take(self.columns, axis=1)

    def output_width(self, input_width: int) -> int:
        _require_indices(self.columns, input_width, "a column selection")
        return len(self.columns)


@dataclass(frozen=True, eq=False)
class Rescale(Step):
    """Replace NaN by `fill`, then take `(x - centre) / scale`, clipped to `RESCALE_BOUND`."""

    fill: Floats
    centre: Floats
    scale: Floats

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        result = np.where(np.isnan(matrix), self.fill, matrix)
        with np.errstate(over="ignore"):
            result -= self.centre
            result /= self.scale
        return result.clip(-RESCALE_BOUND, RESCALE_BOUND, out=result)

    def output_width(self, input_width: int) -> int:
        for array in (self.fill, self.centre, self.scale):
            _require_finite(array, (input_width,), "a scaling")
        _require((self.scale > 0).all(), "a scale is not positive")
        return input_width


@kernel()
def _affine(matrix: Floats, weights: Floats, bias: Floats) -> Floats:
    result = np.empty((matrix.shape[0], bias.size))
    for row in range(matrix.shape[0]):
        for output in range(bias.size):
            result[row, output] = bias[output]
        for column in range(matrix.shape[1]):
            value = matrix[row, column]
            # Most indicators, and half of a network's hidden units, are 0.
            if value != 0:
                for output in range(bias.size):
                    result[row, output] += value * weights[column, output]
    return result


@dataclass(frozen=True, eq=False)
class Linear(Step):
    """`x @ weights + bias`, summed in column order."""

    weights: Floats
    bias: Floats

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        arrays = (kernel_input(a, np.float64) for a in (matrix, self.weights, self.bias))
        return _affine(*arrays)

    def output_width(self, input_width: int) -> int:
        _require(self.bias.size, "a linear map is empty")
        _require_finite(self.bias, (self.bias.size,), "a bias")
        _require_finite(self.weights, (input_width, self.bias.size), "a linear map")
        return self.bias.size


@dataclass(frozen=True, eq=False)
class LevelCodes(Step):
    """One column per block of columns. A block of one passes as it is.

    A wider block holds a nominal column's indicators. It gives the position, from 1, of the one
    above a half; 0 if none is; and NaN if they are missing.
    """

    starts: Ints
    """Block `b` is the columns `starts[b]:starts[b + 1]`."""

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return _level_codes(kernel_input(matrix, np.float64), kernel_input(self.starts, np.int64))

    def output_width(self, input_width: int) -> int:
        _require_offsets(self.starts, input_width, "a list of blocks")
        return len(self.starts) - 1


@kernel()
def _level_codes(matrix: Floats, starts: Ints) -> Floats:
    result = np.empty((matrix.shape[0], starts.size - 1))
    for row in range(matrix.shape[0]):
        for block in range(starts.size - 1):
            cells = matrix[row, starts[block] : starts[block + 1]]
            code = 0
            for at in range(cells.size):
                code += (at + 1) * (cells[at] > 0.5)
            result[row, block] = cells[0] if cells.size == 1 or np.isnan(cells[0]) else code
    return result


@dataclass(frozen=True, eq=False)
class Curves(Step):
    """Several piecewise linear functions of each column, side by side. They level off at the ends.

    Over whole-number knots, this is a table with a row per level.
    """

    starts: Ints
    """Column `c` owns the knots `starts[c]:starts[c + 1]`."""
    knots: Floats
    """Ascending within a column."""
    values: Floats
    """Knots by functions."""
    gaps: Floats
    """Columns by functions: what NaN gives."""

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        floats = (kernel_input(a, np.float64) for a in (matrix, self.knots, self.values, self.gaps))
        return _interpolate(kernel_input(self.starts, np.int64), *floats)

    def output_width(self, input_width: int) -> int:
        _require(self.values.ndim == 2 and self.values.size, "a curve has no values")
        n_knots, n_functions = self.values.shape
        _require_offsets(self.starts, n_knots, "a list of curves")
        _require(len(self.starts) == input_width + 1, "curves and columns differ")
        _require_finite(self.knots, (n_knots,), "a curve's knots")
        _require_finite(self.values, (n_knots, n_functions), "a curve")
        _require_finite(self.gaps, (input_width, n_functions), "a curve's gaps")
        ascending = self.knots[1:] > self.knots[:-1]
        ascending[self.starts[1:-1] - 1] = True
        _require(ascending.all(), "a curve's knots are out of order")
        return input_width * n_functions


@kernel()
def _interpolate(
    starts: Ints, matrix: Floats, knots: Floats, values: Floats, gaps: Floats
) -> Floats:
    width = values.shape[1]
    result = np.empty((matrix.shape[0], matrix.shape[1] * width))
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            x, low, last = matrix[row, column], starts[column], starts[column + 1] - 1
            remaining = last + 1 - low
            while remaining > 1:
                half = remaining // 2
                low += half * (knots[low + half] <= x)
                remaining -= half
            high = min(low + 1, last)
            between = high > low and x > knots[low]
            share = (x - knots[low]) / (knots[high] - knots[low]) if between else 0.0
            for at in range(width):
                value = values[low, at] + share * (values[high, at] - values[low, at])
                result[row, column * width + at] = gaps[column, at] if np.isnan(x) else value
    return result


OPERATIONS: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
LARGEST_RESULT = 1e300


@dataclass(frozen=True, eq=False)
class Arithmetic(Step):
    """One of the `OPERATIONS` on two columns. A result beyond `LARGEST_RESULT` is missing."""

    operation: str

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        with np.errstate(all="ignore"):
            result = OPERATIONS[self.operation](matrix[:, :1], matrix[:, 1:])
        return np.where(np.abs(result) <= LARGEST_RESULT, result, np.nan)

    def output_width(self, input_width: int) -> int:
        _require(self.operation in OPERATIONS, "it names an unknown operation")
        _require(input_width == 2, "an operation lacks its two columns")
        return 1


@dataclass(frozen=True, eq=False)
class Similarities(Step):
    """The Matérn kernel `(1 + r) exp(-r)` of the distance `r` to each landmark (a row each)."""

    landmarks: Floats

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        matrix = np.ascontiguousarray(matrix)
        squares = Linear(-2 * self.landmarks.T, (self.landmarks**2).sum(axis=1)).apply(matrix)
        squares += (matrix * matrix).sum(axis=1, keepdims=True)
        return matern(squares)

    def output_width(self, input_width: int) -> int:
        _require(self.landmarks.ndim == 2 and len(self.landmarks), "a kernel has no landmark")
        _require_finite(self.landmarks, (len(self.landmarks), input_width), "a set of landmarks")
        return len(self.landmarks)


def matern(squares: Array, decay: Array | None = None) -> Array:
    """The kernel, written over the squared distances. `decay` receives its factor `exp(-r)`."""
    distances = np.sqrt(squares.clip(0, FARTHEST**2, out=squares), out=squares)
    decay = np.negative(distances, out=decay)
    distances += 1
    distances *= np.exp(decay, out=decay)
    return distances


ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "abs": np.abs,
    "asinh": np.arcsinh,
    "is_missing": lambda x: np.isnan(x).astype(np.float64),
    "log": lambda x: np.log(np.maximum(x, SMALLEST_PROBABILITY)),
    "relu": lambda x: np.maximum(x, 0.0),
    "square": np.square,
    "squash": lambda x: x / np.sqrt(1.0 + x * x),
    "step": lambda x: (x >= 0).astype(np.float64),
}


@dataclass(frozen=True, eq=False)
class Elementwise(Step):
    """One of the `ELEMENTWISE` functions, on every cell."""

    function: str

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return ELEMENTWISE[self.function](matrix)

    def output_width(self, input_width: int) -> int:
        _require(self.function in ELEMENTWISE, "it names an unknown function")
        return input_width


@dataclass(frozen=True, eq=False)
class TreeSum(Step):
    """The sum, over trees, of the leaf that the row reaches."""

    trees: Trees

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return leaf_sums(self.trees, matrix, n_jobs)

    def output_width(self, input_width: int) -> int:
        self.trees.check(input_width)
        return self.trees.n_outputs


@dataclass(frozen=True, eq=False)
class MergeSubclasses(Step):
    """A class scores the sum of its subclasses, or its best one's if `best_only`; 0 without any."""

    class_of: Ints
    n_classes: int
    best_only: bool = False

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        merge = np.maximum if self.best_only else np.add
        merged = np.zeros((len(matrix), self.n_classes))
        for subclass, label in enumerate(self.class_of):
            merge(merged[:, label], matrix[:, subclass], out=merged[:, label])
        return merged

    def output_width(self, input_width: int) -> int:
        _require_indices(self.class_of, self.n_classes, "a subclass map")
        _require(len(self.class_of) == input_width, "a subclass map has the wrong length")
        return self.n_classes


@dataclass(frozen=True, eq=False)
class Normalise(Step):
    """Divide each row by its sum."""

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return matrix / matrix.sum(axis=1, keepdims=True)

    def output_width(self, input_width: int) -> int:
        return input_width


@dataclass(frozen=True, eq=False)
class Softmax(Step):
    """Turn scores into probabilities."""

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return Normalise().apply(np.exp(matrix - matrix.max(axis=1, keepdims=True)))

    def output_width(self, input_width: int) -> int:
        return input_width


@dataclass(frozen=True, eq=False)
class HardVote(Step):
    """1 for each row's largest value, the first among equals, and 0 for the others."""

    def apply(self, matrix: Floats, n_jobs: int | None = 1) -> Floats:
        return (matrix.argmax(axis=1)[:, None] == np.arange(matrix.shape[1])).astype(np.float64)

    def output_width(self, input_width: int) -> int:
        return input_width


STEP_TYPES: tuple[type[Step], ...] = (
    Arithmetic,
    Average,
    Chain,
    Concat,
    Curves,
    Elementwise,
    HardVote,
    LevelCodes,
    Linear,
    MergeSubclasses,
    Normalise,
    Rescale,
    Select,
    Similarities,
    Softmax,
    TreeSum,
)
"""The steps that a model file and an ONNX graph can hold."""
