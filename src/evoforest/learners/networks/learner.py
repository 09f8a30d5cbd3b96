"""Small networks as a candidate of the default model. The fold models are kept and averaged."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.learners.base import Candidate, HeldOut, Learner, TrainingSet
from evoforest.learners.early_stopping import train_in_step
from evoforest.learners.kernel_math import QUAD
from evoforest.learners.networks.embedding import Embedded
from evoforest.learners.networks.training import (
    Inputs,
    Network,
    Schedule,
    Work,
    allocate_work,
    fill_table,
    forward,
    train,
)
from evoforest.models.steps import Average, Chain, Elementwise, Linear, Step
from evoforest.runtime.deadline import Deadline
from evoforest.tables.dataset import Dataset

_MOST_COLUMNS = 300
_MOST_CHECKS = 40
_STEPS_PER_CHECK = (20, 200)
"""Within these bounds, a check comes after half a pass over the rows."""
_LEAKS = {"relu": 0.0, "abs": -1.0}


class Networks(Learner):
    """`bend` is how fast a number's embedding may leave the straight line.

    `masking` helps where columns can stand in for each other, and "abs" units where classes have
    curved borders and little noise.
    """

    genes = {  # noqa: RUF012
        "width": (32, 48, 64, 96, 128),
        "layers": (1, 2, 3),
        "rate": (0.004, 0.008, 0.012, 0.02, 0.03),
        "decay": (0.03, 0.1, 0.3, 0.7, 1.5),
        "dropout": (0.05, 0.15, 0.3, 0.45),
        "bend": (0.1, 0.3, 1.0, 3.0),
        "steps": ("adam", "muon"),
        "masking": (0.0, 0.1, 0.2, 0.35),
        "units": tuple(_LEAKS),
    }
    paced = True

    def held_out(
        self, training: TrainingSet, candidate: Candidate, deadline: Deadline
    ) -> HeldOut | None:
        data, folds, settings = training.data, training.paced_folds, candidate.settings
        inputs = _inputs(training.embedded, settings)
        widths = _widths(inputs, settings, data.n_classes)
        rng = np.random.default_rng(training.seed_of(candidate))
        # A long table gives many steps, and needs the precision of smaller ones.
        rate = settings["rate"] * float(np.clip(10_000 / data.n_rows, 0.1, 1)) ** 0.5
        schedule = Schedule(
            rate,
            settings["decay"],
            settings["dropout"],
            settings["masking"],
            _LEAKS[settings["units"]],
            settings["steps"] == "muon",
        )
        size = 128 if data.n_rows < 2500 else 256
        n_steps = int(np.clip(data.n_rows // size // 2, *_STEPS_PER_CHECK))
        networks = [_untrained(inputs, widths, rng) for _ in range(folds.max() + 1)]
        work = allocate_work(inputs, networks[0], size)
        shared = _Training(inputs, schedule, work, size, n_steps, rng)
        models = [
            _FoldNetwork(shared, network, folds == fold) for fold, network in enumerate(networks)
        ]
        most_checks = round(_MOST_CHECKS * training.pace.length)
        scores = train_in_step(
            models, data, most_checks, round(2 * max(training.pace.length, 1)), deadline
        )
        if scores is None:
            return None
        return {"scores": scores, "parameters": np.array([model.kept for model in models])}

    def fit(
        self,
        training: TrainingSet,
        candidate: Candidate,
        found: HeldOut,
        weight: float,
        deadline: Deadline,
    ) -> Step:
        embedded, settings = training.embedded, candidate.settings
        inputs = _inputs(embedded, settings)
        widths = _widths(inputs, settings, training.data.n_classes)
        members = tuple(
            _as_step(embedded, inputs, widths, settings["units"], each)
            for each in found["parameters"]
        )
        return Chain((embedded.step, Average(members, np.full(len(members), 1 / len(members)))))

    def suits(self, data: Dataset) -> bool:
        return data.n_features <= _MOST_COLUMNS


def _inputs(embedded: Embedded, settings: Mapping[str, Any]) -> Inputs:
    inputs = Inputs(*(np.require(array, requirements=["C", "W"]) for array in embedded.inputs))
    steps = np.where(inputs.steps > 0, inputs.steps * np.float32(settings["bend"]), inputs.steps)
    return inputs._replace(steps=steps)


def _widths(inputs: Inputs, settings: Mapping[str, Any], n_classes: int) -> Ints:
    hidden = [settings["width"]] * settings["layers"]
    return np.array([QUAD * inputs.entries.shape[1], *hidden, n_classes])


def _untrained(inputs: Inputs, widths: Ints, rng: np.random.Generator) -> Network:
    n_inputs = inputs.entries.shape[1]
    # An entry that no row trains stays at 0, so a gap that training lacked reads as the average.
    is_level = (inputs.steps < 0) & (inputs.masses > 0)
    entries = rng.normal(0, 0.3, (len(is_level), QUAD)) * is_level[:, None]
    slopes_and_scales = np.hstack([rng.normal(0, 0.5, (n_inputs, QUAD)), np.ones((n_inputs, QUAD))])
    parts = [entries, slopes_and_scales]
    for n_in, n_out in pairwise(widths):
        parts += [rng.uniform(-1, 1, (n_in, n_out)) / np.sqrt(n_in), np.zeros(n_out)]
    parts[-1] = np.log(np.bincount(inputs.labels, inputs.weights, widths[-1]) + 0.5)
    parts[-1] -= parts[-1].mean()
    parameters = np.concatenate([part.ravel() for part in parts], dtype=np.float32)
    return Network(widths, parameters, parameters.copy(), 0 * parameters, 0 * parameters)


class _Training(NamedTuple):
    """What the folds' networks share."""

    inputs: Inputs
    schedule: Schedule
    work: Work
    batch_size: int
    steps_per_check: int
    rng: np.random.Generator


class _FoldNetwork:
    def __init__(self, shared: _Training, network: Network, held_out: Bools) -> None:
        self.held_out, self._learnt = np.flatnonzero(held_out), np.flatnonzero(~held_out)
        self.kept = network.average
        self._shared, self._network = shared, network
        self._queue, self._steps = self._learnt[:0], 0

    def advance(self) -> Floats:
        (inputs, schedule, work, size, n_steps, rng), network = self._shared, self._network
        while len(self._queue) < n_steps * size:
            self._queue = np.append(self._queue, rng.permutation(self._learnt))
        rows, self._queue = np.split(self._queue, [n_steps * size])
        keys = rng.integers(2**31, size=n_steps)
        train(inputs, network, schedule, work, rows.reshape(-1, size), keys, self._steps)
        self._steps += n_steps
        fill_table(inputs, network.average, work.table)
        scores = np.empty((len(self.held_out), network.widths[-1]))
        whole = schedule._replace(dropout=0.0, masking=0.0)
        for start in range(0, len(scores), size):
            block, rows = scores[start : start + size], self.held_out[start : start + size]
            forward(inputs, network.widths, network.average, work, rows, whole, 0)
            block[:] = work.activations[-1, : block.size].reshape(block.shape)
        return scores

    def keep(self) -> None:
        self.kept = self._network.average.copy()


def _as_step(
    embedded: Embedded, inputs: Inputs, widths: Ints, units: str, parameters: Array
) -> Step:
    table = np.zeros((len(inputs.line), QUAD), np.float32)
    # The parameters may come from a checkpoint file, and the kernel checks no bounds.
    embedding, layers = np.split(parameters, [table.size + 2 * widths[0]])
    fill_table(inputs, embedding.reshape(table.size + 2 * widths[0]).astype("f4"), table.ravel())
    steps: list[Step] = [embedded.curves(table.astype(np.float64))]
    for n_in, n_out in pairwise(widths):
        layer, layers = np.split(layers.astype(np.float64), [(n_in + 1) * n_out])
        steps += [Linear(layer[:-n_out].reshape(n_in, n_out), layer[-n_out:]), Elementwise(units)]
    return Chain(tuple(steps[:-1]))
