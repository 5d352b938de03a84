"""What a TIFF says of its own axes, values and wavelengths."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from hsface.io import read

NM = [400, 450, 500, 550, 600]
GREY = {"photometric": "minisblack"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture
def stack(data):
    return np.moveaxis(data, 2, 0)


def gdal_tag(items, band_items=()):
    """GDAL's metadata: items of the whole file, and (name, a value for each band) pairs."""
    text = "".join(f'<Item name="{name}">{value}</Item>' for name, value in items.items())
    for name, values in band_items:
        text += "".join(f'<Item name="{name}" sample="{n}">{value}</Item>' for n, value in enumerate(values))
    return 42112, "s", 0, f"<GDALMetadata>{text}</GDALMetadata>"


@pytest.mark.parametrize("shape", [(32, 32, 25), (25, 32, 32), (32, 32, 70), (40, 30, 4), (1, 40, 30, 7)])
def test_an_array_without_axes_reads_as_from_numpy(tmp_path, path, shape):
    array = np.random.default_rng(0).integers(0, 9999, shape, np.uint16)
    tifffile.imwrite(path, array, photometric="rgb" if shape[-1] == 4 else "minisblack")
    np.save(tmp_path / "a.npy", array.squeeze())
    assert_array_equal(read(path).data, read(tmp_path / "a.npy").data, strict=True)


def test_an_unclear_array_asks_for_its_band_axis(path, refusal):
    array = np.random.default_rng(0).random((21, 28, 24))
    tifffile.imwrite(path, array)
    assert "--band-axis" in refusal(path)
    assert_array_equal(read(path, band_axis=2).data, array)
    assert_array_equal(read(path, wavelengths=range(400, 424)).data, array)


@pytest.mark.parametrize("axes", ["YXC", "CYX", "YCX", "XYC", "CXY"])
def test_named_axes_are_followed(path, data, axes):
    tifffile.imwrite(
        path, data.transpose(["YXC".index(axis) for axis in axes]), metadata={"axes": axes}, **GREY
    )
    assert_array_equal(read(path).data, data)


@pytest.mark.parametrize("writer", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("axes", ["TCYX", "ZCYX"])
def test_frames_of_channels_are_not_bands(path, data, stack, refusal, writer, axes):
    tifffile.imwrite(path, np.stack([stack, stack]), metadata={"axes": axes}, **writer)
    assert "more than one cube" in refusal(path)
    tifffile.imwrite(path, stack[None], metadata={"axes": axes}, **writer)
    assert_array_equal(read(path).data, data)


@pytest.mark.parametrize("ome", [False, True])
def test_two_stacks_are_not_one_cube(path, stack, refusal, ome):
    with tifffile.TiffWriter(path, ome=ome) as file:
        file.write(stack)
        file.write(stack)
    assert "more than one cube" in refusal(path)


@pytest.mark.parametrize("writer", [{"imagej": True, "byteorder": ">"}, {}])
def test_a_stack_with_one_directory(path, data, stack, refusal, writer):
    tifffile.imwrite(path, stack, truncate=True, **writer)
    assert_array_equal(read(path).data, data, strict=True)
    path.write_bytes(path.read_bytes()[:-400])
    assert "too short" in refusal(path)


@pytest.mark.parametrize("preview_first", [True, False])
def test_a_colour_preview_is_skipped(path, data, stack, preview_first):
    tag = (65000, "f", 5, NM)
    pages = [(band, {"extratags": [] if n else [tag]}) for n, band in enumerate(stack)]
    pages.insert(0 if preview_first else 5, (np.zeros((14, 12, 3), "u1"), {"photometric": "rgb"}))
    with tifffile.TiffWriter(path) as file:
        for pixels, options in pages:
            file.write(pixels, metadata=None, **options)
    assert_array_equal(read(path).data, data, strict=True)
    assert_array_equal(read(path).wavelengths, NM)


@pytest.mark.parametrize(
    "options",
    [
        {"ome": True, "metadata": {"axes": "CYX", "Channel": {"EmissionWavelength": NM}}},
        {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": [f"{nm} nm" for nm in NM]}}},
        {"imagej": True, "metadata": {"Labels": [f"face_{nm}nm" for nm in NM]}},
        {"metadata": {"wavelength": NM}},
        {"extratags": [gdal_tag({"wavelength": "{400, 450, 500, 550, 600}"})]},
        {"extratags": [gdal_tag({"wavelength_units": "um"}, [("wavelength", np.divide(NM, 1000))])]},
        {"extratags": [gdal_tag({}, [("DESCRIPTION", [f"{nm}.0 Nanometers" for nm in NM])])]},
    ],
)
def test_wavelengths(path, stack, options):
    tifffile.imwrite(path, stack, **options)
    assert_array_equal(read(path).wavelengths, NM)


def test_another_makers_tag_65000_is_no_wavelength(path, stack):
    tifffile.imwrite(path, stack, extratags=[(65000, "s", 0, "Owner: nobody")])
    assert read(path).wavelengths is None


def test_gdal_no_data_scale_and_offset(path, data):
    data[3, 4] = 0
    tags = [gdal_tag({}, [("SCALE", [1, 2, 3, 4, 0.5]), ("OFFSET", [7] * 5)]), (42113, "s", 0, "0")]
    tifffile.imwrite(path, data, planarconfig="contig", extratags=tags, metadata=None, **GREY)
    assert_allclose(read(path).data, np.where(data == 0, np.nan, data * np.array([1, 2, 3, 4, 0.5]) + 7))


def test_a_band_folder_with_no_data_in_one_band(tmp_path, data):
    data[3, 4, 2] = 0
    for band in range(5):
        tifffile.imwrite(tmp_path / f"band{band}.tif", data[..., band], extratags=[(42113, "s", 0, "0")])
    assert_array_equal(read(tmp_path).data, np.where(data == 0, np.nan, data))


def test_imagej_calibration(path, data, stack, refusal):
    tifffile.imwrite(path, stack, imagej=True, metadata={"cf": 0, "c0": -32768, "c1": 1})
    assert_array_equal(read(path).data, data - 32768.0)
    tifffile.imwrite(path, stack, imagej=True, metadata={"cf": 4, "c0": 1, "c1": 1})
    assert "calibration function" in refusal(path)
