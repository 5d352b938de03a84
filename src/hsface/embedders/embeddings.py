"""The embeddings of a face, and the cosine between two faces under each occlusion."""

from collections.abc import Callable

import numpy as np

from hsface.acquisition.portrait import Portrait
from hsface.classifiers.nearest import unit
from hsface.embedders.paint import mirrored, painted
from hsface.face.occlusion import Occlusion

Embed = Callable[[Portrait], np.ndarray]

PAINTS: tuple[Occlusion, ...] = ("none", "mask", "glasses")  # a template has one embedding for each
_AS_SEEN, _MASK, _GLASSES = range(len(PAINTS))
# The probe's row and the reference's. The same paint on both sides would make impostors alike.
_PAIRS: dict[Occlusion, list[tuple[int, int]]] = {
    "none": [(_AS_SEEN, _AS_SEEN)],
    "mask": [(_AS_SEEN, _MASK), (_MASK, _AS_SEEN)],
    "glasses": [(_AS_SEEN, _GLASSES), (_GLASSES, _AS_SEEN)],
    "both": [(_AS_SEEN, _AS_SEEN), (_AS_SEEN, _MASK), (_AS_SEEN, _GLASSES)],
}


def of_probe(embed: Embed, portrait: Portrait, occlusion: Occlusion) -> np.ndarray:
    """One row for each of PAINTS. Only the probe's own occlusion is painted, and the other rows are the plain face."""
    as_seen = embed(portrait)
    return np.array(
        [embed(painted(portrait, paint)) if paint == occlusion != "none" else as_seen for paint in PAINTS]
    )


def of_reference(embed: Embed, portrait: Portrait, as_seen: np.ndarray | None = None) -> np.ndarray:
    """One row for each of PAINTS. The first is the mean with the mirror image, which evens out a turn of the head."""
    both_sides = [embed(portrait) if as_seen is None else as_seen, embed(mirrored(portrait))]
    return np.array([np.mean(both_sides, axis=0), *(embed(painted(portrait, paint)) for paint in PAINTS[1:])])


class Cosines:
    """Cosines against references of shape (captures, paints, values), without the nuisance directions.

    `nuisance`, of shape (values, directions), has those as columns. The vectors are not brought back to unit length
    without them: a face that lies far along them says little about who it is, and should score low.
    """

    def __init__(self, references: np.ndarray, nuisance: np.ndarray) -> None:
        self.references, self.nuisance = unit(np.ascontiguousarray(references.swapaxes(0, 1))), nuisance

    def __call__(self, probe: np.ndarray, occlusion: Occlusion) -> np.ndarray:
        probe = unit(probe)
        probe = probe - probe @ self.nuisance @ self.nuisance.T
        return np.mean([self.references[row] @ probe[own] for own, row in _PAIRS[occlusion]], axis=0)
