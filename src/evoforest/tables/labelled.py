"""A file as a study: to learn from, or as a new cohort for a saved model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from evoforest.arrays import Array
from evoforest.errors import InputError
from evoforest.runtime.files import FilePath
from evoforest.tables.cohort import open_cohort
from evoforest.tables.columns.frames import find_column, listed, locate
from evoforest.tables.columns.numbers import certain_numbers
from evoforest.tables.columns.roles import infer_schema
from evoforest.tables.columns.schema import Ignored, Schema
from evoforest.tables.columns.typed import as_labels, as_read, as_written, typed_frame
from evoforest.tables.design.follow_up import coded_follow_up, read_times
from evoforest.tables.design.labels import LabelError
from evoforest.tables.design.statuses import coding_note, cohort_coding, read_coding
from evoforest.tables.design.study import UNLABELLED, Study, prepare, prepare_cohort
from evoforest.tables.design.target import choose_target
from evoforest.tables.design.time_units import check_named_units
from evoforest.tables.formats.source import ReadOptions, Source
from evoforest.tables.reading import open_table, read_whole, without_marks

_FEW_CLASSES = 10
_NO_GROUPS = "none"
_ROLES = ("groups", "site", "period", "weights", "follow_up")


class Columns(NamedTuple):
    """The columns that a command's options name, by name or by position from 0."""

    target: str | None = None
    groups: str | None = None
    site: str | None = None
    period: str | None = None
    weights: str | None = None
    follow_up: str | None = None
    by: Sequence[str] = ()
    ignore: Sequence[str] = ()
    only: Sequence[str] = ()
    nominal: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Labelled:
    """A training table, before its label is looked at."""

    X: pd.DataFrame
    """Every column but the label."""
    y: Any
    """As written in the file, or `UNLABELLED`."""
    roles: dict[str, Any]
    written: pa.Table
    """The cells of `X` as written."""
    set_aside: tuple[Ignored, ...]
    """Columns of `X` that the options keep from being features."""
    as_read: Callable[[Schema], Schema]
    label_is_guessed: bool
    notes: tuple[str, ...]
    times: pd.Series | None = None
    """With follow-up, each row's time. `y` is then its status."""
    horizon: float | None = None

    def study(self, pos_label: str | None = None) -> Study:
        y, coding, notes = self.y, None, self.notes
        if self.times is not None and self.horizon is not None:
            times = read_times(self.times)
            coding = read_coding(self.y, times, pos_label)
            y, pos_label = coded_follow_up(times, self.y, self.horizon, coding), None
            notes += (coding_note(self.y, coding),)
            coding = coding.without_rare_words(self.y)
        try:
            study = prepare(self.X, y, pos_label=pos_label, set_aside=self.set_aside, **self.roles)
        except LabelError as error:
            if not self.label_is_guessed:
                raise
            sizes = self.X.iloc[:1000].nunique()
            if len(candidates := sizes.index[(sizes > 1) & (sizes <= _FEW_CLASSES)]):
                raise LabelError(f"{error} Few values are in {listed(candidates)}.") from None
            raise LabelError(f"{error} If samples are in columns, use --transpose.") from None
        schema = self.as_read(replace(study.schema, target=getattr(self.y, "name", None)))
        return replace(study, schema=schema, notes=notes + study.notes, status_coding=coding)

    def unlabelled_schema(self) -> Schema:
        """Every column's role, if `y` turns out not to be a label."""
        table = self.X.assign(**{self.y.name: self.y})
        schema = infer_schema(table.drop(columns=[column.name for column in self.set_aside]))[0]
        return schema.arranged(list(table.columns), self.set_aside)

    def identifiers(self, schema: Schema) -> pd.DataFrame:
        """The columns that say whose each row is."""
        names = schema.identifier_names
        return pd.DataFrame({n: as_written(self.written[n], n) for n in names}, self.X.index)


def read_labelled(
    path: FilePath,
    options: ReadOptions,
    *,
    horizon: float | None = None,
    unlabelled: bool = False,
    **named: Any,
) -> Labelled:
    """Read a training table. `named` holds fields of `Columns`.

    If `unlabelled`, no label is guessed, and a table without a `target` is one class.
    """
    if (horizon is None) != (named.get("follow_up") is None):
        raise InputError("--follow-up and --horizon go together: a column of times, and a time.")
    with open_table(path, replace(options, missing=())) as source:
        table, names = read_whole(source), source.names
    if len(names) < 2:
        raise InputError(
            f"{path} has one column only, but features and a label are needed. "
            "If its separator was not recognised, name it with --sep."
        )
    columns = _found(named, names)
    taken = dict.fromkeys(columns.ignore, ("excluded", "named by --ignore"))
    for field, name in _in_roles(columns, names).items():
        taken[name] = (role := field.replace("_", "-"), f"named by --{role}")
    target = columns.target
    if target is None and not unlabelled:
        target = _likely_label(table, source, {*taken, *columns.only, *columns.by})
    if target in taken:
        raise InputError(f"{target!r} is the label, so it cannot also be {taken[target][1]}.")
    table = without_marks(table, source, options.missing, label=target)
    aside = dict.fromkeys(source.from_labels, ("excluded", "in the labels file")) | source.left_out
    if columns.only:
        aside = dict.fromkeys(names, ("excluded", "not named by --only")) | aside
    wanted = columns.only or columns.nominal
    aside = {name: why for name, why in aside.items() if name not in wanted} | taken
    y, cells = UNLABELLED, table
    if target is not None:
        y, cells = as_labels(table[target], target), table.drop_columns(target)
        if (target in source.nominal or target in columns.nominal) and y.dtype.kind != "i":
            y = y.astype("category")
        aside.pop(target, None)
    source.left_out = {}  # They are among `aside`, unless the user wants them.
    X = typed_frame(
        cells, source, [*columns.nominal, *filter(None, [columns.groups, columns.site])]
    )
    return Labelled(
        X,
        y,
        _role_values(columns, X.assign(**{str(target): y}) if target in columns.by else X),
        cells,
        tuple(Ignored(name, 0, *why) for name, why in aside.items()),
        partial(as_read, table=cells, source=source, options=options),
        columns.target is None,
        tuple(source.notes),
        None if columns.follow_up is None else X[columns.follow_up],
        horizon,
    )


def _likely_label(table: pa.Table, source: Source, spoken_for: set[str]) -> str:
    if source.label is not None:
        target, why = source.label, "the file says so"
    else:
        empty = (
            n for n, c in zip(source.names, table.columns, strict=True) if c.null_count == len(c)
        )
        unfit = spoken_for.union(empty, source.left_out.keys() - source.from_labels)
        candidates = [name for name in source.from_labels or source.names if name not in unfit]
        target, why = choose_target(candidates or source.names, of_samples=bool(source.from_labels))
    source.notes.append(f"The label is {target!r} ({why}); --target chooses another.")
    return target


class LabelledCohort(NamedTuple):
    study: Study
    y: pd.Series
    identifiers: pd.DataFrame


def read_cohort(
    path: FilePath,
    options: ReadOptions,
    schema: Schema,
    classes: Array,
    positive: int | None,
    *,
    follow_up_of_model: dict[str, Any] | None = None,
    rename: Sequence[str] = (),
    **named: Any,
) -> LabelledCohort:
    """Read labelled rows for a model. Label, patients and sites are by default as in training."""
    with open_cohort(path, options, schema, rename, label=named.get("target")) as cohort:
        columns, notes = _found(named, cohort.names), []
        target = cohort.label_column(columns.target)
        chunk = cohort.whole()
    for column in schema.ignored:
        field = column.role.replace("-", "_")
        if field in ("groups", "site", "follow_up") and getattr(columns, field) is None:
            if (at := locate([column.name], cohort.names)[0]) is not None:
                columns = columns._replace(**{field: cohort.names[at]})
            elif field == "groups":
                notes.append(
                    f"Training rows were grouped by {column.name!r}, which this table lacks."
                )
    frame = cohort.typed(chunk, [*_in_roles(columns, cohort.names).values(), *columns.by])
    outcome = y = as_written(chunk.cells[target], target)
    if follow_up_of_model is None and columns.follow_up is not None:
        raise InputError("--follow-up needs a model that was fitted with a horizon.")
    if follow_up_of_model is not None:
        horizon = follow_up_of_model["horizon"]
        if columns.follow_up is None:
            raise InputError(
                f"The model predicts the risk by {horizon:g}, so each row needs its follow-up "
                "time. Name that column with --follow-up."
            )
        for column in schema.ignored:
            if column.role == "follow-up":
                check_named_units(column.name, columns.follow_up)
        times = read_times(frame[columns.follow_up])
        coding = cohort_coding(y, times, follow_up_of_model["status"], schema.target)
        outcome = coded_follow_up(times, y, horizon, coding)
        notes += [coding_note(y, coding), f"The horizon is {horizon:g}."]
    study = prepare_cohort(
        schema, classes, positive, chunk.X, outcome, **_role_values(columns, frame)
    )
    study = replace(study, notes=(*cohort.notes, *notes, *study.notes))
    return LabelledCohort(study, y, chunk.identifiers)


def _found(named: dict[str, Any], names: list[str]) -> Columns:
    """The options, with each column under the table's own name."""
    found: dict[str, Any] = {}
    for field, wanted in named.items():
        option = f"--{field.replace('_', '-')}"
        if wanted is None:
            continue
        if not isinstance(wanted, str):
            # An option may be repeated, or list columns with commas between them.
            parts = (
                part for text in wanted for part in ([text] if text in names else text.split(","))
            )
            found[field] = [find_column(part.strip(), names, option) for part in parts]
        elif field == "groups" and wanted == _NO_GROUPS:
            found[field] = wanted
        else:
            found[field] = find_column(wanted, names, option)
    return Columns(**found)


def _in_roles(columns: Columns, names: Sequence[str]) -> dict[str, str]:
    """Each role's column."""
    return {role: name for role in _ROLES if (name := getattr(columns, role)) in names}


def _role_values(columns: Columns, frame: pd.DataFrame) -> dict[str, Any]:
    """The fields of `Roles`."""
    values = {role: frame[name] for role, name in _in_roles(columns, list(frame.columns)).items()}
    return {
        "groups": values.get("groups", False if columns.groups == _NO_GROUPS else None),
        "sample_weight": certain_numbers(values["weights"]) if "weights" in values else None,
        "sites": values.get("site"),
        "periods": values.get("period"),
        "by": frame[list(dict.fromkeys(columns.by))] if columns.by else None,
    }
