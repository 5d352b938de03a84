"""From the paths on a command line to captures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hsface.cli.output import tell
from hsface.errors import ReadError

if TYPE_CHECKING:
    from hsface.io import Capture, Dataset, ReadOptions


def scan_aloud(path: Path, options: "ReadOptions") -> "Dataset":
    """Scan a path, and say what was taken and what was left out, so that no guess is silent."""
    from hsface.io import scan

    dataset = scan(path, options)
    if dataset.layout != "capture" or path.is_dir():
        tell(f"{path}: {dataset.summary()}")
    for problem in dataset.problems:
        tell(problem)
    return dataset


def scan_all(paths: Sequence[Path], options: "ReadOptions") -> tuple[list["Capture"], dict[str, str]]:
    """The captures under the paths, and the error of each path that has none, which is told too."""
    captures, errors = [], {}
    for path in paths:
        try:
            dataset = scan_aloud(path, options)
            captures += dataset.captures
        except ReadError as error:
            tell(str(error))
            errors[str(path)] = str(error)
    return captures, errors
