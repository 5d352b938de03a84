"""From the paths on a command line to captures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hsface.cli.options import Running
from hsface.cli.output import print_message
from hsface.errors import ReadError, WorkerError

if TYPE_CHECKING:
    from hsface.cube import Cube
    from hsface.io import Dataset, ReadOptions


def scan_aloud(path: Path, options: "ReadOptions", *, names_count: bool = True) -> "Dataset":
    """Scan a path, and print what was taken and left out. With `names_count`, also whose person is in doubt."""
    from hsface.io import scan
    from hsface.pipeline.captures import announced

    dataset = scan(path, options)
    if dataset.layout != "capture" or path.is_dir():
        print_message(f"{path}: {dataset.summary()}")
    return announced(dataset, names_count=names_count)


def scan_each(
    paths: Sequence[Path], options: "ReadOptions", *, names_count: bool = False
) -> list["Dataset | ReadError"]:
    """For each path, its captures, or why it has none."""
    found: list[Dataset | ReadError] = []
    for path in paths:
        try:
            found.append(scan_aloud(path, options, names_count=names_count))
        except ReadError as error:
            found.append(error)
    return found


def read_in_time(path: Path, options: "ReadOptions", time_limit: int) -> "Cube":
    """Read in a worker, since a damaged file can hang or crash its decoder."""
    from hsface.pipeline.reading import Reader

    try:
        with Running(time_limit=time_limit).workers(1) as workers:
            (capture,) = workers.map(Reader(options), [path])
    except WorkerError as error:
        raise error.about(path) from None
    return capture.cube
