"""Which rows are one patient, and which rows are nobody. docs/patients.md gives the rules."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from evoforest.arrays import Bools, Floats, Ints
from evoforest.runtime.blas import single_threaded_blas
from evoforest.tables.columns.schema import Ignored, Schema
from evoforest.tables.design.repeats.baseline import shared_values
from evoforest.tables.design.repeats.candidates import candidates
from evoforest.tables.design.repeats.columns import (
    by_column,
    given_groups,
    identifying_features,
)
from evoforest.tables.design.repeats.copies import copy_codes
from evoforest.tables.design.repeats.evidence import Grouping, first_rows, in_order, join
from evoforest.tables.design.repeats.likeness import alike_rows
from evoforest.tables.design.repeats.made_up import made_up_rows
from evoforest.tables.design.repeats.runs import blocks_of_rows
from evoforest.tables.design.repeats.space import Space
from evoforest.wording import Note, counting_note, public_text

_MOST_PASSES = 3
_OVERRULE = " To overrule this, use --groups none (in Python, groups=False)."


class Patients(NamedTuple):
    """Whose each row is."""

    groups: Ints
    """For each real row, a dense code in order of first appearance."""
    real: Bools
    """False for a row that was made up from others, and is left out."""
    identifiers: tuple[Ignored, ...] = ()
    """Features that turned out to identify patients."""
    notes: tuple[str, ...] = ()


@single_threaded_blas()
@np.errstate(over="ignore", invalid="ignore")  # Values may be near the largest float.
def find_patients(
    table: Any,
    rows: Ints,
    schema: Schema,
    matrix: Floats,
    labels: Ints,
    given: Any,
    *,
    new_cohort: bool = False,
) -> Patients:
    """Group the `rows` of a table, which `matrix` encodes and `labels` describes.

    `given` holds the user's groups for the whole table. None leaves it to the data, and False says
    that every row is a patient of its own.
    """
    if given is False:
        return Patients(np.arange(len(rows)), np.ones(len(rows), dtype=bool))
    space = Space.of(schema, matrix, labels)
    real, notes = ~made_up_rows(space), []
    if not real.all():
        rows, matrix = rows[real], matrix[real]
        space = Space.of(schema, matrix, labels[real])
        why = (
            " made by interpolation, as in SMOTE: each lies on the straight line between two "
            "others of its class."
        )
        notes.append(counting_note("Left out ", int((~real).sum()), "row", why))

    groups, found = (
        (np.arange(len(rows)), []) if given is None else given_groups(given, rows, space)
    )
    groups = found[-1].codes if found else groups
    columns, grouped_by = candidates(table, schema, space, new_cohort=new_cohort), set()
    for column in columns:
        for grouping in by_column(column, rows, space, groups):
            groups = grouping.codes
            found.append(grouping)
            grouped_by.add(column.name)
    notes += map(_note, found)

    copies = copy_codes(matrix, space.labels, schema.column_of)
    if copies is not None and 0 < (joined := join(groups, copies)).max() < groups.max():
        groups = joined
        n_copies = int((copies != np.arange(len(copies))).sum())
        why = " repeat other rows, far more than chance allows, and are kept with them as groups."
        notes.append(counting_note("", n_copies, "row", why))

    for alike in _by_values(space, schema, groups) if given is None and schema.features else ():
        groups = alike.codes
        notes.append(_note(alike))
    if notes:
        notes[-1] = Note(notes[-1] + _OVERRULE, public_text(notes[-1]))
    dropped = identifying_features(columns, rows, groups, grouped_by)
    return Patients(groups, real, dropped, tuple(notes))


def _by_values(space: Space, schema: Schema, groups: Ints) -> Iterator[Grouping]:
    """What the features alone show, among one row of each group that is known so far."""
    for _ in range(_MOST_PASSES):
        heads = space.on_its_own(first_rows(groups)) if groups.max() + 1 < len(groups) else space
        exact = shared_values(heads, schema)
        if found := exact or _by_likeness(heads):
            groups = in_order(found.codes[groups])
            yield found._replace(codes=groups)
        # Only some of a patient's rows may agree exactly, so another pass may find the others.
        if not exact:
            return


def _by_likeness(space: Space) -> Grouping | None:
    """Where likeness is too weak to sort the rows cleanly, their order in the file does better."""
    found = alike_rows(space)
    if found and (space.labels[first_rows(found.codes)[found.codes]] == space.labels).mean() > 0.97:
        return found
    return blocks_of_rows(space) or found


def _note(grouping: Grouping) -> Note:
    return counting_note(f"{grouping.note}: ", int(grouping.codes.max()) + 1, "group", ".")
