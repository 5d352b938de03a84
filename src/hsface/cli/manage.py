"""The commands that show and correct what a gallery holds."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from hsface.cli.options import GalleryPath, Json, Log, Overwrite, Reading, Running, TemplatesOnly, Tuning
from hsface.cli.output import print_json, print_message, print_result, print_table
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.gallery import EnrolledCapture, Gallery

Name = Annotated[str, Argument(metavar="NAME")]


def list_gallery(
    path: GalleryPath,
    name: Annotated[str | None, Argument(metavar="[NAME]")] = None,
    *,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.zip", help="Write all that is held on NAME, for a data-protection request."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """List the people in a gallery and its method, or one person's captures."""
    from hsface.gallery import Gallery

    gallery = Gallery(path)
    if out:
        if name is None:
            raise HsfaceError("--out goes with a NAME")
        gallery.export_person(name, out, overwrite=overwrite)
        print_result(f"{out}: all that {path} and its logs hold on {name}")
    elif name is None:
        _list_people(gallery, as_json)
    else:
        _list_captures(path, gallery.captures(name), as_json)


def _list_people(gallery: "Gallery", as_json: bool) -> None:
    from hsface.acquisition.bands import Bands
    from hsface.gallery.names import sort_key

    people, about = gallery.people, gallery.description
    if as_json:
        print_json({"people": people, **about})
        return
    title = f"{about['method']}, {Bands(**about['bands'])}" if about["method"] else "empty"
    rows = [[person, str(people[person])] for person in sorted(people, key=sort_key)]
    print_table(f"{gallery.path}: {title}", ["Name", "Captures"], rows)
    if about["settings"]:
        settings = {**about["settings"], **({"face": "cropped"} if about["cropped"] else {})}
        pairs = (f"{key}={'none' if value is None else value}" for key, value in settings.items())
        print_result(f"Settings: {' '.join(pairs)}")
    if calibration := about["calibration"]:
        print_result("Calibrated for a rate of {fmr:g}, on {captures} captures".format(**calibration))
    if of_skin := about["skin_calibration"]:
        print_result("Skin check calibrated on {live} live captures and {attacks} attacks".format(**of_skin))


def _list_captures(path: Path, captures: list["EnrolledCapture"], as_json: bool) -> None:
    if as_json:
        for capture in captures:
            print_json(asdict(capture))
        return
    rows = []
    for one in captures:
        quality = (one.quality.verdict if one.quality else "-") + (", forced" if one.forced else "")
        rows.append([str(one.id), one.enrolled or "-", quality, one.source or "-"])
    print_table(f"{path}: {captures[0].person}", ["Id", "Enrolled", "Quality", "Source"], rows)


def _logged_gallery(path: Path, log: Path | None) -> "Gallery":
    from hsface.gallery import Gallery

    (gallery := Gallery(path)).log_to(log)
    return gallery


def rename(
    path: GalleryPath,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    *,
    merge: Annotated[bool, Option("--merge", help="NEW may be enrolled, and gets OLD's captures.")] = False,
    log: Log = None,
) -> None:
    """Give a person another name, or merge two people."""
    _logged_gallery(path, log).rename(old, new, merge=merge)
    print_result(f"{path}: {old} is now {new}")


def move(
    path: GalleryPath,
    capture: Annotated[int, Argument(metavar="ID", help="As hsface list GALLERY NAME shows it.")],
    *,
    to: Annotated[str, Option(metavar="NAME", help="The person that it shows, who may be new.")],
    log: Log = None,
) -> None:
    """File one capture under another name."""
    _logged_gallery(path, log).move(capture, to)
    print_result(f"{path}: capture {capture} is now of {to}")


def remove(
    path: GalleryPath,
    name: Name,
    *,
    capture: Annotated[int | None, Option(metavar="ID", help="Erase only this capture.")] = None,
    log: Log = None,
) -> None:
    """Erase a person, or one of their captures, from a gallery and its logs."""
    count = _logged_gallery(path, log).remove(name, capture)
    erased = f"{name}, with {count} capture(s)" if capture is None else f"capture {capture} of {name}"
    print_result(f"{path}: erased {erased}")


def rebuild(
    path: GalleryPath,
    new: Annotated[Path, Argument(metavar="NEW", help="The gallery to write. It must not exist.")],
    *,
    method: Annotated[str | None, Option(metavar="M", help="The gallery's own, if not given.")] = None,
    sources: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Look here for the captures, by their content. Repeatable."),
    ] = None,
    templates_only: TemplatesOnly = False,
    tuning: Tuning,
    reading: Reading,
    running: Running,
) -> None:
    """Write a new gallery with another method, network or settings. The old one is not touched."""
    from hsface.gallery import Gallery

    gallery = Gallery(path, options=reading.options)
    with running.workers(None if sources else sum(gallery.people.values())) as workers:
        outcomes = gallery.rebuild(
            new,
            method,
            settings=tuning.settings,
            sources=sources or (),
            workers=workers,
            templates_only=templates_only,
        )
    for outcome in outcomes:
        if outcome.error:
            print_message(f"capture {outcome.id} of {outcome.person} was not carried over: {outcome.error}")
    if gone := sorted(set(gallery.people) - {outcome.person for outcome in outcomes if outcome.made_from}):
        print_message(f"{new}: nothing is left of {', '.join(gone)}")
    if gallery.calibration or gallery.description["skin_calibration"]:
        print_message(f"{new}: the calibration is not carried over: run hsface calibrate again")
    _say_keys(new)
    counts = Counter(outcome.made_from for outcome in outcomes)
    made = ", ".join(
        f"{counts[kind]} from {kind}s" for kind in ("source", "template", "portrait") if counts[kind]
    )
    print_result(f"{new}: {made}, {counts[None]} not carried over")
    raise Exit(2 if counts[None] else 0)


def backup(
    path: GalleryPath,
    copy: Annotated[Path, Argument(metavar="COPY", help="The file to write.")],
    *,
    overwrite: Overwrite = False,
) -> None:
    """Copy a gallery and check the copy. It is safe while others use or change the gallery."""
    from hsface.gallery import Gallery

    print_result(f"{copy}: {Gallery(path).backup(copy, overwrite=overwrite)} captures, checked")
    _say_keys(copy)


def _say_keys(gallery: Path) -> None:
    from hsface.gallery.sidecars import keys_file

    if (keys := keys_file(gallery)).exists():
        print_message(f"{gallery}: its named keys are in {keys}. Keep the two together")
