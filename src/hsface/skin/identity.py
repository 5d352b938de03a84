"""Whether two spectra are one person's skin, under the skin check's model of the room."""

from typing import NamedTuple

import numpy as np

from hsface.skin.bands import noise_covariance
from hsface.skin.materials import Materials
from hsface.skin.mixture import ANY_LEVEL, log_density
from hsface.skin.room import any_rooms, backdrops

_BATCH = 4096  # of differences, which bounds the memory


class Differences(NamedTuple):
    """Between a probe's log spectrum and each of several others, as (n, bands), and their noise, as (bands,)."""

    values: np.ndarray
    variances: np.ndarray


def same_skin_ratios(
    skin: Differences, scene: Differences, flare: float, materials: Materials, error: np.ndarray | float = 0
) -> np.ndarray:
    """The log likelihood ratio of one person to two, for each pair of captures.

    The lamp and the gains change the `scene` beside a face as they change its `skin`. So the skin's difference is
    judged given the scene's. `flare` is the share of the scene's light that may come from the skin, and `error` is a
    further covariance. Two people are taken to be of one skin type, so that a shared complexion says little.
    """
    room_weights, rooms = any_rooms(materials.wavelengths)
    backdrop_weights, of_backdrop = backdrops(materials.wavelengths)
    one_or_two = np.array([materials.day_to_day, materials.day_to_day + 2 * materials.within_type])
    # From here on, the axes before the bands are: one person or two, the backdrop, and the room.
    of_people = one_or_two[:, None, None]
    of_skin = 2 * rooms + of_people + noise_covariance(skin.variances) + error
    of_scene = 2 * rooms + flare**2 * of_people + of_backdrop[:, None] + noise_covariance(scene.variances)
    shared = 2 * rooms + flare * of_people
    regression = shared @ np.linalg.inv(of_scene + ANY_LEVEL)
    given_scene = of_skin - regression @ shared
    log_weights = np.log(np.outer(backdrop_weights, room_weights))[..., None]
    ratios = []
    for start in range(0, len(skin.values), _BATCH):
        skins, scenes = (own.values[start : start + _BATCH].T for own in (skin, scene))
        unexplained = skins - regression.astype(scenes.dtype) @ scenes
        terms = log_weights + log_density(scenes, of_scene) + log_density(unexplained, given_scene)
        one, two = np.exp(terms - terms.max(axis=(0, 1, 2))).sum(axis=(1, 2))
        ratios.append(np.log(one / two))
    return np.concatenate(ratios)
