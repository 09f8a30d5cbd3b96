"""Planted subclasses are found and described; tables without any yield none."""

import numpy as np
import pandas as pd
import pytest
from continuums import CONTINUUMS, arc, behind_markers, even
from planted import correlated_normal, three_subclasses, with_visits
from sklearn.metrics import adjusted_rand_score
from subclasses import PLANTED, UNSTRUCTURED, found

from evoforest import InputError, find_subclasses, follow_up


def test_three_planted_subclasses_are_found_in_9_of_10_seeds():
    counts = [found(PLANTED["150 per class, 10 features"], seed) for seed in range(10)]
    assert counts.count((1, 3)) >= 9


@pytest.mark.parametrize(
    "name", ["lognormal", "10% of cells missing", "100 patients per class, 5 visits"]
)
def test_they_are_found_in_awkward_tables(name):
    assert found(PLANTED[name], 0) == (1, 3)


@pytest.mark.parametrize("name", [name for name in UNSTRUCTURED if "2,000 per" not in name])
def test_none_is_claimed_without_structure(name):
    assert found(UNSTRUCTURED[name], 0) == (1, 1)


@pytest.mark.parametrize("name", CONTINUUMS)
def test_a_continuum_is_not_a_set_of_kinds(name):
    assert not find_subclasses(CONTINUUMS[name](np.random.default_rng(0), 200)).has_subclasses


@pytest.mark.parametrize(
    ("name", "n_rows"),
    [
        ("wave, much noise", 200),
        ("horseshoe, among other factors", 60),
        ("horseshoe, growing noise", 1000),
        ("helix", 40),
        ("passing markers, 150 of them", 40),
    ],
)
def test_the_valleys_that_a_noisy_curve_leaves_are_not_kinds(name, n_rows):
    tables = (CONTINUUMS[name](np.random.default_rng(seed), n_rows) for seed in range(12))
    assert sum(find_subclasses(X).has_subclasses for X in tables) <= 1


def test_a_curve_beside_a_kind_is_not_cut_up():
    random = np.random.default_rng(0)
    latent = np.column_stack([arc(0.75)(random, 300), np.zeros(300)])
    latent[:75] = [0, 0, 3.5]
    assert find_subclasses(behind_markers(random, latent, noise=0.4)).counts == {"all": 2}


@pytest.mark.parametrize("width", [1, 2, 10])
def test_a_wide_gap_is_found_among_few_patients(width):
    X = np.random.default_rng(0).normal(size=(30, width)) + 12 * (np.arange(30) % 2)[:, None]
    assert find_subclasses(X).counts == {"all": 2}


def test_a_gradient_is_named_by_its_markers_and_each_row_gets_a_place_on_it():
    random = np.random.default_rng(0)
    severity = random.random(200)
    X = pd.DataFrame(random.normal(size=(200, 5)), columns=["age", "bmi", "crp", "esr", "albumin"])
    X[["crp", "esr", "albumin"]] += severity[:, None] * [12, 9, -9]
    study = find_subclasses(X)
    (gradient,) = study.findings["all"].gradients
    assert np.sign(pd.Series(gradient.markers)).to_dict() == {"crp": 1, "esr": 1, "albumin": -1}
    assert "'all' varies along a gradient in crp, esr, against albumin." in study.verdict
    assert study.gradient.corr(pd.Series(severity)) > 0.95
    assert set(study.markers["feature"]) == set(X.columns)
    assert not find_subclasses(X[["age", "bmi"]]).findings["all"].gradients


def test_kinds_are_found_across_a_gradient_that_they_share():
    random = np.random.default_rng(0)
    X, kind = even(random, 300), random.random(300) < 0.5
    X[:, :2] += np.array([2, -2]) * kind[:, None]
    assert adjusted_rand_score(kind, find_subclasses(X).labels) > 0.95


def test_more_than_six_kinds_are_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(270, 12)) + 3 * random.normal(size=(9, 12)).repeat(30, axis=0)
    assert find_subclasses(X).counts == {"all": 9}


def test_neither_the_seed_nor_the_order_of_rows_nor_the_units_change_a_close_call():
    random = np.random.default_rng(0)
    X = pd.DataFrame(three_subclasses(random, 90, 6, 6, distance=4.0))
    first = find_subclasses(X, count=3)
    other = find_subclasses(X.sample(frac=1, random_state=0) * 1000, count=3, random_state=7)
    pd.testing.assert_frame_equal(first.evidence, other.evidence, atol=1e-6)
    assert first.labels.equals(other.labels.sort_index())


def test_one_mistyped_value_hides_nothing():
    X = three_subclasses(np.random.default_rng(0), 150, 10, 10)
    X[3, 2] = -1e6
    assert find_subclasses(X).counts == {"all": 3}


@pytest.mark.parametrize("seed", range(3))
def test_a_kind_is_not_halved_by_sex(seed):
    random = np.random.default_rng(seed)
    kind = np.repeat([0, 1, 2, 3], [50, 240, 120, 120])
    typical = np.hstack([np.eye(4)[kind][:, 1:]] * 2)
    X = np.column_stack([random.random((530, 6)) < 0.04 + 0.92 * typical, random.random(530) < 0.5])
    assert find_subclasses(X[kind > 0]).counts == {"all": 3}


def test_visits_are_recognised_by_their_identifier():
    random = np.random.default_rng(0)
    X, patients = with_visits(random, correlated_normal(random, 60, 12))
    frame = pd.DataFrame(X).add_prefix("x").assign(patient_id=patients)
    study = find_subclasses(frame, patients % 2)
    assert study.counts == {"0": 1, "1": 1}
    assert study.verdict.startswith("There is no evidence of real subclasses")
    assert "Training a forest on the best splits anyway" in study.verdict


@pytest.fixture(scope="module")
def kinds():
    """X, y and the true kind. One kind has high CRP, another high glucose and a mutation."""
    random = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2, 3], [100, 60, 40, 20])
    X = pd.DataFrame(random.normal(size=(220, 4)), columns=["age", "crp", "glucose", "bmi"])
    X["crp"] += 8 * (kind == 2)
    X["glucose"] += 8 * (kind == 3)
    X["kras"] = np.where(kind == 3, "mutant", "wild")
    X["rare"] = np.where(np.arange(220) == 219, "yes", "no")
    y = np.where(kind > 0, "<sick>", "well").astype(object)
    y[0] = None
    return X.set_axis(X.index[::-1] + 500), y, kind


def test_each_row_gets_its_subclass_under_its_own_index(kinds):
    X, y, kind = kinds
    labels = find_subclasses(X, y).labels
    assert labels.index.equals(X.index)
    assert pd.isna(labels.iloc[0])
    assert labels.iloc[1:].unique().tolist() == ["well", "<sick>:1", "<sick>:2", "<sick>:3"]
    assert adjusted_rand_score(kind[1:], labels.iloc[1:]) > 0.98


def test_subclasses_are_described_by_size_markers_and_recognition(kinds):
    study = find_subclasses(*kinds[:2], n_jobs=1)
    plain, inflamed, mutant = study.findings["<sick>"].subclasses
    assert [s.n_rows for s in (plain, inflamed, mutant)] == [60, 40, 20]
    assert inflamed.markers[0].name == "crp"
    assert inflamed.markers[0].inside - inflamed.markers[0].outside == pytest.approx(8, abs=0.5)
    assert {marker.name for marker in mutant.markers[:2]} == {"glucose", "kras=mutant"}
    # The plain kind looks like the controls.
    assert plain.recognised < 0.6 < 0.9 < inflamed.recognised
    assert min(s.stability for s in (plain, inflamed, mutant)) > 0.9
    assert "3 in '<sick>'" in repr(study)
    assert "<sick>" not in study._repr_html_()
    assert repr(find_subclasses(*kinds[:2], n_jobs=2)) == repr(study)


def test_a_level_that_few_patients_have_is_never_a_marker(kinds):
    X, y, _ = kinds
    X = X.assign(rare=np.where(np.arange(220) >= 216, "yes", "no"))
    subclasses = find_subclasses(X, y).findings["<sick>"].subclasses
    names = [marker.name for subclass in subclasses for marker in subclass.markers]
    assert "glucose" in names
    assert not any(name.startswith("rare") for name in names)


@pytest.mark.parametrize(
    ("X", "verdict"),
    [(np.arange(20.0)[:, None] ** 0.5, "No class has"), (np.ones((80, 2)), "no evidence")],
)
def test_small_or_constant_classes_are_not_split(X, verdict):
    study = find_subclasses(X, np.arange(len(X)) % 2)
    assert verdict in study.verdict
    assert set(study.labels) == {"0", "1"}


def test_the_evidence_covers_each_count_and_the_nearest_subclasses_nest():
    random = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [8, 0], [4, 30]], [70, 50, 30], axis=0)
    study = find_subclasses(random.normal(size=(150, 6)) + centres @ random.normal(size=(2, 6)))
    assert study.findings["all"].evidence["supported"].to_dict() == {
        count: count <= 3 for count in range(2, 7)
    }
    assert study.findings["all"].nesting == ("all:3", ("all:1", "all:2"))


def test_the_marker_table_holds_every_feature_with_its_means(kinds):
    X, y, _ = kinds
    study = find_subclasses(X, y)
    table = study.markers.query("subclass == '<sick>:2'").set_index("feature")
    assert set(table.index) == {"age", "crp", "glucose", "bmi", "kras=wild"}
    sick, inside = X[y == "<sick>"], study.labels[y == "<sick>"] == "<sick>:2"
    means = sick["crp"].groupby(inside).mean()
    expected = [means[True], means[False], (means[True] - means[False]) / sick["crp"].std(ddof=0)]
    assert table.loc["crp", ["inside", "outside", "effect"]].tolist() == pytest.approx(expected)


def test_a_forced_count_is_marked_and_judged(kinds):
    study = find_subclasses(even(np.random.default_rng(0), 120), count=4)
    assert study.labels.nunique() == 4
    assert study.findings["all"].conclusion == "4 subclasses (forced)"
    assert "4 in 'all' was forced, and the evidence does not support it" in study.verdict
    study = find_subclasses(*kinds[:2], count={"well": 2})
    assert study.counts == {"<sick>": 3, "well": 2}
    assert [found.forced for found in study.findings.values()] == [False, True]
    assert "evidence supports it" in find_subclasses(*kinds[:2], count=3).verdict
    assert find_subclasses(*kinds[:2], count=1).counts == {"<sick>": 1, "well": 1}


@pytest.mark.parametrize(
    ("count", "message"),
    [(0, "from 1 to 12"), (2.5, "whole"), (7, "leaves 5 patients"), ({"flu": 2}, "class 'flu'")],
)
def test_an_impossible_count_is_refused(count, message):
    with pytest.raises(InputError, match=message):
        find_subclasses(even(np.random.default_rng(0), 30), count=count)


@pytest.mark.parametrize(
    ("batch_effect", "kind_effect", "sentence"),
    [
        (4, 0, "are just the sites or batches"),
        (0, 4, "are not the sites"),
        (4, 4, "are partly the sites"),
    ],
)
def test_subclasses_that_are_sites_are_called_so(batch_effect, kind_effect, sentence):
    random = np.random.default_rng(0)
    site, kind = np.arange(240) % 2, random.random(240) < 0.5
    X = pd.DataFrame(random.normal(size=(240, 8))).add_prefix("x").assign(batch=site)
    X.iloc[:, :4] += batch_effect * site[:, None]
    X.iloc[:, 4:8] += kind_effect * kind[:, None]
    study = find_subclasses(X, sites=X["batch"])
    assert sentence in study.verdict
    assert "batch" not in set(study.markers["feature"])
    if batch_effect:
        assert study.findings["all"].sites.count_within == 1 + bool(kind_effect)


def test_a_patient_censored_before_the_horizon_is_in_neither_class():
    X = three_subclasses(np.random.default_rng(0), 300, 6, 6, distance=8.0)
    time, event = np.tile([2.0, 2.0, 9.0], 100), np.tile([1, 0, 0], 100)
    study = find_subclasses(X, follow_up(time, event, horizon=5))
    assert study.counts == {"no event": 3, "event": 3}
    assert study.labels.isna().tolist() == [False, True, False] * 100
