"""Which embeddings a probe and an enrolled face have, and the distance between them under each cover."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hsface.acquisition.portrait import Portrait
from hsface.classifiers.nearest import unit
from hsface.methods.fusion.paint import (
    ENROLLED_COVERS,
    Cover,
    in_round_frames,
    in_wide_frames,
    mirrored,
    painted,
)

Embed = Callable[[Portrait], np.ndarray]

_AS_SEEN, _PAINTED = 0, 1  # a probe's rows
_OPEN, _MASK, _GLASSES = range(len(ENROLLED_COVERS))  # an enrolled face's rows
# The pairs that count. The same paint on both sides would make strangers alike, most of all those who already are.
_PAIRS: dict[Cover, list[tuple[int, int]]] = {
    "open": [(_AS_SEEN, _OPEN)],
    "mask": [(_AS_SEEN, _MASK), (_PAINTED, _OPEN)],
    "glasses": [(_AS_SEEN, _GLASSES), (_PAINTED, _OPEN)],
    "both": [(_AS_SEEN, _OPEN), (_AS_SEEN, _MASK), (_AS_SEEN, _GLASSES)],
}
# This much of what shared frames add to two embeddings' product is taken off. To project their directions out
# would also take what tells people apart. Chosen on the people for fitting (benchmarks/open_set.py --fit).
_SHARED_FRAMES_COST = 0.75


def of_probe(embed: Embed, portrait: Portrait, cover: Cover) -> np.ndarray:
    """Two rows: the face as it is seen, and with its cover painted over. Only one cover takes a second pass."""
    as_seen = embed(portrait)
    is_painted = any(row == _PAINTED for row, _ in _PAIRS[cover])
    return np.array([as_seen, embed(painted(portrait, cover)) if is_painted else as_seen])


def of_enrolled(embed: Embed, portrait: Portrait, as_seen: np.ndarray | None = None) -> np.ndarray:
    """One row for each of ENROLLED_COVERS. The open face's is the mean with its mirror image, to even out a turn."""
    both_sides = [embed(portrait) if as_seen is None else as_seen, embed(mirrored(portrait))]
    return np.array(
        [np.mean(both_sides, axis=0), *(embed(painted(portrait, c)) for c in ENROLLED_COVERS[1:])]
    )


def as_probe(enrolled: np.ndarray, cover: Cover) -> np.ndarray:
    """A probe's rows from an enrolled face's."""
    return enrolled[[_OPEN, ENROLLED_COVERS.index(cover) if cover in ENROLLED_COVERS else _OPEN]]


class Nuisance(NamedTuple):
    """How heavy glasses, wide ones and round ones, move every face's embedding alike, and bring strangers together.

    Attributes
    ----------
    directions : ndarray of shape (kinds, values)
        Of unit length.
    origins : ndarray of shape (kinds,)
        Where along them an average face lies.
    """

    directions: np.ndarray
    origins: np.ndarray

    def strengths(self, vectors: np.ndarray) -> np.ndarray:
        """How far each vector lies towards each kind of frames."""
        return np.maximum(vectors @ self.directions.T.astype(vectors.dtype) - self.origins, 0)


def measure_nuisance(
    embed: Embed, portraits: Sequence[Portrait], as_seen: np.ndarray, *, by_cosine: bool
) -> Nuisance:
    """`as_seen` holds the portraits' own embeddings."""
    plain = as_seen.mean(axis=0)
    changed = [
        np.mean([embed(variant) for portrait in portraits for variant in change(portrait)], axis=0)
        for change in (in_wide_frames, in_round_frames)
    ]
    directions = unit(np.nan_to_num(changed - plain))
    # A cosine's embeddings lie around zero, which is surer than the mean of a few people.
    return Nuisance(directions, np.zeros(len(directions)) if by_cosine else directions @ plain)


class EnrolledEmbeddings:
    """From an array of shape (captures, covers, values). A capture of format 1 has NaN for the painted covers.

    The distance is one less the cosine for an ONNX network, and Euclid's for dlib, as their publishers have it.
    """

    def __init__(self, embeddings: np.ndarray, nuisance: Nuisance, *, by_cosine: bool) -> None:
        self.rows, self.by_cosine = np.ascontiguousarray(embeddings.swapaxes(0, 1)), by_cosine
        self.squares = np.einsum("cnv,cnv->cn", self.rows, self.rows)
        self.nuisance, self.strengths = nuisance, nuisance.strengths(self.rows)

    def distances(self, probe: np.ndarray, cover: Cover) -> tuple[np.ndarray, np.ndarray]:
        """To each capture, the mean over the pairs that it has: with the nuisance discounted, and as it is."""
        # Dark glasses, real or painted, would pass for frames.
        cost = _SHARED_FRAMES_COST if cover in ("open", "mask") else 0
        pairs = np.array([self._distances(probe[own], row, cost) for own, row in _PAIRS[cover]])
        n_known = (~np.isnan(pairs)).sum(axis=0)
        discounted, whole = np.where(n_known, np.nansum(pairs, axis=0) / np.maximum(n_known, 1), np.nan)
        return discounted, whole

    def _distances(self, vector: np.ndarray, row: int, cost: float) -> np.ndarray:
        shared = (self.strengths[row] * self.nuisance.strengths(vector)).max(axis=1)
        whole = self.rows[row] @ vector
        products = np.array([whole - cost * shared, whole])
        squares, own_square = self.squares[row], vector @ vector
        if self.by_cosine:
            return 1 - products / np.sqrt(np.maximum(squares * own_square, 1e-12))
        return np.sqrt(np.maximum(squares + own_square - 2 * products, 0))
