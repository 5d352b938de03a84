"""Fusion's settings and its template."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from hsface.acquisition.acquire import AcquiredFace
from hsface.acquisition.aligned import align
from hsface.acquisition.portrait import Portrait
from hsface.classifiers.nearest import People
from hsface.embedders import embeddings
from hsface.embedders.loading import EmbedderInput, default_embedder, load_network, require_good_network
from hsface.embedders.network import Network
from hsface.embedders.paint import in_proportion
from hsface.errors import HsfaceError
from hsface.face.occlusion import OCCLUSIONS, Occlusion
from hsface.matching import texture
from hsface.matching.comparison import Matcher, Template
from hsface.matching.impostors import Impostors
from hsface.methods.base import Method
from hsface.methods.fusion.matcher import FusionMatcher, fitted_weights
from hsface.methods.fusion.spectra import spectra_arrays

_PROBE_ONLY = (*texture.PROBE_ONLY, "regions")


class Fusion(Method):
    """A face network, texture and skin spectra, over the regions that are not occluded.

    Parameters
    ----------
    embedder : str or None
        "sface", the path of an ONNX or dlib ResNet (.dat) file, or None. "auto" is the gallery's own network,
        and for a new gallery SFace if that can be had.
    embedder_input : str
        The order and range of the channels that an ONNX network takes, such as "bgr:-1..1". "auto" is what is
        usual for such a file.
    register, cover, spectra, texture : bool
        Whether to register the bands, to look for occluded regions, and to compare the spectra and the texture.
    """

    name: ClassVar[str] = "fusion"
    free_settings: ClassVar[tuple[str, ...]] = ("embedder", "embedder_input", "spectra", "texture")
    aligns_cropped: ClassVar[bool] = True
    crosses_cameras: ClassVar[bool] = True

    embedder: str | None = "auto"
    embedder_input: EmbedderInput = "auto"
    register: bool = True
    cover: bool = True
    spectra: bool = True
    texture: bool = True

    def extract_face(self, acquired: AcquiredFace) -> Template:
        face = acquired.aligned
        if not (self.register and self.cover):
            face = align(acquired.cube, acquired.face, register=self.register, find_occlusions=self.cover)
        template = {
            **texture.texture_template(face),
            **spectra_arrays(face.zones, acquired.skin.scene if acquired.skin else None, face.wavelengths),
            "regions": face.visible,
            "visible": np.array(face.visible_share, np.float32),
        }
        if network := self.network():
            portrait = replace(acquired.portrait, picture=face.shown(acquired.portrait.picture))
            portrait = _for_network(portrait, face.occlusion)
            template["embeddings"] = embeddings.of_probe(network.embed, portrait, face.occlusion)
        return template

    def reference(self, template: Template, acquired: AcquiredFace) -> Template:
        # A reference is embedded from the portrait without blanking, so that a rebuild from portraits gives the same.
        is_known = "embeddings" in template and not acquired.aligned.blanked.any()
        as_seen = template["embeddings"][0] if is_known else None
        return self.with_embeddings(template, acquired.portrait, as_seen)

    def with_embeddings(
        self, template: Template, portrait: Portrait, as_seen: np.ndarray | None = None
    ) -> Template:
        """A reference with this method's network, if any. A portrait is all that a network needs."""
        kept = {key: array for key, array in template.items() if key not in (*_PROBE_ONLY, "embeddings")}
        if network := self.network():
            portrait = _for_network(portrait, OCCLUSIONS[texture.occlusion_of(kept)])
            kept["embeddings"] = embeddings.of_reference(network.embed, portrait, as_seen)
        return kept

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        network = self.network()
        scale = network.scale if network else None
        return FusionMatcher(enrolled, people, scale, use_spectra=self.spectra, use_texture=self.texture)

    def known_impostors(self, occlusion: Occlusion = "none") -> Impostors | None:
        if type(self).matcher is not Fusion.matcher:  # a subclass may score on a scale of its own
            return None
        if network := self.network():
            return fitted_weights().impostors(network.scale, occlusion)
        return texture.fitted_scale().impostors if self.texture else None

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
        if not (method.embedder or method.texture or method.spectra):
            raise HsfaceError("fusion has nothing to compare without a network, the texture and the spectra")
        if method.embedder and stored_settings is None:
            require_good_network(load_network(method.embedder, method.embedder_input))
        elif stored_settings and method.embedder_input == "auto":
            method.embedder_input = stored_settings.get("embedder_input", "auto")
        method.known_impostors()  # a network is measured now, and not within the time limit of a capture
        return method

    def fingerprint(self) -> str:
        if (network := self.network()) is None:
            return super().fingerprint()
        taking = f" taking {network.convention}" if network.declared else ""
        return f"{super().fingerprint()}, embedder {network.checksum[:16]}{taking}"

    def network(self) -> Network | None:
        embedder = default_embedder(announce=False) if self.embedder == "auto" else self.embedder
        return load_network(embedder, self.embedder_input) if embedder else None


def _for_network(portrait: Portrait, occlusion: Occlusion) -> Portrait:
    """Undo any stretch of the image, except under a mask, where the chin's place is unknown."""
    return portrait if occlusion in ("mask", "both") else in_proportion(portrait)
