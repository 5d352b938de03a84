"""MATLAB and NumPy files, whose arrays do not say which axis holds the bands."""

import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from hsface.io import read

NM = np.linspace(400, 600, 5)


@pytest.fixture(params=["v5", "v7", "v7.3", "npz"])
def save(request, tmp_path, save_mat73):
    def save(**arrays):
        path = tmp_path / ("a.npz" if request.param == "npz" else "a.mat")
        if request.param == "npz":
            np.savez_compressed(path, **arrays)
        elif request.param == "v7.3":
            save_mat73(path, **arrays)
        else:
            savemat(path, arrays, do_compression=request.param == "v7")
        return path

    return save


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "f4", "f8", "i8"])
def test_the_only_cube_is_taken(save, data, dtype):
    data = data.astype(dtype)
    cube = read(save(mask=data[..., 0], a_long_name=data, x=np.arange(401, 413)))
    assert_array_equal(cube.data, data, strict=True)
    assert cube.wavelengths is None


@pytest.mark.parametrize("vectors", [{"wavelengths": NM}, {"wl": np.float32(NM / 1000)}, {"b": NM[:, None]}])
def test_wavelength_vector_settles_the_axis(save, data, vectors):
    cube = read(save(cube=data.transpose(0, 2, 1), fwhm=np.full(5, 10.0), **vectors))
    assert_array_equal(cube.data, data)
    assert_array_equal(cube.wavelengths, NM)


def test_variable_choice(save, data, refusal):
    path = save(raw=data, clean=data + 1)
    assert "--variable" in refusal(path)
    assert "clean (14 x 12 x 5)" in refusal(path, variable="other")
    assert_array_equal(read(path, variable="clean").data, data + 1)
    assert "no 3-D array" in refusal(save(flat=data[0], waves=data * 1j))


def test_wavelengths_of_the_wrong_length(save, data, refusal):
    path = save(cube=data, wavelengths=NM[:4])
    assert "has 5 bands, but the file gives 4 wavelengths" in refusal(path)
    assert_array_equal(read(path, wavelengths="400:600:50").wavelengths, NM)


def test_matlab_text_structs_and_masks_are_passed_over(tmp_path, data):
    savemat(tmp_path / "a.mat", {"note": "hi", "s": {"a": 1}, "mask": data > 9, "none": [], "c": data})
    assert_array_equal(read(tmp_path / "a.mat").data, data)


def test_big_endian_matlab_doubles_stored_as_bytes(tmp_path):
    flags, sides = struct.pack(">4I", 6, 8, 6, 0), struct.pack(">6I", 5, 12, 2, 2, 1, 0)
    matrix = flags + sides + struct.pack(">HH4sHH4B", 1, 1, b"c", 4, 2, 1, 2, 3, 4)
    path = tmp_path / "a.mat"
    path.write_bytes(b"MATLAB 5.0".ljust(124) + b"\x01\x00MI" + struct.pack(">II", 14, len(matrix)) + matrix)
    assert_array_equal(read(path).data[..., 0], np.array([[1.0, 3], [2, 4]]), strict=True)


@pytest.mark.parametrize("way", ["link", "soft link", "storage", "virtual"])
def test_hdf5_cannot_reach_other_files(tmp_path, data, save_mat73, refusal, way):
    other, path = str(save_mat73(tmp_path / "other.mat", cube=data)), tmp_path / "a.mat"
    with h5py.File(path, "w") as file:
        if way == "link":
            file["cube"] = h5py.ExternalLink(other, "cube")
        elif way == "soft link":
            file["group/far"] = h5py.ExternalLink(other, "cube")
            file["cube"] = h5py.SoftLink("/group/far")
        elif way == "storage":
            file.create_dataset("cube", (2, 8, 8), "u1", external=[(other, 0, 128)])
        else:
            layout = h5py.VirtualLayout(data.T.shape, data.dtype)
            layout[:] = h5py.VirtualSource(other, "cube", data.T.shape)
            file.create_virtual_dataset("cube", layout)
    assert ("no 3-D array" if "link" in way else "other files") in refusal(path)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((220, 180, 33), 2), ((31, 220, 180), 0), ((64, 64, 31), 2), ((51, 51, 204), 2), ((204, 51, 51), 0)],
)
def test_band_axis_from_the_shape(tmp_path, shape, axis):
    np.save(tmp_path / "a.npy", np.zeros(shape, "u1"))
    assert read(tmp_path / "a.npy").data.shape == (*np.delete(shape, axis), shape[axis])


@pytest.mark.parametrize("shape", [(51, 88, 72), (8, 8, 8), (40, 5, 40)])
def test_unclear_band_axis(tmp_path, refusal, shape):
    array = np.random.default_rng(0).random(shape)
    np.save(tmp_path / "a.npy", array)
    assert "--band-axis" in refusal(tmp_path / "a.npy")
    assert_array_equal(read(tmp_path / "a.npy", band_axis=1).data, array.transpose(0, 2, 1))


def test_big_endian_fortran_npy(tmp_path, data):
    np.save(tmp_path / "a.npy", np.asfortranarray(data.astype(">u2")))
    assert_array_equal(read(tmp_path / "a.npy").data, data, strict=True)


def test_pickles_and_other_arrays_are_refused(tmp_path, refusal):
    objects = np.full((4, 4, 2), None)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", objects)
    np.save(tmp_path / "b.npy", np.zeros((2, 2, 2, 2)))
    assert "pickles are never loaded" in refusal(tmp_path / "a.npy")
    assert "no 3-D array" in refusal(tmp_path / "a.npz")
    assert "2 or 3 axes" in refusal(tmp_path / "b.npy")
