"""Stage two of the default model: EV-Ensemble over the candidates' held-out probabilities."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import nnls

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.evolution.loop import evolve
from evoforest.evolution.members import MemberSpace, member_counts
from evoforest.evolution.settings import SearchSettings
from evoforest.methods.ensemble.fitness import QuadraticFitness
from evoforest.tables.dataset import Dataset

_SHRINKAGE = 40.0
_COST_OF_BREEDING = 20.0
_ROWS_FOR_THE_MEAN = 90.0
"""The even blend of the fixed candidates pulls as hard as so many rows would."""
_UNSEEN_ERRORS = 10.0
"""A candidate without an error on few rows may be lucky, so the costs never fall to nothing."""
_LEAST_PROBABILITY = 0.1
_CELLS_PER_BLOCK = 2**16
_SHARES = 50
"""A chromosome is a list of up to this many candidates; repeats make the weights."""
_SEARCH = SearchSettings(population_size=24, generations=12, mutation_rate=0.5, patience=4)


def blend_weights(
    probabilities: Floats,
    data: Dataset,
    bred: Bools,
    max_members: int,
    seed: int,
    metric: Callable[[Floats], float] | None,
) -> Floats:
    """A weight per candidate, given `probabilities` as candidates by rows by classes.

    Fitness is minus the error that `shrunk_gram` defines, plus any other `metric`.
    """
    gram = shrunk_gram(probabilities, data, bred)
    quadratic = QuadraticFitness(gram)

    def score(keys: Sequence[bytes]) -> Floats:
        counts = member_counts(keys, len(gram))
        fitness = np.where(
            np.count_nonzero(counts, axis=1) <= max_members, quadratic(counts), -np.inf
        )
        if metric is not None:
            for at in np.flatnonzero(np.isfinite(fitness)):
                fitness[at] += metric(np.tensordot(counts[at] / counts[at].sum(), probabilities, 1))
        return fitness

    space = MemberSpace(len(gram), _SHARES)
    initial = [_as_list(weights) for weights in direct_weights(gram, max_members)]
    best = evolve(space, score, _SEARCH, seed=seed, initial=space.encode(initial)).best
    counts = member_counts([best], len(gram))[0]
    return counts / counts.sum()


def error_gram(probabilities: Floats, data: Dataset) -> Floats:
    """`w @ gram @ w` is the blend's squared error, each class weighed by its rarity in the row.

    That is Pearson's chi-square, the quadratic that is closest to the log loss.
    """
    gram = np.zeros((len(probabilities), len(probabilities)))
    step = max(1, _CELLS_PER_BLOCK // data.n_classes)
    for rows in (slice(start, start + step) for start in range(0, data.n_rows, step)):
        block = probabilities[:, rows]
        weights = data.weights[rows, None] / np.maximum(block.mean(axis=0), _LEAST_PROBABILITY)
        errors = (block - (data.labels[rows, None] == np.arange(data.n_classes))) * np.sqrt(weights)
        gram += errors.reshape(len(gram), -1) @ errors.reshape(len(gram), -1).T
    return gram / data.weights.sum()


def shrunk_gram(probabilities: Floats, data: Dataset, bred: Bools) -> Floats:
    """The blend's error plus three costs that fade as the table grows.

    On few rows the best weights are mostly luck. So uneven weights cost, and so do predictions
    far from the even blend of the fixed candidates. The third cost is on the total weight of the
    others, which were bred to score well on these rows.
    """
    gram = error_gram(probabilities, data)
    costs = _SHRINKAGE * np.eye(len(gram)) + _COST_OF_BREEDING * np.outer(bred, bred)
    from_mean = np.eye(len(gram)) - ~bred / max(int((~bred).sum()), 1)
    pull = _ROWS_FOR_THE_MEAN * from_mean @ gram @ from_mean.T
    least_error = gram.diagonal().min() + _UNSEEN_ERRORS / data.n_groups
    return gram + (costs * least_error + pull) / data.n_groups


def direct_weights(gram: Floats, max_members: int) -> list[Floats]:
    """The optimal weights of each size within the cap, found by dropping the lightest member."""
    members = np.arange(len(gram))
    solutions: list[Array] = []
    while len(members):
        part = gram[np.ix_(members, members)]
        # On the simplex, w'Gw is least at the normalised minimiser of w'Gw + (1 - sum w)^2.
        part = part / (part.diagonal().mean() + 1e-300) + 1e-9 * np.eye(len(part))
        system = np.vstack([np.linalg.cholesky(part).T, np.ones(len(part))])
        found = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(part))[0]
        members, found = members[found > 0], found[found > 0]
        if len(members) <= max_members:
            solutions.append(np.bincount(members, found / found.sum(), len(gram)))
        members = np.delete(members, found.argmin())
    return solutions


def _as_list(weights: Floats) -> Ints:
    counts = np.diff(np.rint(weights.cumsum() * _SHARES), prepend=0).astype(np.int64)
    return np.repeat(np.arange(len(weights)), counts)
