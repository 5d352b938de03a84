"""Finds the cube and its wavelengths among the named arrays of a MATLAB or .npz file."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hsface.errors import HsfaceError
from hsface.io.options import ReadOptions
from hsface.io.stored import Stored, check_size, format_shape, guess_nanometres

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
    unnamed = []
    for name, variable in variables.items():
        length = math.prod(variable.shape)
        if length not in shape or length not in variable.shape or len(variable.shape) > 2:
            continue
        check_size(variable.shape)
        values = variable.load().ravel().astype(float)
        nanometres, steps = guess_nanometres(values), np.diff(values)
        if nanometres is not None and _WAVELENGTH_NAME.search(name):
            return nanometres
        in_order = length > 1 and ((steps > 0).all() or (steps < 0).all())
        # A run of whole numbers in steps of 1 is more likely the coordinates of a crop.
        if nanometres is not None and in_order and values.min() >= 300 and (abs(steps) != 1).any():
            unnamed.append(nanometres)
    return unnamed[0] if len(unnamed) == 1 else None
