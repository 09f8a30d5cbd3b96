"""Reading the label column: which rows have one, the classes, and which class is the event."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evoforest.arrays import Array, Ints
from evoforest.errors import InputError
from evoforest.tables.columns.cells import (
    MISSING_LEVELS,
    cell_text,
    distinct_texts,
    normal_form,
    parse_number,
)
from evoforest.tables.columns.code_pages import refuse_garbled
from evoforest.tables.columns.frames import listed
from evoforest.tables.design.events import event_among, yes_among
from evoforest.tables.limits import MAX_CLASSES
from evoforest.wording import SMALLEST_GROUP, Note, counted, counting_note

_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+", re.IGNORECASE)
MISSING_LABELS = MISSING_LEVELS | {"none", ".", "-"}
_MAY_BE_A_CLASS = ("na", "n/a", "none", "null", "-")


class LabelError(InputError):
    """The label column does not hold classes."""


@dataclass(frozen=True, eq=False)
class Labels:
    """A label column as codes."""

    classes: Array
    """Sorted, and of the type that the user gave."""
    codes: Ints
    """Each row's position in `classes`, or -1 if it has no label."""
    notes: tuple[str, ...] = ()


def read_labels(y: Any) -> Labels:
    """Code the labels. A rare respelling of a frequent label is a typo, and is corrected."""
    if y is None:
        raise InputError("This classifier requires y to be passed, but the target y is None.")
    declared = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    # NumPy would turn pandas' integers with gaps into floats, and label 1 into 1.0.
    nullable = isinstance(getattr(y, "array", None), pd.arrays.IntegerArray)
    values = np.asarray(y, dtype=object if nullable else None)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y should be a 1d array of labels, but its shape is {values.shape}.")
    if values.dtype.kind not in "OUT":
        return _number_labels(values, ~pd.isna(values))
    present = ~pd.isna(values)
    if pd.api.types.infer_dtype(values[present]) in ("integer", "floating", "boolean"):
        known = np.array(values[present].tolist())
        values = np.zeros(len(values), dtype=known.dtype)
        values[present] = known
        return _number_labels(values, present)
    return _text_labels(values, declared, _name(y))


def _name(y: Any) -> str:
    return str(getattr(y, "name", None) or "COLUMN")


def _as_missing(name: str, text: str) -> str:
    return f"use --missing {f'{name}={text}'!r} (in Python, set it to None)"


def _number_labels(values: Array, present: Array) -> Labels:
    codes = np.full(len(values), -1)
    classes, codes[present] = np.unique(values[present], return_inverse=True)
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise InputError("The label column holds infinity. Correct it, or leave the cell empty.")
    return Labels(classes, codes)


def _text_labels(values: Array, declared: bool, name: str) -> Labels:
    column = pd.Series(values, dtype="string")
    codes, texts = distinct_texts(column)
    counts: dict[str, int] = {}
    for text, count in zip(texts, np.bincount(codes % len(texts)).tolist(), strict=False):
        counts[text] = counts.get(text, 0) + count
    notes: list[str] = []
    gaps = {""} if declared else _missing_labels(counts, name, notes)
    meant = _spellings({t: n for t, n in counts.items() if t not in gaps}, notes)
    written = _as_written(column)
    labels = sorted(set(meant.values()), key=written.__getitem__)
    refuse_garbled(name, labels[:MAX_CLASSES], tuple(labels[:MAX_CLASSES]))
    position = {label: code for code, label in enumerate(labels)}
    recode = np.array([position[meant[text]] if text in meant else -1 for text in texts])
    dtype = values.dtype if values.dtype.kind == "U" else object
    classes = np.array([written[label] for label in labels], dtype=dtype)
    return Labels(classes, recode[codes], tuple(notes))


def _as_written(column: pd.Series) -> dict[str, str]:
    """Each label with the spaces that usually surround it, so that predictions equal `y`."""
    rarest_first = sorted((count, text) for text, count in column.value_counts().items())
    return {cell_text(text): text for _, text in rarest_first}


def _missing_labels(counts: dict[str, int], name: str, notes: list[str]) -> set[str]:
    """`NA` is a class if it is frequent, unless it stands beside numbers or beside no and yes."""
    gaps = {text for text in counts if text.lower() in MISSING_LABELS}
    if any("+" in text for text in counts):
        gaps.discard("-")
    others = [text for text in counts if text not in gaps]
    closed = len(others) > 1 and (
        yes_among(others) is not None or all(parse_number(t) is not None for t in others)
    )
    for text in sorted(gaps):
        needed = 3 if text.lower() == "none" else max(3, 0.1 * sum(counts.values()))
        if text.lower() in _MAY_BE_A_CLASS and not closed and counts[text] >= needed:
            gaps.remove(text)
            advice = f" and is taken as a class. If it means no label, {_as_missing(name, text)}."
            notes.append(counting_note(f"Label {text!r} fills ", counts[text], "row", advice))
    return gaps


def _spellings(counts: dict[str, int], notes: list[str]) -> dict[str, str]:
    """The label that each spelling stands for."""
    usual: dict[str, str] = {}
    meant = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        first = usual.setdefault(_loose_form(text), text)
        rare = counts[text] < SMALLEST_GROUP
        typo = rare and counts[first] >= 10 * counts[text] and not _alleles(text, first)
        same = first != text and _strict_form(first) == _strict_form(text)
        meant[text] = first if typo or same else text
        if typo or same:
            how = "as" if same else "as a typo for"
            said = f"Label {text!r} ({counted(counts[text], 'row')}) is read {how} {first!r}."
            public = f"A label in <{SMALLEST_GROUP} rows is read {how} {first!r}."
            notes.append(Note(said, public if rare else None))
        elif first != text and len(counts) <= MAX_CLASSES and not _alleles(text, first):
            notes.append(f"Labels {first!r} and {text!r} look alike but are kept as two classes.")
    return meant


def _alleles(text: str, usual: str) -> bool:
    """Whether case tells the labels apart, as in AA, Aa and aa, or AaBb and aabb."""
    return text.casefold() == usual.casefold() and bool(_GENOTYPE.fullmatch(text))


def _strict_form(text: str) -> str:
    """Spellings that can only be one label, such as 1 and 1.0 in files that were joined."""
    return re.sub(r"^(-?[0-9]+)[.,]0$", r"\1", normal_form(text))


def _loose_form(text: str) -> str:
    """Spellings of which one may be a typo for the other."""
    return _strict_form(text).casefold().replace(" ", "").rstrip(".,;")


def check_classes(classes: Array, n_rows: int) -> None:
    """Refuse labels that do not pose a classification problem."""
    if len(classes) == 0:
        raise LabelError("No row has a label. Is --target the right column?")
    if len(classes) == 1:
        raise LabelError(
            f"The labels hold one class only ({listed(list(classes))}), and a classifier needs "
            "two. Is --target the right column?"
        )
    numbers = [parse_number(str(label)) for label in classes[:MAX_CLASSES].tolist()]
    fractional = None not in numbers and any(n is not None and n % 1 for n in numbers)
    # Grades such as 0, 0.5, 1 are classes; scikit-learn's convention refuses them only as floats.
    if fractional and (classes.dtype.kind == "f" or len(classes) > min(10, n_rows / 3)):
        raise LabelError(
            f"The label is continuous, with {len(classes):,} distinct values such as "
            f"{listed(list(classes[:3]))}. evoforest predicts classes: choose another --target, or "
            "cut this one into classes." + " Pass grades as text." * (len(classes) <= 10)
        )
    if len(classes) > min(MAX_CLASSES, max(20, n_rows / 3)):
        raise LabelError(
            f"The label has {len(classes):,} distinct values in {n_rows:,} rows, so it looks "
            f"continuous or like an identifier (the limit is {MAX_CLASSES:,} classes, of three "
            "rows on average). Choose another --target, or cut this one into classes."
        )


def find_class(classes: Array, label: Any) -> int | None:
    """The position of a label, which may be the text of a number or the other way round."""
    texts = [cell_text(known) for known in classes.tolist()]
    text = cell_text(label)
    if text in texts:
        return texts.index(text)
    number = parse_number(text)
    alike = [
        code
        for code, known in enumerate(texts)
        if (_loose_form(known) == _loose_form(text) and not _alleles(text, known))
        or (number is not None and parse_number(known) == number)
    ]
    return alike[0] if len(alike) == 1 else None


def match_labels(classes: Array, y: Any) -> Ints:
    """A new cohort's labels as codes of a model's classes; -1 for none. Others are refused."""
    codes, texts = distinct_texts(pd.Series(np.asarray(y).ravel()))
    recode = []
    for text in texts:
        code = find_class(classes, text)
        if code is None and text.lower() not in MISSING_LABELS:
            raise InputError(
                f"Label {text!r} is not one of the model's classes ({listed(list(classes))}). "
                f"Correct it or, to leave those rows out, {_as_missing(_name(y), text)}."
            )
        recode.append(-1 if code is None else code)
    return np.array(recode)[codes]


def choose_event(classes: Array, counts: Array, pos_label: Any = None) -> int | None:
    """The event among two classes: the user's, else the one that words tell, else the rarer."""
    if pos_label is not None:
        code = find_class(classes, pos_label)
        if code is None:
            raise InputError(
                f"The positive label {pos_label!r} is not among {listed(list(classes))}."
            )
        if len(classes) > 2:
            raise InputError(f"A positive label needs two classes, but there are {len(classes)}.")
        return code
    if len(classes) != 2:
        return None
    event = event_among([cell_text(label) for label in classes.tolist()])
    return int(counts[1] <= counts[0]) if event is None else event
