import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from spectral.io import envi

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.io import read, write

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", ">u2"]


@pytest.mark.parametrize("suffix", [".hdr", ".img", ".tif", ".npz", ".npy"])
def test_round_trip_is_exact(tmp_path, suffix):
    rng = np.random.default_rng(0)
    for index, dtype in enumerate(DTYPES * 3):
        shape = tuple(rng.integers(1, 7, 3))
        data = np.frombuffer(rng.bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape)
        wavelengths = np.sort(rng.uniform(1, 14000, shape[2])) if rng.random() < 0.6 else None
        cube = Cube(data, wavelengths, tuple(np.flatnonzero(rng.random(shape[2]) < 0.3)))
        path = tmp_path / f"{index}{suffix}"
        write(cube, path)
        back = read(path, band_axis=2) if suffix == ".npy" else read(path)
        assert_array_equal(back.data, data)
        assert dtype in ("i1", "f2") or back.data.dtype == data.dtype.newbyteorder("=")
        if suffix != ".npy":
            assert_array_equal(back.wavelengths, wavelengths)
            assert back.bad_bands == cube.bad_bands


def test_other_readers_agree(tmp_path, data):
    cube = Cube(data, np.linspace(400, 600, 5), (1,))
    for name in ("a.hdr", "a.tif", "a.npz"):
        write(cube, tmp_path / name)
    image = envi.open(tmp_path / "a.hdr")
    assert_array_equal(image.open_memmap(), data)
    assert (image.bands.centers, image.metadata["bbl"]) == ([400, 450, 500, 550, 600], [1, 0, 1, 1, 1])
    assert_array_equal(tifffile.imread(tmp_path / "a.tif"), np.moveaxis(data, 2, 0))
    with np.load(tmp_path / "a.npz") as archive:
        assert_array_equal(archive["cube"], data)


def test_files_are_private_and_replaced_only_on_request(tmp_path, data):
    write(Cube(data), tmp_path / "a.hdr")
    assert {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {
        "a.hdr": 0o600,
        "a.img": 0o600,
    }
    (tmp_path / "a.hdr").unlink()
    with pytest.raises(HsfaceError, match=r"a\.img: already exists"):
        write(Cube(data + 1), tmp_path / "a.hdr")
    write(Cube(data + 1), tmp_path / "a.hdr", overwrite=True)
    assert_array_equal(read(tmp_path / "a.hdr").data, data + 1)


def test_a_failed_write_leaves_the_old_file(tmp_path, data, monkeypatch):
    def fill_the_disk(file, *_, **__):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    write(Cube(data), tmp_path / "a.npy")
    monkeypatch.setattr(np, "save", fill_the_disk)
    with pytest.raises(HsfaceError, match="No space left"):
        write(Cube(data + 1), tmp_path / "a.npy", overwrite=True)
    assert list(tmp_path.iterdir()) == [tmp_path / "a.npy"]
    assert_array_equal(read(tmp_path / "a.npy").data, data)


def test_unknown_suffix(tmp_path, data):
    with pytest.raises(HsfaceError, match=r"use \.hdr"):
        write(Cube(data), tmp_path / "a.png")
