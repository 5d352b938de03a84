"""Whether two spectra are one person's skin, under the skin check's model of the room."""

import numpy as np

from hsface.skin.bands import noise_covariance
from hsface.skin.materials import Materials
from hsface.skin.mixture import log_density
from hsface.skin.room import any_rooms

_BATCH = 4096  # of differences, which bounds the memory


def same_skin_ratios(
    differences: np.ndarray, variances: np.ndarray, materials: Materials, error: np.ndarray | float = 0
) -> np.ndarray:
    """The log likelihood ratio of one person to two, for each row of `differences` between two log spectra.

    Two people are taken to be of one skin type, so that a shared complexion says little. `variances` are those of the
    noise in a difference, and `error` is a further covariance.
    """
    weights, rooms = any_rooms(materials.wavelengths)
    one_person = materials.day_to_day + noise_covariance(variances) + error + 2 * rooms
    covariances = np.array([one_person, one_person + 2 * materials.within_type])
    ratios = []
    for start in range(0, len(differences), _BATCH):
        terms = np.log(weights)[:, None] + log_density(differences[start : start + _BATCH].T, covariances)
        terms = np.exp(terms - terms.max(axis=(0, 1))).sum(axis=1)
        ratios.append(np.log(terms[0] / terms[1]))
    return np.concatenate(ratios)
