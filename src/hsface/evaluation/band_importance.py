"""Accuracy with each band alone and with subsets of the bands, for choosing filters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsface.acquisition.bands import Bands
from hsface.errors import HsfaceError, ModelError
from hsface.evaluation.findings import Chart, Confusion, Findings, Table, percent
from hsface.evaluation.run import Bench
from hsface.methods.base import Method

_MOST_SINGLES = 40


def band_importance(bench: Bench, method: Method, subsets: Sequence[str] = ()) -> Findings:
    """Run the whole method, face finding included, as if the camera had only some of its bands.

    `subsets` are in the language of `--bands`. Without any, the thirds and some even spreads are tried.
    """
    if bench.options.bands:
        raise HsfaceError("--bands would hide bands from the study: name the ones to try with --subset")
    trials = [replace(bench.options, bands=subset) for subset in subsets]  # so that a typo is refused at once
    whole = bench.run(method)
    bands = next(item.bands for item in whole.extracted if item.bands)
    if bands.is_photograph:
        raise HsfaceError("band importance needs cubes, and these are photographs")
    singles = _singles(bands)
    groups = {str(options.bands): str(options.bands) for options in trials} or _usual_subsets(bands)

    def rank1(selection: str, *, asked_for: bool = False) -> tuple[float, float]:
        try:
            return replace(bench, options=replace(bench.options, bands=selection)).run(method).rank1
        except HsfaceError as error:
            if asked_for or isinstance(error, ModelError):
                raise
            return 0.0, 0.0  # too noisy for any face to be enrolled

    by_band = {place: rank1(selection) for place, selection in singles.items()}
    by_subset = {name: rank1(selection, asked_for=bool(subsets)) for name, selection in groups.items()} | {
        "all": whole.rank1
    }
    axis = "Wavelength, nm" if bands.wavelengths else "Band"
    record = {
        "method": method.name,
        "bands": [
            {"band": singles[at], "nm": at if bands.wavelengths else None, "rank1": r[0]}
            for at, r in by_band.items()
        ],
        "subsets": [
            {"subset": name, "bands": groups.get(name), "rank1": r[0]} for name, r in by_subset.items()
        ],
    }
    tables = [
        Table(
            f"{method.name} with one band, %",
            [axis, "Rank-1"],
            [[f"{at:g}", percent(*r)] for at, r in by_band.items()],
        ),
        Table(
            f"{method.name} with a subset, %",
            ["Subset", "Rank-1"],
            [[n, percent(*r)] for n, r in by_subset.items()],
        ),
    ]
    each_band = {method.name: (list(by_band), [100 * rate for rate, _ in by_band.values()])}
    each_subset = {method.name: (list(by_subset), [100 * rate for rate, _ in by_subset.values()])}
    charts: list[Chart | Confusion] = [
        Chart("by-band", "One band alone", axis, "Rank-1, %", each_band),
        Chart("by-subset", "Subsets of the bands", "", "Rank-1, %", each_subset, "bars"),
    ]
    return Findings("Band importance", [record], tables, charts, [whole])


def _singles(bands: Bands) -> dict[float, str]:
    """Each band by its wavelength or number. Of very many, an even spread."""
    places = bands.wavelengths or range(1, bands.count + 1)
    return {places[index]: str(index + 1) for index in _spread(bands.count, _MOST_SINGLES)}


def _usual_subsets(bands: Bands) -> dict[str, str]:
    subsets = {}
    for third in np.array_split(np.arange(bands.count), min(3, bands.count)):
        numbers = f"{third[0] + 1}-{third[-1] + 1}"
        nm = bands.wavelengths
        subsets[f"{nm[third[0]]:g}-{nm[third[-1]]:g} nm" if nm else f"bands {numbers}"] = numbers
    for count in (4, 8, 16):
        if count < bands.count:
            subsets[f"{count} evenly spread"] = ",".join(
                str(index + 1) for index in _spread(bands.count, count)
            )
    return subsets


def _spread(total: int, count: int) -> list[int]:
    return np.unique(((np.arange(count) + 0.5) * total / count).astype(int)).tolist()
