"""NumPy's .npy and .npz, never with pickle."""

import math
from functools import partial
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from hsface.errors import HsfaceError
from hsface.io.formats.limits import check_length, check_size
from hsface.io.formats.signatures import read_head
from hsface.io.formats.stored import Stored
from hsface.io.formats.variables import Variable, read_variables
from hsface.io.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Stored:
    if not read_head(path).startswith(npy.MAGIC_PREFIX):
        return _read_archive(path, options)
    with path.open("rb") as file:
        _, dtype = _header(file)
        if dtype.kind not in "uif":
            raise HsfaceError(f"holds {dtype} values: expected real numbers (pickles are never loaded)")
        return Stored(_load(file, path.stat().st_size), band_axis=None)


def _read_archive(path: Path, options: ReadOptions) -> Stored:
    with ZipFile(path) as archive:
        variables = {}
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as file:
                    shape, dtype = _header(file)
                if dtype.kind in "uif":
                    load = partial(_load_member, archive, member)
                    variables[member.removesuffix(".npy")] = Variable(shape, load)
        stored = read_variables(variables, options)
        if "hsface_bad_bands" not in variables:
            return stored
        # `hsface.write` made this archive, so the bands are last and the wavelengths in nm.
        wavelengths = variables["wavelengths"].load() if "wavelengths" in variables else None
        bad_bands = np.flatnonzero(variables["hsface_bad_bands"].load())
        return Stored(stored.data, wavelengths, tuple(bad_bands.tolist()))


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    is_first_version = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
    return shape, dtype


def _load_member(archive: ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as file:
        return _load(file, archive.getinfo(name).file_size)


def _load(file: IO[bytes], size: int) -> np.ndarray:
    file.seek(0)
    shape, dtype = _header(file)
    check_size(shape, dtype.itemsize)
    check_length(file.tell() + math.prod(shape) * dtype.itemsize, size)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
