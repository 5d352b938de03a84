"""The report of an evaluation or experiment."""

import json
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hsface.acquisition.repair import repair
from hsface.evaluation.export import export_scores
from hsface.evaluation.findings import Findings, comparison
from hsface.evaluation.result import Attempt, Result
from hsface.files import write_atomically
from hsface.imaging.colour import linear_bands, render
from hsface.io import ReadOptions, read
from hsface.report.page import picture_data_uri, png_data_uri, write_page
from hsface.report.plots import draw

_MOST_MISTAKES = 6


def write_report(
    findings: Findings | Sequence[Result],
    folder: str | os.PathLike[str],
    *,
    options: ReadOptions | None = None,
    command: str = "",
    note: str = "",
) -> Path:
    """Write index.html, which stands alone, and beside it the plots, figures.json and scores/. Returns the page."""
    findings = findings if isinstance(findings, Findings) else comparison(list(findings))
    folder = Path(folder)
    plots = [(chart, draw(chart)) for chart in findings.charts]
    for chart, png in plots:
        write_atomically(folder / f"{chart.name}.png", png)
    for result in findings.results:
        export_scores(result, folder / "scores")
    write_atomically(folder / "figures.json", json.dumps(findings.records, indent=1).encode())

    @cache
    def thumbnail(path: Path) -> str:
        cube = repair(read(path, options))
        return picture_data_uri(render(linear_bands(cube), cube.wavelengths), 160)

    runs = [
        {
            "result": result,
            "settings": " ".join(
                f"{key}={value}" for key, value in result.method.get_params(deep=False).items()
            ),
            "mistakes": [
                [(*shown, thumbnail(shown[2])) for shown in _cast(result, a)] for a in _worst(result)
            ],
        }
        for result in findings.results
    ]
    pictures = [(chart.title, png_data_uri(png)) for chart, png in plots]
    write_page(
        folder / "index.html",
        "report.html",
        findings=findings,
        plots=pictures,
        runs=runs,
        command=command,
        note=note,
    )
    return folder / "index.html"


def _worst(result: Result) -> list[Attempt]:
    """Wrong answers, each capture once: false matches first, then by how far the right person trailed."""
    wrong = [
        a for a, rank in zip(result.probes, result.ranks, strict=True) if rank > 1 and a.answer.candidates
    ]
    wrong += [attempt for attempt in result.strangers if attempt.answer.status == "match"]
    wrong.sort(
        key=lambda a: (
            a.answer.status != "match",
            0 if a.truth is None else a.scores[a.truth] - np.max(a.scores),
        )
    )
    worst: dict[int, Attempt] = {}
    for attempt in wrong:
        worst.setdefault(attempt.capture, attempt)
    return list(worst.values())[:_MOST_MISTAKES]


def _cast(result: Result, attempt: Attempt) -> list[tuple[str, str, Any]]:
    """The probe, an enrolled capture of the answer, and one of the right person: (role, name, path) each."""
    probe = result.captures[attempt.capture]
    usable = [result.captures[i] for i in reversed(attempt.split.gallery) if result.extracted[i].template]
    enrolled = {capture.person: capture.path for capture in usable}
    answer = attempt.answer.candidates[0].name
    cast = [
        ("Stranger" if attempt.truth is None else "Probe", probe.person, probe.path),
        ("Matched as" if attempt.answer.name else "Ranked first", answer, enrolled[answer]),
    ]
    return cast + ([("Enrolled", probe.person, enrolled[probe.person])] if probe.person in enrolled else [])
