"""Write the report of an evaluation or an experiment."""

import json
import logging
import os
from collections.abc import Container, Sequence
from pathlib import Path

from hsface.errors import Problem
from hsface.evaluation.labels import labels_of
from hsface.evaluation.result import Result
from hsface.files import write_files
from hsface.report.comparison import as_results, comparison
from hsface.report.dataset import capture_list, dataset_description
from hsface.report.findings import Findings
from hsface.report.mistakes import mistakes
from hsface.report.names import PLOT_FORMATS, file_stems
from hsface.report.page import png_data_uri, render_page
from hsface.report.scores import score_files
from hsface.report.tables import table_as_csv, table_as_latex

_log = logging.getLogger(__name__)


def write_report(
    findings: Findings | Result | Sequence[Result],
    folder: str | os.PathLike[str],
    *,
    by: str | Sequence[str] = (),
    baseline: str | None = None,
    command: str = "",
    note: str = "",
    overwrite: bool = False,
) -> Path:
    """Write index.html, which stands alone, and beside it the plots, tables/, scores/ and figures.json.

    If one of these files is there and hsface did not write it, nothing is written, unless `overwrite` is given.
    `by` names columns by which the results' figures are also given, and `baseline` the row against which the
    others are tested. Returns the page's path.
    """
    from hsface.report.plots import draw_files  # brings in matplotlib

    if not isinstance(findings, Findings):
        findings = comparison(as_results(findings), [by] if isinstance(by, str) else by, baseline)
    results, tables, charts = findings.results, findings.tables, findings.charts
    rows = [result.row for result in results]
    files = {"figures.json": json.dumps(findings.records, indent=1).encode()}
    if results:
        description, spectra = dataset_description(results)
        tables, charts = [*tables, description], [*charts, *spectra]
        files["captures.csv"] = capture_list(results[0])
    for chart in charts:
        files |= {f"{chart.name}.{end}": content for end, content in draw_files(chart, PLOT_FORMATS).items()}
    for table in tables:
        files[f"tables/{table.name}.csv"] = table_as_csv(table)
        files[f"tables/{table.name}.tex"] = table_as_latex(table)
    for result, stem in zip(results, file_stems(rows), strict=True):
        files |= {f"scores/{stem}{end}.csv": content for end, content in score_files(result).items()}
    files["index.html"] = render_page(
        "report.html",
        findings=findings,
        tables=tables,
        plots=[(chart.title, png_data_uri(files[f"{chart.name}.png"])) for chart in charts],
        runs=[
            {"result": result, "label": label, "mistakes": mistakes(result)}
            for result, label in zip(results, labels_of(rows), strict=True)
        ],
        command=command,
        note=note,
    )
    write_files({Path(folder, name): content for name, content in files.items()}, overwrite=overwrite)
    _warn_of_leftovers(Path(folder), files)
    return Path(folder, "index.html")


def _warn_of_leftovers(folder: Path, written: Container[str]) -> None:
    """An earlier run's table could pass for this run's. It is not deleted, since the user may still want it."""
    found = [path for pattern in ("tables/*.tex", "scores/*.csv", "*.svg") for path in folder.glob(pattern)]
    if others := sorted(
        name for path in found if (name := path.relative_to(folder).as_posix()) not in written
    ):
        cause = f"it also holds files that are not from this run, such as {others[0]}"
        _log.warning("%s", Problem(cause, "other_files", folder))
