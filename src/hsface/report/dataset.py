"""The report's description of the dataset, from what was measured of each capture anyway."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hsface.evaluation.inputs import attack_kind
from hsface.evaluation.result import Result
from hsface.files import as_text, csv_bytes
from hsface.pipeline.extracted import Extracted
from hsface.report.findings import Chart, Drawing, Table

# Each quality measure's heading, scale and decimals.
_MEASURES = {
    "eye_distance": ("Eye distance, px", 1, 0),
    "noise": ("Noise, %", 100, 1),
    "motion": ("Motion, % of eye distance", 100, 0),
    "visible": ("Visible, %", 100, 0),
}
_NOTE = "Medians, with the 5th to 95th percentile. Noise is that of the bands' blend, and motion is between bands."

Groups = dict[tuple[str, str], list[Extracted]]  # by role or kind of attack, and by bands


def dataset_description(results: Sequence[Result]) -> tuple[Table, list[Drawing]]:
    """Of the first result's captures. Any method that looked for a face in them supplies the measures."""
    first = results[0]
    same = [r for r in results if (r.captures, r.reader.options) == (first.captures, first.reader.options)]
    groups: Groups = defaultdict(list)
    people = defaultdict(set)
    for index, capture in enumerate(first.captures):
        item = max((result.extracted[index] for result in same), key=lambda own: own.quality is not None)
        name = f"attack: {kind}" if (kind := attack_kind(capture)) else capture.role or "people"
        if item.bands:
            groups[name, str(item.bands)].append(item)
            people[name, str(item.bands)].add(capture.person)
    measures = _MEASURES if any(item.quality for items in groups.values() for item in items) else {}
    header = ["Captures of", "Bands", "People", "Captures", *(heading for heading, _, _ in measures.values())]
    rows = [
        [*key, str(len(people[key])), str(len(items)), *(_spread(items, measure) for measure in measures)]
        for key, items in groups.items()
    ]
    return Table("dataset", "The dataset", header, rows, _NOTE if measures else ""), _skin_spectra(groups)


def capture_list(result: Result) -> bytes:
    rows = [("path", "person", "visit", "role", "pixels_sha256")]
    for c, item in zip(result.captures, result.extracted, strict=True):
        rows.append((str(c.path), c.person, c.visit or "", c.role or "", item.digest))
    return csv_bytes(list(map(as_text, row)) for row in rows)


def _spread(items: list[Extracted], measure: str) -> str:
    values = [
        one.quality.measures[measure] for one in items if one.quality and measure in one.quality.measures
    ]
    if not values:
        return ""
    _, scale, digits = _MEASURES[measure]
    return "{} ({} to {})".format(*(f"{scale * x:.{digits}f}" for x in np.percentile(values, [50, 5, 95])))


def _skin_spectra(groups: Groups) -> list[Drawing]:
    """Each group's mean, with each capture scaled to a mean of one. Groups that have wavelengths are preferred."""
    names = [name for name, _ in groups]
    by_wavelength, by_number = {}, {}
    for (name, bands), items in groups.items():
        if skins := [item.skin for item in items if item.skin]:
            spectra = np.exp([skin.values - skin.values.max() for skin in skins])
            mean = (spectra / spectra.mean(axis=1, keepdims=True)).mean(axis=0)
            label = name if names.count(name) == 1 else f"{name}, {bands}"
            if skins[0].wavelengths is None:
                by_number[label] = np.arange(1, len(mean) + 1), mean
            else:
                by_wavelength[label] = np.array(skins[0].wavelengths), mean
    x_label, series = ("Wavelength, nm", by_wavelength) if by_wavelength else ("Band", by_number)
    return (
        [Chart("spectra", "Mean spectrum of the skin", x_label, "Value over its mean", series)]
        if series
        else []
    )
