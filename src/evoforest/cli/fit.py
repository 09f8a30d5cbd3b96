"""`evoforest fit`."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit

from evoforest.cli import options, summaries, terminal
from evoforest.cli.options import OUTPUTS, RUNNING, option
from evoforest.cli.outputs import check_new, check_outputs
from evoforest.deadline import Deadline, finish_early_on_interrupt, stop_requested
from evoforest.errors import InputError
from evoforest.files import write_csv
from evoforest.tables.wording import counted

if TYPE_CHECKING:
    from evoforest.estimators.base import BaseClassifier
    from evoforest.studies.assessment import Assessment
    from evoforest.studies.subclasses import SubclassStudy
    from evoforest.tables.labelled import Labelled

_MODEL = "Model"
_INTERRUPTED = 130
_OPTION_OF = {
    "scoring": "--metric",
    "sensitivity": "--sensitivity",
    "pos_label": "--positive",
    "checkpoint": "--checkpoint",
}

Method = Annotated[
    str,
    option(
        "--method",
        "NAME",
        _MODEL,
        "auto, forest, rfga, rftuned or garf; add -published to the last three for the "
        "papers' own procedures.",
    ),
]
Positive = Annotated[
    str | None, option("--positive", "LABEL", _MODEL, "The event; else the yes or rarer class.")
]
Metric = Annotated[
    str | None,
    option(
        "--metric", "NAME", _MODEL, "Aim for brier, balanced_accuracy, roc_auc, log_loss or f1."
    ),
]
Sensitivity = Annotated[
    float | None,
    option("--sensitivity", "P", _MODEL, "Decide so as to find this share of events, such as 0.9."),
]
Folds = Annotated[
    int, option("--folds", "K", _MODEL, "Outer folds for the estimate; 0 skips it.", min=0)
]
Out = Annotated[
    Path | None, option("--out", "MODEL", OUTPUTS, "By default DATA's name with .evo, here.")
]
Report = Annotated[
    Path | None, option("--report", "HTML", OUTPUTS, "By default the model's name plus .html.")
]
NoReport = Annotated[bool, option("--no-report", None, OUTPUTS, "Write no report.")]
Predictions = Annotated[
    Path | None,
    option("--predictions", "CSV", OUTPUTS, "Each row's held-out prediction and its subclass."),
]
TimeLimit = Annotated[
    float | None, option("--time-limit", "S", RUNNING, "Seconds for search and estimate together.")
]
Checkpoint = Annotated[
    Path | None, option("--checkpoint", "PATH", RUNNING, "Keep the search here, and resume it.")
]


@options.reads_tables
def fit(
    data: options.Data,
    target: options.Target = None,
    groups: options.Groups = None,
    ignore: options.Ignore = None,
    nominal: options.Nominal = None,
    method: Method = "auto",
    positive: Positive = None,
    metric: Metric = None,
    sensitivity: Sensitivity = None,
    folds: Folds = 5,
    out: Out = None,
    report: Report = None,
    no_report: NoReport = False,
    predictions: Predictions = None,
    force: options.Force = False,
    json: options.Json = False,
    time_limit: TimeLimit = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    checkpoint: Checkpoint = None,
    scheduler: options.Scheduler = None,
    *,
    reading: Any,
) -> None:
    """Fit a model, estimate how good it is, and write a report."""
    if folds == 1:
        raise InputError("--folds takes 2 or more, or 0 to skip the estimate.")
    if time_limit is not None and not time_limit > 0:
        raise InputError("--time-limit takes a positive number of seconds.")
    if report and no_report:
        raise InputError("Give --report or --no-report, not both.")
    deadline = Deadline(time_limit)
    out = out or Path(f"{options.table_name(data)}.evo")
    report = None if no_report else report or Path(f"{out}.html")
    outputs = {"--report": report, "--predictions": predictions, "--checkpoint": checkpoint}
    check_outputs({"--out": out} | outputs, [data, reading.labels], model="--out")
    check_new(out, "--out", force=force)

    from evoforest.parallel import cluster
    from evoforest.tables.labelled import read_labelled

    estimator = _estimator(
        method, scoring=metric, sensitivity=sensitivity, pos_label=positive, checkpoint=checkpoint
    ).set_params(random_state=seed, n_jobs=jobs)
    table = read_labelled(
        data, reading, target=target, groups=groups, ignore=ignore or (), nominal=nominal or ()
    )
    _describe(table, positive)
    notes = terminal.notes_so_far()
    with ExitStack() as stack:
        if scheduler is not None:
            stack.enter_context(cluster(scheduler))
        stack.enter_context(finish_early_on_interrupt())
        seconds = time_limit and max(deadline.remaining() / (folds + 1), 1e-3)
        model = _search(estimator, table, seconds)
        # Saved now, so that nothing that happens later can cost the user the search.
        model.save(out)
        assessment = _assess(estimator, table, folds, deadline, importance=report is not None)
        interrupted = stop_requested()
    if assessment is not None:
        model.model_ = replace(model.model_, assessment=assessment.to_dict())
        model.save(out)
    if not json:
        _print_model(model, method)

    if interrupted:
        report = predictions = None
    title = f"Predicting {table.y.name} in {options.table_name(data)}"
    subclasses = _report(report, model, table, assessment, title, notes) if report else None
    if predictions:
        subclasses = _write_predictions(predictions, model, table, assessment, subclasses)
    written = {"model": out, "report": report, "predictions": predictions}
    if json:
        terminal.print_json(
            (model.assessment_ or {"estimate": None, "baseline": None})
            | {name: path and str(path) for name, path in written.items()}
            | {"method": method, "stopped": model.model_.details.get("stopped")}
            | {"subclasses": subclasses and subclasses.counts}
        )
    else:
        if subclasses:
            terminal.out(subclasses.verdict)
        summaries.print_written(written)
    if interrupted:
        _say_stopped_early(model, out, checkpoint)
        raise Exit(_INTERRUPTED)


def _estimator(method: str, **settings: Any) -> "BaseClassifier":
    from evoforest.estimators.methods import make_method

    known = make_method(method).get_params()
    for name, value in settings.items():
        if value is not None and name not in known:
            raise InputError(f"{_OPTION_OF[name]} does not apply to --method {method}.")
    return make_method(method, **settings)


def _describe(table: "Labelled", positive: str | None) -> None:
    """Say how the table was read before the search starts, while it is cheap to start again."""
    from evoforest.tables.leaks import find_leaks

    prepared = table.prepared(positive)
    schema = table.in_file_order(prepared.schema)
    rows = counted(len(prepared.rows), "row")
    lines = [f"Learning from {rows} and {summaries.features_phrase(schema)}."]
    lines += [*summaries.left_out_lines(schema), summaries.classes_line(prepared)]
    for line in lines + find_leaks(prepared):
        terminal.note(line)
    if not schema.features:
        raise InputError("No column can be a feature. Run evoforest inspect to see why.")


def _search(
    estimator: "BaseClassifier", table: "Labelled", seconds: float | None
) -> "BaseClassifier":
    from sklearn.base import clone

    model = clone(estimator)
    with terminal.progress("Searching") as advance:
        run = {
            "time_limit": seconds,
            "callbacks": [lambda record: advance(record["evaluations"], None)],
        }
        model.set_params(**{name: run[name] for name in run.keys() & model.get_params().keys()})
        model.fit(table.X, table.y, groups=table.groups)
    model.model_ = replace(model.model_, schema=table.in_file_order(model.model_.schema))
    return model


def _assess(
    estimator: "BaseClassifier",
    table: "Labelled",
    folds: int,
    deadline: Deadline,
    *,
    importance: bool,
) -> "Assessment | None":
    if folds == 0 or stop_requested():
        return None
    from evoforest.studies.assess import NoEstimateError, assess

    with terminal.progress("Cross-validating") as advance, suppress(NoEstimateError):
        return assess(
            estimator,
            table.X,
            table.y,
            table.groups,
            folds=folds,
            importance=importance,
            time_limit=deadline,
            progress=advance,
        )
    return None


def _report(
    path: Path,
    model: "BaseClassifier",
    table: "Labelled",
    assessment: "Assessment | None",
    title: str,
    notes: list[str],
) -> "SubclassStudy":
    with terminal.progress("Writing the report"):
        from evoforest.report.page import write_report

        return write_report(
            path,
            model,
            table.X,
            table.y,
            table.groups,
            assessment=assessment,
            title=title,
            notes=notes,
            n_jobs=model.n_jobs,
        )


def _write_predictions(
    path: Path,
    model: "BaseClassifier",
    table: "Labelled",
    assessment: "Assessment | None",
    subclasses: "SubclassStudy | None",
) -> "SubclassStudy":
    from evoforest.studies.row_results import scored_rows
    from evoforest.studies.subclasses import find_subclasses

    subclasses = subclasses or find_subclasses(
        table.X, table.y, table.groups, random_state=model.random_state, n_jobs=model.n_jobs
    )
    rows = scored_rows(table.identifiers(model.model_.schema), table.y, assessment)
    write_csv(rows.assign(subclass=subclasses.labels), path)
    return subclasses


def _print_model(model: "BaseClassifier", method: str) -> None:
    terminal.note()
    terminal.out(f"Method {method}. {model.model_.details.get('summary', '')}".rstrip())
    for line in summaries.decision_lines(model.model_):
        terminal.out(line)
    if model.assessment_ is not None:
        terminal.out()
        summaries.print_assessment(model.assessment_)


def _say_stopped_early(model: "BaseClassifier", out: Path, checkpoint: Path | None) -> None:
    unfinished = model.model_.details.get("stopped") == "interrupted"
    kept = "The best model so far" if unfinished else "The model"
    terminal.note(f"Stopped early by Ctrl-C. {kept} is in {out}.")
    if checkpoint:
        terminal.note("To resume, run the same command with --force.")
