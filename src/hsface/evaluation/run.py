"""Run a method over a dataset: extract each capture once, then enrol and probe for each split."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hsface import methods
from hsface.acquisition.sources import Reader
from hsface.decision.recogniser import Examination, Recogniser
from hsface.decision.rule import DEFAULT_FMR, OperatingPoint
from hsface.errors import HsfaceError
from hsface.evaluation.protocols import Protocol, Split
from hsface.evaluation.result import Attempt, Result
from hsface.io import Capture, ReadOptions, scan
from hsface.methods.base import Method
from hsface.methods.extraction import NOTHING_KNOWN, Extracted, Extractor
from hsface.workers import Workers, one_thread

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Bench:
    """Captures, and how to read and split them."""

    captures: list[Capture]
    protocol: Protocol
    options: ReadOptions
    workers: Workers
    fmr: float = DEFAULT_FMR

    def run(self, method: Method) -> Result:
        return self.run_all([method])[0]

    def run_all(self, chosen: Sequence[Method]) -> list[Result]:
        """Each capture is read and acquired once, for all the methods."""
        chosen = [method.resolved() for method in chosen]
        return [self.score(*pair) for pair in zip(chosen, self.extract_all(chosen), strict=True)]

    def extract(self, method: Method) -> list[Extracted]:
        return self.extract_all([method])[0]

    def extract_all(self, chosen: Sequence[Method]) -> list[list[Extracted]]:
        """For each method, one result a capture."""
        OperatingPoint(self.fmr)  # a bad rate is refused before the work
        splits = self.protocol.splits(self.captures)
        # An enrolled capture goes first, since the first one sets the bands.
        enrolled = list(dict.fromkeys(index for split in splits for index in split.gallery))
        only_probed = sorted(set(range(len(self.captures))) - set(enrolled))
        extractor = Extractor(chosen, Reader(self.options), known=NOTHING_KNOWN)
        results: dict[int, list[Extracted]] = {}
        for indices, enrolling in ((enrolled, True), (only_probed, False)):
            extractor.enrolling = enrolling
            paths = [self.captures[index].path for index in indices]
            results |= dict(zip(indices, extractor.run(paths, self.workers), strict=True))
        return [[results[index][column] for index in range(len(results))] for column in range(len(chosen))]

    def score(self, method: Method, extracted: list[Extracted]) -> Result:
        people = list(
            dict.fromkeys(capture.person for capture in self.captures if capture.role != "stranger")
        )
        attempts: list[Attempt] = []
        leaks: dict[int, int] = {}
        splits = self.protocol.splits(self.captures)
        with one_thread():
            for number, split in enumerate(splits):
                # One probe is too few for a round of its own.
                round_number = 0 if self.protocol.split == "loo" else number
                enrolled = {
                    extracted[index].digest: index for index in split.gallery if extracted[index].digest
                }
                leaked = {
                    i: enrolled[extracted[i].digest] for i in split.probes if extracted[i].digest in enrolled
                }
                leaks |= leaked
                fair = replace(split, probes=[index for index in split.probes if index not in leaked])
                attempts += self._probe(method, extracted, fair, people, round_number)
        if not any(attempt.truth is not None for attempt in attempts):
            cause = (
                "every probe has the same content as an enrolled capture"
                if leaks
                else "no probe's person is enrolled"
            )
            raise HsfaceError(f"there is nothing to measure: {cause}")
        return Result(method, self.protocol, self.fmr, self.captures, extracted, people, attempts, leaks)

    def _probe(
        self, method: Method, extracted: list[Extracted], split: Split, people: list[str], round_number: int
    ) -> list[Attempt]:
        usable = [index for index in split.gallery if extracted[index].template is not None]
        if not usable:
            raise HsfaceError(f"no capture could be enrolled. The first: {extracted[split.gallery[0]].error}")
        column = {person: index for index, person in enumerate(people)}
        recogniser = Recogniser(
            method,
            method.stack_enrolled([extracted[index].unwrap() for index in usable]),
            [self.captures[index].person for index in usable],
            [extracted[index].skin for index in usable],
            usable,
        )
        columns = [column[name] for name in recogniser.names]
        meant = {self.captures[index].person for index in split.gallery}
        attempts = []
        for index in split.probes:
            examination = recogniser.examine(extracted[index])
            scores = np.full(len(people), -np.inf)
            if isinstance(examination, Examination):
                scores[columns] = examination.comparison.scores
            person = self.captures[index].person
            answer = recogniser.answer(extracted[index], examination, OperatingPoint(self.fmr), top=1)
            attempts.append(
                Attempt(
                    index, round_number, column[person] if person in meant else None, scores, answer, split
                )
            )
        return attempts


def gather(
    dataset: Sequence[Capture], probes: Sequence[Capture] = (), strangers: Sequence[Capture] = ()
) -> list[Capture]:
    """One list of captures with roles. With `probes`, all of `dataset` is enrolled."""
    enrolled = [replace(capture, role="gallery") for capture in dataset] if probes else list(dataset)
    return (
        enrolled
        + [replace(c, role="probe") for c in probes]
        + [replace(c, role="stranger") for c in strangers]
    )


def evaluate(
    dataset: PathLike,
    method: str | Method = methods.DEFAULT,
    protocol: Protocol | None = None,
    *,
    probes: PathLike | None = None,
    strangers: PathLike | None = None,
    options: ReadOptions | None = None,
    fmr: float = DEFAULT_FMR,
    jobs: int | None = None,
) -> Result:
    """Measure a method on a dataset, as `hsface evaluate` does."""
    captures = gather(
        *(scan(Path(path), options).captures if path else [] for path in (dataset, probes, strangers))
    )
    protocol = protocol or Protocol(default_split(captures))
    bench = Bench(captures, protocol, options or ReadOptions(), Workers(jobs), fmr)
    return bench.run(methods.create(method) if isinstance(method, str) else method)


def default_split(captures: Sequence[Capture]) -> str:
    return "roles" if any(capture.role == "probe" for capture in captures) else "random"
