"""Search for the bands with the highest merit, by forward selection and then by exchanges."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from hsface.errors import HsfaceError
from hsface.evaluation.bands.filters import FilterCamera, evenly_spread
from hsface.evaluation.bands.merit import BandFeatures, Separation, SkinErrors
from hsface.evaluation.inputs import attack_kind
from hsface.evaluation.run import Bench
from hsface.matching.comparison import Template
from hsface.methods.base import Method
from hsface.pipeline.extraction import Extractor
from hsface.skin.bands import MIN_BANDS
from hsface.skin.spectra import as_wavelengths
from hsface.threads import one_thread

Merit = Callable[[tuple[int, ...]], float]

_MAX_SWEEPS = 3
_MAX_CAPTURES_EACH = 6  # of a person; more would only slow the search
_SKIN_ERROR_COST = 3.0  # one point of APCER or BPCER weighs as much as 3 % of d'


def choose_bands(bench: Bench, method: Method, camera: FilterCamera, count: int) -> tuple[list[int], bool]:
    """The indices of the best `count` bands, and whether attacks took part in the choice."""
    live, people, attacks = _features(bench, method, camera, count >= MIN_BANDS and method.skin_check)
    if len(set(people)) in (0, 1, len(people)):
        raise HsfaceError("too few captures show a usable face to choose bands on: hsface check says why")
    candidates = range(len(camera.candidates))
    separation = cache(Separation(live, people))
    even = tuple(evenly_spread(len(candidates), count))
    with one_thread():
        starts = (grow(separation, candidates, count), even)
        chosen = max((improve(separation, candidates, start) for start in starts), key=separation)
        if attacks:
            nm = camera.describe(camera.candidates)["wavelengths"]
            errors = SkinErrors(live, people, attacks, nm and as_wavelengths(np.array(nm)))

            @cache
            def merit(bands: tuple[int, ...]) -> float:
                return math.log(max(separation(bands), 1e-3)) - _SKIN_ERROR_COST * errors(bands)

            chosen = improve(merit, candidates, max((chosen, even), key=merit))
    return [camera.candidates[index] for index in chosen], bool(attacks)


def grow(merit: Merit, candidates: Sequence[int], count: int) -> tuple[int, ...]:
    """Forward selection: add whichever candidate helps most."""
    chosen: tuple[int, ...] = ()
    for _ in range(count):
        chosen = max(_with_one_more(chosen, candidates), key=merit)
    return chosen


def improve(merit: Merit, candidates: Sequence[int], chosen: tuple[int, ...]) -> tuple[int, ...]:
    """Exchange each member in turn for the best candidate, until that changes nothing."""
    for _ in range(_MAX_SWEEPS):
        before = chosen
        for member in before:
            others = tuple(index for index in chosen if index != member)
            chosen = max([chosen, *_with_one_more(others, candidates)], key=merit)
        if chosen == before:
            break
    return chosen


def _with_one_more(chosen: tuple[int, ...], candidates: Sequence[int]) -> list[tuple[int, ...]]:
    return [tuple(sorted((*chosen, index))) for index in candidates if index not in chosen]


def _features(
    bench: Bench, method: Method, camera: FilterCamera, with_attacks: bool
) -> tuple[list[Template], list[str], list[list[Template]]]:
    """The `BandFeatures` of live faces, those faces' people, and the features of each kind of attack."""
    groups = defaultdict(list)
    for capture in bench.captures:
        if with_attacks or capture.role != "attack":
            groups[capture.person, attack_kind(capture)].append(capture)
    captures = [own[i] for own in groups.values() for i in evenly_spread(len(own), _MAX_CAPTURES_EACH)]
    extractor = Extractor([BandFeatures(face=method.face)], camera.reader(camera.candidates))
    extractor.use_cache(bench.cache)
    extracted = extractor.run([capture.source for capture in captures], bench.workers)
    live, people, attacks = [], [], defaultdict(list)
    for capture, (item,) in zip(captures, extracted, strict=True):
        if item.template and capture.role == "attack":
            attacks[attack_kind(capture)].append(item.template)
        elif item.template:
            live.append(item.template)
            people.append(capture.person)
    return live, people, list(attacks.values())
