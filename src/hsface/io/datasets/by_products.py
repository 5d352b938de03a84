"""What a camera saves beside a cube: previews, and the same exposure at other stages of processing."""

import re
from collections import defaultdict
from pathlib import Path

from hsface.io.datasets.dataset import is_photograph
from hsface.io.names import (
    ENVI_DATA_SUFFIXES,
    PHOTO_SUFFIXES,
    TIFF_SUFFIXES,
    VIDEO_SUFFIXES,
    has_preview_word,
    suffix,
)
from hsface.io.options import ReadOptions

# The words that name a product, the most useful first. A name without any is of the kind "plain" too.
_KINDS = {
    "calibrated": "reflectance refl rf calibrated calib cal corrected corr normalised normalized processed data",
    "radiance": "radiance rad rd",
    "plain": "cube hypercube hsi hyperspectral spectral",
    "raw": "raw counts dn uncalibrated",
    "image": "grey gray greyscale grayscale mono pan panimage panchro panchromatic "
    "rgb srgb preview thumb thumbnail quicklook",
}
_KIND_OF_WORD = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_PANCHROMATIC = {"pan", "panimage", "panchro", "panchromatic"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]")


class Previews:
    """The images of a folder that only show one of its cubes. A TIFF may be either a cube or a preview."""

    def __init__(self, cubes: list[Path], tiffs: list[Path]) -> None:
        self._tiffs = {tiff for tiff in tiffs if not has_preview_word(tiff)}
        self._cube_stems = {cube.stem.lower() for cube in cubes}
        self._stems = self._cube_stems | {tiff.stem.lower() for tiff in self._tiffs}
        data_suffixes = ENVI_DATA_SUFFIXES + TIFF_SUFFIXES  # a.png also shows a.bil.hdr
        self._stems |= {Path(stem).stem for stem in self._stems if stem.endswith(data_suffixes)}

    def is_namesake(self, image: Path) -> bool:
        """Whether its name is a cube's with another suffix, so that it cannot be a band either."""
        return image not in self._tiffs and image.stem.lower() in self._stems

    def __contains__(self, image: Path) -> bool:
        """Whether it lies beside a cube, and is called a preview or has a name that starts with the cube's."""
        name = image.name.lower()
        beginnings = {name[: gap.start()] for gap in re.finditer(r"[ ._-]", name)}
        if image in self._tiffs:
            return bool(beginnings & self._cube_stems) and is_photograph(image)
        return bool(self._stems) and (has_preview_word(image) or bool(beginnings & self._stems))


def lesser_products(captures: list[Path], options: ReadOptions) -> dict[Path, Path]:
    """For each capture that repeats an exposure, the most useful product of that exposure.

    Names that differ only in words such as "raw" and "reflectance" are one exposure.
    """
    order = list(_KINDS)
    if options.dark or options.white:  # references must not be applied twice
        order.sort(key=lambda kind: kind not in ("raw", "plain"))
    exposures: dict[tuple[str, ...], dict[Path, int]] = defaultdict(dict)
    for path in captures:
        name = tuple(word for word in _words(path) if word not in _KIND_OF_WORD)
        exposures[name][path] = order.index(_kind(path))
    lesser: dict[Path, Path] = {}
    for ranks in exposures.values():
        if cubes := [path for path in ranks if suffix(path) not in PHOTO_SUFFIXES + VIDEO_SUFFIXES]:
            best = min(cubes, key=ranks.__getitem__)
            lesser |= {path: best for path, rank in ranks.items() if rank > ranks[best]}

    # A camera may number its panchromatic images otherwise than its cubes, or not at all.
    rest = [path for path in captures if path not in lesser]
    images = [path for path in rest if _PANCHROMATIC.intersection(_words(path))]
    if images and (cubes := [path for path in rest if path not in images and not is_photograph(path)]):
        lesser |= {path: cubes[0] for path in images if is_photograph(path)}
    return lesser


def _words(path: Path) -> list[str]:
    return [word.lower() for word in _WORD.findall(path.stem)]


def _kind(path: Path) -> str:
    """The latest stage that the name mentions: raw_0_rf was made from raw_0, and raw_0_rgb is an image of it."""
    kinds = {_KIND_OF_WORD.get(word) for word in _words(path)}
    return next((kind for kind in ("image", "calibrated", "radiance", "raw") if kind in kinds), "plain")
