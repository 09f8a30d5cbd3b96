"""Rounds of column construction, each kept only if a quick booster's held-out loss falls."""

from evoforest.arrays import Floats
from evoforest.learners.base import Candidate, Pace, TrainingSet
from evoforest.learners.calibration import calibrate, calibrated
from evoforest.learners.scoring import score
from evoforest.learners.trees.boosting import Boosted
from evoforest.methods.default.construction import Constructed, construct_columns, with_constructed
from evoforest.methods.default.effort import Effort
from evoforest.runtime.deadline import Deadline

_FEWEST_PATIENTS = 200
"""On fewer, hardly any column stands out from luck."""
_PACE = Pace(3, 2.5, 0.5)
_ADDITIVE = (1, "symmetric", 0.5, 32, 1.0)
_DEEP = (5, "symmetric", 0.5, 32, 1.0)


def evolve_columns(training: TrainingSet, effort: Effort, deadline: Deadline) -> list[Constructed]:
    """The first round explains the errors of an additive model, in which every interaction shows.

    Later rounds explain those of its blend with a deep model that has the columns so far.
    """
    if training.data.n_groups < _FEWEST_PATIENTS or not Boosted().suits(training.data):
        return []
    # Boosting's cost grows with the classes.
    most_rows = effort.construction_rows // max(1, training.data.n_classes // 3)
    plain = trial = training.trial(most_rows, _PACE)
    data, deep = plain.data, None
    columns: list[Constructed] = []
    if (additive := _held_out(plain, _ADDITIVE, deadline)) is None:
        return []
    for round_ in range(effort.construction_rounds):
        blend = additive if deep is None else 0.25 * additive + 0.75 * deep
        found = construct_columns(data, plain.variables, blend, effort, plain.seed + round_)
        new = [column for column in found if column not in columns]
        if not new:
            break
        deep = _held_out(trial, _DEEP, deadline) if deep is None else deep
        wider = plain.with_variables(with_constructed(plain.variables, columns + new, data.groups))
        deeper = _held_out(wider, _DEEP, deadline)
        if deep is None or deeper is None or deadline.passed():
            break
        before, after = (score("log_loss", p, data.labels, data.weights) for p in (deep, deeper))
        if after > before:
            trial, columns, deep = wider, columns + new, deeper
    return columns


def _held_out(
    training: TrainingSet, values: tuple[object, ...], deadline: Deadline
) -> Floats | None:
    candidate = Candidate("boosting", tuple(zip(Boosted.genes, values, strict=True)), ())
    found = Boosted().held_out(training, candidate, deadline)
    if found is None or deadline.passed():
        return None
    return calibrated(calibrate(found["scores"], training.data)).apply(found["scores"])
