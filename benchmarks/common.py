"""What the benchmarks share: one core, a stopwatch, and test captures."""

import os
import statistics
import time

import cv2
from threadpoolctl import threadpool_limits

import hsface
from hsface.downloads import sample_faces
from hsface.simulation.simulator import Simulator


def use_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    threadpool_limits(1)
    cv2.setNumThreads(1)


def seconds(work, repeats=5):
    """The median time, after one call that warms caches and compiles. A slow peer is called just once."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[-repeats:])


def photograph(person="s5", number=1):
    return hsface.read(sample_faces() / person / f"{number}.pgm")


def simulated_cube(person="s5", number=1, **camera):
    return Simulator(**camera)(photograph(person, number), person)


def show(what, ours, peer_name, peer):
    ratio = f"{peer / ours:,.1f} times faster" if 2 * ours < peer else f"{ours / peer:.2f} times as long"
    print(f"{what}: {1000 * ours:,.0f} ms; {peer_name}: {1000 * peer:,.0f} ms; {ratio}", flush=True)


def peak_megabytes():
    """This process's own peak, which unlike ru_maxrss does not start from its parent's."""
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000
