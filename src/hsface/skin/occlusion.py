"""A face's occluded regions: those that the classifier names, and in a cube those whose spectra are unlike its skin."""

import numpy as np

from hsface.face.locate import OPEN_PRESENCE
from hsface.face.occlusion import Occluders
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


def hidden_by(occluders: Occluders) -> np.ndarray:
    """For each region, whether one of these occlusions lies on it."""
    return (LOWER_FACE & occluders.mask) | (_EYES & occluders.glasses)


def occluded_in_cube(
    spectra: Spectra, wavelengths: Wavelengths, occluders: Occluders, presence: float
) -> np.ndarray:
    """For each region, whether it is occluded. The spectra can add to what the classifier found, but never undo it."""
    occluded = hidden_by(occluders)
    if not spectra.seen.any():
        return occluded
    distances = _distances(spectra, wavelengths)
    skin = _reference_skin(distances, spectra.values.mean(axis=1), spectra.seen)
    distance = np.median(distances[skin], axis=0)
    occluded |= (distance > _DIFFERS) & ~_NEVER_SKIN

    # Masks and glasses come in one piece, and need less proof when the mesh, too, sees something amiss.
    doubted = presence < OPEN_PRESENCE
    if occluded[LOWER_FACE].mean() > 0.7 or (doubted and np.mean(distance[LOWER_FACE] > _SUSPECT) > 0.4):
        occluded |= LOWER_FACE
    if doubted and occluded[_EYES].sum() >= 2:
        occluded |= _EYES

    occluded[named("glabella")] |= occluders.glasses  # their bridge crosses it
    occluded[named("lips")] |= occluded[named("upper_lip")].all()
    for side in ("left", "right"):
        # Dark glasses leave the brows. What hides an eyelid and looks like an eye may be a print of both.
        if occluded[named(f"{side}_eyelid")].all():
            occluded[named(f"{side}_eyebrow")] = (
                not occluders.glasses or occluded[named(f"{side}_inner_lower")].all()
            )
    return occluded


def _reference_skin(distances: np.ndarray, level: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The weightiest group of regions that agree with each other, without those that a mask may hide."""
    # In dark hair or glass, noise would make anything agree.
    lit = level >= np.percentile(level[seen], 75) - 2
    groups = (distances < _AGREES) & lit & lit[:, None]
    group = groups[np.argmax(groups @ (_REFERENCE_WEIGHTS + 1e-3))]
    return group & ~LOWER_FACE if (group & ~LOWER_FACE).any() else group


def _distances(spectra: Spectra, wavelengths: Wavelengths) -> np.ndarray:
    """The Mahalanobis distance between every two regions, less the part that noise explains."""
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
