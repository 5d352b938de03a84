"""The commands that measure methods."""

import shlex
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from hsface import methods
from hsface.cli.inputs import scan_aloud
from hsface.cli.options import Face, Fmr, Json, Reading, Repeats, Report, Running, Seed, Splitting, Tuning
from hsface.cli.output import print_json, print_message, print_table
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.evaluation.findings import Findings
    from hsface.io import Capture
    from hsface.methods.base import Method

DatasetPath = Annotated[
    Path, Argument(metavar="DATASET", help="A folder a person, a known dataset, or a manifest.")
]
_PAPERS = ("mnf-hog-crc", "hyperfea", "fsbemd")


def evaluate(
    context: Context,
    dataset: DatasetPath,
    *,
    names: Annotated[
        list[str] | None,
        Option("--method", metavar="M", help=f"Repeatable: {', '.join(methods.REGISTRY)}, or all."),
    ] = None,
    fmr: Fmr = 0.01,
    report: Report = None,
    as_json: Json = False,
    splitting: Splitting,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Measure and compare methods on a dataset."""
    from hsface.evaluation.findings import comparison
    from hsface.evaluation.run import Bench

    chosen = _create(
        list(methods.REGISTRY) if "all" in (names or ()) else names or [methods.DEFAULT], tuning.settings
    )
    _check_report_folder(report)
    captures = _gather(dataset, splitting, reading)
    with running.workers(len(captures)) as workers:
        bench = Bench(captures, splitting.protocol(captures), reading.options, workers, fmr)
        findings = comparison(bench.run_all(chosen))
    _finish(findings, context, reading, report, as_json)


def reproduce(
    context: Context,
    paper: Annotated[str, Argument(metavar="PAPER", help=", ".join(_PAPERS))],
    dataset: DatasetPath,
    *,
    repeats: Repeats = 10,
    seed: Seed = 0,
    face: Face = None,
    report: Report = None,
    as_json: Json = False,
    reading: Reading,
    running: Running,
) -> None:
    """Run a paper's experiments on a dataset.

    The paper's own figures are shown only if it is the paper's dataset.
    """
    from hsface.evaluation.protocols import Protocol
    from hsface.evaluation.run import Bench

    if paper not in _PAPERS:
        raise HsfaceError(f"there is no paper {paper!r}: choose from {', '.join(_PAPERS)}")
    _check_report_folder(report)
    found = scan_aloud(dataset, reading.options)
    experiment = import_module(f"hsface.evaluation.papers.{paper.replace('-', '_')}")
    with running.workers(None) as workers:
        captures = [capture for capture in found.captures if capture.role != "stranger"]
        bench = Bench(captures, Protocol(repeats=repeats, seed=seed), reading.options, workers)
        findings = experiment.reproduce(bench, found.layout, face or "only")
    if not findings.records[0]["papers_dataset"]:
        print_message("This is not the paper's dataset, so the paper's figures are not shown.")
    _finish(findings, context, reading, report, as_json)


def bands(
    context: Context,
    dataset: DatasetPath,
    *,
    name: Annotated[
        str, Option("--method", metavar="M", help="The method to measure with.")
    ] = methods.DEFAULT,
    subset: Annotated[
        list[str] | None, Option(metavar="RANGES", help="Bands to try, as in --bands. Repeatable.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    splitting: Splitting,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Measure accuracy by band and by subset, to choose filters."""
    from hsface.evaluation.band_importance import band_importance
    from hsface.evaluation.run import Bench

    method = methods.create(name, tuning.settings).resolved()
    _check_report_folder(report)
    captures = _gather(dataset, splitting, reading)
    with running.workers(None) as workers:
        findings = band_importance(
            Bench(captures, splitting.protocol(captures), reading.options, workers), method, subset or ()
        )
    _finish(findings, context, reading, report, as_json)


def _create(names: list[str], settings: dict[str, str]) -> list["Method"]:
    """Each setting goes to the methods that have it, and some method must."""
    plain = [methods.create(name) for name in dict.fromkeys(names)]
    orphans = {key for key in settings if not any(key in method.get_params() for method in plain)}
    return [
        method.with_settings(
            {key: value for key, value in settings.items() if key in {*method.get_params(), *orphans}}
        )
        for method in plain
    ]


def _gather(dataset: Path, splitting: Splitting, reading: Reading) -> list["Capture"]:
    from hsface.evaluation.run import gather

    paths = (dataset, splitting.probes, splitting.strangers)
    return gather(*(scan_aloud(path, reading.options).captures if path else [] for path in paths))


def _check_report_folder(folder: Path | None) -> None:
    """Before the work, not after it. An earlier report may be replaced, but nobody else's page."""
    if folder and folder.exists() and not folder.is_dir():
        raise HsfaceError(f"{folder}: --report takes a folder, and this is a file")
    if folder and (page := folder / "index.html").exists() and b"<title>hsface: " not in page.read_bytes():
        raise HsfaceError(f"{page}: it is not an hsface report, and would be replaced: choose another folder")


def _finish(
    findings: "Findings", context: Context, reading: Reading, report: Path | None, as_json: bool
) -> None:
    failures = {
        failure["error"]: failure["status"] for result in findings.results for failure in result.failures
    }
    for result in findings.results:
        for probe, enrolled in result.duplicates:
            failures[
                f"{probe}: left out as a probe, since it has the same content as the enrolled {enrolled}"
            ] = "error"
    for message in failures:
        print_message(message)
    if as_json:
        for record in findings.records:
            print_json(record)
    else:
        for table in findings.tables:
            print_table(table.title, table.header, table.rows, table.note)
    if report:
        from hsface.report.bench import write_report

        command = shlex.join(["hsface", *(context.obj or ())])
        print_message(f"Report: {write_report(findings, report, options=reading.options, command=command)}")
    # A face that is not found is an outcome of the measurement. A file that cannot be used is not.
    raise Exit(2 if "error" in failures.values() else 0)
