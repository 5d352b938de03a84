"""The commands that measure methods."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Argument, Context, Exit, Option

from hsface import methods
from hsface.cli.inputs import scan_aloud
from hsface.cli.options import (
    Face,
    GalleryFmr,
    Json,
    Overwrite,
    Reading,
    Repeats,
    Report,
    Running,
    Seed,
    Splitting,
    Tuning,
    face_choice,
)
from hsface.cli.output import print_json, print_message, print_result, print_table
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.evaluation.labels import Row
    from hsface.io import Capture, ReadOptions
    from hsface.report.findings import Findings

DatasetPath = Annotated[
    Path, Argument(metavar="DATASET", help="A folder a person, a known dataset, or a manifest.")
]
CacheFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Keep templates here, so that no later run extracts them again.")
]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        metavar="M",
        help=f"Repeatable: {', '.join(methods.REGISTRY)}, all, or package.module:Class.",
    ),
]
Labels = Annotated[
    list[str] | None,
    Option(
        "--label", metavar="ROW=NAME", help="Give a row a name of your own, as in fusion=Ours. Repeatable."
    ),
]
_PAPERS = ("mnf-hog-crc", "hyperfea", "fsbemd")
_FOR_DATASETS = (
    *("labels", "baseline", "sweep", "by", "against_rgb", "embeddings", "scores", "cache"),
    *("split", "train", "repeats", "folds", "hold_out", "seed", "training"),
)


@dataclass
class Accepting:
    fnir: Annotated[
        float, Option(metavar="RATE", help="For a gallery: the share of probes that may be missed.")
    ] = 0.05
    fpir: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help="For a gallery: the share of strangers and attacks that may match, if not --fmr.",
        ),
    ] = None
    require_skin: Annotated[
        bool, Option("--require-skin", help="For a gallery: unchecked skin is no match, as at a door.")
    ] = False


@dataclass
class Showing:
    report: Report = None
    overwrite: Overwrite = False
    as_json: Json = False

    def check(self, kind: str, rows: Sequence["Row"] = (), by: Sequence[str] = ()) -> None:
        """Before the work, refuse a folder that could not take the report."""
        from hsface.report.names import check_report

        if self.report:
            check_report(self.report, kind, rows, by, overwrite=self.overwrite)

    def show(self, findings: "Findings", context: Context) -> bool:
        """Print the findings and write the report. False if a file could not be used."""
        from hsface.evaluation.run import copy_problem
        from hsface.report.bench import write_report

        runs = [result.summary for result in findings.results] or findings.records
        failures = {one["error"]: one["status"] for run in runs for one in run["failures"]}
        failures |= {copy_problem(*pair): "error" for run in runs for pair in run["duplicates"]}
        for message in failures:
            print_message(message)
        if self.as_json:
            for record in findings.records:
                print_json(record)
        else:
            for table in findings.tables:
                print_table(table.title, table.header, table.rows, table.note)
            if findings.conclusion:
                print_result(findings.conclusion)
        if self.report:
            command = shlex.join(["hsface", *(context.obj or ())])
            page = write_report(findings, self.report, command=command, overwrite=self.overwrite)
            print_message(f"Report: {page}")
        # A face that is not found is an outcome of the measurement. A file that cannot be used is not.
        return "error" not in failures.values()


def evaluate(
    context: Context,
    dataset: Annotated[
        Path,
        Argument(
            metavar="DATASET", help="A folder a person, a known dataset, a manifest, or a gallery file."
        ),
    ],
    *,
    names: Methods = None,
    labels: Labels = None,
    baseline: Annotated[
        str | None, Option(metavar="ROW", help="Test each other row against this one, and no other pairs.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,...", help="Try each of these values of a setting. Repeatable."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="Also give figures by person, visit or a manifest's column. Repeatable."
        ),
    ] = None,
    against_rgb: Annotated[
        bool, Option("--against-rgb", help="Also run each method on what a colour camera would have seen.")
    ] = False,
    embeddings: Annotated[
        list[Path] | None,
        Option(metavar="FILE.npz", help="Evaluate a model's paths and embeddings. Repeatable."),
    ] = None,
    scores: Annotated[
        list[Path] | None,
        Option(metavar="FILE.csv", help="Evaluate a model's scores or attack scores. Repeatable."),
    ] = None,
    fmr: GalleryFmr = None,
    cache: CacheFolder = None,
    accepting: Accepting,
    showing: Showing,
    splitting: Splitting,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Measure and compare methods on a dataset, or test a gallery against limits on its error rates."""
    from hsface.decision.rule import DEFAULT_FMR
    from hsface.evaluation.api import compare
    from hsface.evaluation.external.rows import Elsewhere
    from hsface.evaluation.inputs import require_column
    from hsface.evaluation.labels import Row, find_row, with_names
    from hsface.evaluation.run import Bench
    from hsface.evaluation.variants import variants
    from hsface.gallery.store import is_gallery
    from hsface.report.comparison import comparison

    # A gallery that is missing or damaged should be reported as a gallery.
    if (dataset.is_file() and is_gallery(dataset)) or (dataset.suffix == ".gallery" and not dataset.is_dir()):
        _refuse(context, _FOR_DATASETS, "a dataset, and this is a gallery", dataset)
        _test_gallery(
            context, dataset, names or [], fmr, accepting, showing, splitting, tuning, reading, running
        )
    _refuse(context, asdict(accepting), "a gallery file, and this is none", dataset)

    embeddings, scores, by = embeddings or [], scores or [], by or []
    files = embeddings + scores
    default = [] if files and not against_rgb else [methods.DEFAULT]
    chosen = variants(names or default, tuning.settings, sweep or ())
    rows = with_names([Row(method) for method in (*chosen, *map(Elsewhere.of, files))], labels or ())
    if baseline is not None:
        find_row(rows, baseline)  # a wrong name is refused before the work
    cameras = ("spectral", "rgb") if against_rgb else ("",)
    by_camera = [row._replace(context={"camera": one}) for row in rows[: len(chosen)] for one in cameras]
    showing.check("comparison", by_camera + rows[len(chosen) :], by)
    captures = _gather(dataset, splitting, reading.options)
    for column in by:
        require_column(captures, column)

    refusals: list[HsfaceError] = []
    with running.workers(len(captures) * (len(cameras) * bool(chosen) + len(files))) as workers:
        protocol, fmr = splitting.protocol(captures), DEFAULT_FMR if fmr is None else fmr
        results = compare(
            Bench(captures, protocol, reading.options, workers, fmr, cache),
            chosen,
            embeddings,
            scores,
            names=[row.name for row in rows],
            against_rgb=against_rgb,
            on_refusal=refusals.append,
        )
    for message in dict.fromkeys(map(str, refusals)):
        print_message(message)
    all_were_usable = bool(results) and showing.show(comparison(results, by, baseline), context)
    raise Exit(0 if all_were_usable and not refusals else 2)


def _test_gallery(
    context: Context,
    path: Path,
    names: Sequence[str],
    fmr: float | None,
    accepting: Accepting,
    showing: Showing,
    splitting: Splitting,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> NoReturn:
    from hsface.evaluation.acceptance import run_acceptance_test
    from hsface.gallery import Gallery
    from hsface.report.acceptance import acceptance_findings

    if not (splitting.probes and splitting.strangers):
        raise HsfaceError("testing a gallery takes both --probes and --strangers", path=path)
    if len(names) > 1:
        raise HsfaceError("a gallery has one method, so give --method once at most", path=path)
    choices: dict[str, Any] = {"options": reading.options, "require_skin": accepting.require_skin}
    gallery = Gallery(path, *names, settings=tuning.settings, **choices)
    showing.check("acceptance")
    captures = _gather(None, splitting, gallery.reader.options)
    with running.workers(None) as workers:
        record = run_acceptance_test(
            gallery, captures, workers, fmr=fmr, fpir=accepting.fpir, fnir=accepting.fnir
        )
    raise Exit(0 if showing.show(acceptance_findings(record), context) else 2)


def _refuse(context: Context, names: Collection[str], needs: str, path: Path | None = None) -> None:
    """Raise if one of these options was given, since it would have no effect."""
    for option in context.command.params:
        if option.name in names and context.params[option.name] not in (option.default, None, (), []):
            raise HsfaceError(f"{option.opts[0]} goes with {needs}", path=path)


def reproduce(
    context: Context,
    paper: Annotated[str, Argument(metavar="PAPER", help=", ".join(_PAPERS))],
    dataset: DatasetPath,
    *,
    names: Methods = None,
    labels: Labels = None,
    repeats: Repeats = 10,
    seed: Seed = 0,
    cache: CacheFolder = None,
    showing: Showing,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Run a paper's experiments on a dataset.

    The paper's own figures are shown only if it is the paper's dataset. --method adds a row on the same split,
    and --set and --embedder go to that method.
    """
    from hsface.evaluation.api import compare
    from hsface.evaluation.labels import Row, with_names
    from hsface.evaluation.papers import fsbemd, hyperfea, mnf_hog_crc
    from hsface.evaluation.protocols import NEVER_ENROLLED, Protocol
    from hsface.evaluation.run import Bench
    from hsface.evaluation.variants import variants
    from hsface.report import papers

    if paper not in _PAPERS:
        raise HsfaceError(f"there is no paper {paper!r}: choose from {', '.join(_PAPERS)}")
    run_experiment, findings_of = {
        "mnf-hog-crc": (mnf_hog_crc.reproduce, papers.mnf_hog_crc_findings),
        "hyperfea": (hyperfea.reproduce, papers.hyperfea_findings),
        "fsbemd": (fsbemd.reproduce, papers.fsbemd_findings),
    }[paper]
    if not names:
        _refuse(context, ("labels", "pairs", "embedder"), "--method")
    own = variants(names or (), tuning.settings)
    rows = with_names(list(map(Row, own)), labels or ())
    showing.check(paper, [Row(methods.create(paper)), *rows])
    found = scan_aloud(dataset, reading.options)
    captures = [capture for capture in found.captures if capture.role not in NEVER_ENROLLED]
    if not captures:
        raise HsfaceError(f"{dataset}: it has nobody to enrol")
    with running.workers(None) as workers:
        bench = Bench(captures, Protocol(repeats=repeats, seed=seed), reading.options, workers, cache=cache)
        experiment = run_experiment(bench, found.layout, tuning.face or "only")
        findings, run = findings_of(experiment), experiment.result
        if own:  # on the captures, bands and split of the paper's experiment
            bench = replace(bench, captures=run.captures, protocol=run.protocol, options=run.reader.options)
            findings = papers.with_own_methods(
                findings, compare(bench, own, names=[row.name for row in rows])
            )
    if not experiment.record["papers_dataset"]:
        print_message("This is not the paper's dataset, so the paper's figures are not shown.")
    raise Exit(0 if showing.show(findings, context) else 2)


def bands(
    context: Context,
    dataset: DatasetPath,
    *,
    name: Annotated[
        str,
        Option("--method", metavar="M", help="The method to measure with: a name, or package.module:Class."),
    ] = methods.DEFAULT,
    select: Annotated[int | None, Option(metavar="K", min=1, help="Search for the best K bands.")] = None,
    width: Annotated[
        float | None,
        Option(metavar="NM", help="For --select: the filters' width at half height, if not the bands' own."),
    ] = None,
    subset: Annotated[
        list[str] | None, Option(metavar="RANGES", help="Bands to try, as in --bands. Repeatable.")
    ] = None,
    cache: CacheFolder = None,
    showing: Showing,
    splitting: Splitting,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Choose a camera's filters: search for the best bands, or measure each band and some subsets."""
    from hsface.evaluation.bands.importance import band_importance
    from hsface.evaluation.bands.selection import select_bands
    from hsface.evaluation.labels import Row
    from hsface.evaluation.run import Bench
    from hsface.report.bands import importance_findings, selection_findings

    if select and subset:
        raise HsfaceError("--select searches for bands, and --subset measures the ones you name: choose one")
    if width is not None and not select:
        raise HsfaceError("--width goes with --select")
    method = methods.load(name, tuning.settings).resolved()
    showing.check("selection" if select else "importance", [Row(method)])
    captures = _gather(dataset, splitting, reading.options)
    with running.workers(None) as workers:
        bench = Bench(captures, splitting.protocol(captures), reading.options, workers, cache=cache)
        if select:
            findings = selection_findings(select_bands(bench, method, select, width))
        else:
            findings = importance_findings(band_importance(bench, method, subset or ()))
    raise Exit(0 if showing.show(findings, context) else 2)


def export(
    dataset: DatasetPath,
    out: Annotated[Path, Argument(metavar="OUT", help="The folder for manifest.csv and the cubes.")],
    *,
    size: Annotated[int, Option(metavar="N", min=16, max=1024, help="Each side of a face, in pixels.")] = 112,
    face: Face = None,
    overwrite: Overwrite = False,
    reading: Reading,
    running: Running,
) -> None:
    """Write registered, aligned face cubes and a manifest, for a model of your own."""
    from hsface.evaluation.export import MANIFEST, export
    from hsface.pipeline.reading import Reader

    captures, n_failed = scan_aloud(dataset, reading.options).captures, 0
    with running.workers(len(captures)) as workers:
        choices: dict[str, Any] = {"size": size, "face": face_choice(face), "overwrite": overwrite}
        for problem in filter(None, export(captures, out, Reader(reading.options), workers, **choices)):
            n_failed += 1
            print_message(problem)
    print_result(f"{out / MANIFEST}: {len(captures) - n_failed} faces, {n_failed} left out")
    raise Exit(2 if n_failed else 0)


def _gather(dataset: Path | None, splitting: Splitting, options: "ReadOptions") -> list["Capture"]:
    from hsface.evaluation.inputs import Scanner

    paths = (dataset, splitting.probes, splitting.strangers, splitting.training)
    return Scanner(options, scan_aloud).gather(*paths, attacks=splitting.attacks or ())
