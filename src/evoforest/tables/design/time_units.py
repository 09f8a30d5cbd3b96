"""Noticing that a new cohort's follow-up is in other units of time than the model's horizon."""

import re
from itertools import permutations
from typing import Any

import numpy as np

from evoforest.arrays import Array, Floats, Ints
from evoforest.errors import InputError
from evoforest.tables.columns.identifiers import name_words
from evoforest.tables.design.follow_up import (
    EVENT,
    censoring_weights,
    labels_by_horizon,
    other_coding,
)
from evoforest.wording import SMALLEST_GROUP

_DAYS = {"days": 1.0, "weeks": 7.0, "months": 30.4375, "years": 365.25}
_WORDS = {
    "days": "days?|tagen?|jours?|d[ií]as|giorni|dagen",
    "weeks": "weeks?|wks?|wochen|semaines?|semanas|settimane|weken",
    "months": "months?|mths?|mos?|monaten?|mois|meses|mesi|maanden",
    "years": "years?|yrs?|jahren?|ans|ann[eé]es|a[nñ]os|anni|jaren",
}
_PARTS_OF_THE_HORIZON = np.array([1 / 8, 1 / 4, 1 / 2, 1])
_LENGTH_SPREAD, _HAZARD_SPREAD = 0.7, 0.5
"""How far honest cohorts differ from training, as standard deviations of logarithms."""
_LEAST_STRETCH = 0.25
"""Follow-up itself must go this part of the way. Other hazards alone are what an update is for."""
_CLEARLY = 3.0
"""By how much other units must fit better, in squared standard deviations."""


def check_named_units(trained_name: str, name: str) -> None:
    """Refuse a column of times whose name gives another unit than training's did."""
    ours, theirs = _named_unit(trained_name), _named_unit(name)
    if ours and theirs and ours != theirs:
        raise InputError(
            f"The follow-up time {name!r} is in {theirs}, but the model's horizon is in {ours}, as "
            f"{trained_name!r} was. Convert it to {ours}, under a name that says so."
        )


def _named_unit(name: str) -> str | None:
    words = name_words(name)
    found = [unit for unit, word in _WORDS.items() if re.search(rf"\b({word})\b", words)]
    return found[0] if len(found) == 1 else None


def follow_up_profile(outcome: Array) -> dict[str, Any]:
    """Rounded figures on how long follow-up lasted, and how soon events came, as JSON data."""
    times = outcome["horizon"][0] * _PARTS_OF_THE_HORIZON
    hazards, n_events = _hazards(outcome, times)
    risk = censoring_weights(outcome, np.ones(len(outcome))) @ labels_by_horizon(outcome).codes
    return {
        "risk": float(f"{risk / len(outcome):.1g}") if n_events[-1] >= SMALLEST_GROUP else None,
        "long_time": float(f"{np.quantile(outcome['time'], 0.75):.2g}"),
        "hazards": [
            [float(time), float(f"{hazard:.2g}")]
            for time, hazard, n in zip(times, hazards, n_events, strict=True)
            if n >= SMALLEST_GROUP and hazard > 0
        ],
    }


def _hazards(outcome: Array, times: Floats) -> tuple[Floats, Ints]:
    """Nelson and Aalen's cumulative hazard and the events by each time. NaN if few get so far."""
    ordered = np.sort(outcome["time"])
    events = np.sort(outcome["time"][outcome["status"] == EVENT])
    steps = np.append(0.0, 1 / (len(ordered) - ordered.searchsorted(events))).cumsum()
    n_events = events.searchsorted(times, "right")
    # Half an event more keeps the logarithm finite.
    hazards = steps[n_events] + 0.5 / len(ordered)
    return np.where(times <= ordered[-min(SMALLEST_GROUP, len(ordered))], hazards, np.nan), n_events


def check_follow_up_shift(
    trained: dict[str, Any], outcome: Array, mean_risk: float, *, allow: bool
) -> list[str]:
    """Refuse, or if allowed name, statuses in another coding and times in other units."""
    finding = other_coding(trained, outcome) or other_units(trained, outcome, mean_risk)
    if finding and not allow:
        raise InputError(
            f"{finding} Write it as in the training table, or use --allow-shift (in Python, "
            "allow_shift) to go on regardless."
        )
    return [finding] if finding else []


def other_units(trained: dict[str, Any], outcome: Array, mean_risk: float) -> str | None:
    """A sentence, if the times look clearly more like training's after a change of units.

    A study may follow its patients for longer, or have fewer events. Only other units stretch both
    by one factor. `mean_risk` is the model's for this cohort, and allows for its case mix.
    """
    long_time = float(np.quantile(outcome["time"], 0.75))
    if not (trained.get("hazards") and trained["long_time"] > 0 and long_time > 0):
        return None
    times, expected = np.array(trained["hazards"]).T
    here, there = np.log1p(-np.clip([mean_risk, trained["risk"]], 1e-6, 0.95))
    expected *= here / there

    stretch = np.log(long_time / trained["long_time"])

    def misfit(factor: float) -> float:
        if factor != 1 and stretch / np.log(factor) < _LEAST_STRETCH:
            return np.inf
        hazards, n_events = _hazards(outcome, factor * times)
        errors = np.log(hazards / expected) ** 2
        errors /= _HAZARD_SPREAD**2 + 1 / (n_events + 0.5)
        length = ((stretch - np.log(factor)) / _LENGTH_SPREAD) ** 2
        return float(length + (np.inf if np.isnan(errors).all() else np.nanmean(errors)))

    ours, theirs = min(permutations(_DAYS, 2), key=lambda u: misfit(_DAYS[u[0]] / _DAYS[u[1]]))
    if misfit(_DAYS[ours] / _DAYS[theirs]) + _CLEARLY >= misfit(1.0):
        return None
    return (
        f"The follow-up time seems to be in other units, such as {theirs} in place of {ours}: "
        f"three quarters of it are below about {float(f'{long_time:.2g}'):g}, against "
        f"{trained['long_time']:g} in training, and events come that much "
        f"{'later' if _DAYS[ours] > _DAYS[theirs] else 'sooner'} too."
    )
