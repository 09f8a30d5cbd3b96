"""Codes such as 999 or -9, which registries write where a value is not known."""

import numpy as np

from evoforest.arrays import Array, Bools, Floats

_NINES = np.array([9, 99, 99.9, 999, 999.9, 9999, 99999, 999999])
_FAMILY = np.array(
    [*_NINES, 7, 8, 77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998, 88888]
)
"""Beside nines, these say why a value is absent."""
_LEAST_REPEATS = 3
_WIDE = 100
"""Among more columns, some end on such a number by chance."""


def may_have_gap_codes(low: Floats, high: Floats) -> Bools:
    return np.isin(-low, _NINES) | (low == -1) | np.isin(high, _NINES)


def gap_codes(values: Floats, n_columns: int) -> list[float]:
    """The codes that stand far beyond all other values of a column, or below 0 among amounts."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    fewest = 1 if n_columns <= _WIDE else max(_LEAST_REPEATS, len(values) // 50)
    low = _at_the_top(-distinct[::-1], counts[::-1], fewest, negated=True)
    # Among few values, or beside 0, -1 is a value like the others.
    is_apart = len(distinct) > 10 and distinct[0] == -1 and distinct[1] > 0
    if is_apart and counts[0] >= max(fewest, _LEAST_REPEATS):
        low = [1.0]
    high = _at_the_top(distinct[len(low) :], counts[len(low) :], fewest, negated=False)
    return [-code for code in low] + high


def _at_the_top(distinct: Floats, counts: Array, fewest: int, *, negated: bool) -> list[float]:
    for n_codes in range(1, len(distinct)):
        rest, codes, n_cells = distinct[:-n_codes], distinct[-n_codes:], counts[-n_codes:].sum()
        if codes[-1] not in _NINES or codes[0] not in _FAMILY:
            break
        # Amounts in the thousands have long tails.
        is_far = (2 if codes[0] < 1000 else 3) * np.abs(rest).max() < codes[0]
        # One patient may really have 9 or 99, and 1, 3, 9 may be doses.
        is_repeated = codes[0] > 100 or n_cells >= _LEAST_REPEATS
        is_scale = codes[0] > 10 or (len(rest) > 1 and (np.diff(rest) == 1).all())
        is_below_amounts = negated and rest[0] < 0 >= rest[-1]
        if n_cells >= fewest and (is_below_amounts or (is_far and is_repeated and is_scale)):
            return [*codes]
    return []
