"""The commands that describe, show and convert files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from hsface.cli.hints import with_hints
from hsface.cli.inputs import read_in_time
from hsface.cli.options import TIME_LIMIT, Face, Json, Overwrite, Reading, Running, TimeLimit, face_choice
from hsface.cli.output import print_json, print_message, print_result
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.cube import Cube


def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A capture or a dataset.")],
    *,
    as_json: Json = False,
    reading: Reading,
    running: Running,
) -> None:
    """Say what a capture or a dataset holds, and what is wrong with it."""
    from hsface.evaluation.survey import survey
    from hsface.io import scan

    dataset = scan(path, reading.options)
    if len(dataset.captures) == 1 and dataset.layout != "manifest":
        for problem in dataset.problems:
            print_message(problem)
        capture = dataset.captures[0].path
        _print_cube(capture, read_in_time(capture, reading.options, running.time_limit), as_json)
        return
    with running.workers(len(dataset.captures)) as workers:
        found = survey(dataset, reading.options, workers)
    if as_json:
        print_json({"path": str(path), **found})
    else:
        _print_dataset(path, found)
    raise Exit(2 if found["unreadable"] else 0)


def _print_dataset(path: Path, found: dict[str, Any]) -> None:
    print_result(f"{path}: {found['summary']}, layout {found['layout']}")
    print_result(f"Captures a person: {min(found['people'].values())} to {max(found['people'].values())}")
    for key in ("visits", "sizes", "bands"):
        if counts := ", ".join(f"{kind}: {count}" for kind, count in found[key].items()):
            print_result(f"{key.capitalize()}: {counts}")
    print_result(f"Problems: {len(found['problems']) or 'none'}")
    for problem in found["problems"]:
        print_result(f"  {with_hints(problem)}")


def _print_cube(path: Path, cube: "Cube", as_json: bool) -> None:
    from hsface.acquisition.bands import Bands

    bands, bad = Bands.of(cube), [index + 1 for index in cube.bad_bands]
    if as_json:
        record = {"shape": cube.data.shape, "wavelengths": bands.wavelengths, "dtype": cube.data.dtype.name}
        print_json({"path": str(path), **record, "bad_bands": bad})
    else:
        marked = f", bad bands {', '.join(map(str, bad))}" if bad else ""
        n_rows, n_cols, _ = cube.data.shape
        print_result(f"{path}: {n_rows} x {n_cols} pixels, {bands}, {cube.data.dtype.name}{marked}")


def inspect(
    capture: Annotated[Path, Argument(metavar="CAPTURE")],
    *,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")],
    face: Face = None,
    overwrite: Overwrite = False,
    time_limit: TimeLimit = TIME_LIMIT,
    reading: Reading,
) -> None:
    """Write an HTML page that shows a capture as the methods see it."""
    from hsface.files import check_targets
    from hsface.report.capture import write_inspection

    if out.suffix.lower() not in (".html", ".htm"):
        raise HsfaceError(f"{out}: --out takes a name that ends in .html")
    check_targets([out], overwrite=overwrite)
    choice, cube = face_choice(face), read_in_time(capture, reading.options, time_limit)
    if problem := write_inspection(cube, capture.resolve().name, out, choice, overwrite=overwrite):
        print_message(problem.about(capture))
    print_result(str(out))


def convert(
    source: Annotated[Path, Argument(metavar="IN")],
    target: Annotated[
        Path, Argument(metavar="OUT", help="Its ending gives the format: .hdr, .tif, .npy or .npz.")
    ],
    *,
    overwrite: Overwrite = False,
    time_limit: TimeLimit = TIME_LIMIT,
    reading: Reading,
) -> None:
    """Write a capture as ENVI, TIFF or NumPy."""
    from hsface.io import write

    cube = read_in_time(source, reading.options, time_limit)
    write(cube, target, overwrite=overwrite)
    if target.suffix.lower() == ".npy" and cube.wavelengths is not None:
        print_message(f"{target}: .npy holds no wavelengths, unlike .npz")
    print_result(str(target))
