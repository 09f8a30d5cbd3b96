"""Evolve new columns that explain a blend's held-out errors: formulas, and pairs of levels."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from evoforest.arrays import Array, Floats, Ints
from evoforest.evolution.loop import evolve
from evoforest.learners.variables import Variables, filled_codes, joint_levels
from evoforest.methods.default.effort import Effort
from evoforest.methods.default.residuals import (
    allocate_bins,
    residuals,
    score_formula,
    score_levels,
    without_effect,
)
from evoforest.models.steps import (
    OPERATIONS,
    Arithmetic,
    Chain,
    Concat,
    Select,
    Step,
)
from evoforest.tables.dataset import Dataset

Genes = tuple[int, ...]
"""A variable, then pairs of an operation's number and a variable."""

PAIR = "&"
_SIGNS = tuple(OPERATIONS)
_MOST_TERMS = 4
_MOST_ROWS = 8000
_MOST_PAIRS = 300
_MOST_FINALISTS = 150
_MOST_COLUMNS = 8
_LUCK_OF_A_RANGE = 5.0
"""What the best of a column's many ranges scores by chance."""


class Constructed(NamedTuple):
    """Variables joined from the left by operations, or two nominal ones by `PAIR`."""

    variables: tuple[int, ...]
    operations: tuple[str, ...]

    def name(self, names: Sequence[str]) -> str:
        """Such as `(weight - fat) / height`, given its variables' names."""
        # A name such as `IL-6` must not read as a formula.
        first, *others = (f"[{name}]" if set(name) & {*_SIGNS, PAIR} else name for name in names)
        text, is_sum = first, False
        for operation, name in zip(self.operations, others, strict=True):
            if is_sum and operation in "*/":
                text = f"({text})"
            text, is_sum = f"{text} {operation} {name}", operation in "+-"
        return text


def construct_columns(
    data: Dataset, variables: Variables, held_out: Floats, effort: Effort, seed: int
) -> list[Constructed]:
    """The columns that explain more of the errors than the luckiest of so many tries would."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(data.n_rows)[:_MOST_ROWS]
    errors = residuals(held_out, data)
    own = variables.values[:, : variables.n_own]
    n_codes = variables.n_codes[: variables.n_own]
    with np.errstate(all="ignore"):
        formulas = _formulas(own[rows], n_codes, errors[rows], effort, rng)
    return formulas + _pairs(own, n_codes, errors, rng)


def with_constructed(
    variables: Variables, columns: Sequence[Constructed], groups: Ints
) -> Variables:
    made = [
        joint_levels(variables, each.variables, groups)
        if each.operations == (PAIR,)
        else (_formula_step(each), 0)
        for each in columns
    ]
    return variables.extended([step for step, _ in made], [n_codes for _, n_codes in made], columns)


class _FormulaSpace:
    """A chromosome is `Genes`, padded. An operation of -1 skips the variable after it."""

    dimensions = 2 * _MOST_TERMS - 1

    def __init__(self, n_columns: int) -> None:
        self._low = np.resize([0, -1], self.dimensions)
        self._high = np.resize([n_columns, len(_SIGNS)], self.dimensions)

    def from_unit(self, points: Floats) -> Ints:
        return self._low + (points * (self._high - self._low)).astype(np.int64)

    def sample(self, size: int, rng: Generator) -> Ints:
        return self.from_unit(rng.random((size, self.dimensions)))

    def crossover(self, mothers: Ints, fathers: Ints, rng: Generator) -> tuple[Ints, Ints]:
        """Each parent takes the other's second term as a further one."""
        children = mothers.copy(), fathers.copy()
        children[0][:, -2:], children[1][:, -2:] = fathers[:, 1:3], mothers[:, 1:3]
        return children

    def mutate(self, population: Ints, rng: Generator) -> Ints:
        """Redraw one term with its operation, which may add or drop it."""
        terms = rng.integers(_MOST_TERMS, size=(len(population), 1))
        chosen = terms == (np.arange(self.dimensions) + 1) // 2
        return np.where(chosen, self.sample(len(population), rng), population)

    def encode(self, formulas: Sequence[Genes]) -> Ints:
        return np.array([(*genes, *(-1, 0) * _MOST_TERMS)[: self.dimensions] for genes in formulas])

    def decode(self, population: Ints) -> list[Genes]:
        return [
            (genes[0], *(g for at in (1, 3, 5) if genes[at] >= 0 for g in genes[at : at + 2]))
            for genes in population.tolist()
        ]


def _formulas(
    values: Floats, n_codes: Ints, errors: Array, effort: Effort, rng: Generator
) -> list[Constructed]:
    """Screen formulas of two columns, breed longer ones from the best, and pick a varied few."""
    distinct = (np.diff(np.sort(values[:500], axis=0), axis=0) > 0).sum(axis=0)
    numbers = np.flatnonzero((n_codes == 0) & (distinct > 1))
    if len(numbers) < 2:
        return []
    columns, bins = np.array(values.T[numbers], np.float32, order="C"), allocate_bins(len(values))
    luck_of_a_term = 2 * np.log(2 * len(numbers))

    def score(formulas: Sequence[Genes]) -> Floats:
        found = np.array([score_formula(columns, genes, errors, bins) for genes in formulas])
        n_terms = np.array([(len(genes) + 1) // 2 for genes in formulas])
        return found - _LUCK_OF_A_RANGE - luck_of_a_term * n_terms

    def best(formulas: Sequence[Genes], scores: Floats, count: int) -> list[Genes]:
        return [formulas[at] for at in np.argsort(-scores, kind="stable")[:count]]

    left, right = np.triu_indices(len(numbers), 1)
    drawn = rng.permutation(len(_SIGNS) * len(left))[: effort.formulas]
    pair, operation = np.divmod(drawn, len(_SIGNS))
    screened = list(zip(left[pair].tolist(), operation.tolist(), right[pair].tolist(), strict=True))
    scores = score(screened)
    if scores.max() < -_LUCK_OF_A_RANGE:
        return []
    space, search = _FormulaSpace(len(numbers)), effort.formula_search
    seeds = space.encode(best(screened, scores, 20))
    initial = np.resize(seeds, (search.population_size, space.dimensions))
    bred = evolve(space, score, search, seed=int(rng.integers(2**31)), initial=initial).scores
    finalists = best(screened, scores, _MOST_FINALISTS)
    finalists += best(list(bred), np.array(list(bred.values())), _MOST_FINALISTS // 3)
    # A plain column that wins takes its share of the errors, so that no formula gets that credit.
    finalists += [(column,) for column in sorted({c for genes in finalists for c in genes[::2]})]
    chosen: list[Genes] = []
    while len(chosen) < _MOST_COLUMNS and (scores := score(finalists)).max() > 0:
        chosen.append(finalists[scores.argmax()])
        score_formula(columns, chosen[-1], errors, bins)
        errors = without_effect(errors, bins.codes)
    return [
        Constructed(
            tuple(numbers[list(genes[::2])].tolist()), tuple(_SIGNS[g] for g in genes[1::2])
        )
        for genes in chosen
        if len(genes) > 1
    ]


def _pairs(values: Floats, n_codes: Ints, errors: Array, rng: Generator) -> list[Constructed]:
    nominal = np.flatnonzero(n_codes).tolist()
    codes = {v: filled_codes(values[:, v], n_codes[v]) for v in nominal}
    pairs = list(combinations(nominal, 2))
    pairs = [pairs[at] for at in rng.permutation(len(pairs))[:_MOST_PAIRS]]
    luck = 2 * np.log(len(pairs) + 1) + 2

    def cells(first: int, second: int) -> Ints:
        joint = codes[first] * (n_codes[second] + 1) + codes[second]
        return np.unique(joint, return_inverse=True)[1] if joint.max() > 4 * len(joint) else joint

    chosen: list[Constructed] = []
    while len(chosen) < _MOST_COLUMNS:
        scores = {pair: score_levels(errors, cells(*pair)) for pair in pairs}
        pairs = sorted((p for p in pairs if scores[p] > luck), key=lambda pair: -scores[pair])
        if not pairs:
            break
        chosen.append(Constructed(pairs.pop(0), (PAIR,)))
        errors = (errors + without_effect(errors, cells(*chosen[-1].variables))) / 2
    return chosen


def _formula_step(formula: Constructed) -> Step:
    """Each operation puts its result in front of the terms that are still to come."""
    steps: list[Step] = [Select(np.array(formula.variables))]
    for done, operation in enumerate(formula.operations):
        result = Chain((Select(np.arange(2)), Arithmetic(operation)))
        rest = np.arange(2, len(formula.variables) - done)
        steps.append(Concat((result, Select(rest))) if len(rest) else result)
    return Chain(tuple(steps))
