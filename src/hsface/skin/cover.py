"""Which regions of a face are covered, judged against the same face's own bare skin."""

import numpy as np

from hsface.face.chip import BROW
from hsface.face.locate import OPEN_PRESENCE
from hsface.face.regions import LOWER_FACE, named
from hsface.skin.spectra import Spectra, Wavelengths, lamp_covariance, skin_covariance

_EYES = named("eyelid", "under_eye")
_NEVER_SKIN = named("eyebrow", "lips")
# Each region's weight in choosing the reference skin: masks, hats and hair spare the brow.
_REFERENCE_WEIGHTS = np.select(
    [named("glabella"), named("mid_lower", "inner_lower"), _NEVER_SKIN, LOWER_FACE],
    [4, 2, 0, 0.4],
    default=0.8,
)
_SUSPECT, _AGREES, _DIFFERS = 5.0, 6.0, 13.0  # distances between spectra
_SURELY_COVERED = 9.0  # the mesh's presence logit
_DARK_GLASS = np.log(0.2)
_EYE_OPENINGS = np.s_[82:97, 45:71], np.s_[82:97, 89:115]
# Of the brow's grey value; bare eyes in ORL, London, Yale and Canada are above 0.28 in 99 %.
_DARK_LENS = 0.22


def visible_regions(
    spectra: Spectra, wavelengths: Wavelengths, presence: float, grey_chip: np.ndarray
) -> np.ndarray:
    """For each region, whether it is inside the frame and uncovered."""
    seen = spectra.seen
    if not seen.any():
        return seen
    distances = _distances(spectra, wavelengths)
    level = spectra.values.mean(axis=1)
    skin = _reference_skin(distances, level, seen)
    distance = np.median(distances[skin], axis=0)
    covered = (distance > _DIFFERS) & ~_NEVER_SKIN

    # Masks and glasses come in one piece, and need less proof when the mesh, too, sees something amiss.
    doubted = presence < OPEN_PRESENCE
    dark = level < np.percentile(level[skin], 75) + _DARK_GLASS
    glasses = _has_dark_lenses(grey_chip) or (doubted and (dark | covered)[_EYES].sum() >= 2)
    # Some cloth passes for skin, in the infrared above all. Then the mesh alone has to tell of it.
    unexplained = spectra.values.shape[1] == 1 or (not glasses and presence < _SURELY_COVERED)
    mask = doubted and (unexplained or np.mean(distance[LOWER_FACE] > _SUSPECT) > 0.4)
    covered |= _EYES & glasses | LOWER_FACE & (mask or covered[LOWER_FACE].mean() > 0.7)

    covered[named("lips")] |= covered[named("upper_lip", "chin")].all()
    for side in ("left", "right"):
        covered[named(f"{side}_eyebrow")] = covered[named(f"{side}_inner_lower", f"{side}_eyelid")].all()
    return seen & ~covered


def _has_dark_lenses(grey_chip: np.ndarray) -> bool:
    """Lenses may leave the regions around the eyes half bare, and the mesh sure of its face."""
    lighter_eye = max(np.percentile(grey_chip[eye], 75) for eye in _EYE_OPENINGS)
    return bool(lighter_eye < _DARK_LENS * np.median(grey_chip[BROW]))


def _reference_skin(distances: np.ndarray, level: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The weightiest group of regions that agree with each other, without those that a mask may hide."""
    # In dark hair or glass, noise would make anything agree.
    lit = level >= np.percentile(level[seen], 75) - 2
    groups = (distances < _AGREES) & lit & lit[:, None]
    group = groups[np.argmax(groups @ (_REFERENCE_WEIGHTS + 1e-3))]
    return group & ~LOWER_FACE if (group & ~LOWER_FACE).any() else group


def _distances(spectra: Spectra, wavelengths: Wavelengths) -> np.ndarray:
    """Between every two regions, in units of how much one face's skin varies, less what noise explains."""
    n_bands = spectra.values.shape[1]
    covariance = skin_covariance(wavelengths, n_bands) / 4 + 0.012**2 * np.eye(n_bands)
    covariance += lamp_covariance(wavelengths, n_bands, level=0.7, tilt=0.03)
    noise = np.nan_to_num(spectra.variances, nan=1.0)
    typical = np.median(noise[spectra.seen], axis=0)
    precision = np.linalg.inv(covariance + (noise + typical)[:, :, None] * np.eye(n_bands))
    differences = spectra.values[:, None] - spectra.values
    squares = ((differences @ precision) * differences).sum(axis=2)
    squares -= np.einsum("rbb,rb->r", precision, noise + typical)[:, None]
    return np.sqrt(np.maximum(np.minimum(squares, squares.T), 0))
