"""The schema's encoding as ONNX nodes, and a table as that graph's inputs."""

from itertools import product
from typing import Any

import numpy as np

from evoforest.arrays import Array
from evoforest.errors import InputError
from evoforest.models.onnx_graph import ML, Graph
from evoforest.tables.cells import MISSING_LEVELS, read_levels
from evoforest.tables.schema import MISSING, UNSEEN, Feature, Schema


def features_by_input(schema: Schema) -> dict[str, list[Feature]]:
    """The columns of the inputs `numbers` and `text`, in the training table's order."""
    ordered = sorted(schema.features, key=lambda feature: feature.position)
    return {
        name: features
        for name, kind in (("numbers", "number"), ("text", "nominal"))
        if (features := [feature for feature in ordered if feature.kind == kind])
    }


def onnx_inputs(model: Any, X: Any) -> dict[str, Array]:
    """A table as the inputs of the model's ONNX graph, read as `predict` would read it."""
    schema = getattr(model, "model_", model).schema
    cells = schema.select(X)
    return {
        name: np.hstack([_input_column(feature, cells[feature.name]) for feature in features])
        for name, features in features_by_input(schema).items()
    }


def _input_column(feature: Feature, cells: Any) -> Array:
    if feature.kind == "number":
        return feature.encode(cells)
    codes, found = read_levels(cells)
    known = feature.level_codes(cells)
    spelt = np.array([*feature.levels, ""], dtype=object)[np.maximum(known, MISSING)]
    return np.where(known == UNSEEN, np.array([*found, ""], dtype=object)[codes], spelt)[:, None]


def add_encoding(graph: Graph, schema: Schema) -> str:
    """Declare the inputs, and name the matrix that `Schema.encode` would give."""
    inputs = features_by_input(schema)
    if not inputs:
        raise InputError("This model uses no column, so there is nothing to export.")
    blocks = []
    if numbers := inputs.get("numbers"):
        blocks.append(graph.input("numbers", np.float64, len(numbers)))
    if nominal := inputs.get("text"):
        text = graph.input("text", object, len(nominal))
        blocks += [_indicators(graph, graph.columns(text, [i]), f) for i, f in enumerate(nominal)]
    index_of = {feature.name: index for index, feature in enumerate(schema.features)}
    owners = [index_of[f.name] for block in inputs.values() for f in block for _ in range(f.width)]
    return graph.columns(graph.op("Concat", *blocks, axis=1), np.argsort(owners, kind="stable"))


def _indicators(graph: Graph, column: str, feature: Feature) -> str:
    code_of = _spellings(feature)
    codes = graph.op(
        "LabelEncoder",
        column,
        domain=ML,
        keys_strings=list(code_of),
        values_int64s=list(code_of.values()),
        default_int64=UNSEEN if feature.pooled else MISSING,
    )
    indicated = np.arange(len(feature.levels), dtype=np.int64)[-feature.width :]
    ones = graph.as_double(graph.op("Equal", codes, indicated))
    return graph.op("Where", graph.op("Equal", codes, np.int64(MISSING)), np.nan, ones)


def _spellings(feature: Feature) -> dict[str, int]:
    """ONNX matches text exactly, so list the usual ways in which programs write each level."""
    levels = feature.levels
    case_matters = len({level.casefold() for level in levels}) < len(levels)
    cases = (str,) if case_matters else (str, str.lower, str.upper, str.title)
    code_of = dict.fromkeys(
        (case(mark) for mark, case in product(sorted(MISSING_LEVELS), (str, str.upper))), MISSING
    )
    code_of["NaN"] = MISSING
    for code, level in enumerate(levels):
        code_of |= {case(level): code for case in cases}
        if level.removeprefix("-").isdecimal():
            code_of[f"{level}.0"] = code
    return code_of | {level: code for code, level in enumerate(levels)}
