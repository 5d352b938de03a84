"""The methods that the MNF + HOG + CRC paper compares itself with, each built after its authors' idea."""

from typing import ClassVar

import cv2
import numpy as np
from scipy import fft, ndimage

from hsface.classifiers.crc import Voting
from hsface.classifiers.nearest import People, closeness, standardised, unit
from hsface.classifiers.subspace import pls_coefficients, principal_axes
from hsface.cube import Cube
from hsface.face.crop import crop_bands
from hsface.imaging.gabor import gabor_magnitudes
from hsface.methods.base import Comparison, Matcher, Method, Template
from hsface.methods.mnf_hog_crc import voting_matcher

# Forehead, both cheeks, lips and chin, as the top left corners of 4 x 4 patches in a crop of 32 x 32.
_PATCHES = ((1, 14), (17, 5), (17, 23), (24, 14), (28, 14))


def _tissue_spectra(cube: Cube, method: Method) -> np.ndarray:
    face = crop_bands(cube, method.face, (32, 32))
    return np.array(
        [face[:, row : row + 4, col : col + 4].mean(axis=(1, 2), dtype=float) for row, col in _PATCHES]
    )


def _nearest(enrolled: np.ndarray, probe: np.ndarray, people: People) -> Comparison:
    return Comparison(
        people.best(closeness(((enrolled - probe) ** 2).reshape(len(enrolled), -1).sum(axis=1)))
    )


class SpectralAngle(Method):
    """The angle between mean skin spectra."""

    name: ClassVar[str] = "spectral-angle"

    def extract(self, cube: Cube) -> Template:
        return {"spectrum": unit(_tissue_spectra(cube, self).mean(axis=0))}

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        return lambda probe: _nearest(enrolled["spectrum"], probe["spectrum"], people)


class SpectralSignature(Method):
    """After Pan, Healey, Prasad and Tromberg (2003): the spectra of five tissues, each band in its own spread."""

    name: ClassVar[str] = "spectral-signature"

    def extract(self, cube: Cube) -> Template:
        return {"spectra": unit(_tissue_spectra(cube, self))}

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        spread = enrolled["spectra"].std(axis=0) + 1e-4
        return lambda probe: _nearest(enrolled["spectra"] / spread, probe["spectra"] / spread, people)


class Eigenfaces(Method):
    """After Turk and Pentland (1991): the nearest neighbour among principal components of all bands' pixels."""

    name: ClassVar[str] = "eigenfaces"
    free_settings: ClassVar[tuple[str, ...]] = ("components",)

    components: int = 100

    def extract(self, cube: Cube) -> Template:
        return {
            "pixels": standardised(crop_bands(cube, self.face, (32, 32)).reshape(cube.n_bands, -1)).ravel()
        }

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        axes = principal_axes(enrolled["pixels"] - enrolled["pixels"].mean(axis=0), self.components)
        reduced = enrolled["pixels"] @ axes
        return lambda probe: _nearest(reduced, probe["pixels"] @ axes, people)


class Pls(Eigenfaces):
    """Partial least squares regression from all bands' pixels to the people."""

    name: ClassVar[str] = "pls"

    components: int = 60

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        mean = enrolled["pixels"].mean(axis=0)
        axes = principal_axes(enrolled["pixels"] - mean, 500)
        targets = np.eye(len(people))[people.labels]
        inputs = ((enrolled["pixels"] - mean) @ axes).astype(float)
        coefficients = pls_coefficients(inputs, targets - targets.mean(axis=0), self.components)
        return lambda probe: Comparison((probe["pixels"] - mean) @ axes @ coefficients + targets.mean(axis=0))


class BandFusionPls(Pls):
    """After Uzair, Mahmood and Mian (2015): fuse the bands by their local covariance, then regress by PLS."""

    name: ClassVar[str] = "band-fusion-pls"

    def extract(self, cube: Cube) -> Template:
        face = crop_bands(cube, self.face, (40, 40)).astype(float)
        # The variance of each 3 x 3 x bands cubelet holds both the local edges and the spectrum's swing.
        mean, square = (ndimage.uniform_filter((face**power).mean(axis=0), 3) for power in (1, 2))
        return {"pixels": standardised(np.maximum(square - mean**2, 0).ravel() ** 0.25).astype(np.float32)}


class Gabor3d(Method):
    """After Shen and Zheng (2012): the magnitudes of 52 Gabor wavelets over space and wavelength."""

    name: ClassVar[str] = "gabor-3d"

    def extract(self, cube: Cube) -> Template:
        magnitudes = gabor_magnitudes(crop_bands(cube, self.face, (32, 32)))
        return {
            "magnitudes": standardised(np.sqrt(magnitudes).reshape(len(magnitudes), -1)).astype(np.float16)
        }


class LogPolarCrc(Method):
    """After Chen, Sun and Xie (2017): each band's log-polar Fourier magnitudes, and one voting CRC a band."""

    name: ClassVar[str] = "log-polar-crc"
    free_settings: ClassVar[tuple[str, ...]] = ("voting",)

    voting: Voting = "partial"

    def extract(self, cube: Cube) -> Template:
        flags = cv2.WARP_POLAR_LOG | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        polar = [
            cv2.warpPolar(band, (64, 64), (31.5, 31.5), 32, flags)
            for band in crop_bands(cube, self.face, (64, 64))
        ]
        low = np.abs(fft.rfft2(np.array(polar)))[:, np.r_[-16:16], :16]
        return {"features": standardised(np.sqrt(low).reshape(len(low), -1)).astype(np.float32)}

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        return voting_matcher(enrolled["features"], people, self.voting)
