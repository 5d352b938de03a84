"""The commands that work on a gallery."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from hsface import methods
from hsface.cli.inputs import scan_each
from hsface.cli.options import Fmr, Json, Reading, Running, Tuning
from hsface.cli.output import say, say_json, say_table, tell
from hsface.errors import ReadError

if TYPE_CHECKING:
    from hsface.gallery import Identification

GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery file.")]
Paths = Annotated[list[Path], Argument(metavar="PATH", help="Captures, folder trees of them, or manifests.")]
_UNUSABLE = {"error", "no_face", "several_faces"}


def enroll(
    path: GalleryPath,
    paths: Paths,
    *,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Who they show. Otherwise, their folder's name.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="M", help=f"For a new gallery: {', '.join(methods.REGISTRY)}.")
    ] = None,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Add captures to a gallery, creating it if need be.

    People must consent to being enrolled. A capture that is already there is skipped.
    """
    from hsface.gallery import Gallery

    gallery = Gallery(path, method, settings=tuning.settings, options=reading.options)
    counts: Counter[str] = Counter()
    pairs = []
    for found in scan_each(paths, reading.options):
        if isinstance(found, ReadError):
            counts["failed"] += 1
            tell(str(found))
        else:
            pairs += [(capture.path, capture.person if name is None else name) for capture in found]
    with running.workers(len(pairs)) as workers:
        for result in gallery.enroll_each(pairs, workers):
            counts["failed" if result.error else result.status] += 1
            if result.error:
                tell(result.error)
    say(f"{path}: {counts['added']} added, {counts['already']} already there, {counts['failed']} failed")
    raise Exit(2 if counts["failed"] else 0)


def identify(
    path: GalleryPath,
    paths: Paths,
    *,
    top: Annotated[int, Option(metavar="K", min=1, help="How many candidates to list.")] = 5,
    fmr: Fmr = 0.01,
    as_json: Json = False,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Say who each capture shows, or that it is a stranger."""
    from hsface.gallery import Gallery, Identification

    gallery = Gallery(path, settings=tuning.settings, options=reading.options)
    scans = scan_each(paths, reading.options)
    captures = [capture.path for found in scans if isinstance(found, list) for capture in found]
    statuses = set()
    with running.workers(len(captures)) as workers:
        answers = gallery.identify_each(captures, workers, top=top, fmr=fmr)
        for given, found in zip(paths, scans, strict=True):
            own: Iterable[Identification] = (
                islice(answers, len(found))
                if isinstance(found, list)
                else [Identification(str(given), "error", error=str(found))]
            )
            for answer in own:
                _show(answer, as_json)
                statuses.add(answer.status)
        next(answers, None)  # ends the batch in good order, so that its workers are not killed
    raise Exit(2 if statuses & _UNUSABLE else 0)


def verify(
    path: GalleryPath,
    name: Annotated[str, Argument(metavar="NAME")],
    capture: Annotated[Path, Argument(metavar="CAPTURE")],
    *,
    fmr: Fmr = 0.01,
    as_json: Json = False,
    tuning: Tuning,
    reading: Reading,
) -> None:
    """Say whether a capture shows this person: exit code 0 if so, else 1."""
    from hsface.gallery import Gallery

    answer = Gallery(path, settings=tuning.settings, options=reading.options).verify(name, capture, fmr=fmr)
    _show(answer, as_json)
    raise Exit(2 if answer.status in _UNUSABLE else 0 if answer.status == "match" else 1)


def list_people(path: GalleryPath, *, as_json: Json = False) -> None:
    """List the people in a gallery, and its method."""
    from hsface.gallery.store import FORMAT_VERSION, Store

    people, recipe = Store(path).people(), Store(path).recipe()
    if as_json:
        made = {key: asdict(recipe)[key] if recipe else None for key in ("method", "settings", "bands")}
        say_json({"people": people, **made, "format_version": FORMAT_VERSION})
        return
    title = f"{path}: {recipe.method}, {recipe.bands}" if recipe else f"{path}: empty"
    settings = " ".join(f"{key}={value}" for key, value in recipe.settings.items()) if recipe else ""
    say_table(
        title,
        ["Name", "Captures"],
        [[name, str(count)] for name, count in people.items()],
        settings and f"Settings: {settings}",
    )


def rename(
    path: GalleryPath,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
) -> None:
    """Give a person another name."""
    from hsface.gallery import Gallery

    Gallery(path).rename(old, new)
    say(f"{path}: {old} is now {new}")


def remove(path: GalleryPath, name: Annotated[str, Argument(metavar="NAME")]) -> None:
    """Erase a person from a gallery."""
    from hsface.gallery import Gallery

    say(f"{path}: erased {name}, with {Gallery(path).remove(name)} capture(s)")


def _show(answer: "Identification", as_json: bool) -> None:
    if answer.error:
        tell(answer.error)
    if as_json:
        say_json(asdict(answer))
    elif answer.error:
        say(f"{answer.path}: {answer.status}")
    else:
        candidates = ", ".join(f"{candidate.name} {candidate.score:.3f}" for candidate in answer.candidates)
        visible = f", {answer.details['visible']:.0%} visible" if "visible" in answer.details else ""
        say(
            f"{answer.path}: {answer.status}{f' {answer.name}' if answer.name else ''}{visible} ({candidates})"
        )
