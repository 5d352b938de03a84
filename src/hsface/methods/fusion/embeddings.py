"""Which embeddings a probe and an enrolled face have, and the distance between them under each cover."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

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
# Real frames move a face in more ways than the one direction holds, so what two faces share along it counts against
# them. Chosen on the people for fitting (benchmarks/open_set.py --fit).
_SHARED_FRAMES_COST = 1.5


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
    """How conditions move every face's embedding alike, and so bring strangers together.

    Attributes
    ----------
    directions : ndarray of shape (2, values)
        Orthonormal. Heavy frames move a face along the first, and side light within the two.
    without_frames : float
        Where along the first an average face lies.
    """

    directions: np.ndarray
    without_frames: float


def measure_nuisance(embed: Embed, portraits: Sequence[Portrait], *, by_cosine: bool) -> Nuisance:
    plain = np.mean([embed(portrait) for portrait in portraits], axis=0)
    shifts = [
        np.mean([embed(changed) for portrait in portraits for changed in change(portrait)], axis=0) - plain
        for change in (in_frames, side_lit)
    ]
    basis, lengths = np.linalg.qr(np.nan_to_num(shifts).T)
    directions = (basis * np.copysign(1, np.diag(lengths))).T
    # A cosine's embeddings lie around zero, which is surer than the mean of a few people.
    return Nuisance(directions, 0.0 if by_cosine else float(directions[0] @ plain))


class EnrolledEmbeddings:
    """From an array of shape (captures, covers, values). A capture of format 1 has NaN for the painted covers.

    The distance is one less the cosine for an ONNX network, and Euclid's for dlib, as their publishers have it.
    """

    def __init__(self, embeddings: np.ndarray, nuisance: Nuisance, *, by_cosine: bool) -> None:
        self.rows, self.by_cosine = np.ascontiguousarray(embeddings.swapaxes(0, 1)), by_cosine
        self.squares = np.einsum("cnv,cnv->cn", self.rows, self.rows)
        self.directions, self.without_frames = nuisance.directions.astype(np.float32), nuisance.without_frames
        self.nuisance_parts = self.rows @ self.directions.T

    def distances(self, probe: np.ndarray, cover: Cover) -> tuple[np.ndarray, np.ndarray]:
        """To each capture, the mean over the pairs that it has: with the nuisance discounted, and as it is."""
        frames_cost = _SHARED_FRAMES_COST if cover in ("open", "mask") else 0
        pairs = np.array([self._distances(probe[own], row, frames_cost) for own, row in _PAIRS[cover]])
        n_known = (~np.isnan(pairs)).sum(axis=0)
        discounted, whole = np.where(n_known, np.nansum(pairs, axis=0) / np.maximum(n_known, 1), np.nan)
        return discounted, whole

    def _distances(self, vector: np.ndarray, row: int, frames_cost: float) -> tuple[np.ndarray, np.ndarray]:
        products, squares, own_square = self.rows[row] @ vector, self.squares[row], vector @ vector
        parts, own_part = self.nuisance_parts[row], self.directions @ vector
        frames, own_frames = (np.maximum(part[..., 0] - self.without_frames, 0) for part in (parts, own_part))
        discounted = self._distance(
            products - parts @ own_part - frames_cost * frames * own_frames,
            squares - (parts**2).sum(axis=1),
            own_square - own_part @ own_part,
        )
        return discounted, self._distance(products, squares, own_square)

    def _distance(self, products: np.ndarray, squares: np.ndarray, own_square: np.ndarray) -> np.ndarray:
        if self.by_cosine:
            return 1 - products / np.sqrt(np.maximum(squares * own_square, 1e-12))
        return np.sqrt(np.maximum(squares + own_square - 2 * products, 0))
