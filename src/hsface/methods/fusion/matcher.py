"""Fusing the cues. Each gives a z on strangers' scale, and so does their sum."""

from typing import Any

import numpy as np

from hsface.classifiers.nearest import People
from hsface.face import regions
from hsface.methods.comparison import Comparison, Evidence, Template
from hsface.methods.fusion.network import Network
from hsface.methods.fusion.paint import COVERS
from hsface.methods.fusion.spectra import SpectraCue
from hsface.methods.fusion.texture import TextureCue, TextureModel

# Chosen on ORL, London, Yale and Canada, and on cubes simulated from the first two (docs/fusion.md).
_SPECTRA_WEIGHT = 0.35  # against the texture of a whole face, which counts for less as more is covered
# Against the network, where texture is the surer.
_TEXTURE_SHARE = {"open": 0.25, "mask": 0.5, "glasses": 0.55}
# Of texture and network among strangers. On open faces it is that of the look-alikes who come nearest to a match.
_CUE_CORRELATION = {"open": 0.8, "mask": 0.3, "glasses": 0.4}
_MARGINS_WITHOUT_NETWORK = np.array([1.3, 0.7])  # Evidence's margin and cohort margin
_MARGINS_OF_NETWORK = np.array([1.1, -0.25])
_SHARP_BLUR, _FULL_BLUR = 1.6, 2.6  # in pixels of the chip
_NETWORK_BLUR_ALLOWANCE = 0.5
MIN_OPEN_SHARE = 0.75  # of an enrolled face, for the network to take the lead


class FusionVerifier:
    """Compares a probe with every enrolled capture, by whichever cues the two have in common."""

    def __init__(
        self, enrolled: Template, texture_model: TextureModel, network: Network | None, *, use_spectra: bool
    ) -> None:
        self.texture = TextureCue(enrolled["blocks"], enrolled["weights"], texture_model)
        self.spectra = SpectraCue(enrolled) if use_spectra else None
        self.network, self.is_open = network, enrolled["visible"] >= MIN_OPEN_SHARE
        if network:
            self.embeddings = np.ascontiguousarray(enrolled["embeddings"].swapaxes(0, 1))

    def __call__(self, probe: Template) -> Evidence:
        return self.compare(probe)[0]

    def compare(self, probe: Template) -> tuple[Evidence, np.ndarray]:
        """The evidence, and for each capture the number of bands on which spectra were compared."""
        blurriness = float(np.clip((probe["blur"] - _SHARP_BLUR) / (_FULL_BLUR - _SHARP_BLUR), 0, 1))
        cues = {"texture": self.texture.z(probe["views"], probe["weights"], blurriness).astype(float)}
        n_bands = np.zeros(len(self.is_open), int)
        if self.spectra:
            spectra, n_bands = self.spectra.z(probe)
            if n_bands.any():
                weight = _SPECTRA_WEIGHT / np.sqrt(probe["weights"].mean())
                norm = np.where(n_bands > 0, np.hypot(1, weight), 1)
                cues = {
                    "texture": cues["texture"] / norm,
                    "spectra": weight * np.nan_to_num(spectra) / norm,
                }
        if self.network and "embedding" in probe and not np.isnan(probe["embedding"][0]):
            return self._with_network(self.network, probe, cues, blurriness), n_bands
        margin, cohort_margin = _MARGINS_WITHOUT_NETWORK
        return Evidence(np.sum(list(cues.values()), axis=0), margin, cohort_margin, cues), n_bands

    def _with_network(
        self, network: Network, probe: Template, cues: dict[str, np.ndarray], blurriness: float
    ) -> Evidence:
        """The network leads. Texture and spectra can add to it, but not take away: they fail on another day."""
        cover = COVERS[int(probe["cover"])]
        distances = np.linalg.norm(self.embeddings[int(probe["cover"])] - probe["embedding"], axis=1)
        has_embedding = ~np.isnan(distances)  # a format 1 capture has none for covers
        own = np.nan_to_num(network.scale.by_cover[cover].z(distances)) - _NETWORK_BLUR_ALLOWANCE * blurriness
        others = np.sum(list(cues.values()), axis=0)

        is_like_with_like = self.is_open | (cover == "mask")
        share = np.where(has_embedding & is_like_with_like, _TEXTURE_SHARE[cover], 1.0)
        margins = np.outer(_MARGINS_WITHOUT_NETWORK, share) + np.outer(_MARGINS_OF_NETWORK, 1 - share)
        norm = np.sqrt(share**2 + (1 - share) ** 2 + 2 * _CUE_CORRELATION[cover] * share * (1 - share))
        alone = has_embedding & (own > (share * others + (1 - share) * own) / norm)
        weight = np.where(alone, 0, share / norm)
        cues = {name: weight * z for name, z in cues.items()}
        cues["network"] = np.where(alone, 1, (1 - share) / norm) * own
        # Whatever the other cues say, never be laxer than the network's publisher.
        margin = np.where(((share < 1) | alone) & (distances > network.max_distance), np.inf, margins[0])
        return Evidence(np.sum(list(cues.values()), axis=0), margin, margins[1], cues)


class FusionMatcher:
    """A person's score is halfway between their best capture's z and their mean."""

    def __init__(self, verifier: FusionVerifier, people: People) -> None:
        self.verifier, self.people = verifier, people

    def __call__(self, probe: Template) -> Comparison:
        evidence, n_bands = self.verifier.compare(probe)
        scores = (self.people.best(evidence.z) + self.people.total(evidence.z) / self.people.captures) / 2
        own = np.flatnonzero(self.people.labels == scores.argmax())
        nearest = own[evidence.z[own].argmax()]
        details: dict[str, Any] = {
            "visible": round(float(probe["visible"]), 3),
            "covered": [name for name, seen in zip(regions.NAMES, probe["regions"], strict=True) if not seen],
            "compared": [cue for cue in evidence.cues if cue != "spectra" or n_bands[nearest]],
            "shared_bands": int(n_bands[nearest]),
        }
        return Comparison(scores, details=details, evidence=evidence)
