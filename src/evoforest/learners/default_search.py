"""The default model: evolve candidates, evolve their blend, then refit its members."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Floats
from evoforest.deadline import Deadline
from evoforest.evolution.checkpoint import Evaluation
from evoforest.evolution.loop import SearchResult
from evoforest.evolution.run import Run
from evoforest.evolution.settings import SearchSettings
from evoforest.learners.bench import Bench, Candidate, HeldOut
from evoforest.learners.blending import blend_weights
from evoforest.learners.calibration import calibrate, calibrated
from evoforest.learners.candidates import LEARNERS, MOST_SUBCLASSES, PORTFOLIO, CandidateSpace
from evoforest.learners.scoring import brier_losses
from evoforest.models.steps import Average, Chain, Step
from evoforest.parallel import ordered_map
from evoforest.tables.dataset import Dataset

Metric = Callable[[Floats], float]
"""Rates held-out probabilities; higher is better."""

_SEARCH_SHARE = 0.6
"""Of a time limit. The rest is for refitting."""


class Evolved(NamedTuple):
    predictor: Step
    held_out: Floats
    """The blend's probabilities for each training row, from members that did not see it."""
    search: SearchResult[Candidate]
    briers: dict[Candidate, float]
    weights: dict[Candidate, float]
    """Of the members only."""


def evolve_model(
    data: Dataset,
    learners: Sequence[str],
    settings: SearchSettings,
    max_members: int,
    metric: Metric | None,
    run: Run,
) -> Evolved:
    """Both stages minimise the held-out Brier score, less any other `metric`."""
    bench = Bench(data, run.seed, run.n_jobs)
    search = _evolve_candidates(bench, learners, settings, metric, run.share(_SEARCH_SHARE))
    candidates = list(search.payloads)
    probabilities = np.array([_probabilities(search.payloads[each]) for each in candidates])
    weights = blend_weights(probabilities, data, _prior(candidates), max_members, run.seed, metric)

    heaviest = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    jobs = [(candidates[at], search.payloads[candidates[at]], weights[at]) for at in heaviest]
    steps = _refit(bench, jobs, run.finishing_deadline())
    members = heaviest[: len(steps)]
    shares = weights[members] / weights[members].sum()
    return Evolved(
        predictor=Average(steps, shares),
        held_out=np.tensordot(shares, probabilities[members], 1),
        search=search,
        briers={each: _brier(p, data) for each, p in zip(candidates, probabilities, strict=True)},
        weights={candidates[at]: share for at, share in zip(members, shares.tolist(), strict=True)},
    )


def _evolve_candidates(
    bench: Bench, learners: Sequence[str], settings: SearchSettings, metric: Metric | None, run: Run
) -> SearchResult[Candidate]:
    def score(candidates: Sequence[Candidate]) -> Iterator[Evaluation]:
        shared = (bench, metric, run.deadline)
        return ordered_map(_evaluate, shared, candidates, n_jobs=run.n_jobs)

    space = CandidateSpace(learners, bench.decomposer.most_subclasses(MOST_SUBCLASSES))
    return run.evolve(space, score, settings, space.encode(PORTFOLIO))


def _evaluate(shared: tuple[Bench, Metric | None, Deadline], candidate: Candidate) -> Evaluation:
    bench, metric, deadline = shared
    found = LEARNERS[candidate.learner].held_out(bench, candidate, deadline)
    if found is None:
        return Evaluation(-np.inf)
    found = {**found, "calibration": calibrate(found["scores"], bench.data)}
    probabilities = _probabilities(found)
    bonus = 0.0 if metric is None else metric(probabilities)
    return Evaluation(bonus - _brier(probabilities, bench.data), found)


def _probabilities(found: HeldOut) -> Floats:
    return calibrated(found["calibration"]).apply(found["scores"])


def _brier(probabilities: Floats, data: Dataset) -> float:
    return float(np.average(brier_losses(probabilities, data.labels), weights=data.weights))


def _prior(candidates: Sequence[Candidate]) -> Floats:
    """Learners count alike, however many candidates each has."""
    sizes = Counter(candidate.learner for candidate in candidates)
    return np.array([1 / sizes[candidate.learner] / len(sizes) for candidate in candidates])


_Job = tuple[Candidate, HeldOut, float]


def _refit(bench: Bench, jobs: Sequence[_Job], deadline: Deadline) -> tuple[Step, ...]:
    """The members in order, for as long as time lasts; at least one."""
    steps = []
    for step in ordered_map(_fit_member, (bench, deadline), jobs, n_jobs=bench.n_jobs):
        steps.append(step)
        if deadline.passed():
            break
    return tuple(steps)


def _fit_member(shared: tuple[Bench, Deadline], job: _Job) -> Step:
    (bench, deadline), (candidate, found, weight) = shared, job
    scores = LEARNERS[candidate.learner].fit(bench, candidate, found, weight, deadline)
    return Chain((scores, calibrated(found["calibration"])))
