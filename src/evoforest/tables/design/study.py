"""From what a user passes to `fit` to what a learner takes. It happens once per table."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evoforest.arrays import Array, Bools, Floats, Ints
from evoforest.errors import InputError
from evoforest.tables.columns.frames import as_frame, column_names, is_frame
from evoforest.tables.columns.narrowing import narrowed, recode
from evoforest.tables.columns.roles import draft_schema
from evoforest.tables.columns.schema import Ignored, Schema
from evoforest.tables.dataset import Dataset, KnownPatients
from evoforest.tables.design.follow_up import (
    check_horizon,
    check_whole_follow_up,
    is_follow_up,
    labels_by_horizon,
)
from evoforest.tables.design.labels import (
    Labels,
    check_classes,
    choose_event,
    match_labels,
    read_labels,
)
from evoforest.tables.design.leaks import find_leaks
from evoforest.tables.design.outcome_copies import copies_of_outcome
from evoforest.tables.design.partitions import (
    Partition,
    groups_are_sites,
    natural_order,
    numbers_restart,
    read_sites,
    read_subgroups,
)
from evoforest.tables.design.patients import Patients, find_patients
from evoforest.tables.design.periods import read_periods
from evoforest.tables.design.role_columns import ASKED_FOR, Roles, role_columns
from evoforest.tables.design.statuses import StatusCoding
from evoforest.tables.design.time_units import follow_up_profile
from evoforest.tables.design.weights import check_rows, class_factors, row_weights
from evoforest.tables.limits import check_shape
from evoforest.wording import counting_note, left_out_lines

UNLABELLED: Any = object()
"""In place of labels: every row is in one class, "all"."""

_log = logging.getLogger("evoforest")


@dataclass(frozen=True, eq=False)
class Study:
    """A labelled table, read and encoded, with its patients, sites and periods."""

    schema: Schema
    classes: Array
    positive: int | None
    """The event's position in `classes`; None above two classes."""
    dataset: Dataset
    rows: Ints
    """The input positions of the dataset's rows."""
    table: Any
    """Every input row as the user gave it, for other libraries' classifiers."""
    notes: tuple[str, ...] = ()
    """Decisions that the user should know of."""
    n_unlabelled: int = 0
    sites: Partition | None = None
    periods: Partition | None = None
    subgroups: tuple[Partition, ...] = ()
    status_coding: StatusCoding | None = None
    """With follow-up that was read from a file, what its status column's values meant."""

    @cached_property
    def leaks(self) -> list[str]:
        """A sentence for each feature that seems to give the label away."""
        return find_leaks(self.schema, self.dataset, self.classes)

    @property
    def class_counts(self) -> dict[str, int]:
        """The number of rows with each label."""
        counts = np.bincount(self.dataset.labels, minlength=len(self.classes))
        return dict(zip(map(str, self.classes), counts.tolist(), strict=True))

    def log(self) -> None:
        """Tell a Python user what the command would print."""
        for note in self.notes:
            _log.info("%s", note)
        if self.schema.named:
            if self.positive is not None:
                _log.info("The event is %r.", str(self.classes[self.positive]))
            unasked = [c for c in self.schema.ignored if c.role not in ASKED_FOR]
            for sentence in left_out_lines(unasked) + self.leaks:
                _log.warning("%s", sentence)
        if not self.schema.features:
            _log.warning(
                "No column can be a feature, so the model gives every row the same prediction. "
                "Its model_.schema.ignored says why each was left out."
            )

    @cached_property
    def horizon(self) -> dict[str, Any] | None:
        """With follow-up, what a model must remember of it, as JSON data."""
        if (outcome := self.dataset.follow_up) is None:
            return None
        coding = self.status_coding
        horizon, status = float(outcome["horizon"][0]), coding and coding._asdict()
        return {"horizon": horizon, "status": status} | follow_up_profile(outcome)

    def take(self, rows: Ints | Bools) -> "Study":
        """Some of the dataset's rows, under the same schema and classes."""
        return replace(
            self,
            dataset=self.dataset.take(rows),
            rows=self.rows[rows],
            sites=self.sites and self.sites.take(rows),
            periods=self.periods and self.periods.take(rows),
            subgroups=tuple(partition.take(rows) for partition in self.subgroups),
        )

    def for_training(self, rows: Ints | Bools) -> "Study":
        """Some rows as if they were all: no other row shapes the schema or adds a class."""
        part = self.take(rows)
        data = part.dataset
        present, labels = np.unique(data.labels, return_inverse=True)
        if len(present) < len(self.classes):
            data = replace(data, labels=labels, class_weights=data.class_weights[present])
            classes = self.classes[present]
            positive = choose_event(classes, np.bincount(labels))
            part = replace(part, dataset=data, classes=classes, positive=positive)
        part = replace(part, dataset=replace(part.dataset, groups=pd.factorize(data.groups)[0]))
        return part.under(narrowed(part.schema, data.matrix, data.groups))

    def under(self, schema: Schema) -> "Study":
        """The same rows under a schema with fewer features or levels, or in another order."""
        matrix = recode(self.dataset.matrix, self.schema, schema)
        dataset = self.dataset.with_matrix(matrix, schema.column_of)
        return replace(self, schema=schema, dataset=dataset)

    def with_class_weight(self, class_weight: Any) -> "Study":
        data = self.dataset
        totals = np.bincount(data.labels, data.weights, data.n_classes)
        factors = class_factors(class_weight, self.classes, totals)
        return replace(self, dataset=replace(data, class_weights=factors))

    def per_input_column(self, values: Floats) -> list[float]:
        """A figure per feature, spread over the user's columns. One that is left out gets 0."""
        positions = [feature.position for feature in self.schema.features]
        per_input = np.zeros(self.schema.n_inputs)
        # A table with no usable column is encoded as one column of zeros.
        per_input[positions] = values[: len(positions)]
        return per_input.tolist()


def prepare(
    X: Any,
    y: Any,
    *,
    pos_label: Any = None,
    set_aside: Sequence[Ignored] = (),
    **roles: Any,
) -> Study:
    """Learn the schema and encode the rows. Unlabelled rows and rows of weight 0 are absent.

    `roles` are the fields of `Roles`. `set_aside` names columns of `X` that are no features.
    """
    table = _as_table(X)
    labels = _read_outcome(y, len(table))
    given, rows, weights, notes = _present_rows(table, labels.codes, Roles(**roles))
    classes, codes = np.unique(labels.codes[rows], return_inverse=True)
    classes, outcome = labels.classes[classes], y[rows] if is_follow_up(y) else None
    if outcome is not None:
        _check_events(outcome, codes, weights)
        pos_label = 1
    if y is not UNLABELLED or len(rows) == 0:
        check_classes(classes, len(rows))
    positive = choose_event(classes, np.bincount(codes), pos_label)
    name = getattr(y, "name", None)
    cells = table if len(rows) == len(table) else take_rows(table, rows)
    aside = role_columns(table, given, y, set_aside)
    schema, cell_notes = _learn_schema(
        cells, name if isinstance(name, str) and name else None, aside
    )
    check_shape(len(rows), len(schema.column_of))
    factors = np.ones(len(classes))
    data = Dataset(schema.encode(cells), codes, weights, factors, rows, schema.column_of, outcome)
    study = Study(
        schema,
        classes,
        positive,
        data,
        rows,
        table,
        (*labels.notes, *notes, *cell_notes),
        int((labels.codes < 0).sum()),
    )
    if outcome is not None and (copies := copies_of_outcome(schema, data.matrix, outcome)):
        study = study.under(schema.without(copies))
    study = _with_design(study, given, new_cohort=False)
    if len(study.rows) < len(rows):  # Made-up rows had evened out the classes.
        counts = np.bincount(study.dataset.labels, minlength=len(classes))
        study = replace(study, positive=choose_event(classes, counts, pos_label))
    return study.under(narrowed(study.schema, study.dataset.matrix, study.dataset.groups))


def prepare_cohort(
    schema: Schema, classes: Array, positive: int | None, X: Any, y: Any, **roles: Any
) -> Study:
    """New labelled rows under a model's schema and classes."""
    table = _as_table(X)
    codes = labels_by_horizon(y).codes if is_follow_up(y) else match_labels(classes, y)
    given, rows, weights, notes = _present_rows(table, codes, Roles(**roles))
    if len(rows) == 0:
        raise InputError("No row has a label. Is the label the right column?")
    matrix = schema.encode(table if len(rows) == len(table) else take_rows(table, rows))
    outcome, factors = y[rows] if is_follow_up(y) else None, np.ones(len(classes))
    data = Dataset(matrix, codes[rows], weights, factors, rows, schema.column_of, outcome)
    study = Study(
        schema, classes, positive, data, rows, table, tuple(notes), int((codes < 0).sum())
    )
    return _with_design(study, given, new_cohort=True)


def _read_outcome(y: Any, n_rows: int) -> Labels:
    if y is UNLABELLED:
        return Labels(np.array(["all"], dtype=object), np.zeros(n_rows, dtype=np.int64))
    return labels_by_horizon(y) if is_follow_up(y) else read_labels(y)


def _check_events(outcome: Array, codes: Ints, weights: Floats) -> None:
    if len(codes) and not codes.any():
        check_horizon(outcome, weights, np.arange(len(codes)))
        raise InputError(
            f"Either no patient or every patient has the event by the horizon "
            f"{outcome['horizon'][0]:g}. Is it in the units of the follow-up time?"
        )


def take_rows(table: Any, rows: Ints) -> Any:
    return table.take(rows) if isinstance(table, pd.DataFrame) else table[rows]


def in_memory(X: Any) -> Any:
    """A sparse matrix as a dense one, within the limit on cells, and a lazy frame collected."""
    if isinstance(X, np.ndarray | pd.DataFrame):
        return X
    if hasattr(X, "toarray"):
        check_shape(X.shape[0], X.shape[-1])
        return X.toarray()
    return X.collect() if hasattr(X, "collect") else X


def _as_table(X: Any) -> Any:
    X = in_memory(X)
    if is_frame(X):
        return as_frame(X)
    if isinstance(X, np.ndarray):
        return X
    numbers = np.asarray(X)
    return numbers if numbers.dtype.kind in "fiub" else np.asarray(X, dtype=object)


def _present_rows(table: Any, codes: Ints, given: Roles) -> tuple[Roles, Ints, Floats, list[str]]:
    """The roles as they are meant, the rows that have a label and a weight, and those weights."""
    check_rows(table.shape[:1], len(codes), "X")
    for name in "groups", "sites", "periods":
        if (values := getattr(given, name)) is not None and values is not False:
            check_rows(np.shape(values), len(codes), name)
    sample_weight = given.sample_weight
    if (codes < 0).any() and np.shape(sample_weight) == codes.shape:
        sample_weight = np.where(codes < 0, 1.0, sample_weight)  # A row without a label needs none.
    weights = row_weights(sample_weight, len(codes))
    rows = np.flatnonzero((codes >= 0) & (weights > 0))
    notes: list[str] = []
    if n_unlabelled := int((codes < 0).sum()):
        notes.append(counting_note("Left out ", n_unlabelled, "row", " without a label."))
    has_groups = not isinstance(given.groups, bool | KnownPatients | None)
    if has_groups and len(rows) and given.sites is None:  # noqa: SIM102
        if groups_are_sites(given.groups, rows, codes[rows]):
            given = replace(given, groups=None, sites=given.groups)
            notes.append(
                "The groups are few and large, and hold more than one class, so they are taken as "
                "sites. If each is one patient, call their column patient."
            )
    return given, rows, weights[rows], notes


def _learn_schema(cells: Any, target: str | None, aside: list[Ignored]) -> tuple[Schema, list[str]]:
    """Named features are sorted, so that the order of a table's columns cannot change a model."""
    if not is_frame(cells):
        return draft_schema(cells, target)
    names, omitted = column_names(cells), {column.name for column in aside}
    if aside:
        cells = cells.iloc[:, [at for at, name in enumerate(names) if name not in omitted]]
    schema, notes = draft_schema(cells, target)
    features = sorted(schema.features, key=lambda feature: natural_order(feature.name))
    schema = replace(schema, features=tuple(features))
    return schema.arranged(names, aside) if aside else schema, notes


def _with_design(study: Study, given: Roles, *, new_cohort: bool) -> Study:
    """Add the patients, sites, periods and subgroups."""
    data, rows = study.dataset, study.rows
    if isinstance(given.groups, KnownPatients):
        known = pd.factorize(np.asarray(given.groups)[rows])[0]
        patients = Patients(known, np.ones(len(rows), dtype=bool))
    else:
        patients = find_patients(
            study.table, rows, study.schema, data.matrix, data.labels, given.groups,
            new_cohort=new_cohort,
        )  # fmt: skip
    if not patients.real.all():
        study = study.take(patients.real)
        data, rows = study.dataset, study.rows
    if patients.identifiers and not new_cohort:
        study = study.under(study.schema.without(patients.identifiers))
    groups, notes = patients.groups, [*study.notes, *patients.notes]
    sites = None if given.sites is None else read_sites(given.sites, rows)
    if sites and numbers_restart(groups, sites, study.dataset):
        groups = pd.factorize(groups * len(sites.names) + sites.codes)[0]
        notes.append(
            "Rows that share a patient number at different sites are no more alike than any "
            f"others, so each site has its own numbers: {groups.max() + 1:,} patients."
        )
    if data.follow_up is not None:
        check_whole_follow_up(data.follow_up, groups, data.matrix)
        check_horizon(data.follow_up, data.weights, groups)
    return replace(
        study,
        dataset=replace(study.dataset, groups=groups),
        notes=tuple(notes),
        sites=sites,
        periods=None if given.periods is None else read_periods(given.periods, rows),
        subgroups=tuple(read_subgroups(column, rows) for column in _by(given.by, len(study.table))),
    )


def _by(by: Any, n_rows: int) -> list[Any]:
    if by is None:
        return []
    check_rows(np.shape(by)[:1], n_rows, "by")
    return [by] if np.ndim(by) == 1 else [column for _, column in as_frame(by).items()]
