"""Codes such as 999 or -9, which registries write where a value is not known."""

import numpy as np

from evoforest.arrays import Bools, Floats

_NINES = np.array([9, 99, 99.9, 999, 999.9, 9999, 99999, 999999])
_FAMILY = np.array(
    [*_NINES, 7, 8, 77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998, 88888]
)
"""Beside nines, these say why a value is absent."""
_LEAST_REPEATS = 3


def may_have_gap_codes(low: Floats, high: Floats) -> Bools:
    return np.isin(-low, _NINES) | np.isin(high, _NINES)


def gap_codes(values: Floats) -> list[float]:
    """The codes that stand far beyond all other values of a column, or below 0 among amounts."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low = _at_the_top(-distinct[::-1], counts[::-1])
    distinct, counts = distinct[len(low) :], counts[len(low) :]
    return [-code for code in low] + _at_the_top(distinct, counts)


def _at_the_top(distinct: Floats, counts: np.ndarray) -> list[float]:
    for n_codes in range(1, len(distinct)):
        rest, codes = distinct[:-n_codes], distinct[-n_codes:]
        if codes[-1] not in _NINES or codes[0] not in _FAMILY:
            break
        if rest[-1] <= 0 and rest[0] < 0:
            return [*codes]
        # One patient may really have 9 or 99, and 1, 3, 9 may be doses.
        is_repeated = codes[0] > 100 or counts[-n_codes:].sum() >= _LEAST_REPEATS
        is_scale = codes[0] > 10 or (len(rest) > 1 and (np.diff(rest) == 1).all())
        is_far = 2 * np.abs(rest).max() < codes[0]
        if is_far and is_repeated and is_scale and rest[-1] not in _FAMILY[_FAMILY > 50]:
            return [*codes]
    return []
