"""Fusing the cues into one score, in standard deviations above ordinary impostors."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from hsface.classifiers.nearest import People
from hsface.decision.rule import DEFAULT_FMR
from hsface.embedders.embeddings import Cosines
from hsface.embedders.scale import NetworkScale
from hsface.errors import IncomparableError
from hsface.face import regions
from hsface.face.occlusion import OCCLUSIONS, Occlusion
from hsface.matching import texture
from hsface.matching.comparison import Comparison, Template
from hsface.matching.conditions import ScoreScale
from hsface.matching.impostors import Impostors
from hsface.methods.fusion.spectra import SpectraCue

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# The spectra are compared for so many of the most alike captures. They add too little to lift another to the top.
_SHORTLIST = 200


@dataclass(frozen=True)
class Weights:
    """How a network and the texture are fused. fitting/fusion.py fits them, on several networks at once.

    Attributes
    ----------
    network_scale : ScoreScale
        Corrects the network's z-scores, which were measured on the sample faces, for occlusion and quality.
    texture : dict of float
        The weight of the texture score, by the probe's occlusion. The network's weight is 1.
    rare_texture, rare_from : float
        An extra weight for the part of the texture score above `rare_from`, which few impostors reach.
    correlation : float
        Between the two scores, among impostors.
    impostor_shift : dict of float
        By the probe's occlusion, how far the most alike real impostors lie above the most alike sample faces.
    """

    network_scale: ScoreScale
    texture: dict[str, float]
    rare_texture: float
    rare_from: float
    correlation: float
    impostor_shift: dict[str, float]

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(**stored | {"network_scale": ScoreScale(**stored["network_scale"])})

    def fuse(self, network: np.ndarray, texture: np.ndarray, occlusion: Occlusion) -> dict[str, np.ndarray]:
        """Each cue's part of a sum whose standard deviation among impostors is 1."""
        weight = self.texture[occlusion]
        spread = np.sqrt(1 + weight**2 + 2 * self.correlation * weight)
        support = weight * texture + self.rare_texture * np.maximum(texture - self.rare_from, 0)
        return {"texture": support / spread, "network": network / spread}

    def impostors(self, network: NetworkScale, occlusion: Occlusion) -> Impostors:
        return replace(network.most_alike, mean=network.most_alike.mean + self.impostor_shift[occlusion])


@cache
def fitted_weights() -> Weights:
    return Weights.from_json(WEIGHTS_FILE.read_text())


class FusionMatcher:
    """Compares a probe with every enrolled capture. A person's score is that of their best capture."""

    def __init__(
        self,
        enrolled: Template,
        people: People,
        network: NetworkScale | None,
        *,
        use_spectra: bool,
        use_texture: bool = True,
        texture_model: texture.TextureModel | None = None,
        weights: Weights | None = None,
    ) -> None:
        """A benchmark gives a `texture_model` and `weights` that were fitted without what it tests."""
        self.people, self.network, self.weights = people, network, weights or fitted_weights()
        self.texture = texture.TextureCue(enrolled, texture_model or texture.fitted_model())
        self.use_texture = use_texture
        self.spectra = SpectraCue(enrolled) if use_spectra else None
        if network:
            self.cosines = Cosines(enrolled["embeddings"], network.nuisance)

    def __call__(self, probe: Template) -> Comparison:
        place = int(texture.occlusion_of(probe))
        cues = {"texture": self.texture.z(probe)} if self.use_texture else {}
        if self.network:
            cosines = self.cosines(probe["embeddings"], OCCLUSIONS[place])
            z = self.network.z(cosines, place, self.texture.occlusions)
            z = self.weights.network_scale.z(z, self.texture.conditions(probe))
            cues = self.weights.fuse(z, cues["texture"], OCCLUSIONS[place]) if cues else {"network": z}
        n_bands = np.zeros(len(self.people.labels), int)
        if self.spectra:
            among = None
            if cues and len(n_bands) > _SHORTLIST:
                among = np.argpartition(-np.sum(list(cues.values()), axis=0), _SHORTLIST)[:_SHORTLIST]
            log_ratios, n_bands = self.spectra.log_ratios(probe, among)
            if n_bands.any():
                cues["spectra"] = (self._spectra_weight(OCCLUSIONS[place]) if cues else 1) * log_ratios
        if not cues:
            raise IncomparableError("it has no skin spectra that compare with the gallery's", "other_bands")
        scores = np.sum(list(cues.values()), axis=0)
        n_shared = int(n_bands[scores.argmax()])
        seen = probe.get("regions", np.ones(len(regions.NAMES), bool))
        details: dict[str, Any] = {
            "visible": round(float(probe["visible"]), 3),
            "covered": [name for name, is_seen in zip(regions.NAMES, seen, strict=True) if not is_seen],
            "compared": [cue for cue in ("texture", "spectra", "network") if cue in cues],
            "shared_bands": n_shared,
        }
        if "spectra" in cues and not n_shared:
            details["compared"].remove("spectra")
        return Comparison(self.people.best(scores), details, cues)

    def _spectra_weight(self, occlusion: Occlusion) -> float:
        """The step of the score at which, near the threshold, impostors become e times rarer.

        Among impostors a likelihood ratio has a mean of one. With this weight it therefore lifts about as many of them
        over the threshold as it drops below it.
        """
        known = (
            self.weights.impostors(self.network, occlusion)
            if self.network
            else texture.fitted_scale().impostors
        )
        return known.spread**2 / (known.threshold(DEFAULT_FMR) - known.mean)
