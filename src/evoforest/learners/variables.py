"""A table with one column per variable: a number, or the code of a nominal column's level."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Bools, Floats, Ints
from evoforest.models.steps import Chain, Concat, Curves, LevelCodes, Linear, Rescale, Select, Step
from evoforest.tables.dataset import SMALLEST_GROUP


class Variables(NamedTuple):
    step: Step
    """From the encoded matrix to `values`."""
    values: Floats
    """Rows by variables."""
    n_codes: Ints
    """Per variable, 0 for a number. Codes count from 0, which stands for all unnamed levels."""
    starts: Ints
    """The table's own variable `v` is the matrix columns `starts[v]:starts[v + 1]`.
    Constructed variables come after those."""
    recipe: tuple[Hashable, ...] = ()
    """What identifies each constructed variable."""

    @property
    def n_own(self) -> int:
        return len(self.starts) - 1

    def extended(
        self, steps: Sequence[Step], n_codes: Sequence[int], recipe: Sequence[Hashable]
    ) -> "Variables":
        """With one more variable for each step, which takes the present ones."""
        if not steps:
            return self
        added = Concat((Chain(()), *steps))
        return Variables(
            Chain((self.step, added)),
            added.apply(self.values),
            np.append(self.n_codes, n_codes),
            self.starts,
            (*self.recipe, *recipe),
        )


def own_variables(matrix: Floats, starts: Ints) -> Variables:
    widths = np.diff(starts)
    step: Step = LevelCodes(starts) if widths.max() > 1 else Chain(())
    return Variables(step, step.apply(matrix), np.where(widths > 1, widths + 1, 0), starts)


def filled_codes(values: Floats, n_codes: int) -> Ints:
    """A nominal variable's codes, in which a gap has the code `n_codes`."""
    return np.where(np.isnan(values), n_codes, values).astype(np.int64)


def common_codes(codes: Ints, groups: Ints, n_codes: int) -> Bools:
    """Per code, whether so many patients have it that a model may describe them."""
    pairs = np.unique(groups * n_codes + codes) if groups.max() + 1 < len(groups) else codes
    return np.bincount(pairs % n_codes, minlength=n_codes) >= SMALLEST_GROUP


def joint_levels(variables: Variables, nominal: Sequence[int], groups: Ints) -> tuple[Step, int]:
    """A code for each combination of levels that five patients have, and the number of codes."""
    sizes = variables.n_codes[list(nominal)].astype(np.float64)
    filled = Rescale(sizes, np.zeros(len(sizes)), np.ones(len(sizes)))
    place_values = np.prod(sizes + 1) / np.cumprod(sizes + 1)
    joint = Chain((Select(np.array(nominal)), filled, Linear(place_values[:, None], np.zeros(1))))
    keys, codes = np.unique(joint.apply(variables.values), return_inverse=True)
    keys = keys[common_codes(codes.ravel(), groups, len(keys))]
    knots = np.unique(np.concatenate([keys - 1, keys, keys + 1, [0.0]]))
    numbered = np.where(np.isin(knots, keys), np.searchsorted(keys, knots) + 1.0, 0.0)
    table = Curves(np.array([0, len(knots)]), knots, numbered[:, None], np.zeros((1, 1)))
    return Chain((joint, table)), len(keys) + 1
