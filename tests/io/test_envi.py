import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hsface.io import read, scan

NM = [400, 450, 500, 550, 600]


@pytest.fixture
def header(tmp_path):
    return tmp_path / "얼굴 é.hdr"


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8", "u2", "u4", "i8", "u8"])
@pytest.mark.parametrize(("interleave", "order"), [("bsq", "<"), ("bil", ">"), ("bip", ">")])
def test_types_interleaves_and_byte_orders(header, data, save_envi, dtype, interleave, order):
    stored = data.astype(order + dtype)
    cube = read(save_envi(header, stored, interleave, header_offset=7))
    assert_array_equal(cube.data, stored)
    assert cube.data.dtype == np.dtype(dtype)
    assert cube.data.flags.writeable


@pytest.mark.parametrize("suffix", ["", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".spe", ".RAW"])
def test_either_file_gives_the_cube(header, data, save_envi, suffix):
    save_envi(header, data, suffix=suffix)
    assert_array_equal(read(header).data, data)
    assert_array_equal(read(header.with_suffix(suffix)).data, data)


def test_header_named_after_the_whole_data_file(tmp_path, data, save_envi):
    save_envi(tmp_path / "a.bil.hdr", data, suffix="")
    assert_array_equal(read(tmp_path / "a.bil").data, data)
    assert [capture.path.name for capture in scan(tmp_path).captures] == ["a.bil.hdr"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff\n" + text.upper(),
        lambda text: text.replace("\n", "  \n\n; lines = {9\n\t"),
        lambda text: text.replace("600}", "600,\n}").replace("450,", "450\n; comment\n,"),
        lambda text: text.replace("= {", "=\n{").replace("bsq", "bsq ; by band"),
        lambda text: text.replace(" = ", "=") + "bbl = {}\nheader offset =\ndescription = {\nbands = 2; x }",
        lambda text: text.replace("{", '"{').replace("}", '}"').replace("bsq", '"bsq"'),
        lambda text: text.replace("byte order = 0\n", ""),
    ],
)
def test_untidy_headers(header, data, save_envi, change):
    save_envi(header, data, wavelength=NM, wavelength_units="nm")
    header.write_bytes(change(header.read_text()).encode())
    cube = read(header)
    assert_array_equal(cube.data, data)
    assert_array_equal(cube.wavelengths, NM)


@pytest.mark.parametrize("unit", ["Micrometers", "micrometres", "um", "µm", "\u03bcm", "Microns", None])
def test_micrometres(header, data, save_envi, unit):
    save_envi(header, data, wavelength=[nm / 1000 for nm in NM], wavelength_units=unit)
    assert_array_equal(read(header).wavelengths, NM)


def test_micro_sign_in_a_windows_code_page(header, data, save_envi):
    save_envi(header, data, wavelength=[nm / 1000 for nm in NM], wavelength_units="µm")
    header.write_bytes(header.read_text("utf-8").encode("cp1252"))
    assert_array_equal(read(header).wavelengths, NM)


@pytest.mark.parametrize(("values", "unit"), [(NM, "Unknown"), (NM, "Wavenumber"), ([1, 2, 3, 4, 5], None)])
def test_unknown_units_give_no_wavelengths(header, data, save_envi, values, unit):
    assert read(save_envi(header, data, wavelength=values, wavelength_units=unit)).wavelengths is None


def test_falling_wavelengths_carry_their_bands_and_flags(header, data, save_envi):
    cube = read(save_envi(header, data, wavelength=NM[::-1], bbl=[0, 1, 1, 1, 1]))
    assert_array_equal(cube.data, data[..., ::-1])
    assert_array_equal(cube.wavelengths, NM)
    assert cube.bad_bands == (4,)


@pytest.mark.parametrize(("dtype", "result"), [("i2", "f4"), ("f4", "f4"), ("i8", "f8")])
def test_scale_and_ignore_value(header, data, save_envi, dtype, result):
    data = data.astype(dtype)
    data[2, 3] = -9999
    cube = read(save_envi(header, data, reflectance_scale_factor=1e4, data_ignore_value=-9999))
    assert cube.data.dtype == result
    assert_allclose(cube.data, np.where(data < 0, np.nan, data / 1e4), rtol=1e-6)


def test_fields_without_effect_keep_the_type(header, data, save_envi):
    save_envi(header, data, reflectance_scale_factor=1.0, data_ignore_value=-1)
    assert read(header).data.dtype == np.uint16


def test_rounded_ignore_value_in_single_precision(header, save_envi):
    data = np.array([[[np.finfo("f4").min, 1]]], "f4")
    assert_array_equal(
        read(save_envi(header, data, data_ignore_value="-3.40282347e+38")).data, [[[np.nan, 1]]]
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"data_type": 6}, "complex"),
        ({"data_type": 99}, "data type 99"),
        ({"samples": None}, "no 'samples'"),
        ({"samples": -3}, "'samples' must be a whole number"),
        ({"samples": "many"}, "'samples' is not numeric"),
        ({"samples": 0}, "no pixels"),
        ({"lines": 15}, "expected 1800 bytes, found 1680"),
        ({"byte_order": 2}, "byte order"),
        ({"wavelength": NM[:4]}, "--wavelengths"),
        ({"wavelength": "{400, 450"}, "closing brace"),
        ({"bbl": [1, 0]}, "'bbl' has 2 entries"),
        ({"file_compression": 1}, "file compression"),
        ({"reflectance_scale_factor": -1}, "positive"),
    ],
)
def test_bad_headers(header, data, save_envi, refusal, fields, cause):
    assert cause in refusal(save_envi(header, data, **fields))


def test_a_header_cannot_name_another_file(header, data, save_envi, refusal):
    other = save_envi(header.with_name("other.hdr"), data).with_suffix(".img")
    save_envi(header, data, data_file=other).with_suffix(".img").unlink()
    assert "tried 얼굴 é.img, 얼굴 é.dat" in refusal(header)


@pytest.fixture
def specim(tmp_path, data, save_envi):
    """A Specim IQ folder, and the reflectance that its raw capture stands for."""
    folder = tmp_path / "alice" / "042"
    dark = np.arange(60, dtype="u2").reshape(1, 12, 5)
    save_envi(folder / "capture/042.hdr", data + dark, "bil", ".raw", wavelength=NM)
    save_envi(folder / "capture/DARKREF_042.hdr", dark, "bil", ".raw")
    save_envi(folder / "capture/WHITEREF_042.hdr", dark + 4000, "bil", ".raw")
    (folder / "042.png").touch()
    return folder, data / 4000


def test_specim_capture_is_calibrated(specim):
    folder, reflectance = specim
    assert_allclose(read(folder).data, reflectance, rtol=1e-6)
    assert_array_equal(read(folder).wavelengths, NM)
    assert scan(folder).layout == "capture"
    assert [(each.path, each.person) for each in scan(folder.parents[1]).captures] == [(folder, "alice")]


def test_specim_results_win_unless_a_reference_is_given(specim, data, save_envi):
    folder, reflectance = specim
    save_envi(folder / "results/REFLECTANCE_042.hdr", data.astype("f4"), "bil", ".dat")
    assert_array_equal(read(folder).data, data)
    assert_allclose(read(folder, white=folder / "capture/WHITEREF_042.hdr").data, reflectance, rtol=1e-6)


def test_references_are_averaged_over_their_lines(tmp_path, save_envi):
    raw = save_envi(tmp_path / "raw.hdr", np.array([[[5], [60], [7]]], "u1"))
    dark = save_envi(tmp_path / "d.hdr", np.array([[[8], [8], [9]], [[12], [12], [9]]], "u1"))
    white = save_envi(tmp_path / "w.hdr", np.array([[[110], [210], [9]]], "u1"))
    assert_allclose(read(raw, dark=dark, white=white).data.ravel(), [-0.05, 0.25, np.nan])
    assert_allclose(read(raw, dark=dark).data.ravel(), [-5, 50, -2])
    assert_allclose(read(raw, white=white).data.ravel(), [5 / 110, 60 / 210, 7 / 9])


def test_bad_references(tmp_path, data, save_envi, refusal):
    raw, narrow = save_envi(tmp_path / "raw.hdr", data), save_envi(tmp_path / "narrow.hdr", data[:, :7])
    assert f"--dark {narrow}: has 7 columns and 5 bands" in refusal(raw, dark=narrow)
    assert "--white gone.hdr: no such file" in refusal(raw, white="gone.hdr")
    assert "nowhere brighter" in refusal(raw, dark=raw, white=raw)
