"""Decides whether a folder's numbered images are one cube's bands or separate captures.

Names decide where they can. Otherwise the pixels do: bands show one scene, whose brightness changes smoothly from
each to the next. Photographs show different scenes, and a burst one scene at a steady brightness. A wrong guess
would be worse than a refusal, so whatever lies between is refused.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from hsface.errors import HsfaceError, ReadError
from hsface.io.failures import reporting
from hsface.io.formats.limits import max_bytes
from hsface.io.formats.readers import image_shape, read_file
from hsface.io.formats.series import Series, find_series
from hsface.io.options import ReadOptions

_MIN_BANDS = 4
_MANY_IMAGES = 16  # more images than people usually keep of one face
_N_PAIRS = 5
_GRID_CELLS = 32
# Limits on the median edge correlation. The CAVE face scores 0.999, and a chart in steps of 50 nm 0.93. One
# person's ORL photographs score about 0.4, and at most 0.62 for all ten or 0.85 for the first four or five.
_SAME_SCENE, _OTHER_SCENE = 0.9, 0.7
_STEADY_BRIGHTNESS = 0.02  # the spread of the images' levels, as a share of their mean
_MIN_BRIGHTNESS_SPREAD = 0.25  # more than a lamp's flicker or an exposure's drift
_MAX_BRIGHTNESS_STEP = 0.4  # between neighbours, as a share of that spread
_MIN_SIDE = 16  # pixels: a smaller image shows nothing to compare
_MIN_SELF_AGREEMENT = 0.4  # between an image's even and odd columns: below it, the image is mostly noise

Pairs = list[tuple[np.ndarray, np.ndarray]]


def band_series(images: list[Path], options: ReadOptions) -> Series | None:
    """The series among a folder's images that is a cube, if there is one."""
    found = [] if options.folders in ("photos", "frames") else find_series(images)
    if not found or not _are_bands(found[0], options):
        return None
    cubes = [series for series in found if 2 * len(series.files) > len(found[0].files)]
    if len(cubes) > 1:
        names = " and ".join(series.files[0].name for series in cubes[:2])
        raise HsfaceError(
            f"holds several series of bands, from {names}: give each cube a folder of its own", "maybe_photos"
        )
    return found[0]


def _are_bands(series: Series, options: ReadOptions) -> bool:
    if options.folders == "bands" or series.is_named_as_bands:
        return True
    count = len(series.files)
    if options.mosaic or series.is_named_as_orl or count < _MIN_BANDS:
        return False
    if not (pairs := _grey_neighbours(series.files)):
        return False
    is_camera_data = pairs[0][0].itemsize > 1 or count >= _MANY_IMAGES  # too deep or too many for snapshots
    scores = [score for pair in pairs if (score := edge_correlation(*pair)) is not None]
    if not scores:  # blank or pure noise, so not photographs of anything
        if is_camera_data:
            return True
    elif np.median(scores) >= _SAME_SCENE:
        if _changes_like_a_spectrum(pairs, series) and not series.is_named_as_burst:
            return True
    elif np.median(scores) <= _OTHER_SCENE or not is_camera_data:
        return False
    raise HsfaceError(
        f"its {count} numbered images could be one cube's bands or separate photographs, or a burst",
        "bands_or_photos",
        images=count,
    )


def _grey_neighbours(files: list[Path]) -> Pairs:
    """A few pairs of neighbouring images. Empty if their colours or sizes rule out bands."""
    shapes = {}
    for file in files:
        with suppress(ReadError), reporting(file):  # a damaged file is reported when it is read
            shapes[file] = image_shape(file)
    if not shapes:
        return []
    (rows, cols, channels), count = Counter(shapes.values()).most_common(1)[0]
    if count < 2 or 2 * count <= len(shapes) or channels not in (1, 3):
        return []
    if channels == 1 and rows * cols * count > max_bytes():
        raise HsfaceError(f"as one cube of {rows} x {cols} x {count}, it is over the limit", "maybe_photos")
    files = [file for file in shapes if shapes[file] == (rows, cols, channels)]
    pairs = []
    for index in np.unique(np.linspace(0, len(files) - 2, _N_PAIRS).round().astype(int)):
        with suppress(ReadError), reporting(files[index]):
            one, other = (read_file(file, ReadOptions()).data for file in files[index : index + 2])
            if one.shape[2] > 1 or other.shape != one.shape:
                return []
            pairs.append((one[..., 0], other[..., 0]))
    return pairs


def _changes_like_a_spectrum(pairs: Pairs, series: Series) -> bool:
    """Lamp, sensor and skin make bands differ much and smoothly. Frames are steady, or flicker at random."""
    levels = np.array([[np.nanmean(image) for image in pair] for pair in pairs])
    levels /= max(abs(levels.mean()), 1e-30)
    spread, step = float(np.ptp(levels)), float(np.median(np.abs(np.diff(levels, axis=1))))
    if series.numbers_are_wavelengths:
        return spread > _STEADY_BRIGHTNESS
    return spread > _MIN_BRIGHTNESS_SPREAD and step < _MAX_BRIGHTNESS_STEP * spread


def edge_correlation(one: np.ndarray, other: np.ndarray) -> float | None:
    """How well the edges of two images coincide, about 1 for the same scene. None if one is only noise.

    Each image is split into its even and odd columns, which share its scene but not its noise. Their
    agreement is the most that another image could reach, so a noisy band is not taken for another scene.
    """
    if min(one.shape) < _MIN_SIDE:
        return None
    width = one.shape[1] // 2 * 2
    edges = [_coarse_edges(image[:, start:width:2]) for image in (one, other) for start in (0, 1)]
    with np.errstate(all="ignore"):
        agreement = np.corrcoef(edges)
    if not (agreement[0, 1] > _MIN_SELF_AGREEMENT and agreement[2, 3] > _MIN_SELF_AGREEMENT):
        return None
    return float((agreement[0, 3] + agreement[1, 2]) / 2 / np.sqrt(agreement[0, 1] * agreement[2, 3]))


def _coarse_edges(image: np.ndarray) -> np.ndarray:
    """Differences between the cells of a coarse grid, which a slight shake between bands leaves alone."""
    cells = np.nan_to_num(image.astype(np.float32))
    for axis, side in enumerate(image.shape):
        starts = np.linspace(0, side, min(_GRID_CELLS, side), endpoint=False).astype(int)
        widths = np.diff(starts, append=side)
        cells = np.add.reduceat(cells, starts, axis) / np.expand_dims(widths, 1 - axis)
    return np.concatenate([np.diff(cells, axis=axis).ravel() for axis in (0, 1)])
