"""A gallery's method fitted on its captures, with those of its stored measurements that still hold."""

import json
import logging
import secrets
from contextlib import suppress
from dataclasses import replace

from hsface import __version__
from hsface.classifiers.nearest import People
from hsface.decision.answer import Identification
from hsface.decision.calibration import Calibration
from hsface.decision.gallery_impostors import MIN_PEOPLE, measure_gallery
from hsface.decision.recogniser import Recogniser, too_few_people
from hsface.decision.rule import DEFAULT_FMR, checked_fmr
from hsface.errors import GalleryError, HsfaceError, Problem
from hsface.gallery.records import Contents, GalleryImpostors, SkinSamples
from hsface.gallery.setup import Setup
from hsface.gallery.store import Store
from hsface.methods.base import Method
from hsface.pipeline.extraction import Extracted
from hsface.pipeline.method_key import method_key
from hsface.threads import one_thread

_log = logging.getLogger(__name__)
# The embedder's path has no part either, since the fingerprint identifies a network by its content.
_NO_PART_IN_A_SCORE = ("face", "skin_check", "embedder")
# Measuring the impostor scores fits the matcher several times. So they are kept until the number of people or of
# captures has changed by this share.
_MAX_CHANGE = 0.1
# Of the number of people since a calibration. Each is one more chance for a stranger to match.
_MAX_GROWTH = 2


class FittedGallery:
    """Answers probes against the gallery as it was at one moment."""

    def __init__(self, contents: Contents, setup: Setup, *, require_skin: bool) -> None:
        self.contents, self.setup = contents, setup
        self.scoring = _scoring_of(setup.method)
        self.recogniser = Recogniser(
            setup.method,
            contents.templates,
            [row.person for row in contents.rows],
            SkinSamples(contents.rows),
            [row.id for row in contents.rows],
            calibration=_valid_calibration(contents, self.scoring),
            skin_offset=contents.skin_calibration.offset if contents.skin_calibration else 0,
            camera_skin=contents.camera_skin,
            requires_skin=require_skin,
        )
        if impostors := _valid_impostors(contents, self.scoring):
            self.recogniser.gallery_impostors = impostors.scores

    def rate(self, fmr: float | None) -> float:
        """The false match rate that was asked for, or else the calibrated one, or else the default."""
        if fmr is not None:
            return checked_fmr(fmr)
        return self.contents.calibration.fmr if self.contents.calibration else DEFAULT_FMR

    def prepare_skin_check(self) -> None:
        """Do the work that would otherwise delay the first answer."""
        if self.setup.method.skin_check:
            with one_thread():
                self.recogniser.skin_check.prepare()

    def answer(
        self,
        probe: Extracted,
        extracted_with: Setup,
        fmr: float | None,
        *,
        top: int = 5,
        claim: str | None = None,
    ) -> Identification:
        """Identify a probe, or verify that it shows the person `claim`."""
        if extracted_with.recipe != self.setup.recipe:
            cause = "it was meanwhile replaced by a gallery that was made another way"
            raise GalleryError(cause, path=self.contents.path)
        recogniser = self.recogniser
        claimed = None if claim is None else recogniser.names.index(self.contents.rows_of(claim)[0].person)
        for notice in probe.origin.notices:
            _log.warning("%s", notice)
        with one_thread():  # on matrices this small, more threads only spin, and starve other processes
            return recogniser.answer(probe, recogniser.compare(probe), self.rate(fmr), top=top, claim=claimed)


def store_impostors(store: Store, method: Method) -> None:
    """Measure the enrolled people as impostors of each other, so that no answer has to wait for that."""
    contents, scoring = store.contents(), _scoring_of(method)
    n_people = len(contents.by_person)
    if n_people < MIN_PEOPLE and not method.known_impostors():
        _log.warning("%s", too_few_people(method, n_people).about(store.path))
    if _valid_impostors(contents, scoring):
        return
    # A matcher that cannot be fitted yet says so at the first answer. The captures stay enrolled.
    with suppress(HsfaceError), one_thread():
        _, people = People.of([row.person for row in contents.rows])
        if scores := measure_gallery(method, contents.templates, people):
            store.set_measurements(impostors=GalleryImpostors(scores, scoring, n_people, len(contents.rows)))


def _scoring_of(method: Method) -> str:
    """A description of all that decides the score between two templates."""
    settings = {key: value for key, value in method.get_params().items() if key not in _NO_PART_IN_A_SCORE}
    is_built_in = type(method).__module__.startswith("hsface.") and not method.learned
    code = "" if is_built_in else method_key(method) or secrets.token_hex()  # a user's matcher may be edited
    return (
        f"hsface {__version__}, {method.fingerprint()}, {json.dumps(settings, default=repr)} {code}".strip()
    )


def _valid_impostors(contents: Contents, scoring: str) -> GalleryImpostors | None:
    stored = contents.impostors
    if stored is None or stored.scoring != scoring:
        return None
    counts = (len(contents.by_person), stored.people), (len(contents.rows), stored.captures)
    return stored if all(abs(now - then) < _MAX_CHANGE * then for now, then in counts) else None


def _valid_calibration(contents: Contents, scoring: str) -> Calibration | None:
    """A calibration may always raise a threshold. It lowers one only under the conditions in which it was made."""
    calibration = contents.calibration
    if calibration is None or not calibration.measured:
        return calibration
    if calibration.made_under["scoring"] != scoring:
        why = "with other settings or by another release"
    elif len(contents.by_person) > _MAX_GROWTH * calibration.made_under["enrolled"]:
        why = "when the gallery was far smaller"
    else:
        return calibration
    cause = f"its calibration was made {why}, so it lowers no threshold: calibrate again"
    _log.warning("%s", Problem(cause, "calibration_lapsed", contents.path))
    return replace(calibration, measured={})
