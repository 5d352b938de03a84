"""The commands that enrol and recognise."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from hsface import methods
from hsface.cli.hints import with_hints
from hsface.cli.inputs import scan_each
from hsface.cli.options import (
    TIME_LIMIT,
    CameraSource,
    GalleryFmr,
    GalleryMethod,
    GalleryPath,
    Json,
    Log,
    Paths,
    Reading,
    Running,
    TemplatesOnly,
    TimeLimit,
    Tuning,
)
from hsface.cli.output import print_json, print_message, print_result
from hsface.errors import HsfaceError, Problem, ReadError

if TYPE_CHECKING:
    from hsface.gallery import Gallery, Identification

_UNUSABLE = {"error", "no_face", "several_faces"}
NewMethod = Annotated[
    str | None,
    Option(metavar="M", help=f"For a new gallery: {', '.join(methods.REGISTRY)}, or package.module:Class."),
]


def enroll(
    path: GalleryPath,
    paths: Paths,
    *,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Who they show. Otherwise, their folder's name.")
    ] = None,
    method: NewMethod = None,
    force: Annotated[
        bool, Option("--force", help="Enrol a face that is poor, not skin, or unlike its person's.")
    ] = False,
    consented: Annotated[
        bool, Option("--consented", help="Record that these people have agreed, as of now.")
    ] = False,
    templates_only: TemplatesOnly = False,
    log: Log = None,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Add captures to a gallery, creating it if need be.

    People must consent to being enrolled. A capture that is already there is skipped.
    """
    from hsface.gallery import Gallery
    from hsface.gallery.names import clean_name
    from hsface.pipeline.captures import to_enrol

    gallery = Gallery(
        path, method, settings=tuning.settings, options=reading.options, templates_only=templates_only
    )
    name = None if name is None else clean_name(name)
    gallery.log_to(log)
    counts: Counter[str] = Counter()

    def refuse(problem: Problem) -> None:
        counts["failed"] += 1
        print_message(problem)

    pairs = []
    for given, found in zip(paths, scan_each(paths, gallery.reader.options), strict=True):
        if isinstance(found, ReadError):
            refuse(found.problem)
        else:
            captures = to_enrol(found, given, None if name else refuse)
            pairs += [(capture.path, name or capture.person) for capture in captures]
    with running.workers(len(pairs)) as workers:
        for result in gallery.enroll_each(pairs, workers, force=force, consent=consented):
            counts["failed" if result.error else result.status] += 1
            for message in [result.error] if result.error else result.unsaid_warnings:
                print_message(message)
            if result.frames and result.status == "added":
                print_message("{}: kept {used} of {seen} frames".format(result.path, **result.frames))
    print_result(
        f"{path}: {counts['added']} added, {counts['already']} already there, {counts['failed']} failed"
    )
    raise Exit(2 if counts["failed"] else 0)


def identify(
    path: GalleryPath,
    paths: Annotated[
        list[Path] | None, Argument(metavar="[PATH]", help="Captures, folder trees of them, or manifests.")
    ] = None,
    *,
    camera: CameraSource = None,
    method: GalleryMethod = None,
    top: Annotated[int, Option(metavar="K", min=1, help="How many candidates to list.")] = 5,
    fmr: GalleryFmr = None,
    as_json: Json = False,
    watch: Annotated[
        bool, Option("--watch", help="Keep running, and answer each new capture in a folder.")
    ] = False,
    log: Log = None,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Say who each capture shows, or that it is a stranger."""
    from hsface.gallery import Gallery, Identification

    gallery = Gallery(path, method, settings=tuning.settings, options=reading.options)
    journal = gallery.log_to(log)

    def report(answer: Identification) -> None:
        journal.record("identify", **asdict(answer))
        print_answer(answer, as_json)

    if bool(paths) == (camera is not None) or (watch and not paths):
        raise HsfaceError("give either captures or --camera SOURCE")
    if watch and paths and (len(paths) != 1 or running.scheduler):
        raise HsfaceError("--watch takes one folder, and no --scheduler")
    if watch or not paths:
        with suppress(KeyboardInterrupt):
            for answer in _visits(gallery, paths[0] if paths else str(camera), running.time_limit, fmr, top):
                report(answer)
        return
    scans = scan_each(paths, gallery.reader.options)
    captures = [one.path for found in scans if not isinstance(found, ReadError) for one in found.captures]
    statuses = set()
    with running.workers(len(captures)) as workers:
        answers = gallery.identify_each(captures, workers, top=top, fmr=fmr)
        for given, found in zip(paths, scans, strict=True):
            own: Iterable[Identification] = (
                [Identification.of_failure(str(given), found)]
                if isinstance(found, ReadError)
                else islice(answers, len(found.captures))
            )
            for answer in own:
                report(answer)
                statuses.add(answer.status)
        next(answers, None)  # a batch of no captures must still refuse a bad gallery
    raise Exit(2 if statuses & _UNUSABLE else 0)


def _visits(
    gallery: "Gallery", place: Path | str, time_limit: int, fmr: float | None, top: int
) -> Iterator["Identification"]:
    """The answers for a watched folder, or for a camera if `place` is text."""
    from hsface.pipeline.camera import Camera
    from hsface.station.pool import GalleryPool
    from hsface.station.seen import Seen
    from hsface.station.sources import CameraSource, FolderSource, VisitSource
    from hsface.station.watcher import check_folder

    def say(problem: Problem | None) -> None:
        print_message(problem or f"{source.label}: watching. Ctrl-C stops it")

    source: VisitSource
    with ExitStack() as stack:
        if isinstance(place, Path):
            check_folder(place)
            gallery.fitted().rate(fmr)  # refuses an empty gallery, the wrong settings or a bad rate now
            pool = stack.enter_context(GalleryPool(gallery, 1, time_limit))
            source = FolderSource(place, pool, Seen(), fmr, top)
        else:
            source = CameraSource(Camera(place, gallery.reader, time_limit), gallery, Seen(), fmr, top)
        for visit in source.visits(say, lambda *_: None, Event()):
            yield visit.answer


def verify(
    path: GalleryPath,
    name: Annotated[str, Argument(metavar="NAME")],
    capture: Annotated[Path, Argument(metavar="CAPTURE")],
    *,
    method: GalleryMethod = None,
    fmr: GalleryFmr = None,
    as_json: Json = False,
    log: Log = None,
    time_limit: TimeLimit = TIME_LIMIT,
    tuning: Tuning,
    reading: Reading,
) -> None:
    """Say whether a capture shows this person: exit code 0 if so, else 1."""
    from hsface.gallery import Gallery
    from hsface.gallery.names import clean_name

    gallery = Gallery(path, method, settings=tuning.settings, options=reading.options)
    journal = gallery.log_to(log)
    with Running(time_limit=time_limit).workers(1) as workers:
        answer = gallery.verify(name, capture, fmr=fmr, workers=workers)
    journal.record("verify", **asdict(answer), claim=clean_name(name))
    print_answer(answer, as_json)
    raise Exit(2 if answer.status in _UNUSABLE else 0 if answer.status == "match" else 1)


def print_answer(answer: "Identification", as_json: bool) -> None:
    if answer.error:
        print_message(answer.error)
    if as_json:
        print_json(asdict(answer))
    elif answer.error:
        print_result(f"{answer.path}: {answer.status}")
    else:
        print_result(f"{answer.path}: {_summary(answer)}")


def _summary(answer: "Identification") -> str:
    facts = [f"{answer.status} {answer.name}" if answer.name else answer.status]
    if "visible" in answer.details:
        facts.append(f"{answer.details['visible']:.0%} visible")
    if answer.frames:
        facts.append("{used} of {seen} frames".format(**answer.frames))
    if answer.late:
        facts.append("late")
    candidates = ", ".join(f"{candidate.name} {candidate.score:.3f}" for candidate in answer.candidates)
    summary = f"{', '.join(facts)} ({candidates})"
    if answer.name:
        return f"{summary}: skin not checked" if answer.skin == "unchecked" else summary
    reasons = [answer.reason, *(answer.quality.reasons[:1] if answer.quality else ())]
    return f"{summary}: {'; '.join(map(with_hints, reasons))}"
