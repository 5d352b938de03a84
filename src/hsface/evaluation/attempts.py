"""What happened each time that a capture was compared with a gallery."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal

import numpy as np

from hsface.decision.answer import Identification
from hsface.evaluation import metrics
from hsface.evaluation.intervals import Estimate
from hsface.evaluation.protocols import Split
from hsface.evaluation.resampling import PairScores


@dataclass(frozen=True, eq=False)
class Attempt:
    """One capture against one gallery.

    Attributes
    ----------
    capture : int
        Its index in the run's captures.
    attack : str or None
        The kind of presentation attack, or None for a live face.
    truth : int or None
        The place of `person` in `scores`, or None if they are not enrolled.
    scores : ndarray of shape (people,)
        -inf where there was no comparison.
    skin_is_required : bool
        Whether this gallery matches only faces whose skin was checked.
    """

    capture: int
    person: str
    attack: str | None
    truth: int | None
    split: Split
    scores: np.ndarray
    answer: Identification
    skin_is_required: bool

    @property
    def was_compared(self) -> bool:
        return self.answer.status in ("match", "unknown", "not_skin")

    @property
    def is_first(self) -> bool:
        """Whether the probe's own person has rank 1."""
        return bool(metrics.ranks(self.scores[None], np.array([self.truth]))[0] == 1)

    @property
    def is_match(self) -> bool:
        return self.answer.status == "match"

    @property
    def is_right_match(self) -> bool:
        return self.truth is not None and self.answer.name == self.person

    @property
    def lacks_skin_check(self) -> bool:
        """Its skin had to be checked and could not be, so it cannot match."""
        return self.skin_is_required and self.answer.skin == "unchecked"

    def impostor_scores(self) -> np.ndarray:
        others = self.scores if self.truth is None else np.delete(self.scores, self.truth)
        return others[np.isfinite(others)]


@dataclass(frozen=True, eq=False)
class Attempts:
    """All attempts of a run, sorted into probes, strangers and attacks.

    `left_out` are further attempts, of probes against a gallery without their person. They supply the impostor
    scores when there are no strangers.
    """

    attempts: list[Attempt]
    left_out: list[Attempt]

    @cached_property
    def probes(self) -> list[Attempt]:
        return [one for one in self.attempts if one.attack is None and one.truth is not None]

    @cached_property
    def strangers(self) -> list[Attempt]:
        return [one for one in self.attempts if one.attack is None and one.truth is None]

    @cached_property
    def attacks(self) -> dict[str, list[Attempt]]:
        by_kind: dict[str, list[Attempt]] = {}
        for attempt in self.attempts:
            if attempt.attack is not None:
                by_kind.setdefault(attempt.attack, []).append(attempt)
        return by_kind

    @cached_property
    def impostor_source(self) -> Literal["strangers", "left_out", "enrolled"]:
        """Enrolled people are the last resort: a matcher that learns scores them too low against each other."""
        if self.left_out:
            return "left_out"
        return "strangers" if any(attempt.was_compared for attempt in self.strangers) else "enrolled"

    @property
    def impostors(self) -> list[Attempt]:
        sources = {"strangers": self.strangers, "left_out": self.left_out, "enrolled": self.probes}
        return sources[self.impostor_source]

    @cached_property
    def scores(self) -> np.ndarray:
        """Of shape (probes, people), with -inf where there was no comparison."""
        return np.array([attempt.scores for attempt in self.probes])

    @property
    def has_scores(self) -> bool:
        """False if no probe was compared, as with a file of skin scores alone."""
        return bool(np.isfinite(self.scores).any())

    @cached_property
    def truth(self) -> np.ndarray:
        """Each probe's own column in `scores`."""
        return np.array([attempt.truth for attempt in self.probes])

    @cached_property
    def ranks(self) -> np.ndarray:
        return metrics.ranks(self.scores, self.truth)

    @property
    def rank1(self) -> tuple[float, float]:
        """The rate over all probes, and its standard deviation among the rounds."""
        rounds = np.array([attempt.split.round for attempt in self.probes])
        rates = [np.mean(self.ranks[rounds == number] == 1) for number in np.unique(rounds)]
        return float(np.mean(self.ranks == 1)), float(np.std(rates, ddof=1)) if len(rates) > 1 else 0.0


# Names the independent unit that an attempt belongs to, for intervals.
Unit = Callable[[Attempt], str]
by_person: Unit = attrgetter("person")


def pair_scores(
    probes: Sequence[Attempt], impostors: Sequence[Attempt], seed: int, unit_of: Unit = by_person
) -> PairScores:
    genuine = ((unit_of(attempt), np.atleast_1d(attempt.scores[attempt.truth])) for attempt in probes)
    return PairScores(
        ((unit, own[np.isfinite(own)]) for unit, own in genuine),
        ((unit_of(attempt), attempt.impostor_scores()) for attempt in impostors),
        seed,
    )


def rate_of(
    attempts: Sequence[Attempt], test: Callable[[Attempt], bool], unit_of: Unit = by_person
) -> Estimate | None:
    """The share of attempts that pass the test, or None if there are no attempts."""
    return Estimate.of_mean(list(map(test, attempts)), list(map(unit_of, attempts))) if attempts else None


def compared(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.was_compared]


def n_captures(attempts: Sequence[Attempt]) -> int:
    return len({attempt.capture for attempt in attempts})
