"""FSBEMD: split the face into empirical modes, and compare them mode by mode."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from hsface.classifiers.crc import Crc
from hsface.classifiers.nearest import People, standardised, unit
from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.face.crop import crop_bands
from hsface.imaging.bemd import bemd
from hsface.imaging.colour import picture_of
from hsface.methods.base import SMALL_GALLERY, Comparison, Matcher, Method, Template

Measure = Literal["correlation", "scalar", "frobenius"]
SHAPE = (112, 92)
# A stranger's likeness is higher with a wider window, or with the backdrop in the picture.
_PRIOR, _WARY_PRIOR = (0.3, 0.09), (0.5, 0.1)


class Fsbemd(Method):
    """Face recognition by fast and stable bi-dimensional empirical mode decomposition.

    Parameters
    ----------
    measure : {"correlation", "scalar", "frobenius"}
    decision : {"best", "lda"}
        The best value, or LDA on the vector of values. LDA needs two captures of each person.
    modes, sifts, window : int
        As in `hsface.bemd`.
    """

    name: ClassVar[str] = "fsbemd"
    free_settings: ClassVar[tuple[str, ...]] = ("measure", "decision")

    measure: Measure = "correlation"
    decision: Literal["best", "lda"] = "best"
    modes: int = 4
    sifts: int = 3
    window: int = 4

    def extract(self, cube: Cube) -> Template:
        if self.window < 2:
            raise HsfaceError(f"window must be at least 2, got {self.window}")
        modes = bemd(self.grey_face(cube), modes=self.modes, sifts=self.sifts, window=self.window)
        return {"modes": modes.astype(np.float32)}

    def grey_face(self, cube: Cube) -> np.ndarray:
        """The face as one image of ORL's size: a cube's bands are blended by their signal to noise."""
        crop = crop_bands(cube, self.face, SHAPE)
        if cube.is_photograph:
            return crop.mean(axis=0) * (
                1 if cube.data.dtype == np.uint8 else 255 / max(cube.data.max(), 1e-30)
            )
        return 255 * picture_of(Cube(np.moveaxis(crop, 0, 2), cube.wavelengths))

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        measure = ModeMeasure(enrolled["modes"], self.measure)
        use_lda = self.decision == "lda" and len(people) > 1
        lda = self._fit_lda(measure(enrolled["modes"]), people) if use_lda else None
        prior = _PRIOR if self.window <= 4 and self.sifts >= 3 and self.face != "cropped" else _WARY_PRIOR
        likeness = _likeness(enrolled["modes"], people)

        def compare(probe: Template) -> Comparison:
            values = person_values(measure(probe["modes"][None]), people)
            if lda is not None:
                values = lda.decision_function(values)
                values = np.column_stack([-values, values]) if len(people) == 2 else values
            return Comparison(values[0], likeness(probe["modes"]), prior)

        return compare

    def _fit_lda(self, values: np.ndarray, people: People) -> LinearDiscriminantAnalysis:
        """Learn from the enrolled captures alone, each compared with all the others."""
        if people.captures.min() < 2:
            raise HsfaceError("decision=lda needs two captures or more of each person: use decision=best")
        itself = np.eye(len(people.labels), dtype=bool)
        vectors = person_values(np.where(itself, -np.inf, values), people)
        # With about as many values as captures, the covariance needs shrinking.
        return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2).fit(
            vectors.astype(float), people.labels
        )


def _likeness(references: np.ndarray, people: People) -> Callable[[np.ndarray], np.ndarray]:
    """What the threshold judges: the finest mode alone, since strangers share most of the coarse ones."""
    finest = standardised(references[:, 0].reshape(len(references), -1))
    if len(people) < SMALL_GALLERY:
        return lambda modes: people.best(finest @ standardised(modes[0].ravel()))
    crc = Crc(finest, people, ridge=0.3)
    return lambda modes: crc.weights(standardised(modes[0].ravel()))


class ModeMeasure:
    """One of the paper's measures against fixed references of shape (captures, modes, rows, cols)."""

    def __init__(self, references: np.ndarray, measure: Measure) -> None:
        self.measure = measure
        self.references = self._vectors(references).transpose(0, 2, 1)
        self.powers = (self.references**2).sum(axis=1, keepdims=True)

    def __call__(self, probes: np.ndarray) -> np.ndarray:
        """Values of shape (modes, probes, references). The Frobenius norm is negated, so that higher is better."""
        vectors = self._vectors(probes)
        products = vectors @ self.references
        if self.measure != "frobenius":
            return products
        return -np.sqrt(np.maximum((vectors**2).sum(axis=2, keepdims=True) + self.powers - 2 * products, 0))

    def _vectors(self, modes: np.ndarray) -> np.ndarray:
        flat = np.ascontiguousarray(modes.reshape(*modes.shape[:2], -1).swapaxes(0, 1))
        if self.measure == "frobenius":
            return flat
        return standardised(flat) if self.measure == "correlation" else unit(flat)


def person_values(values: np.ndarray, people: People) -> np.ndarray:
    """For each mode the best of a person's references, then the mean over modes: (probes, people)."""
    return people.best(values).mean(axis=0)
