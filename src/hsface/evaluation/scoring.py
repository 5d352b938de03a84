"""Train, enrol and compare, with one method's templates of all the captures."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hsface.classifiers.nearest import People
from hsface.decision.answer import Identification
from hsface.decision.recogniser import Recogniser
from hsface.errors import HsfaceError
from hsface.evaluation.protocols import Split
from hsface.io import Capture
from hsface.matching.comparison import Comparison
from hsface.matching.contract import stack
from hsface.matching.impostors import Impostors
from hsface.methods.base import Method
from hsface.pipeline.extracted import Extracted

# A probe's score against each person, its answer, and whether the gallery requires the skin check.
Outcome = tuple[np.ndarray, Identification, bool]


@dataclass(eq=False)
class Scorer:
    """`people` are the columns of the scores. With `ranks_only`, no time goes into measuring a threshold."""

    method: Method
    captures: Sequence[Capture]
    extracted: Sequence[Extracted]
    people: Sequence[str]
    fmr: float
    ranks_only: bool = False
    _trained: dict[tuple[int, ...], Method] = field(default_factory=dict)
    _impostors_without: dict[str, Impostors | None] = field(default_factory=dict)

    def outcomes(self, split: Split, probes: Sequence[int]) -> Iterator[Outcome]:
        """Enrol the split's gallery, and answer each probe."""
        return self._answer(self._enrol(split), probes)

    def leave_one_out_outcomes(self, first: Split, split: Split, probes: Sequence[int]) -> Iterator[Outcome]:
        """The same, but with one threshold for all of a person's turns, since measuring one is slow.

        It is measured on the gallery of the `first` split without that person, so it has seen none of their probes.
        """
        recogniser, person = self._enrol(split), self.captures[split.probes[0]].person
        if person not in self._impostors_without:
            others = [index for index in self.usable(first.gallery) if self.captures[index].person != person]
            measured = self._enrol(replace(first, gallery=others)).gallery_impostors if others else None
            self._impostors_without[person] = measured
        recogniser.gallery_impostors = self._impostors_without[person]
        return self._answer(recogniser, probes)

    def usable(self, indices: Sequence[int]) -> list[int]:
        return [index for index in indices if self.extracted[index].template is not None]

    def trained(self, split: Split) -> Method:
        """The method after it has learned from the split's training captures, which it does once for each set."""
        training = tuple(split.training)
        if training not in self._trained:
            self._trained[training] = (
                self._train(training) if training and self.method.learns else self.method
            )
        return self._trained[training]

    def _train(self, training: Sequence[int]) -> Method:
        extracted, usable = self.extracted, self.usable(training)
        if not usable:
            raise HsfaceError(f"no training capture could be used. The first: {extracted[training[0]].error}")
        tested = {extracted[i].digest: extracted[i].label for i in set(range(len(extracted))) - set(training)}
        for item in (extracted[index] for index in usable):
            if item.digest in tested:
                cause = f"it is for training, but has the same content as {tested[item.digest]}"
                raise HsfaceError(cause, path=item.label)
        trained = copy.copy(self.method)
        people = People.of([self.captures[index].person for index in usable])[1]
        trained.train(stack(self.method.name, [extracted[index].enrolled for index in usable]), people)
        return trained

    def _enrol(self, split: Split) -> Recogniser:
        method, usable = self.trained(split), self.usable(split.gallery)
        if not usable:
            error = self.extracted[split.gallery[0]].error
            raise HsfaceError(f"no capture could be enrolled. The first: {error}")
        # A burst enrols several frames.
        ids = [index for index in usable for _ in self.extracted[index].to_enrol]
        frames = [frame for index in usable for frame in self.extracted[index].to_enrol]
        enrolled = stack(method.name, [frame.enrolled for frame in frames])
        owners = [self.captures[index].person for index in ids]
        recogniser = Recogniser(method, enrolled, owners, [frame.skin for frame in frames], ids)
        if self.ranks_only:
            recogniser.gallery_impostors = None
        return recogniser

    def _answer(self, recogniser: Recogniser, probes: Sequence[int]) -> Iterator[Outcome]:
        column_of = {person: column for column, person in enumerate(self.people)}
        columns = [column_of[name] for name in recogniser.names]
        for probe in (self.extracted[index] for index in probes):
            comparison, scores = recogniser.compare(probe), np.full(len(self.people), -np.inf)
            if isinstance(comparison, Comparison):
                scores[columns] = comparison.scores
            yield scores, recogniser.answer(probe, comparison, self.fmr, top=1), recogniser.requires_skin
