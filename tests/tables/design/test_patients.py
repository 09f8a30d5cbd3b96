"""Who is one patient: by identifier, by likeness, and rows that are nobody."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine, make_blobs
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from small_data import coded_table

from evoforest.tables.columns.schema import Ignored
from evoforest.tables.design.folds import assign_folds
from evoforest.tables.design.repeats.neighbours import nearest
from evoforest.tables.design.study import prepare, prepare_cohort
from evoforest.wording import public_text


def visits(seed=0, patients=50, each=4, columns=6, noise=0.1):
    """Noise with one label per patient, and each row's patient and visit."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(patients), each)
    X = random.normal(size=(patients, columns))[who] + noise * random.normal(
        size=(len(who), columns)
    )
    y = random.permutation(np.arange(patients) % 2)[who]
    visit = np.arange(len(who)) - who.searchsorted(who)
    return pd.DataFrame(X.round(2)).add_prefix("m"), y, who, visit


def features(study):
    return {feature.name for feature in study.schema.features}


def same_groups(study, who):
    return study.dataset.groups.tolist() == pd.factorize(who)[0].tolist()


STYLES = {
    "patient_id": lambda p, v: 7 * p,
    "chart_no": lambda p, v: 104_729 * (p + 3) % 899_981 + 100_000,
    "RID": lambda p, v: 37 * p % 991,
    "Fallnummer": lambda p, v: 104_729 * (p + 3) % 899_981 + 100_000,
    "tube": lambda p, v: f"{104_729 * (p + 3) % 899_981:x}z",
    "who": lambda p, v: f"K{p:04}",
    "subject": lambda p, v: [f"{p + 1:05}", f"{p + 1}", f" {p + 1}.0", f"P-{p + 1}"][v % 4],
    "Patient": lambda p, v: [f"AB-{p:03}", f"ab{p}", f"Ab {p}", f"AB_{p}"][v % 4],
    "nhs_number": lambda p, v: f"943 476 {p:04}" if v % 2 else f"943476{p:04}",
    "sample_id": lambda p, v: f"S{p}_visit{v}",
    "specimen": lambda p, v: f"{p + 100}{'abcdef'[v]}",
    "barcode": lambda p, v: f"TCGA-A{p % 7}-{1000 + p}-0{v}A-11R",
    "scan": lambda p, v: f"wk{4 * v}/P{p}",
    "record_id": lambda p, v: 100 * (p + 500) + v,
    "PatNr": lambda p, v: np.nan if v else p + 101,
    "participant": lambda p, v: '"' if v else f"Z{p}",
}


def identifier(name, who, visit):
    return {name: list(map(STYLES[name], who, visit))}


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize("set_aside", [False, True])
def test_an_identifier_groups_rows_that_likeness_alone_would_not(name, set_aside):
    X, y, who, visit = visits(noise=3)
    aside = [Ignored(name, 0, "excluded", "named by --ignore")] * set_aside
    study = prepare(X.assign(**identifier(name, who, visit)), y, set_aside=aside)
    assert same_groups(study, who)
    assert features(study) == set(X)
    assert repr(name) in study.notes[-1] and "--groups none" in study.notes[-1]


@pytest.mark.parametrize("seed", range(4))
def test_noise_with_repeated_patients_scores_at_chance(seed):
    random, scores = np.random.default_rng(seed), []
    for trial in range(10):
        each, columns = random.integers(2, 7, 70), random.integers(4, 30)
        X, y, who, visit = visits([seed, trial], 70, each, columns, random.uniform(0.02, 0.25))
        name = random.choice(list(STYLES)) if trial % 2 else None
        X = X.assign(**identifier(name, who, visit)) if name else X
        order = (
            np.arange(len(y)) if name in ("PatNr", "participant") else random.permutation(len(y))
        )
        data = prepare(X.iloc[order], y[order]).dataset
        folds, risks = assign_folds(data.labels, data.groups, 5, seed), np.zeros(len(y))
        for test in (folds == fold for fold in range(5)):
            memoriser = KNeighborsClassifier(1).fit(data.matrix[~test], data.labels[~test])
            risks[test] = memoriser.predict(data.matrix[test])
        scores.append(roc_auc_score(data.labels, risks))
    assert abs(np.mean(scores) - 0.5) < 0.07 and max(scores) < 0.72


def test_an_unknown_identifier_is_found_when_the_cases_were_numbered_first():
    X, _, who, _ = visits(noise=3)
    study = prepare(X.assign(zq=who + 1), who < 20)
    assert same_groups(study, who) and features(study) == set(X)


def test_given_groups_are_filled_down_past_a_row_without_a_label():
    X, y, who, visit = visits(noise=3)
    labels = np.where((visit == 0) & (who % 2 == 1), np.nan, y)
    study = prepare(X, labels, groups=np.where(visit == 0, who, np.nan))
    assert same_groups(study, who[study.rows])


def test_a_few_missing_identifiers_are_not_filled_down():
    X, y, who, _ = visits(patients=200, each=1)
    assert prepare(X.assign(patient_id=np.where(who % 7 == 3, np.nan, 3 * who)), y).notes == ()


def test_a_second_number_for_each_patient_is_no_feature_but_a_measurement_is():
    X, y, who, visit = visits()
    X = X.assign(birth_weight=2500 + 37 * who, lipid=1 + who / 7, patient_id=who)
    study = prepare(X.assign(**identifier("Fallnummer", who, visit)), y)
    assert features(study) == set(X) - {"patient_id"}


def test_a_new_cohort_is_grouped_by_the_column_that_training_found():
    (X, y, who, visit), (new, y_new, *_) = visits(), visits(1, noise=3)
    column = identifier("RID", who, visit)
    trained = prepare(X.assign(**column), y)
    assert same_groups(
        prepare_cohort(trained.schema, trained.classes, 1, new.assign(**column), y_new), who
    )


@pytest.mark.parametrize("code", ["I{}", "B{}", "ST{}", "chr{}"])
@pytest.mark.parametrize("purity", [0.9, 1])
def test_a_code_that_predicts_the_label_is_a_feature(code, purity):
    random = np.random.default_rng(0)
    level = random.integers(1, 31, 300)
    y = (level % 3 == 0) ^ (random.random(300) > purity)
    X = pd.DataFrame({"dx": [code.format(n) for n in level], "age": random.integers(20, 90, 300)})
    study = prepare(X, y)
    assert (features(study), study.dataset.n_groups) == ({"dx", "age"}, 300)


@pytest.mark.parametrize("name", ["first_name", "home_town", "ward_id"])
def test_a_value_that_strangers_share_groups_nobody(name):
    X, y, who, _ = visits(patients=120, each=1)
    cells = [f"Ka{chr(97 + n % 8)}{chr(97 + n % 5)}a" for n in who]
    assert prepare(X.assign(**{name: cells}), y).dataset.n_groups == 120


def test_a_first_name_that_tells_the_sex_and_a_state_whose_people_are_alike_group_nobody():
    X, _, state, _ = visits(each=3, noise=1)
    random = np.random.default_rng(0)
    first = random.integers(0, 50, len(X))
    words = np.array([f"Ka{chr(97 + n % 8)}{chr(97 + n // 8)}a" for n in range(50)])
    X = X.assign(first_name=words[first], state=words[state])
    assert prepare(X, first % 2).dataset.n_groups == len(X)


def test_a_batch_in_a_sample_name_is_no_patient():
    X, y, who, _ = visits(patients=240, each=1)
    X = X.assign(sample_id=[f"B{n // 12}-{n % 12}" for n in who], m0=X["m0"] + who // 12 % 2)
    assert prepare(X, y).dataset.n_groups == 240


@pytest.mark.parametrize("role", ["site", "period", "weights", "follow-up"])
def test_a_column_with_another_role_groups_nobody(role):
    X, y, who, _ = visits(patients=200, each=1)
    aside = [Ignored("subject_id", 0, role, role)]
    assert prepare(X.assign(subject_id=who // 4), y, set_aside=aside).dataset.n_groups == 200


def test_a_column_declared_nominal_stays_a_feature():
    X, y, who, _ = visits(patients=20, each=8, noise=3)
    study = prepare(X.assign(strain=pd.Categorical([f"K{n:03}" for n in who])), y)
    assert "identifier" not in [column.role for column in study.schema.ignored]


def test_groups_false_overrules_every_rule():
    X, y, who, _ = visits()
    study = prepare(X.assign(patient_id=who), y, groups=False)
    assert (study.dataset.n_groups, study.notes) == (len(y), ())


@pytest.mark.parametrize(
    ("patients", "each", "columns"), [(50, 4, 12), (25, 12, 10), (30, 2, 400), (2000, 3, 12)]
)
def test_alike_rows_are_found_without_an_identifier_in_any_order_of_columns(
    patients, each, columns
):
    X, y, who, _ = visits(0, patients, each, columns)
    order = np.random.default_rng(0).permutation(len(y))
    X, y, who = X.to_numpy()[order], y[order], who[order]
    study = prepare(X, y)
    split = pd.Series(study.dataset.groups).groupby(who).nunique() > 1
    assert split.mean() < 0.01 and study.dataset.n_groups > 0.97 * patients
    assert same_groups(prepare(X[:, ::-1], y), study.dataset.groups)


def test_visits_that_repeat_only_their_baseline_values_are_found():
    X, y, who, _ = visits(noise=5)
    random = np.random.default_rng(0)
    X[["age", "height", "weight"]] = random.integers(40, 100, (50, 3))[who]
    order = random.permutation(len(y))
    study = prepare(X.iloc[order], y[order])
    assert same_groups(study, who[order]) and features(study) == set(X)


def test_one_exact_value_for_each_patient_is_found_among_many_coarse_ones():
    random, (_, y, who, _) = np.random.default_rng(0), visits(patients=150)
    X = np.column_stack([random.uniform(20, 80, 150)[who], random.integers(0, 6, (len(y), 25))])
    order = random.permutation(len(y))
    assert same_groups(prepare(X[order], y[order]), who[order])


def test_weakly_alike_visits_are_found_by_their_order_in_the_file():
    X, y, who, _ = visits(columns=8, noise=1)
    assert (pd.Series(prepare(X, y).dataset.groups).groupby(who).nunique() == 1).all()


def test_copies_are_found_behind_a_shuffled_row_number():
    X, y, who, _ = visits(each=np.arange(50) % 5 + 1, noise=0)
    order = np.random.default_rng(0).permutation(len(y))
    study = prepare(X.assign(n=np.arange(len(y)) + 1).iloc[order], y[order])
    assert same_groups(study, who[order]) and "n" not in features(study)


def test_a_few_copies_are_not_counted_in_public():
    X, y, *_ = visits(patients=100, each=1)
    rows = np.r_[:100, np.flatnonzero(y)[:3]]
    (note,) = prepare(X.iloc[rows], y[rows]).notes
    assert note.startswith("3 rows") and public_text(note).startswith("<5 rows")


def smote(real, count, random):
    near = NearestNeighbors(n_neighbors=5).fit(real).kneighbors()[1]
    first = random.integers(0, len(real), count)
    second = near[first, random.integers(0, 5, count)]
    return real[first] + random.random((count, 1)) * (real[second] - real[first])


@pytest.mark.parametrize("form", ["plain", "rounded", "whole", "nominal", "both classes"])
def test_interpolated_rows_are_counted_and_left_out(form):
    random = np.random.default_rng(0)
    real, y = random.normal(size=(200, 6)) * [1, 1, 2, 5, 20, 100], np.arange(200) < 40
    made = [(smote(real[y], 120, random), True)]
    made += [(smote(real[~y], 150, random), False)] * (form == "both classes")
    X = np.vstack([real, *(rows for rows, _ in made)])
    y = np.concatenate([y, *([label] * len(rows) for rows, label in made)])
    X = pd.DataFrame({"rounded": X.round(2), "whole": (30 * X).astype(int)}.get(form, X))
    if form == "nominal":
        X = X.assign(sex=random.choice(["f", "m"], len(y)), stage=random.integers(1, 5, len(y)))
    order = random.permutation(len(y))
    study = prepare(X.rename(columns=str).iloc[order], y[order])
    assert len(np.setxor1d(order[study.rows], np.arange(200))) <= 8
    assert f"Left out {len(y) - len(study.rows)} rows made by interpolation" in study.notes[0]


def ordinary_tables():
    for load in load_breast_cancer, load_digits, load_iris, load_wine:
        yield load(return_X_y=True)
    random = np.random.default_rng(0)
    X, cluster = make_blobs(600, 5, centers=8, random_state=0)
    yield X, cluster % 2
    plane = random.random((600, 2))
    yield plane, (4 * plane).astype(int).sum(axis=1) % 2
    yield np.outer(random.normal(size=300), [1, 2.54, 10, -3]), np.arange(300) % 2
    grid = np.indices((5, 5, 5, 5)).reshape(4, -1).T
    yield grid, grid[:, 0] * grid[:, 1] > grid[:, 2] * grid[:, 3]
    kind = np.repeat([0, 1, 2, 3], [50, 240, 120, 120])
    yield random.random((530, 6)) < 0.04 + 0.92 * np.tile(np.eye(4)[kind, 1:], 2), kind > 0
    for n_rows in 40, 150, 600, 5000:
        age = random.integers(20, 90, n_rows)
        X = np.column_stack([age, 2024 - age, random.integers(0, 2, (n_rows, 6))])
        yield X, age + 20 * X[:, 2] > 60
        yield random.integers(0, 30, (n_rows, 4)), np.arange(n_rows) % 2


def test_ordinary_tables_raise_no_alarm():
    assert [prepare(X, y).notes for X, y in ordinary_tables()] == [()] * 17


def test_neighbours_agree_with_a_full_search():
    points = np.rint(1000 * visits(0, 1500, 3)[0].to_numpy())
    exact = NearestNeighbors(n_neighbors=2).fit(points).kneighbors()[0] ** 2
    assert np.isclose(nearest(points, 2)[1], exact).mean() > 0.99
    exact = NearestNeighbors(n_neighbors=2).fit(points[:900]).kneighbors()[0] ** 2
    np.testing.assert_allclose(nearest(points[:900], 2)[1], exact)


def shuffled_groups(X, y, seed=0):
    """The groups that are found once the rows are shuffled, in the rows' first order."""
    order = np.random.default_rng(seed).permutation(len(y))
    return prepare(X.iloc[order], y[order]).dataset.groups[np.argsort(order)]


def share_parted(groups, who):
    return (pd.Series(groups).groupby(who).nunique() > 1).mean()


BASELINES = {
    "litter and birth weight": lambda draw, visit: {
        "litter": draw(20), "birth_weight": draw(40) / 10, "feed": draw(3), "week": visit,
    },
    "age and sex": lambda draw, visit: {"age": 20 + draw(60), "sex": draw(2), "arm": draw(2)},
    "age at each visit": lambda draw, visit: {
        "age": 20 + draw(60) + visit, "year": 2010 + visit, "sex": draw(2), "school": draw(4),
    },
}  # fmt: skip


@pytest.mark.parametrize("kind", BASELINES)
@pytest.mark.parametrize("signal", [False, True])
def test_visits_that_share_only_coarse_values_are_found(kind, signal):
    X, y, who, visit = visits(patients=90, each=6, noise=5)
    random = np.random.default_rng(1)
    X = X.assign(**BASELINES[kind](lambda count: random.integers(0, count, 90)[who], visit))
    groups = shuffled_groups(X.assign(m0=X["m0"] + 6 * y * signal), y)
    assert share_parted(groups, who) == 0 and groups.max() > 60


@pytest.mark.parametrize(("steady", "free", "noise"), [(14, 0, 0.6), (4, 10, 0.2)])
def test_weakly_alike_visits_leak_little_in_any_order(steady, free, noise):
    leaks = []
    for seed in range(4):
        X, y, who, _ = visits(seed, 90, 4, steady, noise)
        varying = np.random.default_rng([seed, 1]).normal(size=(len(y), free))
        groups = shuffled_groups(X.join(pd.DataFrame(varying).add_prefix("v")), y)
        others = NearestNeighbors(n_neighbors=40).fit(X).kneighbors()[1]
        outside = others[np.arange(len(y)), (groups[others] != groups[:, None]).argmax(axis=1)]
        leaks.append((who[outside] == who).mean())
    assert max(leaks) < 0.3


def test_a_patient_who_drifts_from_visit_to_visit_stays_whole():
    X, y, who, visit = visits(patients=40, each=16, columns=8, noise=0.02)
    X += np.random.default_rng(1).normal(size=(40, 8))[who] * visit[:, None] / 10
    assert share_parted(shuffled_groups(X, y), who) < 0.2


def coarse_tables():
    random = np.random.default_rng(0)
    grid = np.indices((3, 3, 2, 3, 4, 2)).reshape(6, -1).T
    for X in grid, grid[random.integers(0, len(grid), 1000)]:
        yield X, (X[:, 0] == X[:, 1]) | (X[:, 4] == 0)
        yield X, X[:, :4].sum(axis=1) % 2
    for n_rows, n_columns in [(200, 8), (400, 12), (1500, 4), (1500, 9)] * 2:
        kind = random.integers(0, 5, n_rows)
        bounds = random.dirichlet([0.5] * 3, (5, n_columns)).cumsum(axis=2)[kind]
        yield (random.random((n_rows, n_columns, 1)) > bounds).sum(axis=2), kind % 2


def test_strangers_who_coincide_in_coarse_tables_are_not_grouped():
    for X, y in coarse_tables():
        for table in X, pd.DataFrame(X).add_prefix("q").astype("category"):
            assert prepare(table, y).dataset.n_groups == len(y)


def test_classes_in_thin_sheets_or_on_a_chequerboard_are_not_grouped():
    random = np.random.default_rng(0)
    y = np.arange(400) % 2
    sheets = random.normal(size=(400, 1)) * 8 + random.normal(size=(400, 5)) / 2
    board = random.random((1000, 4))
    assert prepare(sheets + np.outer(y, [1, -1, 0, 0, 0]), y).notes == ()
    assert prepare(board, (5 * board[:, :2]).astype(int).sum(axis=1) % 2).notes == ()


@pytest.mark.parametrize("rounding", [np.rint, np.trunc])
@pytest.mark.parametrize(
    ("columns", "spread", "shuffle"), [(2, 12, False), (3, 4, False), (4, 10, True), (9, 2, True)]
)
def test_interpolated_rows_are_found_among_few_whole_numbers(columns, spread, shuffle, rounding):
    random = np.random.default_rng(0)
    real, y = np.rint(random.normal(60, spread, (300, columns))), random.random(300) < 0.15
    count = len(y) - 2 * y.sum()
    X, labels = rounding(np.vstack([real, smote(real[y], count, random)])), np.r_[y, [True] * count]
    order = random.permutation(len(X)) if shuffle else np.arange(len(X))
    kept = order[prepare(X[order], labels[order]).rows]
    # Rounding makes some rows equal to a parent, and then either may stay.
    stayed, wanted = set(map(tuple, X[kept])), set(map(tuple, real))
    assert len(stayed ^ wanted) <= count / 8 * shuffle and abs(len(kept) - 300) <= 10 * shuffle


@pytest.mark.parametrize("seed", range(3))
def test_a_study_that_recruited_cases_until_the_classes_were_even_loses_no_row(seed):
    random = np.random.default_rng(seed)
    y = random.random(200) < 0.2
    y = np.r_[y, [True] * (200 - 2 * y.sum())]
    # The cases are much more alike than the controls, and most of their counts are 0.
    counts = random.poisson(np.where(y, 0.7, 5)[:, None], (len(y), 6))
    for X in counts, np.rint(random.normal(60, np.where(y, 4, 10)[:, None], (len(y), 3))):
        assert len(prepare(X, y).rows) == len(y)


def test_strangers_who_share_two_related_codes_are_not_grouped():
    X, y = coded_table(2000)
    known = X.notna().all(axis=1)
    assert prepare(X.loc[known, ["ward", "drug"]], y[known]).dataset.n_groups == known.sum()


def test_the_points_of_a_design_are_not_taken_for_smotes_rows():
    """One class fills a corner of a grid, and the other is drawn from the rest."""
    rng = np.random.default_rng(0)
    grid = pd.DataFrame(np.ndindex(40, 15), columns=["quarter", "delay"])
    grid = grid.assign(year=grid.quarter // 4, season=grid.quarter % 4, days=91 * grid.delay)
    late = grid.quarter + grid.delay >= 40
    rows = np.sort([*np.flatnonzero(late), *rng.choice(np.flatnonzero(~late), late.sum(), False)])
    assert prepare(grid.iloc[rows], late.iloc[rows]).dataset.n_rows == len(rows)


@pytest.mark.parametrize("seed", range(3))
def test_many_classes_of_several_kinds_each_are_not_grouped(seed):
    random = np.random.default_rng(seed)
    kinds = random.integers(25 * 12, size=2000)
    centres = 0.7 * random.normal(size=(25, 12))[np.arange(300) % 25] + random.normal(
        size=(300, 12)
    )
    X = centres[kinds] + 0.7 * random.normal(size=(2000, 12))
    assert prepare(X, kinds % 25).dataset.n_groups == 2000
