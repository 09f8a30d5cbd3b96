"""A reader written from docs/model-format.md alone must agree with the library."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
from every_step import every_step_model, mixed_table

from evoforest.models.file import write_model
from evoforest.models.steps import ELEMENTWISE, STEP_TYPES

FUNCTIONS = {
    "abs": np.abs,
    "asinh": np.arcsinh,
    "is_missing": lambda x: np.isnan(x) * 1.0,
    "log": lambda x: np.log(np.maximum(x, 1e-12)),
    "relu": lambda x: np.maximum(x, 0),
    "step": lambda x: (x >= 0) * 1.0,
    "square": lambda x: x**2,
    "squash": lambda x: x / np.sqrt(1 + x**2),
}
OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def read(path):
    def with_arrays(value):
        if "array" not in value:
            return value
        return np.frombuffer(archive.read(value["array"]), value["dtype"]).reshape(value["shape"])

    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"), object_hook=with_arrays)


def tree_sum(trees, x):
    total = np.zeros(trees["n_outputs"])
    for t, root in enumerate(trees["tree_starts"][:-1]):
        node = root
        while (column := trees["feature"][node]) != -1:
            missing = np.isnan(x[column])
            left = trees["missing_left"][node] if missing else x[column] <= trees["threshold"][node]
            node = root + trees["child"][node] + (not left)
        leaf = (root + t) // 2 + trees["child"][node]
        entries = slice(*trees["leaf_starts"][leaf : leaf + 2])
        total[trees["outputs"][entries]] += trees["values"][entries]
    return total


def level_code(block):
    if len(block) == 1 or np.isnan(block[0]):
        return block[0]
    return (block > 0.5) @ np.arange(1, len(block) + 1)


def curves(value, gaps, knots, values):
    return gaps if np.isnan(value) else [np.interp(value, knots, curve) for curve in values.T]


def apply(step, x):
    match step["type"]:
        case "Chain":
            for link in step["steps"]:
                x = apply(link, x)
            return x
        case "Average":
            return step["weights"] @ [apply(member, x) for member in step["members"]]
        case "Concat":
            return np.concatenate([apply(branch, x) for branch in step["branches"]])
        case "Select":
            return x[step["columns"]]
        case "Rescale":
            filled = np.where(np.isnan(x), step["fill"], x)
            return np.clip((filled - step["centre"]) / step["scale"], -1e6, 1e6)
        case "Linear":
            return x @ step["weights"] + step["bias"]
        case "Similarities":
            r = np.minimum(np.linalg.norm(x - step["landmarks"], axis=1), 30)
            return (1 + r) * np.exp(-r)
        case "Elementwise":
            return FUNCTIONS[step["function"]](x)
        case "TreeSum":
            return tree_sum(step["trees"], x)
        case "MergeSubclasses":
            merge = np.max if step["best_only"] else np.sum
            return np.array([merge(x[step["class_of"] == c]) for c in range(step["n_classes"])])
        case "LevelCodes":
            return np.array([level_code(block) for block in np.split(x, step["starts"][1:-1])])
        case "Curves":
            knots, values = (
                np.split(step[key], step["starts"][1:-1]) for key in ("knots", "values")
            )
            return np.concatenate(list(map(curves, x, step["gaps"], knots, values)))
        case "Arithmetic":
            with np.errstate(all="ignore"):
                result = OPERATIONS[step["operation"]](x[:1], x[1:])
            return np.where(abs(result) <= 1e300, result, np.nan)
        case "HardVote":
            return np.eye(len(x))[x.argmax()]
        case "Normalise":
            return x / x.sum()
        case "Softmax":
            return np.exp(x) / np.exp(x).sum()


def test_the_documented_arithmetic_gives_the_models_probabilities(tmp_path):
    model = every_step_model()
    write_model(model, tmp_path / "m")
    predictor, matrix = read(tmp_path / "m")["predictor"], model.schema.encode(mixed_table(40)[0])
    expected = model.probabilities(matrix)
    np.testing.assert_allclose([apply(predictor, x) for x in matrix], expected, atol=1e-12)


def test_the_page_names_every_key_step_and_function(tmp_path):
    write_model(every_step_model(), tmp_path / "m")
    page = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text(encoding="utf-8")
    names = {*read(tmp_path / "m"), *ELEMENTWISE, *(step.__name__ for step in STEP_TYPES)}
    assert names <= set(re.findall(r"`(\w+)`", page))
