import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeClassifier
from small_data import checkerboard

import evoforest
from evoforest import DecomposedClassifier, ForestClassifier, InputError

X, y = checkerboard()
TEST = checkerboard(seed=1)


@pytest.mark.parametrize("estimator", [None, LogisticRegression(), LinearSVC()], ids=str)
@pytest.mark.parametrize("vote", ["class", "subclass"])
def test_subclasses_let_a_linear_model_learn_a_checkerboard(estimator, vote):
    model = DecomposedClassifier(estimator, vote=vote, random_state=0)
    assert model.fit(X, y).score(*TEST) > 0.98
    assert adjusted_rand_score(2 * y + model.subclasses_, X.round() @ [1, 2]) == 1
    assert model.set_params(n_subclasses=1).fit(X, y).score(*TEST) < 0.8


def test_one_subclass_per_class_is_the_plain_classifier():
    model = DecomposedClassifier(LogisticRegression(), 1).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(LogisticRegression().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("wanted", "counts"), [(3, [3, 3]), ([1, 4], [1, 4]), ({"ill": 2}, [2, 1])]
)
def test_each_class_has_its_own_count(wanted, counts):
    model = DecomposedClassifier(n_subclasses=wanted).fit(X, np.where(y, "ill", "well"))
    assert model.n_subclasses_ == counts


@pytest.mark.parametrize("wanted", [0, 1.5, [2], {"sick": 2}], ids=str)
def test_wrong_counts_are_named(wanted):
    with pytest.raises(InputError, match="n_subclasses"):
        DecomposedClassifier(n_subclasses=wanted).fit(X, y)


def test_the_classifier_gets_numbers_without_gaps():
    frame = pd.DataFrame({"x": X[:, 0], "side": np.where(X[:, 1] > 0.5, "up", "down")})
    frame.loc[:3] = None
    assert DecomposedClassifier(KNeighborsClassifier()).fit(frame, y).score(frame, y) > 0.95


def test_weights_reach_the_end_of_a_pipeline_or_are_refused():
    pipeline, weights = make_pipeline(StandardScaler(), LogisticRegression()), 1 + 99 * y
    assert DecomposedClassifier(pipeline, 1).fit(X, y, sample_weight=weights).predict(X).all()
    with pytest.raises(InputError, match="KNeighborsClassifier cannot use sample_weight"):
        DecomposedClassifier(KNeighborsClassifier()).fit(X, y, sample_weight=weights)


def test_our_seed_reaches_an_unseeded_classifier_and_leaves_the_original_alone():
    tree, rows = ExtraTreeClassifier(), np.random.default_rng(0).random((200, 2))
    first, second = (DecomposedClassifier(tree, random_state=0).fit(X, y) for _ in range(2))
    assert (first.predict(rows) == second.predict(rows)).all()
    assert tree.random_state is None
    assert not hasattr(tree, "tree_")


def test_a_model_around_one_of_ours_can_be_saved(tmp_path):
    model = DecomposedClassifier(ForestClassifier(10)).fit(X, y)
    model.save(tmp_path / "model.evo")
    assert evoforest.load(tmp_path / "model.evo").score(*TEST) == model.score(*TEST) > 0.9


def test_something_that_is_no_classifier_is_named():
    with pytest.raises(InputError, match="Expected a scikit-learn classifier"):
        DecomposedClassifier(StandardScaler()).fit(X, y)
