"""Scores per site, period or subgroup, and what the sites say of one more."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtri, ndtr

from evoforest.arrays import Floats, Ints
from evoforest.studies.validation.counts import count_rows
from evoforest.studies.validation.held_out import Outcomes, Predicted
from evoforest.studies.validation.intervals import UNDETERMINED, Z_95, Estimate
from evoforest.studies.validation.metrics import SCORES, measure
from evoforest.tables.design.folds import assign_folds
from evoforest.tables.design.partitions import Partition
from evoforest.wording import SMALLEST_GROUP

_OF_ALL_ROWS = ("accuracy", "brier", "log_loss")
"""The other scores rest on the rarer outcome, so they need five patients with and without it."""
_BOUNDED = ("accuracy", "balanced_accuracy", "roc_auc", "brier")
_CHANCES = (np.arange(200) + 0.5) / 200


def part_scores(
    outcomes: Outcomes,
    predicted: Predicted,
    partition: Partition,
    first: Ints,
    seed: int,
    *,
    cross_validated: bool,
) -> list[dict[str, Any]]:
    """`{"name", "rows", "estimate"}` per part. `first` holds each row's first prediction."""
    parts, n_parts = [], len(partition.names)
    codes, groups = partition.codes[first], outcomes.groups[first]
    patients = np.bincount(np.unique(groups * n_parts + codes) % n_parts, minlength=n_parts)
    # Parts that are too small to be named count as one more.
    counts = count_rows(
        np.where(patients[codes] < SMALLEST_GROUP, n_parts, codes), groups, n_parts + 1
    )
    for code, name in enumerate(partition.names):
        rows = partition.codes == code
        part = outcomes.take(rows)
        if part.sites is not None and np.ptp(part.sites) == 0:
            part = replace(part, sites=None)
        described = patients[code] >= SMALLEST_GROUP
        estimates = dict.fromkeys(SCORES, UNDETERMINED)
        if described and part.reach_the_horizon:
            estimates = measure(part, predicted.take(rows), seed).estimates(
                cross_validated=cross_validated
            )
            sizes = [
                part.count_groups((part.labels == c) & (part.weights > 0))
                for c in range(part.n_classes)
            ]
            if sorted(sizes)[-2] < SMALLEST_GROUP:
                estimates = {
                    k: e if k in _OF_ALL_ROWS else UNDETERMINED for k, e in estimates.items()
                }
        parts.append(
            {
                "name": name if described else f"{partition.title}: a rare value",
                "rows": counts[code].stored if described else None,
                "estimate": {score: estimate.to_dict() for score, estimate in estimates.items()},
            }
        )
    return parts


def new_site_ranges(
    sites: list[dict[str, Any]], n_classes: int
) -> dict[str, dict[str, float | None]]:
    """Per score, the range that holds its true value at 95% of further sites like these."""
    worst_brier = 1.0 if n_classes == 2 else 2.0
    scales: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
        **dict.fromkeys(["accuracy", "balanced_accuracy", "roc_auc"], _arcsine(1.0)),
        "brier": _arcsine(worst_brier),
        "calibration_intercept": (np.asarray, np.asarray),
        "calibration_slope": (np.asarray, np.asarray),
        "observed_expected": (np.log, np.exp),
    }
    ranges = {}
    for score, (forth, back) in scales.items():
        known = [
            list(e.values())
            for site in sites
            if (e := site["estimate"][score])["value"] is not None
        ]
        found = UNDETERMINED
        # From two sites, a score that has no bounds of its own gets absurd ones.
        if len(known) >= 2 + (score not in _BOUNDED):
            values, lows, highs = forth(np.array(known).T)
            with np.errstate(over="ignore"):
                variances = ((highs - lows) / (2 * Z_95)) ** 2
                found = Estimate(*back(_prediction_interval(values, variances)))
        ranges[score] = found.to_dict()
    return ranges


def _arcsine(worst: float) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The scale on which a share's variance does not depend on its size, and the way back."""
    return (
        lambda share: np.arcsin(np.sqrt(np.clip(share / worst, 0, 1))),
        lambda angle: worst * np.sin(np.clip(angle, 0, np.pi / 2)) ** 2,
    )


def _prediction_interval(values: Floats, variances: Floats) -> Floats:
    """The median and 95% limits of a random-effects model's next value.

    A few sites hardly fix their own spread. So it is not estimated but averaged over, each spread
    weighing as much as Cochran's Q allows (after Nagashima, Noma and Furukawa 2019).
    """
    scale = values.var() + variances.mean()
    spreads = np.append(0.0, scale * np.geomspace(1e-4, 1e6, 200))
    weights = 1 / (variances + spreads[:, np.newaxis])
    means = weights @ values / weights.sum(axis=1)
    q = (weights * np.square(values - means[:, np.newaxis])).sum(axis=1)
    at = np.searchsorted(-q, -chdtri(len(values) - 1, _CHANCES)).clip(max=len(q) - 1)
    means, deviations = means[at], np.sqrt(spreads[at] + 1 / weights[at].sum(axis=1))
    offsets = np.sqrt(scale) * np.geomspace(1e-3, 1e3, 400)
    grid = means.mean() + np.concatenate([-offsets[::-1], offsets])
    below = ndtr((grid[:, np.newaxis] - means) / deviations).mean(axis=1)
    return np.interp([0.5, 0.025, 0.975], below, grid)


def site_alone(outcomes: Outcomes, seed: int) -> Estimate:
    """The ROC AUC of knowing only a patient's site, from the other patients' labels there."""
    sites = outcomes.sites
    assert sites is not None
    if outcomes.count_groups() < 2:
        return UNDETERMINED
    n_sites, n_classes = int(sites.max()) + 1, outcomes.n_classes
    # Folds that held each site's classes in proportion would turn a site's luck into a signal.
    cells = sites * n_classes + outcomes.labels
    fold_of = assign_folds(outcomes.labels, outcomes.groups, 5, seed)
    shares = np.empty((len(sites), n_classes))
    for fold in np.unique(fold_of):
        rest = fold_of != fold
        totals = np.bincount(cells[rest], outcomes.weights[rest], n_sites * n_classes)
        totals = totals.reshape(n_sites, n_classes) + outcomes.weights.mean() / n_classes
        shares[~rest] = (totals / totals.sum(axis=1, keepdims=True))[sites[~rest]]
    # Patients are ranked within their fold, where none has had a part in another's score.
    by_fold = replace(outcomes, sites=fold_of, row_weights=outcomes.weights, follow_up=None)
    known = outcomes.weights > 0
    scores = measure(
        by_fold.take(known), Predicted(shares, shares.argmax(axis=1)).take(known), seed
    )
    return replace(scores.overall["roc_auc"], by_site=None).estimate(cross_validated=True)
