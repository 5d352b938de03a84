"""How alike two people's skin is, on the bands that both cameras have, discounting the lamp and the day."""

from functools import cached_property

import numpy as np

from hsface.matching.comparison import Template
from hsface.skin.bands import BandGuess, band_guesses, usable_bands
from hsface.skin.identity import Differences, same_skin_ratios
from hsface.skin.mixture import bounded
from hsface.skin.spectra import DEAD_VARIANCE, MAX_BANDS, Spectra, as_wavelengths

_MIN_SHARED_BANDS = 4  # fewer say little more than a colour, which a camera's white balance changes
# We have no real captures of people on several days. So we assume that a tan or another lamp makes one genuine pair in
# four look like strangers, and that some strangers, such as relatives, have the very same skin.
_CHANGED, _SAME_SKIN = 0.25, 0.03
_TYPICAL_CAPTURES = 1000
_FLARE = 0.015  # the share of the skin's light that a lens spreads over what lies beside it


def spectra_arrays(zones: Spectra, scene: Spectra | None, wavelengths: np.ndarray | None) -> Template:
    """The cue's part of a template. NaN pads it to 40 bands, so that all cameras' templates have one shape."""
    n_bands = zones.values.shape[1]
    scene = scene or Spectra.unseen(n_bands)
    arrays = {
        "spectra": zones.values,
        "variances": zones.variances,
        "scene": scene.values[0],
        "scene_variances": scene.variances[0],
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
            self.cameras.append(_Camera(enrolled, own))
            left &= ~own

    def log_ratios(self, probe: Template, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each enrolled capture, the log likelihood ratio of one person to two, and the number of bands compared.

        Both are zero where no skin or too few bands are shared, and outside the captures that `among` lists.
        """
        ratios, n_compared = np.full(self.n_captures, np.nan), np.zeros(self.n_captures, int)
        for camera in self.cameras:
            captures = np.flatnonzero(camera.is_own) if among is None else among[camera.is_own[among]]
            ratios[captures], n_compared[captures] = camera.log_ratios(probe, captures)
        is_known = ~np.isnan(ratios)
        return bounded(np.nan_to_num(ratios), _CHANGED, _SAME_SKIN) * is_known, n_compared * is_known


class _Camera:
    """The enrolled captures that have one set of bands."""

    def __init__(self, enrolled: Template, is_own: np.ndarray) -> None:
        self.is_own, captures = is_own, np.flatnonzero(is_own)
        n_bands = int(enrolled["n_bands"][captures[0]])
        self.camera = as_wavelengths(enrolled["wavelengths"][captures[0], :n_bands]), n_bands
        self.zones, self.scenes = enrolled["spectra"][:, :-1, :n_bands], enrolled["scene"][:, :n_bands]
        some = captures[:: 1 + len(captures) // _TYPICAL_CAPTURES]
        self.skin, self.variances = (
            _typical(enrolled[key][some, -1, :n_bands]) for key in ("spectra", "variances")
        )
        self.scene_variances = _typical(enrolled["scene_variances"][some, :n_bands])

    @cached_property
    def guesses(self) -> list[BandGuess]:
        return band_guesses(self.camera, self.skin, self.variances)

    def log_ratios(self, probe: Template, captures: np.ndarray) -> tuple[np.ndarray, int]:
        """The ratios for the mean difference over the zones that both show, or NaN; and the number of shared bands."""
        n_own, ratios = int(probe["n_bands"]), np.full(len(captures), np.nan)
        own = {
            key: probe[key][..., :n_own]
            for key in ("wavelengths", "spectra", "variances", "scene", "scene_variances")
        }
        wavelengths, from_probe, from_enrolled = usable_bands(
            (as_wavelengths(own["wavelengths"]), n_own), self.camera
        )
        zones = np.flatnonzero(~np.isnan(own["spectra"][:-1, 0]))
        if len(from_probe) < _MIN_SHARED_BANDS or not len(zones) or not (wavelengths or self.guesses):
            return ratios, 0
        from_probe, from_enrolled = from_probe.astype(np.float32), from_enrolled.astype(np.float32)
        by_zone = (
            self.zones[captures[:, None], zones] @ from_enrolled.T - own["spectra"][zones] @ from_probe.T
        )
        n_zones = np.sum(~np.isnan(by_zone[..., 0]), axis=1, dtype=np.float32)
        skins = np.nansum(by_zone, axis=1) / np.maximum(n_zones, 1)[:, None]
        scenes = self.scenes[captures] @ from_enrolled.T - from_probe @ own["scene"]
        variances = from_probe @ own["variances"][zones].mean(axis=0) + from_enrolled @ self.variances
        _, materials, error = BandGuess.known(wavelengths) if wavelengths else self.guesses[0]

        has_scene = ~np.isnan(scenes[:, 0])
        if (rows := has_scene & (n_zones > 0)).any():
            scene_variances = from_probe @ own["scene_variances"] + from_enrolled @ self.scene_variances
            flare = min(_FLARE * np.exp(np.median(own["spectra"][-1] - own["scene"])), 1)
            skin, scene = Differences(skins[rows], variances), Differences(scenes[rows], scene_variances)
            ratios[rows] = same_skin_ratios(skin, scene, flare, materials, error)
        if (rows := ~has_scene & (n_zones > 0)).any():
            unknown = Differences(np.zeros_like(skins[rows]), np.full_like(variances, DEAD_VARIANCE))
            ratios[rows] = same_skin_ratios(Differences(skins[rows], variances), unknown, 0, materials, error)
        return ratios, len(from_probe)


def _typical(rows: np.ndarray) -> np.ndarray:
    """The median of those rows that were seen, or zeros."""
    seen = rows[~np.isnan(rows[:, 0])]
    return np.asarray(np.median(seen, axis=0), float) if len(seen) else np.zeros(rows.shape[1])


def _padded(array: np.ndarray) -> np.ndarray:
    padded = np.full((*array.shape[:-1], MAX_BANDS), np.nan, np.float32)
    padded[..., : array.shape[-1]] = array
    return padded
