"""HyperFEA + AP-SVM: level the face, keep two spectra for each of 36 regions, and ask a tree of SVMs."""

from typing import Any, ClassVar, Literal

import numpy as np

from hsface.classifiers.apsvm import MEAN, ApSvm, Explanation
from hsface.classifiers.nearest import People, closeness, unit
from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.face import regions
from hsface.face.level import LevelFace, level_face
from hsface.face.locate import locate
from hsface.imaging.colour import picture_of
from hsface.methods.base import Comparison, Matcher, Method, PersonIndex, Template

_MOST_PEOPLE = 500  # an SVM weighs every pair of people
_PRIOR_CUBES, _PRIOR_PHOTOGRAPHS = (1.7, 0.36), (2.2, 0.36)


class HyperFea(Method):
    """Hyperspectral face recognition with adaptive and parallel SVMs.

    Parameters
    ----------
    align : {"bands", "reference"}
        Level each band on its own, or all by their blend.
    beta : float
        The tilt that is let stand, in degrees.
    visible : {"all", "upper", "forehead"}
        The regions that are compared. A gallery always holds all of them.
    penalty : float
        The SVMs' C.
    """

    name: ClassVar[str] = "hyperfea"
    free_settings: ClassVar[tuple[str, ...]] = ("visible", "penalty")

    align: Literal["bands", "reference"] = "bands"
    beta: float = 1.0
    visible: Literal["all", "upper", "forehead"] = "all"
    penalty: float = 100.0

    def extract(self, cube: Cube) -> Template:
        return {"spectra": mean_and_farthest(self.level(cube))}

    def level(self, cube: Cube) -> LevelFace:
        picture = picture_of(cube)
        each_band = self.align == "bands" and not cube.is_photograph
        return level_face(
            np.moveaxis(cube.data, 2, 0),
            picture,
            locate(picture, self.face),
            beta=self.beta,
            each_band=each_band,
        )

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        if len(people) > _MOST_PEOPLE:
            raise HsfaceError(f"hyperfea takes at most {_MOST_PEOPLE} people, and there are {len(people)}")
        spectra = enrolled["spectra"][:, : regions.SUBSETS[self.visible]]
        tree = ApSvm(spectra, people.labels, penalty=self.penalty)
        prior = _PRIOR_CUBES if spectra.shape[-1] > 3 else _PRIOR_PHOTOGRAPHS

        def compare(template: Template) -> Comparison:
            probe = template["spectra"][: spectra.shape[1]]
            answer = tree.classify(probe)
            if answer is None:
                raise HsfaceError(
                    f"none of the regions of visible={self.visible} is in both its frame and the gallery's"
                )
            likeness = people.best(_likeness(spectra[:, :, MEAN], probe[:, MEAN]))
            # The tree gives an order, not scores: its answer, then its two lists, then everyone else.
            scores = 1 / (1 + np.exp(-likeness))
            scores[answer.top_euclidean + answer.top_cosine] += 1
            scores[answer.person] += 1
            return Comparison(scores, likeness, prior, _details(answer))

        return compare


def mean_and_farthest(face: LevelFace) -> np.ndarray:
    """For each region, its mean spectrum and the pixel farthest from it: (36, 2, bands), NaN if out of frame."""
    labels = regions.label_image(face.landmarks, face.valid.shape)
    flat = face.bands.reshape(len(face.bands), -1)
    spectra = np.full((len(regions.NAMES), 2, len(flat)), np.nan, np.float32)
    for region, indices in enumerate(regions.region_pixels(labels, face.valid)):
        if len(indices):
            pixels = flat[:, indices].T
            mean = pixels.mean(axis=0, dtype=float)
            spectra[region] = mean, pixels[((pixels - mean) ** 2).sum(axis=1).argmax()]
    return spectra


def _likeness(enrolled: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """The closeness of mean spectra over the regions that both show, whatever the brightness of the light."""
    both = ~np.isnan(enrolled + probe)
    a, b = (unit(np.where(both, side, 0).reshape(len(enrolled), -1)) for side in (enrolled, probe))
    return closeness(np.where(both[..., 0].sum(axis=1) > 2, ((a - b) ** 2).sum(axis=1), 2))


def _details(answer: Explanation) -> dict[str, Any]:
    def tally(votes: dict[int, int]) -> list[dict[str, int]]:
        return [{"name": PersonIndex(person), "votes": count} for person, count in votes.items()]

    return {
        "layer": answer.layer,
        "candidates": tally(answer.votes),
        "top_euclidean": [PersonIndex(person) for person in answer.top_euclidean],
        "top_cosine": [PersonIndex(person) for person in answer.top_cosine],
        "finalists": tally(answer.finalists),
    }
