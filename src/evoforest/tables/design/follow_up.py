"""Follow-up that may end early: the outcome by a horizon, and what censoring hides of it."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.errors import InputError
from evoforest.tables.columns.cells import cell_text
from evoforest.tables.columns.numbers import certain_numbers
from evoforest.tables.design.labels import Labels, read_labels
from evoforest.tables.design.statuses import StatusCoding, read_coding
from evoforest.tables.design.weights import check_rows

UNKNOWN, CENSORED, EVENT, COMPETING = -1, 0, 1, 2
FOLLOW_UP = np.dtype([("time", "f8"), ("status", "i1"), ("horizon", "f8")])

_FEWEST_FOLLOWED = 10
_LEAST_SHARE_FOLLOWED = 0.1
"""Below this chance of being followed to the horizon, each patient would stand for over ten."""
_UNEVEN_GAPS = 0.4
"""By how much the share of rows without a time may differ between events and the rest."""


def follow_up(time: Any, event: Any, horizon: float, *, cause: Any = None) -> Array:
    """Labels for the risk of an event by `horizon`, from patients followed for different times.

    Pass the result wherever labels are taken. The classes are 0 and 1, so the risk is
    `predict_proba(X)[:, 1]`. It is a NumPy array with a row per patient, and can be split like one.

    Parameters
    ----------
    time : numbers
        Until the event or the end of follow-up, in the units of `horizon`.
    event : status per patient
        0 censored, 1 the event and 2 or more a competing event; R's 1 censored and 2 the event;
        false and true; or words such as alive and dead.
    cause : status or None
        The status that is the event, if it is not the usual one.

    Examples
    --------
    >>> follow_up([2, 7, 3], [1, 0, 0], horizon=5)["status"].tolist()
    [1, 0, 0]
    """
    times = read_times(time)
    check_rows(times.shape, len(event), "time")
    return coded_follow_up(times, event, horizon, read_coding(event, times, cause))


def coded_follow_up(times: Floats, status: Any, horizon: float, coding: StatusCoding) -> Array:
    """`follow_up` under a coding that is already known."""
    if not (isinstance(horizon, Real) and 0 < float(horizon) < math.inf):
        raise InputError(f"The horizon must be a positive number, not {horizon!r}.")
    labels = read_labels(status)
    meaning = dict.fromkeys(coding.censored, CENSORED) | {coding.event: EVENT}
    meanings = [meaning.get(cell_text(value), COMPETING) for value in labels.classes.tolist()]
    statuses = np.array([*meanings, UNKNOWN])[labels.codes]
    _check_gaps(times, statuses)
    outcome = np.empty(len(times), FOLLOW_UP)
    outcome["time"], outcome["horizon"] = times, horizon
    outcome["status"] = np.where(np.isnan(times), UNKNOWN, statuses)
    return outcome


def read_times(time: Any) -> Floats:
    column = time if isinstance(time, pd.Series) else pd.Series(np.asarray(time), name="time")
    if column.dtype.kind in "mM":
        raise InputError("Give the follow-up time as numbers, in the units of the horizon.")
    times = certain_numbers(column)
    if (wrong := (times < 0) | np.isinf(times)).any():
        raise InputError(
            f"The follow-up time in data row {wrong.argmax() + 1} is {times[wrong.argmax()]:g}. "
            "It must be a number from 0."
        )
    return times


def _check_gaps(times: Floats, statuses: Ints) -> None:
    """Rows without a time or a status are left out, so that must not go by their outcome."""
    untimed, is_event = np.isnan(times), statuses == EVENT
    sides = {"the event": is_event, "no event": ~is_event & (statuses != UNKNOWN)}
    for (what, rows), others in zip(sides.items(), reversed(sides.values()), strict=True):
        n_untimed = int(untimed[rows].sum())
        usual = untimed[others].mean() if others.any() else 1.0
        if n_untimed >= _FEWEST_FOLLOWED and n_untimed / rows.sum() > usual + _UNEVEN_GAPS:
            raise InputError(
                f"{n_untimed:,} of the {rows.sum():,} rows with {what} have no follow-up time, "
                "and leaving them out would bias every risk. Give each row the time of its event "
                "or else of its last contact, in one column."
            )
    blank = (statuses == UNKNOWN) & ~untimed
    if blank.sum() >= _FEWEST_FOLLOWED and not (statuses == CENSORED).any():
        raise InputError(
            f"{blank.sum():,} rows have a follow-up time but no status, and no row is censored. "
            "If blank means no event, write 0 there. Otherwise remove those rows."
        )


def is_follow_up(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype == FOLLOW_UP


def labels_by_horizon(outcome: Array) -> Labels:
    """1 for the event by the horizon. 0 includes the patients who were censored before it."""
    if len(np.unique(outcome["horizon"])) > 1:
        raise InputError("These labels join follow-up with different horizons.")
    happened = (outcome["status"] == EVENT) & (outcome["time"] <= outcome["horizon"])
    return Labels(np.arange(2), np.where(outcome["status"] == UNKNOWN, -1, happened))


def censored_early(outcome: Array) -> Bools:
    """The patients whose outcome by the horizon is not known."""
    return (outcome["status"] == CENSORED) & (outcome["time"] < outcome["horizon"])


def chance_followed(outcome: Array, weights: Floats, times: Floats) -> Floats:
    """Kaplan-Meier's chance of not being censored before each time. On a tie, events come first."""
    moments, moment = np.unique(outcome["time"], return_inverse=True)
    lost = np.bincount(moment, weights * (outcome["status"] == CENSORED))
    leaving = np.bincount(moment, weights)
    later = np.append(leaving[::-1].cumsum()[-2::-1], 0.0)
    staying = np.divide(later, later + lost, out=np.ones(len(later)), where=lost > 0)
    return np.append(1.0, staying.cumprod())[moments.searchsorted(times)]


def censoring_weights(outcome: Array, weights: Floats) -> Floats:
    """Factors by which patients with a known outcome also stand for those censored early.

    Under them the share of events is Kaplan-Meier's, or with competing events Aalen-Johansen's.
    """
    followed = chance_followed(outcome, weights, np.minimum(outcome["time"], outcome["horizon"]))
    return np.where(censored_early(outcome), 0.0, 1 / followed)


def reaches_horizon(outcome: Array, weights: Floats) -> bool:
    """Whether enough follow-up lasts to the horizon to say what the censored would have shown."""
    return bool(
        chance_followed(outcome, weights, outcome["horizon"][:1])[0] >= _LEAST_SHARE_FOLLOWED
    )


def check_horizon(outcome: Array, weights: Floats, groups: Ints, who: str = "patients") -> None:
    """Refuse a horizon that too few patients reach, and name the latest that would do."""
    longest = np.sort(pd.Series(outcome["time"]).groupby(groups).max().to_numpy())
    horizon = float(outcome["horizon"][0])
    n_followed = int((longest >= horizon).sum())
    enough = n_followed >= _FEWEST_FOLLOWED or not censored_early(outcome).any()
    if enough and reaches_horizon(outcome, weights):
        return
    times = longest[: max(0, len(longest) - _FEWEST_FOLLOWED + 1)]
    usable = times[chance_followed(outcome, weights, times) >= _LEAST_SHARE_FOLLOWED]
    advice = "No horizon would do."
    if len(usable) and usable[-1] > 0:
        step = 10.0 ** (math.floor(math.log10(usable[-1])) - 2)
        advice = f"The latest that would do is {math.floor(usable[-1] / step) * step:g}."
    raise InputError(
        f"Only {n_followed:,} of {len(longest):,} {who} are followed to the horizon {horizon:g}, "
        f"too few to stand for those who left earlier. {advice} Is the horizon in the units of "
        "the follow-up time?"
    )


def check_whole_follow_up(outcome: Array, groups: Ints, matrix: Floats) -> None:
    """Refuse rows that are stretches of one follow-up: each early one would count as censored."""
    order = np.lexsort((outcome["time"], groups))
    goes_on = (np.diff(groups[order]) == 0) & (np.diff(outcome["time"][order]) > 0)
    earlier, later = order[:-1][goes_on], order[1:][goes_on]
    if len(later) < _FEWEST_FOLLOWED:
        return
    ended, stops = outcome["status"] != CENSORED, outcome["time"][earlier[:100], np.newaxis]
    only_the_last_ends = ended[later].sum() >= _FEWEST_FOLLOWED and not ended[earlier].any()
    has_starts = np.ptp(stops) > 0 and (matrix[later[:100]] == stops).all(axis=0).any()
    if only_the_last_ends or has_starts:
        raise InputError(
            "A patient's rows seem to be successive stretches of one follow-up, as in a table of "
            "starts and stops. Keep one row per patient, or give each row the time from its visit "
            "to the next event or the last contact."
        )


def other_coding(trained: dict[str, Any], outcome: Array) -> str | None:
    """A sentence, if a new cohort's statuses make no sense under training's coding."""
    statuses, coding = set(outcome["status"].tolist()), trained["status"]
    if not (coding and coding["censored"] and COMPETING in statuses):
        return None
    if {CENSORED, EVENT} <= statuses:
        return None
    lacking = "is censored" if EVENT in statuses else "has the event"
    return (
        "The status seems to be coded differently: read as in training, some patients have a "
        f"competing event, but none {lacking}."
    )
