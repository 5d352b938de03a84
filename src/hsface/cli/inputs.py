"""From the paths on a command line to captures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hsface.cli.output import print_message
from hsface.errors import ReadError

if TYPE_CHECKING:
    from hsface.io import Capture, Dataset, ReadOptions


def scan_aloud(path: Path, options: "ReadOptions") -> "Dataset":
    """Scan a path, and say what was taken and what was left out, so that no guess is silent."""
    from hsface.io import scan

    dataset = scan(path, options)
    if dataset.layout != "capture" or path.is_dir():
        print_message(f"{path}: {dataset.summary()}")
    for problem in dataset.problems:
        print_message(problem)
    return dataset


def scan_each(paths: Sequence[Path], options: "ReadOptions") -> list[list["Capture"] | ReadError]:
    """For each path, its captures, or why it has none."""
    found: list[list[Capture] | ReadError] = []
    for path in paths:
        try:
            found.append(scan_aloud(path, options).captures)
        except ReadError as error:
            found.append(error)
    return found
