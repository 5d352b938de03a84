"""Painting over an occlusion, so that no cue sees what is printed on it."""

import cv2
import numpy as np

from hsface.face import regions

_EYE_REACH = 8  # pixels beyond an eyelid, which takes in the eye
_WIDEST_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))  # between regions, as an open mouth is
_BLANK_SOFTNESS = 0.8  # a network is upset by a hard edge


def blank(picture: np.ndarray, labels: np.ndarray, occluded: np.ndarray, spared: np.ndarray) -> np.ndarray:
    """A chip in which the occluded regions of the forehead, the eyes and the lower face each have one flat colour.

    The pixels that are `spared` stay as they are.
    """
    nearest, distance = regions.nearest_regions(labels)
    is_within = distance <= _EYE_REACH * regions.named("eyelid")[nearest]
    part_of_face = np.searchsorted(sorted(regions.SUBSETS.values()), np.arange(len(occluded)), side="right")
    result = np.atleast_3d(picture).astype(np.float32)
    for part in np.unique(part_of_face[occluded]):
        area = (occluded & (part_of_face == part))[nearest] & is_within
        if (area & ~spared).any():
            without_gaps = cv2.morphologyEx(area.astype(np.float32), cv2.MORPH_CLOSE, _WIDEST_GAP)
            share = cv2.GaussianBlur(without_gaps * ~spared, (0, 0), _BLANK_SOFTNESS)[..., None]
            result += share * (np.median(picture[area & ~spared], axis=0) - result)
    return result.reshape(picture.shape).astype(picture.dtype)
