"""Whether a face is made of skin, or is wholly or partly a print or a screen."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice

import numpy as np

from hsface.skin.bands import MIN_BANDS, usable_bands
from hsface.skin.camera import CameraSkin
from hsface.skin.judge import FOR_A_MATCH, LENIENT, for_a_match, judge
from hsface.skin.reference import Reference
from hsface.skin.sample import SkinSample
from hsface.skin.spectra import Camera
from hsface.skin.verdict import NO_REFERENCE, SkinVerdict
from hsface.skin.vetting import doubtful, judge_without_reference, vetted_reference

_MAX_LOOKED_AT = 1000  # captures, among which the cameras and their references are sought
TOO_FEW_BANDS = SkinVerdict(
    reason=f"its skin cannot be checked, since that takes {MIN_BANDS} bands within 400-1700 nm"
)
_MAX_EXPOSED = 9  # one new capture cannot discredit more enrolled captures than this


class SkinCheck:
    """Fitted on the enrolled captures' samples, with each one's person. A photograph's sample is None.

    `samples` may be a lazy sequence: it is read only as far as needed. `offset` and `camera_skin` are a calibration's.
    The offset raises what a face that would match must score.
    """

    def __init__(
        self,
        samples: Sequence[SkinSample | None],
        owners: Sequence[Hashable] | np.ndarray,
        *,
        offset: float = 0,
        camera_skin: CameraSkin | None = None,
    ) -> None:
        self._samples, self._owners, self.offset, self._camera_skin = samples, owners, offset, camera_skin
        self._verdicts: dict[int, SkinVerdict | None] = {}

    @property
    def applies(self) -> bool:
        """Whether the gallery is one of a spectral camera, as its captures or its calibration show."""
        return bool(self._camera_skin or self._looked_at)

    @property
    def has_reference(self) -> bool:
        return any(self._references.values())

    def with_camera_skin(self, camera_skin: CameraSkin | None) -> "SkinCheck":
        return SkinCheck(self._samples, self._owners, offset=self.offset, camera_skin=camera_skin)

    def __call__(
        self,
        sample: SkinSample | None,
        nearest: Hashable = None,
        *,
        would_match: bool = False,
        is_reflectance: bool = False,
    ) -> SkinVerdict:
        """A face that would match must pass as the `nearest` person's skin, and any other as anyone's.

        A sample that `is_reflectance` needs no reference from the gallery.
        """
        if sample is None:
            return SkinVerdict(
                reason="its skin cannot be checked, since it is a photograph or shows no bare skin"
            )
        reference = self.reference_for(sample.camera)
        if is_reflectance and sample.wavelengths and not (reference and reference.can_check(sample)):
            reference = Reference.of_reflectance(sample.wavelengths)
        if reference is None:
            return NO_REFERENCE if is_checkable(sample.camera) else TOO_FEW_BANDS
        thresholds = LENIENT
        if would_match and reference.can_check(sample):
            thresholds = for_a_match(reference.materials(sample.camera).wavelengths).raised(self.offset)
        usual = self._trusted(nearest, reference.camera)[0] if would_match else []
        verdict = judge(reference, sample, thresholds, nearest, usual)
        if verdict.status == "failed" and (in_other_light := self._trusted(nearest, reference.camera)[1]):
            retry = judge(Reference({nearest: in_other_light}), sample, thresholds, nearest, in_other_light)
            return retry if retry.status == "passed" else verdict
        return verdict

    def prepare(self) -> None:
        """Fit now what the first probe would have to wait for."""
        for reference in filter(None, self._references.values()):
            for_a_match(reference.materials(reference.camera).wavelengths)

    def reference_for(self, camera: Camera) -> Reference | None:
        """That camera's own reference, or else the one that shares the most bands with it."""
        return max(
            filter(None, self._references.values()),
            key=lambda known: (known.camera == camera, _n_shared(camera, known.camera)),
            default=None,
        )

    def not_skin(self, among: Iterable[int] | None = None) -> list[int]:
        """The positions of the enrolled samples that are not skin, and so serve as nobody's reference."""
        vetted = self._vetted(range(len(self._samples)) if among is None else among)
        return [
            index
            for index, sample, verdict in vetted
            if sample.was_refused or (verdict and verdict.is_not_skin)
        ]

    @cached_property
    def _looked_at(self) -> dict[int, SkinSample]:
        step = 1 + len(self._samples) // _MAX_LOOKED_AT
        spread_out = (index for start in range(step) for index in range(start, len(self._samples), step))
        return dict(islice(self._usable(spread_out), _MAX_LOOKED_AT))

    @cached_property
    def _references(self) -> dict[Camera, Reference | None]:
        """None for a camera whose captures are all prints or screens."""
        by_camera: dict[Camera, list[tuple[SkinSample, Hashable]]] = {}
        for index, sample in self._looked_at.items():
            if not sample.was_refused:
                by_camera.setdefault(sample.camera, []).append((sample, self._owners[index]))
        calibrated = {}
        if self._camera_skin:
            known, n_known = self._camera_skin.sample, self._camera_skin.people
            calibrated[known.camera] = vetted_reference(by_camera.pop(known.camera, []), known, n_known)
        return calibrated | {camera: vetted_reference(captures) for camera, captures in by_camera.items()}

    def _usable(self, indices: Iterable[int]) -> Iterator[tuple[int, SkinSample]]:
        for index in indices:
            if (sample := self._samples[index]) and is_checkable(sample.camera):
                yield index, sample

    def _trusted(self, person: Hashable, camera: Camera) -> tuple[list[SkinSample], list[SkinSample]]:
        """The person's captures that are clearly skin under the gallery's lamp, and those under another."""
        usual, in_other_light = [], []
        for _, sample, verdict in self._vetted(np.flatnonzero(np.asarray(self._owners) == person).tolist()):
            if sample.was_refused or sample.camera != camera:
                continue
            if verdict is None or (verdict.score or 0) + LENIENT.face >= FOR_A_MATCH.face:
                usual.append(sample)
            elif verdict.is_other_light:
                in_other_light.append(sample)
        return usual, in_other_light

    def _vetted(self, indices: Iterable[int]) -> list[tuple[int, SkinSample, SkinVerdict | None]]:
        """Those of these captures that can be checked, each with a verdict if it is in doubt."""
        samples = dict(self._usable(indices))
        new: dict[int, SkinVerdict | None] = {index: None for index in samples if index not in self._verdicts}
        for camera, reference in self._references.items():
            own = [index for index in new if samples[index].camera == camera]
            if reference is None:
                new |= {index: judge_without_reference(samples[index]) for index in own}
                continue
            for index in compress(own, doubtful(reference, [samples[index] for index in own])):
                new[index] = judge(reference, samples[index], LENIENT)
        self._verdicts |= new
        return [(index, sample, self._verdicts[index]) for index, sample in samples.items()]


class EnrolmentCheck:
    """The check for captures that are being enrolled, against those before them or against a white reference."""

    def __init__(
        self, enrolled: Sequence[tuple[SkinSample | None, str]], camera_skin: CameraSkin | None = None
    ) -> None:
        self._enrolled, self._n_fitted, self._camera_skin = list(enrolled), 0, camera_skin
        self._check = self._check_of([])

    def add(self, sample: SkinSample | None, name: str) -> None:
        if sample is not None:
            self._enrolled.append((sample, name))

    def __call__(self, sample: SkinSample, *, is_reflectance: bool) -> SkinVerdict:
        if sample.wavelengths and is_reflectance:
            return judge(Reference.of_reflectance(sample.wavelengths), sample, LENIENT)
        verdict = self._fitted()(sample)
        if verdict.status == "unchecked":
            return judge_without_reference(sample)
        if verdict.status == "failed" and self.exposed_by(sample):
            return self._with(sample)(sample)
        return verdict

    def exposed_by(self, sample: SkinSample) -> list[str]:
        """The people whose captures served as the reference, but turn out to be prints or screens beside this one."""
        if not 0 < len(self._enrolled) <= _MAX_EXPOSED:
            return []
        exposed = set(self._with(sample).not_skin()) - set(self._fitted().not_skin())
        return sorted({self._enrolled[index][1] for index in exposed if index < len(self._enrolled)})

    def _fitted(self) -> SkinCheck:
        if len(self._enrolled) > 1.1 * self._n_fitted:  # a few more captures hardly move a mean
            self._check, self._n_fitted = self._check_of(self._enrolled), len(self._enrolled)
        return self._check

    def _with(self, sample: SkinSample) -> SkinCheck:
        return self._check_of([*self._enrolled, (sample, None)])

    def _check_of(self, captures: Sequence[tuple[SkinSample | None, str | None]]) -> SkinCheck:
        samples, owners = [sample for sample, _ in captures], [name for _, name in captures]
        return SkinCheck(samples, owners, camera_skin=self._camera_skin)


def is_checkable(camera: Camera) -> bool:
    """Whether it has the bands that the check takes."""
    return bool(_n_shared(camera, camera))


def _n_shared(camera: Camera, other: Camera) -> int:
    """The number of bands on which one camera can be checked against another, or zero if they are too few."""
    count = usable_bands(camera, other).n_bands
    return count if count >= MIN_BANDS else 0
