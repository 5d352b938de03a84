"""Comparing the texture of faces, block by block."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from hsface.acquisition.acquire import AcquiredFace
from hsface.acquisition.aligned import AlignedFace
from hsface.classifiers.nearest import People
from hsface.errors import NoFaceError
from hsface.face.occlusion import OCCLUSIONS, Occlusion
from hsface.face.texture import GRID, block_weights, texture_of
from hsface.matching.comparison import Comparison, Matcher, Template
from hsface.matching.conditions import QUALITIES, ScoreScale, conditions, quality_of
from hsface.matching.impostors import Impostors
from hsface.matching.method import BaseMethod

MODEL_FILE = Path(__file__).with_name("texture_model.npz")
SCALE_FILE = Path(__file__).with_name("texture_scale.json")
PROBE_ONLY = ("views", "quality", "occlusion")

_MIN_VISIBLE_BLOCKS = 0.15
_MIRROR_PENALTY = 0.02
# The outer blocks, and most of all the corners, show as much backdrop as head.
_FOCUS = np.ones(GRID, np.float32)
_FOCUS[:, [0, -1]] = 0.6
_FOCUS[np.ix_([0, -2, -1], [0, -1])] = 0.2
_MIN_BLOCKS = 10  # so that a few lucky blocks cannot decide, where two captures have little in common
_CHUNK = 256  # captures compared at once, to stay in the processor's cache
_MOUTH_BLOCKS, _EYE_BLOCKS = (7, [2, 3, 4]), (4, [1, 2, 4, 5])  # a row of the grid, and its columns
_HIDDEN = 0.35  # their mean weight under an occlusion is lower


def texture_template(face: AlignedFace) -> Template:
    views, places = texture_of(face.shown(face.chip.grey), face.chip.landmarks)
    weights = block_weights(places, face.labels, face.chip.valid, face.visible)
    if weights.mean() < _MIN_VISIBLE_BLOCKS:
        raise NoFaceError("too little of the face is uncovered and inside the frame")
    return {
        "views": views,
        "blocks": views[0, 0],
        "weights": weights,
        "quality": quality_of(face),
        "occlusion": np.array(OCCLUSIONS.index(face.occlusion)),
    }


def occlusion_of(template: Template) -> np.ndarray:
    """The index in OCCLUSIONS, of one template or a stack. A reference shows it only by its blocks' weights."""
    if "occlusion" in template:
        return template["occlusion"]
    grid = template["weights"].reshape(*template["weights"].shape[:-1], *GRID)
    mask, glasses = (
        grid[..., row, cols].mean(axis=-1) < _HIDDEN for row, cols in (_MOUTH_BLOCKS, _EYE_BLOCKS)
    )
    return np.asarray(mask + 2 * glasses)


@dataclass(frozen=True, eq=False)
class TextureModel:
    """What faces in general look like, fitted once by fitting/texture.py and never on a gallery.

    Attributes
    ----------
    mean_face : ndarray of shape (blocks, 32)
    whitening : ndarray of shape (blocks, 32, 32)
        It shrinks the directions in which blur, shadow, glasses and studios move a block.
    """

    mean_face: np.ndarray
    whitening: np.ndarray

    def whitened(self, blocks: np.ndarray) -> np.ndarray:
        """Of shape (blocks, faces, 32)."""
        return (np.ascontiguousarray(blocks, np.float32) - self.mean_face[:, None]) @ self.whitening


@dataclass(frozen=True)
class TextureScale:
    """The normalisation of the texture's scores, measured on real photographs by fitting/fusion.py.

    Attributes
    ----------
    scores : ScoreScale
    unshifted : (slope, intercept)
        A reference that serves as a probe lacks the shifted views. This line gives the score that it would have had.
    impostors : Impostors
        The z-scores of the most alike population.
    """

    scores: ScoreScale
    unshifted: tuple[float, float]
    impostors: Impostors

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(ScoreScale(**stored["scores"]), stored["unshifted"], Impostors(**stored["impostors"]))

    def z(self, scores: np.ndarray, pair_conditions: np.ndarray, *, is_shifted: bool = True) -> np.ndarray:
        return self.scores.z(scores if is_shifted else np.polyval(self.unshifted, scores), pair_conditions)


@cache
def fitted_model() -> TextureModel:
    with np.load(MODEL_FILE) as stored:
        return TextureModel(stored["mean_face"], stored["whitening"].astype(np.float32))


@cache
def fitted_scale() -> TextureScale:
    return TextureScale.from_json(SCALE_FILE.read_text())


class TextureCue:
    """Compares a probe with all enrolled captures at once, over the blocks that both show."""

    def __init__(self, enrolled: Template, model: TextureModel) -> None:
        self.model, self.blocks, self.weights = model, enrolled["blocks"], enrolled["weights"]
        self.occlusions = occlusion_of(enrolled)
        chunks = (self.blocks[start : start + _CHUNK] for start in range(0, len(self.blocks), _CHUNK))
        self.lengths = np.concatenate([_lengths(model.whitened(chunk.swapaxes(0, 1))).T for chunk in chunks])

    def conditions(self, probe: Template) -> np.ndarray:
        shared = np.maximum(self.weights @ probe["weights"], _MIN_BLOCKS) / _FOCUS.size
        quality = probe.get("quality", np.zeros(len(QUALITIES)))
        return conditions(int(occlusion_of(probe)), quality, self.occlusions, shared)

    def z(self, probe: Template) -> np.ndarray:
        return fitted_scale().z(self.scores(probe), self.conditions(probe), is_shifted="views" in probe)

    def scores(self, probe: Template) -> np.ndarray:
        """For each enrolled capture, the mean cosine of the blocks, each at its best shift."""
        views, weights = probe.get("views", np.tile(probe["blocks"], (2, 1, 1, 1))), probe["weights"]
        vectors = self.model.whitened(views.reshape(-1, *views.shape[2:]).swapaxes(0, 1))
        # With the whitening folded into the probe, the enrolled blocks serve as they are stored.
        filters = (vectors / _lengths(vectors)[..., None]) @ self.model.whitening.mT
        offsets = (filters @ self.model.mean_face[..., None]).reshape(len(filters), *views.shape[:2], 1)
        sides = np.stack([weights, weights.reshape(GRID)[:, ::-1].ravel()], axis=1) * _FOCUS.reshape(-1, 1)
        sums = np.empty((2, len(self.blocks)), np.float32)
        for start in range(0, len(self.blocks), _CHUNK):
            chunk = np.s_[start : start + _CHUNK]
            products = filters @ self.blocks[chunk].astype(np.float32).transpose(1, 2, 0)
            products = products.reshape(*offsets.shape[:3], -1)
            products -= offsets
            sums[:, chunk] = np.einsum(
                "bsn,bs,nb->sn", products.max(axis=2), sides, self.weights[chunk] / self.lengths[chunk]
            )
        means = sums / np.maximum((self.weights @ sides).T, _MIN_BLOCKS)
        return np.maximum(means[0], means[1] - _MIRROR_PENALTY)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("bni,bni->bn", vectors, vectors)) + np.float32(1e-6)


class Texture(BaseMethod):
    """Texture alone. It says whether two frames show one person, for a method that cannot compare a single pair."""

    name: ClassVar[str] = "texture"
    aligns_cropped: ClassVar[bool] = True
    crosses_cameras: ClassVar[bool] = True

    def extract_face(self, acquired: AcquiredFace) -> Template:
        return texture_template(acquired.aligned)

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        cue = TextureCue(enrolled, fitted_model())
        return lambda probe: Comparison(people.best(cue.z(probe)))

    def known_impostors(self, occlusion: Occlusion = "none") -> Impostors:
        return fitted_scale().impostors
