"""Two modern baselines: a face network on the whole face, and on each group of bands."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from hsface.acquisition.acquire import AcquiredFace
from hsface.acquisition.portrait import Portrait
from hsface.classifiers.nearest import People, unit
from hsface.embedders.loading import (
    EmbedderInput,
    default_embedder,
    embedder_checksum,
    load_network,
    require_good_network,
)
from hsface.errors import IncomparableError, ModelError
from hsface.face.arcface import aligned_bands
from hsface.face.chip import cut_chip
from hsface.face.occlusion import Occlusion
from hsface.imaging.blend import blend
from hsface.imaging.colour import linear_bands, render
from hsface.matching.comparison import Comparison, Matcher, Template
from hsface.matching.impostors import Impostors
from hsface.methods.base import Method

_RIDGE = 0.1  # of the mean variance, since few people show only roughly how the bands' cosines go together


class FaceNetwork(Method):
    """The cosine of a face network's embeddings of the registered, aligned face, and nothing else.

    Parameters
    ----------
    embedder, embedder_input : str
        As for `Fusion`, but it cannot do without a network. One that takes other than 1 or 3 channels is given the
        bands as `hsface export` writes them, brought to the range of `embedder_input`.
    """

    name: ClassVar[str] = "network"
    # The fingerprint knows the network by its content.
    free_settings: ClassVar[tuple[str, ...]] = ("embedder",)
    aligns_cropped: ClassVar[bool] = True

    embedder: str | None = "auto"
    embedder_input: EmbedderInput = "auto"

    @property
    def crosses_cameras(self) -> bool:  # type: ignore[override]
        return not self._is_spectral()

    def extract_face(self, acquired: AcquiredFace) -> Template:
        network = load_network(self._embedder(), self.embedder_input)
        if self._is_spectral() and (declared := network.declared):
            if (n_bands := acquired.cube.n_bands) != network.n_bands:
                cause = f"it has {n_bands} bands, and {network.path.name} takes {network.n_bands}"
                raise IncomparableError(cause, "other_bands")
            bands = aligned_bands(acquired.cube, acquired.face, (declared.rows, declared.cols))
            return {"embeddings": network.embed_bands(bands)[None]}
        embeddings = np.array([network.embed(portrait) for portrait in self._portraits(acquired)])
        return {"embeddings": unit(embeddings).astype(np.float32)}

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        references = enrolled["embeddings"]
        weights = self._weights(references.shape[1])

        return lambda probe: Comparison(
            people.best(np.einsum("cgv,gv->cg", references, probe["embeddings"]) @ weights)
        )

    def known_impostors(self, occlusion: Occlusion = "none") -> Impostors | None:
        # A subclass may score on a scale of its own, and the sample faces have no bands.
        if type(self).matcher is not FaceNetwork.matcher or self._is_spectral():
            return None
        return load_network(self._embedder(), self.embedder_input).scale.most_alike_plain

    def resolved(self, stored_settings: Mapping[str, Any] | None = None) -> Self:
        embedder = (
            stored_settings["embedder"] if stored_settings and self.embedder == "auto" else self._embedder()
        )
        method = self.with_settings(
            {"embedder": embedder if embedder == "sface" else Path(embedder).absolute()}
        )
        require_good_network(load_network(embedder, self.embedder_input), is_spectral=method._is_spectral())
        return method

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}, embedder {embedder_checksum(self._embedder())[:16]}"

    def _is_spectral(self) -> bool:
        return self.embedder not in (None, "auto", "sface") and bool(load_network(str(self.embedder)).n_bands)

    def _portraits(self, acquired: AcquiredFace) -> list[Portrait]:
        return [acquired.portrait]

    def _weights(self, n_groups: int) -> np.ndarray:
        return np.full(n_groups, 1 / n_groups)

    def _embedder(self) -> str:
        if embedder := default_embedder(announce=False) if self.embedder == "auto" else self.embedder:
            return embedder
        raise ModelError(f"{self.name} needs a face network, and has none", "no_network")


class BandNetwork(FaceNetwork):
    """The weighted mean of the cosines of each group of neighbouring bands, embedded as a grey image.

    Parameters
    ----------
    groups : int
        At most so many. In a cube with fewer bands, each is a group of its own.
    """

    name: ClassVar[str] = "band-network"
    crosses_cameras: ClassVar[bool] = False

    groups: int = 8

    def train(self, templates: Template, people: People) -> None:
        """The weights that best separate genuine pairs from impostor pairs (Fisher), with none below zero."""
        from scipy.optimize import nnls

        embeddings = templates["embeddings"]
        first, second = np.triu_indices(len(embeddings), 1)
        cosines = np.stack([(own @ own.T)[first, second] for own in embeddings.swapaxes(0, 1)], axis=1)
        is_genuine = people.labels[first] == people.labels[second]
        if min(is_genuine.sum(), (~is_genuine).sum()) < 2:
            raise ModelError(f"{self.name} learns from several people, of whom two need two captures each")
        spread = np.atleast_2d(np.cov(cosines[is_genuine].T) + np.cov(cosines[~is_genuine].T))
        root = np.linalg.cholesky(spread + _RIDGE * spread.diagonal().mean() * np.eye(len(spread)))
        gap = cosines[is_genuine].mean(axis=0) - cosines[~is_genuine].mean(axis=0)
        weights = nnls(root.T, np.linalg.solve(root, gap))[0]
        self.weights_ = weights / weights.sum() if weights.any() else super()._weights(len(weights))

    def _is_spectral(self) -> bool:
        return False  # the network sees one group at a time, as a grey image

    def _portraits(self, acquired: AcquiredFace) -> list[Portrait]:
        # Cut anew, since the cube may have been brought to the gallery's bands.
        cube = acquired.cube
        bands = cut_chip(linear_bands(cube), acquired.face.landmarks, register=not cube.is_photograph).bands
        groups = np.array_split(bands, min(self.groups, len(bands)))
        pictures = [render(blend(group)[None], None) for group in groups]
        return [replace(acquired.portrait, picture=np.round(255 * one).astype(np.uint8)) for one in pictures]

    def _weights(self, n_groups: int) -> np.ndarray:
        return getattr(self, "weights_", super()._weights(n_groups))
