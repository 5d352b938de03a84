"""What tifffile, ImageJ, OME, GDAL, MetaMorph and spectral TIFF say about a TIFF's pages."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffPage

from hsface.errors import HsfaceError
from hsface.io.formats.wavelengths import from_labels, to_nanometres

_PAGE_NAME = 285
_METAMORPH_PLANES = 33629  # UIC2, which has an entry a plane
_GDAL_METADATA = 42112
_GDAL_NO_DATA = 42113
_SPECTRAL_WAVELENGTHS = 65000  # of the University of Eastern Finland's spectral TIFF
_IMAGEJ_STRAIGHT_LINE = 0  # the calibration function c0 + c1 * value


class Metadata:
    """The metadata of `pages`, the ones of `file` that hold the capture.

    Attributes
    ----------
    array_shape : tuple of int
        The shape of the array that tifffile saved, without axes of length 1. Empty for other writers.
    axes : str
        A letter for each axis of that shape, or empty.
    """

    def __init__(self, file: TiffFile, pages: list[TiffPage]) -> None:
        self._pages = pages
        self._first_in_file = file.pages.first
        self._notes = _json_description(pages[0])
        self._imagej = (file.imagej_metadata if file.is_imagej else None) or {}
        ome = _xml(file.pages.first.description if file.is_ome else None)
        self._ome_images = ome.findall(".//{*}Pixels")
        _refuse_parts(ome, self._ome_images)
        self._gdal_items = _xml(self._tag(_GDAL_METADATA)).findall("Item")
        shape, axes = self._notes.get("shape") or (), str(self._notes.get("axes", "")).upper()
        self.array_shape = tuple(side for side in shape if side != 1)
        self.axes = "".join(axis for axis, side in zip(axes, shape, strict=False) if side != 1)

    def planes_claimed(self) -> int:
        """The number of images that the metadata states. A large stack may have one directory for all of them."""
        first = self._pages[0]
        if self._notes.get("truncated"):
            return math.prod(self.array_shape) // first.size
        if first.is_stk:
            return int(first.tags[_METAMORPH_PLANES].count)
        return math.ceil(self._imagej.get("images", 1) / first.samplesperpixel)

    def several_cubes(self, n_planes: int) -> str | None:
        """Words such as "2 frames of 5 channels" if the planes are stacked along more than one axis, else None."""
        stackings = [{name: self._imagej.get(name, 1) for name in ("frames", "slices", "channels")}]
        for image in self._ome_images:
            keys = {"frames": "SizeT", "slices": "SizeZ", "channels": "SizeC"}
            sizes = {name: int(image.get(key, 1)) for name, key in keys.items()}
            if math.prod(sizes.values()) > 1 and self._fits_page(image):
                stackings.append({"images": sum(map(self._fits_page, self._ome_images)), **sizes})
        if len(self.array_shape) > 3:
            return f"an array of {' x '.join(map(str, self.array_shape))}"
        if len(self.array_shape) == 3 and self.array_shape[1:] == self._pages[0].shape:
            stackings.append(
                {"stacks": math.ceil(n_planes / self.array_shape[0]), "pages": self.array_shape[0]}
            )
        for sizes in stackings:
            if len(axes := [f"{size} {name}" for name, size in sizes.items() if size > 1]) > 1:
                return " of ".join(axes)
        return None

    def no_data_values(self) -> list[float]:
        text = str(self._tag(_GDAL_NO_DATA) or "").strip()
        try:
            return [float(text.replace(",", "."))] if text else []
        except ValueError:
            raise HsfaceError(f"its GDAL_NODATA tag is not a number: {text[:40]!r}") from None

    def gains(self, n_bands: int) -> tuple[np.ndarray, np.ndarray]:
        """The gain and the offset, of each band or of all."""
        if "cf" in self._imagej:
            if self._imagej["cf"] != _IMAGEJ_STRAIGHT_LINE:
                raise HsfaceError("its ImageJ calibration function is not a straight line: save it as 32-bit")
            return np.array([float(self._imagej.get("c1", 1))]), np.array([float(self._imagej.get("c0", 0))])
        scales, offsets = self._gdal_by_band("scale"), self._gdal_by_band("offset")
        return (
            np.array([float(scales.get(band, 1)) for band in range(n_bands)]),
            np.array([float(offsets.get(band, 0)) for band in range(n_bands)]),
        )

    def bad_bands(self) -> tuple[int, ...]:
        flagged = [band for band, flag in self._gdal_by_band("bbl").items() if float(flag) == 0]
        return tuple(map(int, self._notes.get("bad_bands", flagged)))

    def wavelengths(self, band_counts: Sequence[int]) -> np.ndarray | None:
        """The first list in the file that has one of these lengths."""
        if "bad_bands" in self._notes:  # `write` leaves nm, whatever their size
            return np.array(self._notes["wavelengths"], float) if self._notes.get("wavelengths") else None
        lists = (values for values in self._wavelength_lists() if values is not None)
        return next((values for values in lists if values.size in band_counts), None)

    def _wavelength_lists(self) -> Iterator[np.ndarray | None]:
        for key in ("wavelengths", "wavelength"):
            yield _from_numbers(self._notes.get(key), str(self._notes.get("wavelength_units", "")))
        yield _from_numbers(self._tag(_SPECTRAL_WAVELENGTHS))
        yield _from_numbers([page.tags.valueof(_SPECTRAL_WAVELENGTHS) for page in self._pages])
        yield from self._gdal_wavelength_lists()
        for image in self._ome_images:
            channels = image.findall("{*}Channel")
            for key in ("EmissionWavelength", "ExcitationWavelength"):
                unit = channels[0].get(f"{key}Unit", "nm") if channels else ""
                yield _from_numbers([channel.get(key) for channel in channels], unit)
            yield from_labels([channel.get("Name", "") for channel in channels])
        yield from_labels([str(label) for label in np.atleast_1d(self._imagej.get("Labels", []))])
        if len(self._pages) > 1:  # a lone image with a number in its title is still a photograph
            yield from_labels([str(page.tags.valueof(_PAGE_NAME, "")) for page in self._pages])
            yield from_labels([page.description for page in self._pages])

    def _gdal_wavelength_lists(self) -> Iterator[np.ndarray | None]:
        by_name = {item.get("name", "").lower(): item.text or "" for item in self._gdal_items}
        unit = by_name.get("wavelength_units", "")
        yield _from_numbers(list(self._gdal_by_band("wavelength").values()), unit)
        yield _from_numbers(list(self._gdal_by_band("central_wavelength_um").values()), "um")
        yield _from_numbers(by_name.get("wavelength") or by_name.get("wavelengths"), unit)
        yield from_labels(list(self._gdal_by_band("description").values()), unit)

    def _gdal_by_band(self, name: str) -> dict[int, str]:
        items = (item for item in self._gdal_items if item.get("name", "").lower() == name)
        return dict(
            sorted((int(item.attrib["sample"]), item.text or "") for item in items if "sample" in item.attrib)
        )

    def _fits_page(self, ome_image: ElementTree.Element) -> bool:
        """False for the image that describes a colour preview."""
        samples = {int(channel.get("SamplesPerPixel", 1)) for channel in ome_image.findall("{*}Channel")}
        return samples <= {self._pages[0].samplesperpixel}

    def _tag(self, code: int) -> Any:
        """A tag of the capture's first page, or else of the preview before it."""
        value = self._pages[0].tags.valueof(code)
        return self._first_in_file.tags.valueof(code) if value is None else value


def _json_description(page: TiffPage) -> dict[str, Any]:
    """The description that tifffile and `write` leave. Other programs put free text there."""
    try:
        notes = json.loads(page.description)
    except ValueError:
        return {}
    return notes if isinstance(notes, dict) else {}


def _refuse_parts(ome: ElementTree.Element, images: list[ElementTree.Element]) -> None:
    """OME may spread one image over several files, of which this would pass for the whole."""
    for image in images:
        files = {(part.text or "").strip(): part.get("FileName", "") for part in image.findall(".//{*}UUID")}
        if len(files) > 1:
            others = [name for uuid, name in files.items() if uuid != ome.get("UUID")]
            raise HsfaceError(
                f"its other channels are in other files, such as {others[-1][:80]!r}: save it as one file"
            )
    if (companion := ome.find("{*}BinaryOnly")) is not None:
        name = companion.get("MetadataFile", "")[:80]
        raise HsfaceError(f"it is a part of the OME-TIFF set that {name!r} describes: save it as one file")


def _xml(text: str | None) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text or "<none/>")
    except ElementTree.ParseError as error:
        raise HsfaceError(f"its GDAL or OME metadata is damaged ({error})") from None


def _from_numbers(numbers: Any, unit: str = "") -> np.ndarray | None:
    """Wavelengths from a list, or from one written out as text. None for anything else."""
    if isinstance(numbers, str):
        numbers = numbers.strip("{}[]() ").replace(",", " ").split()
    try:
        return to_nanometres(np.array(numbers, float), unit)
    except (TypeError, ValueError):
        return None
