"""Choose a camera's bands on half of the people, and measure them on the other half with the method itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hsface.errors import HsfaceError
from hsface.evaluation import resampling
from hsface.evaluation.bands.filters import FilterCamera, evenly_spread, run_if_usable
from hsface.evaluation.bands.search import choose_bands
from hsface.evaluation.inputs import attack_kind
from hsface.evaluation.labels import network_of
from hsface.evaluation.protocols import NEVER_ENROLLED
from hsface.evaluation.result import Experiment, Result
from hsface.evaluation.run import Bench
from hsface.methods.base import Method
from hsface.skin.bands import MIN_BANDS
from hsface.skin.judge import are_weak

_MIN_PEOPLE = 6  # three to choose on, and three to measure on
_MAX_CHOOSING_PEOPLE = 60  # more would only slow the search
_N_RANDOM = 5
_FIGURES = ("separation", "rank1", "rank1_interval", "eer", "match_rate", "bpcer", "bpcer_interval", "bpnrr")
_FIGURES_BY_KIND = ("apcer", "apcer_interval", "attack_match_rate")


def select_bands(bench: Bench, method: Method, count: int, width: float | None = None) -> Experiment:
    """The best `count` bands, beside evenly spread, random and all bands. `width` is the filters' FWHM in nm."""
    camera = FilterCamera.of(bench, count, width)
    bench.protocol.splits(bench.captures)  # a split that cannot be made is refused before the work
    choosing, held_out = _halves(bench)
    chosen, used_attacks = choose_bands(choosing, method, camera, count)
    best = replace(held_out, reader=camera.reader(chosen)).run(method)

    def figures(*band_sets: Sequence[int]) -> dict[str, Any]:
        runs = [run_if_usable(replace(held_out, reader=camera.reader(one)), method) for one in band_sets]
        return _mean_figures(runs, best)

    rng, selected = np.random.default_rng(bench.protocol.seed), camera.describe(chosen)
    even = [camera.candidates[index] for index in evenly_spread(len(camera.candidates), count)]
    drawn = [sorted(rng.choice(camera.candidates, count, replace=False).tolist()) for _ in range(_N_RANDOM)]
    nm, every_band = selected["wavelengths"], camera.describe(range(camera.bands.count))
    record = {
        "method": method.name,
        "network": network_of(best.method),
        "selected": selected["bands"],
        "wavelengths": nm,
        "width": width,
        "weak_for_skin": nm and (count < MIN_BANDS or are_weak(tuple(nm))),
        "chosen_by_attacks": used_attacks,
        "chosen_on": sorted(choosing.people),
        "measured_on": sorted(held_out.people),
        "sets": [
            {"set": "selected", **selected, **_mean_figures([best], None)},
            {"set": "evenly spread", **camera.describe(even), **figures(even)},
            {"set": "random", "draws": list(map(camera.describe, drawn)), **figures(*drawn)},
            {"set": "all", **every_band, **_mean_figures([held_out.run(method)], best)},
        ],
    }
    return Experiment(record, best)


def _halves(bench: Bench) -> tuple[Bench, Bench]:
    """The captures to choose on, and the rest. An attack goes with the person whom it shows."""
    counts = Counter(capture.person for capture in bench.captures if capture.role not in NEVER_ENROLLED)
    repeated = sorted(person for person, count in counts.items() if count > 1)
    if len(repeated) < _MIN_PEOPLE:
        raise HsfaceError(
            f"the search chooses on some people and measures on others, which takes {_MIN_PEOPLE} people "
            f"with two captures or more, and there are {len(repeated)}"
        )
    order = np.random.default_rng(bench.protocol.seed).permutation(len(repeated))
    choosers = {repeated[index] for index in order[: min(len(repeated) // 2, _MAX_CHOOSING_PEOPLE)]}
    choosing, held_out = [], []
    n_unowned: Counter[str] = Counter()
    for capture in bench.captures:
        is_chosen_on = capture.person in choosers
        # Attacks that show nobody of the dataset are dealt to the halves in turn.
        if (kind := attack_kind(capture)) and capture.person not in counts:
            n_unowned[kind] += 1
            is_chosen_on = n_unowned[kind] % 2 == 0
        if is_chosen_on:
            choosing.append(capture)
        else:
            held_out.append(capture)
    return replace(bench, captures=choosing), replace(bench, captures=held_out)


def _mean_figures(runs: Sequence[Result | None], selected: Result | None) -> dict[str, Any]:
    """The mean over the runs, and the selected bands' paired lead in d'."""
    results = [result for result in runs if result and result.pairs]
    summaries = [result.summary for result in results]
    figures = {"runs": len(results)} | {key: _mean([one[key] for one in summaries]) for key in _FIGURES}
    for key in _FIGURES_BY_KIND:
        kinds = summaries[0][key] if summaries else ()
        figures[key] = {kind: _mean([summary[key].get(kind) for summary in summaries]) for kind in kinds}
    figures |= dict.fromkeys(("separation_interval", "lead", "lead_interval"))
    if results:
        resampled = np.mean([result.pairs.resampled_separations() for result in results], axis=0)
        figures["separation_interval"] = resampling.interval(resampled)
        if selected and selected.pairs:
            figures["lead"] = selected.pairs.separation() - figures["separation"]
            figures["lead_interval"] = resampling.interval(selected.pairs.resampled_separations() - resampled)
    return figures


def _mean(values: Sequence[Any]) -> Any:
    known = [value for value in values if value is not None]
    return np.mean(known, axis=0).tolist() if known else None
