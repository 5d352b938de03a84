"""What a worker process does for an upload. Each task takes one capture, and returns JSON's types."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from hsface.errors import Problem, ReadError
from hsface.gallery import Gallery, Identification
from hsface.io import Capture
from hsface.pipeline.loaded import LoadedCapture
from hsface.station.comparing import encoded_template
from hsface.station.replies import Record
from hsface.station.schemas import EnrolForm, IdentifyForm, UploadForm, VerifyForm
from hsface.station.views import best_frame, view_of


def find_captures(gallery: Gallery, folder: Path, form: UploadForm) -> tuple[list[Capture], list[Problem]]:
    """The captures of an upload, and a problem for each file that could not be taken.

    Only the folder is ever scanned. A file on its own could be a manifest, which names other files.
    """
    try:
        dataset = gallery.with_choices(form.face, form.folders, form.variable).reader.scan(folder)
    except ReadError as error:
        return [], [error.problem]
    return dataset.captures, [problem for problem in dataset.problems if problem.code == "skipped"]


def identify(gallery: Gallery, capture: Path, form: IdentifyForm) -> Record:
    gallery, source = _opened(gallery, capture, form)
    return _with_view(gallery, source, gallery.identify(source, top=form.top, fmr=form.fmr), form)


def verify(gallery: Gallery, capture: Path, form: VerifyForm) -> Record:
    gallery, source = _opened(gallery, capture, form)
    return _with_view(gallery, source, gallery.verify(form.name, source, fmr=form.fmr), form)


def verify_nobody(gallery: Gallery, capture: Path, form: VerifyForm) -> Record:
    """The answer for a name that is not enrolled: no match, after the same checks of the capture."""
    gallery, source = _opened(gallery, capture, form)
    answer = gallery.identify(source, fmr=form.fmr)
    if not answer.error:
        answer = replace(answer, status="unknown", name=None, reason="that name is not enrolled")
    return asdict(answer)


def enrol(gallery: Gallery, capture: Path, form: EnrolForm) -> Record:
    gallery, source = _opened(gallery, capture, form)
    with gallery.enroller(
        force=form.force, dry_run=form.dry_run, record_sources=False, consent=bool(form.consent)
    ) as enroller:
        (extracted,) = enroller.extractor.extract(source)
        # The view comes first, so that nothing can fail once the capture is stored.
        view = (
            _view(gallery, source, extracted.burst.best if extracted.burst else None) if form.view else None
        )
        result = enroller.enrol(extracted, form.name)
    if view is None:
        return asdict(result)
    view["warnings"] = [warning.record for warning in result.warnings]
    if result.status == "ready" and gallery.setup.method.known_impostors():
        view["template"] = encoded_template(extracted.enrolled)
    return asdict(result) | {"view": view}


def _opened(gallery: Gallery, capture: Path, form: UploadForm) -> tuple[Gallery, Path | LoadedCapture]:
    """The gallery with the form's choices, and the capture, read once for both its answer and its view.

    A burst stays a path, since it is read frame by frame. So does an unreadable file, whose answer then says why.
    """
    gallery = gallery.with_choices(form.face, form.folders, form.variable)
    with suppress(ReadError):
        if not gallery.reader.is_burst(capture):
            return gallery, gallery.load(capture)
    return gallery, capture


def _view(
    gallery: Gallery, source: Path | LoadedCapture, best: int | None, skin_failure: Record | None = None
) -> Record:
    """Empty for a file that cannot be read."""
    with suppress(ReadError):
        return view_of(gallery, best_frame(gallery, source, best), skin_failure)
    return {}


def _with_view(
    gallery: Gallery, source: Path | LoadedCapture, answer: Identification, form: UploadForm
) -> Record:
    if not form.view:
        return asdict(answer)
    skin_failure = answer.problem["figures"] if answer.skin == "failed" and answer.problem else None
    view = _view(gallery, source, (answer.frames or {}).get("best"), skin_failure)
    fitted = gallery.fitted()
    view["is_photograph_among_cubes"] = view.get("bands") == [] and fitted.recogniser.requires_skin
    view["portraits"] = []
    # Each candidate is shown by the capture that the answer names, or by their newest.
    for candidate in answer.candidates:
        own = [row.id for row in fitted.contents.by_person.get(candidate.name, ())]
        view["portraits"].append(answer.capture if answer.capture in own else max(own, default=None))
    return asdict(answer) | {"view": view}
