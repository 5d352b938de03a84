"""The `demo` command, on cubes that it simulates from the sample photographs."""

import shlex
import time
from collections.abc import Iterator
from itertools import chain, cycle
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hsface import methods
from hsface.cli.options import Running
from hsface.cli.output import print_message, print_result, print_table
from hsface.cli.serve import PORT, Port, Serving, run_station
from hsface.errors import HsfaceError

if TYPE_CHECKING:
    from hsface.gallery import Gallery
    from hsface.io import Capture
    from hsface.pipeline.camera import OnSight
    from hsface.pipeline.frames import TimedFrame
    from hsface.station.context import Sample

_MARKER = ".hsface-demo"
# How a face is shown to the simulated camera, by the word in the file's name.
_LOOKS: dict[str, dict[str, Any]] = {
    "open": {},
    "mask": {"mask": True},
    "mask-and-glasses": {"mask": True, "glasses": True},
    "print": {"picture": "print"},
}
_COMPARED = ("fusion", "mnf-hog-crc", "hyperfea", "fsbemd")
_PARTS = ("enrol", "probe", "stranger", "print")
_ENROLLED = 2  # captures of each person
_STRANGERS = 2  # people
# The print is of the same photograph as the open face, so only its spectra give it away.
_SAMPLES = {
    "An open face": "probe/*/*-open.hdr",
    "Masked": "probe/*/*-mask.hdr",
    "A stranger": "stranger/*/*-open.hdr",
    "A print": "print/*/*.hdr",
}
_THUMBNAIL_SIDE = 128
_FRAMES_A_SECOND, _FRAMES_A_VISIT, _FRAMES_BETWEEN_VISITS = 8, 32, 20
_NOTE = (
    "The faces are real (ORL, Olivetti Research Laboratory), but their spectra, occlusions and print are "
    "simulated. These figures say nothing about your camera."
)
_NEXT_STEPS = """
On your own files, with a folder for each person:
  hsface enroll people.gallery captures/
  hsface identify people.gallery new.hdr
  hsface evaluate captures/ --report report/
  hsface inspect new.hdr --out new.html
  hsface serve people.gallery"""


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where its files go.")] = Path("hsface-demo"),
    serve: Annotated[bool, Option("--serve", help="Open the web page on the sample faces instead.")] = False,
    port: Port = PORT,
) -> None:
    """Enrol sample faces, identify them, and compare the methods."""
    from hsface.gallery import Gallery
    from hsface.io import scan

    _make_cubes(out)
    enrolled, probes, strangers, prints = (scan(out / part).captures for part in _PARTS)
    gallery = Gallery(out / "demo.gallery")  # it keeps anyone whom the user has enrolled on the page
    print_message(f"Enrolling {len(enrolled)} cubes ...")
    with Running().workers(len(enrolled)) as workers:
        for result in gallery.enroll_each([(capture.path, capture.person) for capture in enrolled], workers):
            if result.error:
                print_message(result.error)
    if serve:
        _serve(gallery, out, port)
        return
    truths = {capture.path: capture.person for capture in probes}
    truths |= {capture.path: "a stranger" for capture in strangers}
    truths |= {capture.path: "a print" for capture in prints}
    _identify(gallery, truths, out)
    _compare_methods(enrolled, probes, strangers, out)
    for line in _NEXT_STEPS.splitlines():
        print_result(line)


def _identify(gallery: "Gallery", truths: dict[Path, str], out: Path) -> None:
    print_message(f"Identifying {len(truths)} others ...")
    rows = []
    with Running().workers(len(truths)) as workers:
        for path, answer in zip(truths, gallery.identify_each(list(truths), workers), strict=True):
            visible = f"{answer.details['visible']:.0%}" if answer.details else ""
            nearest = answer.candidates[0].name if answer.candidates else ""
            verdict = f"{answer.status} {answer.name or ''}"
            rows.append([str(path.relative_to(out)), truths[path], visible, nearest, verdict])
    header = ["Capture", "Truth", "Visible", "Nearest", "Answer"]
    print_table("Simulated cubes against a gallery of open faces", header, rows)


def _compare_methods(
    enrolled: list["Capture"], probes: list["Capture"], strangers: list["Capture"], out: Path
) -> None:
    from hsface.evaluation.inputs import gather
    from hsface.evaluation.protocols import Protocol
    from hsface.evaluation.run import Bench
    from hsface.io import ReadOptions
    from hsface.report.bench import write_report

    print_message("Comparing the default method with the three papers ...")
    captures = gather(enrolled, probes, strangers)
    with Running().workers(len(captures)) as workers:
        bench = Bench(captures, Protocol("roles"), ReadOptions(), workers)
        results = bench.run_all([methods.create(name) for name in _COMPARED])
    rows = [[result.method.name, f"{result.rank1[0]:.0%}"] for result in results]
    print_table("On the same simulated cubes", ["Method", "Rank-1"], rows)
    command = ["hsface", "evaluate", str(out / "enrol")]
    command += ["--probes", str(out / "probe"), "--strangers", str(out / "stranger")]
    command += [f"--method={name}" for name in _COMPARED]
    print_result(_NOTE)
    print_result(f"Report: {write_report(results, out / 'report', command=shlex.join(command), note=_NOTE)}")


def _serve(gallery: "Gallery", out: Path, port: int) -> None:
    print_result(_NOTE)
    (out / "camera").mkdir(exist_ok=True)
    print_result(f"Live shows simulated visitors, and whatever is saved in {out / 'camera'}.")
    camera = _SimulatedCamera([min(out.glob(pattern)) for pattern in _SAMPLES.values()])
    run_station(gallery, Serving(port=port, watch=out / "camera"), _samples(out), camera, open_browser=True)


class _SimulatedCamera:
    """A camera in front of which the people of these captures take turns."""

    label, is_video = "a simulated camera", False

    def __init__(self, captures: list[Path]) -> None:
        self._captures = captures

    def frames(self, on_sight: "OnSight", stop: Event) -> Iterator["TimedFrame"]:
        from hsface.io import read
        from hsface.pipeline.frames import TimedFrame
        from hsface.simulation.stream import swaying

        on_sight(None)
        for cube in cycle(map(read, self._captures)):
            # A new seed each time, since the station ignores frames that it has seen before.
            visit = swaying(cube, _FRAMES_A_VISIT, seed=time.time_ns())
            for frame in chain(visit, [None] * _FRAMES_BETWEEN_VISITS):
                if stop.wait(1 / _FRAMES_A_SECOND):
                    return
                yield TimedFrame(frame, time.monotonic())


def _samples(out: Path) -> list["Sample"]:
    """The captures that the page offers to try."""
    from hsface.imaging.colour import render
    from hsface.io import read
    from hsface.station.context import Sample
    from hsface.station.views import jpeg_data_uri

    samples = []
    for label, pattern in _SAMPLES.items():
        header = min(out.glob(pattern))
        cube = read(header)
        thumbnail = jpeg_data_uri(render(cube.stack, cube.wavelengths), _THUMBNAIL_SIDE)
        samples.append(Sample(label, sorted(header.parent.glob(f"{header.stem}.*")), thumbnail))
    return samples


def _make_cubes(out: Path) -> None:
    from hsface.downloads import sample_faces
    from hsface.io import read, scan, write
    from hsface.simulation.simulator import Simulator

    is_taken = any((out / name).exists() for name in (*_PARTS, "report", "demo.gallery"))
    if is_taken and not (out / _MARKER).exists():
        raise HsfaceError(
            "it holds files that the demo would replace: choose another folder with --out", path=out
        )
    samples = sample_faces()
    people = list(dict.fromkeys(capture.person for capture in scan(samples).captures))
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()

    def make(part: str, person: str, number: int, look: str) -> None:
        cube = Simulator(**_LOOKS[look])(read(samples / person / f"{number}.pgm"), person)
        write(cube, out / part / person / f"{number}-{look}.hdr", overwrite=True)

    print_message("Simulating cubes from the sample photographs ...")
    known = people[:-_STRANGERS]
    for person, occlusion in zip(people, cycle(["mask", "mask-and-glasses"])):
        if person in known:
            for number in range(1, _ENROLLED + 1):
                make("enrol", person, number, "open")
        part = "probe" if person in known else "stranger"
        make(part, person, _ENROLLED + 1, "open")
        make(part, person, _ENROLLED + 2, occlusion)
    make("print", min(known), _ENROLLED + 1, "print")
