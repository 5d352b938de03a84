import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from hsface.io import ReadOptions, read, scan


def numbered(pattern, count):
    return [pattern.format(number) for number in range(1, count + 1)]


@pytest.mark.parametrize("pattern", ["{}.png", "band{}.tif", "s3_{:03}_v2.pgm", "{}.bmp"])
@pytest.mark.parametrize("count", [5, 33])
def test_bands_in_natural_order(tmp_path, bands, save_images, pattern, count):
    bands = bands[:: 32 // (count - 1)]
    folder = save_images(tmp_path / "josé" / "a", numbered(pattern, count), bands)
    for clutter in (".DS_Store", "._1.png", "Thumbs.db", "README", "a_RGB.bmp", "dark_ref.png"):
        (folder / clutter).write_text("clutter")
    cube = read(folder)
    assert_array_equal(cube.data, np.moveaxis(bands[:count], 0, 2), strict=True)
    assert cube.wavelengths is None
    dataset = scan(folder)
    assert (dataset.layout, dataset.captures[0].person) == ("capture", "josé")
    assert [problem.figures for problem in dataset.problems] == [{"people": ["a", "josé"]}]


@pytest.mark.parametrize("pattern", ["x_{1}nm.png", "{0}_{1} NM.png", "{1}.png", "band_{1}.0.png"])
def test_wavelengths_in_names(tmp_path, bands, save_images, pattern):
    wavelengths = [450, 550, 900, 1050]
    cube = read(save_images(tmp_path, [pattern.format(*pair) for pair in enumerate(wavelengths)], bands))
    assert_array_equal(cube.wavelengths, wavelengths)
    assert_array_equal(cube.data[..., 3], bands[3])


def test_16_bit_bands_of_pure_noise(tmp_path, data, save_images):
    save_images(tmp_path, numbered("{}.png", 5), np.moveaxis(data, 2, 0))
    assert_array_equal(read(tmp_path).data, data, strict=True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda band: None, "no 07.png between 06.png and 08.png"),
        (lambda band: band[:30], "07.png is 30 x 40, but other bands are 48 x 40"),
        (lambda band: band.astype("u2"), "07.png holds uint16"),
        (lambda band: np.dstack([band, band, band // 2]), "07.png: has 3 channels"),
    ],
)
def test_a_bad_band_is_named(tmp_path, bands, save_images, refusal, damage, cause):
    save_images(tmp_path, numbered("{:02}.png", 33), bands)
    (tmp_path / "07.png").unlink()
    if (image := damage(bands[6])) is not None:
        save_images(tmp_path, ["07.png"], [image])
    assert cause in refusal(tmp_path)
    assert scan(tmp_path).layout == "capture"


def test_a_cube_beside_the_bands_is_listed_and_shares_their_doubt(tmp_path, bands, data, save_images):
    folder = save_images(tmp_path / "ann" / "smile", numbered("band{}.png", 5), bands)
    np.save(folder / "other.npy", data)
    dataset = scan(folder)
    assert [(each.path.name, each.person) for each in dataset.captures] == [
        ("smile", "ann"),
        ("other.npy", "ann"),
    ]
    assert [each.doubt for each in dataset.captures] == 2 * dataset.problems


def test_two_cubes_in_one_folder(tmp_path, bands, save_images, refusal):
    save_images(tmp_path, numbered("cube1_{}.png", 8) + numbered("cube2_{}.png", 8), bands)
    assert "several series" in refusal(tmp_path, using=scan)


@pytest.mark.parametrize("count", [2, 5, 31])
def test_different_pictures_are_photographs(tmp_path, scene, save_images, refusal, count):
    save_images(tmp_path, numbered("{}.png", count), map(scene, range(count)))
    assert scan(tmp_path).summary() == f"1 person, {count} photographs"
    assert "--folders bands" in refusal(tmp_path)
    assert read(tmp_path, folders="bands").n_bands == count


def test_colour_images_and_tiff_cubes_are_not_bands(tmp_path, bands, save_images):
    save_images(tmp_path, numbered("{}.png", 9), [np.dstack([band, band, band // 2]) for band in bands])
    (tmp_path / "bob").mkdir()
    for name in numbered("{}.tif", 5):
        tifffile.imwrite(tmp_path / "bob" / name, bands)
    assert scan(tmp_path).summary() == "2 people, 5 cubes and 9 photographs"


def test_video_frames_are_ambiguous(tmp_path, scene, save_images, refusal):
    save_images(tmp_path / "alice", numbered("{}.png", 20), [scene(0)] * 20)
    assert "--folders bands|photos" in refusal(tmp_path, using=scan)
    assert scan(tmp_path, ReadOptions(folders="photos")).summary() == "1 person, 20 photographs"
    assert scan(tmp_path, ReadOptions(folders="bands")).summary() == "1 person, 1 cube"
