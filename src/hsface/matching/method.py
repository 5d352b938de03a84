"""What a method is: a way from a capture to a template, and from templates to scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self, get_type_hints

from hsface.acquisition.acquire import AcquiredFace, acquire
from hsface.classifiers.nearest import People, unit
from hsface.cube import Cube
from hsface.errors import HsfaceError
from hsface.face.locate import FaceChoice
from hsface.face.occlusion import Occlusion
from hsface.matching.comparison import Comparison, Matcher, Template, flatten
from hsface.matching.contract import MethodError
from hsface.matching.estimator import Estimator
from hsface.matching.impostors import Impostors
from hsface.matching.settings import checked

_CHOICES_FOR_A_CAPTURE = ("face", "skin_check")
_SET_BY_FIT = ("classifier_", "classes_")


class BaseMethod(Estimator):
    """`hsface.Method` without scikit-learn's `fit` and `predict`, which need the pipeline that runs this class."""

    name: ClassVar[str] = "custom"
    # Raised whenever `extract` changes, so that old templates are never compared with new ones.
    revision: ClassVar[int] = 1
    # The settings that do not change a template's meaning, and so may differ from the gallery's.
    free_settings: ClassVar[tuple[str, ...]] = ()
    # Whether it aligns on the landmarks even in a cropped frame, so that cropped and whole captures compare.
    aligns_cropped: ClassVar[bool] = False
    # Whether templates from any two cameras compare. If not, each capture is brought to the gallery's bands.
    crosses_cameras: ClassVar[bool] = False
    # If not, `extract` is given every capture, and neither its quality nor its skin is checked.
    needs_face: ClassVar[bool] = True

    face: FaceChoice = "only"
    skin_check: bool = True

    def extract(self, cube: Cube) -> Template:
        """Named arrays from one finite cube, of the same shapes for every cube with these bands."""
        return self.extract_face(acquire(cube, self.face))

    def extract_face(self, acquired: AcquiredFace) -> Template:
        """The same from a face that is already found and aligned, which spares looking for it again."""
        raise MethodError(f"{type(self).__name__} has no extract(self, cube), which every method needs")

    def reference(self, template: Template, acquired: AcquiredFace) -> Template:
        """What a gallery keeps of a capture. The matcher must take that as a probe too."""
        return template

    def matcher(self, enrolled: Template, people: People) -> Matcher:
        """Fit on the enrolled templates, stacked along a first axis. This one takes the nearest cosine."""
        keys = sorted(enrolled)
        references = unit(flatten(enrolled, keys, len(people.labels)))
        return lambda probe: Comparison(people.best(references @ unit(flatten(probe, keys)[0])))

    def known_impostors(self, occlusion: Occlusion = "none") -> Impostors | None:
        """The scores of the most alike impostors, if they were measured beforehand and do not depend on the gallery."""
        return None

    def train(self, templates: Template, people: People) -> None:
        """Learn from people who are neither enrolled nor probed, and keep the outcome for `matcher`.

        An evaluation calls it once, with the stacked templates of the role "train", if there are any.
        """

    @property
    def learns(self) -> bool:
        return type(self).train is not BaseMethod.train

    @property
    def learned(self) -> dict[str, Any]:
        """The attributes that `train` has set."""
        if not self.learns:
            return {}
        fresh = vars(replace(self))
        own = {key: value for key, value in vars(self).items() if key not in _SET_BY_FIT}
        return {key: value for key, value in own.items() if fresh.get(key) is None and value is not None}

    def fingerprint(self) -> str:
        """What, besides the settings, decides how templates are computed."""
        return f"revision {self.revision}"

    def fixed_settings(self) -> dict[str, Any]:
        """The settings that a gallery cannot change once it has templates."""
        free = {*_CHOICES_FOR_A_CAPTURE, *self.free_settings}
        return {key: value for key, value in self.get_params().items() if key not in free}

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A copy with these settings changed, and all of them checked. It keeps what `train` has learned."""
        own = self.get_params()
        if unknown := [key for key in settings if key not in own]:
            raise HsfaceError(f"{self.name} has no setting {unknown[0]!r}: it has {', '.join(own)}")
        hints = get_type_hints(type(self))
        # All of hsface's own numbers are above zero. A user's may be anything.
        built_in = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("hsface."))
        values = {
            key: checked(key, value, hints[key], positive=hasattr(built_in, key))
            for key, value in {**own, **settings}.items()
        }
        return self._copy_with(values)

    def __sklearn_clone__(self) -> Self:
        return self._copy_with({})

    def _copy_with(self, settings: Mapping[str, Any]) -> Self:
        copy = replace(self, **settings)
        if self.learns:
            # What `__post_init__` derives from the settings follows them, unless they are the same.
            changed = {key for key, value in settings.items() if repr(value) != repr(getattr(self, key))}
            is_same = changed <= set(_CHOICES_FOR_A_CAPTURE)
            for key in vars(self).keys() - {*self.get_params(), *_SET_BY_FIT}:
                if is_same or key.endswith("_") or getattr(copy, key, None) is None:
                    setattr(copy, key, getattr(self, key))
        return copy

    def resolved(self, stored_settings: Mapping[str, Any] | None = None) -> Self:
        """An unfitted copy with nothing left to "auto": as an existing gallery has it, or else as best it can be."""
        return self.with_settings({})
