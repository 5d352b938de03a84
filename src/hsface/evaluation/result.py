"""Everything that one method did on one dataset, and the figures that follow from it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hsface import __version__
from hsface.decision.answer import Identification
from hsface.evaluation import metrics
from hsface.evaluation.protocols import Protocol, Split
from hsface.io import Capture
from hsface.methods.base import Method
from hsface.methods.extraction import Extracted

FARS = (0.01, 0.001)
FPIRS = (0.1, 0.01)


@dataclass(frozen=True, eq=False)
class Attempt:
    """One probe in one round. `truth` is its person's place in `scores`, or None for a stranger."""

    capture: int
    round: int
    truth: int | None
    scores: np.ndarray
    answer: Identification
    split: Split


@dataclass(frozen=True, eq=False)
class Result:
    """`leaks` maps each probe that was left out to the enrolled capture whose content it repeats."""

    method: Method
    protocol: Protocol
    fmr: float
    captures: list[Capture]
    extracted: list[Extracted]
    people: list[str]
    attempts: list[Attempt]
    leaks: dict[int, int]

    @cached_property
    def probes(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.truth is not None]

    @cached_property
    def strangers(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.truth is None]

    @cached_property
    def scores(self) -> np.ndarray:
        """Of shape (probes, people), with -inf where there was no comparison."""
        return np.array([attempt.scores for attempt in self.probes])

    @cached_property
    def truth(self) -> np.ndarray:
        return np.array([attempt.truth for attempt in self.probes])

    @cached_property
    def ranks(self) -> np.ndarray:
        return metrics.ranks(self.scores, self.truth)

    @property
    def cmc(self) -> np.ndarray:
        return metrics.cmc(self.ranks, len(self.people))

    @property
    def rank1(self) -> tuple[float, float]:
        """Over all probes, and its standard deviation among the rounds."""
        rounds = np.array([attempt.round for attempt in self.probes])
        rates = [np.mean(self.ranks[rounds == number] == 1) for number in np.unique(rounds)]
        return float(np.mean(self.ranks == 1)), float(np.std(rates, ddof=1)) if len(rates) > 1 else 0.0

    def genuine_and_impostor(self, person: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the comparisons that were made, of all probes or of one person's."""
        rows = np.s_[:] if person is None else self.truth == person
        scores, own = self.scores[rows], self.truth[rows, None] == np.arange(len(self.people))
        return scores[own & np.isfinite(scores)], scores[~own & np.isfinite(scores)]

    @cached_property
    def error_rates(self) -> tuple[np.ndarray, np.ndarray] | None:
        genuine, impostor = self.genuine_and_impostor()
        return metrics.error_rates(genuine, impostor) if genuine.size and impostor.size else None

    @cached_property
    def failures(self) -> list[dict[str, str]]:
        """Each capture that could not be enrolled or compared, once."""
        errors = {item.label: (item.error.status, str(item.error)) for item in self.extracted if item.error}
        errors |= {a.answer.path: (a.answer.status, a.answer.error) for a in self.attempts if a.answer.error}
        return [{"path": path, "status": status, "error": error} for path, (status, error) in errors.items()]

    @property
    def duplicates(self) -> list[list[str]]:
        """The leaks as pairs of paths."""
        return [[self.extracted[index].label for index in pair] for pair in self.leaks.items()]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The figures, in JSON's types. Rates run from 0 to 1; None is one that the sample cannot resolve."""
        done = [item for item in self.extracted if item.template is not None]
        return {
            "method": self.method.name,
            **self._identification(),
            **self._verification(),
            **self._open_set(),
            "failure_to_acquire": len(self.failures) / len(self.captures),
            "failures": self.failures,
            "duplicates": self.duplicates,
            "seconds_per_capture": float(np.median([item.seconds for item in done])),
            "template_bytes": sum(
                array.nbytes for array in self.method.enrolled_part(done[0].unwrap()).values()
            ),
            "settings": self.method.get_params(deep=False),
            "protocol": asdict(self.protocol),
            "version": __version__,
        }

    def _identification(self) -> dict[str, Any]:
        return {
            "rank1": self.rank1[0],
            "rank1_std": self.rank1[1],
            "rank1_interval": metrics.rate_interval(self.ranks == 1, self.truth, self.protocol.seed),
            "rank3": float(np.mean(self.ranks <= 3)),
            "rank5": float(np.mean(self.ranks <= 5)),
            "cmc": self.cmc[:20].tolist(),
            "people": len(self.people),
            "probes": _distinct(self.probes),
            "rounds": len({attempt.round for attempt in self.probes}),
        }

    def _verification(self) -> dict[str, Any]:
        if self.error_rates is None:
            return {"eer": None, "eer_interval": None, "tar_at_far": {str(far): None for far in FARS}}
        # Repeats compare the same pairs again, which resolves no finer rate.
        pairs = _distinct(self.probes) * (len(self.people) - 1)
        rejected = {far: metrics.reject_rate_at(*self.error_rates, far, pairs) for far in FARS}
        by_person = [self.genuine_and_impostor(person) for person in np.unique(self.truth)]
        eer = metrics.equal_error_rate(*self.error_rates)
        return {
            "eer": eer,
            "eer_interval": metrics.eer_interval(by_person, self.protocol.seed) if eer else None,
            "tar_at_far": {str(far): None if rate is None else 1 - rate for far, rate in rejected.items()},
        }

    def _open_set(self) -> dict[str, Any]:
        right = [attempt.answer.name == self.captures[attempt.capture].person for attempt in self.probes]
        matched = [attempt.answer.status == "match" for attempt in self.probes]
        figures: dict[str, Any] = {
            "fmr": self.fmr,
            "match_rate": float(np.mean(right)),
            "wrong_match_rate": float(np.mean(matched) - np.mean(right)),
            "strangers": _distinct(self.strangers),
            "stranger_match_rate": None,
            "fnir_at_fpir": {str(fpir): None for fpir in FPIRS},
        }
        if self.strangers:
            figures["stranger_match_rate"] = float(
                np.mean([a.answer.status == "match" for a in self.strangers])
            )
            found = np.where(self.ranks == 1, self.scores.max(axis=1), -np.inf)
            rates = metrics.error_rates(found, np.array([attempt.scores.max() for attempt in self.strangers]))
            figures["fnir_at_fpir"] = {
                str(fpir): metrics.reject_rate_at(*rates, fpir, figures["strangers"]) for fpir in FPIRS
            }
        return figures


def _distinct(attempts: list[Attempt]) -> int:
    return len({attempt.capture for attempt in attempts})
