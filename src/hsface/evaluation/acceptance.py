"""The acceptance test: a deployed gallery's own answers, held against limits on its error rates."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hsface import __version__
from hsface.decision.answer import Identification
from hsface.errors import HsfaceError, Problem, bad_option
from hsface.evaluation.attempts import Attempt, Attempts, compared, rate_of
from hsface.evaluation.figures import attack_figures, live_figures
from hsface.evaluation.inputs import attack_kind
from hsface.evaluation.intervals import Estimate, rate_interval
from hsface.evaluation.labels import network_of
from hsface.evaluation.protocols import Split
from hsface.evaluation.run import ALL_ARE_COPIES
from hsface.evaluation.survey import Look, look_at_all
from hsface.gallery import Gallery
from hsface.gallery.names import normalised
from hsface.io import Capture
from hsface.pipeline.copies import Signature, originals
from hsface.pipeline.extracted import Extracted
from hsface.pipeline.extraction import NOTHING_KNOWN
from hsface.pipeline.workers import Workers

Verdict = Literal["pass", "fail", "too_few"]
DEFAULT_FNIR = 0.05

_log = logging.getLogger(__name__)
_MAX_MORE_PEOPLE = 1_000_000


def run_acceptance_test(
    gallery: Gallery,
    captures: Sequence[Capture],
    workers: Workers,
    *,
    fmr: float | None = None,
    fpir: float | None = None,
    fnir: float = DEFAULT_FNIR,
) -> dict[str, Any]:
    """The figures in JSON's types, with the `verdict`. The gallery answers at `fmr`, as in `identify`."""
    fitted = gallery.fitted()
    fmr = fitted.rate(fmr)
    fpir = fmr if fpir is None else fpir
    for name, limit in (("fpir", fpir), ("fnir", fnir)):
        if not 0 < limit < 1:
            raise bad_option(name, "a rate between 0 and 1", limit)
    _check_people(gallery, captures)
    extractor = fitted.setup.extractor(known=NOTHING_KNOWN)
    extracted = [item for (item,) in extractor.run([capture.source for capture in captures], workers)]
    copies = _copies(gallery, captures, extracted, workers)
    answers = {
        index: fitted.answer(item, fitted.setup, fmr, top=1)
        for index, item in enumerate(extracted)
        if index not in copies
    }
    run = _attempts(gallery, captures, answers)
    if not run.probes:
        raise HsfaceError(f"there is nothing to measure: {ALL_ARE_COPIES}")

    # A stranger or attack without a face is left out, since it says nothing of whether it would match.
    checks = [
        _check("fnir", None, run.probes, lambda one: not one.is_right_match, fnir),
        _check("fpir", None, compared(run.strangers), lambda one: one.is_match, fpir),
    ]
    for kind, own in run.attacks.items():
        checks.append(_check("iapar", kind, compared(own), lambda one: one.is_match, fpir))
    method, description = fitted.setup.method, gallery.description
    return {
        "gallery": str(gallery.path),
        "method": method.name,
        "network": network_of(method),
        "people": len(gallery.people),
        "calibration": description["calibration"],
        "skin_calibration": description["skin_calibration"],
        "fmr": fmr,
        **live_figures(run.probes, run.strangers),
        **attack_figures(run),
        "failures": [
            {"path": one.answer.path, "status": one.answer.status, "error": one.answer.error}
            for one in run.attempts
            if not one.was_compared and (one.answer.status == "error" or not one.attack)
        ],
        "duplicates": [[str(captures[index].path), original] for index, original in copies.items()],
        "version": __version__,
        "checks": checks,
        "verdict": overall([check["verdict"] for check in checks]),
    }


def check_rate(rate: Estimate | None, limit: float, n_people: int) -> dict[str, Any]:
    """Whether a sample shows that an error rate is within its limit.

    `more_people` would settle it if they were like these. It is None if the rate is too near its limit.
    """
    expected = rate or Estimate(0, 0, 1)  # where nothing could be measured, count on no errors

    def is_settled_by(total: int) -> bool:
        return _verdict(expected.scaled(total / max(n_people, 1)), limit) != "too_few"

    totals = range(max(n_people, 1), n_people + _MAX_MORE_PEOPLE)
    needed = totals.start + bisect_left(totals, True, key=is_settled_by)
    return {
        "rate": rate and rate.value,
        "interval": rate and rate_interval(rate),
        "limit": limit,
        "people": n_people,
        "verdict": _verdict(rate, limit) if rate else "too_few",
        "more_people": needed - n_people if needed in totals else None,
    }


def overall(verdicts: Sequence[Verdict]) -> Verdict:
    return min(verdicts, key=("fail", "too_few", "pass").index)


def _verdict(rate: Estimate, limit: float) -> Verdict:
    low, high = rate_interval(rate)
    return "fail" if low > limit else "pass" if high <= limit else "too_few"


def _check(
    figure: str, kind: str | None, attempts: list[Attempt], is_error: Callable[[Attempt], bool], limit: float
) -> dict[str, Any]:
    return {
        "figure": figure,
        "kind": kind,
        "errors": sum(map(is_error, attempts)),
        "captures": len(attempts),
        **check_rate(rate_of(attempts, is_error), limit, len({one.person for one in attempts})),
    }


def _check_people(gallery: Gallery, captures: Sequence[Capture]) -> None:
    enrolled = gallery.people
    probes, strangers = (
        {normalised(capture.person): capture.path for capture in captures if capture.role == role}
        for role in ("probe", "stranger")
    )
    for name, path in strangers.items():
        if name in enrolled:
            raise HsfaceError(f"{name!r} is among the strangers, and is enrolled", path=path)
    if not probes.keys() & enrolled.keys():
        cause = "no probe is of an enrolled person: each person's probes go in a folder with their name"
        raise HsfaceError(cause, path=gallery.path)
    for name, path in probes.items():
        if name not in enrolled:
            cause = f"{name!r} is not enrolled, and counts as a stranger"
            _log.warning("%s", Problem(cause, "not_enrolled", path))


def _copies(
    gallery: Gallery, captures: Sequence[Capture], extracted: Sequence[Extracted], workers: Workers
) -> dict[int, str]:
    """From each live capture that repeats another to that other. A copy would flatter the rate or its interval."""
    live = [index for index, item in enumerate(extracted) if item.digest and captures[index].role != "attack"]
    # The gallery knows an exact copy by its checksum. To know a recompressed one takes the enrolled file.
    rows = gallery.store.contents().rows
    seen = {row.digest: f"the enrolled capture {row.id} of {row.person!r}" for row in rows}
    enrolled = _enrolled_files(gallery, {normalised(captures[index].person) for index in live}, workers)
    every = [*enrolled, *((captures[index], extracted[index].signature) for index in live)]
    repeats = originals([signature for _, signature in every], [normalised(one.person) for one, _ in every])
    copies = {}
    for place, index in enumerate(live, len(enrolled)):
        digest = extracted[index].digest
        if original := str(every[repeats[place]][0].path) if place in repeats else seen.get(digest):
            copies[index] = original
        seen.setdefault(digest, str(captures[index].path))
    return copies


def _enrolled_files(gallery: Gallery, people: set[str], workers: Workers) -> list[tuple[Capture, Signature]]:
    """The files from which these people were enrolled, as far as they can still be read."""
    stored = [one for one in gallery.captures() if one.person in people]
    files = [Capture(Path(one.source), one.person) for one in stored if one.source]
    looks = zip(files, look_at_all(files, gallery.reader, workers), strict=True)
    found = [(file, look.signature) for file, look in looks if isinstance(look, Look)]
    if len(found) < len(stored):
        cause = (
            f"the files of {len(stored) - len(found)} enrolled capture(s) cannot be read, so a probe that is a "
            "recompressed or resized copy of one would go unnoticed"
        )
        _log.warning("%s", Problem(cause, "copies_unchecked", gallery.path))
    return found


def _attempts(gallery: Gallery, captures: Sequence[Capture], answers: dict[int, Identification]) -> Attempts:
    checks_skin = gallery.require_skin or any(
        answer.skin != "unchecked" or answer.unmet == "skin_unchecked" for answer in answers.values()
    )
    places, attempts = {name: place for place, name in enumerate(gallery.people)}, []
    for index, answer in answers.items():
        person, kind = normalised(captures[index].person), attack_kind(captures[index])
        attempts.append(
            Attempt(index, person, kind, places.get(person), Split([], []), np.empty(0), answer, checks_skin)
        )
    return Attempts(attempts, left_out=[])
