"""What a dataset holds, and what is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hsface.acquisition.bands import Bands
from hsface.errors import Problem, ReadError
from hsface.io import Capture, Dataset, ReadOptions
from hsface.pipeline.copies import Signature, originals, signature
from hsface.pipeline.reading import Reader, Source, label_of
from hsface.pipeline.workers import Workers


class Look(NamedTuple):
    """What can be said of a capture without looking for a face in it."""

    digest: str
    signature: Signature
    size: str
    bands: str


def survey(dataset: Dataset, options: ReadOptions, workers: Workers) -> dict[str, Any]:
    """Read every capture. The answer is in JSON's types."""
    captures = dataset.captures
    looks = look_at_all(captures, Reader(options), workers)
    readable = [look for look in looks if isinstance(look, Look)]
    copies = originals(
        [look.signature if isinstance(look, Look) else None for look in looks],
        [(capture.person, capture.role == "attack") for capture in captures],
    )
    problems: list[str] = list(dataset.problems)
    first_seen: dict[str, Path] = {}
    for index, (path, look) in enumerate(zip((capture.path for capture in captures), looks, strict=True)):
        if isinstance(look, Problem):
            problems.append(look)
        elif first_seen.setdefault(look.digest, path) != path:
            problems.append(Problem(f"it has the same content as {first_seen[look.digest]}", "copy", path))
        elif index in copies:
            original = captures[copies[index]].path
            problems.append(Problem(f"it is a copy of {original}, saved another way", "copy", path))
    people, bands = Counter(capture.person for capture in captures), Counter(look.bands for look in readable)
    if len(bands) > 1:
        problems.append(f"the captures differ in their bands: {'; '.join(bands)}")
    if n_single := list(people.values()).count(1):
        problems.append(
            f"{n_single} of {len(people)} people have one capture, so cannot be both enrolled and probed"
        )
    return {
        "layout": dataset.layout,
        "summary": dataset.summary(),
        "people": dict(people),
        "captures": len(captures),
        "unreadable": len(captures) - len(readable),
        "visits": dict(Counter(capture.visit for capture in captures if capture.visit)),
        "sizes": dict(Counter(look.size for look in readable)),
        "bands": dict(bands),
        "problems": problems,
    }


def look_at_all(captures: Sequence[Capture], reader: Reader, workers: Workers) -> list[Look | Problem]:
    task, sources = partial(_look_at, reader), [capture.source for capture in captures]
    return list(workers.map(task, sources, lambda source, error: error.problem.about(label_of(source))))


def _look_at(reader: Reader, source: Source) -> Look | Problem:
    try:
        cube = reader(source).cube
    except ReadError as error:
        return error.problem
    return Look(cube.digest(), signature(cube), "{} x {}".format(*cube.data.shape), str(Bands.of(cube)))
