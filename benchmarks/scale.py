"""How fusion without a network grows with cores, captures and repeats. Writes 2.5 GB of scratch files."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import seconds, show, simulated_cube, use_one_core

import hsface
from hsface.downloads import sample_faces
from hsface.gallery.store import Store

os.environ["HF_HUB_OFFLINE"] = "1"

# Runs a command, and prints the peak memory of the largest process that it started.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*arguments):
    """The command's peak memory in MB."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "hsface", *map(str, arguments)]
    return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1000


def write_cubes(folder, count):
    """Variations on the sample faces, in two folders of a tenth and of the rest."""
    sources = [(path.name, number) for path in sorted(sample_faces().iterdir()) for number in range(1, 11)][
        :100
    ]
    for index, (person, number) in enumerate(sources):
        cube = simulated_cube(person, number)
        for copy in range(count // 100):
            path = folder / ("rest" if copy else "tenth") / f"{person}-{copy}" / f"{index}.hdr"
            hsface.write(hsface.Cube(cube.data + copy, cube.wavelengths), path)


def grow(source, target, count):
    """A gallery of `count` captures, two a person. Its templates are real ones, disturbed."""
    contents, store, rng = Store(source).contents(), Store(target), np.random.default_rng(0)
    for index in range(count):
        row = contents.rows[index % len(contents.rows)]
        template = {key: values[index % len(values)] for key, values in contents.templates.items()}
        template["blocks"] = template["blocks"] + rng.integers(0, 8, template["blocks"].shape, np.uint8)
        changes = {"id": 0, "person": f"person {index // 2}", "digest": f"{index:064x}"[::-1]}
        portrait = Store(source).portrait(row.id)
        store.add(contents.recipe, row._replace(template=contents.recipe.pack(template), **changes), portrait)


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    write_cubes(Path("cubes"), 1000)
    peaks = {}
    one, two = (
        seconds(lambda j=j: peaks.update({j: run("enroll", f"{j}.gallery", "cubes", "--jobs", j)}), 1)
        for j in (1, 2)
    )
    show("Enrolling 1,000 cubes on two cores", two, "on one", one)
    hundred = run("enroll", "100.gallery", "cubes/tenth", "--jobs", 1)
    print(f"Peak memory, one job: {hundred:.0f} MB for 100 cubes, {peaks[1]:.0f} MB for 1,000")

    once, tenfold = (
        seconds(lambda r=r: run("evaluate", "cubes/tenth", "--train", 5, "--repeats", r), 3) for r in (1, 10)
    )
    show("Evaluating with ten repeats", tenfold, "with one", once)

    grow(Path("100.gallery"), Path("10000.gallery"), 10_000)
    hsface.write(probe := simulated_cube("s40", 1), "probe.hdr")
    small, large = (seconds(lambda n=n: run("identify", f"{n}.gallery", "probe.hdr")) for n in (100, 10_000))
    show("One-off identify among 10,000 captures", large, "among 100", small)
    small, large = (
        seconds(lambda n=n: run("enroll", f"{n}.gallery", "probe.hdr", "--name", "new"), 1)
        for n in (100, 10_000)
    )
    show("Adding a person to 10,000 captures", large, "to 100", small)

    use_one_core()
    method, gallery = hsface.Fusion(embedder=None), hsface.Gallery("10000.gallery")
    extracting = seconds(lambda: method.extract(probe), 20)
    show(
        "Matching among 10,000 captures",
        seconds(lambda: gallery.identify(probe), 20) - extracting,
        "extracting",
        extracting,
    )
