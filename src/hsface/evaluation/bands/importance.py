"""Accuracy with each band alone, and with subsets of the bands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hsface.acquisition.bands import Bands
from hsface.errors import HsfaceError
from hsface.evaluation.bands.filters import evenly_spread, run_if_usable
from hsface.evaluation.labels import network_of
from hsface.evaluation.result import Experiment, Result
from hsface.evaluation.run import Bench
from hsface.methods.base import Method

_MAX_SINGLES = 40


def band_importance(bench: Bench, method: Method, subsets: Sequence[str] = ()) -> Experiment:
    """Run the whole method, face finding included, as if the camera had only some of its bands.

    `subsets` are written as for `ReadOptions.bands`. Without any, the thirds and evenly spread bands are tried.
    """
    if bench.options.bands:
        raise HsfaceError("a choice of bands would hide some from the study", "leave_out_bands")
    for subset in subsets:
        replace(bench.options, bands=subset)  # so that a typo is refused at once
    whole = bench.run(method)
    bands = next(item.bands for item in whole.extracted if item.bands)
    if bands.is_photograph:
        raise HsfaceError("band importance needs cubes, and these are photographs")

    def with_bands(selection: str) -> Bench:
        return replace(bench, options=replace(bench.options, bands=selection))

    live = [capture for capture in bench.captures if capture.role != "attack"]  # one band shows no spectrum
    singles = []
    for index in evenly_spread(bands.count, _MAX_SINGLES):
        band, nm = str(index + 1), bands.wavelengths and bands.wavelengths[index]
        result = run_if_usable(replace(with_bands(band), captures=live), method)
        singles.append({"band": band, "nm": nm, **_figures(result)})
    groups = []
    for name, selection in ({subset: subset for subset in subsets} or _usual_subsets(bands)).items():
        # A subset that the user named must work, so its error is raised.
        result = (
            with_bands(selection).run(method) if subsets else run_if_usable(with_bands(selection), method)
        )
        groups.append({"subset": name, "bands": selection, **_figures(result)})
    record = {
        "method": method.name,
        "network": network_of(whole.method),
        "bands": singles,
        "subsets": [*groups, {"subset": "all", "bands": None, **_figures(whole)}],
    }
    return Experiment(record, whole)


def _figures(result: Result | None) -> dict[str, Any]:
    if result is None:
        return {"rank1": 0.0, "rank1_std": 0.0, "separation": None, "apcer": {}, "bpcer": None, "bpnrr": None}
    return {key: result.summary[key] for key in _figures(None)}


def _usual_subsets(bands: Bands) -> dict[str, str]:
    subsets, nm = {}, bands.wavelengths
    for third in np.array_split(np.arange(bands.count), min(3, bands.count)):
        numbers = f"{third[0] + 1}-{third[-1] + 1}"
        subsets[f"{nm[third[0]]:g}-{nm[third[-1]]:g} nm" if nm else f"bands {numbers}"] = numbers
    for count in (4, 8, 16):
        if count < bands.count:
            numbers = ",".join(str(index + 1) for index in evenly_spread(bands.count, count))
            subsets[f"{count} evenly spread"] = numbers
    return subsets
