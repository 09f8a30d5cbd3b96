"""Which rows SMOTE and its relatives made up, by whichever search shows it best."""

import numpy as np

from evoforest.arrays import Bools
from evoforest.tables.design.repeats.appended import listed_last
from evoforest.tables.design.repeats.interpolation import interpolated_rows
from evoforest.tables.design.repeats.parents import in_any_order
from evoforest.tables.design.repeats.segments import MOST_COLUMNS
from evoforest.tables.design.repeats.space import Space

_FEWEST_ROWS = 30


def made_up_rows(space: Space) -> Bools:
    """The exact searches are sharper, but need every parent and one kind of rounding."""
    exact, tolerant = _children(space), interpolated_rows(space)
    return tolerant if tolerant.sum() > 1.25 * exact.sum() else exact


def _children(space: Space) -> Bools:
    found, sizes = np.zeros(len(space), dtype=bool), np.bincount(space.labels)
    columns = space.by_variety(np.flatnonzero(~space.nominal & (space.n_distinct > 1)))
    if len(columns) < 2:
        return found
    space = space.only(columns[:MOST_COLUMNS])
    for label in np.flatnonzero(sizes >= _FEWEST_ROWS):
        rows, peers = np.flatnonzero(space.labels == label), sizes >= sizes[label]
        peers[label] = False
        # SMOTE fills a class up to the largest, so there a weaker sign is worth following.
        topped_up = bool(peers.any() and sizes[label] == sizes.max())
        made = listed_last(space, rows, topped_up=topped_up)
        if made is None and peers.any():
            made = in_any_order(space, rows, np.flatnonzero(peers), topped_up=topped_up)
        if made is not None:
            found[rows] = made
    return found
