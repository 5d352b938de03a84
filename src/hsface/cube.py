"""The cube: a stack of images of one scene, one for each band."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from hsface.errors import HsfaceError

_ROWS_HASHED_AT_ONCE = 1024  # so that a large frame is never copied whole


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """A capture in memory. A photograph is a cube of one band, or of three in RGB order.

    Attributes
    ----------
    data : ndarray of shape (rows, cols, bands)
        In the file's own number type, unless calibration made it float. NaN marks an ignored pixel.
        A 2-D array is taken as one band.
    wavelengths : ndarray of shape (bands,) or None
        Band centres in nm, rising. None where they are unknown, and for photographs.
    bad_bands : tuple of int
        Indices of the bands that the file marks as unusable.
    """

    data: np.ndarray
    wavelengths: np.ndarray | None = None
    bad_bands: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        data = np.asarray(self.data)
        if data.ndim not in (2, 3) or data.size == 0 or data.dtype.kind not in "uif":
            found = f"{data.dtype} of shape {data.shape}"
            raise HsfaceError(f"a cube is a real array of (rows, cols, bands), got {found}")
        object.__setattr__(self, "data", np.atleast_3d(data))
        if self.wavelengths is None:
            return
        wavelengths = np.asarray(self.wavelengths, float)
        if wavelengths.shape != (self.n_bands,):
            raise HsfaceError(f"{wavelengths.size} wavelengths were given for {self.n_bands} bands")
        if not (np.isfinite(wavelengths).all() and (np.diff(wavelengths) >= 0).all()):
            raise HsfaceError("wavelengths must be numbers in rising order")
        object.__setattr__(self, "wavelengths", wavelengths)

    def __repr__(self) -> str:
        facts = ["{} x {} x {}".format(*self.data.shape), self.data.dtype.name]
        if self.wavelengths is not None:
            facts.append(f"{self.wavelengths[0]:g}-{self.wavelengths[-1]:g} nm")
        if self.bad_bands:
            facts.append(f"{len(self.bad_bands)} bad")
        return f"<Cube {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        from hsface import as_html  # loaded on first use

        return as_html(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.data, dtype, copy=copy)

    @staticmethod
    def from_stack(
        stack: np.ndarray, wavelengths: np.ndarray | None = None, bad_bands: tuple[int, ...] = ()
    ) -> "Cube":
        """The cube of an array of shape (bands, rows, cols)."""
        return Cube(np.moveaxis(stack, 0, 2), wavelengths, bad_bands)

    @property
    def stack(self) -> np.ndarray:
        """The data as (bands, rows, cols)."""
        return np.moveaxis(self.data, 2, 0)

    @property
    def n_bands(self) -> int:
        return self.data.shape[2]

    @property
    def is_photograph(self) -> bool:
        return self.wavelengths is None and self.n_bands in (1, 3)

    def take_bands(self, indices: np.ndarray | list[int]) -> "Cube":
        """The cube of just these bands."""
        return Cube(
            self.data[..., indices],
            None if self.wavelengths is None else self.wavelengths[indices],
            tuple(new for new, old in enumerate(indices) if old in self.bad_bands),
        )

    def digest(self) -> str:
        """A hash of the pixel values, the same whatever file, format or number type held them."""
        hasher = hashlib.sha256(repr(self.data.shape).encode())
        for band in self.stack:
            for start in range(0, len(band), _ROWS_HASHED_AT_ONCE):
                hasher.update(np.ascontiguousarray(band[start : start + _ROWS_HASHED_AT_ONCE], "<f4").data)
        return hasher.hexdigest()
