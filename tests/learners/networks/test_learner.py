import numpy as np
import pytest
from every_step import mixed_table
from numpy.testing import assert_allclose
from small_data import checkerboard, dataset

from evoforest.learners.base import Candidate, Pace, TrainingSet
from evoforest.learners.networks import learner as networks
from evoforest.learners.networks.embedding import _knots
from evoforest.learners.networks.training import (
    Schedule,
    allocate_work,
    fill_table,
    find_gradient,
    forward,
)
from evoforest.models.steps import Softmax
from evoforest.runtime.deadline import Deadline
from evoforest.tables.design.study import prepare

LEARNER = networks.Networks()


def candidate(steps="adam", masking=0.0, units="relu"):
    values = 32, 2, 0.02, 0.3, 0.05, 1.0, steps, masking, units
    return Candidate("network", tuple(zip(LEARNER.genes, values, strict=True)), ())


@pytest.fixture(scope="module")
def training():
    return TrainingSet(prepare(*mixed_table()).dataset, 0, 1, Pace(folds=3))


@pytest.mark.parametrize(("units", "leak"), [("relu", 0.0), ("abs", -1.0)])
def test_the_gradient_is_that_of_the_exported_steps_loss(training, units, leak):
    data, embedded, rng = training.data, training.embedded, np.random.default_rng(0)
    inputs = networks._inputs(embedded, candidate().settings)
    widths = networks._widths(inputs, {"width": 6, "layers": 2}, 3)
    network = networks._untrained(inputs, widths, rng)
    network.parameters[:] += rng.normal(0, 0.2, len(network.parameters))
    work = allocate_work(inputs, network, data.n_rows)
    schedule = Schedule(0.0, 0.0, 0.0, 0.0, leak, False)
    find_gradient(inputs, network, schedule, work, np.arange(data.n_rows), 0)
    targets, matrix = 0.98 * np.eye(3)[data.labels] + 0.02 / 3, embedded.step.apply(data.matrix)

    def loss(parameters):
        scores = networks._as_step(embedded, inputs, widths, units, parameters).apply(matrix)
        return -(targets * np.log(Softmax().apply(scores))).sum(axis=1).mean()

    point, nudges = network.parameters, 1e-3 * np.eye(len(network.parameters))
    slopes = [(loss(point + nudge) - loss(point - nudge)) / 2e-3 for nudge in nudges]
    assert_allclose(work.gradient, slopes, atol=0.02 * np.abs(slopes).max())
    assert np.corrcoef(work.gradient[:200], slopes[:200])[0, 1] > 0.99


def test_hidden_inputs_and_dropped_units_take_no_part_in_the_gradient(training):
    inputs = networks._inputs(training.embedded, candidate().settings)
    widths = networks._widths(inputs, {"width": 6, "layers": 2}, 3)
    network, rows = networks._untrained(inputs, widths, np.random.default_rng(0)), np.arange(100)
    network.parameters[:] += np.random.default_rng(1).normal(0, 0.2, len(network.parameters))
    work, schedule = allocate_work(inputs, network, 100), Schedule(0.0, 0.0, 0.3, 0.35, 0.0, False)
    find_gradient(inputs, network, schedule, work, rows, 7)
    hidden = work.activations[0, : 100 * widths[0]].reshape(-1, 4) == 0
    assert hidden.all(axis=1).mean() == pytest.approx(0.35, abs=0.06)
    targets = 0.98 * np.eye(3)[inputs.labels[rows]] + 0.02 / 3

    def loss(parameters):
        fill_table(inputs, parameters, work.table)
        forward(inputs, widths, parameters, work, rows, schedule, 7)
        scores = work.activations[-1, :300].reshape(100, 3).astype(float)
        return -(targets * np.log(Softmax().apply(scores))).sum(axis=1).mean()

    point, nudges = network.parameters, 1e-3 * np.eye(len(network.parameters), dtype="f4")
    slopes = [(loss(point + nudge) - loss(point - nudge)) / 2e-3 for nudge in nudges]
    assert_allclose(work.gradient, slopes, atol=0.03 * np.abs(slopes).max())


@pytest.mark.parametrize("chosen", [candidate(), candidate(masking=0.2, units="abs")])
def test_each_kept_network_gives_its_folds_held_out_scores(training, chosen):
    found = LEARNER.held_out(training, chosen, Deadline())
    head, average = LEARNER.fit(training, chosen, found, 0.2, Deadline()).steps
    for fold, member in enumerate(average.members):
        rows = training.paced_folds == fold
        scores = member.apply(head.apply(training.data.matrix[rows]))
        assert_allclose(scores, found["scores"][rows], atol=1e-3)


@pytest.mark.parametrize("steps", ["adam", "muon"])
def test_it_parts_what_no_line_can(steps):
    training = TrainingSet(dataset(*checkerboard()), 0, 1, Pace(folds=3))
    scores = LEARNER.held_out(training, candidate(steps), Deadline())["scores"]
    assert (scores.argmax(axis=1) == training.data.labels).mean() > 0.95


@pytest.mark.parametrize("n_patients", [4, 5, 9, 10, 33, 500])
def test_no_knot_is_one_patients_value(n_patients):
    values = np.sort(np.random.default_rng(0).normal(size=n_patients))
    knots = _knots(values)
    assert not np.isin(knots, values).any()
    assert len(knots) <= max(n_patients // 5, 1)
