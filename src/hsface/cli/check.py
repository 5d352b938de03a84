"""The command that judges captures, or a gallery."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from hsface.cli.hints import with_hints
from hsface.cli.inputs import scan_each
from hsface.cli.options import GalleryMethod, Json, Reading, Running, Tuning, face_choice
from hsface.cli.output import print_json, print_result, progress_bar
from hsface.errors import ReadError


def check(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Captures, folder trees of them, or a gallery.")
    ],
    *,
    method: GalleryMethod = None,
    as_json: Json = False,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Judge the quality of captures, or look for mistakes in a gallery."""
    from hsface.gallery.store import is_gallery

    galleries = [path for path in paths if path.is_file() and is_gallery(path)]
    of_galleries = [_check_gallery(path, method, tuning) for path in galleries]
    of_captures = _check_captures([path for path in paths if path not in galleries], tuning, reading, running)
    verdicts = set()
    for record in chain(of_galleries, of_captures):
        verdicts.add(record["verdict"])
        if as_json:
            print_json(record)
            continue
        print_result(f"{record['path']}: {record['verdict']}")
        for reason in record["reasons"]:
            print_result(f"  {with_hints(reason)}")
    raise Exit(2 if "unusable" in verdicts else 0)


def _check_captures(
    paths: list[Path], tuning: Tuning, reading: Reading, running: Running
) -> Iterator[dict[str, Any]]:
    from hsface.pipeline.reading import Reader
    from hsface.pipeline.verdict import check_capture, unusable

    task, captures = partial(check_capture, Reader(reading.options), face_choice(tuning.face)), []
    for path, found in zip(paths, scan_each(paths, reading.options), strict=True):
        if isinstance(found, ReadError):
            yield unusable(str(path), found)
        else:
            captures += [capture.path for capture in found.captures]
    with running.workers(len(captures)) as workers:
        yield from workers.map(task, captures, unusable)


def _check_gallery(path: Path, method: str | None, tuning: Tuning) -> dict[str, Any]:
    """A gallery is weak if anything in it needs a look."""
    from hsface.gallery import Gallery

    gallery = Gallery(path, method, settings=tuning.settings)
    captures = gallery.captures()
    with progress_bar(len(captures)) as advance:
        findings = gallery.check(advance)
    reasons: list[str] = [finding.reason for finding in findings]
    reasons += [
        f"capture {capture.id} of {capture.person!r} is {quality.verdict}: {'; '.join(quality.reasons)}"
        for capture in captures
        if (quality := capture.quality) and quality.verdict != "good"
    ]
    verdict = "weak" if reasons else "good"
    if warning := gallery.skin_warning:  # not in the verdict, since a gallery may only ever meet photographs
        reasons.append(warning)
    return {"path": str(path), "verdict": verdict, "reasons": reasons, "findings": [*map(asdict, findings)]}
