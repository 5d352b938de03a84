"""Fits src/hsface/matching/texture_scale.json and src/hsface/methods/fusion/weights.json on the people for fitting.

    python -m fitting.fusion DATA NETWORK... [--cache FILE]

DATA is as in photo_sets.py. Give networks of several kinds, since the weights must serve any other.
"""

import argparse
import json
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from fitting import texture as fit_texture
from fitting.photo_records import photos_under_test, records_of, templates_of
from fitting.photo_sets import SETS
from fitting.trials import designs, equal
from hsface.embedders.embeddings import Cosines
from hsface.embedders.loading import load_network
from hsface.face.occlusion import OCCLUSIONS
from hsface.matching.conditions import CONDITIONS, ScoreScale
from hsface.matching.contract import stack
from hsface.matching.impostors import Impostors
from hsface.matching.texture import SCALE_FILE, TextureCue, TextureScale, fitted_model
from hsface.methods.fusion.matcher import WEIGHTS_FILE, Weights

# hsface does not detect these, so they must not be taken for the effect of something that it does detect.
UNDETECTED = ("glasses", "round-glasses", "half-rims", "shadow")
MAX_PAIRS, MIN_IMPOSTORS, MIN_GENUINE = 4000, 80, 20  # of one population
EXPECTILE, NORMAL_EXPECTILE = 0.99, 1.717  # and its value for a standard normal distribution
# For a stated 1 %, since the next population may be more alike than any of these. Open faces have more to spare.
OPEN_PERCENTILE, OCCLUDED_PERCENTILE = 99.8, 99.5
TEXTURE_WEIGHTS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2)
# A larger weight lets in the few look-alikes whom both cues find alike, and a smaller one leaves a weak network worse
# than none. The percentiles that the other weights are fitted on show neither.
RARE_TEXTURE_WEIGHT = 0.5


@dataclass(frozen=True)
class Population:
    """Pairs of one set under one condition. Each array has one row a pair."""

    set: str
    condition: str
    is_enrolled_open: bool
    is_genuine: np.ndarray
    occlusions: np.ndarray
    conditions: np.ndarray
    texture: np.ndarray
    network: np.ndarray
    # The texture scores of the impostor pairs among the enrolled, as probes and as references.
    shifted_and_not: np.ndarray


def pairs_for_fitting(data, networks, cache):
    """{embedder: list of Population}"""
    records = records_of([p for name in SETS for p in photos_under_test(data, name, "fit")], networks, cache)
    models = fit_texture.without_each_studio(data, cache)
    return {
        one: list(populations(templates_of(records, one), load_network(one).scale, models))
        for one in networks
    }


def populations(templates, network, texture_models):
    rng = np.random.default_rng(0)
    for name in dict.fromkeys(photo.set for photo in templates):
        for label, probes, enrolled, _ in designs(templates, name):
            if "crowd" in label or not enrolled:
                continue
            probes = [photo for photo in probes if templates[photo]]
            references = stack("fusion", [templates[photo][1] for photo in enrolled])
            cue = TextureCue(references, texture_models.get(name, fitted_model()))
            cosines = Cosines(references["embeddings"], network.nuisance)
            rows = []
            for probe, _ in map(templates.get, probes):
                place = int(probe["occlusion"])
                z = network.z(cosines(probe["embeddings"], OCCLUSIONS[place]), place, cue.occlusions)
                rows.append((np.full(len(enrolled), place), cue.conditions(probe), cue.scores(probe), z))
            is_genuine, is_itself = (equal(probes, enrolled, key).ravel() for key in ("person", "path"))
            kept = [
                *rng.permutation(np.flatnonzero(~is_genuine))[:MAX_PAIRS],
                *np.flatnonzero(is_genuine & ~is_itself),
            ]
            both_ways = [
                np.delete([cue.scores(one) for one in templates[photo]], place, axis=1)
                for place, photo in enumerate(enrolled[:40])
            ]
            yield Population(
                name,
                probes[0].condition,
                "both sides" not in label,
                is_genuine[kept],
                *(np.concatenate(column)[kept] for column in zip(*rows, strict=True)),
                np.hstack(both_ways),
            )


def fit_scale(groups, columns):
    """From (group, conditions, impostors' scores). Each population counts the same.

    Each group has a level of its own, so that a set's people are not mistaken for the effect of its conditions.
    """
    names = sorted({name for name, _, _ in groups})
    levels = np.concatenate([np.tile(np.equal(names, name), (len(y), 1)) for name, _, y in groups])
    inputs = np.hstack([np.concatenate([x for _, x, _ in groups])[:, columns], levels])
    weights = np.concatenate([np.full(len(y), 1 / len(y)) for _, _, y in groups])

    def regress(values, expectile=0.5):
        leaning = np.ones(len(values))
        for _ in range(1 if expectile == 0.5 else 12):
            found = np.linalg.lstsq(
                inputs.T @ (inputs * (weights * leaning)[:, None]), (weights * leaning * values) @ inputs
            )[0]
            leaning = np.where(values > inputs @ found, expectile, 1 - expectile)
        own = np.zeros(len(CONDITIONS))
        own[0], own[columns] = (
            np.average(levels @ found[len(columns) :], weights=weights),
            found[: len(columns)],
        )
        return own, values - inputs @ found

    mean, residuals = regress(np.concatenate([y for _, _, y in groups]))
    # Only the upper tail decides a match, and it does not always follow the bulk.
    return ScoreScale(mean.tolist(), (regress(residuals, EXPECTILE)[0] / NORMAL_EXPECTILE).tolist())


def impostors_of(own, key):
    return own.conditions[~own.is_genuine], getattr(own, key)[~own.is_genuine]


def fit_texture_scale(all_populations):
    groups = [
        (own.set, *impostors_of(own, "texture")) for own in all_populations if own.condition not in UNDETECTED
    ]
    scale = fit_scale(groups, list(range(1, len(CONDITIONS))))
    shifted, unshifted = np.hstack([own.shifted_and_not for own in all_populations])
    slope = float(shifted.std() / unshifted.std())  # which keeps the spread, as a regression would not
    of_each = [Impostors.of(scale.z(*impostors_of(own, "texture")[::-1])) for own in all_populations]
    most_alike = max(of_each, key=lambda impostors: impostors.threshold(0.01))
    return TextureScale(scale, (slope, float(shifted.mean() - slope * unshifted.mean())), most_alike)


def fit_network_scale(by_network):
    # A network sees the whole face, whatever share of the texture is compared.
    columns = list(range(1, len(CONDITIONS) - 1))
    groups = [
        [
            (f"{one} {own.set}", *impostors_of(own, "network"))
            for own in all_own
            if own.condition not in UNDETECTED
        ]
        for one, all_own in by_network.items()
    ]
    scale = fit_scale([group for own in groups for group in own], columns)
    # Few people are enrolled under an occlusion, so it may cost each network what it costs the most sensitive one.
    worst = np.max([fit_scale(own, columns).mean for own in groups], axis=0)
    mean = np.where([name.startswith("reference") for name in CONDITIONS], worst, scale.mean).tolist()
    return ScoreScale([0, *mean[1:]], [1, *scale.spread[1:]])  # the sample faces set the level


def fit_weights(by_network, texture_scale):
    everything = [(one, own) for one, all_own in by_network.items() for own in all_own]
    scale = fit_network_scale(by_network)

    def cues(own):
        return scale.z(own.network, own.conditions), texture_scale.z(own.texture, own.conditions)

    correlation = np.mean(
        [np.corrcoef(np.array(cues(own))[:, ~own.is_genuine])[0, 1] for _, own in everything]
    )
    weights = Weights(
        scale, {}, RARE_TEXTURE_WEIGHT, texture_scale.impostors.threshold(0.01), float(correlation), {}
    )
    outcomes = {}
    for (place, occlusion), weight, one in product(enumerate(OCCLUSIONS), TEXTURE_WEIGHTS, by_network):
        tried = replace(weights, texture={occlusion: weight})
        scored = [(own, sum(tried.fuse(*cues(own), occlusion).values())) for own in by_network[one]]
        outcomes[occlusion, weight, one] = threshold_and_merit(scored, place)

    def best_weight(occlusions, one):
        return max(
            TEXTURE_WEIGHTS, key=lambda weight: sum(outcomes[own, weight, one][1] for own in occlusions)
        )

    def shift(occlusion, one):
        predicted = load_network(one).scale.most_alike.threshold(0.01)
        return outcomes[occlusion, weights.texture[occlusion], one][0] - predicted

    # There are too few real occlusions to give each kind a weight of its own.
    for occlusions in (OCCLUSIONS[:1], OCCLUSIONS[1:]):
        # The weaker a network, the more texture it wants. A user's network is likely as good as the best of these.
        weights.texture.update(
            dict.fromkeys(occlusions, min(best_weight(occlusions, one) for one in by_network))
        )
    shifts = {occlusion: max(shift(occlusion, one) for one in by_network) for occlusion in OCCLUSIONS}
    # We have no real faces in both, so the drawn ones may only raise the threshold.
    return replace(weights, impostor_shift=shifts | {"both": max(shifts[one] for one in OCCLUSIONS[1:])})


def threshold_and_merit(scored, occlusion):
    """The threshold that holds off every population's impostors, and how well genuine pairs pass it.

    The merit is a mean of logarithms, so that no set is given up for the sake of the others.
    """
    impostors = [scores[~own.is_genuine & (own.occlusions == occlusion)] for own, scores in scored]
    percentile = OCCLUDED_PERCENTILE if occlusion else OPEN_PERCENTILE
    threshold = max(float(np.percentile(own, percentile)) for own in impostors if len(own) >= MIN_IMPOSTORS)
    genuine = [
        scores[own.is_genuine & (own.occlusions == occlusion)]
        for own, scores in scored
        if own.is_enrolled_open
    ]
    return threshold, np.mean(
        [np.log(np.mean(own >= threshold) + 0.05) for own in genuine if len(own) >= MIN_GENUINE]
    )


def write(path, fitted):
    rounded = json.loads(json.dumps(asdict(fitted)), parse_float=lambda text: round(float(text), 4))
    path.write_text(json.dumps(rounded, indent=2) + "\n")


def argument_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("networks", nargs="+")
    parser.add_argument("--cache", type=Path)
    return parser


def main():
    arguments = argument_parser(__doc__).parse_args()
    by_network = pairs_for_fitting(arguments.data, arguments.networks, arguments.cache)
    texture_scale = fit_texture_scale(by_network[arguments.networks[0]])
    write(SCALE_FILE, texture_scale)
    write(WEIGHTS_FILE, fit_weights(by_network, texture_scale))


if __name__ == "__main__":
    main()
