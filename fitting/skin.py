"""Fits src/hsface/skin/materials.npz: mixtures of log reflectance for skin, and for pictures of it.

    python -m fitting.skin SPECTRA

SPECTRA is the folder with issa_skin.csv, nist_skin.csv, inkjet.csv and usgs_materials.csv. skin_samples.py draws the
spectra and credits them.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from fitting.measured_spectra import VISIBLE_NM, usgs_materials
from fitting.skin_samples import EYE, Sampler
from hsface.skin.materials import GRID_NM, MODEL_FILE
from hsface.skin.spectra import smooth_covariance

TYPE_RANK, RANK = 20, 24
MEASURED_TYPES, MODELLED_TYPES, MODELLED_WEIGHT = 6, 2, 0.03
CLUSTERS, LIGHTNESSES = 4, 3
BAND_ERROR = 0.004  # what calibration and interpolation leave in each band
# Between the regions of the one real face that we have, bands differ by up to 1.5 %, and far more in the violet.
AREA_BAND_ERROR = 0.008
VIOLET = np.exp(-(GRID_NM - 400) / 12)
AREA_ERROR = 0.008**2 * smooth_covariance(GRID_NM, 15) + 0.1**2 * np.outer(VIOLET, VIOLET)
INK_ERROR = 0.03**2 * smooth_covariance(GRID_NM, 16)  # how far real inks depart from the modelled ones
SKIN_ERROR = 0.006**2 * smooth_covariance(GRID_NM, 20) + 0.05**2 * np.outer(VIOLET, VIOLET)
DYE_ERROR = 0.2**2 * smooth_covariance(GRID_NM, 35)  # of a backdrop
# In the one real black backdrop that we have, the camera's offset shows as ripples and in each band.
OFFSET_ERROR, OFFSET_BAND_ERROR = 0.05**2 * smooth_covariance(GRID_NM, 12), 0.02
ONE_PRINTER = 0.02  # the measured printer's weight against all the modelled ones
MIN_DEPTH = 0.2  # in log radiance: a shallower shadow has no shape to speak of
# The modelled printers have four inks and a plain profile. A better one departs from what it shows by this share of
# their error. Without it, a real printer looks like skin on the few bands where the modelled ones are far off.
GOOD_PRINTER = 0.45
OTHER_SIZES = (0.1, 0.25, 0.7)


class Component(NamedTuple):
    kind: str
    weight: float
    mean: np.ndarray
    covariance: np.ndarray
    band_error: float = BAND_ERROR
    type: int = -1
    loadings: np.ndarray = np.zeros((len(GRID_NM), TYPE_RANK))


def levelled(spectra):
    """The check ignores level."""
    return spectra - spectra[:, : len(VISIBLE_NM)].mean(axis=1, keepdims=True)


def factors_of(covariance, rank):
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(np.maximum(variances, 0))[..., None, :])[..., -rank:]


def clusters(spectra, count):
    """Masks of the spectra that are alike to the eye."""
    labels = KMeans(count, random_state=0).fit_predict(spectra[:, : len(VISIBLE_NM)])
    return [labels == label for label in range(count)]


def unrelated(kind, weight, spectra, error):
    """A component that does not depend on the person."""
    spectra = levelled(spectra)
    return [Component(kind, weight, spectra.mean(axis=0), np.cov(spectra.T) + error)]


def related(kind, weight, spectra, error, types):
    """For each skin type, the regression of these spectra on the enrolled ones."""
    components = []
    for index, (type_weight, members, z) in enumerate(types):
        own = levelled(spectra[members])
        loadings = np.linalg.lstsq(z, own - own.mean(axis=0))[0].T
        covariance = np.cov((own - z @ loadings.T).T) + error
        components.append(
            Component(kind, weight * type_weight, own.mean(axis=0), covariance, type=index, loadings=loadings)
        )
    return components


def other_materials(weight, mean):
    """Whatever else there is lies far from skin, in no particular direction."""
    return [
        Component("other", weight / len(OTHER_SIZES), mean, size**2 * smooth_covariance(GRID_NM, 20), size**2)
        for size in OTHER_SIZES
    ]


def skin_types(enrolled, is_measured):
    """The file's arrays, and for each type its weight, its members and their z."""
    groups = []
    for rows, count, weight in (
        (np.flatnonzero(is_measured), MEASURED_TYPES, 1 - MODELLED_WEIGHT),
        (np.flatnonzero(~is_measured), MODELLED_TYPES, MODELLED_WEIGHT),
    ):
        groups += [(weight * own.mean(), rows[own]) for own in clusters(enrolled[rows], count)]
    groups.append((1, np.flatnonzero(is_measured)))
    means = np.array([enrolled[rows].mean(axis=0) for _, rows in groups])
    factors = factors_of(np.array([np.cov(enrolled[rows].T) for _, rows in groups]), TYPE_RANK)
    types = [
        (weight, rows, (enrolled[rows] - mean) @ np.linalg.pinv(own).T)
        for (weight, rows), mean, own in zip(groups, means, factors, strict=True)
    ]
    weights = np.array([weight for weight, _ in groups])
    return {"type_weights": weights, "type_means": means, "type_factors": factors.astype("f2")}, types[:-1]


def as_arrays(components, prefix, live_kinds):
    kinds, weights, means, covariances, band_errors, types, loadings = map(
        np.array, zip(*components, strict=True)
    )
    is_live = np.isin(kinds, live_kinds)
    weights[~is_live] /= weights[~is_live].sum()
    arrays = {"kinds": kinds, "weights": weights, "means": means.astype("f4"), "band_errors": band_errors}
    arrays["factors"] = factors_of(covariances, RANK).astype("f2")
    if loadings.any():
        arrays |= {"types": types, "loadings": loadings.astype("f2")}
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def clustered(kind, weight, spectra, error):
    """Several components, where one Gaussian for all would be vaguer than skin's."""
    groups = clusters(levelled(spectra), CLUSTERS)
    return [one for own in groups for one in unrelated(kind, weight * own.mean(), spectra[own], error)]


def with_gloss(draw, weight, skin):
    """A glossy or shaded area less a plain one. Each lightness weighs the same, though dark skin is rare in ISSA."""
    contrasts, lightness = draw.glossy(draw.changed(skin, 1)) - skin, skin @ EYE[:, 1]
    places = np.digitize(lightness, np.linspace(lightness.min(), lightness.max(), LIGHTNESSES + 1)[1:-1])
    return [
        one._replace(band_error=AREA_BAND_ERROR)
        for place in range(LIGHTNESSES)
        for one in unrelated("skin", weight / LIGHTNESSES, contrasts[places == place], AREA_ERROR)
    ]


def shadings(draw, skin, leave_out):
    """Dark parts less light ones, for each unit of depth."""

    def per_depth(kind, weight, contrasts, error):
        depths = -np.median(contrasts[:, : len(VISIBLE_NM)], axis=1, keepdims=True)
        shapes = (contrasts / depths)[depths[:, 0] > MIN_DEPTH]
        return unrelated(kind, weight, shapes, error)[0]._replace(band_error=0)

    dark = draw.shaded(skin)
    made_up = draw.made_up(draw.changed(dark, 2), most=0.65)
    components = []
    for weight, shown, error in ((0.8, dark, 0), (0.2, made_up, AREA_ERROR)):
        live, printed = shown - skin, draw.shading_of(draw.modelled_prints, skin, shown)
        components.append(per_depth("skin", weight, live, error))
        for departure in (1, GOOD_PRINTER):
            contrasts, of_ink = live + departure * (printed - live), departure**2 * INK_ERROR / 2
            components.append(per_depth("print", weight / 2, contrasts, error + of_ink))
    if not leave_out:
        inkjet = draw.shading_of(draw.inkjet_prints, skin, dark)
        components.append(per_depth("print", ONE_PRINTER, inkjet, INK_ERROR / 2))
    return components


def against_surroundings(draw, skin):
    """A face less what lies around it: a live one, and a screen or a grey print that shows both or is held up.

    The weights of each kind sum to one.
    """
    around = draw.surroundings(skin)
    components = clustered("skin", 0.58, skin - around, AREA_ERROR / 2)
    unusual = clustered("skin", 0.2, skin - draw.black_surroundings(skin), OFFSET_ERROR)
    unusual += clustered("skin", 0.2, skin - around, AREA_ERROR + DYE_ERROR)
    components += [one._replace(band_error=OFFSET_BAND_ERROR) for one in unusual]
    # All of it may be skin too, as a hand is, or be lit by the face's own flare.
    components += unrelated("skin", 0.02, skin - draw.changed(skin, 0.5), AREA_ERROR)
    for error in (AREA_ERROR, AREA_ERROR + INK_ERROR):  # of toner and of ink
        components += unrelated("grey print", 0.35, draw.tint(0.04, skin), error)
    components += unrelated("grey print", 0.3, draw.toner_prints(skin) - around, AREA_ERROR + DYE_ERROR)
    components += clustered("screen", 0.7, draw.on_one_screen(skin, around), AREA_ERROR / 2)
    return components + unrelated("screen", 0.3, draw.screens(draw.colours_of(skin)) - around, 9 * INK_ERROR)


def fit(folder, *, leave_out=False):
    """The arrays of the model's file. `leave_out` keeps the inkjet and every other USGS material for a test."""
    substrates = usgs_materials(folder, GRID_NM)[:: 2 if leave_out else 1]
    draw = Sampler(folder, substrates)
    measured = draw.measured_skin(repeats=4)
    skin = np.vstack([measured, draw.modelled_skin(1500)])
    is_measured = np.arange(len(skin)) < len(measured)
    arrays, types = skin_types(levelled(draw.captured(skin)), is_measured)

    colours, greys = draw.colours_of(skin), draw.colours_of(skin, grey=True)
    printed = draw.modelled_prints(colours)
    # Each with its weight, the covariance of what its spectra leave out, and whether it has the person's colour.
    pictures = [
        ("print", 0.2, printed, INK_ERROR, True),
        ("print", 0.15, skin + GOOD_PRINTER * (printed - skin), GOOD_PRINTER**2 * INK_ERROR, True),
        ("print", 0.1, draw.faithful_prints(skin), INK_ERROR, True),
        ("grey print", 0.15, draw.modelled_prints(greys), INK_ERROR, False),
        ("grey print", 0.1, draw.toner_prints(skin), SKIN_ERROR, False),
        ("screen", 0.1, draw.screens(colours), 9 * INK_ERROR, False),
        ("screen", 0.05, draw.screens(colours, lit_by_tubes=True), 9 * INK_ERROR, False),
    ]
    if not leave_out:
        pictures += [
            ("print", 0.3 * ONE_PRINTER, draw.inkjet_prints(colours), INK_ERROR / 4, True),
            ("grey print", 0.1, draw.inkjet_prints(greys), INK_ERROR / 4, False),
        ]

    seen = unrelated("skin", 0.02, draw.captured(draw.changed(measured, 1)), SKIN_ERROR)
    for weight, spectra in (
        (0.63, draw.changed(skin, 0.5)),
        (0.27, draw.changed(skin, 1.2)),
        (0.08, draw.made_up(draw.changed(skin, 0.7), most=0.5)),
    ):
        seen += related("skin", weight, draw.captured(spectra), SKIN_ERROR, types)
    for kind, weight, spectra, error, has_colour in pictures:
        spectra = draw.captured(spectra)
        if has_colour:
            seen += related(kind, 0.8 * weight, spectra, error, types)
            seen += unrelated(kind, 0.2 * weight, spectra, error)
        else:
            seen += unrelated(kind, weight, spectra, error)
    seen += clustered("screen", 0.15, draw.captured(draw.screens(colours)), INK_ERROR)
    seen += unrelated("screen", 0.05, draw.captured(draw.colour_filters(colours)), INK_ERROR)
    seen += unrelated("other", 0.05, draw.captured(draw.substrates), INK_ERROR)
    nearest, *further = other_materials(0.1, arrays["type_means"][-1])
    # What comes as near to skin as that is mostly an unknown ink, which its shading can then tell.
    seen += [nearest._replace(kind="print"), nearest._replace(weight=nearest.weight / 8), *further]

    contrasts = []
    for kind, weight, spectra in (
        ("skin", 0.4, draw.changed(skin, 0.7)),
        ("skin", 0.2, draw.changed(skin, 2)),
        ("skin", 0.2, draw.made_up(draw.changed(skin, 1), most=0.65)),
        ("hair", 0.05, draw.under_hair(skin)),
    ):
        contrasts += unrelated(kind, weight, spectra - skin, AREA_ERROR)
    wearers = draw.changed(skin, 2)  # someone who wears a picture picks one of about their own colour
    for kind, weight, spectra, error, _ in pictures:
        contrasts += unrelated(kind, weight, spectra - wearers, error + AREA_ERROR)
    contrasts = [one._replace(band_error=AREA_BAND_ERROR) for one in contrasts]
    contrasts += other_materials(0.1, 0 * GRID_NM)

    arrays |= as_arrays(shadings(draw, measured, leave_out), "shading", ["skin"])
    arrays |= {"part_error": AREA_ERROR / 2, "part_band_error": AREA_BAND_ERROR / 2}
    contrasts += with_gloss(draw, 0.15, measured)
    arrays |= as_arrays(against_surroundings(draw, measured), "surroundings", ["skin", "screen"])
    return arrays | as_arrays(seen, "seen", ["skin"]) | as_arrays(contrasts, "contrast", ["skin", "hair"])


if __name__ == "__main__":
    np.savez_compressed(MODEL_FILE, **fit(Path(sys.argv[1])))
