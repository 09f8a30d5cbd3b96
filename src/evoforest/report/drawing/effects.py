"""How a fitted model's risk follows one column (partial dependence)."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evoforest.arrays import Floats, Ints
from evoforest.errors import InputError
from evoforest.estimators.base import BaseClassifier
from evoforest.report.drawing.figures import COLOURS, GREY, axes_or_new, literal
from evoforest.report.naming import class_titles, number, with_unit
from evoforest.report.parts.columns import patients_per_code, read_column
from evoforest.report.parts.outcomes import ByOutcome
from evoforest.report.privacy import safe_cuts
from evoforest.runtime.parallel import single_threaded_blas
from evoforest.studies.validation.assessment import Assessment
from evoforest.studies.validation.held_out import Outcomes
from evoforest.studies.validation.scorer import Scorer
from evoforest.tables.columns.frames import listed
from evoforest.tables.design.study import Study
from evoforest.wording import SMALLEST_GROUP

MOST_CLASSES = 4

_BANDS = 10
_PATIENTS_PER_BAND = 15
_BACKGROUND_ROWS = 64
_SKEWED = 5
"""A column gets a logarithmic axis if its upper half is this many times as long as its lower."""


class Effect(NamedTuple):
    """One entry per band of a measurement, or per level."""

    title: str
    places: Floats
    levels: list[str]
    probabilities: Floats
    """Bands by classes: the mean if every patient had a value from this band."""
    observed: Floats
    """For two classes, the share of the band's own patients with the event."""


def scorer_for(model: Any, study: Study) -> Scorer | None:
    """None unless the model is fitted, and on this study's columns and classes."""
    if not set(map(str, getattr(model, "classes_", [None]))) <= set(map(str, study.classes)):
        return None
    if isinstance(model, BaseClassifier):
        levels = {feature.name: set(feature.levels) for feature in study.schema.features}
        for feature in model.model_.schema.features:
            if feature.name not in levels or not set(feature.levels) <= levels[feature.name]:
                return None
    elif getattr(model, "n_features_in_", None) != study.schema.n_inputs:
        return None
    return Scorer.of(model, study, getattr(model, "n_jobs", None))


def typical_rows(scorer: Scorer, study: Study) -> Ints:
    """A few rows, evenly spaced in the order of their risks, so that they stand for them all."""
    data, label = study.dataset, study.positive or 0
    rows = np.random.default_rng(0).permutation(data.n_rows)[: 16 * _BACKGROUND_ROWS]
    with single_threaded_blas():
        probabilities = scorer.rearranged(rows, {})
    rows = rows[np.lexsort((probabilities[:, label], probabilities.argmax(axis=1)))]
    shares = data.weights[rows].cumsum() / data.weights[rows].sum()
    return rows[shares.searchsorted((np.arange(_BACKGROUND_ROWS) + 0.5) / _BACKGROUND_ROWS)]


def measure_effect(scorer: Scorer, study: Study, background: Ints, index: int) -> Effect | None:
    """None if fewer than two bands hold five patients."""
    data, column = study.dataset, read_column(study, index)
    values, levels = column
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) < 2 * SMALLEST_GROUP:
        return None
    values, groups = values[rows], data.groups[rows]
    band = values.astype(np.int64) if levels else _bands(values, groups)
    kept = np.flatnonzero(patients_per_code(band, groups, band.max() + 1) >= SMALLEST_GROUP)
    if len(kept) < 2:
        return None
    random, outcomes = np.random.default_rng(0), Outcomes.of(study, np.arange(data.n_rows))
    members = [rows[band == at] for at in kept]
    donors = np.concatenate([np.resize(random.permutation(m), len(background)) for m in members])
    with single_threaded_blas():
        predicted = scorer.rearranged(np.tile(background, len(kept)), {index: donors})
    observed = np.full(len(kept), np.nan)
    by = ByOutcome.of(study)
    is_hidden = study.positive is None or by.hides(column) or by.as_columns().hides(column)
    for at, own in enumerate(() if is_hidden else members):
        if (part := outcomes.take(own)).reach_the_horizon:
            observed[at] = part.observed(np.ones(len(own), dtype=bool))
    means = np.bincount(band, values / np.bincount(band)[band])[kept].astype(np.float64)
    return Effect(
        with_unit(study.schema.features[index]),
        np.arange(len(kept), dtype=np.float64) if levels else means,
        [levels[at] for at in kept] if levels else [],
        predicted.reshape(len(kept), len(background), -1).mean(axis=1),
        observed,
    )


def _bands(values: Floats, groups: Ints) -> Ints:
    n_bands = int(np.clip(len(np.unique(groups)) // _PATIENTS_PER_BAND, 2, _BANDS))
    candidates = np.quantile(values, np.arange(1, n_bands) / n_bands, method="higher")
    # Where most rows share the lowest value, the rest still get a band.
    candidates[candidates == values.min()] = values[values > values.min()].min(initial=np.inf)
    return safe_cuts(values, groups, candidates).searchsorted(values, "right")


def plot_effect(model: Any, assessment: Assessment, column: str, ax: Axes | None = None) -> Axes:
    """A fitted model's mean risk as one column varies, over the rows of an assessment."""
    study = assessment.study
    names = [feature.name for feature in study.schema.features]
    if column not in names:
        raise InputError(f"There is no feature {column!r}. They are {listed(names)}.")
    if (scorer := scorer_for(model, study)) is None:
        raise InputError("Pass a model that is fitted on the columns of the assessed table.")
    effect = measure_effect(scorer, study, typical_rows(scorer, study), names.index(column))
    if effect is None:
        raise InputError(f"Too few patients differ in {column!r} to show its effect.")
    return draw_effect(effect, study, None, axes_or_new(ax))


def draw_effect(effect: Effect, study: Study, top: float | None, ax: Axes) -> Axes:
    """`top` ends the axis of risk, so that several plots can share it."""
    places, titles = effect.places, class_titles(study)
    style: dict[str, Any] = {"linewidth": 2}
    if effect.levels:
        style = {"marker": "s", "markersize": 5, "linestyle": ""}
    if study.positive is not None:
        ax.plot(places, effect.probabilities[:, study.positive], color=COLOURS[0], **style)
        ax.plot(places, effect.observed, "o", color=GREY, fillstyle="none", markersize=4.5)
    else:
        moved = np.argsort(-np.ptp(effect.probabilities, axis=0), kind="stable")[:MOST_CLASSES]
        for place, label in enumerate(np.sort(moved)):
            colour = COLOURS[label if len(titles) <= len(COLOURS) else place]
            name = f" {literal(titles[label], 16)}"
            ax.plot(places, effect.probabilities[:, label], color=colour, label=name, **style)
        above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(**above, ncols=2, fontsize=7, handlelength=1, columnspacing=0.8)
    _label_places(effect, ax)
    ax.set(xlabel=literal(effect.title, 34), ylim=(0, top))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(ax.get_ylim()[1] < 0.04)))
    return ax


def _label_places(effect: Effect, ax: Axes) -> None:
    places = effect.places
    if effect.levels:
        names = [literal(level, 14) for level in effect.levels]
        slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(places, names, **(slanted if max(map(len, names)) * len(names) > 26 else {}))
        ax.set_xlim(-0.5, len(places) - 0.5)
        return
    low, middle, high = places[0], np.median(places), places[-1]
    if low >= 0 and high - middle > _SKEWED * (middle - low) and high > 10 * places[1]:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(places[1])), linscale=0.5)
        ax.xaxis.set_major_formatter(lambda value, _: number(value))
        ax.xaxis.get_major_locator().set_params(numticks=5)  # type: ignore[call-arg]
        ax.minorticks_off()
        ax.set_xlim(left=0)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4))
