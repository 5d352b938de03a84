"""Damaged and oversized files give a ReadError or a cube, and nothing on standard error."""

import io
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from hsface.errors import ReadError
from hsface.io import read

SAVERS = {
    "plain.mat": lambda path, data: savemat(path, {"cube": data, "wl": np.linspace(400, 600, 5)}),
    "packed.mat": lambda path, data: savemat(path, {"cube": data}, do_compression=True),
    "struct.mat": lambda path, data: savemat(path, {"s": {"name": "x", "in": {"cube": data}}}),
    "a.npy": np.save,
    "a.npz": np.savez_compressed,
    "pages.tif": lambda path, data: tifffile.imwrite(path, data.T, compression="lzw"),
    "samples.tif": lambda path, data: tifffile.imwrite(path, data[..., :3], photometric="rgb"),
    "deep.png": lambda path, data: path.write_bytes(imagecodecs.png_encode(data[..., :3].copy())),
    **{
        f"a.{suffix}": lambda path, data: Image.fromarray(data[..., 0].astype("u1")).save(path)
        for suffix in ("png", "jpg", "pgm", "bmp", "gif")
    },
}


@pytest.mark.parametrize("name", [*SAVERS, "a.hdr", "hdf5.mat"])
def test_cut_and_flipped_files(tmp_path, data, save_envi, save_mat73, capfd, caplog, recwarn, name):
    savers = SAVERS | {"a.hdr": save_envi, "hdf5.mat": lambda path, data: save_mat73(path, cube=data)}
    path = tmp_path / name
    savers[name](path, data)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    messages = []
    for trial in range(100):
        damaged = bytearray(whole if trial % 4 else whole[: rng.integers(len(whole))])
        for _ in range(trial % 4):  # half of the flips go to the first bytes, where the structure is
            damaged[rng.integers(min(len(whole), rng.choice([256, len(whole)])))] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            assert read(path).data.ndim == 3
        except ReadError as error:
            messages.append(str(error))
    assert messages
    assert all(message.startswith(f"{path}: ") and "\n" not in message for message in messages)
    assert (capfd.readouterr().err, caplog.records, recwarn.list) == ("", [], [])


def test_things_that_are_not_captures(tmp_path, refusal):
    (tmp_path / "empty.png").touch()
    os.mkfifo(tmp_path / "pipe.hdr")
    for name in ("a.doc", "a.hdr", "a.mat", "a.jpg", "b.raw"):
        (tmp_path / name).write_text("text")
    assert "no such file" in refusal(tmp_path / "gone.png")
    assert "empty" in refusal(tmp_path / "empty.png")
    assert "not a regular file" in refusal(tmp_path / "pipe.hdr")
    assert "unknown kind of file" in refusal(tmp_path / "a.doc")
    assert "not an ENVI header" in refusal(tmp_path / "a.hdr")
    assert "not a MATLAB file" in refusal(tmp_path / "a.mat")
    assert "not a PNG, JPEG" in refusal(tmp_path / "a.jpg")
    assert "no ENVI header: tried b.raw.hdr, b.hdr" in refusal(tmp_path / "b.raw")
    assert "not one capture" in refusal(tmp_path)


def png_claiming(side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT", b"IEND"]
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def npy_claiming(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


def mat_claiming(shape):
    matrix = struct.pack("<12I", 14, 0, 6, 8, 9, 0, 5, 12, *shape, 0) + struct.pack(
        "<HH4sII", 1, 1, b"c", 2, 0
    )
    packed = zlib.compress(matrix)
    return b"MATLAB 5.0".ljust(124) + b"\x00\x01IM" + struct.pack("<II", 15, len(packed)) + packed


UNDER_A_MEMORY_CAP = """
import resource, sys
import h5py, tifffile, PIL.Image
from hsface.errors import ReadError
from hsface.io import read
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        print(read(path).data.shape)
    except ReadError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_limits_are_checked_before_allocation(tmp_path, data, save_envi):
    huge, large = (8192, 8192, 300), (2048, 2048, 300)
    over, within = tmp_path / "over", tmp_path / "within"
    for folder, shape in ((over, huge), (within, large)):
        save_envi(folder / "a.hdr", data, data_type=4, lines=shape[0], samples=shape[1], bands=shape[2])
        with h5py.File(folder / "hdf5.mat", "w") as file:
            file.create_dataset("cube", shape, "f4", compression="gzip")[0, 0, 0] = 1
    os.truncate(within / "a.img", 4 * np.prod(large))  # sparse, so it takes no room
    (over / "a.img").rename(over / "a")
    (over / "a.npy").write_bytes(npy_claiming(huge))
    (over / "packed.mat").write_bytes(mat_claiming(huge))
    with zipfile.ZipFile(over / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cube.npy", npy_claiming(huge))
    for side in (12_000, 60_000):
        (over / f"{side}.png").write_bytes(png_claiming(side))
    tifffile.imwrite(over / "a.tif", data[..., 0], compression="lzw")
    with tifffile.TiffFile(over / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(60_000)
    for folder, prefix, side in (("named", "band", 11_000), ("numbered", "", 11_000), ("each", "", 60_000)):
        (over / folder).mkdir()
        for number in range(70):
            (over / folder / f"{prefix}{number}.png").write_bytes(png_claiming(side))

    causes = dict.fromkeys(over.iterdir(), "over the limit") | dict.fromkeys(
        within.iterdir(), "not enough memory"
    )
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, *causes]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    assert result.stderr == ""
    for line, (path, cause) in zip(result.stdout.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"{path}: ")
        assert cause in line
