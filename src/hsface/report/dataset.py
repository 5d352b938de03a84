"""The report's description of the dataset."""

from collections.abc import Sequence

import numpy as np

from hsface.evaluation.description import Part, describe
from hsface.evaluation.result import Result
from hsface.report.findings import Chart, Drawing, Table

TABLE_NAME, CHART_NAME = "dataset", "spectra"
# Each quality measure's heading, scale and decimals.
_MEASURES = {
    "eye_distance": ("Eye distance, px", 1, 0),
    "noise": ("Noise, %", 100, 1),
    "motion": ("Motion, % of eye distance", 100, 0),
    "visible": ("Visible, %", 100, 0),
}


def dataset_description(results: Sequence[Result]) -> tuple[Table, list[Drawing]]:
    parts = describe(results)
    shown = [measure for measure in _MEASURES if any(part.measures for part in parts)]
    table = Table(
        TABLE_NAME,
        "The dataset",
        ["Captures of", "Bands", "People", "Captures", *(_MEASURES[measure][0] for measure in shown)],
        [
            [
                part.name,
                part.bands,
                str(part.n_people),
                str(part.n_captures),
                *(_cell(part, m) for m in shown),
            ]
            for part in parts
        ],
        "Medians, with the 5th to 95th percentile. Noise is that of the bands' blend, and motion is between bands."
        if shown
        else "",
    )
    with_nm = any(part.wavelengths is not None for part in parts)
    names = [part.name for part in parts]
    series = {
        part.name if names.count(part.name) == 1 else f"{part.name}, {part.bands}": (
            np.arange(1, len(part.spectrum) + 1) if part.wavelengths is None else part.wavelengths,
            part.spectrum,
        )
        for part in parts
        if part.spectrum is not None and (part.wavelengths is not None) == with_nm
    }
    x_label = "Wavelength, nm" if with_nm else "Band"
    return table, [
        Chart(CHART_NAME, "Mean spectrum of the skin", x_label, "Value over its mean", series)
    ] if series else []


def _cell(part: Part, measure: str) -> str:
    if measure not in part.measures:
        return ""
    _, scale, digits = _MEASURES[measure]
    numbers = (f"{scale * value:.{digits}f}" for value in np.percentile(part.measures[measure], [50, 5, 95]))
    return "{} ({} to {})".format(*numbers)
