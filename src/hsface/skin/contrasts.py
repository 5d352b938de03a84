"""Evidence from within one capture. The lamp and the gains cancel in a difference between two parts of a face."""

from collections.abc import Callable, Hashable
from operator import attrgetter, methodcaller
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hsface.skin.bands import noise_covariance, usable_bands
from hsface.skin.materials import Materials
from hsface.skin.mixture import Likelihoods, Mixture, bounded
from hsface.skin.reference import Reference
from hsface.skin.room import uneven_light
from hsface.skin.sample import AREAS, SHADED, SkinSample

_MAY_BE_HAIRY = ("forehead", "cheeks", "mouth", "chin")
_AROUND_EYES = ("eyes", "right eye", "left eye")
_SHOWN_BY_SURROUNDINGS = ("screen", "grey print")
# A worn print must cover the eyes or the nose to pass for someone. So few are expected on another area alone.
_ATTACKS_ON_EYES_OR_NOSE, _ATTACKS_ELSEWHERE = 0.8, 0.05
# The model of shading was checked on one real face only, so it is trusted no further than these error rates.
_FACES_SHADED_AS_PRINTS, _PRINTS_SHADED_AS_SKIN = 0.003, 0.05


class AreaOdds(NamedTuple):
    """The log likelihood ratio that two areas are both skin. If one is not, it is likely `area`, made of `other`."""

    log_ratio: float
    other: str
    area: str
    compared_with: str


# An evaluation checks each probe against many galleries. An entry goes when its sample does.
_worst_areas: WeakKeyDictionary[SkinSample, dict[Hashable, AreaOdds | None]] = WeakKeyDictionary()


def is_shading_known(sample: SkinSample, where: str) -> bool:
    return bool(sample.shading and sample.shading.seen[list(SHADED).index(where)])


def shading_ratio(sample: SkinSample, reference: Reference, where: str = "face") -> float:
    """The log likelihood ratio of skin to a print, from how dark parts differ from light ones.

    Skin in shadow keeps its spectrum. A print is darker where it has more ink, which deepens the ink's bands. Zero if
    the shading is not known.
    """
    if sample.shading is None or not is_shading_known(sample, where):
        return 0.0
    row = list(SHADED).index(where)
    contrast, variances = sample.shading.values[[row]], sample.shading.variances[row]
    at_depth = methodcaller("shading_at", -float(np.median(contrast)))
    return float(_likelihoods(sample, reference, at_depth, contrast, variances).log_ratio[0])


def with_shading(likelihoods: Likelihoods, log_ratio: np.ndarray | float) -> Likelihoods:
    """Add the shading's evidence, which speaks only of ink.

    Toner and screens are shaded as skin is, and a grey print may be made with either ink or toner.
    """
    for_ink = -_trusted_shading(log_ratio)[..., None]
    for_either = np.logaddexp(for_ink, 0) - np.log(2)
    factors = for_ink * (likelihoods.kinds == "print") + for_either * (likelihoods.kinds == "grey print")
    return likelihoods._replace(log_terms=likelihoods.log_terms + factors)


def surroundings_ratios(sample: SkinSample, reference: Reference) -> dict[str, float]:
    """The log likelihood ratios of skin to a screen and to a grey print, from how a face differs from its surroundings.

    Two parts of a screen differ only by the amounts of its three primaries, and those of a grey print only in level.
    Zero if the surroundings are not known.
    """
    if sample.scene is None:
        return dict.fromkeys(_SHOWN_BY_SURROUNDINGS, 0.0)
    contrast, variances = sample.values - sample.scene.values, sample.variances + sample.scene.variances[0]
    found = _likelihoods(sample, reference, attrgetter("surroundings"), contrast, variances)
    return {kind: float(found.against(kind)[0]) for kind in _SHOWN_BY_SURROUNDINGS}


def with_surroundings(likelihoods: Likelihoods, log_ratios: dict[str, float]) -> Likelihoods:
    """Add the surroundings' evidence on these kinds of attack."""
    factors = sum(-ratio * (likelihoods.kinds == kind) for kind, ratio in log_ratios.items())
    return likelihoods._replace(log_terms=likelihoods.log_terms + factors)


def worst_area(sample: SkinSample, reference: Reference) -> AreaOdds | None:
    """The area that is least like skin. It depends on the reference's bands alone, so other galleries can reuse it."""
    guesses = [(guess.log_prior, guess.materials) for guess in reference.guesses(sample.camera)]
    known, key = _worst_areas.setdefault(sample, {}), (reference.camera, *guesses)
    if key not in known:
        known[key] = min(_area_odds(sample, reference), default=None)
    return known[key]


def _area_odds(sample: SkinSample, reference: Reference) -> list[AreaOdds]:
    """Compare each visible area with the first of them, which is the forehead if that shows.

    Around the eyes, the shading's log ratio counts too.
    """
    if sample.areas is None or sample.areas.seen.sum() < 2:
        return []
    names, values, variances = list(AREAS), sample.areas.values, sample.areas.variances
    base, *others = np.flatnonzero(sample.areas.seen)
    around_eyes = _trusted_shading(shading_ratio(sample, reference, "eyes"))
    found = []
    for area in others:
        # Either of the two may be the one with make-up, hair or ink on it.
        pair, contrast = (names[area], names[base]), values[area] - values[base]
        terms, kinds = _likelihoods(
            sample,
            reference,
            attrgetter("contrasts"),
            np.array([contrast, -contrast]),
            variances[area] + variances[base],
        )
        is_attack = (kinds != "skin") & (kinds != "hair")
        is_live = [(kinds == "skin") | ((kinds == "hair") & (name in _MAY_BE_HAIRY)) for name in pair]
        live = terms[np.array(is_live)] - np.log(2)
        priors = [
            [_ATTACKS_ELSEWHERE if name in _MAY_BE_HAIRY else _ATTACKS_ON_EYES_OR_NOSE] for name in pair
        ]
        attacks = terms[:, is_attack] + np.log(priors)
        if pair[0] in _AROUND_EYES:
            attacks[0, kinds[is_attack] == "print"] -= around_eyes
        side, component = np.unravel_index(attacks.argmax(), attacks.shape)
        log_ratio = float(np.logaddexp.reduce(live) - np.logaddexp.reduce(attacks, None))
        found.append(AreaOdds(log_ratio, str(kinds[is_attack][component]), pair[side], pair[1 - side]))
    return found


def _trusted_shading(log_ratio: np.ndarray | float) -> np.ndarray:
    return bounded(log_ratio, _FACES_SHADED_AS_PRINTS, _PRINTS_SHADED_AS_SKIN)


def _likelihoods(
    sample: SkinSample,
    reference: Reference,
    mixture_of: Callable[[Materials], Mixture],
    contrasts: np.ndarray,
    variances: np.ndarray,
) -> Likelihoods:
    """Summed over the ways that light may fall. The reference says only which bands to use, and where they lie."""
    to_usable = usable_bands(sample.camera, reference.camera).from_first
    contrasts, variances = contrasts @ to_usable.T, to_usable @ variances
    noise = noise_covariance(variances)
    terms = []
    for log_prior, materials, error in reference.guesses(sample.camera):
        mixture, (weights, lights) = mixture_of(materials), uneven_light(materials.wavelengths)
        by_light = mixture.log_terms(contrasts, (lights + noise + error)[:, None])
        terms.extend(log_prior + np.log(weights)[:, None, None] + by_light)
    return Likelihoods(np.logaddexp.reduce(terms), mixture.kinds)
