"""Registered, aligned face cubes with a manifest, for a data loader."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hsface.errors import HsfaceError, ModelError, Problem
from hsface.face import arcface
from hsface.face.locate import FaceChoice
from hsface.files import as_text, check_targets, csv_bytes, write_atomically
from hsface.imaging import geometry
from hsface.io import Capture
from hsface.io.datasets.dataset import plain_heading
from hsface.io.names import absolute
from hsface.pipeline.reading import Reader
from hsface.pipeline.workers import Workers
from hsface.threads import one_thread

MANIFEST = "manifest.csv"
_COLUMNS = ("path", "source", "person", "visit", "role", "quality", "visible", "mask", "dark_glasses")

Arrays = dict[str, Any]


def export(
    captures: Sequence[Capture],
    folder: Path,
    reader: Reader,
    workers: Workers,
    *,
    size: int = 112,
    face: FaceChoice = "only",
    overwrite: bool = False,
) -> Iterator[Problem | None]:
    """Yield None for each capture that is written, or why it was left out. The manifest is written last."""
    # Files are numbered, so that no person's name can lead to another folder.
    targets = [Path("cubes", f"{number:06}.npz") for number in range(1, len(captures) + 1)]
    check_targets(
        [folder / target for target in (Path(MANIFEST), *targets)], overwrite=overwrite, renewable=False
    )
    labels = list(
        dict.fromkeys(key for c in captures for key in c.labels if plain_heading(key) not in _COLUMNS)
    )
    rows: list[Sequence[object]] = [(*_COLUMNS, *map(as_text, labels))]
    task, paths = partial(_face_cube, reader, face, size), [capture.path for capture in captures]
    results = workers.map(task, paths, lambda path, error: error.problem.about(path))
    for capture, target, result in zip(captures, targets, results, strict=True):
        if isinstance(result, Problem):
            yield result
            continue
        arrays, facts = result
        write_atomically(folder / target, partial(np.savez, **arrays), overwrite=overwrite, renewable=False)
        texts = [capture.person, capture.visit or "", capture.role or ""]
        own_labels = [as_text(capture.labels.get(key, "")) for key in labels]
        rows.append([target.as_posix(), absolute(capture.path), *map(as_text, texts), *facts, *own_labels])
        yield None
    write_atomically(folder / MANIFEST, csv_bytes(rows), overwrite=overwrite, renewable=False)


def _face_cube(
    reader: Reader, framing: FaceChoice, size: int, path: Path
) -> tuple[Arrays, list[object]] | Problem:
    shape = (size, size)
    to_chip = arcface.to_chip(shape)
    try:
        with one_thread():
            acquired = reader(path).face(framing)
            acquired.require_usable()
            cube, aligned = acquired.cube, acquired.aligned
            bands = arcface.aligned_bands(cube, acquired.face, shape)
    except ModelError:
        raise
    except HsfaceError as error:
        return error.problem.about(path)
    is_visible = (np.append(aligned.visible, False)[aligned.labels] & aligned.chip.valid).astype(np.uint8)
    is_visible = cv2.morphologyEx(is_visible, cv2.MORPH_CLOSE, np.ones((7, 7)))  # the gaps between regions
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    arrays = {
        "cube": bands,
        "full_scale": np.float32(arcface.full_scale(bands)),
        "visible": cv2.warpAffine(is_visible, to_chip[:2], shape, flags=flags).astype(bool),
        "landmarks": geometry.apply(np.linalg.inv(to_chip), aligned.chip.landmarks[:, :2]).astype(np.float32),
    }
    if cube.wavelengths is not None:
        arrays["wavelengths"] = cube.wavelengths
    occlusions = (int(aligned.wears_mask), int(aligned.wears_dark_glasses))
    return arrays, [acquired.quality.verdict, acquired.quality.measures["visible"], *occlusions]
