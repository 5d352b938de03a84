"""From attempts to the figures that docs/evaluation.md lists, in JSON's types.

Matches are named as in ISO/IEC 19795-1, and presentation attacks as in ISO/IEC 30107-3. Where `decides` is
False, the scores came without a threshold, and the rates of matches are None.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hsface.evaluation import metrics
from hsface.evaluation.attempts import (
    Attempt,
    Attempts,
    Unit,
    by_person,
    compared,
    n_captures,
    pair_scores,
    rate_of,
)
from hsface.evaluation.intervals import Estimate, rate_interval
from hsface.evaluation.resampling import PairScores

Figures = dict[str, Any]

FMRS = (0.01, 0.001)
FPIRS = (0.1, 0.01)
_MAX_RANK = 20


def identification_figures(run: Attempts) -> Figures:
    n_people = run.scores.shape[1]
    return {
        **_with_intervals(rank1=Estimate.of_mean(run.ranks == 1, run.truth)),
        "rank1_std": run.rank1[1],
        "rank3": float(np.mean(run.ranks <= 3)),
        "rank5": float(np.mean(run.ranks <= 5)),
        "cmc": metrics.cmc(run.ranks, n_people)[:_MAX_RANK].tolist(),
        "people": n_people,
        "rounds": len({attempt.split.round for attempt in run.probes}),
    }


def verification_figures(run: Attempts, pairs: PairScores) -> Figures:
    # Each capture counts once: repeats compare the same pairs again, which resolves no finer rate.
    n_pairs = sum({attempt.capture: len(attempt.impostor_scores()) for attempt in run.impostors}.values())
    rejected = {str(fmr): pairs.reject_rate_at(fmr, n_pairs) for fmr in FMRS}
    return {
        "impostors": run.impostor_source,
        **_with_intervals(eer=pairs.eer() if pairs else None, fnmr_at_fmr=rejected),
        "separation": pairs.separation() if pairs else None,
        "tar_at_far": {fmr: rate and 1 - rate.value for fmr, rate in rejected.items()},
    }


def open_set_figures(run: Attempts, seed: int) -> Figures:
    """With a threshold on the top score. A probe whose top score is another person's is missed at every one."""
    found = np.where(run.ranks == 1, run.scores.max(axis=1), -np.inf)
    tops = PairScores(
        ((one.person, [score]) for one, score in zip(run.probes, found, strict=True)),
        ((one.person, [one.scores.max()]) for one in run.strangers),
        seed,
    )
    n_strangers = n_captures(run.strangers)
    return _with_intervals(fnir_at_fpir={str(fpir): tops.reject_rate_at(fpir, n_strangers) for fpir in FPIRS})


def live_figures(
    probes: Sequence[Attempt], strangers: Sequence[Attempt], unit_of: Unit = by_person, decides: bool = True
) -> Figures:
    """A live face whose skin could not be checked counts in the BPNRR, and not in the BPCER."""
    live = [*probes, *strangers]
    acquired = compared(live)
    checked = [one for one in acquired if not one.lacks_skin_check]
    matches = {
        "match_rate": rate_of(probes, lambda one: one.is_right_match, unit_of),
        "wrong_match_rate": rate_of(probes, lambda one: one.is_match and not one.is_right_match, unit_of),
        "stranger_match_rate": rate_of(strangers, lambda one: one.is_match, unit_of),
    }
    return {
        "probes": n_captures(probes),
        "strangers": n_captures(strangers),
        "failure_to_acquire": (len(live) - len(acquired)) / len(live) if live else None,
        **_with_intervals(
            **(matches if decides else dict.fromkeys(matches)),
            bpcer=rate_of(checked, lambda one: one.answer.status == "not_skin", unit_of),
            bpnrr=rate_of(acquired, lambda one: one.lacks_skin_check, unit_of),
        ),
    }


def attack_figures(run: Attempts, decides: bool = True) -> Figures:
    """For each kind. The APCER is the share that pass as skin, of the attacks in which a face was found."""

    def passes(one: Attempt) -> bool:
        return one.answer.status != "not_skin" and not one.lacks_skin_check

    is_checked = any(attempt.skin_is_required for attempt in run.attempts)
    passed, matched, counts, not_acquired = {}, {}, {}, {}
    for kind, own in run.attacks.items():
        passed[kind] = rate_of(compared(own), passes) if is_checked else None
        matched[kind] = rate_of(own, lambda one: one.is_match) if decides else None
        counts[kind] = n_captures(own)
        not_acquired[kind] = n_captures([one for one in own if not one.was_compared])
    return {
        "skin_check": is_checked,
        **_with_intervals(apcer=passed, attack_match_rate=matched),
        "attacks": counts,
        "attacks_not_acquired": not_acquired,
    }


def group_figures(run: Attempts, members: set[int], seed: int, decides: bool) -> Figures | None:
    """Of the captures `members`, each against the whole gallery. None if none of them was probed."""
    probes, strangers, impostors = (
        [attempt for attempt in attempts if attempt.capture in members]
        for attempts in (run.probes, run.strangers, run.impostors)
    )
    if not (probes or strangers or impostors):
        return None
    n_people = len({attempt.person for attempt in probes + strangers})

    def unit_of(attempt: Attempt) -> str:
        """People, or in a group of one person, their captures."""
        return attempt.person if n_people > 1 else str(attempt.capture)

    rank1 = rate_of(probes, lambda one: one.is_first, unit_of)
    pairs = pair_scores(probes, impostors, seed, unit_of)
    return {
        "people": n_people,
        **_with_intervals(rank1=rank1, eer=pairs.eer() if pairs else None),
        **live_figures(probes, strangers, unit_of, decides),
    }


def attack_curve(live: Sequence[Attempt], attacks: Sequence[Attempt]) -> tuple[np.ndarray, np.ndarray] | None:
    """The APCER and the BPCER at every threshold on the skin score, or None if the check did not run."""
    of_live, of_attacks = (
        np.array([-np.inf if one.answer.skin_score is None else one.answer.skin_score for one in side])
        for side in (compared(live), compared(attacks))
    )
    of_live = of_live[np.isfinite(of_live)]
    if not (of_live.size and of_attacks.size):
        return None
    thresholds = np.unique(np.concatenate([of_live, of_attacks, [np.inf]]))
    return metrics.error_rates(of_live, of_attacks, thresholds[thresholds > -np.inf])


def _with_intervals(**rates: Estimate | Mapping[str, Estimate | None] | None) -> Figures:
    """Each rate as NAME and NAME_interval. A mapping of rates gives two mappings."""
    figures: Figures = {}
    for name, rate in rates.items():
        if isinstance(rate, Mapping):
            figures[name] = {key: own and own.value for key, own in rate.items()}
            figures[f"{name}_interval"] = {key: own and rate_interval(own) for key, own in rate.items()}
        else:
            figures |= {name: rate and rate.value, f"{name}_interval": rate and rate_interval(rate)}
    return figures
