"""Dates that are written as whole numbers, such as 20240131."""

import re

import numpy as np
import pandas as pd

from evoforest.arrays import Floats
from evoforest.tables.columns.identifiers import name_words, names_date

_NAMED_RANGES = ((18e6, 22e6), (1e3, 8e4))
"""Dates as 20240131, and as a spreadsheet's count of days."""
_SAYS_WHEN = re.compile(r"\b(admitted|discharged|diagnosed|enrolled|dt)\b|date\b")
_RECENT_DAYS = (33e3, 55e3)
"""1990 to 2050 in a spreadsheet. A weaker name than `date` needs this range, above ages in days."""
_FORMS = {8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"), 12: ("%Y%m%d%H%M",), 14: ("%Y%m%d%H%M%S",)}
_LEAST_DISTINCT, _MOST_SAMPLED = 10, 200


def are_dates(name: str, values: Floats, low: float, high: float) -> bool:
    """By their name and range; or because all are days of the calendar, as no measure would be."""
    if names_date(name) and any(a <= low <= high <= b for a, b in _NAMED_RANGES):
        return True
    if _RECENT_DAYS[0] <= low <= high <= _RECENT_DAYS[1]:
        return bool(_SAYS_WHEN.search(name_words(name)))
    if not 1e6 < low <= high < 1e14 or (width := len(f"{high:.0f}")) not in _FORMS:
        return False
    sample = np.unique(values[~np.isnan(values)][:_MOST_SAMPLED])
    if len(sample) < _LEAST_DISTINCT or (sample != np.floor(sample)).any():
        return False
    texts = pd.Series([f"{value:0{width}.0f}" for value in sample])
    years = (pd.to_datetime(texts, format=form, errors="coerce").dt.year for form in _FORMS[width])
    return any(year.between(1880, 2100).all() for year in years)
