"""Setting the skin check's threshold from the user's own live faces and presentation attacks."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from hsface.errors import HsfaceError
from hsface.skin.camera import CameraSkin

MIN_CAPTURES = 20  # of either kind: fewer can hide an error rate of 15 %
_LIVE_REFUSED, _ATTACKS_PASSED = 0.02, 0.01
_MARGIN = 0.5  # in log likelihood, beyond the last score that has to be on its side
# Without attacks to show what that lets in, the threshold may fall only a little.
_LOWEST, _LOWEST_WITHOUT_ATTACKS = -3.0, -1.0


@dataclass(frozen=True)
class SkinCalibration:
    """How far the threshold moves, and the errors on the captures that it was measured on, before and after.

    `camera_skin` is the reference that the live captures gave.
    """

    offset: float
    live: int
    refused_before: int
    refused_after: int
    attacks: int
    passed_before: int
    passed_after: int
    camera_skin: CameraSkin | None = None

    @property
    def figures(self) -> dict[str, Any]:
        """For logs and reports, which get no spectrum."""
        return asdict(self) | {"camera_skin": self.camera_skin and {"people": self.camera_skin.people}}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        camera_skin = stored.get("camera_skin")
        return replace(cls(**stored), camera_skin=CameraSkin(**camera_skin) if camera_skin else None)


def calibrate_skin(
    live_scores: Sequence[float], attack_scores: Sequence[float], *, may_be_few: bool = False
) -> SkinCalibration:
    """The least move that refuses 2 % of live faces and passes 1 % of attacks. If none does, attacks stay out.

    With `may_be_few`, too few live captures are no error, and leave the threshold where it is.
    """
    live, attacks = np.sort(live_scores), np.sort(attack_scores)[::-1]
    refused, passed = int((live < 0).sum()), int((attacks >= 0).sum())
    if len(live) < MIN_CAPTURES and may_be_few:
        return SkinCalibration(0.0, len(live), refused, refused, len(attacks), passed, passed)
    if len(live) < MIN_CAPTURES:
        of_attacks = f", and {passed} of {len(attacks)} attacks pass" if len(attacks) else ""
        raise HsfaceError(
            f"{len(live)} live captures are too few to set the skin check's threshold: that takes {MIN_CAPTURES} "
            f"or more. As it is, {refused} of them are refused{of_attacks}. Nothing was stored",
            "too_few_live",
        )
    lowest = _LOWEST if len(attacks) >= MIN_CAPTURES else _LOWEST_WITHOUT_ATTACKS
    last_live = live[math.floor(_LIVE_REFUSED * len(live))]
    offset = max(last_live - _MARGIN, lowest) if last_live < 0 else 0.0
    if len(attacks):
        first_attack = attacks[math.floor(_ATTACKS_PASSED * len(attacks))]
        offset = max(offset, first_attack + _MARGIN if first_attack >= 0 else min(first_attack + _MARGIN, 0))
    offset = round(float(offset), 3)
    refused_after, passed_after = int((live < offset).sum()), int((attacks >= offset).sum())
    return SkinCalibration(offset, len(live), refused, refused_after, len(attacks), passed, passed_after)
