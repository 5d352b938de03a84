"""The command that makes simulated cubes from photographs."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from hsface.cli.inputs import scan_aloud
from hsface.cli.options import TIME_LIMIT, Overwrite, Running, Seed, TimeLimit
from hsface.cli.output import print_message, print_result
from hsface.errors import HsfaceError, ModelError


def simulate(
    photos: Annotated[Path, Argument(metavar="PHOTOS", help="A photograph, or a dataset of photographs.")],
    out: Annotated[Path, Argument(metavar="OUT", help="The folder for the ENVI cubes.")],
    *,
    band_set: Annotated[
        str, Option(metavar="SET", help="visible, nir, visible+nir, or FIRST:LAST:STEP in nm.")
    ] = "visible",
    mask: Annotated[bool, Option("--mask", help="Cover nose and mouth with cloth.")] = False,
    glasses: Annotated[bool, Option("--glasses", help="Cover the eyes with dark glasses.")] = False,
    picture: Annotated[
        str | None, Option(metavar="KIND", help="Show the camera a print, grey_print or screen of the face.")
    ] = None,
    gallery: Annotated[
        int,
        Option(
            metavar="N",
            min=0,
            help="Put each person's first N, live and unoccluded, in OUT/gallery, and the rest in OUT/probe.",
        ),
    ] = 0,
    noise: Annotated[float, Option(metavar="X", help="Sensor noise, as a multiple of the usual.")] = 1.0,
    motion: Annotated[float, Option(metavar="PIXELS", help="Head motion from band to band.")] = 0.4,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    time_limit: TimeLimit = TIME_LIMIT,
) -> None:
    """Make simulated cubes from photographs, with a model of skin."""
    from hsface.io import ReadOptions, read, write
    from hsface.matching.settings import checked
    from hsface.simulation.pictures import PictureKind
    from hsface.simulation.simulator import Simulator, wavelengths_of

    kind = checked("--picture", picture, PictureKind) if picture else None
    as_asked = Simulator(wavelengths_of(band_set), noise, motion, mask, glasses, seed, kind)
    for_gallery = replace(as_asked, mask=False, glasses=False, picture=None)
    captures = scan_aloud(photos, ReadOptions(folders="photos")).captures
    seen: Counter[str] = Counter()
    written: set[Path] = set()
    with Running(1, time_limit=time_limit).workers(len(captures)) as workers:
        for capture in captures:
            seen[capture.person] += 1
            is_enrolled = seen[capture.person] <= gallery
            part = "gallery" if is_enrolled else "probe" if gallery else ""
            target = out / part / _as_folder_name(capture.person) / f"{capture.path.stem}.hdr"
            if target in written:
                target = target.with_stem(f"{target.stem}-{seen[capture.person]}")
            simulator = for_gallery if is_enrolled else as_asked
            try:
                (photo,) = workers.map(read, [capture.path])
                write(simulator(photo, capture.person), target, overwrite=overwrite)
                written.add(target)
            except ModelError:
                raise
            except HsfaceError as error:
                print_message(error.problem if error.problem.path else error.problem.about(capture.path))
    print_result(f"{out}: {len(written)} simulated cubes")
    raise Exit(2 if len(written) < len(captures) else 0)


def _as_folder_name(person: str) -> str:
    """A manifest may call a person "../x", which must not lead out of the folder."""
    return person.replace("/", "_").replace("\\", "_") if person.strip(".") else "_" * len(person)
