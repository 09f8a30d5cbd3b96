"""How many patients Riley's criteria ask for, to develop a model of two classes or to validate it.

Both sets of criteria need the spread of the risks. It is taken from the ROC AUC, as that of a score
that is normal within each class, so that a poorly calibrated model changes nothing.
"""

import math
from typing import Any

import numpy as np
from scipy.special import entr, expit, logit, ndtri

from evoforest.arrays import Floats
from evoforest.studies.validation.counts import Count, count_patients, outcome_codes
from evoforest.studies.validation.held_out import Outcomes
from evoforest.studies.validation.intervals import Z_95
from evoforest.tables.design.follow_up import censored_early
from evoforest.tables.design.study import Study

_SHRINKAGE = 0.9
_OPTIMISM = 0.05
_RISK_MARGIN = 0.05
_USUAL_SHARE_EXPLAINED = 0.15
"""Of the largest possible Cox-Snell R², where nothing better is known."""
_WIDTHS = {"roc_auc": 0.1, "observed_expected": 0.2, "calibration_slope": 0.2}
_AUC_RANGE = (0.55, 0.99)


def sample_size(
    study: Study, outcomes: Outcomes, auc: dict[str, float | None], *, developed: bool
) -> dict[str, Any] | None:
    """The patients whose outcome is known, and how many each criterion needs, as JSON data."""
    if outcomes.positive is None or auc["value"] is None or auc["low"] is None:
        return None
    data, share = study.dataset, float(np.average(outcomes.labels, weights=outcomes.weights))
    share = share if outcomes.positive else 1 - share
    patients = Count(data.n_groups, data.n_groups)
    codes = outcome_codes(data.labels, data.follow_up)
    *known, left = count_patients(codes, data.groups, 4)
    if known[0].is_few or known[1].is_few:
        return None  # The criteria would give the share of events away.
    if data.follow_up is not None:
        early = censored_early(data.follow_up)
        n_all = len(np.unique(data.groups[~early])) + len(np.unique(data.groups[early]))
        patients = Count(n_all - left.high, n_all - left.low)
    # One of a nominal column's levels is the base, and needs no parameter.
    parameters = sum(max(len(f.levels) + f.pooled - 1, 1) for f in study.schema.features) or 1
    area = float(np.clip(auc["value"], *_AUC_RANGE))
    if developed:
        needed = to_develop(parameters, share, cox_snell(share, area) if auc["low"] > 0.5 else None)
    else:
        needed = to_validate(share, area)
    return {"patients": patients.stored, "parameters": parameters, "needed": needed}


def to_develop(parameters: int, share: float, r_squared: float | None) -> dict[str, int]:
    """Riley and others (2019): little overfitting, little optimism, and a precise overall risk."""
    largest = 1 - math.exp(-2 * _entropy(np.array(share)))
    explained = _USUAL_SHARE_EXPLAINED * largest if r_squared is None else r_squared

    def for_shrinkage(factor: float) -> int:
        return math.ceil(parameters / ((factor - 1) * math.log(1 - explained / factor)))

    return {
        "shrinkage": for_shrinkage(_SHRINKAGE),
        "optimism": for_shrinkage(explained / (explained + _OPTIMISM * largest)),
        "overall_risk": math.ceil((Z_95 / _RISK_MARGIN) ** 2 * share * (1 - share)),
    }


def to_validate(share: float, auc: float) -> dict[str, int]:
    """Riley and others (2021): 95% intervals no wider than `_WIDTHS`."""
    log_odds, density = _log_odds(share, auc)
    information = density * expit(log_odds) * expit(-log_odds)
    centred = log_odds - np.average(log_odds, weights=information)
    newcombe = auc * (1 - auc) * ((1 - auc) / (2 - auc) + auc / (1 + auc)) / 2
    variances_of_one = {
        "roc_auc": newcombe / (share * (1 - share)),
        "observed_expected": (1 - share) / share,
        "calibration_slope": 1 / (information @ centred**2),
    }
    return {
        score: math.ceil(variance * (2 * Z_95 / _WIDTHS[score]) ** 2)
        for score, variance in variances_of_one.items()
    }


def cox_snell(share: float, auc: float) -> float:
    """The R² of true risks that have this ROC AUC."""
    log_odds, density = _log_odds(share, auc)
    return 1 - math.exp(-2 * (_entropy(np.array(share)) - density @ _entropy(expit(log_odds))))


def _log_odds(share: float, auc: float) -> tuple[Floats, Floats]:
    """A grid of true log-odds, and the share of patients at each."""
    gap, score = math.sqrt(2) * ndtri(auc), np.linspace(-9, 9, 721)
    cases, controls = (np.exp(-np.square(score - mean) / 2) for mean in (gap / 2, -gap / 2))
    density = share * cases + (1 - share) * controls
    return logit(share) + gap * score, density / density.sum()


def _entropy(risks: Floats) -> Floats:
    return entr(risks) + entr(1 - risks)
