"""What a page says of subclasses: as a section of a model's report, or as a page of its own."""

from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from evoforest.report.drawing import subclass_plots
from evoforest.report.drawing.figures import inline_figure
from evoforest.report.html import write_page
from evoforest.report.naming import number
from evoforest.report.parts.outcomes import ByOutcome
from evoforest.runtime.files import FilePath
from evoforest.studies.subclasses.findings import ClassFinding
from evoforest.studies.subclasses.result import SubclassStudy
from evoforest.studies.subclasses.splits import LEAST_EVIDENCE, LEAST_STABILITY
from evoforest.studies.validation.assessment import Assessment
from evoforest.tables.dataset import SMALLEST_GROUP
from evoforest.wording import left_out_lines, public_text

_MOST_MAPS = 24
_MOST_WITH_ALL_PLOTS = 4


def write_subclass_report(path: FilePath, study: SubclassStudy, title: str | None = None) -> None:
    """Write one self-contained page on a subclass study. It shows no individual."""
    prepared = study.prepared
    write_page(
        path,
        "subclasses.html",
        title=title or "Subclasses",
        n_rows=prepared.dataset.n_rows,
        n_groups=prepared.dataset.n_groups,
        n_features=len(prepared.schema.features),
        smallest_group=SMALLEST_GROUP,
        notes=[*map(public_text, prepared.notes), *left_out_lines(prepared.schema.ignored)],
        subclasses=subclass_section(study, None),
    )


def subclass_section(study: SubclassStudy, assessment: Assessment | None) -> dict[str, Any]:
    """All that the subclass templates read."""
    examined = [found for found in study.findings.values() if found.structure]
    examined.sort(key=lambda found: not found.subclasses)
    data = study.prepared.dataset
    return {
        "study": study,
        "plots": {
            found.name: _plots(study, found, all_of_them=place < _MOST_WITH_ALL_PLOTS)
            for place, found in enumerate(examined[:_MOST_MAPS])
        },
        "counts": sorted({count for found in examined for count in found.evidence.index}),
        "sensitivity": assessment and _sensitivities(study, assessment),
        "sizes_hidden": not all(count.is_exact for count in ByOutcome.of(study.prepared).counts),
        "grouped": data.n_groups < data.n_rows,
        "least_evidence": LEAST_EVIDENCE,
        "least_stability": LEAST_STABILITY,
        "colour_of": subclass_plots.colour_of,
        "mean": number,
    }


def _plots(study: SubclassStudy, found: ClassFinding, *, all_of_them: bool) -> dict[str, Markup]:
    wanted = {"map": subclass_plots.plot_subclasses}
    if found.subclasses and all_of_them:
        wanted["evidence"] = subclass_plots.plot_subclass_evidence
        if len(found.subclasses) > 2:
            wanted["nesting"] = subclass_plots.plot_subclass_nesting
    size = (3.0, 2.6) if found.subclasses else (2.2, 1.7)
    return {
        name: inline_figure(partial(plot, study, found.name), size) for name, plot in wanted.items()
    }


def _sensitivities(study: SubclassStudy, assessment: Assessment) -> dict[str, float]:
    """Per subclass, the share of its held-out rows that the model puts in the right class."""
    outcomes = assessment.outcomes
    right = assessment.decisions == outcomes.labels
    names = study.labels.to_numpy()[assessment.rows]
    return {
        subclass.name: float(np.average(right[rows], weights=outcomes.weights[rows]))
        for found in study.findings.values()
        for subclass in found.subclasses
        if outcomes.count_groups(rows := names == subclass.name) >= SMALLEST_GROUP
    }
