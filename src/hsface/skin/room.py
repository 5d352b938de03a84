"""What a room and a camera change in a log spectrum, from one capture to the next.

The lamps are drawn from physical models, and from no measurement. The camera's drift in wavelength and its flare
depend on the spectrum itself, so they are part of the fitted materials.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hsface.skin.mixture import Mixture
from hsface.skin.spectra import lamp_covariance, smooth_covariance

Lamp = Callable[[np.ndarray, np.random.Generator], np.ndarray]

_BAND_GAIN = 0.022  # two captures by one real camera differed by 3 % a band, which is 2.1 % each
_UNSTEADY_BAND_GAIN = 0.04
_TILT = 0.06
_MAX_STRAY_SHARE = 0.3
_UNEVEN_SHARE = 0.5  # of the stray light, by which two parts of a face may differ: a guess
# In log reflectance. These are guesses, since we have no real captures of one place on several days.
_SAME_BACKDROP, _OTHER_BACKDROP, _OTHER_DYES, _BACKDROP_BAND_ERROR = 0.03, 0.3, 0.7, 0.004
_N_DRAWS = 300
_VISIBLE_NM = np.arange(400.0, 701, 5)
_MIN_OWN_DIFFERENCES = 10  # so many weigh as much as the model does


class Rooms(NamedTuple):
    """A mixture: weights that sum to one, and covariances of shape (rooms, bands, bands)."""

    weights: np.ndarray
    covariances: np.ndarray


@lru_cache(maxsize=64)
def usual_rooms(wavelengths: tuple[float, ...]) -> Rooms:
    """With some daylight; with fluorescent tubes, LEDs or both as well; and with an unsteady camera on top."""
    daylight, tubes, leds = (_stray_light(wavelengths, lamp) for lamp in (_daylight, tube, _led))
    each_band = np.eye(len(wavelengths))
    quiet = daylight + lamp_covariance(wavelengths, len(wavelengths), level=0, tilt=_TILT)
    quiet += _BAND_GAIN**2 * each_band
    both = quiet + 1.5 * (tubes + leds)
    unsteady = both + (_UNSTEADY_BAND_GAIN**2 - _BAND_GAIN**2) * each_band
    return Rooms(
        np.array([0.4, 0.2, 0.2, 0.17, 0.03]), np.array([quiet, quiet + tubes, quiet + leds, both, unsteady])
    )


def with_own_room(rooms: Rooms, differences: np.ndarray) -> Rooms:
    """Adds the room that a gallery shows in `differences`, each between two captures of one person.

    The usual rooms keep half of the weight or more, since an enrolment seldom sees every hour of the day.
    """
    if not len(differences):
        return rooms
    trust = len(differences) / (len(differences) + _MIN_OWN_DIFFERENCES)
    measured = differences.T @ differences / (2 * len(differences))
    # Fewer differences than bands span only some directions, so their roughness stands in for the others.
    roughness = np.median(np.abs(np.diff(differences, 2))) / 0.6745 / np.sqrt(2 * 6)
    more_gain = max(roughness**2 - _BAND_GAIN**2, 0) * np.eye(len(measured))
    own = trust * measured + (1 - trust / 2) * rooms.covariances[0] + more_gain
    return Rooms(
        np.append((1 - trust / 2) * rooms.weights, trust / 2), np.vstack([rooms.covariances, own[None]])
    )


@lru_cache(maxsize=64)
def uneven_light(wavelengths: tuple[float, ...]) -> Rooms:
    """Between two parts of one capture. Gains drop out, but stray light may reach one more than the other."""
    daylight, tubes, leds = (_stray_light(wavelengths, lamp) for lamp in (_daylight, tube, _led))
    covariances = _UNEVEN_SHARE**2 * np.array([daylight, daylight + tubes, daylight + leds])
    return Rooms(np.array([0.7, 0.15, 0.15]), covariances)


@lru_cache(maxsize=64)
def unknown_lamps(wavelengths: tuple[float, ...]) -> Mixture:
    """Where nothing is known of lamp and camera: they are smooth, have ripples, are anything, or are tubes or LEDs."""
    nm, each_band = np.array(wavelengths), np.eye(len(wavelengths))
    smooth = 0.7**2 * smooth_covariance(nm, 150) + 0.1**2 * smooth_covariance(nm, 50) + 0.025**2 * each_band
    smooth += _stray_light(wavelengths, tube) + _stray_light(wavelengths, _led)
    # A flash's window, a lens and an LED all cut off the violet, somewhere near the shortest bands.
    cuts = np.exp(-np.maximum(nm - 400, 0) / np.array([[10], [25]]))
    smooth += 0.5**2 * cuts.T @ cuts
    rippled = smooth + 0.3**2 * smooth_covariance(nm, 20) + 0.05**2 * each_band
    lamps = [(0.3, 0 * nm, smooth), (0.2, 0 * nm, rippled), (0.1, 0 * nm, rippled + 0.5**2 * each_band)]
    other_lines = 0.1**2 * (each_band + smooth_covariance(nm, 10))  # than those of the lamps that we draw
    for lamp in (tube, _led):
        rng = np.random.default_rng(0)
        light = _normalised(lamp(np.concatenate([nm, _VISIBLE_NM]), rng)) + 10 ** _draw(rng, -1.7, -0.5)
        shapes = np.log(light) - np.log(light).mean(axis=1, keepdims=True)
        # Broad phosphors and narrow ones are too unlike for one Gaussian.
        for own in np.array_split(shapes[np.abs(np.diff(shapes)).sum(axis=1).argsort()], 3):
            lamps.append((0.4 / 6, own.mean(axis=0), np.cov(own.T) + smooth + other_lines))
    weights, means, covariances = map(np.array, zip(*lamps, strict=True))
    return Mixture(np.full(len(lamps), "lamp"), np.log(weights), means, covariances)


def changed_light(wavelengths: tuple[float, ...]) -> Mixture:
    """Changes too large to allow for, each of the kind "lamp" or "camera"."""
    each_band, ripples = np.eye(len(wavelengths)), smooth_covariance(np.array(wavelengths), 20)
    lamps = [_stray_light(wavelengths, tube), _stray_light(wavelengths, _led), 0.05**2 * ripples]
    covariances = [30 * lamp + 0.05**2 * (ripples + each_band) for lamp in lamps]
    covariances.append(0.5**2 * smooth_covariance(np.array(wavelengths), 15) + 0.03**2 * each_band)
    covariances += [gain**2 * each_band for gain in (0.08, 0.25)]
    kinds = np.array(["lamp"] * (len(covariances) - 2) + ["camera"] * 2)
    return Mixture(
        kinds, np.zeros(len(kinds)), np.zeros((len(kinds), len(wavelengths))), np.array(covariances)
    )


@lru_cache(maxsize=64)
def any_rooms(wavelengths: tuple[float, ...]) -> Rooms:
    """Quiet, with stray light, and seldom changed. What only a change explains says little about whose skin it is."""
    quiet, _, _, stray, _ = usual_rooms(wavelengths).covariances
    changes = changed_light(wavelengths)
    lamp, camera = (
        quiet + changes.covariances[changes.kinds == kind].mean(axis=0) / 2 for kind in ("lamp", "camera")
    )
    return Rooms(np.array([0.45, 0.5, 0.035, 0.015]), np.array([quiet, stray, lamp, camera]))


@lru_cache(maxsize=64)
def backdrops(wavelengths: tuple[float, ...]) -> Rooms:
    """How what lies beside a face differs between two captures: hardly, in its colour and its light, or in its dyes."""
    nm = np.array(wavelengths)
    colour = smooth_covariance(nm, 90) + 0.1**2 * smooth_covariance(nm, 20)
    changed = _OTHER_BACKDROP**2 * colour + np.tensordot(*uneven_light(wavelengths), 1)
    dyes = smooth_covariance(nm, 35) + 0.2**2 * smooth_covariance(nm, 12)
    covariances = np.array([_SAME_BACKDROP**2 * colour, changed, changed + colour + _OTHER_DYES**2 * dyes])
    return Rooms(np.array([0.5, 0.3, 0.2]), covariances + _BACKDROP_BAND_ERROR**2 * np.eye(len(nm)))


@lru_cache(maxsize=256)
def _stray_light(wavelengths: tuple[float, ...], lamp: Lamp) -> np.ndarray:
    """The mean square of what a share of such a lamp adds to the log of a smooth main light."""
    rng, nm = np.random.default_rng(0), np.concatenate([wavelengths, _VISIBLE_NM])
    ratios = _normalised(lamp(nm, rng)) / _normalised(_planck(nm, _draw(rng, 2900, 5500)))
    changes = np.log1p(_draw(rng, 0, _MAX_STRAY_SHARE) * (ratios - 1))
    changes -= changes.mean(axis=1, keepdims=True)
    return changes.T @ changes / _N_DRAWS


def _normalised(light: np.ndarray) -> np.ndarray:
    """At the camera's bands, from those and then `_VISIBLE_NM`, over which the mean becomes one."""
    own, visible = np.split(light, [-len(_VISIBLE_NM)], axis=1)
    return own / visible.mean(axis=1, keepdims=True)


def _daylight(nm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A glowing body, through from no air to much of it: oxygen and water vapour absorb in the infrared."""
    bands = ((761, 6, 0.4), (820, 12, 0.15), (940, 20, 0.9), (1135, 22, 1.3), (1390, 45, 5))
    depth = sum(height * _peak(nm, centre, width) for centre, width, height in bands)
    return _planck(nm, _draw(rng, 2500, 8000)) * np.exp(-_draw(rng, 0, 1.5) * depth)


def tube(nm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mercury's lines over broad and narrow phosphors, as wide as a camera's band makes them."""
    width, shift = _draw(rng, 3.5, 9), _draw(rng, -2, 2)

    def lines(*peaks: tuple[float, float]) -> np.ndarray:
        shapes = [power * _draw(rng, 0.6, 1.4) * _peak(nm + shift, centre, width) for centre, power in peaks]
        return np.sum(shapes, axis=0) / width

    mercury = lines((405, 0.3), (436, 1), (546, 0.6), (578, 0.2), (1014, 0.15))
    rare_earths = lines((488, 0.8), (544, 2.3), (587, 0.8), (612, 2.6), (627, 0.6), (655, 0.15), (708, 0.25))
    rare_earths += _draw(rng, 0, 0.06) * _peak(nm, 452, 24)
    broad = _draw(rng, 0.01, 0.1) * _peak(nm, 480, 55) + 0.1 * _peak(nm, _draw(rng, 575, 630), 42)
    share = np.clip(_draw(rng, -0.3, 1.6), 0, 1)
    return mercury + share * rare_earths + (1.05 - share) * broad


def _led(nm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A blue diode under yellow and red phosphors, in some with a narrow red; or three diodes."""
    blue = _draw(rng, 0.3, 2.5) * _peak(nm, _draw(rng, 442, 462), _draw(rng, 8, 14))
    yellow = _peak(nm, _draw(rng, 525, 565), _draw(rng, 32, 50))
    red = _draw(rng, 0.2, 1.8) * _peak(nm, _draw(rng, 590, 635), _draw(rng, 33, 50))
    narrow = np.maximum(_draw(rng, -5, 2), 0) * _peak(nm, _draw(rng, 620, 640), 9)
    green = _peak(nm, _draw(rng, 515, 540), _draw(rng, 13, 20))
    diodes = blue / 2 + green + _draw(rng, 1, 2.5) * _peak(nm, _draw(rng, 615, 640), 10)
    return np.where(_draw(rng, 0, 1) < 0.15, diodes, blue + yellow + red + narrow)


def _planck(nm: np.ndarray, kelvin: np.ndarray) -> np.ndarray:
    return nm**-5 / np.expm1(1.4388e7 / (nm * kelvin))


def _peak(nm: np.ndarray, centre: np.ndarray | float, width: np.ndarray | float) -> np.ndarray:
    return np.exp(-0.5 * ((nm - centre) / width) ** 2)


def _draw(rng: np.random.Generator, low: float, high: float) -> np.ndarray:
    return rng.uniform(low, high, (_N_DRAWS, 1))
