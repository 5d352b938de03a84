"""How alike two people's skin is, discounting what the lamp and the day can change."""

import numpy as np

from hsface.face.spectra import Wavelengths, lamp_covariance, skin_covariance, whitener

_DAY_TO_DAY = 0.05  # the share of the variance among people that one person's skin shows over time
_WORST = 12.0  # spectra further apart say no more than "not alike", so they cannot outweigh the texture
_NO_SAY = 3.0


class SkinMatcher:
    """Fitted on log spectra of shape (captures, zones, bands), NaN where a zone was not seen."""

    def __init__(self, enrolled: np.ndarray, noise: np.ndarray, wavelengths: Wavelengths) -> None:
        n_bands = enrolled.shape[2]
        self.enrolled = np.ascontiguousarray(enrolled.swapaxes(0, 1))
        self.between = skin_covariance(wavelengths, n_bands)
        self.within = _DAY_TO_DAY * self.between + np.diag(0.004**2 + noise)
        self.within += lamp_covariance(wavelengths, n_bands, level=30, tilt=0.06)

    def compare(self, spectra: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """For each enrolled capture, minus the log of its distance to the probe over the zones that both show."""
        squares = np.full(self.enrolled.shape[:2], np.nan)
        for zone in np.flatnonzero(~np.isnan(spectra[:, 0])):
            whiten = whitener(self.within + np.diag(variances[zone]))
            # A direction counts as far as people differ along it more than one person does.
            ratios, axes = np.linalg.eigh(whiten.T @ self.between @ whiten)
            gains = np.maximum(ratios, 0) / (ratios + 1)
            squares[zone] = (
                ((self.enrolled[zone] - spectra[zone]) @ (whiten @ axes).astype(np.float32)) ** 2
                @ gains
                / max(gains.sum(), 1)
            )
        shared = (~np.isnan(squares)).sum(axis=0)
        mean = np.where(shared, np.nansum(squares, axis=0) / np.maximum(shared, 1), _NO_SAY)
        return -np.log(np.minimum(mean + 0.5, _WORST))
