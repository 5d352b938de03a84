"""What a method is: a way from a capture to a template, and a matcher of templates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, dataclass_transform, get_type_hints

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from hsface.classifiers.nearest import People, unit
from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.face.locate import FaceChoice
from hsface.methods.extraction import Extractor, Source, Template
from hsface.methods.settings import checked

# With fewer people than this, the gallery alone cannot show what strangers score.
SMALL_GALLERY = 12


@dataclass(frozen=True, eq=False)
class Comparison:
    """One probe against every enrolled person.

    Attributes
    ----------
    scores : ndarray of shape (people,)
        Higher is more alike. They rank the candidates.
    likeness : ndarray of shape (people,), optional
        What the threshold judges in place of the scores, where those are votes or ranks. Among people who
        are not the probe, it should spread roughly normally.
    prior : (mean, standard deviation), optional
        Of a stranger's likeness. It lets a small gallery match at all.
    details : dict
        What else the method has to say, in JSON's types. `PersonIndex` values become names.
    freedom : float
        The most degrees of freedom for the Student's t that strangers' likeness is taken to follow.
        Look-alikes make its tail heavy, and the fewer degrees, the heavier it is.
    """

    scores: np.ndarray
    likeness: np.ndarray | None = None
    prior: tuple[float, float] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    freedom: float = 7


class PersonIndex(int):
    """A number in a comparison's details that stands for an enrolled person."""


Matcher = Callable[[Template], Comparison]


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Settings:
    """Makes each subclass a dataclass, so that its annotated attributes are its scikit-learn parameters."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclass(kw_only=True, eq=False, repr=False)(cls)


class Method(_Settings, ClassifierMixin, BaseEstimator):
    """A recognition method, and a scikit-learn classifier over lists of cubes or paths.

    Subclasses write `extract`, and `matcher` unless the nearest cosine will do.

    Parameters
    ----------
    face : {"only", "largest", "left", "right", "cropped"}
        Which face of a capture to take. With "cropped", the whole frame is the face.
    """

    name: ClassVar[str] = "custom"
    # Raised whenever `extract` changes, so that old templates are never compared with new ones.
    revision: ClassVar[int] = 1
    # The settings that do not change a template's meaning, and so may differ from the gallery's.
    free_settings: ClassVar[tuple[str, ...]] = ()

    face: FaceChoice = "only"

    def extract(self, cube: Cube) -> Template:
        """Named arrays from one finite cube, of the same shapes for every cube with these bands."""
        raise NotImplementedError

    def enrolled_part(self, template: Template) -> Template:
        """The arrays that a gallery must keep."""
        return template

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        """Fit on the enrolled templates, stacked along a first axis."""

        def flat(arrays: Template, n: int) -> np.ndarray:
            return unit(
                np.hstack([arrays[key].reshape(n, -1).astype(np.float32) for key in sorted(enrolled)])
            )

        references = flat(enrolled, len(people.labels))
        return lambda probe: Comparison(people.best(references @ flat(probe, 1)[0]))

    def fingerprint(self) -> str:
        """What, besides the settings, decides how templates are computed."""
        return f"revision {self.revision}"

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """An unfitted copy with these settings changed, and all of them checked."""
        own = self.get_params(deep=False)
        if unknown := [key for key in settings if key not in own]:
            raise HsfaceError(f"{self.name} has no setting {unknown[0]!r}: it has {', '.join(own)}")
        hints = get_type_hints(type(self))
        return replace(
            self, **{key: checked(key, value, hints[key]) for key, value in {**own, **settings}.items()}
        )

    def fit_matcher(self, templates: Sequence[Template], names: ArrayLike) -> tuple[np.ndarray, Matcher]:
        """The people in sorted order, and a matcher that scores them in that order."""
        classes, labels = np.unique(np.asarray(names), return_inverse=True)
        parts = [self.enrolled_part(template) for template in templates]
        return classes, self.matcher(
            {key: np.array([part[key] for part in parts]) for key in parts[0]}, People(labels)
        )

    def fit(self, X: Sequence[Source], y: ArrayLike) -> Self:
        """Enrol the captures X as the people y. A capture that cannot be used raises an HsfaceError."""
        if len(X) != np.size(y) or len(X) == 0:
            raise ValueError(f"expected one person for each capture, got {np.size(y)} for {len(X)}")
        self.extractor_ = Extractor(self.with_settings({}))
        self.templates_ = [self.enrolled_part(result.unwrap()) for result in self.extractor_.run(X)]
        self.names_ = np.asarray(y)
        self.classes_ = np.unique(self.names_)
        self._matcher: Matcher | None = None
        return self

    def compare(self, X: Sequence[Source]) -> list[Comparison]:
        check_is_fitted(self)
        if self._matcher is None:
            self._matcher = self.with_settings({}).fit_matcher(self.templates_, self.names_)[1]
        return [self._matcher(result.unwrap()) for result in self.extractor_.run(X)]

    def decision_function(self, X: Sequence[Source]) -> np.ndarray:
        """Scores of shape (captures, people), in the order of `classes_`; with two people, their difference."""
        scores = np.array([comparison.scores for comparison in self.compare(X)])
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Sequence[Source]) -> np.ndarray:
        """The best-scoring person for each capture. To turn strangers away, use a Gallery."""
        winners = [comparison.scores.argmax() for comparison in self.compare(X)]
        return self.classes_[winners]

    def __getstate__(self) -> dict[str, Any]:
        # A matcher is a closure, which pickle refuses. It is fitted again when next needed.
        return {**super().__getstate__(), "_matcher": None}
