"""Scores as CSV, for bob and pyeer. A comparison that failed has the score nan, which bob counts as such."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hsface.evaluation.attempts import Attempt
from hsface.evaluation.result import Result
from hsface.files import as_text, csv_bytes

_BOB = (
    "probe_template_id",
    "probe_subject_id",
    "bio_ref_template_id",
    "bio_ref_subject_id",
    "probe_key",
    "score",
)
_HEADER = (*_BOB, "round", "likeness", "needed", "status", "skin", "skin_score", "path")


def score_files(result: Result) -> dict[str, bytes]:
    """The files that docs/evaluation.md describes, by the endings of their names."""
    # The same attempt has the same number in every file.
    numbers = {attempt: number for number, attempt in enumerate(result.attempts + result.left_out)}
    has_rounds = len({attempt.split.round for attempt in result.attempts}) > 1

    def rows(attempt: Attempt, columns: Iterable[int]) -> list[list[Any]]:
        """Against the people in these columns, if they were enrolled."""
        answer, split, path = attempt.answer, attempt.split, as_text(attempt.answer.path)
        key = f"{path}#{split.round}" if has_rounds else path  # bob takes all rows of a key for one search
        enrolled, best = {result.captures[index].person for index in split.gallery}, attempt.scores.argmax()
        found = []
        for column in (column for column in columns if result.people[column] in enrolled):
            name, needed = as_text(result.people[column]), answer.needed if column == best else None
            score = attempt.scores[column] if np.isfinite(attempt.scores[column]) else np.nan
            ours = [split.round, score, needed, answer.status, answer.skin, answer.skin_score, path]
            found.append([numbers[attempt], as_text(attempt.person), name, name, key, score, *ours])
        return found

    everyone = range(len(result.people))
    live = [row for one in result.attempts if not one.attack for row in rows(one, everyone)]
    genuine = [row for one in result.probes for row in rows(one, [one.truth or 0])]
    impostor = [row for one in result.impostors for row in rows(one, (c for c in everyone if c != one.truth))]
    files = {
        "": csv_bytes([_HEADER, *live]),
        "-verification": csv_bytes([_HEADER, *genuine, *impostor]),
        "-genuine": _one_a_line(genuine),
        "-impostor": _one_a_line(impostor),
    }
    if result.attacks:
        against_best = [
            [*rows(attempt, np.argsort(-attempt.scores, kind="stable"))[0], as_text(kind)]
            for kind, attempts in result.attacks.items()
            for attempt in attempts
        ]
        files["-attacks"] = csv_bytes([(*_HEADER, "kind"), *against_best])
    return files


def _one_a_line(rows: list[list[Any]]) -> bytes:
    scores = np.array([row[_HEADER.index("score")] for row in rows], float)
    return "".join(f"{score}\n" for score in scores[np.isfinite(scores)]).encode()
