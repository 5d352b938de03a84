"""From a path to a dataset: finds the captures, and says whom each one shows."""

from dataclasses import replace
from pathlib import Path

from hsface.errors import HsfaceError
from hsface.io.datasets import manifest
from hsface.io.datasets.dataset import Dataset
from hsface.io.datasets.layouts import label_by_layout
from hsface.io.datasets.people import label_by_folders, label_by_level
from hsface.io.datasets.walking import find_captures
from hsface.io.failures import reporting
from hsface.io.names import suffix
from hsface.io.options import ReadOptions


def scan(path: Path | str, options: ReadOptions | None = None) -> Dataset:
    """List the captures at `path`: one capture, a folder tree of them, or a manifest.

    Damaged captures are listed too, so that `read` reports them.

    Raises
    ------
    ReadError
        If the path is missing or holds no capture, or if a folder could be either bands or photographs.
    """
    path, options = Path(path), options or ReadOptions()
    with reporting(path):
        if not path.exists():
            raise HsfaceError("no such file or folder")
        is_manifest = path.is_file() and suffix(path) in manifest.SUFFIXES
        dataset = manifest.read_manifest(path) if is_manifest else _scan_captures(path, options)
        return replace(dataset, has_mosaics=bool(options.mosaic), has_bursts=options.folders == "frames")


def _scan_captures(root: Path, options: ReadOptions) -> Dataset:
    paths, skipped = find_captures(root, options) if root.is_dir() else ([root], [])
    if not paths:
        raise HsfaceError("holds no cubes or photographs" + (f" ({skipped[0]})" if skipped else ""))
    if options.person_level is None:
        dataset = label_by_layout(root, paths) or label_by_folders(root, paths, options)
    else:
        dataset = label_by_level(paths, options.person_level)
    return Dataset(
        dataset.captures, "capture" if paths == [root] else dataset.layout, skipped + dataset.problems
    )
