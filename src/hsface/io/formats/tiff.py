"""TIFF: a photograph, or a cube with its bands as pages or as samples.

Pages are read directly, since tifffile's series follow OME and Micro-Manager metadata into other files.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from hsface.errors import HsfaceError
from hsface.io.formats.pixels import collapse_grey, turn_upright
from hsface.io.formats.stored import Stored, check_size, format_shape
from hsface.io.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Stored:
    with TiffFile(path) as file:
        pages = _pages(file)
        first, notes = pages[0], _notes(pages[0])
        if len(pages) == 1:
            data, axis = _as_picture(_decode(first), first), 2
        else:
            data = np.empty((len(pages), *first.shape), first.dtype)
            for band, page in zip(data, pages, strict=True):
                band[...] = _decode(page)
            axis = _band_axis(data.shape, notes) if options.band_axis is None else options.band_axis
        data = turn_upright(np.moveaxis(data, axis, 2), first.tags.valueof("Orientation", 1))
    wavelengths = np.array(notes["wavelengths"], float) if notes.get("wavelengths") else None
    return Stored(data, wavelengths, tuple(map(int, notes.get("bad_bands", ()))))


def shape(path: Path) -> tuple[int, int, int]:
    """Rows, columns and bands, from the headers alone."""
    with TiffFile(path) as file:
        pages = _pages(file)
        return pages[0].imagelength, pages[0].imagewidth, len(pages) * _colour_samples(pages[0])


def _pages(file: TiffFile) -> list[TiffPage]:
    """The pages that are not thumbnails or masks, once they are known to make a cube within the limits."""
    pages = [page for page in _chain(file) if not (page.is_reduced or page.is_mask)]
    if not pages:
        raise HsfaceError("damaged, or holds no image")
    first = pages[0]
    check_size((len(pages), *first.shape))
    for page in pages:
        check_size(page.chunks)
        if (page.shape, page.dtype) != (first.shape, first.dtype):
            found, expected = (f"{format_shape(each.shape)} {each.dtype}" for each in (page, first))
            raise HsfaceError(f"page {pages.index(page) + 1} is {found}, but page 1 is {expected}")
    if first.ndim + (len(pages) > 1) > 3:
        raise HsfaceError(f"has {len(pages)} pages of {format_shape(first.shape)}: expected one band a page")
    if first.is_imagej and (file.imagej_metadata or {}).get("images", 1) > len(pages) * first.samplesperpixel:
        raise HsfaceError("is an ImageJ stack with pages missing: if it is over 4 GB, save it as BigTIFF")
    return pages


def _chain(file: TiffFile) -> Iterator[TiffPage]:
    """Each page names the next, and tifffile would follow a circle of them for ever."""
    seen = set()
    for page in file.pages:
        if page.offset in seen:
            raise ValueError("its pages form a circle")
        seen.add(page.offset)
        yield page.aspage()


def _decode(page: TiffPage) -> np.ndarray:
    ends = (start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    expected, found = max(ends), page.parent.filehandle.size
    if found < expected:
        raise HsfaceError(f"is too short: expected {expected} bytes, found {found}")
    pixels = page.asarray(maxworkers=1).reshape(page.shape)
    if page.photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags:
        return (
            (2**page.bitspersample - 1 - pixels).astype(pixels.dtype) if pixels.dtype.kind == "u" else pixels
        )
    return pixels


def _as_picture(pixels: np.ndarray, page: TiffPage) -> np.ndarray:
    """A lone page as (rows, cols, bands), with its palette applied and without alpha."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and pixels.ndim == 2:
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return collapse_grey(colours.astype(np.uint8)[pixels.astype(np.uint16)])
    pixels = np.atleast_3d(pixels) if page.axes.startswith("Y") else np.moveaxis(pixels, 0, 2)
    if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        return pixels[..., : _colour_samples(page)]
    if page.photometric == PHOTOMETRIC.RGB or (
        page.compression == COMPRESSION.JPEG and page.samplesperpixel == 3
    ):
        return collapse_grey(pixels[..., : _colour_samples(page)])
    raise HsfaceError("its colours are neither grey, palette nor RGB: save it as one of those")


def _colour_samples(page: TiffPage) -> int:
    has_alpha = page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    return page.imagedepth * page.samplesperpixel - has_alpha


def _notes(page: TiffPage) -> dict[str, Any]:
    """The JSON description that tifffile and `write` leave. Other programs put free text there."""
    try:
        notes = json.loads(page.description)
    except ValueError:
        return {}
    return notes if isinstance(notes, dict) else {}


def _band_axis(shape: tuple[int, ...], notes: dict[str, Any]) -> int:
    """Pages are bands, except that tifffile saves a (rows, cols, bands) array as one narrow page a row."""
    axes = str(notes.get("axes", "")).upper()
    if len(axes) == 3 and len(others := set(axes) - set("YX")) == 1:
        return axes.index(others.pop())
    return 2 if "shape" in notes and 2 * shape[2] <= min(shape[:2]) else 0
