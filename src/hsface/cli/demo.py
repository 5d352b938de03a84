"""The demonstration."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from hsface import methods
from hsface.cli.options import Running
from hsface.cli.output import print_message, print_result, print_table
from hsface.errors import HsfaceError

_MARKER = ".hsface-demo"
_COVERS: dict[str, dict[str, Any]] = {
    "open": {},
    "mask": {"mask": True},
    "mask-and-glasses": {"mask": True, "glasses": True},
}
_COMPARED = ("fusion", "mnf-hog-crc", "hyperfea", "fsbemd")
_ENROLLED = 2
_STRANGERS = 2
_NOTE = (
    "The faces are real (ORL, Olivetti Research Laboratory), but their spectra and covers are simulated. "
    "These figures say nothing about your camera."
)


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where its files go.")] = Path("hsface-demo"),
) -> None:
    """Enrol sample faces, identify them, and compare the methods."""
    from hsface.evaluation.protocols import Protocol
    from hsface.evaluation.run import Bench, gather
    from hsface.gallery import Gallery
    from hsface.io import ReadOptions, scan
    from hsface.report.bench import write_report

    _make_cubes(out)
    enrolled, probes, strangers = (scan(out / part).captures for part in ("enrol", "probe", "stranger"))
    (out / "demo.gallery").unlink(missing_ok=True)
    gallery = Gallery(out / "demo.gallery")
    print_message(f"Enrolling {len(enrolled)} cubes, and identifying {len(probes + strangers)} others ...")
    gallery.enroll(out / "enrol")
    rows = []
    with Running().workers(len(probes + strangers)) as workers:
        answers = gallery.identify_each([capture.path for capture in probes + strangers], workers)
        for capture, answer in zip(probes + strangers, answers, strict=True):
            truth = capture.person if capture in probes else "a stranger"
            visible = f"{answer.details['visible']:.0%}" if answer.details else ""
            nearest = answer.candidates[0].name if answer.candidates else ""
            rows.append(
                [
                    str(capture.path.relative_to(out)),
                    truth,
                    visible,
                    nearest,
                    f"{answer.status} {answer.name or ''}",
                ]
            )
    print_table(
        "Simulated cubes against a gallery of open faces",
        ["Capture", "Truth", "Visible", "Nearest", "Answer"],
        rows,
    )

    print_message("Comparing the default method with the three papers ...")
    captures = gather(enrolled, probes, strangers)
    with Running().workers(len(captures)) as workers:
        bench = Bench(captures, Protocol("roles"), ReadOptions(), workers)
        results = bench.run_all([methods.create(name) for name in _COMPARED])
    print_table(
        "On the same simulated cubes",
        ["Method", "Rank-1"],
        [[r.method.name, f"{r.rank1[0]:.0%}"] for r in results],
    )
    command = [
        "hsface",
        "evaluate",
        str(out / "enrol"),
        "--probes",
        str(out / "probe"),
        "--strangers",
        str(out / "stranger"),
    ]
    command += [f"--method={name}" for name in _COMPARED]
    print_result(_NOTE)
    print_result(f"Report: {write_report(results, out / 'report', command=shlex.join(command), note=_NOTE)}")
    print_result()
    print_result("On your own files, with a folder for each person:")
    print_result("  hsface enroll people.gallery captures/")
    print_result("  hsface identify people.gallery new.hdr")
    print_result("  hsface evaluate captures/ --report report/")
    print_result("  hsface inspect new.hdr --out new.html")


def _make_cubes(out: Path) -> None:
    from hsface.downloads import sample_faces
    from hsface.io import read, scan, write
    from hsface.simulation.simulator import Simulator

    if not (out / _MARKER).exists() and any(
        (out / part).exists() for part in ("enrol", "probe", "stranger", "report", "demo.gallery")
    ):
        raise HsfaceError(
            f"{out}: it holds files that the demo would replace: choose another folder with --out"
        )
    samples = sample_faces()
    people = list(dict.fromkeys(capture.person for capture in scan(samples).captures))
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    print_message("Simulating cubes from the sample photographs ...")
    for rank, person in enumerate(people):
        cover = list(_COVERS)[1 + rank % 2]
        probes = [(_ENROLLED + 1, "open"), (_ENROLLED + 2, cover)]
        if rank < len(people) - _STRANGERS:
            plan = [("enrol", n + 1, "open") for n in range(_ENROLLED)] + [
                ("probe", *probe) for probe in probes
            ]
        else:
            plan = [("stranger", *probe) for probe in probes]
        for part, number, cover in plan:
            cube = Simulator(**_COVERS[cover])(read(samples / person / f"{number}.pgm"), person)
            write(cube, out / part / person / f"{number}-{cover}.hdr", overwrite=True)
