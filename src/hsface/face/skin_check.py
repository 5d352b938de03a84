"""Whether a face is made of skin, judged against the enrolled faces under the same camera and lamp."""

import numpy as np

from hsface.face.spectra import Wavelengths, lamp_covariance, skin_covariance, whitener

_LEAST_BANDS = 10
_INK_LIMIT = 3.8


class SkinCheck:
    """Two tests on a face's mean log spectrum. `enrolled` is (captures, bands), from `n_people` people."""

    def __init__(
        self, enrolled: np.ndarray, variance: np.ndarray, n_people: int, wavelengths: Wavelengths
    ) -> None:
        self.enrolled = enrolled[~np.isnan(enrolled[:, 0])]
        self.n_people = n_people
        self.applies = wavelengths is not None and len(wavelengths) >= _LEAST_BANDS and len(self.enrolled) > 0
        if not self.applies:
            return
        nm, n_bands = np.array(wavelengths), enrolled.shape[1]
        self.typical = np.median(self.enrolled, axis=0)
        self.covariance = skin_covariance(wavelengths, n_bands) + np.diag(0.008**2 + variance / 2)
        self.covariance += lamp_covariance(wavelengths, n_bands, level=10, tilt=0.2)
        # Ink lacks blood's deep violet band, and levels off in the far red, where skin keeps rising.
        self.ink = 0.3 * np.exp(-(((nm - 435) / 30) ** 4)) - 0.12 * np.clip((nm - 630) / 70, 0, 1)

    def doubt(self, spectrum: np.ndarray, variance: np.ndarray) -> float:
        """How far the spectrum is from skin, as a share of the limit: above one, it is not skin."""
        if not self.applies or np.isnan(spectrum[0]):
            return 0.0
        # Clipping lifts all the dim bands together, and in the violet that would look like ink.
        lift = 3 * np.sqrt(np.minimum(variance, 0.25))
        whiten = whitener(self.covariance + np.diag(variance / 2) + np.outer(lift, lift))
        nearest = np.linalg.norm(
            (self.enrolled - spectrum) @ whiten.astype(np.float32), axis=1
        ).min() / np.sqrt(2)
        ink = self.ink @ whiten
        inky = (spectrum - self.typical) @ whiten @ ink / max(np.linalg.norm(ink), 1)
        # The fewer people are enrolled, the less of skin's range they show.
        return float(
            max(
                nearest / (7 + 3 / np.sqrt(self.n_people)),
                inky / (_INK_LIMIT * np.sqrt(1 + 1 / self.n_people)),
            )
        )
