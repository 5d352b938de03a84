"""Which embeddings a probe and an enrolled face have, and the distance between them under each cover."""

from collections.abc import Callable, Sequence

import numpy as np

from hsface.acquisition.portrait import Portrait
from hsface.methods.fusion.paint import ENROLLED_COVERS, Cover, in_frames, mirrored, painted, side_lit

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


def nuisance_directions(embed: Embed, portraits: Sequence[Portrait]) -> np.ndarray:
    """Orthonormal rows that span the mean shifts which heavy frames and side light give these faces' embeddings."""
    plain = np.mean([embed(portrait) for portrait in portraits], axis=0)
    shifts = [
        np.mean([embed(changed) for portrait in portraits for changed in change(portrait)], axis=0) - plain
        for change in (in_frames, side_lit)
    ]
    return np.linalg.qr(np.nan_to_num(shifts).T)[0].T


class EnrolledEmbeddings:
    """From an array of shape (captures, covers, values). A capture of format 1 has NaN for the painted covers.

    The distance is one less the cosine for an ONNX network, and Euclid's for dlib, as their publishers have it.
    `nuisance` holds orthonormal directions in which conditions move every face alike, and so bring strangers together.
    """

    def __init__(self, embeddings: np.ndarray, nuisance: np.ndarray, *, by_cosine: bool) -> None:
        self.rows, self.by_cosine = np.ascontiguousarray(embeddings.swapaxes(0, 1)), by_cosine
        self.squares = np.einsum("cnv,cnv->cn", self.rows, self.rows)
        self.nuisance = nuisance.astype(np.float32)
        self.nuisance_parts = self.rows @ self.nuisance.T

    def distances(self, probe: np.ndarray, cover: Cover) -> tuple[np.ndarray, np.ndarray]:
        """To each capture, the mean over the pairs that it has: with the nuisance projected out, and as it is."""
        pairs = np.array([self._distances(probe[own], row) for own, row in _PAIRS[cover]])
        n_known = (~np.isnan(pairs)).sum(axis=0)
        projected, whole = np.where(n_known, np.nansum(pairs, axis=0) / np.maximum(n_known, 1), np.nan)
        return projected, whole

    def _distances(self, vector: np.ndarray, row: int) -> tuple[np.ndarray, np.ndarray]:
        products, squares, own_square = self.rows[row] @ vector, self.squares[row], vector @ vector
        parts, own_part = self.nuisance_parts[row], self.nuisance @ vector
        projected = self._distance(
            products - parts @ own_part, squares - (parts**2).sum(axis=1), own_square - own_part @ own_part
        )
        return projected, self._distance(products, squares, own_square)

    def _distance(self, products: np.ndarray, squares: np.ndarray, own_square: np.ndarray) -> np.ndarray:
        if self.by_cosine:
            return 1 - products / np.sqrt(np.maximum(squares * own_square, 1e-12))
        return np.sqrt(np.maximum(squares + own_square - 2 * products, 0))
