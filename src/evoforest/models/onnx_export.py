"""A fitted model as an ONNX graph in double precision, preprocessing included."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.errors import InputError
from evoforest.models import steps
from evoforest.models.fitted import FittedModel
from evoforest.models.onnx_graph import ML, Graph
from evoforest.models.onnx_inputs import add_probabilities, features_by_input
from evoforest.models.onnx_trees import tree_ensemble_attributes
from evoforest.models.plain import plain_data

_ROW_WISE = np.array([1], dtype=np.int64)
_OPERATIONS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}
_TENSOR_ATTRIBUTES = {"leaf_weights", "nodes_modes", "nodes_splits"}


def to_onnx(model: FittedModel) -> Any:
    """An `onnx.ModelProto` from `numbers` and `text` to `label` and `probabilities`."""
    graph = Graph()
    probabilities = add_probabilities(graph, model, lambda x: _add_step(graph, model.predictor, x))
    weighted = graph.op("Mul", probabilities, model.decision_weights)
    classes = model.classes
    if classes.dtype.kind not in "biuf":
        classes = np.array([str(label) for label in classes], dtype=object)
    label = graph.op("Gather", classes, graph.op("ArgMax", weighted, axis=1, keepdims=0))
    graph.output("label", label, classes.dtype)
    graph.output("probabilities", probabilities, np.float64, len(classes))
    inputs = features_by_input(model.schema)
    metadata = {
        **{name: [feature.name for feature in features] for name, features in inputs.items()},
        "levels": {feature.name: feature.levels for feature in inputs.get("text", [])},
        "classes": classes,
    }
    return graph.finish({key: json.dumps(plain_data(value)) for key, value in metadata.items()})


def _add_step(graph: Graph, step: steps.Step, x: str) -> str:
    op = graph.op
    match step:
        case steps.Chain():
            for link in step.steps:
                x = _add_step(graph, link, x)
            return x
        case steps.Average():
            members = [_add_step(graph, member, x) for member in step.members]
            return op(
                "Sum", *(op("Mul", *pair) for pair in zip(members, step.weights, strict=True))
            )
        case steps.Concat():
            return op("Concat", *(_add_step(graph, branch, x) for branch in step.branches), axis=1)
        case steps.Select():
            return graph.columns(x, step.columns)
        case steps.Rescale():
            filled = op("Where", op("IsNaN", x), step.fill, x)
            scaled = op("Div", op("Sub", filled, step.centre), step.scale)
            return op("Clip", scaled, -steps.RESCALE_BOUND, steps.RESCALE_BOUND)
        case steps.Linear():
            return op("Add", op("MatMul", x, step.weights), step.bias)
        case steps.LevelCodes():
            return _level_codes(graph, step.starts, x)
        case steps.Curves():
            return _curves(graph, step, x)
        case steps.Arithmetic():
            result = op(_OPERATIONS[step.operation], graph.columns(x, [0]), graph.columns(x, [1]))
            in_range = op("LessOrEqual", op("Abs", result), steps.LARGEST_RESULT)
            return op("Where", in_range, result, np.nan)
        case steps.Similarities():
            return _similarities(graph, step.landmarks, x)
        case steps.Elementwise():
            return _ELEMENTWISE[step.function](graph, x)
        case steps.TreeSum():
            attributes: dict[str, Any] = {
                name: array if name in _TENSOR_ATTRIBUTES else array.tolist()
                for name, array in tree_ensemble_attributes(step.trees).items()
            }
            return op("TreeEnsemble", x, domain=ML, n_targets=step.trees.n_outputs, **attributes)
        case steps.MergeSubclasses():
            return _merged(graph, step, x)
        case steps.Normalise():
            return op("Div", x, op("ReduceSum", x, _ROW_WISE))
        case steps.HardVote():
            # onnxruntime's own Hardmax takes only single precision.
            width = op("Squeeze", op("Shape", x, start=1))
            places = op("Range", np.int64(0), width, np.int64(1))
            return graph.as_double(op("Equal", op("ArgMax", x, axis=1), places))
        case steps.Softmax():
            return op("Softmax", x, axis=1)
    raise InputError(
        "This model wraps another library's estimator, which evoforest cannot export. "
        "Save it with pickle or skops instead."
    )


def _merged(graph: Graph, step: steps.MergeSubclasses, x: str) -> str:
    """Gather each class's subclasses, padded from a column of zeros, and reduce them."""
    members = [np.flatnonzero(step.class_of == label) for label in range(step.n_classes)]
    table = np.full((step.n_classes, max(map(len, members)) + 1), len(step.class_of))
    for row, subclasses in zip(table, members, strict=True):
        row[: len(subclasses)] = subclasses
    gathered = graph.columns(graph.op("Pad", x, np.array([0, 0, 0, 1], np.int64)), table)
    reduce = "ReduceMax" if step.best_only else "ReduceSum"
    return graph.op(reduce, gathered, np.array([2], np.int64), keepdims=0)


def _level_codes(graph: Graph, starts: Ints, x: str) -> str:
    """Each block's code is a difference between running sums of the set indicators' positions."""
    op, widths = graph.op, np.diff(starts)
    positions = 1.0 + np.arange(starts[-1]) - np.repeat(starts[:-1], widths)
    counted = op("Mul", graph.as_double(op("Greater", x, 0.5)), positions)
    sums = op("Pad", op("CumSum", counted, np.int64(1)), np.array([0, 1, 0, 0], np.int64))
    codes = op("Sub", graph.columns(sums, starts[1:]), graph.columns(sums, starts[:-1]))
    firsts = graph.columns(x, starts[:-1])
    return op("Where", op("Or", op("IsNaN", firsts), widths == 1), firsts, codes)


def _curves(graph: Graph, step: steps.Curves, x: str) -> str:
    """A binary search of all columns at once finds the last knot that each cell has reached."""
    op, last, flat = graph.op, step.starts[1:] - 1, np.array([2], np.int64)
    knots, values = op("Identity", step.knots), op("Identity", step.values)
    low = op("Expand", step.starts[:-1], op("Shape", x))
    for power in reversed(range(int(np.diff(step.starts).max()).bit_length())):
        tried = op("Min", op("Add", low, np.int64(2**power)), last)
        low = op("Where", op("LessOrEqual", op("Gather", knots, tried), x), tried, low)
    high = op("Min", op("Add", low, np.int64(1)), last)
    below, above = op("Gather", knots, low), op("Gather", knots, high)
    between = op("And", op("Greater", high, low), op("Greater", x, below))
    share = op("Where", between, op("Div", op("Sub", x, below), op("Sub", above, below)), 0.0)
    start, end = op("Gather", values, low), op("Gather", values, high)
    found = op("Add", start, op("Mul", op("Unsqueeze", share, flat), op("Sub", end, start)))
    filled = op("Where", op("Unsqueeze", op("IsNaN", x), flat), step.gaps, found)
    return op("Flatten", filled, axis=1)


def _similarities(graph: Graph, landmarks: Floats, x: str) -> str:
    op = graph.op
    squares = _add_step(graph, steps.Linear(-2 * landmarks.T, (landmarks**2).sum(axis=1)), x)
    squares = op("Add", squares, op("ReduceSumSquare", x, _ROW_WISE))
    distances = op("Sqrt", op("Clip", squares, 0.0, steps.FARTHEST**2))
    return op("Mul", op("Add", distances, 1.0), op("Exp", op("Neg", distances)))


def _hypotenuse(graph: Graph, x: str) -> str:
    return graph.op("Sqrt", graph.op("Add", graph.op("Mul", x, x), 1.0))


def _asinh(graph: Graph, x: str) -> str:
    """onnxruntime's own Asinh takes only single precision."""
    op = graph.op
    size = op("Abs", x)
    usual = op("Log", op("Add", size, _hypotenuse(graph, x)))
    huge = op("Add", op("Log", size), np.log(2.0))
    return op("Mul", op("Sign", x), op("Where", op("Greater", size, 1e150), huge, usual))


_ELEMENTWISE: dict[str, Callable[[Graph, str], str]] = {
    "abs": lambda graph, x: graph.op("Abs", x),
    "asinh": _asinh,
    "is_missing": lambda graph, x: graph.as_double(graph.op("IsNaN", x)),
    "log": lambda graph, x: graph.op("Log", graph.op("Max", x, steps.SMALLEST_PROBABILITY)),
    "relu": lambda graph, x: graph.op("Max", x, 0.0),
    "square": lambda graph, x: graph.op("Mul", x, x),
    "squash": lambda graph, x: graph.op("Div", x, _hypotenuse(graph, x)),
    "step": lambda graph, x: graph.as_double(graph.op("GreaterOrEqual", x, 0.0)),
}
