"""The same captures as a colour camera would have seen them, to measure what the spectra add."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from hsface.acquisition.repair import repair
from hsface.cube import Cube
from hsface.errors import HsfaceError, NoFaceError, ReadError, SeveralFacesError
from hsface.evaluation.result import Result
from hsface.evaluation.run import Bench
from hsface.face.crop import sample_bands
from hsface.face.locate import FaceChoice, locate
from hsface.imaging.blend import tone_map
from hsface.imaging.colour import picture_of
from hsface.pipeline.reading import Reader
from hsface.skin.model import skin_reflectance

# A typical Bayer sensor behind its infrared filter, as Gaussians: red, green and blue.
_CENTRES_NM, _SIGMAS_NM = np.array([[600], [540], [460]]), np.array([[30], [35], [30]])
_MAX_NM_TO_A_BAND = 30
_PEOPLE_FOR_BALANCE = 5


@dataclass(frozen=True)
class ColourReader(Reader):
    """Reads a cube as an 8-bit colour photograph. The camera takes all bands at once, so it sees no motion."""

    face: FaceChoice = "only"
    white_balance: tuple[float, ...] = (1.0, 1.0, 1.0)

    def seen(self, cube: Cube, label: str) -> Cube:
        if not _spans_the_visible(cube.wavelengths):
            raise ReadError("it lacks the visible bands that a colour camera sees", path=label)
        cube = repair(cube)
        stack = cube.stack
        with suppress(NoFaceError, SeveralFacesError):  # a face may still be found in the colour image
            stack = sample_bands(cube, np.eye(3), stack.shape[1:], locate(picture_of(cube), self.face))
        weights = _sensitivities(np.asarray(cube.wavelengths)) * np.array(self.white_balance)[:, None]
        light = np.tensordot(stack, weights.astype(np.float32), (0, 1))
        return Cube(np.round(255 * tone_map(light)).astype(np.uint8))


def with_colour_twins(bench: Bench, spectral: list[Result]) -> list[Result]:
    """Each result, followed by that of its method on the colour camera."""
    balance = _white_balance(spectral[0])
    reader = ColourReader(bench.options, face=spectral[0].method.face, white_balance=balance)
    bench, results = replace(bench, reader=reader), []
    for own, extracted in zip(spectral, bench.extract(*(one.method for one in spectral)), strict=True):
        # The cubes decide which captures are copies, so that both cameras get the same probes.
        extracted = [
            replace(new, digest=old.digest) for new, old in zip(extracted, own.extracted, strict=True)
        ]
        twin = bench.score(own.method, extracted)
        results += [replace(own, camera="spectral"), replace(twin, camera="rgb", name=own.name)]
    return results


def _white_balance(result: Result) -> tuple[float, ...]:
    """One setting for all captures, which makes the first enrolled people's skin look as it does in daylight."""
    enrolled = [result.extracted[index] for index in result.probes[0].split.gallery]
    if not any(item.bands and _spans_the_visible(item.bands.wavelengths) for item in enrolled):
        raise HsfaceError(
            "a colour camera can only be rendered from cubes whose wavelengths span 460 to 600 nm"
        )
    gains = []
    for skin in [item.skin for item in enrolled if item.skin and item.skin.wavelengths][:_PEOPLE_FOR_BALANCE]:
        sensitivities = _sensitivities(nm := np.array(skin.wavelengths))
        own = (sensitivities @ skin_reflectance(nm)) / (sensitivities @ np.nan_to_num(np.exp(skin.values)))
        gains.append(own / own[1])
    return tuple(np.median(gains, axis=0).tolist()) if gains else ColourReader.white_balance


def _spans_the_visible(wavelengths: np.ndarray | tuple[float, ...] | None) -> bool:
    if wavelengths is None:
        return False
    return bool(np.abs(np.array(wavelengths) - _CENTRES_NM).min(axis=1).max() <= _MAX_NM_TO_A_BAND)


def _sensitivities(wavelengths: np.ndarray) -> np.ndarray:
    """Of shape (3, bands). Each channel gathers the light of many bands, so its noise is that much lower."""
    weights = np.exp(-0.5 * ((wavelengths - _CENTRES_NM) / _SIGMAS_NM) ** 2) * np.gradient(wavelengths)
    return weights / weights.sum(axis=1, keepdims=True)
