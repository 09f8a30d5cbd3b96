"""A reader with a solver tries to work out the counts that read "<5"."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, milp
from sklearn.dummy import DummyClassifier

from evoforest import evaluate, follow_up
from evoforest.report.parts.characteristics import characteristics
from evoforest.report.parts.sections import data_section
from evoforest.report.plots import plot_confusion
from evoforest.tables.design.study import prepare

LEVELS, CLASSES = ["i", "ii", "iii", "iv"], ["a", "b", "c"]


class Reader:
    """Knows that each figure is a sum of some cells of a table, and nothing else of them."""

    def __init__(self, truth):
        self.truth, self.facts, self.hidden = truth, [], []

    def _know(self, weights, low, high):
        assert low - 1e-9 <= (weights * self.truth).sum() <= high + 1e-9, "A figure is wrong."
        self.facts.append(LinearConstraint(np.ravel(weights).astype(float), low, high))

    def count(self, cells, shown):
        if shown in ("<5", None):
            self._know(cells, min((cells * self.truth).sum(), 1), 4)
        elif ends := [int(n) for n in re.findall(r"\d+", str(shown))]:
            self._know(cells, ends[0], ends[-1])
        if shown != "" and 0 < (cells * self.truth).sum() < 5:
            self.hidden.append(cells)

    def share(self, cells, among, shown):
        if ends := re.findall(r"[\d.]+", shown):
            half = 0.05 if "." in shown else 0.5
            self._know(100 * cells - (float(ends[0]) - half) * among, 0, np.inf)
            self._know(100 * cells - (float(ends[-1]) + half) * among, -np.inf, 0)

    def derived(self):
        """The small counts that no other table could have."""
        whole, nothing = np.ones(self.truth.size), np.zeros(self.truth.size)

        def can_be(cells, low, high):
            other = LinearConstraint(np.ravel(cells).astype(float), low, high)
            return milp(nothing, constraints=[*self.facts, other], integrality=whole).success

        values = [(cells, (cells * self.truth).sum()) for cells in self.hidden]
        return [n for cells, n in values if not can_be(cells, 0, n - 1) | can_be(cells, n + 1, 99)]


def read_page(seed):
    random = np.random.default_rng(seed)
    n_rows, n_levels, n_classes = random.integers((25, 2, 2), (90, 5, 4))
    shares = np.append(random.dirichlet(np.full(n_levels, 2)), random.choice([0, 0.03, 0.15]))
    level = random.choice([*LEVELS[:n_levels], ""], n_rows, p=shares / shares.sum())
    y = random.choice(CLASSES[:n_classes], n_rows, p=random.dirichlet(np.full(n_classes, 2)))
    y[:2] = "a", "b"
    X = pd.DataFrame({"stage": level, "age": random.normal(size=n_rows)})
    study = prepare(X, y, groups=False)
    levels, classes = np.meshgrid([*LEVELS, ""], CLASSES, indexing="ij")
    truth = pd.crosstab(level, y).reindex(index=[*LEVELS, ""], columns=CLASSES).fillna(0)
    reader, data = Reader(truth.to_numpy()), data_section(study, None)
    everyone = np.ones(levels.shape, dtype=bool)
    reader.count(everyone, n_rows)
    reader.count(~np.isin(levels, level) | ~np.isin(classes, y), 0)
    for row in data["classes"]:
        reader.count(classes == row["name"], str(row["rows"]))
        reader.share(classes == row["name"], everyone, row["share"])
    table, columns = characteristics(study, None), []
    for title, shown in table["outcomes"].items():
        own = np.isin(classes, title.split(" or "))
        if title.endswith("a rare one") or title == "All rows":
            own = everyone
        columns.append(own)
        reader.count(own, shown)
    named = study.schema.features[-1].levels
    for line in table["lines"]:
        if line.title.startswith("stage"):
            reader.count(levels == "", line.missing or 0)
        if line.is_level or " = " in line.title:
            name = line.title.split(" = ")[-1]
            own = ~np.isin(levels, [*named, ""]) if name == "other" else levels == name
            for column, (count, share) in zip(columns, line.cells, strict=True):
                reader.count(own & column, count)
                reader.share(own & column, (levels != "") & column, share)
    return reader


def test_no_small_count_follows_from_the_totals_and_percentages_of_a_page():
    readers = [read_page(seed) for seed in range(60)]
    assert sum(len(reader.hidden) for reader in readers) > 100
    assert [reader.derived() for reader in readers] == [[]] * 60


def test_the_reader_does_derive_a_count_that_is_only_blanked():
    reader = Reader(np.array([40, 3]))
    for cells, shown in ([1, 1], 43), ([1, 0], 40), ([0, 1], "<5"):
        reader.count(np.array(cells), shown)
    assert reader.derived() == [3]


def scored(y, classes, **roles):
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    model = DummyClassifier().fit(X[: len(classes)], classes)
    return evaluate(model, X, y, False, importance=False, baselines=False, **roles)


def without_scores(summary):
    counts = {key: summary[key] for key in ("counts", "follow_up", "majority_rate")}
    counts["patients"] = (summary["sample_size"] or {}).get("patients")
    counts["classes"] = [(c["rows"], c["groups"]) for c in summary["per_class"].values()]
    return counts | {role: [p["rows"] for p in summary[role]] for role in ("sites", "subgroups")}


@pytest.mark.parametrize("rare", ["class", "third class", "site", "censoring", "competing event"])
def test_stored_counts_are_the_same_whether_one_patient_is_rare_or_four(rare):
    def stored(n_rare):
        is_rare, y = np.arange(70) < n_rare, (np.arange(70) >= 50).astype(int)
        if rare == "class":
            return scored(is_rare.astype(int), [0, 1])
        if rare == "third class":
            return scored(np.where(is_rare, 2, y), [0, 1, 2])
        if rare == "site":
            site = np.where(is_rare, "C", np.where(abs(np.arange(70) - 50) < 9, "A", "B"))
            return scored(y, [0, 1], sites=site, by=site)
        status = np.where(is_rare, 2 * (rare != "censoring"), y)
        return scored(follow_up(np.where(is_rare | y, 1, 9), status, 5), [0, 1])

    first, *others = (without_scores(stored(n).to_dict()) for n in range(1, 5))
    assert others == [first] * 3


def test_a_confusion_matrix_with_a_small_cell_claims_no_hidden_count():
    class Nearly(DummyClassifier):
        def predict(self, X):
            return (X[:, 0] > 0).astype(int)

    y, X = np.repeat([0, 1], 50), np.linspace(-1, 1, 100)[:, None]
    for n_wrong, texts in (2, ["100%", "0%", "4%", "96%"]), (6, ["50", "0", "6", "44"]):
        model, moved = Nearly().fit(X, y), X - X[49 + n_wrong]
        result = evaluate(model, moved, y, False, importance=False, baselines=False)
        assert [text.get_text() for text in plot_confusion(result).texts] == texts
