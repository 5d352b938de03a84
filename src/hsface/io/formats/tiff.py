"""TIFF: a photograph, or a cube with its bands as pages or as samples.

Pages are read directly, since tifffile's series follow OME and Micro-Manager metadata into other files.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from hsface.errors import HsfaceError
from hsface.io.formats.limits import check_length, check_size, format_shape
from hsface.io.formats.pixels import collapse_grey, mask_values, rescale
from hsface.io.formats.stored import Stored
from hsface.io.formats.tiff_metadata import Metadata
from hsface.io.options import ReadOptions

_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.PALETTE)


def read(path: Path, options: ReadOptions) -> Stored:
    with TiffFile(path) as file:
        pages, metadata = _pages(file)
        first, n_planes = pages[0], _count_planes(pages, metadata)
        orientation = int(first.tags.valueof("Orientation", 1))
        band_axis: int | None = 2
        if n_planes == 1 and first.ndim == 3 and len(metadata.axes) == 3 and first.photometric not in _COLOUR:
            data, band_axis = _by_axes(_decode(first), metadata.axes)
        elif n_planes == 1:
            data = _as_image(_decode(first), first, metadata)
        else:
            data, band_axis = _decode_stack(pages, n_planes), 0
            if options.band_axis is not None:
                band_axis = options.band_axis
            elif metadata.array_shape == data.shape and orientation == 1:
                # tifffile cuts any array into pages along its first axis, which need not hold the bands.
                data, band_axis = _by_axes(data, metadata.axes)
        if band_axis is not None:
            data, band_axis = np.moveaxis(data, band_axis, 2), 2
        band_counts = data.shape if band_axis is None else data.shape[2:]
        gain, offset = metadata.gains(data.shape[2])
        return Stored(
            rescale(mask_values(data, metadata.no_data_values()), gain, offset),
            metadata.wavelengths(band_counts),
            metadata.bad_bands(),
            band_axis,
            orientation,
            is_rescaled=bool((gain != 1).any() or offset.any()),
            file_dtype=data.dtype,
        )


def shape(path: Path) -> tuple[int, int, int]:
    """Rows, columns and bands of the pages, from the headers alone."""
    with TiffFile(path) as file:
        pages, metadata = _pages(file)
        n_bands = _count_planes(pages, metadata) * _count_samples(pages[0])
        return pages[0].imagelength, pages[0].imagewidth, n_bands


def _pages(file: TiffFile) -> tuple[list[TiffPage], Metadata]:
    """The pages that hold the capture, once they are known to be alike, and what the file says about them."""
    images = [page for page in _chain(file) if not (page.is_reduced or page.is_mask)]
    if not images:
        raise HsfaceError("damaged, or holds no image", "damaged")
    pages = _without_preview(images)
    first = pages[0]
    for page in pages:
        check_size(page.chunks, np.dtype(page.dtype).itemsize)
        if (page.shape, page.dtype) != (first.shape, first.dtype):
            found, expected = (
                f"page {images.index(each) + 1} is {format_shape(each.shape)} {each.dtype}"
                for each in (page, first)
            )
            raise HsfaceError(f"{found}, but {expected}")
    return pages, Metadata(file, pages)


def _chain(file: TiffFile) -> Iterator[TiffPage]:
    """Each page names the next, and tifffile would follow a circle of them for ever."""
    seen = set()
    for page in file.pages:
        if page.offset in seen:
            raise ValueError("its pages form a circle")
        seen.add(page.offset)
        yield page.aspage()


def _without_preview(pages: list[TiffPage]) -> list[TiffPage]:
    """Drop the one colour image that comes before or after a cube's bands."""
    for preview, others in ((pages[0], pages[1:]), (pages[-1], pages[:-1])):
        are_bands = sum(map(_count_samples, others)) > 1 and not any(map(_is_colour_image, others))
        if _is_colour_image(preview) and are_bands:
            return others
    return pages


def _is_colour_image(page: TiffPage) -> bool:
    return page.photometric in _COLOUR and page.samplesperpixel <= 4


def _count_planes(pages: list[TiffPage], metadata: Metadata) -> int:
    """The number of images in the stack, once it is known to be one cube within the limits."""
    first = pages[0]
    n_planes = max(len(pages), metadata.planes_claimed())
    check_size((n_planes, *first.shape), np.dtype(first.dtype).itemsize)
    if n_planes > 1 and (stacking := metadata.several_cubes(n_planes)):
        raise HsfaceError(f"holds {stacking}, which is more than one cube: save each in a file of its own")
    if first.ndim + (n_planes > 1) > 3:
        raise HsfaceError(f"has {n_planes} pages of {format_shape(first.shape)}: expected one band a page")
    if n_planes > len(pages) and (len(pages) > 1 or not first.is_final):
        raise HsfaceError(f"is a stack of {n_planes} images with pages missing: it has {len(pages)}")
    return n_planes


def _decode_stack(pages: list[TiffPage], n_planes: int) -> np.ndarray:
    first = pages[0]
    size = (n_planes, *first.shape)
    if len(pages) == n_planes:
        stack = np.empty(size, first.dtype)
        for plane, page in zip(stack, pages, strict=True):
            plane[...] = _decode(page)
        return stack
    # ImageJ writes a stack of over 4 GB with one directory, and the other images follow the first one's pixels.
    file, start = first.parent, first.dataoffsets[0]
    check_length(start + n_planes * first.nbytes, file.filehandle.size)
    dtype = np.dtype(first.dtype).newbyteorder(file.byteorder)
    file.filehandle.seek(start)
    return _black_as_zero(file.filehandle.read_array(dtype, math.prod(size)).reshape(size), first)


def _decode(page: TiffPage) -> np.ndarray:
    ends = (start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    check_length(max(ends), page.parent.filehandle.size)
    return _black_as_zero(page.asarray(maxworkers=1).reshape(page.shape), page)


def _black_as_zero(pixels: np.ndarray, page: TiffPage) -> np.ndarray:
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags
    if is_inverted and pixels.dtype.kind == "u":
        return (2**page.bitspersample - 1 - pixels).astype(pixels.dtype)
    return ~pixels if is_inverted and pixels.dtype == bool else pixels


def _by_axes(data: np.ndarray, axes: str) -> tuple[np.ndarray, int | None]:
    """The array as (rows, cols, bands) and 2, if `axes` names Y, X and one more. Else as it is, and None."""
    others = set(axes) - {"Y", "X"}
    if len(set(axes)) != 3 or len(others) != 1:
        return data, None
    return data.transpose([axes.index(axis) for axis in ("Y", "X", *others)]), 2


def _as_image(pixels: np.ndarray, page: TiffPage, metadata: Metadata) -> np.ndarray:
    """A lone page as (rows, cols, bands), with its palette applied and without alpha."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and pixels.ndim == 2:
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return collapse_grey(colours.astype(np.uint8)[pixels.astype(np.uint16)])
    pixels = np.atleast_3d(pixels) if page.axes.startswith("Y") else np.moveaxis(pixels, 0, 2)
    if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        return pixels[..., : _count_samples(page)]
    is_jpeg_colour = page.compression == COMPRESSION.JPEG and page.samplesperpixel == 3
    if page.photometric != PHOTOMETRIC.RGB and not is_jpeg_colour:
        raise HsfaceError("its colours are neither grey, palette nor RGB: save it as one of those")
    # tifffile labels any array of four bands RGBA. A real alpha channel is nearly always 8-bit or uniform.
    if metadata.array_shape and pixels.shape[2] == 4 and pixels.itemsize > 1 and np.ptp(pixels[..., 3]) != 0:
        return pixels
    return collapse_grey(pixels[..., : _count_samples(page)])


def _count_samples(page: TiffPage) -> int:
    """A page's bands, which alpha is not one of."""
    has_alpha = page.extrasamples in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    return page.imagedepth * page.samplesperpixel - has_alpha
