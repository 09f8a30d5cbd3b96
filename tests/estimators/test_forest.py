import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from evoforest import ForestClassifier, InputError, load

X, Y = load_iris(return_X_y=True)


def trees_of(model):
    return model.model_.predictor.steps[0].trees


@pytest.mark.parametrize(
    ("splitter", "peer"), [("best", RandomForestClassifier), ("random", ExtraTreesClassifier)]
)
@pytest.mark.parametrize("table", ["continuous", "digits"])
def test_it_is_scikit_learns_forest_up_to_chance(table, splitter, peer):
    X, y = make_classification(900, 12, n_informative=6, n_classes=3, random_state=0)
    if table == "digits":
        X, y = (part[:900] for part in load_digits(return_X_y=True))
    settings = {"n_estimators": 150, "bootstrap": True, "n_jobs": 1}
    theirs, again = (peer(random_state=seed, **settings).fit(X[:400], y[:400]) for seed in (0, 1))
    ours = ForestClassifier(splitter=splitter, random_state=0, **settings).fit(X[:400], y[:400])

    def distance(model):
        return np.square(model.predict_proba(X[400:]) - theirs.predict_proba(X[400:])).mean()

    assert distance(ours) < 1.25 * distance(again)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.02)
    sizes = [tree.tree_.node_count for tree in theirs.estimators_]
    assert trees_of(ours).node_counts.mean() == pytest.approx(np.mean(sizes), rel=0.04)


def test_out_of_bag_scores_cover_only_rows_that_were_out_of_bag():
    weights = np.arange(150.0) + 1
    model = ForestClassifier(1, oob_score=True, random_state=0).fit(X, Y, sample_weight=weights)
    was_out = ~np.isnan(model.oob_decision_function_).any(axis=1)
    assert 30 < was_out.sum() < 80
    assert (model.oob_decision_function_ == model.predict_proba(X))[was_out].all()
    assert model.oob_score_ == pytest.approx(model.score(X[was_out], Y[was_out], weights[was_out]))
    assert np.isnan(model.set_params(bootstrap=False).fit(X, Y).oob_score_)


def test_out_of_bag_scores_are_opt_in_and_change_no_tree():
    model = ForestClassifier(10, oob_score=True, random_state=0).fit(X, Y)
    before = model.predict_proba(X)
    assert (model.set_params(oob_score=False).fit(X, Y).predict_proba(X) == before).all()
    assert not hasattr(model, "oob_score_") and not hasattr(model, "oob_decision_function_")


def test_rare_cases_are_still_out_of_bag_under_balancing_weights():
    X, y = np.random.default_rng(0).normal(size=(200, 4)), np.arange(200) < 5
    model = ForestClassifier(50, class_weight="balanced", oob_score=True, random_state=0).fit(X, y)
    assert np.isfinite(model.oob_decision_function_).all()


@pytest.mark.parametrize("given", [True, False])
def test_patients_and_copied_rows_score_at_chance_out_of_bag(given):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(100), 3)
    X = rng.normal(size=(100, 20))[patients] + given * rng.normal(scale=0.01, size=(300, 20))
    model = ForestClassifier(100, oob_score=True, random_state=0)
    assert model.fit(X, patients % 2, groups=patients if given else None).oob_score_ < 0.65


def test_importances_follow_the_input_columns_and_survive_saving(tmp_path):
    rng = np.random.default_rng(0)
    site = rng.choice(["a", "b", "c"], 200)
    frame = pd.DataFrame({"same": 1.0, "noise": rng.normal(size=200), "site": site})
    model = ForestClassifier(30, oob_score=True, random_state=0).fit(frame, site == "b")
    assert model.feature_importances_ == pytest.approx([0, 0.1, 0.9], abs=0.1)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.feature_importances_ == model.feature_importances_).all()
    assert loaded.oob_score_ == model.oob_score_


def test_tree_votes_are_labels_and_add_up_to_the_probabilities():
    model = ForestClassifier(20, random_state=0).fit(X, np.array(["x", "y", "z"])[Y])
    shares = (model.tree_votes(X + 0.1)[..., None] == model.classes_).mean(axis=0)
    assert shares == pytest.approx(model.predict_proba(X + 0.1))


@pytest.mark.parametrize(
    ("rule", "count"),
    [("sqrt", 5), ("log2", 4), (0.5, 15), (1.0, 30), (1, 1), (99, 30), (None, 30)],
)
def test_max_features_rules(rule, count):
    model = ForestClassifier(1, max_features=rule).fit(*make_classification(40, 30, random_state=0))
    assert f"among {count} of 30 columns" in model.model_.details["summary"]


def test_limits_reach_the_trees():
    def largest(**limit):
        return trees_of(ForestClassifier(20, random_state=0, **limit).fit(X, Y)).node_counts.max()

    assert largest(max_depth=1) == 3
    assert largest(max_leaf_nodes=3) == 5
    assert largest(min_samples_leaf=76) == largest(max_samples=0.001) == 1


@pytest.mark.parametrize(
    "setting",
    [
        {"n_estimators": 0},
        {"max_features": 0},
        {"max_features": 1.5},
        {"max_features": "auto"},
        {"min_samples_leaf": 0.1},
        {"max_depth": 0},
        {"max_leaf_nodes": 1},
        {"splitter": "extra"},
        {"bootstrap": "no"},
        {"max_samples": 1},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ForestClassifier(**setting).fit(X, Y)
