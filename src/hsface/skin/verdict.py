"""What the skin check found, as data and in words."""

from dataclasses import asdict, dataclass
from typing import Literal

from hsface.errors import Problem

SkinStatus = Literal["passed", "failed", "unchecked"]
SkinCause = Literal["face", "area", "shading", "lamp", "camera", "screen_or_lamp"]

_LOOKS = {
    "print": "a colour print",
    "grey print": "a grey print",
    "screen": "a screen",
    "other": "another material",
}
_ADVICE = "if it is a person, uncover it or take off heavy make-up, and capture again"


@dataclass(frozen=True)
class SkinFinding:
    """Why a face failed.

    Attributes
    ----------
    cause : {"face", "area", "shading", "lamp", "camera", "screen_or_lamp"}
        The whole face is not skin, or one area of it; or weak bands do not show that it is; or it cannot be told,
        since the lamp or the camera changed. A screen that fills the frame can look just like another lamp.
    looks_like : {"print", "grey print", "screen", "other"} or None
    area, compared_with : str or None
        That area, and the one that it differs from.
    """

    cause: SkinCause
    looks_like: str | None = None
    area: str | None = None
    compared_with: str | None = None

    def __str__(self) -> str:
        if self.cause == "lamp":
            return (
                "the face and its surroundings differ alike from the gallery's, so the lamp seems to have changed: "
                "use the gallery's lamp and shut out other light, or take a white reference at enrolment and now"
            )
        if self.cause == "screen_or_lamp":
            return (
                "the face and its surroundings shine as a screen does, or the lamp has changed to tubes or LEDs: "
                "if it is a person, use the gallery's lamp, or take a white reference at enrolment and now"
            )
        if self.cause == "camera":
            return (
                "the face and its surroundings differ alike from the gallery's, by a gain in each band: "
                "use the gallery's camera and exposures, or take a white reference at enrolment and now"
            )
        if self.cause == "shading":
            return (
                "the face's dark and light parts differ in colour as a print's may, and these few bands cannot rule "
                "one out: if it is a person, capture again with the face uncovered and evenly lit"
            )
        looks = _LOOKS[self.looks_like or "other"]
        if self.cause == "area":
            where = f"the area of the {self.area} is not skin like the {self.compared_with}"
            return f"{where}, and looks like {looks}: {_ADVICE}"
        return f"the face as a whole is not skin, and looks like {looks}: {_ADVICE}"


@dataclass(frozen=True)
class SkinVerdict:
    """`score` is a log likelihood ratio of skin to attack, shifted so that it passes from zero up."""

    status: SkinStatus = "unchecked"
    score: float | None = None
    reason: str = "its skin was not checked"
    finding: SkinFinding | None = None

    def problem(self, code: str | None = None) -> Problem:
        """A failure as data, whose figures are the finding's fields."""
        assert self.finding is not None
        figures = {key: value for key, value in asdict(self.finding).items() if key != "cause"}
        usual = "other_light" if self.is_other_light else "not_skin"
        return Problem(self.reason, code or usual, failed=self.finding.cause, **figures)

    @property
    def is_other_light(self) -> bool:
        """Whether it failed for its lamp or camera, and is skin as far as its own surroundings tell."""
        return self.finding is not None and self.finding.cause in ("lamp", "camera")

    @property
    def is_not_skin(self) -> bool:
        return self.status == "failed" and not self.is_other_light


_MENDING = "enrol one live cube, calibrate on live faces, or take a white reference"
NO_REFERENCE = SkinVerdict(
    reason=f"its skin cannot be checked, since the gallery has no skin reference: {_MENDING}"
)
LACKS_REFERENCE = Problem(
    f"it has no skin reference, so no skin is checked and no cube can match: {_MENDING}", "no_skin_reference"
)
