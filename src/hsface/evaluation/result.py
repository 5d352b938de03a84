"""What `hsface.evaluate` returns: a run's attempts, with what was run and on what."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hsface import __version__
from hsface.errors import Problem
from hsface.evaluation import figures
from hsface.evaluation.attempts import Attempts, n_captures, pair_scores
from hsface.evaluation.inputs import require_column
from hsface.evaluation.labels import Row, labels_of, network_of
from hsface.evaluation.protocols import Protocol
from hsface.evaluation.provenance import provenance
from hsface.evaluation.resampling import PairScores
from hsface.io import Capture
from hsface.io.names import absolute, natural_key
from hsface.methods.base import Method
from hsface.pipeline.extracted import Extracted
from hsface.pipeline.reading import Reader


@dataclass(frozen=True, eq=False, repr=False)
class Result(Attempts):
    """One method on one dataset. `summary` has the figures.

    Attributes
    ----------
    captures, extracted : list
        Each capture, and its template or error.
    people : list of str
        In the order of the scores.
    duplicates : list of [str, str]
        Each probe that was left out, and the enrolled capture whose content it repeats.
    camera : str
        "spectral" or "rgb" in a comparison of the two.
    unknown_rows : sequence of Problem
        The rows of a file of embeddings or scores that belong to no capture.
    decides : bool
        False for scores that come without a threshold, so that nothing can be said of matches.
    name : str
        What the user calls this row, if anything.
    """

    method: Method
    protocol: Protocol
    fmr: float
    reader: Reader
    captures: list[Capture]
    extracted: list[Extracted]
    people: list[str]
    duplicates: list[list[str]]
    camera: str = ""
    unknown_rows: Sequence[Problem] = ()
    decides: bool = True
    name: str = ""

    def __repr__(self) -> str:
        counts = f"{n_captures(self.probes)} probes of {len(self.people)} people"
        return f"<Result of {labels_of([self.row])[0]}: rank-1 {self.rank1[0]:.1%} on {counts}>"

    def _repr_html_(self) -> str:
        from hsface import as_html  # loaded on first use

        return as_html(self)

    def named(self, name: str) -> "Result":
        """The same result, under this name in tables and plots."""
        return replace(self, name=name)

    @property
    def row(self) -> Row:
        context = {
            "camera": self.camera,
            "bands": str(next((item.bands for item in self.extracted if item.bands), "")),
            "split": str(self.protocol),
            "fmr": f"fmr={self.fmr:g}",
            "probes": _common_folder(self.captures[attempt.capture] for attempt in self.probes),
            "captures": _common_folder(self.captures),
        }
        return Row(self.method, context, self.name)

    @cached_property
    def pairs(self) -> PairScores:
        return pair_scores(self.probes, self.impostors, self.protocol.seed)

    def genuine_and_impostor(self) -> tuple[np.ndarray, np.ndarray]:
        """The scores behind the verification figures."""
        return self.pairs.genuine, self.pairs.impostor

    def by(self, column: str) -> list[dict[str, Any]]:
        """The figures of each group that "person", "visit" or a column of the manifest names."""
        require_column(self.captures, column)
        members = defaultdict(set)
        for index, capture in enumerate(self.captures):
            members[capture.label(column) or "(none)"].add(index)
        return [
            {"group": group, **found}
            for group in sorted(members, key=lambda name: natural_key(Path(name)))
            if (found := figures.group_figures(self, members[group], self.protocol.seed, self.decides))
        ]

    @cached_property
    def failures(self) -> list[dict[str, str]]:
        """Each capture that could not be used, once. An attack in which no face is found is no failure."""
        errors: dict[int, tuple[str, str]] = {}
        for index, item in enumerate(self.extracted):
            if item.error:
                errors[index] = item.error.status, item.error.problem
        for attempt in self.attempts:
            if not attempt.was_compared:
                errors[attempt.capture] = attempt.answer.status, attempt.answer.error or ""
        return [
            {"path": self.extracted[index].label, "status": status, "error": error}
            for index, (status, error) in errors.items()
            if status == "error" or self.captures[index].role != "attack"
        ] + [{"path": row.path or "", "status": "error", "error": row} for row in self.unknown_rows]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The figures, in JSON's types. Rates run from 0 to 1; None is one that the sample cannot resolve."""
        done = [item for item in self.extracted if item.template is not None]
        sizes = [sum(array.nbytes for array in item.enrolled.values()) for item in done]
        training = {self.captures[index].person for index in self.attempts[0].split.training}
        return {
            "method": self.method.name,
            "network": network_of(self.method),
            **figures.identification_figures(self),
            **figures.verification_figures(self, self.pairs),
            **figures.open_set_figures(self, self.protocol.seed),
            "fmr": self.fmr,
            **figures.live_figures(self.probes, self.strangers, decides=self.decides),
            **figures.attack_figures(self, self.decides),
            "failure_to_enrol": self._failure_to_enrol(),
            "failures": self.failures,
            "duplicates": self.duplicates,
            "seconds_per_capture": float(np.median([item.seconds for item in done] or 0)),
            "template_bytes": min(sizes, default=0),
            "training_people": len(training) if self.method.learns else 0,
            "settings": json.loads(json.dumps(self.method.get_params(), default=str)),
            "protocol": asdict(self.protocol),
            "camera": self.camera or None,
            "version": __version__,
            **provenance(self.method, self.captures, self.extracted),
        }

    def _failure_to_enrol(self) -> float:
        """The share of people of whom no capture could be enrolled, averaged over the galleries."""
        shares = []
        for gallery in {id(attempt.split): attempt.split.gallery for attempt in self.probes}.values():
            enrolled = {self.captures[i].person for i in gallery if self.extracted[i].error is None}
            shares.append(1 - len(enrolled) / len({self.captures[i].person for i in gallery}))
        return float(np.mean(shares))


class Experiment(NamedTuple):
    """A study's figures in JSON's types, and the one run whose plots and mistakes its report shows."""

    record: dict[str, Any]
    result: Result


def _common_folder(captures: Iterable[Capture]) -> str:
    folders = [absolute(capture.path).parent for capture in captures if capture.cube is None]
    with suppress(ValueError):  # there are none, or they lie on several drives
        return Path(os.path.commonpath(folders)).name
    return ""
