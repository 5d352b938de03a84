"""A CSV file of scores, in the columns of our own score files."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from hsface.decision.answer import Identification
from hsface.errors import HsfaceError
from hsface.evaluation.attempts import compared
from hsface.evaluation.external.rows import CaptureIndex, Elsewhere
from hsface.evaluation.protocols import Split
from hsface.evaluation.result import Result
from hsface.evaluation.run import Bench
from hsface.evaluation.scoring import Outcome
from hsface.io import Capture
from hsface.io.datasets.table import read_rows
from hsface.io.failures import reporting
from hsface.io.names import person_name

_COLUMNS = {
    "probe": ("path", "probekey"),
    "person": ("biorefsubjectid",),
    "reference": ("bioreftemplateid",),
    **{name: (name.replace("_", ""),) for name in ("score", "round", "status", "skin_score")},
}


@dataclass
class _Probe:
    """All that the file says of one probe. A score is against a person, or against one capture by its index."""

    scores: dict[str | int, float] = field(default_factory=dict)
    status: str = ""
    skin_score: float | None = None


def evaluate_scores(bench: Bench, file: Path) -> Result:
    """The file NAME-attacks.csv beside it is read too, since our reports keep the attacks' scores there."""
    method = Elsewhere.of(file)
    table = _ScoreTable(bench, method)
    table.read(file)
    of_attacks = file.with_stem(f"{file.stem}-attacks")
    if of_attacks.exists() and any(capture.role == "attack" for capture in bench.captures):
        table.read(of_attacks)
    extracted = [replace(item, template={}, error=None, seconds=0.0) for item in bench.extract(method)[0]]
    result = bench.probe(method, extracted, table.outcomes)
    if not any(attempt.truth is not None for attempt in compared(result.attempts)):
        raise HsfaceError("it has the scores of none of this run's probes", path=file)
    return replace(
        result,
        unknown_rows=method.unknown_rows(list(table.unknown), "capture or person"),
        decides=any(probe.status for probe in table.probes.values()),
    )


class _ScoreTable:
    """`probes` are by round and capture. Rows without a round are kept under None, and serve every round."""

    def __init__(self, bench: Bench, method: Elsewhere) -> None:
        self.probes: dict[tuple[int | None, int], _Probe] = defaultdict(_Probe)
        self.unknown: dict[str, None] = {}
        self._captures, self._people, self._method = bench.captures, bench.people, method
        self._has_rounds = len({split.round for split in bench.splits}) > 1
        self._column_of = {person: column for column, person in enumerate(bench.people)}
        self._find = cache(CaptureIndex(bench.captures))

    def read(self, file: Path) -> None:
        with reporting(file):
            for line, row, _ in read_rows(file, _COLUMNS, {"probe"}, "a score file"):
                if not {"score", "skin_score"} & row.keys():
                    raise HsfaceError("it needs a column score, skin_score, or both")
                self._add(line, row)

    def outcomes(self, split: Split, indices: list[int]) -> Iterator[Outcome]:
        probes = [self.probes.get((split.round, i)) or self.probes.get((None, i)) for i in indices]
        missing = np.full(len(self._people), -np.inf)
        all_scores = [self._by_person(probe, split) if probe else missing for probe in probes]
        # Someone against whom no probe has a score could not be enrolled. Any other gap could flatter the model.
        enrolled = np.isfinite([missing, *all_scores]).any(axis=0)
        checks_skin = any(probe.skin_score is not None for probe in self.probes.values())
        for index, probe, scores in zip(indices, probes, all_scores, strict=True):
            capture, has_score = self._captures[index], np.isfinite(scores)
            is_complete = has_score[enrolled].all() or (capture.role == "attack" and has_score.any())
            if probe and is_complete and (enrolled.any() or probe.skin_score is not None):
                yield scores, _answer(capture, probe, self._people[int(scores.argmax())]), checks_skin
            else:
                yield missing, self._failure(capture, probe), checks_skin

    def _add(self, line: int, row: dict[str, str]) -> None:
        indices = self._find(row["probe"]) or self._find(re.sub(r"#\d+$", "", row["probe"]))
        if not indices:
            self.unknown[row["probe"]] = None
        number = _number(row, "round", line)
        for index in indices:
            probe = self.probes[None if math.isnan(number) else int(number), index]
            probe.status = row.get("status", "")
            if not math.isnan(skin_score := _number(row, "skin_score", line)):
                probe.skin_score = skin_score
            for reference in self._references(row) if "score" in row else ():
                if isinstance(reference, str) and self._has_rounds and math.isnan(number):
                    # In another round the person's score could come from this very probe, enrolled.
                    raise HsfaceError(
                        "this split has several rounds, so a score against a person needs the column round. "
                        "Or name the enrolled capture in bio_ref_template_id"
                    )
                best = np.fmax(probe.scores.get(reference, np.nan), _number(row, "score", line))
                probe.scores[reference] = float(best)

    def _references(self, row: dict[str, str]) -> list[str] | list[int]:
        """The captures that the row's score is against, or else the person."""
        named, person = row.get("reference", ""), person_name(row.get("person") or row.get("reference", ""))
        if named not in self._column_of and (captures := self._find(named)):
            return captures
        if person not in self._column_of:
            self.unknown[person] = None
            return []
        return [person]

    def _by_person(self, probe: _Probe, split: Split) -> np.ndarray:
        """A person's score is the best over their captures in this gallery."""
        scores = np.full(len(self._people), -np.inf)
        for index in split.gallery:
            person = self._captures[index].person
            score = probe.scores.get(index, probe.scores.get(person, np.nan))
            scores[self._column_of[person]] = np.fmax(scores[self._column_of[person]], score)
        return scores

    def _failure(self, capture: Capture, probe: _Probe | None) -> Identification:
        error = self._method.missing(capture, "it lacks scores" if probe else "it has no row")
        answer = Identification.of_failure(str(capture.path), error)
        if probe and probe.status in ("no_face", "several_faces"):
            return replace(answer, status=probe.status)
        return answer


def _answer(capture: Capture, probe: _Probe, best: str) -> Identification:
    path, skin_score = str(capture.path), probe.skin_score
    if skin_score is not None and skin_score < 0:
        return Identification(path, "not_skin", skin="failed", skin_score=skin_score)
    status, name = ("match", best) if probe.status == "match" else ("unknown", None)
    answer = Identification(path, status, name)
    return answer if skin_score is None else replace(answer, skin="passed", skin_score=skin_score)


def _number(row: dict[str, str], column: str, line: int) -> float:
    try:
        return float(row.get(column, "").replace(",", ".") or "nan")
    except ValueError:
        raise HsfaceError(f"line {line} has {row[column]!r} as its {column}: expected a number") from None
