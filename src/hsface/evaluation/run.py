"""Run methods over a dataset: extract each capture once, and then enrol and probe for each split."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from hsface.decision.rule import DEFAULT_FMR, checked_fmr
from hsface.errors import HsfaceError, IncomparableError, Problem
from hsface.evaluation.attempts import Attempt, compared
from hsface.evaluation.inputs import attack_kind
from hsface.evaluation.protocols import NEVER_ENROLLED, Protocol, Split
from hsface.evaluation.result import Result
from hsface.evaluation.scoring import Outcome, Scorer
from hsface.io import Capture, ReadOptions
from hsface.matching.contract import require_same_shapes
from hsface.methods.base import Method
from hsface.pipeline.extracted import Extracted
from hsface.pipeline.extraction import NOTHING_KNOWN, CachePath, Extractor, with_copies_marked
from hsface.pipeline.reading import Reader
from hsface.pipeline.workers import Workers
from hsface.threads import one_thread

# Answers some of a split's probes against its gallery.
Outcomes = Callable[[Split, list[int]], Iterable[Outcome]]

ALL_ARE_COPIES = "every probe has the same content as an enrolled capture"

_log = logging.getLogger(__name__)
_MAX_INCOMPARABLE_SHARE = 0.2  # fewer are stray files, which fail one by one


@dataclass(frozen=True)
class Bench:
    """Captures, and how to read and split them. A `reader` replaces the usual one, to simulate another camera."""

    captures: list[Capture]
    protocol: Protocol
    options: ReadOptions
    workers: Workers
    fmr: float = DEFAULT_FMR
    cache: CachePath = None
    reader: Reader | None = None

    @cached_property
    def people(self) -> list[str]:
        return list(dict.fromkeys(c.person for c in self.captures if c.role not in NEVER_ENROLLED))

    @cached_property
    def splits(self) -> list[Split]:
        return self.protocol.splits(self.captures)

    def run(self, method: Method) -> Result:
        return self.run_all([method])[0]

    def run_all(self, chosen: Sequence[Method]) -> list[Result]:
        chosen = [method.resolved() for method in chosen]
        return list(map(self.score, chosen, self.extract(*chosen)))

    def extract(self, *chosen: Method) -> list[list[Extracted]]:
        """For each method, one result a capture. Each capture is read once, for all the methods."""
        checked_fmr(self.fmr)  # a bad rate is refused before the work
        distinct = {_extraction_key(method): method for method in chosen}
        reader = self.reader or Reader(self.options)
        extractor = Extractor(list(distinct.values()), reader, known=NOTHING_KNOWN)
        extractor.use_cache(self.cache)
        # Enrolled captures go first, since the first capture sets the bands.
        enrolled = list(dict.fromkeys(i for split in self.splits for i in split.gallery + split.training))
        only_probed = sorted(set(range(len(self.captures))) - set(enrolled))
        results: dict[int, list[Extracted]] = {}
        for indices, enrolling in ((enrolled, True), (only_probed, False)):
            extractor.enrolling = enrolling
            sources = [self.captures[index].source for index in indices]
            results |= dict(zip(indices, extractor.run(sources, self.workers), strict=True))
        # Attacks are kept apart, since a print of an enrolled photograph is no copy of it.
        groups = [(capture.person, capture.role == "attack") for capture in self.captures]
        by_key = {}
        for column, key in enumerate(distinct):
            own = [_named(results[index][column], capture) for index, capture in enumerate(self.captures)]
            by_key[key] = with_copies_marked(own, groups)
        return [by_key[_extraction_key(method)] for method in chosen]

    def score(self, method: Method, extracted: list[Extracted], *, ranks_only: bool = False) -> Result:
        """`ranks_only` saves the time that thresholds and impostor scores take."""
        self._require_comparable(method, extracted)
        require_same_shapes(method.name, (item.template for item in extracted if item.template))
        scorer = Scorer(method, self.captures, extracted, self.people, self.fmr, ranks_only)
        outcomes: Outcomes = scorer.outcomes
        if self.protocol.split == "loo":
            outcomes = partial(scorer.leave_one_out_outcomes, self.splits[0])
        with one_thread():
            result = self.probe(scorer.trained(self.splits[0]), extracted, outcomes)
            roles = {self.captures[attempt.capture].role for attempt in compared(result.strangers)}
            if ranks_only or "stranger" in roles:
                return result
            reduced = [
                split
                for split in self.protocol.leaving_out(self.captures, self.splits)
                if len({self.captures[index].person for index in scorer.usable(split.gallery)}) > 1
            ]
            return replace(result, left_out=self._attempts(reduced, extracted, scorer.outcomes)[0])

    def probe(self, method: Method, extracted: list[Extracted], outcomes: Outcomes) -> Result:
        """The result of all splits, wherever their scores come from."""
        attempts, duplicates = self._attempts(self.splits, extracted, outcomes)
        result = Result(
            attempts,
            left_out=[],
            method=method,
            protocol=self.protocol,
            fmr=self.fmr,
            reader=self.reader or Reader(self.options),
            captures=self.captures,
            extracted=extracted,
            people=self.people,
            duplicates=duplicates,
        )
        if not result.probes:
            for pair in duplicates:
                _log.warning("%s", copy_problem(*pair))
            cause = ALL_ARE_COPIES if duplicates else "no probe is of an enrolled person"
            raise HsfaceError(f"there is nothing to measure: {cause}")
        return result

    def _attempts(
        self, splits: Sequence[Split], extracted: list[Extracted], outcomes: Outcomes
    ) -> tuple[list[Attempt], list[list[str]]]:
        """A probe that repeats an enrolled capture would flatter the method. It is left out, and listed second."""
        column_of = {person: column for column, person in enumerate(self.people)}
        attempts, duplicates = [], {}
        for split in splits:
            originals = {
                extracted[i].digest: extracted[i].label for i in split.gallery if extracted[i].digest
            }
            enrolled = {self.captures[index].person for index in split.gallery}
            probes = []
            for index in split.probes:
                if original := originals.get(extracted[index].digest):
                    duplicates[index] = [extracted[index].label, original]
                else:
                    probes.append(index)
            for index, outcome in zip(probes, outcomes(split, probes), strict=True):
                capture = self.captures[index]
                truth = column_of[capture.person] if capture.person in enrolled else None
                attempts.append(Attempt(index, capture.person, attack_kind(capture), truth, split, *outcome))
        return attempts, list(duplicates.values())

    def _require_comparable(self, method: Method, extracted: list[Extracted]) -> None:
        """If a whole set or much of the data has other bands, the scores would measure the cameras instead."""
        by_role = defaultdict(list)
        for capture, item in zip(self.captures, extracted, strict=True):
            if item.bands:
                error = item.error if isinstance(item.error, IncomparableError) else None
                by_role[capture.role].append(error)
        errors = [error for own in by_role.values() for error in own if error]
        n_read = sum(map(len, by_role.values()))
        if any(map(all, by_role.values())) or len(errors) > max(_MAX_INCOMPARABLE_SHARE * n_read, 1):
            raise IncomparableError(
                f"{method.name} cannot compare {len(errors)} of the {n_read} captures with the enrolled ones, "
                f"so it gets no score (fusion compares across cameras). The first: {errors[0]}"
            )


def default_split(captures: Sequence[Capture]) -> str:
    return "roles" if any(capture.role == "probe" for capture in captures) else "random"


def copy_problem(probe: str, original: str) -> Problem:
    return Problem(f"left out as a probe, since it has the same content as {original}", "copy", probe)


def _extraction_key(method: Method) -> tuple[object, ...]:
    """Equal for methods that differ only in how they match, which then share their templates."""
    # An array or a model goes by its identity, since its text may leave out what differs.
    fixed = [
        v if isinstance(v, str | int | float | None) else id(v) for v in method.fixed_settings().values()
    ]
    return type(method), method.face, method.fingerprint(), *fixed, *map(id, method.learned.values())


def _named(item: Extracted, capture: Capture) -> Extracted:
    """A cube in memory goes by its capture's name."""
    if capture.cube is None:
        return item
    error = item.error and item.error.about(capture.path)
    return replace(item, label=str(capture.path), error=error)
