"""Adding captures to a gallery: the checks, the warnings, and the row that is stored."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hsface.acquisition.quality import Quality
from hsface.decision.answer import now
from hsface.errors import GalleryError, HsfaceError, ModelError, NotSkinError, Problem
from hsface.gallery.audit import DuplicateSearch, Finding
from hsface.gallery.names import clean_name, refuse_other_case
from hsface.gallery.records import Recipe, Row, layout_of
from hsface.gallery.same_person import Mismatch, is_strong_evidence, mismatch
from hsface.gallery.setup import Setup, first_recipe
from hsface.gallery.store import Store
from hsface.pipeline.extraction import Extracted, Extractor, short_digest
from hsface.skin.check import EnrolmentCheck, is_checkable
from hsface.skin.judge import WEAK_BANDS, has_weak_bands
from hsface.threads import one_thread

_log = logging.getLogger(__name__)
_FELL_BACK = Problem(
    "it has no face network, since none could be had when it was made: expect many more unknowns", "fell_back"
)
_ENDS_PHOTOGRAPHS = Problem(
    "this is the gallery's first cube. With it, every probe's skin is checked, so no photograph will match any more. "
    "To go back, remove this capture and keep cubes in a gallery of their own",
    "ends_photographs",
)
_PHOTOGRAPH_AMONG_CUBES = Problem(
    "this gallery checks skin, so a photograph never matches here. This one lets the person's cubes match",
    "photograph_among_cubes",
)
_NO_WAVELENGTHS = Problem(
    "it has no wavelengths, so occlusions, prints and screens are found less surely, and its spectra compare with "
    "no other camera's",
    "no_wavelengths",
)


@dataclass(frozen=True)
class Enrolment:
    """What became of one capture.

    Attributes
    ----------
    status : str
        "added", "ready" (a dry run would add it), "already" (it was there), or an error's status.
    id : int or None
        The capture's id, if it is in the gallery.
    warnings : list of str
        What the user should know of a capture that was added, such as weak quality.
    finding : Finding or None
        Set if the capture looks like someone else, or unlike its person.
    problem : dict or None
        The error as data.
    frames : dict or None
        For a burst, how many frames were `seen` and `used`, and the number of the `best`. The other fields
        describe that frame.
    """

    path: str
    name: str
    status: str
    error: Problem | None = None
    id: int | None = None
    quality: Quality | None = None
    warnings: list[Problem] = field(default_factory=list)
    finding: Finding | None = None
    problem: dict[str, Any] | None = None
    frames: dict[str, int | None] | None = None

    @classmethod
    def of_failure(cls, path: str, name: str, error: HsfaceError, **known: Any) -> "Enrolment":
        problem = error.problem.about(path)
        return cls(path, name, error.status, problem, problem=problem.record, **known)

    @property
    def unsaid_warnings(self) -> list[Problem]:
        """The warnings, without the one that was already logged before the capture was stored."""
        return [warning for warning in self.warnings if warning.code != _ENDS_PHOTOGRAPHS.code]


class Enroller:
    """One batch of enrolments. Each capture is checked against the gallery and the batch so far, and stored at once.

    Parameters
    ----------
    force : bool
        Enrol a face that is unusable, not skin, or unlike its person.
    dry_run : bool
        Report what would happen, and store nothing.
    record_sources : bool
        False for files that will not stay where they are, such as uploads.
    consent : bool
        Record that the people have agreed, as of now.
    """

    def __init__(
        self,
        store: Store,
        setup: Setup,
        *,
        templates_only: bool,
        force: bool = False,
        dry_run: bool = False,
        record_sources: bool = True,
        consent: bool = False,
    ) -> None:
        if setup.recipe and setup.recipe.fell_back:
            _log.warning("%s", _FELL_BACK.about(store.path))
        if templates_only and setup.recipe and not setup.recipe.templates_only:
            cause = "it keeps portraits and sources: rebuild it to keep templates only"
            raise GalleryError(cause, "keeps_portraits", store.path)
        self._store, self._setup, self._method, self._recipe = store, setup, setup.method, setup.recipe
        self._templates_only, self._force, self._dry_run = templates_only, force, dry_run
        self._record_sources, self._consent = record_sources, consent
        self._before = before = store.contents(missing_ok=True)
        self._by_person = {name: list(own) for name, own in before.by_person.items()}
        self._by_digest = {row.digest: row for row in before.rows}
        skins = [(row.skin_sample, row.person) for row in before.typical_skins()]
        self._skin_check = EnrolmentCheck(skins, before.camera_skin)
        self._gallery_checks_skin = before.skin_check().applies
        self._warned_of: set[object] = set()
        self.has_added = self.has_added_skin = False

    @property
    def extractor(self) -> Extractor:
        """Makes what `enrol` takes. It skips the captures that are already enrolled."""
        known = np.array([short_digest(digest) for digest in self._by_digest], np.int64)
        return self._setup.extractor(known=known, enrolling=True, force=self._force)

    def enrol(self, capture: Extracted, name: str) -> Enrolment:
        """A burst's result is that of its best frame. Its other frames are enrolled too if they pass the checks."""
        best, *others = capture.to_enrol
        result = self._attempt(best, name)
        if not capture.burst:
            return result
        n_used = 0 if result.error else 1 + sum(not self._attempt(frame, name).error for frame in others)
        return replace(result, frames=capture.burst.counts() | {"used": n_used})

    def _attempt(self, capture: Extracted, name: str) -> Enrolment:
        try:
            with one_thread():  # more threads would only spin, and starve the workers
                return self._enrol(capture, name)
        except (GalleryError, ModelError):  # these are no fault of the capture, and end the batch
            raise
        except HsfaceError as error:
            return Enrolment.of_failure(capture.label, name, error, quality=capture.quality)

    def _enrol(self, capture: Extracted, name: str) -> Enrolment:
        if capture.error:
            raise capture.error
        name = clean_name(name)
        if name not in self._by_person:
            refuse_other_case(name, self._by_person)
        if duplicate := self._by_digest.get(capture.digest):
            return _already_enrolled(capture, name, duplicate)

        capture, skin_warnings = self._check_skin(capture)
        recipe = self._recipe_for(capture)
        unlike = mismatch(self._method, recipe, self._by_person.get(name, []), capture.unwrap())
        if unlike and not self._force and self._is_ground_to_refuse(recipe, capture, unlike):
            return self._refused_as_unlike(capture, unlike.nearest)

        warnings = [*capture.origin.notices, *skin_warnings, *self._announce_first_cube(capture)]
        row = self._row(recipe, capture, name, is_unlike=bool(unlike and unlike.is_clear))
        if not self._dry_run:
            row, is_new = self._store.add(recipe, row, None if recipe.templates_only else capture.portrait)
            if not is_new:  # another process was quicker
                return _already_enrolled(capture, name, row)

        finding = self._other_name(capture, row)
        if unlike and not finding:
            finding = Finding("wrong_person", name, row.id, None, unlike.nearest.id)
        self._remember(capture, row)
        warnings += self._remarks(capture)
        if finding and not self._dry_run:  # its reason cites the capture's id
            warnings.append(finding.reason)
        warnings = [warning.about(capture.label) for warning in warnings]
        status = "ready" if self._dry_run else "added"
        return Enrolment(
            capture.label, name, status, None, row.id or None, capture.quality, warnings, finding
        )

    def _recipe_for(self, capture: Extracted) -> Recipe:
        """The gallery's recipe, which its first capture settles."""
        if self._recipe is None:
            self._recipe = first_recipe(
                self._method, capture, templates_only=self._templates_only, fell_back=self._setup.fell_back
            )
        if layout_of(capture.enrolled) != self._recipe.arrays:
            cause = f"the template of {capture.label} has other arrays than the gallery's"
            raise GalleryError(cause, path=self._store.path)
        return self._recipe

    def _row(self, recipe: Recipe, capture: Extracted, name: str, *, is_unlike: bool) -> Row:
        record: dict[str, Any] = {"enrolled": now()}
        if self._consent:
            record["consent"] = record["enrolled"]
        if not self._record_sources:
            record["source"] = None
        is_unusable = capture.quality and capture.quality.verdict == "unusable"
        if self._force and (is_unlike or is_unusable or (capture.skin and capture.skin.was_refused)):
            record["forced"] = True
        return row_of(capture, name, recipe, record)

    def _remember(self, capture: Extracted, row: Row) -> None:
        """Let the rest of the batch be checked against this capture."""
        self._by_person.setdefault(row.person, []).append(row)
        self._by_digest[row.digest] = row
        self._duplicates.add(row)
        self._skin_check.add(skin := capture.skin, row.person)
        self.has_added = not self._dry_run
        self.has_added_skin |= bool(skin and is_checkable(skin.camera) and not skin.was_refused)

    @cached_property
    def _duplicates(self) -> DuplicateSearch:
        assert self._recipe is not None
        return DuplicateSearch(self._method, self._recipe, self._before)

    def _other_name(self, capture: Extracted, row: Row) -> Finding | None:
        """A finding if the face is enrolled under another name. Two names are reported as one person only once."""
        finding = self._duplicates.examine(capture.unwrap(), row.person, row.id)
        if finding and finding.kind == "same_face":
            return finding if self._is_first(frozenset((row.person, finding.other))) else None
        return finding

    def _is_ground_to_refuse(self, recipe: Recipe, capture: Extracted, unlike: Mismatch) -> bool:
        """In the batch that first enrols a person, weak evidence brings only a warning."""
        both = capture.unwrap(), recipe.unpack_one(unlike.nearest.template)
        was_enrolled = unlike.nearest.person in self._before.by_person
        return unlike.is_clear and (was_enrolled or all(map(is_strong_evidence, both)))

    def _refused_as_unlike(self, capture: Extracted, nearest: Row) -> Enrolment:
        name = nearest.person
        finding = self._duplicates.examine(capture.unwrap(), name, 0)
        like = f", but like {finding.other!r}" if finding else ""
        cause = f"it does not look like the captures of {name!r} that are enrolled{like}"
        error = HsfaceError(cause, "unlike_person", capture=nearest.id)
        finding = finding or Finding("wrong_person", name, 0, None, nearest.id)
        return Enrolment.of_failure(capture.label, name, error, quality=capture.quality, finding=finding)

    def _check_skin(self, capture: Extracted) -> tuple[Extracted, list[Problem]]:
        """Refuse a presentation attack, or mark it if it is forced in. Returns the capture and any warnings."""
        if not (self._method.skin_check and capture.skin):
            return capture, []
        verdict = self._skin_check(capture.skin, is_reflectance=capture.origin.is_reflectance)
        if verdict.is_other_light:
            return capture, [verdict.problem()]
        if verdict.is_not_skin and not self._force:
            raise NotSkinError(verdict.problem("not_skin_at_enrolment"))
        if verdict.is_not_skin:
            cause = f"marked as not skin, and used as no reference: {verdict.reason}"
            marked = replace(capture, skin=replace(capture.skin, was_refused=True))
            return marked, [verdict.problem().reworded(cause)]
        warnings = []
        for name in self._skin_check.exposed_by(capture.skin):
            cause = f"an earlier capture of {name!r} is not skin, as this one shows: remove it"
            warnings.append(Problem(cause, "earlier_not_skin"))
        if has_weak_bands(capture.skin) and self._is_first(capture.skin.camera):
            warnings.append(WEAK_BANDS)
        return capture, warnings

    def _announce_first_cube(self, capture: Extracted) -> list[Problem]:
        """Once a gallery can check skin it always does, and no photograph passes. That is logged before it happens."""
        can_check = self._method.skin_check and capture.skin and is_checkable(capture.skin.camera)
        if self._gallery_checks_skin or not can_check:
            return []
        self._gallery_checks_skin = True
        if not self._by_person:
            return []
        if not self._dry_run:
            _log.warning("%s", _ENDS_PHOTOGRAPHS.about(capture.label))
        return [_ENDS_PHOTOGRAPHS]

    def _remarks(self, capture: Extracted) -> Iterator[Problem]:
        quality, bands = capture.quality, capture.bands
        if quality and quality.verdict != "good":
            outcome = "usable" if self._dry_run else "enrolled"
            yield Problem(f"{outcome}, but {quality.verdict}: {'; '.join(quality.reasons)}", "weak_quality")
        if bands and bands.is_photograph:
            if self._gallery_checks_skin and self._is_first("photograph"):
                yield _PHOTOGRAPH_AMONG_CUBES
        elif bands and quality and not bands.wavelengths and self._is_first(bands):
            yield _NO_WAVELENGTHS

    def _is_first(self, topic: object) -> bool:
        """True once a batch for each topic, so that a warning is not repeated for every capture."""
        is_first = topic not in self._warned_of
        self._warned_of.add(topic)
        return is_first


def row_of(capture: Extracted, name: str, recipe: Recipe, given: dict[str, Any]) -> Row:
    """The row that stores a capture, without an id. `given` adds to the fields of its record, or replaces them."""
    record: dict[str, Any] = {
        "quality": capture.quality and asdict(capture.quality),
        "face": capture.framing,
        "face_box": capture.face_box,
        "bands": str(capture.bands),
    }
    if capture.origin.options and not recipe.templates_only:
        record["file"] = Path(capture.origin.path or capture.label).name
        record["source"] = capture.origin.path
        record["reading"] = asdict(capture.origin.options)
    skin = replace(capture.skin, areas=None).to_bytes() if capture.skin else b""
    return Row(0, name, capture.digest, json.dumps(record | given), skin, recipe.pack(capture.enrolled))


def _already_enrolled(capture: Extracted, name: str, row: Row) -> Enrolment:
    if row.person != name:
        raise HsfaceError(f"it is already enrolled as {row.person!r}")
    return Enrolment(capture.label, name, "already", id=row.id or None)
