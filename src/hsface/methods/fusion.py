"""The default method: compare the texture and the skin spectra of whatever part of the face is visible."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import cv2
import numpy as np

from hsface.bands import binned
from hsface.classifiers.nearest import People
from hsface.cube import Cube
from hsface.errors import NoFaceError, NotSkinError
from hsface.face import regions, texture
from hsface.face.chip import Chip, cut_chip
from hsface.face.cover import named, visible_regions
from hsface.face.embedder import embed, embedder_checksum
from hsface.face.frontal import frontal_map
from hsface.face.locate import locate
from hsface.face.skin_check import SkinCheck
from hsface.face.skin_match import SkinMatcher
from hsface.face.spectra import Wavelengths, region_spectra
from hsface.imaging.blend import tone_map
from hsface.imaging.colour import linear_bands, picture_of, render
from hsface.methods.base import SMALL_GALLERY, Comparison, Matcher, Method, Template

_MOST_BANDS = 40  # skin has no finer spectral detail, and narrower bands are only noisier
_ZONES = (
    named("mid_upper", "mid_lower", "inner_upper", "inner_lower", "glabella"),
    named("cheek", "nose_side", "nose_bridge"),
    named("chin", "jaw", "mouth_corner"),
)
_SPECTRA_WEIGHT = 0.08
_COLOUR_WEIGHT = 0.03
_NETWORK_WEIGHT = 2.0
_FREEDOM = 12
_LEAST_SEEN = 0.15


class Fusion(Method):
    """Texture, skin spectra and optionally a face network, over the regions that nothing covers.

    Parameters
    ----------
    embedder : str, optional
        "sface", or the path of an SFace (.onnx) or dlib ResNet (.dat) file.
    register, cover, spectra : bool
        Whether to register the bands, to look for covered regions, and to compare spectra.
    skin_check : bool
        Whether to refuse a face whose spectra are not those of skin.
    """

    name: ClassVar[str] = "fusion"
    free_settings: ClassVar[tuple[str, ...]] = ("embedder", "spectra", "skin_check")

    embedder: str | None = None
    register: bool = True
    cover: bool = True
    spectra: bool = True
    skin_check: bool = True

    def extract(self, cube: Cube) -> Template:
        cube = binned(cube, _MOST_BANDS)
        face = locate(picture_of(cube), self.face)
        chip = cut_chip(linear_bands(cube), face, register=self.register and not cube.is_photograph)
        labels = regions.label_image(chip.landmarks, chip.valid.shape)
        nm = np.full(cube.n_bands, np.nan) if cube.wavelengths is None else cube.wavelengths
        spectra = region_spectra(chip, labels, cube.bad_bands)
        visible = visible_regions(spectra, _known(nm), chip.presence) if self.cover else spectra.seen
        views, weights = _texture(chip, labels, visible)
        if weights.mean() < _LEAST_SEEN:
            raise NoFaceError("too little of the face is uncovered and inside the frame")
        zones = spectra.pooled([np.flatnonzero(zone & visible) for zone in (*_ZONES, np.any(_ZONES, axis=0))])
        areas = np.bincount(labels[labels >= 0], minlength=len(visible))
        template = {
            "views": views,
            "blocks": views[0, 0],
            "weights": weights,
            "spectra": zones.values.astype(np.float32),
            "variances": zones.variances.astype(np.float32),
            "wavelengths": nm.astype(np.float32),
            "regions": visible,
            "visible": np.array(areas[visible].sum() / areas.sum(), np.float32),
        }
        if self.embedder:
            template["embedding"] = embed(self.embedder, render(chip.bands, cube.wavelengths), chip.landmarks)
        return template

    def enrolled_part(self, template: Template) -> Template:
        return {key: array for key, array in template.items() if key not in ("views", "regions")}

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        method = super().with_settings(settings)
        if method.embedder not in (None, "sface"):  # a gallery is used from any folder
            method.embedder = str(Path(method.embedder).absolute())
        return method

    def fingerprint(self) -> str:
        network = f", embedder {embedder_checksum(self.embedder)[:16]}" if self.embedder else ""
        return super().fingerprint() + network

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        small = len(people) < SMALL_GALLERY
        wavelengths = _known(enrolled["wavelengths"][0])
        blocks = texture.BlockMatcher(enrolled["blocks"], enrolled["weights"], adapt=not small)
        noise = np.median(np.nan_to_num(enrolled["variances"][:, -1], nan=1e-4), axis=0)
        skins = SkinMatcher(enrolled["spectra"][:, :-1], noise, wavelengths)
        check = SkinCheck(enrolled["spectra"][:, -1], noise, len(people), wavelengths)
        spectra_weight = self.spectra * (
            0 if len(noise) == 1 else _COLOUR_WEIGHT if len(noise) <= 3 else _SPECTRA_WEIGHT
        )

        def pooled(values: np.ndarray) -> np.ndarray:
            return (people.best(values) + people.total(values) / people.captures) / 2

        def compare(probe: Template) -> Comparison:
            if self.skin_check and check.doubt(probe["spectra"][-1], probe["variances"][-1]) > 1:
                raise NotSkinError(
                    "the face's spectra are not those of skin under the gallery's camera and lamp"
                )
            scores = looks = blocks.compare(probe["views"], probe["weights"])
            if spectra_weight:
                scores = scores + spectra_weight * skins.compare(
                    probe["spectra"][:-1], probe["variances"][:-1]
                )
            if self.embedder:
                # A network trained on open faces is led astray by a cover, on either side.
                trust = _NETWORK_WEIGHT * (probe["visible"] * enrolled["visible"]) ** 2
                scores = scores + trust * (
                    1 - np.linalg.norm(enrolled["embedding"] - probe["embedding"], axis=1)
                )
            covered = [name for name, seen in zip(regions.NAMES, probe["regions"], strict=True) if not seen]
            details = {"visible": round(float(probe["visible"]), 3), "covered": covered}
            if not small:
                return Comparison(pooled(scores), details=details, freedom=_FREEDOM)
            shared = float(np.mean(enrolled["weights"] @ probe["weights"])) / probe["weights"].size
            return Comparison(pooled(scores), pooled(looks), _stranger_texture(shared), details)

        return compare


def _texture(chip: Chip, labels: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = frontal_map(chip.landmarks)
    frontal = cv2.remap(tone_map(chip.image), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # Zero is beyond the chip, one is outside the regions, and the regions follow.
    coded = cv2.remap(((labels + 2) * chip.valid).astype(np.uint8), places, None, cv2.INTER_NEAREST)
    return texture.describe(frontal), texture.block_weights(coded.astype(int) - 2, visible, coded > 0)


def _stranger_texture(shared: float) -> tuple[float, float]:
    """The mean and spread of a stranger's texture score, given the share of blocks that is compared."""
    return 0.61 - 0.08 * (1 - shared), 0.05 + 0.045 * (1 - shared)


def _known(wavelengths: np.ndarray) -> Wavelengths:
    return None if np.isnan(wavelengths).any() else tuple(wavelengths.astype(np.float32).tolist())
