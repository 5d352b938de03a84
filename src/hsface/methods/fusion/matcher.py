"""Fusing the cues. Each gives a z on strangers' scale, and so does their sum."""

from typing import Any, NamedTuple

import numpy as np

from hsface.classifiers.nearest import People
from hsface.face import regions
from hsface.methods.comparison import Comparison, Evidence, Template
from hsface.methods.fusion.embeddings import EnrolledEmbeddings
from hsface.methods.fusion.network import Network
from hsface.methods.fusion.paint import COVERS, Cover
from hsface.methods.fusion.spectra import SpectraCue
from hsface.methods.fusion.texture import GRID, TextureCue, TextureModel


class Margins(NamedTuple):
    """How much higher one cue's z lies among the most alike strangers that we know (docs/decision.md).

    Attributes
    ----------
    by_cover : dict
        Against an open enrolled face, by what the probe wears.
    shared_cover : float
        More, where the enrolled face may wear the same.
    distortion : float
        More, for each unit of the probe's.
    """

    by_cover: dict[Cover, float]
    shared_cover: float
    distortion: float


# From `benchmarks/open_set.py --fit`, with room for what is not among those sets.
TEXTURE_MARGINS = Margins(dict.fromkeys(COVERS, 2.5), 0.7, 3.0)
ONNX_MARGINS = Margins({"open": 1.45, "mask": 0.0, "glasses": 1.1, "both": 1.1}, 1.2, 1.3)
DLIB_MARGINS = Margins({"open": 1.6, "mask": 0.3, "glasses": 1.3, "both": 1.3}, 1.2, 0.8)
_TEXTURE_COHORT_MARGIN = 1.0
_NETWORK_COHORT_MARGINS: dict[Cover, float] = {"open": -0.05, "mask": 0.15, "glasses": -0.25, "both": 0.15}
_NETWORK_MAX_TRIALS = 1.2
# Two open faces of somewhat alike texture share light, glasses or a studio, which the network rewards in strangers too.
# So each unit of the texture's z, up to a limit, is taken off the network's at this rate.
_SHARED_CONDITION_Z, _SHARED_CONDITION_COST = 3.0, 0.15
# Under a mask the network is so unsure that such texture still speaks for the person, and is added.
_MASKED_TEXTURE_Z, _MASKED_TEXTURE_GAIN = 4.0, 0.12

# Chosen on ORL, London, Yale and Canada, and on cubes simulated from the first two (docs/methods.md).
_SPECTRA_WEIGHT = 0.35  # against the texture of a whole face, which counts for less as more is covered
# Against the network, where texture is the surer.
_TEXTURE_SHARE = {"open": 0.25, "mask": 0.5, "glasses": 0.55, "both": 0.75}
# Of texture and network among strangers. On open faces it is that of the look-alikes who come nearest to a match.
_CUE_CORRELATION = {"open": 0.8, "mask": 0.3, "glasses": 0.4, "both": 0.3}
# In ranking, where its noise under a cover would drown what texture knows.
_COVERED_NETWORK_DOUBT = {"mask": 1.5, "glasses": 1.5, "both": 3.0}
_SHARP_BLUR, _FULL_BLUR = 1.6, 2.6  # in pixels of the chip
_NETWORK_BLUR_ALLOWANCE = 0.5
_MOUTH_BLOCKS, _EYE_BLOCKS = (7, [2, 3, 4]), (4, [1, 2, 4, 5])  # a row of the texture's grid, and its columns
_HIDDEN = 0.35  # their mean weight under a cover is lower


class FusionVerifier:
    """Compares a probe with every enrolled capture, by whichever cues the two have in common."""

    def __init__(
        self,
        enrolled: Template,
        texture_model: TextureModel,
        network: Network | None,
        *,
        use_spectra: bool,
        earlier: "FusionVerifier | None" = None,
    ) -> None:
        self.texture: TextureCue = TextureCue(
            enrolled["blocks"], enrolled["weights"], texture_model, earlier.texture if earlier else None
        )
        self.spectra = SpectraCue(enrolled) if use_spectra else None
        self.network, self.covers = network, enrolled_covers(enrolled["weights"])
        if network:
            self.embeddings = EnrolledEmbeddings(
                enrolled["embeddings"], network.scale.nuisance, by_cosine=not network.is_dlib
            )

    def __call__(self, probe: Template) -> Evidence:
        return self.compare(probe)[0]

    def compare(self, probe: Template) -> tuple[Evidence, np.ndarray, np.ndarray]:
        """The evidence, and for each capture the z that ranks it and the number of bands that were compared."""
        blurriness = float(np.clip((probe["blur"] - _SHARP_BLUR) / (_FULL_BLUR - _SHARP_BLUR), 0, 1))
        texture = self.texture.z(probe["views"], probe["weights"], blurriness).astype(float)
        cues = {"texture": texture - self._allowance(TEXTURE_MARGINS, probe)}
        n_bands = np.zeros(len(self.covers), int)
        if self.spectra:
            spectra, n_bands = self.spectra.z(probe)
            if n_bands.any():
                weight = _SPECTRA_WEIGHT / np.sqrt(probe["weights"].mean())
                norm = np.where(n_bands > 0, np.hypot(1, weight), 1)
                cues = {
                    "texture": cues["texture"] / norm,
                    "spectra": weight * np.nan_to_num(spectra) / norm,
                }
        if self.network and "embedding" in probe and not np.isnan(probe["embedding"]).any():
            return *self._with_network(self.network, probe, cues, texture, blurriness), n_bands
        margin = TEXTURE_MARGINS.by_cover[COVERS[probe["cover"]]]
        z = np.sum(list(cues.values()), axis=0)
        return Evidence(z, margin, _TEXTURE_COHORT_MARGIN, cues), z, n_bands

    def _allowance(self, margins: Margins, probe: Template) -> np.ndarray:
        """What is taken off a cue's z for each capture, so that the margin of the probe's cover serves them all."""
        by_cover = np.array([margins.by_cover[cover] for cover in COVERS])
        # A probe that is taken for open may wear the enrolled face's cover after all.
        if_shared = np.where(self.covers > 0, by_cover[self.covers] + margins.shared_cover, -np.inf)
        return np.maximum(if_shared - by_cover[probe["cover"]], 0) + margins.distortion * probe["distortion"]

    def _with_network(
        self,
        network: Network,
        probe: Template,
        cues: dict[str, np.ndarray],
        texture: np.ndarray,
        blurriness: float,
    ) -> tuple[Evidence, np.ndarray]:
        """The network leads. Texture or spectra that differ take nothing from it: they fail on another day."""
        cover, margins = COVERS[probe["cover"]], DLIB_MARGINS if network.is_dlib else ONNX_MARGINS
        distances, whole_distances = self.embeddings.distances(probe["embedding"], cover)
        own = np.nan_to_num(network.scale.by_cover[cover].z(distances)) - self._allowance(margins, probe)
        own -= _NETWORK_BLUR_ALLOWANCE * blurriness
        if cover == "open":
            own -= _SHARED_CONDITION_COST * np.clip(texture, 0, _SHARED_CONDITION_Z)
        support = _MASKED_TEXTURE_GAIN * np.clip(cues["texture"], 0, _MASKED_TEXTURE_Z) * (cover == "mask")

        # The cues are fused by how far each exceeds its own margin.
        margin, share = margins.by_cover[cover], _TEXTURE_SHARE[cover]
        others = np.sum(list(cues.values()), axis=0) - TEXTURE_MARGINS.by_cover[cover]
        norm = np.sqrt(share**2 + (1 - share) ** 2 + 2 * _CUE_CORRELATION[cover] * share * (1 - share))
        fused = margin + (share * others + (1 - share) * (own - margin)) / norm
        is_fused = fused > own + support
        z = np.where(is_fused, fused, own + support)
        cues = {name: np.where(is_fused, share / norm, 0) * part for name, part in cues.items()}
        cues["texture"] += support * ~is_fused
        cues["network"] = z - np.sum(list(cues.values()), axis=0)
        # Whatever the other cues say, never be laxer than the network's publisher, whose limit is for open faces.
        is_beyond = (whole_distances > network.max_distance) & (~is_fused | (cover == "open"))
        margins_needed = np.where(is_beyond, np.inf, margin)
        evidence = Evidence(z, margins_needed, _NETWORK_COHORT_MARGINS[cover], cues, _NETWORK_MAX_TRIALS)
        return evidence, z if cover == "open" else np.maximum(fused, own - _COVERED_NETWORK_DOUBT[cover])


def enrolled_covers(weights: np.ndarray) -> np.ndarray:
    """What each enrolled face wears, as its place in COVERS. Every gallery has the weights of its blocks."""
    grid = weights.reshape(*weights.shape[:-1], *GRID)
    mask, glasses = (
        grid[..., rows, cols].mean(axis=-1) < _HIDDEN for rows, cols in (_MOUTH_BLOCKS, _EYE_BLOCKS)
    )
    return np.asarray(COVERS.index("mask") * mask + COVERS.index("glasses") * glasses)


class FusionMatcher:
    """A person's score is halfway between their best capture's z and their mean."""

    def __init__(self, verifier: FusionVerifier, people: People) -> None:
        self.verifier, self.people = verifier, people

    def __call__(self, probe: Template) -> Comparison:
        evidence, z, n_bands = self.verifier.compare(probe)
        scores = (self.people.best(z) + self.people.total(z) / self.people.captures) / 2
        own = np.flatnonzero(self.people.labels == scores.argmax())
        nearest = own[evidence.z[own].argmax()]
        details: dict[str, Any] = {
            "visible": round(float(probe["visible"]), 3),
            "covered": [name for name, seen in zip(regions.NAMES, probe["regions"], strict=True) if not seen],
            "compared": [cue for cue in evidence.cues if cue != "spectra" or n_bands[nearest]],
            "shared_bands": int(n_bands[nearest]),
        }
        return Comparison(scores, details=details, evidence=evidence)
