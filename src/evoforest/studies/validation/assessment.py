"""The result of scoring a model on rows that it has not seen."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from evoforest.arrays import Array, Floats, Ints
from evoforest.runtime.parallel import single_threaded_blas
from evoforest.studies.row_results import prediction_columns
from evoforest.studies.validation import verdict
from evoforest.studies.validation.counts import (
    Count,
    added,
    count_patients,
    count_rows,
    outcome_codes,
)
from evoforest.studies.validation.held_out import Outcomes, Predicted
from evoforest.studies.validation.intervals import UNDETERMINED
from evoforest.studies.validation.metrics import Scores, measure, stands_for_other_sites
from evoforest.studies.validation.parts import new_site_ranges, part_scores, site_alone
from evoforest.studies.validation.sample_size import sample_size
from evoforest.studies.validation.verdict import Interval, Summary
from evoforest.tables.design.partitions import Partition
from evoforest.tables.design.study import Study
from evoforest.wording import SMALLEST_GROUP, public_text

_COMPARED = ("accuracy", "balanced_accuracy", "roc_auc", "average_precision", "brier", "log_loss")


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """Held-out predictions with their scores. `print` it for a summary.

    This object holds a prediction for every row. `to_dict` holds none, and is what a model stores.
    """

    method: str
    """The name of the assessed estimator's class."""
    study: Study
    scored: Ints
    """The position in the study's dataset of each prediction. With repeats a row has several."""
    fold_of: Ints | None
    """Each row's outer fold; None when an already fitted model was scored."""
    predicted: dict[str, Predicted]
    """Under "estimate" the model's, under "baseline" the forest's, and under "logistic"."""
    importance: pd.DataFrame | None
    """Held-out permutation importance by feature, most important first."""
    n_folds: int
    """How many outer folds were planned; 0 for an already fitted model."""
    evolved: bool
    seed: int
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """Likely leaks of the label, or a new cohort's shifted columns."""
    held_out: str | None = None
    """What each outer fold held out: "folds" of patients, "sites", "periods", or "given" rows."""
    repeats: int = 1
    findings: Sequence[tuple[Ints, Any]] = ()
    """Per fold, its test rows in the study's dataset and what its model had to report of them."""
    stability: dict[str, float] | None = None
    """How far one patient's risk moves between the folds' models."""
    threshold: float | None = None
    """The risk above which the user's own model names the event, if that was moved."""

    @property
    def classes(self) -> Array:
        return self.study.classes

    @property
    def rows(self) -> Ints:
        """The position in the input of each prediction's row."""
        return self.study.rows[self.scored]

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes.of(self.study, self.scored)

    @cached_property
    def first(self) -> Ints:
        """The position of each scored row's first prediction, for counting rows once."""
        return np.unique(self.scored, return_index=True)[1]

    @property
    def probabilities(self) -> Floats:
        return self.predicted["estimate"].probabilities

    @property
    def decisions(self) -> Ints:
        return self.predicted["estimate"].decisions

    @property
    def class_names(self) -> list[str]:
        return [str(label) for label in self.classes]

    @property
    def estimate(self) -> dict[str, Interval]:
        """Each score as `{"value", "low", "high"}`."""
        return deepcopy(self._summary["estimate"])

    @property
    def baseline(self) -> dict[str, Interval] | None:
        """The same for a default forest on the same folds."""
        return deepcopy(self._summary["baseline"])

    @property
    def sites(self) -> list[dict[str, Any]]:
        """Each site as `{"name", "rows", "estimate"}`. So are `periods` and `subgroups`."""
        return deepcopy(self._summary["sites"])

    @property
    def periods(self) -> list[dict[str, Any]]:
        return deepcopy(self._summary["periods"])

    @property
    def subgroups(self) -> list[dict[str, Any]]:
        return deepcopy(self._summary["subgroups"])

    @property
    def verdict(self) -> str:
        return " ".join(verdict.verdict(self._summary))

    @property
    def predictions(self) -> pd.DataFrame:
        """Each scored row's input position, fold, label, prediction and probabilities."""
        known = {
            "row": self.rows,
            **({} if self.fold_of is None else {"fold": self.fold_of}),
            "actual": pd.Series(self.classes[self.outcomes.labels]).where(
                self.outcomes.weights > 0
            ),
        }
        predicted = prediction_columns(self.classes, self.decisions, self.probabilities)
        # Labels keep their own type here, so that they compare equal with `actual`.
        return pd.DataFrame(known).join(predicted.assign(prediction=self.classes[self.decisions]))

    def to_dict(self) -> dict[str, Any]:
        """Every score and count as JSON data, without any row."""
        return deepcopy(self._summary) | {"verdict": self.verdict}

    def __repr__(self) -> str:
        return verdict.summary_text(self._summary)

    def _repr_html_(self) -> str:
        header, *rows = verdict.score_rows(self._summary)
        table = pd.DataFrame(rows, columns=header).to_html(index=False, border=0)
        sentences = "".join(f"<p>{escape(line)}</p>" for line in verdict.verdict(self._summary))
        return f"<div><p><b>{escape(verdict.design(self._summary))}</b></p>{table}{sentences}</div>"

    @cached_property
    def _summary(self) -> Summary:
        outcomes, names = self.outcomes, self.class_names
        with single_threaded_blas():
            scores = {role: measure(outcomes, p, self.seed) for role, p in self.predicted.items()}
            parts = self._parts(scores["estimate"])
        own = scores["estimate"]
        # Baselines are always cross-validated, even beside a model that was fitted elsewhere.
        refitted = dict.fromkeys(scores, True) | {"estimate": self.n_folds > 0}
        tables = {
            role: {
                name: e.to_dict()
                for name, e in score.estimates(cross_validated=refitted[role]).items()
            }
            for role, score in scores.items()
        }
        per_class = dict(zip(names, self._per_class(own), strict=True))
        event = None if outcomes.positive is None else names[outcomes.positive]
        events = {} if event is None else per_class[event]
        weight_of_class = np.bincount(outcomes.labels, outcomes.weights)
        return {
            **{role: tables.get(role) for role in ("estimate", "baseline", "logistic")},
            "differences": {
                role: _differences(own, other) for role, other in scores.items() if other is not own
            },
            "per_class": per_class,
            "majority_rate": float(weight_of_class.max() / weight_of_class.sum())
            if isinstance(per_class[names[weight_of_class.argmax()]]["rows"], int)
            else None,
            "counts": {
                "rows": len(self.first),
                "groups": outcomes.count_groups(),
                "events": events.get("rows"),
                "event_groups": events.get("groups"),
            },
            **parts,
            "follow_up": self._follow_up(),
            "unlabelled": _shown(self.study.n_unlabelled),
            "threshold": self.threshold,
            "sample_size": None
            if self.held_out == "update"
            else sample_size(
                self.study, outcomes, tables["estimate"]["roc_auc"], developed=self.n_folds > 0
            ),
            "stability": self.stability,
            "held_out": self.held_out,
            "repeats": self.repeats,
            "classes": names,
            "positive": event,
            "method": self.method,
            "evolved": self.evolved,
            "decision_moved": self._decision_moved(),
            "folds": self.n_folds,
            "seed": self.seed,
            "notes": list(map(public_text, self.notes)),
            "warnings": list(map(public_text, self.warnings)),
        }

    def _parts(self, own: Scores) -> dict[str, Any]:
        """The scores by site, period and subgroup, and what follows from the sites'."""
        study, outcomes = self.study, self.outcomes

        def scores(partition: Partition | None, role: str) -> list[dict[str, Any]]:
            if partition is None:
                return []
            # A part that was held out whole is scored by one model, like a new cohort.
            several_models = self.n_folds > 0 and self.held_out != role
            return part_scores(
                outcomes, self.predicted["estimate"], partition.take(self.scored), self.first,
                self.seed, cross_validated=several_models,
            )  # fmt: skip

        sites, across = scores(study.sites, "sites"), None
        if outcomes.sites is not None:
            here = replace(own.overall["roc_auc"], by_site=None)
            across = {
                "pooled_for": "sites like these"
                if stands_for_other_sites(outcomes)
                else "these sites",
                "with_two_classes": int(
                    (pd.Series(outcomes.labels).groupby(outcomes.sites).nunique() > 1).sum()
                ),
                "roc_auc_at_these": here.estimate(cross_validated=self.n_folds > 0).to_dict(),
                "new_site": new_site_ranges(sites, outcomes.n_classes),
                "site_alone": site_alone(outcomes.take(self.first), self.seed).to_dict(),
            }
        return {
            "sites": sites,
            "across_sites": across,
            "periods": scores(study.periods, "periods"),
            "subgroups": [part for by in study.subgroups for part in scores(by, "subgroups")],
        }

    @cached_property
    def _counts(self) -> tuple[list[Count], list[Count]]:
        """The rows, then the patients, of each class; with follow-up, then of those who left."""
        outcomes = self.outcomes.take(self.first)
        codes = outcome_codes(outcomes.labels, outcomes.follow_up)
        size = outcomes.n_classes if outcomes.follow_up is None else 4
        return count_rows(codes, outcomes.groups, size), count_patients(
            codes, outcomes.groups, size
        )

    def _follow_up(self) -> dict[str, Any] | None:
        if self.outcomes.follow_up is None:
            return None
        *_, competing, censored = self._counts[0]
        horizon = float(self.outcomes.follow_up["horizon"][0])
        return {"horizon": horizon, "censored": censored.stored, "competing": competing.stored}

    def _per_class(self, own: Scores) -> list[dict[str, Any]]:
        """Counts and rates. Of two classes, either's rates would also describe the other."""
        outcomes = self.outcomes
        members = [
            (outcomes.labels == c) & (outcomes.weights > 0) for c in range(outcomes.n_classes)
        ]
        sizes = [_shown(outcomes.count_groups(rows)) for rows in members]
        n_rows, n_groups = map(list, self._counts)
        if outcomes.follow_up is not None:
            n_rows[0], n_groups[0] = (added([each[0], each[2]]) for each in self._counts)
        described = []
        for label, (size, rates) in enumerate(zip(sizes, own.per_class, strict=True)):
            is_small = size is None or (outcomes.n_classes == 2 and None in sizes)
            called = self.decisions == label
            hidden = dict.fromkeys(rates, is_small)
            for name, among in ("ppv", called), ("npv", ~called):
                hidden[name] |= _shown(outcomes.count_groups(among)) is None
            estimates = {
                name: UNDETERMINED
                if hidden[name]
                else rate.estimate(cross_validated=self.n_folds > 0)
                for name, rate in rates.items()
            }
            counts = {"rows": n_rows[label].stored, "groups": n_groups[label].stored}
            described.append(counts | {name: e.to_dict() for name, e in estimates.items()})
        return described

    def _decision_moved(self) -> bool:
        chosen = self.probabilities[np.arange(len(self.rows)), self.decisions]
        return bool((chosen < self.probabilities.max(axis=1)).any())


def _shown(count: int) -> int | None:
    return None if 0 < count < SMALLEST_GROUP else count


def _differences(own: Scores, other: Scores) -> dict[str, Interval]:
    """Paired differences: both models are scored under the same resampling."""
    pairs = {name: own.overall[name].minus(other.overall[name]) for name in _COMPARED}
    return {name: s.estimate(cross_validated=True).to_dict() for name, s in pairs.items()}
