"""What a dataset holds, and what is wrong with it."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from hsface.acquisition.bands import Bands
from hsface.errors import ReadError
from hsface.io import Dataset, ReadOptions, read
from hsface.workers import Workers


def survey(dataset: Dataset, options: ReadOptions, workers: Workers) -> dict[str, Any]:
    """Read every capture. The answer is in JSON's types."""
    paths = [capture.path for capture in dataset.captures]
    problems, unreadable = list(dataset.problems), 0
    first_seen: dict[str, Path] = {}
    sizes: Counter[str] = Counter()
    band_sets: Counter[str] = Counter()
    for path, found in zip(paths, workers.map(partial(_look, options), paths), strict=True):
        if isinstance(found, str):
            problems.append(found)
            unreadable += 1
            continue
        digest, size, bands = found
        sizes[size] += 1
        band_sets[bands] += 1
        if first_seen.setdefault(digest, path) != path:
            problems.append(f"{path}: it has the same content as {first_seen[digest]}")
    people = Counter(capture.person for capture in dataset.captures)
    if len(band_sets) > 1:
        problems.append(f"the captures differ in their bands: {'; '.join(band_sets)}")
    if single := [person for person, count in people.items() if count == 1]:
        problems.append(
            f"{len(single)} of {len(people)} people have one capture, so cannot be both enrolled and probed"
        )
    return {
        "layout": dataset.layout,
        "summary": dataset.summary(),
        "people": dict(people),
        "captures": len(paths),
        "unreadable": unreadable,
        "visits": dict(Counter(capture.visit for capture in dataset.captures if capture.visit)),
        "sizes": dict(sizes),
        "bands": dict(band_sets),
        "problems": problems,
    }


def _look(options: ReadOptions, path: Path) -> tuple[str, str, str] | str:
    try:
        cube = read(path, options)
    except ReadError as error:
        return str(error)
    return cube.digest(), "{} x {}".format(*cube.data.shape), str(Bands.of(cube))
