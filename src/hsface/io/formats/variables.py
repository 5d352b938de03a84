"""Finds the cube and its wavelengths among the named arrays of a MATLAB, HDF5 or .npz file."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.limits import check_size, format_shape
from hsface.io.formats.stored import Stored
from hsface.io.formats.wavelengths import to_nanometres
from hsface.io.options import MAX_WAVELENGTHS, ReadOptions

_WAVELENGTH_NAME = re.compile(r"wave_?l|lamb?da|^(wl|wvl|wav)", re.IGNORECASE)
_OTHER_VECTOR_NAME = re.compile(r"fwhm|width|^(x|y|lat|lon|latitude|longitude|time)$", re.IGNORECASE)
_MIN_UNNAMED_NM = 300
_MAX_LISTED = 12  # names in a message


class Variable(NamedTuple):
    """A real numeric array that has not been loaded yet.

    `is_field` marks one inside a MATLAB struct or cell, which gives way to a cube at the top level.
    """

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]
    band_axis: int | None = None
    unit: str = ""
    is_field: bool = False

    @property
    def is_cube(self) -> bool:
        return len(self.shape) == 3

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 2 and min(self.shape) > 1


def read_variables(variables: dict[str, Variable], options: ReadOptions) -> Stored:
    name = _cube_name(variables, options)
    cube = variables[name]
    check_size(cube.shape)
    band_axis = cube.band_axis if options.band_axis is None else options.band_axis
    return Stored(cube.load(), _wavelengths(variables, name, options), band_axis=band_axis)


def _parts(name: str) -> list[str]:
    """The groups or structs that lead to a variable, and its own name."""
    return re.split(r"[/.]", name.strip("/"))


def _cube_name(variables: dict[str, Variable], options: ReadOptions) -> str:
    """The variable that the user named, or else the only one with a cube's (or a mosaic's) number of axes."""
    wanted = options.variable
    if wanted in variables:
        return wanted
    if wanted is not None:
        candidates = [name for name in variables if _parts(name)[-len(_parts(wanted)) :] == _parts(wanted)]
    elif options.mosaic:
        candidates = [name for name, each in variables.items() if each.is_image]
    else:
        candidates = [name for name, each in variables.items() if each.is_cube]
    candidates = [name for name in candidates if not variables[name].is_field] or candidates
    if len(candidates) == 1:
        return candidates[0]
    listed = (candidates or list(variables))[:_MAX_LISTED]
    found = ", ".join(f"{name} ({format_shape(variables[name].shape)})" for name in listed)
    kind = "2-D" if options.mosaic else "3-D"
    if candidates:
        raise HsfaceError(f"holds several {kind} arrays: {found}", "several_arrays", names=listed)
    if wanted is not None:
        raise HsfaceError(
            f"{wanted} is not among its real numeric arrays: {found or 'none'}",
            "option_misfit",
            option="variable",
        )
    cause = f"holds no {kind} array of real numbers{found and ', only ' + found}"
    raise HsfaceError(cause, "option_misfit", option="mosaic") if options.mosaic else HsfaceError(cause)


def _wavelengths(variables: dict[str, Variable], cube_name: str, options: ReadOptions) -> np.ndarray | None:
    """The vector that is named like wavelengths, else the only one whose values look like them."""
    cube = variables[cube_name]
    band_counts = cube.shape if cube.band_axis is None else (cube.shape[cube.band_axis],)
    if options.mosaic_shape:
        band_counts = (math.prod(options.mosaic_shape),)
    vectors = _possible_wavelengths(variables)
    named = [name for name in vectors if _WAVELENGTH_NAME.search(_parts(name)[-1])]
    if fitting := [name for name in named if vectors[name].size in band_counts]:
        return vectors[max(fitting, key=lambda name: _shared_depth(name, cube_name))]
    beside_cube = [name for name in named if _parts(name)[:-1] == _parts(cube_name)[:-1]]
    if beside_cube and sum(variable.is_cube for variable in variables.values()) == 1:
        return vectors[beside_cube[0]]  # it can belong to no other cube, so its wrong length is reported
    unnamed = [values for values in vectors.values() if values.size in band_counts and _is_band_grid(values)]
    return unnamed[0] if len(unnamed) == 1 else None


def _possible_wavelengths(variables: dict[str, Variable]) -> dict[str, np.ndarray]:
    vectors = {}
    for name, variable in variables.items():
        size = math.prod(variable.shape)
        is_vector = len(variable.shape) in (1, 2) and 1 < size == max(variable.shape) <= MAX_WAVELENGTHS
        if is_vector and not _OTHER_VECTOR_NAME.search(_parts(name)[-1]):
            vectors[name] = to_nanometres(variable.load(), variable.unit)
    return {name: values for name, values in vectors.items() if values is not None}


def _shared_depth(name: str, other: str) -> int:
    """How many groups two variables have in common, from the top."""
    parts, other_parts = _parts(name), _parts(other)
    return max(depth for depth in range(len(parts)) if parts[:depth] == other_parts[:depth])


def _is_band_grid(values: np.ndarray) -> bool:
    """In order, and not in steps of 1, which are more likely the coordinates of a crop."""
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    return bool(values.min() >= _MIN_UNNAMED_NM and (steps > 0).all() and (steps != 1).any())
