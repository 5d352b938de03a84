"""Simulated cubes from photographs: real shape and shading, with modelled skin, lamp, motion and noise."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field

import cv2
import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.face import regions
from hsface.face.landmarks import eye_centres
from hsface.face.locate import locate
from hsface.imaging import geometry
from hsface.imaging.colour import linear_bands, picture_of
from hsface.io import ReadOptions
from hsface.simulation.pictures import PictureKind, halogen, picture_reflectance
from hsface.skin.model import skin_reflectance

SHAPE = (220, 180)
BAND_SETS = {
    "visible": np.arange(400.0, 701, 10),
    "nir": np.arange(700.0, 1001, 10),
    "visible+nir": np.arange(400.0, 1001, 10),
}
_EYE_DISTANCE = 46
_WHITE_COUNTS = 20_000
_MASK_OUTLINE = [6, 128, 118, 116, 234, 132, 172, 149, 152, 378, 397, 361, 454, 345, 347, 357]
_EYE_OUTLINES = ([33, 160, 158, 133, 153, 144], [263, 387, 385, 362, 380, 373])


@dataclass(frozen=True, eq=False)
class Simulator:
    """A camera, and what the people in front of it wear.

    Attributes
    ----------
    wavelengths : ndarray
        The bands, in nm.
    noise : float
        At 1, white gives 300 photons in the best band, and a tenth of that in the violet.
    motion : float
        The head's random step from one band to the next, in pixels.
    seed : int
        The skin is drawn from it and the person's name, and all else from it and the photograph.
    picture : {"print", "grey_print", "screen"}, optional
        The camera sees a print or screen that shows the person.
    """

    wavelengths: np.ndarray = field(default_factory=lambda: BAND_SETS["visible"])
    noise: float = 1.0
    motion: float = 0.4
    mask: bool = False
    glasses: bool = False
    seed: int = 0
    picture: PictureKind | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.noise <= 100 and 0 <= self.motion <= 100 and self.seed >= 0):
            raise HsfaceError("noise and motion must lie between 0 and 100, and the seed must be 0 or more")

    def __call__(self, photograph: Cube, person: str) -> Cube:
        """A uint16 radiance cube of 220 x 180 pixels."""
        if not photograph.is_photograph:
            raise HsfaceError("it is a cube already, and only photographs can be simulated")
        rng = np.random.default_rng([self.seed, int(photograph.digest()[:8], 16)])
        light, landmarks = _frame(photograph, rng)
        own = np.random.default_rng([self.seed, zlib.crc32(person.encode(errors="replace"))])
        scene = self._reflectance(light, landmarks, self.skin(landmarks, own, rng))
        # Occlusions have their own random stream, so that an occluded capture is otherwise the same.
        scene = self._cover(scene, landmarks, rng.spawn(1)[0])
        return self._expose(
            picture_reflectance(scene, self.wavelengths, self.picture) if self.picture else scene, rng
        )

    def skin(self, landmarks: np.ndarray, own: np.random.Generator, today: np.random.Generator) -> np.ndarray:
        """Skin's reflectance at each pixel. `own` draws a person's constants, and `today` what varies by session."""
        nm = self.wavelengths
        skin = {
            "melanin": 0.04 * 12 ** own.random() * today.lognormal(0, 0.04),
            "oxygen": np.clip(own.uniform(0.5, 0.95) + today.normal(0, 0.05), 0, 1),
            "water": own.uniform(0.55, 0.75),
            "scattering": own.uniform(1.2, 2.5),
            "sheen": own.uniform(0.03, 0.07),
        }
        blood = own.uniform(0.012, 0.035) * today.lognormal(0, 0.15)
        pale, flushed = (
            skin_reflectance(nm, blood=amount, **skin) for amount in (blood, blood * own.uniform(1.2, 2))
        )
        labels = regions.label_image(landmarks, SHAPE)
        rosy = [
            index
            for index, name in enumerate(regions.NAMES)
            if "cheek" in name or name in ("lips", "nose_tip")
        ]
        flush = cv2.GaussianBlur(np.isin(labels, rosy).astype(np.float32), (0, 0), 4)[..., None]
        return pale + flush * (flushed - pale)

    def _reflectance(self, light: np.ndarray, landmarks: np.ndarray, skin: np.ndarray) -> np.ndarray:
        nm, labels = self.wavelengths, regions.label_image(landmarks, SHAPE)
        grey = light.mean(axis=2)
        shading = grey / max(float(np.median(grey[labels >= 0])), 1e-6)
        forehead = landmarks[[10, 67, 297], :2] + 0.3 * (landmarks[10, :2] - landmarks[6, :2])
        is_skin = _stencil(
            cv2.convexHull(np.vstack([landmarks[:, :2], forehead]).astype(np.float32))[:, 0], 2
        )
        for outline in _EYE_OUTLINES:
            is_skin *= 1 - _stencil(landmarks[outline, :2], 0.7)
        is_skin = (is_skin * np.clip(shading / 0.3, 0, 1))[..., None]  # what is far darker is hair

        channels = np.array([np.interp(nm, [460, 545, 605], unit) for unit in np.eye(3)[::-1]])
        rest = 0.6 * np.broadcast_to(light, (*SHAPE, 3)) @ channels
        return is_skin * shading[..., None] * skin + (1 - is_skin) * rest

    def _cover(self, scene: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        nm = self.wavelengths
        if self.mask:
            # Two dyes, which like most are clear in the infrared.
            dyes = np.exp(-0.5 * ((nm - rng.uniform(420, 660, (2, 1))) / rng.uniform(35, 90, (2, 1))) ** 2)
            cloth = 0.03 + rng.uniform(0.3, 0.7) * np.exp(-rng.uniform(0, 2.5, 2) @ dyes)
            folds = 1 + 2 * cv2.GaussianBlur(rng.normal(size=SHAPE), (0, 0), 10, sigmaY=2)
            outline = landmarks[_MASK_OUTLINE, :2]
            stencil = _stencil(outline[0] + 1.05 * (outline - outline[0]) + (0, 3), 0.7)[..., None]
            scene = scene + stencil * (folds[..., None] * cloth - scene)
        if self.glasses:
            turn = np.linspace(0, 2 * np.pi, 32)
            lens = _EYE_DISTANCE * np.column_stack([0.44 * np.cos(turn), 0.05 + 0.33 * np.sin(turn)])
            for eye in eye_centres(landmarks)[:, :2]:
                scene = scene + _stencil(eye + lens, 0.7)[..., None] * (0.02 - scene)
        return scene

    def _expose(self, scene: np.ndarray, rng: np.random.Generator) -> Cube:
        nm = self.wavelengths
        lamp = halogen(nm, rng.normal(3400, 100)) * rng.uniform(0.8, 1.2)
        side = 1 + rng.normal(0, 0.12) * np.linspace(-1, 1, SHAPE[1])
        path = rng.normal(0, 1, (len(nm), 3)).cumsum(axis=0) * self.motion
        centre = (np.array(SHAPE[::-1]) - 1) / 2
        views = [
            geometry.window(centre + step[:2], SHAPE[1], step[2] / 150, SHAPE)
            for step in path - path.mean(axis=0)
        ]
        bands = np.array(
            [geometry.sample(scene[..., b] * lamp[b] * side, view, SHAPE) for b, view in enumerate(views)]
        )
        bands = np.maximum(bands, 0)
        if self.noise:
            photons = (
                300 / max(self.noise, 1e-3) ** 2 * np.interp(nm, [400, 520, 850, 1000], [0.1, 1, 1, 0.3])
            )[:, None, None]
            bands = (rng.poisson(bands * photons) + rng.normal(0, 1, bands.shape)) / photons
        return Cube(np.moveaxis(np.clip(bands * _WHITE_COUNTS, 0, 65535).astype(np.uint16), 0, 2), nm)


def wavelengths_of(band_set: str) -> np.ndarray:
    """A named band set, or one written as for `ReadOptions.wavelengths`."""
    with suppress(HsfaceError):
        nm = (
            BAND_SETS[band_set]
            if band_set in BAND_SETS
            else np.unique(ReadOptions(band_set).wavelengths or ())
        )
        if nm[0] >= 380 and nm[-1] <= 1100 and len(nm) <= 1000:
            return nm
    raise HsfaceError(
        f"a band set is {', '.join(BAND_SETS)}, or up to 1000 bands within 380:1100, got {band_set!r}"
    )


def _frame(photograph: Cube, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The photograph in linear light, placed loosely in the camera's frame, and its landmarks there."""
    landmarks = locate(picture_of(photograph)).landmarks
    scale = np.linalg.norm(np.subtract(*eye_centres(landmarks))) / _EYE_DISTANCE * rng.uniform(0.93, 1.07)
    view = geometry.window(landmarks[6, :2] + scale * rng.normal((0, 10), 4), SHAPE[1] * scale, 0, SHAPE)
    light = np.dstack([geometry.sample(band, view, SHAPE, outside=0.05) for band in linear_bands(photograph)])
    return light, np.column_stack(
        [geometry.apply(np.linalg.inv(view), landmarks[:, :2]), landmarks[:, 2] / scale]
    )


def _stencil(outline: np.ndarray, blur: float) -> np.ndarray:
    filled = cv2.fillPoly(np.zeros(SHAPE, np.float32), [np.round(outline).astype(np.int32)], (1,))
    return cv2.GaussianBlur(filled, (0, 0), blur)
