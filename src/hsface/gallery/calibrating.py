"""Calibrating a gallery's thresholds on the user's own captures."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hsface.classifiers.nearest import People
from hsface.decision.calibration import Calibration, Stranger, calibrate, strangers_needed
from hsface.decision.gallery_impostors import outliers
from hsface.decision.recogniser import Recogniser
from hsface.decision.rule import DEFAULT_FMR
from hsface.errors import GalleryError, HsfaceError, Problem
from hsface.gallery.fitted import FittedGallery
from hsface.gallery.names import normalised
from hsface.gallery.same_person import groups_of
from hsface.matching.comparison import Comparison
from hsface.matching.contract import stack
from hsface.pipeline.extraction import NOTHING_KNOWN, Extracted, with_copies_marked
from hsface.pipeline.reading import Source
from hsface.pipeline.workers import Workers
from hsface.skin.bands import MIN_BANDS
from hsface.skin.calibration import MIN_CAPTURES, SkinCalibration, calibrate_skin
from hsface.skin.camera import CameraSkin
from hsface.skin.check import is_checkable
from hsface.threads import one_thread

_log = logging.getLogger(__name__)
_SAME_FACE_RATE = 1e-4  # strict, since every stranger is compared with every other
_MAX_NAMED = 5  # captures or people that one message lists

Labelled = Sequence[tuple[Source, str]]  # captures, each with its person


class Measured(NamedTuple):
    person: str
    probe: Extracted
    comparison: Comparison


def calibrate_on_strangers(
    gallery: FittedGallery, strangers: Labelled, fmr: float, workers: Workers | None
) -> Calibration:
    recogniser, fmr = gallery.recogniser, gallery.rate(fmr)
    if enrolled := sorted({normalised(name) for _, name in strangers} & set(recogniser.names)):
        raise HsfaceError(f"{enrolled[0]!r} is among the strangers, and is enrolled")
    measured = _measure(gallery, strangers, workers)
    with one_thread():
        _refuse_enrolled_people(recogniser, measured)
        people = _distinct_faces(recogniser, measured, fmr)
    scored = [Stranger(people[one.person], one.probe.occlusion, one.comparison.scores) for one in measured]
    calibration = calibrate(scored, partial(recogniser.rule, fmr), fmr)
    return replace(calibration, made_under={"scoring": gallery.scoring, "enrolled": len(recogniser.names)})


def calibrate_on_skin(
    gallery: FittedGallery, live: Labelled, attacks: Labelled, workers: Workers | None
) -> SkinCalibration:
    """The camera's skin reference from the live faces, and the skin check's threshold if there are enough of them."""
    if not gallery.setup.method.skin_check:
        cause = "it does not check skin, so there is nothing to calibrate"
        raise GalleryError(cause, path=gallery.contents.path)
    recogniser, of_live = gallery.recogniser, _measure(gallery, live, workers)
    samples = [
        (skin, one.person) for one in of_live if (skin := one.probe.skin) and is_checkable(skin.camera)
    ]
    if not samples:
        cause = f"no live capture is a cube of {MIN_BANDS} bands or more. Nothing was stored"
        raise HsfaceError(cause, "too_few_live")
    # The enrolled cubes judge the live captures first. Otherwise attacks could become the reference and outvote them.
    if (by_enrolled := recogniser.with_camera_skin(None)).skin_check.has_reference:
        checkable = [one for one in of_live if by_enrolled.strict_skin_score(*one[1:]) is not None]
        _live_scores(by_enrolled, checkable)
    camera_skin = CameraSkin.of(samples)
    calibrated = recogniser.with_camera_skin(camera_skin)
    found = calibrate_skin(
        _live_scores(calibrated, of_live),
        [score for _, score in _skin_scores(calibrated, _measure(gallery, attacks, workers))],
        may_be_few=not recogniser.skin_check.has_reference,
    )
    offset = found.offset if found.live >= MIN_CAPTURES else recogniser.skin_check.offset
    return replace(found, offset=offset, camera_skin=camera_skin)


def _measure(gallery: FittedGallery, captures: Labelled, workers: Workers | None) -> list[Measured]:
    """Compare captures with the gallery. One that is unusable, enrolled or a copy is left out with a warning."""
    seen = {row.digest: f"an enrolled capture of {row.person!r}" for row in gallery.contents.rows}
    extractor = gallery.setup.extractor(known=NOTHING_KNOWN)
    probes = [one for (one,) in extractor.run([source for source, _ in captures], workers or Workers())]
    measured = []
    for (_, person), probe in zip(captures, with_copies_marked(probes, [None] * len(probes)), strict=True):
        with one_thread():
            comparison = gallery.recogniser.compare(probe)
        if isinstance(comparison, HsfaceError):
            _log.warning("%s", comparison.problem)
        elif probe.digest in seen:
            _leave_out(probe, f"it has the same content as {seen[probe.digest]}")
        else:
            seen[probe.digest] = probe.label
            measured.append(Measured(person, probe, comparison))
    return measured


def _live_scores(recogniser: Recogniser, live: Sequence[Measured]) -> list[float]:
    """The skin scores of captures that are said to be live. They are refused if most of them fail the check."""
    scores = list(_skin_scores(recogniser, live))
    refused = [label for label, score in scores if score < 0]
    if len(refused) > len(scores) / 2:
        raise HsfaceError(
            f"{len(refused)} of the {len(scores)} live captures look like prints or screens: {_some(refused)}. "
            "If they are live, check the lamp and the references. Nothing was stored",
            "live_are_attacks",
        )
    return [score for _, score in scores]


def _skin_scores(recogniser: Recogniser, measured: Sequence[Measured]) -> Iterator[tuple[str, float]]:
    for _, probe, comparison in measured:
        if (score := recogniser.strict_skin_score(probe, comparison)) is None:
            _leave_out(probe, "its skin cannot be checked")
        else:
            yield probe.label, score


def _refuse_enrolled_people(recogniser: Recogniser, measured: Sequence[Measured]) -> None:
    """Refuse a "stranger" who matches and is an outlier. They would raise the threshold until nobody matched."""
    best = [[float(one.comparison.scores.max())] for one in measured]
    suspects = []
    for place in outliers(best, recogniser.method.known_impostors(), at_most=len(best) // 2):
        _, probe, comparison = measured[place]
        if best[place][0] >= recogniser.rule(DEFAULT_FMR / 10, probe.occlusion, None).threshold:
            suspects.append(f"{probe.label} as {recogniser.names[comparison.scores.argmax()]!r}")
    if suspects:
        raise HsfaceError(
            f"some of the strangers seem to be enrolled: {_some(suspects[::-1])}. Leave them out. Nothing was stored",
            "stranger_is_enrolled",
        )


def _distinct_faces(recogniser: Recogniser, measured: Sequence[Measured], fmr: float) -> dict[str, int]:
    """Number the strangers by name. Names that show one face get one number, if the method can tell."""
    names, people = People.of([one.person for one in measured]) if measured else ([], None)
    method, known = recogniser.method, recogniser.method.known_impostors()
    if not (known and people):
        return {name: number for number, name in enumerate(names)}
    matcher = method.matcher(stack(method.name, [one.probe.unwrap() for one in measured]), people)
    scores = np.array([matcher(one.probe.unwrap()).scores for one in measured])
    faces = groups_of(people.best(known.threshold(_SAME_FACE_RATE) <= scores.T))
    n_faces = int(faces.max()) + 1
    groups = [[repr(names[index]) for index in np.flatnonzero(faces == face)] for face in range(n_faces)]
    repeated = [f"{_some(group)} show one face" for group in groups if len(group) > 1]
    if repeated and n_faces < strangers_needed(fmr) <= len(names):
        raise HsfaceError(
            f"{'; '.join(repeated[:_MAX_NAMED])}. That leaves {n_faces} strangers, and a rate of {fmr:g} takes "
            f"{strangers_needed(fmr)}. Nothing was stored",
            "strangers_repeat",
        )
    for group in repeated:
        _log.warning("%s", Problem(f"{group}, and count as one stranger", "strangers_repeat"))
    return dict(zip(names, faces.tolist(), strict=True))


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MAX_NAMED} more" if len(items) > _MAX_NAMED else ""
    return ", ".join(items[:_MAX_NAMED]) + more


def _leave_out(probe: Extracted, why: str) -> None:
    _log.warning("%s", Problem(f"left out, since {why}", "left_out", probe.label))
