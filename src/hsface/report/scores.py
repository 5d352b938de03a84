"""Scores as CSV, for bob and pyeer."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from hsface.evaluation.attempts import Attempt
from hsface.evaluation.result import Result
from hsface.report.tables import as_text, csv_bytes

# bob's columns, and then ours.
_HEADER = (
    *(
        "probe_template_id",
        "probe_subject_id",
        "bio_ref_template_id",
        "bio_ref_subject_id",
        "probe_key",
        "score",
    ),
    *("round", "likeness", "needed", "status", "skin", "skin_score"),
)


def score_files(result: Result, folder: Path, stem: str) -> dict[Path, bytes]:
    """The files that docs/evaluation.md describes."""
    names = [as_text(person) for person in result.people]
    # The same attempt has the same number in every file.
    numbers = {attempt: number for number, attempt in enumerate(result.attempts + result.left_out)}

    def rows(attempt: Attempt, columns: Iterable[int]) -> Iterator[list[object]]:
        answer, best = attempt.answer, attempt.scores.argmax()
        for column in columns:
            if np.isfinite(attempt.scores[column]):
                yield [
                    *(
                        numbers[attempt],
                        as_text(attempt.person),
                        names[column],
                        names[column],
                        as_text(answer.path),
                    ),
                    *(attempt.scores[column], attempt.round, round(attempt.likeness[column], 3)),
                    *(
                        answer.needed if column == best else None,
                        answer.status,
                        answer.skin,
                        answer.skin_score,
                    ),
                ]

    everyone = range(len(names))
    genuine = [row for attempt in result.probes for row in rows(attempt, [attempt.truth or 0])]
    impostor = [row for a in result.impostors for row in rows(a, (c for c in everyone if c != a.truth))]
    live = sorted(result.probes + result.strangers, key=numbers.__getitem__)
    contents = {
        "": csv_bytes([_HEADER, *(row for attempt in live for row in rows(attempt, everyone))]),
        "-verification": csv_bytes([_HEADER, *genuine, *impostor]),
        "-genuine": "".join(f"{row[_HEADER.index('score')]}\n" for row in genuine).encode(),
        "-impostor": "".join(f"{row[_HEADER.index('score')]}\n" for row in impostor).encode(),
    }
    if result.attacks:
        of_pictures = [
            [*row, as_text(kind)]
            for kind, attempts in result.attacks.items()
            for attempt in attempts
            for row in rows(attempt, [int(attempt.scores.argmax())])
        ]
        contents["-attacks"] = csv_bytes([(*_HEADER, "kind"), *of_pictures])
    return {folder / f"{stem}{suffix}.csv": content for suffix, content in contents.items()}
