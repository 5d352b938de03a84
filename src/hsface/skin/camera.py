"""A camera's own skin reference, which belongs to nobody who is enrolled and so outlives every removal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hsface.errors import HsfaceError
from hsface.skin.sample import SkinSample
from hsface.skin.spectra import Spectra
from hsface.skin.vetting import Enrolled, judge_without_reference, vetted_reference


@dataclass(frozen=True)
class CameraSkin:
    """The mean log spectrum of some people's skin under one camera and lamp, in JSON's types.

    The fields are those of `SkinSample`, with None for what is unknown.
    """

    people: int
    wavelengths: list[float] | None
    values: list[float]
    variances: list[float]
    scene: list[float] | None

    @classmethod
    def of(cls, live: Sequence[Enrolled]) -> Self:
        """From the captures of the commonest camera, each with its person. Attacks among them are left out."""
        camera = Counter(sample.camera for sample, _ in live).most_common(1)[0][0]
        live = [capture for capture in live if capture[0].camera == camera]
        n_attacks = sum(judge_without_reference(sample).is_not_skin for sample, _ in live)
        if n_attacks > len(live) / 2 or (reference := vetted_reference(live)) is None:
            raise HsfaceError(
                f"{n_attacks} of the {len(live)} live captures look like prints or screens. If they are live, "
                "take a white reference. Nothing was stored",
                "live_are_attacks",
            )
        return cls(
            reference.n_people,
            list(camera[0]) if camera[0] else None,
            reference.skin.tolist(),
            reference.variances.tolist(),
            None if reference.scene is None else reference.scene.tolist(),
        )

    @property
    def sample(self) -> SkinSample:
        scene = Spectra(np.array([self.scene]), np.array([self.variances])) if self.scene else None
        wavelengths = tuple(self.wavelengths) if self.wavelengths else None
        return SkinSample(wavelengths, np.array(self.values), np.array(self.variances), scene)
