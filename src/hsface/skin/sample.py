"""What the skin check needs of a capture."""

from dataclasses import dataclass

import numpy as np

from hsface.skin.spectra import Camera, Wavelengths, as_wavelengths


@dataclass(frozen=True, eq=False)
class SkinSample:
    """Log spectra of one capture, of shape (bands,).

    Attributes
    ----------
    wavelengths : tuple of float or None
    values, variances : ndarray
        The visible skin's mean, and the variance that noise gives it.
    scene : ndarray
        The mean of what lies around the face. NaN if it is not known.
    """

    wavelengths: Wavelengths
    values: np.ndarray
    variances: np.ndarray
    scene: np.ndarray

    @property
    def camera(self) -> Camera:
        return self.wavelengths, len(self.values)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "SkinSample":
        nm, values, variances, scene = np.frombuffer(stored, "<f4").reshape(4, -1)
        return cls(as_wavelengths(nm), values, variances, scene)

    def to_bytes(self) -> bytes:
        nm = np.full(len(self.values), np.nan) if self.wavelengths is None else self.wavelengths
        return np.array([nm, self.values, self.variances, self.scene], "<f4").tobytes()
