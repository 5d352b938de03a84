"""A one-off and a warm identify beside an earlier release, in one run: without a face network, and with each given.

git worktree add ../hsface-0.3.0 0c02972 && python benchmarks/against_release.py ../hsface-0.3.0 [NETWORK...]
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import show, simulated_cube

import hsface
from hsface.downloads import sample_faces

ROUNDS = 15
WARM = """
import statistics, sys, time, hsface
gallery, times = hsface.Gallery(sys.argv[1]), []
for _ in range(30):
    start = time.perf_counter()
    gallery.identify(sys.argv[2])
    times.append(time.perf_counter() - start)
print(statistics.median(times))
"""


def run(checkout, *arguments):
    """How long Python took with this checkout's hsface, and what it printed."""
    environment = {**os.environ, "PYTHONPATH": str(checkout / "src"), "HF_HUB_OFFLINE": "1"}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start, done.stdout


with tempfile.TemporaryDirectory() as scratch:
    checkouts, folder = (Path(__file__).parents[1], Path(sys.argv[1])), Path(scratch)
    for checkout in checkouts:  # as installing does
        compileall.compile_dir(checkout / "src", quiet=1)
    for person in sorted(path.name for path in sample_faces().iterdir()):
        hsface.write(simulated_cube(person), folder / "cubes" / person / "1.hdr")
    hsface.write(simulated_cube(number=3), probe := folder / "probe.hdr")
    for number, embedder in enumerate(["none", *sys.argv[2:]]):
        galleries = {checkout: folder / f"{number}-{index}" for index, checkout in enumerate(checkouts)}
        one_off, warm = ({checkout: [] for checkout in checkouts} for _ in range(2))
        for checkout, gallery in galleries.items():
            run(checkout, "-m", "hsface", "enroll", gallery, folder / "cubes", "--embedder", embedder)
        for _ in range(ROUNDS):  # in turns, so that both see the same machine
            for checkout, gallery in galleries.items():
                one_off[checkout].append(run(checkout, "-m", "hsface", "identify", gallery, probe)[0])
                warm[checkout].append(float(run(checkout, "-c", WARM, gallery, probe)[1]))
        for what, times in {"One-off identify": one_off, "Warm identify": warm}.items():
            ours, theirs = map(statistics.median, times.values())
            show(f"{what}, network {Path(embedder).name}", ours, checkouts[1].name, theirs)
