"""Finds the cube and its wavelengths among the named arrays of a MATLAB or .npz file."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.formats.stored import Stored, check_size, format_shape, guess_nanometres
from hsface.io.options import MAX_WAVELENGTHS, ReadOptions

_WAVELENGTH_NAME = re.compile(r"wave_?l|lamb?da|^(wl|wvl|wav)", re.I)


class Variable(NamedTuple):
    """A real numeric array that has not been loaded yet."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]


def read_variables(variables: dict[str, Variable], options: ReadOptions) -> Stored:
    cube = variables[_cube_name(variables, options.variable)]
    check_size(cube.shape)
    return Stored(cube.load(), _wavelengths(variables, cube.shape), band_axis=None)


def _cube_name(variables: dict[str, Variable], wanted: str | None) -> str:
    if wanted in variables:
        return wanted
    cubes = [name for name, variable in variables.items() if len(variable.shape) == 3]
    if wanted is None and len(cubes) == 1:
        return cubes[0]
    found = ", ".join(f"{name} ({format_shape(variable.shape)})" for name, variable in variables.items())
    if wanted is not None:
        raise HsfaceError(f"--variable {wanted} is not among its real numeric arrays: {found or 'none'}")
    if cubes:
        raise HsfaceError(f"holds several 3-D arrays: choose one with --variable from {found}")
    raise HsfaceError(f"holds no 3-D array of real numbers{found and ', only ' + found}")


def _wavelengths(variables: dict[str, Variable], shape: tuple[int, ...]) -> np.ndarray | None:
    """The vector that is named like wavelengths, else the only one whose values look like them."""
    vectors = {
        name: values
        for name, variable in variables.items()
        if len(variable.shape) in (1, 2)
        and 1 < math.prod(variable.shape) == max(variable.shape) <= MAX_WAVELENGTHS
        and (values := guess_nanometres(variable.load())) is not None
    }
    named = [values for name, values in vectors.items() if _WAVELENGTH_NAME.search(name)]
    if fitting := [values for values in named if values.size in shape]:
        return fitting[0]
    if named and sum(len(variable.shape) == 3 for variable in variables.values()) == 1:
        return named[0]  # it can belong to no other cube, so its wrong length is reported
    unnamed = [values for values in vectors.values() if values.size in shape and _is_band_grid(values)]
    return unnamed[0] if len(unnamed) == 1 else None


def _is_band_grid(values: np.ndarray) -> bool:
    """In order, and not in steps of 1, which are more likely the coordinates of a crop."""
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    return bool(values.min() >= 300 and (steps > 0).all() and (steps != 1).any())
