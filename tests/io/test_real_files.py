"""Files that other programs wrote, against independent readers."""

import shutil

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import loadmat
from spectral.io import envi

from hsface.io import read, scan
from hsface.io.formats.bands_or_photos import _grey_neighbours, edge_correlation


@pytest.mark.filterwarnings("ignore:Parameters with non-lowercase names")
@pytest.mark.parametrize(
    ("name", "has_wavelengths"),
    [
        ("envi_fpipy/house_crop_4b_RAW.dat", False),
        ("envi_plantcv/darkReference", True),
        ("envi_specim_fenix/Radiometric_8x2_1x1.dat", True),
    ],
)
def test_envi(shared, name, has_wavelengths):
    path = shared / "formats" / name
    expected = envi.open(path.with_suffix(".hdr"), path)
    for cube in (read(path), read(path.with_suffix(".hdr"))):
        assert_array_equal(cube.data, expected.open_memmap(), strict=True)
        assert_array_equal(cube.wavelengths, expected.bands.centers if has_wavelengths else None)


def test_envi_with_wavelengths_in_its_band_names(shared):
    path = shared / "formats/envi_hyspc/toy.bil"
    cube = read(path)
    assert_array_equal(cube.data, envi.open(path.with_suffix(".hdr"), path).open_memmap(), strict=True)
    assert_array_equal(cube.wavelengths, [423.84, 466.29, 508.84, 551.44])


def test_envi_without_byte_order(shared):
    path = shared / "formats/envi_plantcv/corn-kernel-hyperspectral.raw"
    cube = read(path.with_suffix(".hdr"))
    assert_array_equal(cube.data, np.fromfile(path, "<u2").reshape(31, 580, 43).transpose(0, 2, 1))
    assert_array_equal(cube.wavelengths[[0, -1]], [366.551, 1048.421])


@pytest.mark.parametrize("stem", ["HySpexNIR", "example2"])
def test_envi_without_data(shared, refusal, stem):
    assert f"data file is missing: tried {stem}.img" in refusal(shared / f"formats/envi_hyspc/{stem}.hdr")


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("bllanos/d2_colorChecker30cm_dHyper.mat", "I_hyper"),
        ("mat_gatorsense/an_hsi_image_sub_for_demo.mat", "hsi_img_sub"),
    ],
)
def test_matlab(shared, name, variable):
    cube, expected = read(shared / "formats" / name), loadmat(shared / "formats" / name)
    assert_array_equal(cube.data, expected[variable], strict=True)
    assert_array_equal(
        cube.wavelengths, expected["wavelengths"].ravel() if "wavelengths" in expected else None
    )


def test_tiff_bands(shared):
    folder = shared / "formats/bllanos"
    cube = read(folder)
    assert_array_equal(cube.data, np.dstack([tifffile.imread(file) for file in sorted(folder.glob("*.tif"))]))
    assert_array_equal(cube.wavelengths, np.arange(400, 701, 50))


def test_cave(shared):
    cube = read(shared / "cave/face_ms")
    assert (cube.data.shape, cube.data.dtype) == ((512, 512, 31), np.uint16)
    assert_array_equal(cube.wavelengths, np.arange(400, 701, 10))
    with Image.open(shared / "cave/face_ms/face_ms_10.png") as band:
        assert_array_equal(cube.data[..., 9], band)


@pytest.mark.parametrize(
    ("name", "layout", "summary"),
    [
        ("orl", "orl", "40 people, 400 photographs"),
        ("orl/s1", "orl", "1 person, 10 photographs"),
        ("london", "folders", "72 people, 144 photographs"),
        ("cave", "cave", "1 person, 1 cube"),
    ],
)
def test_datasets(shared, name, layout, summary):
    dataset = scan(shared / name)
    assert (dataset.layout, dataset.summary(), dataset.problems) == (layout, summary, [])


@pytest.mark.parametrize("count", [4, 5, 10])
def test_renamed_photographs_are_told_by_their_pixels(shared, tmp_path, count):
    for person in range(1, 41):
        (tmp_path / f"person{person}").mkdir()
        for number in range(1, count + 1):
            shutil.copyfile(shared / f"orl/s{person}/{number}.pgm", tmp_path / f"person{person}/{number}.pgm")
    assert scan(tmp_path).summary() == f"40 people, {40 * count} photographs"


@pytest.mark.parametrize(("count", "highest"), [(4, 0.85), (5, 0.85), (10, 0.62)])
def test_the_edge_correlations_of_orl_that_set_the_limits(shared, count, highest):
    medians = []
    for folder in (shared / "orl").glob("s*"):
        pairs = _grey_neighbours([folder / f"{number + 1}.pgm" for number in range(count)])
        medians.append(np.median([score for pair in pairs if (score := edge_correlation(*pair)) is not None]))
    assert (round(np.median(medians), 1), round(max(medians), 2)) == (0.4, highest)


@pytest.mark.parametrize("step", [1, 6])
def test_renamed_bands_are_told_by_their_pixels(shared, tmp_path, save_images, step):
    bands = np.moveaxis(read(shared / "cave/face_ms").data[::2, ::2, ::step] >> 8, 2, 0).astype("u1")
    save_images(tmp_path, [f"{number}.pgm" for number in range(31)], bands)
    assert scan(tmp_path).summary() == "1 person, 1 cube"
