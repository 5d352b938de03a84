"""The `Gallery` class, which is the Python interface to all else in this package."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from hsface.acquisition.portrait import jpeg_of
from hsface.cube import Cube
from hsface.decision.answer import Identification
from hsface.decision.calibration import Calibration
from hsface.decision.rule import DEFAULT_FMR
from hsface.errors import GalleryError, HsfaceError, PathLike, Problem
from hsface.files import write_atomically
from hsface.gallery.audit import Finding, find_mistakes
from hsface.gallery.backup import backup
from hsface.gallery.calibrating import calibrate_on_skin, calibrate_on_strangers
from hsface.gallery.enrolment import Enroller, Enrolment
from hsface.gallery.fitted import FittedGallery, store_impostors
from hsface.gallery.journal import Journal
from hsface.gallery.names import clean_name, refuse_other_case
from hsface.gallery.personal_data import as_zip
from hsface.gallery.rebuild import RebuildOutcome, plan_rebuild, rebuild
from hsface.gallery.records import Contents, EnrolledCapture
from hsface.gallery.setup import Setup, method_for, reader_for, reconcile
from hsface.gallery.store import Store
from hsface.gallery.tables import FORMAT_VERSION
from hsface.gallery.visits import Doorway, OnView, Visit
from hsface.io import Capture, Dataset, ReadOptions
from hsface.methods.base import Method
from hsface.pipeline.burst import Frame
from hsface.pipeline.captures import announced, attacks_in, live_in, strangers_in, to_enrol
from hsface.pipeline.extraction import Extracted
from hsface.pipeline.frames import Pause, TimedFrame, timed
from hsface.pipeline.loaded import LoadedCapture
from hsface.pipeline.reading import AnyFrame, Reader, Source
from hsface.pipeline.workers import Workers
from hsface.skin.calibration import SkinCalibration
from hsface.skin.sample import SkinSample
from hsface.skin.verdict import LACKS_REFERENCE
from hsface.threads import one_thread

Sources = Source | Iterable[Source]

_log = logging.getLogger(__name__)
_FRAMES = "<frames>"  # the label of frames that came from no file


class Gallery:
    """A gallery file. It is created by the first enrolment, and remembers its method and how captures are read.

    It sees what other processes change in the file, and threads may share it.

    Parameters
    ----------
    path : path
    method : str or Method, optional
        For a new gallery, "fusion" if not given. For an existing one, it must be the gallery's own.
    settings : mapping, optional
        The method's settings. Those that change a template must be the gallery's own.
    options : ReadOptions, optional
        How to read captures. An option that is not given is taken from the gallery's first capture.
    templates_only : bool
        For a new gallery: keep neither portraits nor the paths of sources.
    require_skin : bool
        Match no face whose skin was not checked, even in a gallery of photographs.
    """

    def __init__(
        self,
        path: PathLike,
        method: str | Method | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        options: ReadOptions | None = None,
        templates_only: bool = False,
        require_skin: bool = False,
    ) -> None:
        self.path, self.options, self.require_skin = Path(path), options or ReadOptions(), require_skin
        self.store = Store(self.path)
        self.journal = Journal(self.path, self.store.names)
        self._asked, self._settings, self._templates_only = method, dict(settings or {}), templates_only
        self._lock = threading.Lock()
        self._setup: Setup | None = None
        self._fitted: FittedGallery | None = None
        self._has_warned_of_skin = False

    def __reduce__(self) -> tuple[Callable[[], "Gallery"], tuple[()]]:
        """A copy, as in another process, gets the path and the settings, and reads the file for itself."""
        opener = partial(
            Gallery,
            self.path,
            self._asked,
            settings=self._settings,
            options=self.options,
            templates_only=self._templates_only,
            require_skin=self.require_skin,
        )
        return opener, ()

    # What it holds

    @property
    def people(self) -> dict[str, int]:
        """Each person's number of captures."""
        return {name: len(rows) for name, rows in self.store.contents().by_person.items()}

    def captures(self, name: str | None = None) -> list[EnrolledCapture]:
        """One person's captures, or everybody's, in the order of enrolment."""
        contents = self.store.contents()
        return [row.capture for row in (contents.rows if name is None else contents.rows_of(name))]

    def portrait(self, capture_id: int) -> bytes | None:
        """A capture's portrait as a JPEG file, or None if the gallery has none."""
        stored = self.store.portrait(capture_id)
        return stored and jpeg_of(stored)

    def export_person(self, name: str, zip_file: PathLike, *, overwrite: bool = False) -> None:
        """Write all that is held on one person, as for a data-protection request."""
        content = as_zip(self.store, self.journal, name)
        write_atomically(Path(zip_file), content, overwrite=overwrite, renewable=False)

    @property
    def description(self) -> dict[str, Any]:
        """How the gallery was made, in JSON's types."""
        contents = self.store.contents()
        recipe = asdict(contents.recipe) if contents.recipe else {}
        shown = ("method", "settings", "bands", "cropped", "reading", "templates_only", "fell_back")
        return {
            **{key: recipe.get(key) for key in shown},
            "calibration": contents.calibration and asdict(contents.calibration),
            "skin_calibration": contents.skin_calibration and contents.skin_calibration.figures,
            "format_version": contents.format_version or FORMAT_VERSION,
        }

    @property
    def calibration(self) -> Calibration | None:
        return self.store.contents().calibration

    @property
    def skin_warning(self) -> Problem | None:
        """Set if people are enrolled and their skin is to be checked, but the gallery has no reference for that."""
        contents = self.store.contents(missing_ok=True)
        if not contents.rows:
            return None
        with suppress(HsfaceError):  # a gallery whose method cannot be loaded gets the warning too
            setup = self._setup_for(contents)
            if not (setup.method.skin_check and setup.method.needs_face) or setup.reader.options.white:
                return None
        return None if contents.has_skin_reference else LACKS_REFERENCE

    def skin_samples(self) -> list[SkinSample]:
        """The skin spectra of up to a thousand enrolled captures, without those that were forced in."""
        samples = (row.skin_sample for row in self.store.contents(missing_ok=True).typical_skins())
        return [sample for sample in samples if sample and not sample.was_refused]

    # How it reads and compares captures

    @property
    def method(self) -> Method:
        return method_for(self.store.contents(missing_ok=True), self._asked, self._settings)

    @property
    def reader(self) -> Reader:
        """Finds and reads captures with the given options, and with those that the gallery remembers."""
        return reader_for(self.store.contents(missing_ok=True), self.options)

    @property
    def setup(self) -> Setup:
        return self._setup_for(self.store.contents(missing_ok=True))

    def load(self, capture: Source) -> LoadedCapture:
        """Read a capture as this gallery does. The other methods take the result in place of the path."""
        return self.setup.extractor().reader(capture)

    def fitted(self) -> FittedGallery:
        """The gallery as it is now, ready for probes. It is fitted again only if the file has changed."""
        contents = self.store.contents()
        if not contents.rows:
            raise GalleryError("nobody is enrolled", path=self.path)
        setup = self._setup_for(contents)
        with self._lock:
            fitted = self._fitted
            if fitted is None or fitted.contents is not contents:
                self._fitted = fitted = None  # or two would be in memory at once
                self._fitted = fitted = FittedGallery(contents, setup, require_skin=self.require_skin)
        return fitted

    def with_choices(self, face: str | None, folders: str | None, variable: str | None) -> "Gallery":
        """The same gallery, for captures that need another choice of face or array, or of what folders hold."""
        if not (face or folders or variable):
            return self
        other = copy(self)
        other.store = self.store
        other._settings |= {"face": face} if face else {}
        other.options = replace(
            self.options, folders=folders or self.options.folders, variable=variable or self.options.variable
        )
        return other

    def log_to(self, path: Path | None, days: int | None = None, station: str | None = None) -> Journal:
        """Use this log. The gallery remembers it, so that later changes and removals reach it."""
        self.journal = Journal(self.path, self.store.names, path, days, station)
        return self.journal

    # Enrolling

    def enroll(
        self,
        captures: Sources,
        name: str | None = None,
        *,
        jobs: int | None = None,
        force: bool = False,
        consent: bool = False,
        time_limit: float | None = None,
    ) -> int:
        """Enrol cubes, files or folder trees, and return how many captures are new.

        Without `name`, the folders directly under a path name the people. If any capture cannot be used, the rest
        are enrolled, and an HsfaceError then names the failures. Warnings go to the `hsface` logger.
        """
        errors: list[Problem] = []
        choose = partial(to_enrol, refuse=None if name else errors.append)
        pairs = _find(self.reader, captures, choose, names_count=False)
        if name is not None:
            pairs = [(source, name) for source, _ in pairs]
        elif not all(person for _, person in pairs):
            raise HsfaceError("a cube in memory needs a name to be enrolled under")
        with Workers(jobs, time_limit=time_limit) as workers:
            results = list(self.enroll_each(pairs, workers, force=force, consent=consent))
        _report(results, errors)
        return sum(result.status == "added" for result in results)

    def enroll_each(
        self,
        pairs: Sequence[tuple[Source, str]],
        workers: Workers | None = None,
        *,
        force: bool = False,
        dry_run: bool = False,
        consent: bool = False,
    ) -> Iterator[Enrolment]:
        """Enrol (capture, name) pairs, and yield each result as soon as its capture is stored.

        `force` lets in a refused face. `dry_run` reports the same and stores nothing. `consent` records that the
        people have agreed, as of now.
        """
        with self.enroller(force=force, dry_run=dry_run, consent=consent) as enroller:
            extracted = enroller.extractor.run([source for source, _ in pairs], workers)
            for (_, name), (capture,) in zip(pairs, extracted, strict=True):
                result = enroller.enrol(capture, name)
                if not dry_run:
                    self.journal.record("enroll", **asdict(result))
                yield result

    def enroll_frames(
        self, cubes: Iterable[AnyFrame], name: str, *, force: bool = False, consent: bool = False
    ) -> int:
        """Enrol up to three good and different frames of a burst, and return how many are new."""
        with self.enroller(force=force, consent=consent) as enroller:
            (burst,) = enroller.extractor.extract_frames(
                map(self.setup.frame_reader(_FRAMES), cubes), _FRAMES
            )
            result = enroller.enrol(burst, name)
            self.journal.record("enroll", **asdict(result))
        _report([result])
        return (result.frames or {})["used"] or 0 if result.status == "added" else 0

    @contextmanager
    def enroller(self, **choices: bool) -> Iterator[Enroller]:
        """A batch of enrolments, with the keywords of `Enroller`. It writes nothing to the logs."""
        enroller = Enroller(self.store, self.setup, templates_only=self._templates_only, **choices)
        yield enroller
        if enroller.has_added:
            store_impostors(self.store, self.setup.method)
            if not (enroller.has_added_skin or self._has_warned_of_skin):
                self._warn_of_skin()

    # Recognising. Each answer is made against the gallery as it is by then, so a removed person stops matching at once.

    def identify(self, capture: Source, *, top: int = 5, fmr: float | None = None) -> Identification:
        """Say who a capture shows. At most about `fmr` of strangers match: the calibrated rate, or else 0.01."""
        with one_thread():  # set once for both extraction and comparison
            (answer,) = self.identify_each([capture], top=top, fmr=fmr)
        return answer

    def identify_each(
        self,
        captures: Iterable[Source],
        workers: Workers | None = None,
        *,
        top: int = 5,
        fmr: float | None = None,
    ) -> Iterator[Identification]:
        """Yield one answer for each capture, in order."""
        return self._answers(captures, workers, fmr, top=top)

    def identify_frames(
        self, cubes: Iterable[AnyFrame], *, top: int = 5, fmr: float | None = None
    ) -> Identification:
        """One answer for a burst, at the same rate however long it is. A bare array is read as a camera's frame."""
        setup = self._setup_for_probes(fmr)
        (probe,) = setup.extractor().extract_frames(map(setup.frame_reader(_FRAMES), cubes), _FRAMES)
        return self.fitted().answer(probe, setup, fmr, top=top)

    def identify_visits(
        self,
        cubes: Iterable[AnyFrame | TimedFrame | Pause | None],
        *,
        top: int = 5,
        fmr: float | None = None,
        label: str = _FRAMES,
        on_view: OnView = lambda *_: None,
    ) -> Iterator[Visit]:
        """One answer for each visitor in a stream, as soon as it is sure. None stands for a frame that was lost."""
        setup = self._setup_for_probes(fmr)
        extractor, read = setup.extractor(), setup.frame_reader(label)
        follow = extractor.follower()

        def face_in(event: TimedFrame | Pause) -> Frame | None:
            return None if isinstance(event, Pause) or event.frame is None else follow(read(event.frame))

        def answer(probe: Extracted, share: float) -> Identification:
            fitted = self.fitted()
            return fitted.answer(probe, setup, share * fitted.rate(fmr), top=top)

        doorway = Doorway(label, extractor.new_burst, answer, on_view)
        return doorway.visits((event, face_in(event)) for event in timed(cubes))

    def verify(
        self, name: str, capture: Source, *, fmr: float | None = None, workers: Workers | None = None
    ) -> Identification:
        """Say whether a capture shows this person: the status is "match" if it does."""
        self.fitted().contents.rows_of(name)  # refuses an unknown name before the capture is read
        (answer,) = self._answers([capture], workers, fmr, claim=name)
        return answer

    # Correcting. `by` is who the logs name as the author of a change, and by default the system's user.

    def remove(self, name: str, capture_id: int | None = None, *, by: str | None = None) -> int:
        """Erase a person from the file and its logs, or one of their captures. Returns the number of captures."""
        name, self._fitted = clean_name(name), None
        with self.store.correcting() as correction:
            own = correction.before.rows_of(name)
            erased = [row for row in own if capture_id in (None, row.id)]
            if not erased:
                raise GalleryError(f"{name!r} has no capture {capture_id}", path=self.path)
            correction.erase(erased)
        if len(erased) < len(own):
            self.journal.record("remove", name=name, capture=capture_id, erased=len(erased), by=by)
        else:
            self.journal.erase(name)
            self.journal.record("remove", erased=len(erased), removed=True, by=by)
        if any(row.skin for row in erased):
            self._warn_of_skin()
        return len(erased)

    def move(self, capture_id: int, name: str, *, by: str | None = None) -> None:
        """File one capture under another name, which may be new."""
        name, self._fitted = clean_name(name), None
        with self.store.correcting() as correction:
            moved = correction.before.row(capture_id)
            others = {row.person for row in correction.before.rows if row is not moved}
            refuse_other_case(name, others)
            correction.refile([moved], name)
        is_merge = moved.person not in others and moved.person != name
        self.journal.record("move", name=moved.person, capture=capture_id, to=name, merge=is_merge, by=by)

    def rename(self, old: str, new: str, *, merge: bool = False, by: str | None = None) -> None:
        """With `merge`, `new` may be someone who is enrolled, and gets all of `old`'s captures."""
        old, new, self._fitted = clean_name(old), clean_name(new), None
        with self.store.correcting() as correction:
            own, others = correction.before.rows_of(old), correction.before.by_person.keys() - {old}
            if new in others and not merge:
                raise GalleryError(f"{new!r} is already enrolled", "name_taken", self.path)
            refuse_other_case(new, others)
            correction.refile(own, new)
        self.journal.record("rename", name=old, to=new, merge=merge, by=by)

    # Maintaining

    def check(self, progress: Callable[[int], object] = lambda _: None) -> list[Finding]:
        """Verify the whole file, and look for attacks, one face under two names, and captures under the wrong name."""
        self.store.check_integrity()
        contents = self.store.contents()
        return find_mistakes(contents, self.method, progress=progress) if contents.rows else []

    def calibrate(
        self, strangers: Sources, *, fmr: float = DEFAULT_FMR, workers: Workers | None = None
    ) -> Calibration:
        """Measure captures of people who are not enrolled, and store the threshold that holds them to `fmr`.

        Captures that cannot be used are left out, with a warning to the `hsface` logger.
        """
        fitted, found = self.fitted(), _find(self.reader, strangers, strangers_in)
        calibration = calibrate_on_strangers(fitted, found, fmr, workers)
        self.store.set_measurements(calibration=calibration)
        self.journal.record("calibrate", **asdict(calibration))
        return calibration

    def calibrate_skin(
        self, live: Sources, attacks: Sources = (), *, workers: Workers | None = None
    ) -> SkinCalibration:
        """Measure the skin check on live faces and on attacks, and store the reference and the threshold."""
        calibration = calibrate_on_skin(
            self.fitted(), _find(self.reader, live, live_in), _find(self.reader, attacks, attacks_in), workers
        )
        self.store.set_measurements(skin_calibration=calibration)
        self.journal.record("calibrate", **calibration.figures)
        return calibration

    def reset_calibration(self) -> None:
        self.store.set_measurements(calibration=None, skin_calibration=None)
        self.journal.record("calibrate", reset=True)
        self._warn_of_skin()

    def backup(self, copy: PathLike, *, overwrite: bool = False) -> int:
        """Write a checked copy, which is safe at any moment. Returns its number of captures."""
        return backup(self.store, Path(copy), overwrite=overwrite)

    def rebuild(
        self,
        new_path: PathLike,
        method: str | Method | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        sources: Sequence[PathLike] = (),
        workers: Workers | None = None,
        templates_only: bool = False,
    ) -> list[RebuildOutcome]:
        """Write a new gallery with another method or settings, and say what became of each capture.

        This file is not touched. `sources` are folders in which to look for the captures by their content.
        """
        recipe = self.store.contents().require_recipe()
        plan = plan_rebuild(recipe, self._asked, method, settings or {}, self.options, templates_only)
        outcomes = rebuild(self.store, Path(new_path), plan, workers or Workers(), sources)
        new = Gallery(new_path, plan.method, options=self.options)
        store_impostors(new.store, new.setup.method)
        return outcomes

    def _setup_for(self, contents: Contents) -> Setup:
        setup = self._setup
        if setup is None or not setup.is_for(contents.recipe):
            self._setup = setup = reconcile(contents, self._asked, self._settings, self.options)
        return setup

    def _setup_for_probes(self, fmr: float | None) -> Setup:
        """Refuses an empty gallery or a bad rate now, before any probe is read."""
        fitted = self.fitted()
        fitted.rate(fmr)
        return fitted.setup

    def _answers(
        self, captures: Iterable[Source], workers: Workers | None, fmr: float | None, **asked: Any
    ) -> Iterator[Identification]:
        setup = self._setup_for_probes(fmr)
        for (probe,) in setup.extractor().run(captures, workers, lambda: self.fitted().prepare_skin_check()):
            yield self.fitted().answer(probe, setup, fmr, **asked)

    def _warn_of_skin(self) -> None:
        if warning := self.skin_warning:
            self._has_warned_of_skin = True
            _log.warning("%s", warning.about(self.path))


def _find(
    reader: Reader,
    captures: Sources,
    choose: Callable[[Dataset, Path], list[Capture]],
    *,
    names_count: bool = True,
) -> list[tuple[Source, str]]:
    """The captures that `choose` takes of each path, with their folders' names. A cube in memory gets ""."""
    found: list[tuple[Source, str]] = []
    for source in [captures] if isinstance(captures, Cube | LoadedCapture | str | os.PathLike) else captures:
        if isinstance(source, Cube | LoadedCapture):
            found.append((source, ""))
        else:
            dataset = announced(reader.scan(source), names_count=names_count)
            found += [(capture.path, capture.person) for capture in choose(dataset, Path(source))]
    return found


def _report(results: Sequence[Enrolment], errors: Sequence[Problem] = ()) -> None:
    """Log the enrolments' warnings, and raise one error that names every failure."""
    for result in results:
        for warning in result.unsaid_warnings:
            _log.warning("%s", warning)
    errors = [*errors, *(result.error for result in results if result.error)]
    if errors:
        raise HsfaceError(errors[0] if len(errors) == 1 else "\n".join(errors))
