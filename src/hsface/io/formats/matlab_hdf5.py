"""MATLAB v7.3: HDF5, with every array's axes reversed."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.stored import Stored, check_size
from hsface.io.formats.variables import Variable, read_variables
from hsface.io.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Stored:
    with h5py.File(path, "r", locking=False) as file:
        # Any other kind of link can lead to another file.
        items = {name: file[name] for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)}
        variables = {
            name: Variable(item.shape[::-1], partial(_load, item))
            for name, item in items.items()
            if _is_real_array(item)
        }
        return read_variables(variables, options)


def _is_real_array(item: h5py.HLObject) -> bool:
    """MATLAB stores text and masks as integers, and marks them with this attribute."""
    is_numeric = isinstance(item, h5py.Dataset) and item.shape and item.dtype.kind in "uif"
    return bool(is_numeric) and "MATLAB_int_decode" not in item.attrs


def _load(dataset: h5py.Dataset) -> np.ndarray:
    if dataset.external or dataset.is_virtual:
        raise HsfaceError(f"{dataset.name[1:]} keeps its data in other files, which are never opened")
    check_size(dataset.chunks or dataset.shape)
    return dataset[()].T
