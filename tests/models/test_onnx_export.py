import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from every_step import every_step_model, mixed_table
from small_data import coded_table

import evoforest
from evoforest.errors import InputError
from evoforest.estimators.methods import METHODS, make_method
from evoforest.methods.default.candidates import LEARNERS
from evoforest.models import onnx_graph, steps
from evoforest.models.foreign import Foreign
from evoforest.models.onnx_export import to_onnx
from evoforest.models.onnx_inputs import onnx_inputs


def run(graph, inputs):
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return session.run(["label", "probabilities"], inputs)


def assert_reproduced(model, X, inputs=None):
    labels, probabilities = run(to_onnx(model), inputs or onnx_inputs(model, X))
    expected = model.probabilities(model.schema.encode(X))
    assert np.abs(probabilities - expected).max() < 1e-9
    runner_up, best = np.sort(expected * model.decision_weights)[:, -2:].T
    clear = best - runner_up > 1e-9
    assert list(labels[clear]) == list(model.classes[model.decide(expected)][clear])


def forest(X, y, **settings):
    return evoforest.ForestClassifier(n_estimators=20, random_state=0, **settings).fit(X, y).model_


def test_every_step_with_gaps_unseen_levels_and_extreme_values():
    X = mixed_table(300, seed=3)[0]
    X.loc[:9, "site"] = "bone"
    X.loc[10:13, "dose"] = [1e300, -1e300, 10.0, np.nextafter(10.0, 11)]
    assert_reproduced(every_step_model(), X)


@pytest.mark.parametrize(
    ("method", "n_classes"), [(m, n) for m in METHODS for n in (2, 4) if (m, n) != ("points", 4)]
)
def test_every_built_in_method(method, n_classes):
    X, y = mixed_table(100, n_classes)
    estimator = make_method(method, random_state=0, n_jobs=1)
    if "generations" in estimator.get_params():
        estimator.set_params(generations=1, population_size=4)
    new = mixed_table(100, n_classes, seed=1)[0]
    assert_reproduced(estimator.fit(X, y).model_, pd.concat([X, new]))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "learner", [name for name in LEARNERS if name not in ("level pairs", "cox", "timed trees")]
)
def test_every_learner_of_the_default_model(learner, n_classes):
    X, y = mixed_table(300, n_classes)
    estimator = evoforest.EvoForestClassifier(
        learners=[learner], generations=1, population_size=2, random_state=0, n_jobs=1
    )
    new = mixed_table(100, n_classes, seed=1)[0]
    assert_reproduced(estimator.fit(X, y).model_, pd.concat([X, new]))


def test_level_pairs():
    X, y = coded_table(1500)
    estimator = evoforest.EvoForestClassifier(learners=["level pairs"], generations=1, n_jobs=1)
    assert_reproduced(estimator.fit(X, y).model_, pd.concat([X, coded_table(200, seed=1)[0]]))


@pytest.mark.parametrize("name", ["DecomposedClassifier", "EVEnsembleClassifier"])
def test_the_estimators_that_have_no_method_name(name):
    X, y = mixed_table(100)
    assert_reproduced(getattr(evoforest, name)(random_state=0).fit(X, y).model_, X)


def test_leaves_shared_by_many_classes():
    X, y = mixed_table(400, 8)
    assert_reproduced(forest(X, y, min_samples_leaf=10), X)


@pytest.mark.parametrize("labels", [[3, 7], [False, True], [1.0, 2.0]])
def test_a_plain_matrix_with_values_that_single_precision_would_merge(labels):
    X = 1e9 + np.arange(40.0)[:, None] % 4
    model = forest(X, np.array(labels)[np.arange(40) % 2])
    assert_reproduced(model, X, {"numbers": X})
    assert list(run(to_onnx(model), {"numbers": X[:2]})[0]) == labels


def test_asinh_of_values_whose_squares_overflow():
    X = np.random.default_rng(0).normal(size=(20, 2)) * np.logspace(-9, 300, 20)[:, None]
    chain = steps.Chain((steps.Elementwise("asinh"), steps.Softmax()))
    assert_reproduced(replace(forest(X, np.arange(20) % 2), predictor=chain), X)


def test_raw_text_is_read_without_evoforest():
    X, y = mixed_table()
    X["ward"] = pd.Categorical([f"w{i}" for i in np.random.default_rng(0).geometric(0.3, len(X))])
    model = forest(X, y)
    assert any(feature.pooled for feature in model.schema.features)
    model = replace(model, schema=replace(model.schema, missing_marks=("-999", "refused")))
    X.loc[:20, "dose"], X["ward"] = -999, X["ward"].astype(str).mask(X.index < 20, "refused")
    X["site"] = ["LUNG", "skin", "NA", "bone", ""] * 30
    X["grade"] = ["1", "2.0", "nan"] * 50
    columns = {entry.key: json.loads(entry.value) for entry in to_onnx(model).metadata_props}
    assert columns["numbers"] == ["dose", "noise"] and columns["classes"] == ["a", "b", "c"]
    text = X[columns["text"]].astype(object).fillna("").to_numpy()
    assert_reproduced(model, X, {"numbers": X[columns["numbers"]].to_numpy(), "text": text})


def test_a_model_past_the_size_limit_is_refused(monkeypatch):
    model = forest(*mixed_table(400))
    monkeypatch.setattr(onnx_graph, "MAX_BYTES", to_onnx(model).ByteSize())
    with pytest.raises(InputError, match="too large for ONNX"):
        to_onnx(model)


def test_a_foreign_estimator_is_refused():
    with pytest.raises(InputError, match="pickle or skops"):
        to_onnx(replace(every_step_model(), predictor=Foreign(object(), 3)))


def test_constructed_columns_and_statistics_of_many_levels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(900, 2)), columns=["a", "b"])
    X["b"] *= X["a"] ** 4
    X["a"] = X["b"] * rng.lognormal(0, 0.1, len(X))
    codes = rng.integers([8, 8, 50], size=(len(X), 3))
    X[["drug", "ward", "diagnosis"]] = np.char.add("level ", codes.astype(str))
    y = 2 * (X["a"] > X["b"]) + (codes[:, 0] + codes[:, 1]) % 2
    X = X.mask(rng.random(X.shape) < 0.03)
    estimator = evoforest.EvoForestClassifier(
        learners=["boosting", "network"], generations=1, random_state=0, n_jobs=1
    )
    assert {"a / b", "drug & ward"} <= set(estimator.fit(X, y).constructed_columns_)
    X.loc[:4, "b"], X.loc[5:9, "ward"] = 0.0, "new"
    assert_reproduced(estimator.model_, X)
