"""Which pixels of a cube are bare skin, as those of an occluded region may be beside a mask's edge."""

import cv2
import numpy as np

from hsface.face.chip import Chip
from hsface.skin.bands import MIN_BANDS, noise_covariance, usable_bands
from hsface.skin.materials import materials_at
from hsface.skin.measuring import log_variances
from hsface.skin.spectra import Spectra, Wavelengths

_BLOCK, _BLUR = 2, 0.6  # blocks of so many pixels are averaged, and then blurred by so many blocks
_N_AVERAGED = 4 * np.pi * (_BLOCK * _BLUR) ** 2
_DARKEST = 0.01  # against the skin
# The skin check does not look at these pixels, so they must favour skin, and not merely allow it.
_MIN_LOG_RATIO = 1.0
_MAX_VOTE = 4.0  # the cap on one block's log ratio, so that cloth does not outvote the skin beside it


def bare_skin(chip: Chip, zones: Spectra, wavelengths: Wavelengths) -> np.ndarray:
    """Each pixel is judged against the first visible zone. If the bands cannot tell, no pixel is skin."""
    camera = wavelengths, len(chip.bands)
    usable_nm, to_usable, _ = usable_bands(camera, camera)
    if not (usable_nm and len(usable_nm) >= MIN_BANDS and zones.seen.any()):
        return np.zeros_like(chip.valid)
    base = zones.seen.argmax()
    skin = np.exp(zones.values[base])
    blocks = np.array([_averaged(band) for band in chip.bands])
    contrasts = np.log(np.maximum(blocks.reshape(len(blocks), -1).T / skin, _DARKEST)) @ to_usable.T
    variances = to_usable @ np.maximum(log_variances(chip, skin, _N_AVERAGED), zones.variances[base])
    noise = noise_covariance(variances)
    log_ratios = materials_at(usable_nm).contrasts.likelihoods(contrasts, noise).log_ratio
    log_ratios = log_ratios.reshape(blocks.shape[1:])
    votes = cv2.GaussianBlur(log_ratios.clip(-_MAX_VOTE, _MAX_VOTE), (0, 0), 1)
    return cv2.resize(votes, chip.valid.shape[::-1]) > _MIN_LOG_RATIO


def _averaged(band: np.ndarray) -> np.ndarray:
    blocks = cv2.resize(band, None, fx=1 / _BLOCK, fy=1 / _BLOCK, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(blocks, (0, 0), _BLUR)
