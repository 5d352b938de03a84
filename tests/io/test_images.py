import sys

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from hsface.io import read, scan


@pytest.fixture
def colour(scene):
    return np.dstack([scene(seed) for seed in range(3)])


@pytest.mark.parametrize("suffix", [".png", ".PNG", ".bmp", ".gif", ".tif", ".pgm"])
@pytest.mark.parametrize("mode", ["L", "RGB", "P", "RGBA", "LA"])
def test_grey_is_one_band_however_it_was_saved(tmp_path, scene, suffix, mode):
    if suffix in (".pgm", ".bmp", ".gif") and mode not in ("L", "RGB"):
        mode = "L"
    Image.fromarray(scene(0)).convert(mode).save(tmp_path / f"a{suffix}")
    cube = read(tmp_path / f"a{suffix}")
    assert_array_equal(cube.data, scene(0)[..., None], strict=True)
    assert cube.is_photograph


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_colour_is_rgb(tmp_path, colour, suffix, mode):
    image = Image.fromarray(colour).convert(mode)
    image.save(tmp_path / f"a{suffix}")
    assert_array_equal(read(tmp_path / f"a{suffix}").data, np.array(image.convert("RGB")), strict=True)


@pytest.mark.parametrize(("suffix", "options"), [(".jpg", {}), (".tif", {"compression": "jpeg"})])
def test_lossy_colour(tmp_path, colour, suffix, options):
    Image.fromarray(colour).save(tmp_path / f"a{suffix}", quality=98, **options)
    assert np.abs(read(tmp_path / f"a{suffix}").data - colour.astype(int)).mean() < 8


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, scene, suffix, orientation):
    image = Image.fromarray(scene(0))
    image.getexif()[0x0112] = orientation
    image.save(
        tmp_path / f"a{suffix}", exif=image.getexif(), **({"quality": 100} if suffix == ".jpg" else {})
    )
    upright = np.array(ImageOps.exif_transpose(image), int)
    assert_allclose(read(tmp_path / f"a{suffix}").data[..., 0], upright, atol=2)


@pytest.mark.parametrize(("channels", "kept"), [(1, 1), (2, 1), (3, 3), (4, 3)])
def test_16_bit_png(tmp_path, data, channels, kept):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(data[..., :channels].copy()))
    assert_array_equal(read(tmp_path / "a.png").data, data[..., :kept], strict=True)


@pytest.mark.parametrize(("magic", "channels"), [("P5", 1), ("P6", 3)])
@pytest.mark.parametrize("maximum", [4095, 65535])
def test_16_bit_netpbm(tmp_path, data, magic, channels, maximum):
    pixels = data[..., :channels]
    (tmp_path / "a.pnm").write_bytes(f"{magic} 12 14 {maximum}\n".encode() + pixels.astype(">u2").tobytes())
    assert_array_equal(read(tmp_path / "a.pnm").data, pixels, strict=True)


@pytest.mark.parametrize(
    ("bands_first", "options"),
    [
        (True, {"compression": "lzw"}),
        (True, {"metadata": None, "byteorder": ">"}),
        (True, {"imagej": True}),
        (True, {"ome": True}),
        (True, {"planarconfig": "separate"}),
        (False, {"planarconfig": "contig", "compression": "lzw", "predictor": True}),
        (False, {"planarconfig": "contig", "tile": (16, 16)}),
        (False, {"metadata": {"axes": "YXC"}}),
        (False, {}),
    ],
)
def test_tiff_pages_and_samples(tmp_path, data, bands_first, options):
    stored = np.moveaxis(data, 2, 0) if bands_first else data
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", **options)
    assert_array_equal(read(tmp_path / "a.tif").data, data, strict=True)


def test_tiff_thumbnail_is_no_band_but_an_odd_page_is_an_error(tmp_path, data, refusal):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.moveaxis(data, 2, 0))
    tifffile.imwrite(path, data[:4, :4, 0], append=True, subfiletype=1)
    assert_array_equal(read(path).data, data)
    tifffile.imwrite(path, data[:4, :4, 0], append=True)
    assert "page 6 is 4 x 4 uint16" in refusal(path)


def test_tiff_with_white_as_zero(tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", 255 - scene(0), photometric="miniswhite")
    assert_array_equal(read(tmp_path / "a.tif").data[..., 0], scene(0))


def test_tiff_cut_between_pages_loses_no_bands_in_silence(tmp_path, data, refusal, caplog):
    path = tmp_path / "a.tif"
    for band in np.moveaxis(data, 2, 0):
        tifffile.imwrite(path, band, append=True)
    with tifffile.TiffFile(path) as file:
        cut = file.pages[3].offset
    path.write_bytes(path.read_bytes()[:cut])
    assert "damaged" in refusal(path)
    assert not caplog.records


def test_tiff_whose_pages_form_a_circle(tmp_path, data, refusal):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.moveaxis(data, 2, 0), byteorder="<")
    with tifffile.TiffFile(path) as file:
        link, first = file.pages.next_page_offset, file.pages[0].offset
    with path.open("r+b") as file:
        file.seek(link)
        file.write(first.to_bytes(4, "little"))
    assert "circle" in refusal(path)


def test_webp(tmp_path, colour):
    Image.fromarray(colour).save(tmp_path / "a.webp", lossless=True)
    assert_array_equal(read(tmp_path / "a.webp").data, colour)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *[(name, "JPEG") for name in ("a.jfif", "a.HEIC", "a.tif", "a.mat", "subject01.happy", "a")],
        *[("a.jp2", "JPEG2000"), ("a.tga", "TGA"), ("a.sgi", "SGI"), ("a.avif", "AVIF"), ("a.png", "TIFF")],
    ],
)
def test_the_content_decides(tmp_path, colour, name, kind):
    Image.fromarray(colour).save(tmp_path / name, kind)
    with Image.open(tmp_path / name) as image:
        assert_array_equal(read(tmp_path / name).data, np.array(image))
    dataset = scan(tmp_path)
    assert ([capture.path.name for capture in dataset.captures], dataset.problems) == ([name], [])


def test_heic_is_an_extra(tmp_path, colour, refusal, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(colour)).save(tmp_path / "a.heic", quality=-1, chroma=444)
    assert_allclose(read(tmp_path / "a.heic").data, colour, atol=3)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert "needs the heic extra" in refusal(tmp_path / "a.heic")


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(tmp_path, colour, refusal, options):
    path = tmp_path / "a.jpg"
    Image.fromarray(colour).save(path, quality=90, **options)
    whole, expected = path.read_bytes(), read(path).data
    for missing in (1, 2):
        path.write_bytes(whole[:-missing])
        assert_array_equal(read(path).data, expected)
    for length in (len(whole) - 8, len(whole) - 200, whole.rindex(b"\xff\xc4"), whole.rindex(b"\xff", 0, -2)):
        path.write_bytes(whole[:length])
        assert "damaged" in refusal(path)


def test_a_progressive_jpeg_cut_at_a_restart_marker_is_refused(tmp_path, colour, refusal):
    path = tmp_path / "a.jpg"
    Image.fromarray(colour).save(path, progressive=True, restart_marker_rows=1)
    path.write_bytes(path.read_bytes().rpartition(b"\xff\xd1")[0])
    assert "damaged" in refusal(path)


def save_with_gamma(path, pixels, gamma):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", round(gamma * 100_000).to_bytes(4))
    Image.fromarray(pixels).save(path, pnginfo=chunks)


@pytest.mark.parametrize(("gamma", "power"), [(0.45455, 1), (1, 1 / 2.2), (1 / 1.8, 1.8 / 2.2)])
def test_a_photograph_is_brought_to_the_usual_gamma(tmp_path, colour, gamma, power):
    save_with_gamma(tmp_path / "a.png", colour, gamma)
    assert_allclose(read(tmp_path / "a.png").data, 255 * (colour / 255) ** power, atol=0.51)


@pytest.mark.parametrize("gamma", [0.45455, 1])
def test_bands_are_brought_to_linear_light(tmp_path, data, gamma):
    encoded = np.round(65535 * (data / 65535) ** gamma).astype("u2")
    for band in range(5):
        save_with_gamma(tmp_path / f"band{band}.png", encoded[..., band], gamma)
    assert_allclose(read(tmp_path).data, data, atol=0.5)
