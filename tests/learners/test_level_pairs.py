from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder
from small_data import coded_table, noisy

from evoforest import EvoForestClassifier, LogisticClassifier
from evoforest.learners.base import Candidate, Pace, TrainingSet
from evoforest.learners.level_pairs import LevelPairs
from evoforest.models.steps import Softmax
from evoforest.runtime.deadline import Deadline
from evoforest.tables.design.study import prepare

LEARNER, CANDIDATE = LevelPairs(), Candidate("level pairs", (("penalty", 0.2),), ())


def fitted(data):
    return LEARNER.fit(TrainingSet(data, 0, 1, Pace()), CANDIDATE, {}, 1.0, Deadline())


def test_it_is_ridge_regression_on_indicators_of_levels_and_pairs():
    X, y = coded_table(3000)
    X, y = X.loc[X.notna().all(axis=1), ["ward", "drug"]], y[X.notna().all(axis=1)]
    data = prepare(X, y, groups=False).dataset
    indicators = OneHotEncoder().fit_transform(X.assign(pair=X.ward + X.drug))
    # Each of the three terms adds to the penalty, and two classes share the log-odds.
    peer = LogisticRegression(C=2 / (3 * 0.2), tol=1e-8, max_iter=2000).fit(indicators, y)
    ours = Softmax().apply(fitted(data).apply(data.matrix))
    assert_allclose(ours, peer.predict_proba(indicators), atol=0.03)


def test_the_default_model_learns_what_only_pairs_tell():
    (X, y), new = coded_table(1500), coded_table(1500, seed=1)
    model = EvoForestClassifier(random_state=0, generations=1).fit(X, y)
    assert model.leaderboard_.groupby("learner").weight.sum()["level pairs"] > 0.2
    assert model.score(*new) > LogisticClassifier().fit(X, y).score(*new) + 0.03


def test_a_folds_own_labels_do_not_reach_its_scores():
    training = TrainingSet(prepare(*coded_table(1000)).dataset, 0, 1, Pace())
    scores, fold = (
        LEARNER.held_out(training, CANDIDATE, Deadline())["scores"],
        training.paced_folds == 0,
    )
    training.data = replace(training.data, labels=training.data.labels ^ fold)
    again = LEARNER.held_out(training, CANDIDATE, Deadline())["scores"]
    assert_array_equal(again[fold], scores[fold])
    assert (again[~fold] != scores[~fold]).any()


@pytest.mark.parametrize("visits", [1, 3])
def test_no_weight_describes_fewer_than_five_patients(visits):
    X, y = coded_table(500)
    patients = np.repeat(np.arange(500), visits)
    data = prepare(X.iloc[patients].reset_index(drop=True), y[patients], groups=patients).dataset
    codes = fitted(data).steps[0].apply(data.matrix)[:, :3].astype(int)
    assert (codes[:, 2] == 0).sum() > 50
    for column in codes.T:
        assert np.bincount(column[::visits])[1:].min() >= 5


def test_it_is_left_out_where_levels_are_few():
    assert LEARNER.suits(prepare(*coded_table(1000)).dataset)
    assert not LEARNER.suits(noisy())
