"""MATLAB and NumPy files, whose arrays do not say which axis holds the bands."""

import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import netcdf_file, savemat

from hsface.io import read, scan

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


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cube_inside_matlab_structs_and_cells(tmp_path, data, refusal, compressed):
    path, cell = tmp_path / "a.mat", np.array([None, None])
    fields = {"note": "hi", "none": [], "scan": {"cube": data, "wavelengths": NM}, "wl": NM + 1}
    savemat(path, {"s": fields}, do_compression=compressed)
    assert_array_equal(read(path).data, data, strict=True)
    assert_array_equal(read(path).wavelengths, NM)
    cell[0], cell[1] = data + 1, data + 2
    savemat(path, {"s": fields, "c": cell}, do_compression=compressed)
    assert "s.scan.cube (14 x 12 x 5), c{1}" in refusal(path)
    assert_array_equal(read(path, variable="c{2}").data, data + 2)
    assert_array_equal(read(path, variable="cube").data, data)
    savemat(path, {"s": fields, "top": data + 3}, do_compression=compressed)
    assert_array_equal(read(path).data, data + 3)


def test_a_cube_inside_a_v73_struct(tmp_path, data, save_mat73):
    path = save_mat73(tmp_path / "a.mat", **{"s/cube": data, "s/wl": NM})
    for cube in (read(path), read(path, variable="s.cube")):
        assert_array_equal(cube.data, data)
        assert_array_equal(cube.wavelengths, NM)


@pytest.mark.parametrize("name", ["a.h5", "a.nc", "a.other"])
def test_hdf5_with_several_lists_of_wavelengths(tmp_path, data, name):
    with h5py.File(tmp_path / name, "w") as file:
        file["scene/reflectance"], file["wavelength"] = data, np.linspace(350, 900, 40)
        file["bands/wavelength_fwhm"], file["bands/wavelengths"] = np.full(5, 2.5), NM
    cube = read(scan(tmp_path).captures[0].path)
    assert_array_equal(cube.data, data, strict=True)
    assert_array_equal(cube.wavelengths, NM)


@pytest.mark.parametrize("dimensions", ["y x band", "band y x", "x band y", "time band y x"])
def test_netcdf_dimensions_give_the_axes(tmp_path, dimensions):
    cube, names = np.random.default_rng(0).random((1, 5, 5, 5)), dimensions.split()
    order = [["time", "y", "x", "band"].index(name) for name in names]
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file["cube"] = cube.transpose(order) if "time" in names else cube.transpose(0, *order)[0]
        for axis, name in enumerate(names):
            file[name] = {"time": [0], "band": NM * 1e-9}.get(name, 500 + 30 * np.arange(5))
            file[name].make_scale(name)
            file["cube"].dims[axis].attach_scale(file[name])
        file["band"].attrs["units"] = np.bytes_("m")
    assert_array_equal(read(tmp_path / "a.nc").data, cube[0])
    assert_array_equal(read(tmp_path / "a.nc").wavelengths, NM)


def test_netcdf_packed_values(tmp_path, data):
    data[0, 0], data[1, 1] = 9, 5000
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file["cube"] = data
        packing = {"scale_factor": [0.5], "add_offset": 3, "_FillValue": 9, "valid_range": [0, 4000]}
        file["cube"].attrs.update(packing | {"wavelength": NM})
    cube = read(tmp_path / "a.nc")
    assert_array_equal(cube.data, np.where((data == 9) | (data > 4000), np.nan, data / 2 + 3))
    assert_array_equal(cube.wavelengths, NM)


def test_netcdf3_is_refused_by_name(tmp_path, refusal):
    netcdf_file(tmp_path / "a.nc", "w").close()
    assert "netCDF-3" in refusal(tmp_path / "a.nc")
