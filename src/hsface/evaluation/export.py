"""Scores as CSV, for bob and pyeer."""

import csv
import io
from pathlib import Path

import numpy as np

from hsface.evaluation.result import Result
from hsface.files import write_atomically

_HEADER = (
    "probe_template_id",
    "probe_subject_id",
    "bio_ref_template_id",
    "bio_ref_subject_id",
    "probe_key",
    "score",
)


def export_scores(result: Result, folder: Path) -> None:
    """METHOD.csv has every comparison, in bob's columns. pyeer takes METHOD-genuine.csv and METHOD-impostor.csv."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_HEADER)
    names = [_as_text(person) for person in result.people]
    for number, attempt in enumerate(result.attempts):
        person, path = _as_text(result.captures[attempt.capture].person), _as_text(attempt.answer.path)
        for column in np.flatnonzero(np.isfinite(attempt.scores)):
            writer.writerow([number, person, names[column], names[column], path, attempt.scores[column]])
    write_atomically(folder / f"{result.method.name}.csv", text.getvalue().encode(errors="backslashreplace"))
    for kind, scores in zip(("genuine", "impostor"), result.genuine_and_impostor(), strict=True):
        write_atomically(
            folder / f"{result.method.name}-{kind}.csv", "".join(f"{score}\n" for score in scores).encode()
        )


def _as_text(cell: str) -> str:
    """A leading quote keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@", "'")) else cell
