"""The result of extracting one capture with one method."""

from dataclasses import dataclass, field

from hsface.acquisition.bands import Bands
from hsface.acquisition.quality import Quality
from hsface.errors import HsfaceError
from hsface.face.locate import FaceChoice
from hsface.face.occlusion import Occlusion
from hsface.matching.comparison import Template
from hsface.pipeline.copies import Signature
from hsface.pipeline.loaded import Origin
from hsface.skin.sample import SkinSample


@dataclass(frozen=True, eq=False)
class Extracted:
    """A template, or the error that prevented it. Both are None for a duplicate.

    Attributes
    ----------
    digest, signature
        They recognise an exact copy, and one that was saved another way. Set only if the extractor hashes.
    bands : Bands
        The capture's own bands, before they were brought to the gallery's.
    holds_counts : bool
        Whether its values are whole numbers, as a sensor's are before calibration.
    seconds : float
        From file to template, as if this were the only method.
    quality, skin, face_box, portrait
        None for a method that needs no face. `face_box` is (left, top, size) in the capture's pixels.
    burst : BurstFrames or None
        Set for a burst. The skin is then the mean of its frames, and the other fields are its best frame's.
    reference : Template or None
        Set if it was extracted for enrolment, and the method's gallery keeps other arrays than a probe has.
    """

    label: str
    template: Template | None = None
    error: HsfaceError | None = None
    digest: str = ""
    signature: Signature | None = None
    bands: Bands | None = None
    n_values: int = 0
    holds_counts: bool = False
    seconds: float = 0.0
    origin: Origin = field(default_factory=Origin)
    framing: FaceChoice = "only"
    quality: Quality | None = None
    skin: SkinSample | None = None
    face_box: tuple[int, ...] | None = None
    portrait: bytes | None = None
    burst: "BurstFrames | None" = None
    reference: Template | None = None
    occlusion: Occlusion = "none"

    def unwrap(self) -> Template:
        if self.template is None:
            raise self.error or HsfaceError("it was skipped", path=self.label)
        return self.template

    @property
    def enrolled(self) -> Template:
        """What a gallery keeps."""
        return self.reference or self.unwrap()

    @property
    def to_enrol(self) -> tuple["Extracted", ...]:
        return self.burst.different if self.burst and self.burst.different else (self,)


@dataclass(frozen=True, eq=False)
class BurstFrames:
    """How many frames were `seen`, and the number of the `best`.

    The `used` frames are those to identify by, and the `different` ones are those to enrol. Both start with the best.
    """

    seen: int
    best: int | None = None
    used: tuple[Extracted, ...] = ()
    different: tuple[Extracted, ...] = ()

    def counts(self) -> dict[str, int | None]:
        return {"seen": self.seen, "used": len(self.used), "best": self.best}
