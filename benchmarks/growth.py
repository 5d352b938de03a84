"""How the commands and the station's routes grow, from a usual number of people to ten times as many.

    python benchmarks/growth.py DATA NETWORK [PEOPLE]

Most people have two simulated cubes, made from LFW's photographs in DATA. Writes 2 GB of scratch files.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from common import seconds, show
from service import form, station

import hsface
from hsface.simulation.simulator import Simulator

REPEATS = 9


def command(*arguments):
    """A face that is refused is part of the work, so the exit code may be 2."""
    done = subprocess.run([sys.executable, "-m", "hsface", *map(str, arguments)], capture_output=True)
    assert done.returncode in (0, 2), done.stderr


def simulate(photographs, folder):
    for path in photographs:
        with suppress(hsface.HsfaceError):  # some show several people
            cube = Simulator()(hsface.read(path), path.parent.name)
            hsface.write(cube, folder / path.parent.name / f"{path.stem}.hdr")


def time_commands(cubes, gallery, network):
    options = "--face", "largest", "--embedder", network
    work = {
        "enroll": ("enroll", gallery, cubes, *options),
        "check of the cubes": ("check", cubes, *options[:2]),
        "check of the gallery": ("check", gallery),
        "evaluate": ("evaluate", cubes, *options, "--train", 1),
    }
    return {what: seconds(partial(command, *arguments), 1) for what, arguments in work.items()}


def time_routes(cubes, gallery):
    header = min(cubes.glob("*/*.hdr"))
    files, name = (header, header.with_suffix(".img")), header.parent.name
    requests = {
        "health": None,
        "people": None,
        "names?search=a": None,
        "identify": form(*files),
        "verify": form(*files, name=name),
    }
    # The station would only look up a cube that it already has.
    cube, new_cubes = hsface.read(header), []
    for number in range(REPEATS + 1):
        hsface.write(hsface.Cube(cube.data + number + 1, cube.wavelengths), new := cubes / f"{number}.npz")
        new_cubes.append(form(new, name=name))
    with station(gallery, gallery.parent) as (connect, _), closing(connect()) as client:

        def ask(route):
            status, reply = client.ask(route, new_cubes.pop() if route == "enroll" else requests[route])
            assert status == 200, reply

        return {f"/api/{route}": seconds(partial(ask, route), REPEATS) for route in (*requests, "enroll")}


def main(data, network, n_people=30):
    os.environ["HF_HUB_OFFLINE"] = "1"
    folders = (sorted(folder.iterdir()) for folder in sorted(Path(data, "lfw").iterdir()) if folder.is_dir())
    pairs, times = [paths for paths in folders if len(paths) == 2], []
    for size in (int(n_people), 10 * int(n_people)):
        with tempfile.TemporaryDirectory() as scratch:
            cubes, gallery = Path(scratch, "cubes"), Path(scratch, "gallery")
            simulate([path for pair in pairs[:size] for path in pair], cubes)
            times.append(time_commands(cubes, gallery, network) | time_routes(cubes, gallery))
    for what, usual in times[0].items():
        show(f"{what}, {10 * int(n_people)} people", times[1][what], f"{n_people} people", usual)


if __name__ == "__main__":
    main(*sys.argv[1:])
