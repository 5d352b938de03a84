"""Writing a new gallery from an old one, with another method, network or settings."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hsface.acquisition.bands import Bands
from hsface.acquisition.portrait import Portrait
from hsface.drafts import gallery_draft
from hsface.embedders.loading import embedder_checksum
from hsface.errors import GalleryError, HsfaceError, PathLike, ReadError, WorkerError
from hsface.gallery import migration
from hsface.gallery.enrolment import row_of
from hsface.gallery.records import Recipe, Row, layout_of
from hsface.gallery.setup import built_in_method, differing_setting, first_recipe, load_method
from hsface.gallery.sidecars import copy_sidecar, keys_file, log_list_file, seen_file
from hsface.gallery.store import Store
from hsface.io import ReadOptions, scan
from hsface.matching.comparison import Template
from hsface.methods.base import Method
from hsface.methods.fusion import Fusion
from hsface.pipeline.captures import announced
from hsface.pipeline.extraction import NOTHING_KNOWN, Extracted, Extractor
from hsface.pipeline.reading import Reader
from hsface.pipeline.workers import Workers
from hsface.threads import one_thread

_KEPT_FIELDS = ("enrolled", "consent", "forced")  # of a record, when its capture is read again
_CHUNK = 256  # captures whose portraits are in memory at once


@dataclass(frozen=True)
class RebuildOutcome:
    """What became of one capture: what its new template was made from, or why it has none."""

    id: int
    person: str
    made_from: Literal["source", "template", "portrait"] | None
    error: str | None = None


class _Job(NamedTuple):
    row: Row
    source: str | None
    portrait: bytes | None


@dataclass(frozen=True, eq=False)
class Rebuilder:
    """Makes one capture's new template, in any process.

    Attributes
    ----------
    options : ReadOptions
        What the user gave now. It overrides how each source was read.
    face : str or None
        The framing that the user asked for now, if any.
    bands : Bands or None
        The new gallery's, once its first capture has set them.
    """

    method: Method
    old_recipe: Recipe
    options: ReadOptions
    face: str | None
    templates_only: bool
    bands: Bands | None = None

    def __call__(self, job: _Job) -> tuple[RebuildOutcome, Extracted | None]:
        row, problem = job.row, "it has no source on record"
        if job.source:
            extracted = self._from_source(job.row, job.source)
            if extracted.error is None:
                return RebuildOutcome(row.id, row.person, "source"), extracted
            problem = str(extracted.error)
        if self.options == ReadOptions():  # other options need the capture itself
            portrait = Portrait.from_bytes(job.portrait) if job.portrait else None
            if (template := self._from_template(row, portrait)) is not None:
                return RebuildOutcome(row.id, row.person, "template"), self._as_extracted(template)
            if portrait and (template := self._from_portrait(portrait)) is not None:
                return RebuildOutcome(row.id, row.person, "portrait"), self._as_extracted(template)
        lack = "its portrait does not suffice" if job.portrait else "it has no portrait"
        return RebuildOutcome(row.id, row.person, None, f"{problem}, and {lack}"), None

    def _from_source(self, row: Row, source: str) -> Extracted:
        capture = row.capture
        as_enrolled = ReadOptions(**capture.reading) if capture.reading else self.options
        if _digest(as_enrolled, source) != row.digest:
            return Extracted(source, error=HsfaceError(f"{source} is gone or has changed"))
        given = {key: one for key, one in asdict(self.options).items() if one != getattr(ReadOptions, key)}
        method = self.method.with_settings({"face": self.face or capture.face or "only"})
        else_cropped = bool(self.old_recipe.cropped) and method.aligns_cropped
        extractor = Extractor(
            [method],
            Reader(replace(as_enrolled, **given), else_cropped=else_cropped),
            self.bands,
            known=NOTHING_KNOWN,
            enrolling=True,
            force=True,  # it was accepted once already
        )
        return extractor.extract(source)[0]

    def _from_template(self, row: Row, portrait: Portrait | None) -> Template | None:
        """The stored template still serves if the method extracts as before, or if only fusion's network differs."""
        old = self.old_recipe
        if self.face or self.method.name != old.method or differing_setting(self.method, old):
            return None
        stored, revision = old.unpack_one(row.template), old.fingerprint.partition(",")[0]
        if isinstance(self.method, Fusion) and revision == self.method.fingerprint().partition(",")[0]:
            if portrait:  # which is all that a network needs
                with one_thread():
                    return self.method.with_embeddings(stored, portrait)
            if self.method.embedder is None:
                return {key: array for key, array in stored.items() if key != "embeddings"}
        return stored if old.fingerprint == self.method.fingerprint() else None

    def _from_portrait(self, portrait: Portrait) -> Template | None:
        """A portrait is a photograph of a detected face, so it serves only where the gallery could take one."""
        bands_fit = self.old_recipe.bands.is_photograph or self.method.crosses_cameras
        if not bands_fit or (self.is_cropped and not self.method.aligns_cropped):
            return None
        method = self.method.with_settings({"face": "largest"})
        extractor = Extractor([method], bands=self.bands or self.old_recipe.bands, enrolling=True, force=True)
        (extracted,) = extractor.extract(portrait.as_photograph())
        return None if extracted.error else extracted.enrolled

    def _as_extracted(self, template: Template) -> Extracted:
        bands = self.old_recipe.bands
        return Extracted("", template, bands=bands, framing="cropped" if self.is_cropped else "only")

    @property
    def is_cropped(self) -> bool:
        return self.face == "cropped" if self.face else bool(self.old_recipe.cropped)


def plan_rebuild(
    old: Recipe,
    old_method: str | Method | None,
    method: str | Method | None,
    settings: Mapping[str, Any],
    options: ReadOptions,
    templates_only: bool,
) -> Rebuilder:
    """Without `method`, the gallery's own is kept, with every setting that is not given anew."""
    if method is None or method == old.method:
        method = old_method or built_in_method(old, {})
    new = (load_method(method, old) if isinstance(method, str) else method).with_settings(settings).resolved()
    face = new.face if "face" in settings or new.face != "only" else None
    if isinstance(new, Fusion) and new.embedder and embedder_checksum(new.embedder)[:16] in old.fingerprint:
        old = migration.with_stated_input(old, new.embedder)  # so that its embeddings can be kept
    return Rebuilder(new, old, options, face, templates_only or old.templates_only)


def rebuild(
    old: Store, target: Path, rebuilder: Rebuilder, workers: Workers, search: Sequence[PathLike]
) -> list[RebuildOutcome]:
    """`target` appears only once it is whole. `search` names folders in which to look for sources by content."""
    if target.exists():
        raise GalleryError("it already exists, and rebuild never replaces a file", path=target)
    found = _find_sources(search, old.contents().rows, rebuilder.options, workers)
    outcomes: list[RebuildOutcome] = []
    with gallery_draft(old.path, target) as scratch:
        new, recipe = Store(scratch / "gallery"), None
        # The old gallery is read again for each chunk, so that whoever is enrolled meanwhile comes too.
        while rows := [row for row in old.contents().rows if not outcomes or row.id > outcomes[-1].id]:
            chunk = rows[: _CHUNK if recipe else 1]  # one at a time until a capture has set the bands
            jobs = [
                _Job(row.detached(), found.get(row.digest, row.capture.source), old.portrait(row.id))
                for row in chunk
            ]
            task = replace(rebuilder, bands=recipe.bands) if recipe else rebuilder
            for job, (outcome, extracted) in zip(jobs, workers.map(task, jobs, _given_up), strict=True):
                if extracted:
                    recipe = recipe or _new_recipe(rebuilder, extracted, outcome)
                    if error := _store(new, recipe, job, extracted, outcome):
                        outcome = replace(outcome, made_from=None, error=error)
                outcomes.append(outcome)
        if recipe is None:
            cause = outcomes[0].error if outcomes else "nobody is enrolled"
            raise GalleryError(f"nothing could be carried over: {cause}", "sources_gone", old.path)
        if target.exists():
            raise GalleryError("it has meanwhile appeared, and rebuild never replaces a file", path=target)
        with old.unchanging() as contents:
            people = {row.id: row.person for row in contents.rows}
            _catch_up(new, people)
            new.path.rename(target)
    for sidecar in (keys_file, log_list_file, seen_file):
        copy_sidecar(sidecar(old.path), sidecar(target))
    return [replace(outcome, person=people[outcome.id]) for outcome in outcomes if outcome.id in people]


def _catch_up(new: Store, people: Mapping[int, str]) -> None:
    """Repeat the removals and changes of name that were made in the old gallery while it was being rebuilt."""
    if outdated := [row for row in new.contents().rows if row.person != people.get(row.id)]:
        with new.correcting() as correction:
            for row in outdated:
                if row.id in people:
                    correction.refile([row], people[row.id])
                else:
                    correction.erase([row])


def _given_up(job: _Job, error: WorkerError) -> tuple[RebuildOutcome, Extracted | None]:
    return RebuildOutcome(job.row.id, job.row.person, None, error.problem.about(job.source)), None


def _new_recipe(rebuilder: Rebuilder, first: Extracted, outcome: RebuildOutcome) -> Recipe:
    """If the first capture was not read again, the old gallery says how captures are read."""
    old = rebuilder.old_recipe
    recipe = first_recipe(rebuilder.method, first, templates_only=rebuilder.templates_only)
    if outcome.made_from == "source":
        return replace(recipe, cropped=recipe.cropped or rebuilder.is_cropped)
    cropped = recipe.cropped if rebuilder.face else old.cropped
    return replace(recipe, cropped=cropped, reading=old.reading, holds_counts=old.holds_counts)


def _store(
    new: Store, recipe: Recipe, job: _Job, extracted: Extracted, outcome: RebuildOutcome
) -> str | None:
    """Store a capture under its old id and date, or return why it cannot be stored."""
    if layout_of(extracted.enrolled) != recipe.arrays:
        return "its template has other arrays than the new gallery's"
    record: dict[str, Any] = json.loads(job.row.record)
    if outcome.made_from == "source":
        kept = {key: record[key] for key in _KEPT_FIELDS if key in record}
        row = row_of(extracted, job.row.person, recipe, kept)._replace(id=job.row.id)
    else:
        if recipe.templates_only:
            record = {key: value for key, value in record.items() if key not in ("source", "file", "reading")}
        row = job.row._replace(record=json.dumps(record), template=recipe.pack(extracted.enrolled))
    stored, is_new = new.add(
        recipe, row, None if recipe.templates_only else extracted.portrait or job.portrait
    )
    return None if is_new else f"it now reads the same as capture {stored.id}"


def _find_sources(
    search: Sequence[PathLike], rows: Sequence[Row], given: ReadOptions, workers: Workers
) -> dict[str, str]:
    """The files under these folders by their digests, when read in each of the ways that the captures were."""
    datasets = [announced(scan(Path(folder), given)) for folder in search]
    paths = [str(capture.path.absolute()) for dataset in datasets for capture in dataset.captures]
    if not paths:
        return {}
    found: dict[str, str] = {}
    for options in {ReadOptions(**reading) if (reading := row.capture.reading) else given for row in rows}:
        found.update(zip(workers.map(partial(_digest, options), paths, lambda *_: ""), paths, strict=True))
    return found


def _digest(options: ReadOptions, path: str) -> str:
    try:
        return Reader(options)(path).cube.digest()
    except ReadError:
        return ""
