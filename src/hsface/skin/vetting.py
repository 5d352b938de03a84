"""Which enrolled captures may serve as the reference. Neither the first nor the majority is taken on trust."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from hsface.skin.bands import noise_covariance, usable_bands
from hsface.skin.contrasts import shading_ratio, surroundings_ratios, with_shading, with_surroundings
from hsface.skin.mixture import Likelihoods
from hsface.skin.reference import Reference
from hsface.skin.room import unknown_lamps
from hsface.skin.sample import SkinSample
from hsface.skin.verdict import NO_REFERENCE, SkinFinding, SkinVerdict

Enrolled = tuple[SkinSample, Hashable]
Item = TypeVar("Item")

_MAX_SAMPLES = 200  # of one camera, which is plenty for a mean
_MAX_WITNESSES = 10
_SHARE_NOT_SKIN = 0.1  # of enrolled captures, before any is looked at
_BEYOND_DOUBT = 1.5  # a log likelihood ratio
_BATCH = 500
# The lowest log likelihood ratios at which a capture without a reference is let in. A screen must be ruled out, since
# as the reference it would let in every screen. Prints would still show their ink in their shading.
_AGAINST_ANY, _AGAINST_SCREEN = -1.0, 1.5
_WITHOUT_WAVELENGTHS = -3.0  # lower, since the wavelengths are then guessed under an unknown lamp


def vetted_reference(
    captures: Sequence[Enrolled], known: SkinSample | None = None, n_known: int = 0
) -> Reference | None:
    """The reference from those of one camera's captures that pass against the `known` mean skin of `n_known` people.

    Without that, they are checked against the maximum-likelihood capture. None if all are prints or screens.
    """
    captures = _spread(captures, _MAX_SAMPLES)
    samples = [sample for sample, _ in captures]
    candidates = () if known else _likeliest_first(_spread(samples, _MAX_WITNESSES))
    if (
        anchor := next((one for one in candidates if not judge_without_reference(one).is_not_skin), known)
    ) is None:
        return None
    by_person: dict[Hashable, list[SkinSample]] = {object(): [anchor] for _ in range(n_known)}
    is_doubtful = doubtful(Reference(by_person or {0: [anchor]}), samples)
    for (sample, owner), is_left_out in zip(captures, is_doubtful, strict=True):
        if sample is anchor or not is_left_out:
            by_person.setdefault(owner, []).append(sample)
    return Reference(by_person)


def doubtful(reference: Reference, samples: Sequence[SkinSample]) -> np.ndarray:
    """Which samples of the reference's camera are not clearly skin by their spectrum alone. It is quick for many."""
    ratios = [
        reference.likelihoods(_stacked(samples[start : start + _BATCH])).log_ratio
        for start in range(0, len(samples), _BATCH)
    ]
    return np.concatenate([[], *ratios]) < _BEYOND_DOUBT


def judge_without_reference(sample: SkinSample) -> SkinVerdict:
    """For a gallery's first capture, which has no reference. It can fail but not pass, as its lamp is unknown."""
    reference = Reference({0: [sample]})
    if not reference.can_check(sample):
        return NO_REFERENCE
    found = with_shading(_under_unknown_lamp(reference, sample), shading_ratio(sample, reference))
    if sample.wavelengths:
        # Under tubes or LEDs, skin's spectrum is much like a screen's. The surroundings show where primaries end.
        found = with_surroundings(found, surroundings_ratios(sample, reference))
        against_any = found.log_ratio - _AGAINST_ANY
        against_screen = found.against("screen") - _AGAINST_SCREEN
    else:
        against_any = against_screen = found.log_ratio - _WITHOUT_WAVELENGTHS
    score = float(min(against_any, against_screen))
    finding = SkinFinding("face", "screen" if against_screen < against_any else found.likeliest_other)
    return SkinVerdict("failed", round(score, 3), str(finding), finding) if score < 0 else NO_REFERENCE


def _likeliest_first(samples: Sequence[SkinSample]) -> Sequence[SkinSample]:
    """Sort the samples by the likelihood of all of them, if each in turn is taken as the skin reference.

    Against skin a print looks like ink, but against a print skin looks like nothing known. So two samples are enough.
    """
    if len(samples) <= 1:
        return samples
    stack = _stacked(samples)
    reference = Reference({0: [replace(stack, values=np.median(stack.values, axis=0))]})
    shading = np.array([shading_ratio(sample, reference) for sample in samples])
    # Row i holds every sample as it would look if sample i were the reference.
    pairs = (stack.values - stack.values[:, None] + reference.skin).reshape(-1, stack.camera[1])
    given = with_shading(reference.likelihoods(replace(stack, values=pairs)), np.tile(shading, len(samples)))
    others = np.logaddexp(
        given.of("skin") + np.log(1 - _SHARE_NOT_SKIN), given.of_other + np.log(_SHARE_NOT_SKIN)
    )
    others = others.reshape(len(samples), -1)
    fits = _under_unknown_lamp(reference, stack).of("skin") + others.sum(axis=1) - others.diagonal()
    return [samples[index] for index in np.argsort(-fits)]


def _under_unknown_lamp(reference: Reference, sample: SkinSample) -> Likelihoods:
    to_usable = usable_bands(sample.camera, reference.camera).from_first
    spectra = np.atleast_2d(sample.values) @ to_usable.T
    noise = noise_covariance(to_usable @ sample.variances)
    terms = []
    for log_prior, materials, error in reference.guesses(sample.camera):
        for _, log_weight, mean, lamp in zip(*unknown_lamps(materials.wavelengths), strict=True):
            terms.append(
                log_prior + log_weight + materials.seen.log_terms(spectra - mean, lamp + noise + error)
            )
    return Likelihoods(
        np.logaddexp.reduce(terms).reshape(*sample.values.shape[:-1], -1), materials.seen.kinds
    )


def _stacked(samples: Sequence[SkinSample]) -> SkinSample:
    """One sample whose values are those of all, with their typical noise."""
    variances = np.median([sample.variances for sample in samples], axis=0)
    return replace(samples[0], values=np.array([sample.values for sample in samples]), variances=variances)


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
