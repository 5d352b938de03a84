"""Fusion's settings and its template."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from hsface.acquisition.acquire import AcquiredFace
from hsface.acquisition.aligned import AlignedFace, align, edge_blur
from hsface.acquisition.portrait import Portrait
from hsface.classifiers.nearest import People
from hsface.errors import NoFaceError
from hsface.face import regions
from hsface.face.landmarks import stretch_of
from hsface.methods.base import Method
from hsface.methods.comparison import Matcher, Template
from hsface.methods.fusion import embeddings, texture
from hsface.methods.fusion.frontal import in_proportion
from hsface.methods.fusion.matcher import FusionMatcher, FusionVerifier, enrolled_covers
from hsface.methods.fusion.network import (
    EmbedderInput,
    Network,
    default_embedder,
    load_network,
    require_good_network,
)
from hsface.methods.fusion.paint import COVERS, Cover, blanked
from hsface.methods.fusion.spectra import spectra_arrays

_MIN_VISIBLE_BLOCKS = 0.15
_FACE_AREA = np.s_[50:160, 40:120]  # of the chip
_PROBE_ONLY = ("views", "regions", "blur", "distortion", "cover", "embedding")


class Fusion(Method):
    """A face network, texture and skin spectra, over the regions that nothing covers.

    Parameters
    ----------
    embedder : str or None
        "sface", the path of an ONNX or dlib ResNet (.dat) file, or None. "auto" is the gallery's own network,
        and for a new gallery SFace if that can be had.
    embedder_input : str
        The order and range of the channels that an ONNX network takes, such as "bgr:-1..1". "auto" is what is
        usual for such a file.
    register, cover, spectra : bool
        Whether to register the bands, to look for covered regions, and to compare spectra.
    """

    name: ClassVar[str] = "fusion"
    free_settings: ClassVar[tuple[str, ...]] = ("embedder", "embedder_input", "spectra")
    aligns_cropped: ClassVar[bool] = True
    crosses_cameras: ClassVar[bool] = True
    shows_outliers: ClassVar[bool] = True

    embedder: str | None = "auto"
    embedder_input: EmbedderInput = "auto"
    register: bool = True
    cover: bool = True
    spectra: bool = True

    def extract_face(self, acquired: AcquiredFace) -> Template:
        face = acquired.aligned
        if not (self.register and self.cover):
            face = align(acquired.cube, acquired.face, register=self.register, find_covers=self.cover)
        views, places = texture.texture_of(_shown(face.grey, face, acquired), face.chip.landmarks)
        weights = texture.block_weights(places, face.labels, face.chip.valid, face.visible)
        if weights.mean() < _MIN_VISIBLE_BLOCKS:
            raise NoFaceError("too little of the face is uncovered and inside the frame")
        cover = _cover_of(face)
        template = {
            "views": views,
            "blocks": views[0, 0],
            "weights": weights,
            "blur": np.array(face.blur, np.float32),
            "distortion": np.array(_distortion(face, cover), np.float32),
            "cover": np.array(COVERS.index(cover)),
            "regions": face.visible,
            "visible": np.array(face.visible_share, np.float32),
            **spectra_arrays(face.zones, face.wavelengths),
        }
        if (network := self._network()) and network.tells_people_apart(cover):
            portrait = Portrait(
                _shown(acquired.portrait.picture, face, acquired), acquired.portrait.landmarks
            )
            template["embedding"] = embeddings.of_probe(network.embed, _for_network(portrait, cover), cover)
        return template

    def for_enrolment(self, template: Template, acquired: AcquiredFace) -> Template:
        if (network := self._network()) is None:
            return template
        # From the portrait as it is, so that a rebuild gives the same.
        is_known = "embedding" in template and not _blanked_regions(acquired.aligned, acquired).any()
        as_seen = template["embedding"][0] if is_known else None
        return _with_embeddings(template, network, acquired.portrait, as_seen)

    def enrolled_part(self, template: Template) -> Template:
        return {key: array for key, array in template.items() if key not in _PROBE_ONLY}

    def as_probe(self, stored: Template, portrait: Portrait | None) -> Template:
        cover = enrolled_covers(stored["weights"])
        probe = {**stored, "regions": np.ones(len(regions.NAMES), bool), "cover": cover}
        probe["distortion"] = np.array(stretch_of(portrait.landmarks) if portrait else 0.0)
        if portrait is None:
            probe |= {"views": texture.unshifted_views(stored["blocks"]), "blur": np.array(0.0)}
        else:
            grey = portrait.picture.mean(axis=2, dtype=np.float32) / 255
            probe |= {
                "views": texture.texture_of(grey, portrait.landmarks)[0],
                "blur": np.array(edge_blur(grey)),
            }
        if "embeddings" in stored:
            probe["embedding"] = embeddings.as_probe(stored["embeddings"], COVERS[cover])
        return probe

    def carry_over(self, stored: Template, fingerprint: str, portrait: Portrait | None) -> Template | None:
        """Texture and spectra are kept as they are, and a portrait is all that a network needs."""
        if fingerprint.partition(",")[0] != super().fingerprint():
            return None
        kept = {key: array for key, array in stored.items() if key != "embeddings"}
        if (network := self._network()) is None:
            return kept
        if portrait:
            return _with_embeddings(kept, network, portrait)
        earlier = self.with_settings({"embedder_input": "as-0.2.0"})
        is_same_network = fingerprint == self.fingerprint() or (
            fingerprint == earlier._fingerprint(network) and earlier._network() is network
        )
        return stored if is_same_network else None

    def likeness(self, first: Template, second: Template) -> float:
        """Between two probes, as z above the margin."""
        if self._network():
            seen = first.get("embedding", second.get("embedding", np.full((1, 1), np.nan)) * np.nan)[0]
            first = {**first, "embeddings": np.array([seen, seen * np.nan, seen * np.nan])}
        evidence = self.verifier(self.stack_enrolled([first]))(second)
        return float(np.max(evidence.z - evidence.margin))

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        return FusionMatcher(self.verifier(enrolled), people)

    def extended_matcher(self, earlier: Matcher, enrolled: Template, people: People) -> Matcher:
        # A subclass may match its own way.
        if type(self) is not Fusion or not isinstance(earlier, FusionMatcher):
            return self.matcher(enrolled, people)
        return FusionMatcher(self.verifier(enrolled, earlier.verifier), people)

    def verifier(self, enrolled: Template, earlier: FusionVerifier | None = None) -> FusionVerifier:
        network = self._network() if "embeddings" in enrolled else None
        model = texture.fitted_model()
        return FusionVerifier(enrolled, model, network, use_spectra=self.spectra, earlier=earlier)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        method = super().with_settings(settings)
        if method.embedder not in (None, "auto", "sface"):  # a gallery is used from any folder
            method.embedder = str(Path(method.embedder).absolute())
        return method

    def resolved(self, stored_settings: Mapping[str, Any] | None = None) -> Self:
        method = self.with_settings({})
        if method.embedder == "auto":
            method.embedder = (
                default_embedder() if stored_settings is None else stored_settings.get("embedder")
            )
        if method.embedder and stored_settings is not None and method.embedder_input == "auto":
            method.embedder_input = stored_settings.get("embedder_input", "as-0.2.0")
        if method.embedder and stored_settings is None:
            require_good_network(method.embedder, method.embedder_input)
        elif method.embedder and (network := method._network()) and not network.tells_people_apart():
            # Only a format 1 gallery can have such a network. It must go on working.
            logging.getLogger(__name__).warning(
                "%s cannot tell the sample faces apart, so it has no say on open faces", method.embedder
            )
        return method

    def fingerprint(self) -> str:
        return self._fingerprint(self._network())

    def _fingerprint(self, network: Network | None) -> str:
        if network is None:
            return super().fingerprint()
        states_input = not network.is_dlib and self.embedder_input != "as-0.2.0"
        taking = f" taking {network.convention}" if states_input else ""
        return f"{super().fingerprint()}, embedder {network.checksum[:16]}{taking}"

    def _network(self) -> Network | None:
        embedder = default_embedder(announce=False) if self.embedder == "auto" else self.embedder
        return load_network(embedder, self.embedder_input) if embedder else None


def _with_embeddings(
    template: Template, network: Network, portrait: Portrait, as_seen: np.ndarray | None = None
) -> Template:
    portrait = _for_network(portrait, COVERS[enrolled_covers(template["weights"])])
    return {**template, "embeddings": embeddings.of_enrolled(network.embed, portrait, as_seen)}


def _for_network(portrait: Portrait, cover: Cover) -> Portrait:
    """Under a mask the mesh only guesses at the chin, so a stretch cannot be told."""
    return portrait if cover in ("mask", "both") else in_proportion(portrait)


def _cover_of(face: AlignedFace) -> Cover:
    if face.wears_mask:
        return "both" if face.wears_dark_glasses else "mask"
    return "glasses" if face.wears_dark_glasses else "open"


def _distortion(face: AlignedFace, cover: Cover) -> float:
    """About 1 for a face that is stretched twofold. Beyond that the mesh fails, and the face seems cut off."""
    cut_off = np.interp(face.chip.valid[_FACE_AREA].mean(), (0.45, 0.7), (1.5, 0))
    doubt = np.interp(face.chip.presence, (-5, 3), (1.5, 0)) if cover == "open" else 0
    return float(max(stretch_of(face.chip.landmarks), cut_off, doubt))


def _shown(picture: np.ndarray, face: AlignedFace, acquired: AcquiredFace) -> np.ndarray:
    covered = _blanked_regions(face, acquired)
    return blanked(picture, face.labels, covered) if covered.any() else picture


def _blanked_regions(face: AlignedFace, acquired: AcquiredFace) -> np.ndarray:
    """What covers a face in a cube may be a print of someone else's, which the skin check then passes over."""
    return face.spectra.seen & ~face.visible & (not acquired.cube.is_photograph)
