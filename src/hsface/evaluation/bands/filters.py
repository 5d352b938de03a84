"""A camera with a few filters, simulated from cubes of many narrow bands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hsface.acquisition.bands import Bands
from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.errors import HsfaceError, ModelError, ReadError, WorkerError, bad_option
from hsface.evaluation.result import Result
from hsface.evaluation.run import Bench
from hsface.imaging.spectral import mix_bands
from hsface.io import ReadOptions
from hsface.methods.base import Method
from hsface.pipeline.reading import Reader

_FWHM_PER_SIGMA = 2.3548
_MIN_TRANSMISSION = 0.01
_MAX_CANDIDATES = 100


def evenly_spread(total: int, count: int) -> list[int]:
    """The middles of `count` equal parts."""
    return np.unique(((np.arange(count) + 0.5) * total / count).astype(int)).tolist()


def run_if_usable(bench: Bench, method: Method) -> Result | None:
    """None if the bands that the bench reads are too noisy for any face to be enrolled."""
    try:
        return bench.run(method)
    except ModelError:
        raise
    except HsfaceError:
        return None


def _filter_weights(wavelengths: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    """Gaussians with this full width at half height, as (filters, bands). Each sums to one."""
    weights = np.exp(-0.5 * ((centres[:, None] - wavelengths) * _FWHM_PER_SIGMA / width) ** 2)
    weights[weights < _MIN_TRANSMISSION] = 0
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class FilterReader(Reader):
    """Reads a cube through filters centred on the bands `indices`. Without a `width` in nm, those are the bands."""

    indices: tuple[int, ...] = ()
    width: float | None = None
    n_bands: int = 0

    def seen(self, cube: Cube, label: str) -> Cube:
        if cube.n_bands != self.n_bands or (self.width and cube.wavelengths is None):
            raise ReadError(f"its {cube.n_bands} bands are not the others' {self.n_bands}", path=label)
        if self.width is None or cube.wavelengths is None:
            return cube.take_bands(list(self.indices))
        centres = cube.wavelengths[list(self.indices)]
        stack = mix_bands(repair(cube).stack, _filter_weights(cube.wavelengths, centres, self.width))
        return Cube.from_stack(stack, centres)


@dataclass(frozen=True)
class FilterCamera:
    """The dataset's bands, the indices of those on which a filter may be centred, and the filters' width."""

    options: ReadOptions
    bands: Bands
    candidates: list[int]
    width: float | None

    @classmethod
    def of(cls, bench: Bench, count: int, width: float | None) -> Self:
        """Raises if the dataset cannot give a camera of `count` such filters."""
        if bench.options.bands:
            raise HsfaceError("a choice of bands would renumber those that are searched", "leave_out_bands")
        if width is not None and not 0 < width < math.inf:
            raise bad_option("width", "the filters' width in nm, above zero", width)
        cube = _first_cube(bench)
        bands = Bands.of(cube)
        if bands.is_photograph:
            raise HsfaceError("selecting bands needs cubes, and these are photographs")
        if width and bands.wavelengths is None:
            raise HsfaceError("a filter's width needs wavelengths, and there are none", "no_wavelengths")
        good = [index for index in range(bands.count) if index not in cube.bad_bands]
        candidates = [good[index] for index in evenly_spread(len(good), _MAX_CANDIDATES)] if good else []
        if not 1 <= count < len(candidates):
            raise bad_option("select", f"from 1 to {len(candidates) - 1} of these {bands}", count)
        return cls(bench.options, bands, candidates, width)

    def reader(self, indices: Sequence[int]) -> FilterReader:
        return FilterReader(self.options, indices=tuple(indices), width=self.width, n_bands=self.bands.count)

    def describe(self, indices: Sequence[int]) -> dict[str, Any]:
        """The bands' numbers, from 1, and their wavelengths if known."""
        nm = self.bands.wavelengths
        return {"bands": [i + 1 for i in indices], "wavelengths": nm and [nm[i] for i in indices]}


def _first_cube(bench: Bench) -> Cube:
    errors = []
    for capture in bench.captures:
        try:
            (loaded,) = bench.workers.map(Reader(bench.options), [capture.source])
            return loaded.cube
        except (ReadError, WorkerError) as error:
            errors.append(error.about(capture.path))
    raise errors[0]
