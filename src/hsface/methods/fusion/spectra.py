"""How alike two people's skin is, on the bands that both cameras have, discounting the lamp and the day."""

from functools import cached_property

import numpy as np

from hsface.matching.comparison import Template
from hsface.skin.bands import BandGuess, band_guesses, usable_bands
from hsface.skin.identity import same_skin_ratios
from hsface.skin.mixture import bounded
from hsface.skin.spectra import MAX_BANDS, Spectra, as_wavelengths

_MIN_SHARED_BANDS = 4  # fewer say little more than a colour, which a camera's white balance changes
# We have no real captures of people on several days. So we assume that a tan or another lamp makes one genuine pair in
# ten look like strangers, and that some strangers, such as relatives, have the very same skin.
_CHANGED, _SAME_SKIN = 0.1, 0.03
_TYPICAL_CAPTURES = 1000


def spectra_arrays(zones: Spectra, wavelengths: np.ndarray | None) -> Template:
    """The cue's part of a template. NaN pads it to 40 bands, so that all cameras' templates have one shape."""
    n_bands = zones.values.shape[1]
    arrays = {
        "spectra": zones.values,
        "variances": zones.variances,
        "wavelengths": np.full(n_bands, np.nan) if wavelengths is None else wavelengths,
    }
    padded = {key: _padded(array) for key, array in arrays.items()}
    return {**padded, "n_bands": np.array(n_bands, np.uint8)}


class SpectraCue:
    """Fitted on the enrolled templates, which may come from several cameras."""

    def __init__(self, enrolled: Template) -> None:
        self.n_captures = len(enrolled["n_bands"])
        self.cameras, left = [], np.ones(self.n_captures, bool)
        cameras = np.column_stack([enrolled["n_bands"], np.nan_to_num(enrolled["wavelengths"])])
        while left.any():
            own = (cameras == cameras[left.argmax()]).all(axis=1)
            self.cameras.append(_Camera(enrolled, np.flatnonzero(own)))
            left &= ~own

    def log_ratios(self, probe: Template) -> tuple[np.ndarray, np.ndarray]:
        """For each enrolled capture, the log likelihood ratio of one person to two, and the number of bands compared.

        Both are zero where no skin or too few bands are shared.
        """
        ratios, n_compared = np.full(self.n_captures, np.nan), np.zeros(self.n_captures, int)
        for camera in self.cameras:
            ratios[camera.captures], n_compared[camera.captures] = camera.log_ratios(probe)
        is_known = ~np.isnan(ratios)
        return bounded(np.nan_to_num(ratios), _CHANGED, _SAME_SKIN) * is_known, n_compared * is_known


class _Camera:
    """The enrolled captures that have one set of bands."""

    def __init__(self, enrolled: Template, captures: np.ndarray) -> None:
        self.captures, n_bands = captures, int(enrolled["n_bands"][captures[0]])
        self.camera = as_wavelengths(enrolled["wavelengths"][captures[0], :n_bands]), n_bands
        self.zones = enrolled["spectra"][:, :-1, :n_bands].swapaxes(0, 1)  # of all cameras
        some = captures[:: 1 + len(captures) // _TYPICAL_CAPTURES]
        self.skin, self.variances = (
            np.median(np.nan_to_num(enrolled[key][some, -1, :n_bands]), axis=0)
            for key in ("spectra", "variances")
        )

    @cached_property
    def guesses(self) -> list[BandGuess]:
        return band_guesses(self.camera, self.skin, self.variances)

    def log_ratios(self, probe: Template) -> tuple[np.ndarray, int]:
        """The ratios for the mean difference over the zones that both show, or NaN; and the number of shared bands."""
        n_own = int(probe["n_bands"])
        own_camera = as_wavelengths(probe["wavelengths"][:n_own]), n_own
        wavelengths, from_probe, from_enrolled = usable_bands(own_camera, self.camera)
        zones = np.flatnonzero(~np.isnan(probe["spectra"][:-1, 0]))
        if len(from_probe) < _MIN_SHARED_BANDS or not len(zones) or not (wavelengths or self.guesses):
            return np.full(len(self.captures), np.nan), 0
        sums = np.zeros((len(self.captures), len(from_probe)), np.float32)
        n_zones = np.zeros(len(self.captures), int)
        for zone in zones:
            differences = self.zones[zone][self.captures] @ from_enrolled.T.astype(np.float32)
            differences -= from_probe @ probe["spectra"][zone, :n_own]
            is_shared = ~np.isnan(differences[:, 0])
            sums[is_shared] += differences[is_shared]
            n_zones += is_shared
        sums /= np.maximum(n_zones, 1)[:, None]
        variances = (
            from_probe @ probe["variances"][zones, :n_own].mean(axis=0) + from_enrolled @ self.variances
        )
        _, materials, error = BandGuess.known(wavelengths) if wavelengths else self.guesses[0]
        return np.where(n_zones, same_skin_ratios(sums, variances, materials, error), np.nan), len(from_probe)


def _padded(array: np.ndarray) -> np.ndarray:
    padded = np.full((*array.shape[:-1], MAX_BANDS), np.nan, np.float32)
    padded[..., : array.shape[-1]] = array
    return padded
