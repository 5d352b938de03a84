"""Score normalisation: how occlusion and quality move the mean and the spread of impostors' scores."""

from dataclasses import dataclass

import numpy as np

from hsface.acquisition.aligned import AlignedFace
from hsface.face.landmarks import elongation

QUALITIES = ("stretch", "blur", "doubt")
# The columns of `conditions`.
CONDITIONS = (
    "constant",
    "probe in a mask",
    "probe in dark glasses",
    *QUALITIES,
    "reference in a mask",
    "reference in dark glasses",
    "log of the share compared",
)
_USUAL_ELONGATION = 1.2
_SHARP_BLUR = 1.5  # pixels of the chip


def quality_of(face: AlignedFace) -> np.ndarray:
    """One value for each of QUALITIES, which is zero for a good face."""
    # Under a mask the mesh only guesses at the chin, and it doubts any face that is occluded.
    stretch = 0 if face.wears_mask else np.log(elongation(face.chip.landmarks) / _USUAL_ELONGATION) ** 2
    doubt = (1 - np.tanh(face.chip.presence / 4)) / 2 if face.occlusion == "none" else 0
    return np.array([stretch, max(face.blur - _SHARP_BLUR, 0), doubt], np.float32)


def conditions(
    occlusion: int, quality: np.ndarray, enrolled_occlusions: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    """The conditions of a probe and each enrolled capture, as (captures, CONDITIONS). Occlusions index OCCLUSIONS."""
    of_probe = (1, occlusion & 1, occlusion >> 1, *quality)
    columns = np.broadcast_arrays(
        *of_probe, enrolled_occlusions & 1, enrolled_occlusions >> 1, np.log(shared)
    )
    return np.stack(columns, axis=1, dtype=np.float32)


@dataclass(frozen=True)
class ScoreScale:
    """Impostors' mean and spread as linear functions of the conditions, with one weight for each of CONDITIONS."""

    mean: list[float]
    spread: list[float]

    def z(self, scores: np.ndarray, pair_conditions: np.ndarray) -> np.ndarray:
        return (scores - pair_conditions @ self.mean) / (pair_conditions @ self.spread)
