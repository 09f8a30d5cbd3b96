"""Choosing the label column when the user names none."""

from collections.abc import Sequence

from evoforest.errors import InputError
from evoforest.tables.frames import listed
from evoforest.tables.identifiers import name_words

_LABEL_NAMES = (
    {"class", "label", "target", "class label", "classification", "labels"},
    {"outcome", "diagnosis", "y"},
)
"""The clearer names come first: beside `class`, a column `diagnosis` is a feature."""


def names_label(name: str) -> bool:
    """Whether this is a usual name for a label column, and no usual value in one."""
    return len(name) > 1 and any(name_words(name) in names for names in _LABEL_NAMES)


def choose_target(names: Sequence[str]) -> tuple[str, str]:
    """The label column among these, and why."""
    words = {name: name_words(name) for name in names}
    coordinates = "x" in words.values()
    for usual in _LABEL_NAMES:
        found = [
            n for n, word in words.items() if word in usual and not (coordinates and word == "y")
        ]
        if len(found) > 1 and found[-1] != names[-1]:
            raise InputError(f"The label could be any of {listed(found)}. Name it with --target.")
        if found:
            return found[-1], "by its name"
    return names[-1], "the last column"
