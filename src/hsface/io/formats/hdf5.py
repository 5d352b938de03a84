"""HDF5, and the formats built on it: netCDF-4, and MATLAB v7.3, which reverses every array's axes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.limits import check_size
from hsface.io.formats.pixels import mask, mask_values, rescale
from hsface.io.formats.signatures import read_head
from hsface.io.formats.stored import Stored
from hsface.io.formats.variables import Variable, read_variables
from hsface.io.formats.wavelengths import to_nanometres
from hsface.io.names import suffix
from hsface.io.options import ReadOptions

_BAND_DIMENSION = re.compile(r"band|wave|^wv?l|lamb?da|spectr|channel")
_COLUMN_DIMENSION = re.compile(r"x|col(umn)?s?|samples?|width|lon(gitude)?")
_ROW_DIMENSION = re.compile(r"y|rows?|lines?|height|lat(itude)?")
_NUMBERED_NAME = re.compile(r"(.*?)(\d+(?:\.\d+)?)([^\d/]*)")
_MAX_NAME, _MIN_BANDS = 200, 4
# What netCDF leaves in cells that were never written, unless a variable names its own value.
_DEFAULT_FILLS = {"f": 9.969209968386869e36, "i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295}
_NO_DATA_ATTRIBUTES = ("_FillValue", "missing_value", "Data_Ignore_Value")


def read(path: Path, options: ReadOptions) -> Stored:
    is_matlab = suffix(path) == ".mat" or read_head(path).startswith(b"MATLAB")
    with _opened(path) as file:
        items: dict[str, h5py.HLObject] = {}
        file.visititems(items.__setitem__)  # follows hard links only: any other kind can lead to another file
        # HDF5 opens other files as soon as such a dataset is asked for its shape, so drop these first.
        elsewhere = [name for name, item in items.items() if _lies_in_other_files(item)]
        items = {name: item for name, item in items.items() if name not in elsewhere}
        variables = dict(_matlab_variables(items) if is_matlab else _variables({"": file, **items}))
        if not (options.mosaic or any(each.is_cube for each in variables.values())):
            variables |= _stacks_of_bands(variables, items)
        has_cube = any(each.is_image if options.mosaic else each.is_cube for each in variables.values())
        if elsewhere and (not has_cube or (options.variable or "").strip("/") in elsewhere):
            raise HsfaceError(f"{elsewhere[0]} keeps its data in other files, which are never opened")
        return read_variables(variables, options)


def _opened(path: Path) -> h5py.File:
    """Network drives often cannot lock files. But if the caller has the file open with a lock, HDF5 insists on one."""
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:
        return h5py.File(path, "r")


def _lies_in_other_files(item: h5py.HLObject) -> bool:
    return isinstance(item, h5py.Dataset) and bool(item.is_virtual or item.external)


def _stacks_of_bands(variables: dict[str, Variable], items: dict[str, h5py.HLObject]) -> dict[str, Variable]:
    """Images whose names differ only in a number, such as Lt_400 and Lt_410, as the cube Lt_* and its wavelengths."""
    series = defaultdict(list)
    for name, variable in variables.items():
        numbered = _NUMBERED_NAME.fullmatch(name[-_MAX_NAME:])
        if numbered and name in items and variable.is_image:
            stated = [*_numbers(items[name], "wavelength"), *_numbers(items[name], "radiation_wavelength")]
            before, number, after = numbered.groups()
            series[f"{before}*{after}", variable.shape].append((float(number), stated[:1], variable))
    stacks = {}
    for (name, shape), bands in series.items():
        if len(bands) >= _MIN_BANDS:
            numbers, stated, images = zip(*sorted(bands, key=lambda band: band[0]), strict=True)
            stacks[name] = Variable((*shape, len(images)), partial(_load_stack, images), band_axis=2)
            if (nm := to_nanometres(np.ravel(stated) if all(stated) else numbers)) is not None:
                stacks[f"{name}/wavelength"] = Variable(nm.shape, nm.copy)
    return stacks


def _load_stack(bands: Sequence[Variable]) -> np.ndarray:
    first = bands[0].load()
    check_size((*first.shape, len(bands)), first.itemsize)
    return np.dstack([first, *(band.load() for band in bands[1:])])


def _is_real_array(item: h5py.HLObject) -> bool:
    return isinstance(item, h5py.Dataset) and bool(item.shape) and item.dtype.kind in "uif"


def _matlab_variables(items: dict[str, h5py.HLObject]) -> Iterator[tuple[str, Variable]]:
    """A struct is a group, and the contents of cells lie in the group #refs#."""
    for name, item in items.items():
        # MATLAB stores text and masks as integers, and marks them with this attribute.
        if _is_real_array(item) and "MATLAB_int_decode" not in item.attrs:
            load = partial(_load_reversed, item)
            yield name.replace("/", "."), Variable(item.shape[::-1], load, is_field="/" in name)


def _variables(items: dict[str, h5py.HLObject]) -> Iterator[tuple[str, Variable]]:
    """The datasets, and the attributes that may list wavelengths."""
    for name, item in items.items():
        if _is_real_array(item):
            yield name, _variable(item)
        for key in item.attrs:
            if _BAND_DIMENSION.search(key.lower()) and (values := _numbers(item, key)).size > 1:
                unit = _text(item, "wavelength_units")
                yield f"{name}/{key}".lstrip("/"), Variable(values.shape, values.copy, unit=unit)


def _variable(dataset: h5py.Dataset) -> Variable:
    """The array in the order that its dimensions' names give, and without extra axes of length 1, such as time."""
    axes = [axis for axis, side in enumerate(dataset.shape) if side > 1 or dataset.ndim <= 3]
    band_axis = None
    if len(axes) == 3:
        names = {axis: _dimension_name(dataset, axis) for axis in axes}
        rows = [axis for axis in axes if _ROW_DIMENSION.fullmatch(names[axis])]
        cols = [axis for axis in axes if _COLUMN_DIMENSION.fullmatch(names[axis])]
        bands = [axis for axis in axes if _BAND_DIMENSION.search(names[axis])]
        if len(rows) == len(cols) == 1:
            bands = [axis for axis in axes if axis not in rows + cols]
            others = iter(rows + cols)
            axes = [axis if axis in bands else next(others) for axis in axes]
        band_axis = axes.index(bands[0]) if len(bands) == 1 else None
    shape = tuple(dataset.shape[axis] for axis in axes)
    unit = _text(dataset, "units") or _text(dataset, "Units")
    return Variable(shape, partial(_load_unpacked, dataset, axes), band_axis, unit)


def _dimension_name(dataset: h5py.Dataset, axis: int) -> str:
    """netCDF attaches a named dataset to each dimension, and plain HDF5 may label it."""
    dimension = dataset.dims[axis]
    name = dimension.label or (dimension[0].name if len(dimension) else "")
    return str(name).rpartition("/")[2].lower()


def _load(dataset: h5py.Dataset) -> np.ndarray:
    for shape in filter(None, (dataset.shape, dataset.chunks)):
        check_size(shape, dataset.dtype.itemsize)
    if not dataset.id.get_storage_size():
        raise HsfaceError(f"no data was ever written to {dataset.name[1:]}")
    return dataset[()]


def _load_reversed(dataset: h5py.Dataset) -> np.ndarray:
    return _load(dataset).T


def _load_unpacked(dataset: h5py.Dataset, axes: list[int]) -> np.ndarray:
    """The values by netCDF's CF conventions: missing ones are NaN, and the rest are scaled."""
    data = _load(dataset)
    no_data, valid_range = _no_data_values(dataset), _numbers(dataset, "valid_range")
    lows = np.append(valid_range[:1], _numbers(dataset, "valid_min"))
    highs = np.append(valid_range[1:], _numbers(dataset, "valid_max"))
    if _text(dataset, "_Unsigned").lower() == "true" and data.dtype.kind == "i":
        data = data.view(data.dtype.str.replace("i", "u"))
        no_data, lows, highs = (values % 2.0 ** (8 * data.itemsize) for values in (no_data, lows, highs))
    for low in lows:
        data = mask(data, data < low)
    for high in highs:
        data = mask(data, data > high)
    gain = _one_number(dataset, "scale_factor", 1) / _one_number(dataset, "Scale_Factor", 1)  # NEON's divides
    data = rescale(mask_values(data, no_data), gain, _one_number(dataset, "add_offset", 0))
    dropped = [axis for axis in range(data.ndim) if axis not in axes]
    return data.transpose(axes + dropped).reshape([data.shape[axis] for axis in axes])


def _no_data_values(dataset: h5py.Dataset) -> np.ndarray:
    """The values that the attributes name, and the one that netCDF leaves in unwritten cells."""
    named = np.concatenate([_numbers(dataset, key) for key in _NO_DATA_ATTRIBUTES])
    default = _DEFAULT_FILLS.get("f" if dataset.dtype.kind == "f" else dataset.dtype.str[1:])
    if (
        default
        and "_FillValue" not in dataset.attrs
        and np.isclose(float(dataset.fillvalue), default, 1e-7, 0)
    ):
        return np.append(named, dataset.fillvalue)
    return named


def _numbers(item: h5py.HLObject, key: str) -> np.ndarray:
    values = np.ravel(item.attrs.get(key, []))
    return values.astype(float) if values.dtype.kind in "uif" else np.empty(0)


def _one_number(dataset: h5py.Dataset, key: str, default: float) -> float:
    values = _numbers(dataset, key)
    if key in dataset.attrs and values.size != 1:
        raise HsfaceError(f"the attribute {key} of {dataset.name[1:]} must be one number")
    return float(values[0]) if values.size else default


def _text(item: h5py.HLObject, key: str) -> str:
    value = next(iter(np.ravel(item.attrs.get(key, ""))), "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
