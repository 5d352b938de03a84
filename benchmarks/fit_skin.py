"""Fits src/hsface/skin/materials.npz: mixtures of log reflectance for skin, and for pictures of it.

    python benchmarks/fit_skin.py SPECTRA      (the folder with issa_skin.csv, nist_skin.csv and inkjet.csv)

Skin is the International Skin Spectra Archive's (Lu et al. 2025, CC BY 4.0), continued beyond 700 nm by the most
similar of NIST's spectra (doi:10.6028/jres.122.026), with some of our physical model's for what neither holds.
Prints come from randomly drawn inks, and from the patches of one inkjet printer that Doug Gray measured. No measured
display is used.
"""

import sys
from pathlib import Path

import numpy as np
from measured_spectra import VISIBLE_NM, issa_faces, issa_site_contrasts, nist_skin
from sklearn.mixture import GaussianMixture

from hsface.skin.materials import GRID_NM, MODEL_FILE
from hsface.skin.model import skin_reflectance
from hsface.skin.spectra import smooth_covariance

RANK = 32
BAND_ERROR = 0.004  # what calibration and interpolation leave in each band
COLOUR_ERROR = 0.02  # of a print, in each log channel
INK_ERROR = 0.03  # how far real inks depart from the modelled ones
# Each kind's number of components, and its weight among skin or among pictures.
KINDS = {
    "measured skin": (8, 0.97),
    "modelled skin": (3, 0.03),
    "colour print": (6, 0.25),
    "grey print": (2, 0.15),
    "toner": (4, 0.1),
    "faithful print": (2, 0.1),
    "inkjet colour": (5, 0.25),
    "inkjet grey": (2, 0.1),
}
OTHER_MATERIALS_WEIGHT = 0.15
EYE = np.exp(-0.5 * ((GRID_NM[:, None] - [590, 545, 450]) / [40, 38, 24]) ** 2)
EYE /= EYE.sum(axis=0)
# What even many inks get wrong: they lack blood's deep violet band, and level off in the far red.
INK_MARK = 0.3 * np.exp(-(((GRID_NM - 435) / 30) ** 4)) - 0.12 * np.clip((GRID_NM - 630) / 70, 0, 1)
rng = np.random.default_rng(0)


def bump(centre, width):
    return np.exp(-0.5 * ((GRID_NM - rng.uniform(*centre)) / rng.uniform(*width)) ** 2)


def measured_skin(folder):
    visible, nist = np.log(issa_faces(folder)[1]), np.log(nist_skin(folder, GRID_NM))
    edge = len(VISIBLE_NM) - 1
    # A person's level and slope in the red say most about how their spectrum goes on.
    red = np.s_[:, edge - 8 : edge + 1]
    nearest = np.linalg.norm(visible[red][:, None] - nist[red], axis=2).argsort(axis=1)[:, :5]
    chosen = nist[nearest[np.arange(len(visible)), rng.integers(5, size=len(visible))]]
    rise = chosen[:, edge + 1 :] - chosen[:, edge, None]
    # NIST has few dark skins, whose melanin lets go in the infrared.
    darker = np.maximum(chosen[:, edge] - visible[:, edge], 0)[:, None]
    return np.hstack(
        [visible, visible[:, edge, None] + rise + darker * (1 - (GRID_NM[edge + 1 :] / 700) ** -3.33)]
    )


def modelled_skin(count=1000):
    draws = rng.random((6, count, 1))
    return np.log(
        skin_reflectance(
            GRID_NM,
            melanin=0.03 * 17 ** draws[0],
            blood=0.01 * 7 ** draws[1],
            oxygen=0.4 + 0.6 * draws[2],
            water=0.5 + 0.3 * draws[3],
            scattering=1 + 2 * draws[4],
            sheen=0.025 + 0.05 * draws[5],
        )
    )


def printed(colour):
    """The log reflectance with which a random printer comes nearest to a colour."""
    yellow = bump((415, 450), (32, 50)) + rng.uniform(0, 0.5) * bump((455, 480), (14, 25))
    magenta = bump((540, 570), (14, 26)) + rng.uniform(0.5, 1.2) * bump((505, 535), (18, 36))
    magenta += rng.uniform(0.05, 0.35) * bump((410, 470), (30, 60))
    cyan = bump((600, 635), (26, 45)) + rng.uniform(0.3, 1.1) * bump((660, 720), (25, 55))
    cyan += rng.uniform(0, 0.5) * bump((360, 395), (15, 25))
    black = (GRID_NM / 550) ** rng.uniform(-0.8, 0.2)
    paper = 0.88 * (
        1
        - rng.uniform(0, 0.7) * bump((370, 395), (12, 22))
        + rng.uniform(0, 0.15) * bump((432, 445), (10, 20))
    )
    solids = np.exp(
        -rng.uniform(1.8, 3.5) * np.array([ink / ink.max() for ink in (cyan, magenta, yellow, black)])
    )
    dot_gain = rng.uniform(1.3, 5)  # Yule and Nielsen's n
    coverage = rng.random((1500, 4, 1)) ** 1.3 * np.array([0.6, 0.85, 0.9, rng.uniform(0, 0.7)])[:, None]
    patches = paper * np.prod(1 - coverage * (1 - solids ** (1 / dot_gain)), axis=1) ** dot_gain
    errors = np.log(patches @ EYE) - colour
    errors -= 0.8 * errors.mean(axis=1, keepdims=True)  # brightness matters less than hue
    return np.log(patches[np.linalg.norm(errors, axis=1).argmin()])


def toner():
    """Carbon black is neutral, so only the paper's tint and its brightener show."""
    brightener = rng.uniform(0, 0.15) * bump((432, 445), (10, 20)) - rng.random() * bump((370, 395), (12, 22))
    tint = rng.normal(0, 0.15) * np.log(GRID_NM / 550) + rng.normal(0, 0.03) * bump((450, 700), (40, 100))
    return tint + rng.integers(2) * brightener


def inkjet_prints(folder, colours):
    """Log reflectances of the measured patches that come nearest to these colours. Dyes clear up in the infrared."""
    nm, *patches = np.loadtxt(folder / "inkjet.csv", delimiter=",")
    patches = np.log([np.interp(GRID_NM, nm[nm <= 720], patch[nm <= 720]) for patch in patches])
    distances = np.linalg.norm(colours[:, None] - np.log(np.exp(patches) @ EYE), axis=2)
    nearest = distances.argsort(axis=1)[:, :5]
    weights = rng.random(nearest.shape) / (np.take_along_axis(distances, nearest, axis=1) + 0.01)
    mixed = np.einsum("nk,nkb->nb", weights / weights.sum(axis=1, keepdims=True), patches[nearest])
    return mixed * (1 - rng.random((len(mixed), 1)) * np.clip((GRID_NM - 720) / 100, 0, 1))


def in_colour(spectra, colours):
    """Log spectra bent smoothly to these colours, as a printer's profile would have it."""
    bends = np.array([np.interp(GRID_NM, [450, 545, 600], unit) for unit in np.eye(3)[::-1]])
    for _ in range(2):
        spectra = spectra + (colours - np.log(np.exp(spectra) @ EYE)) @ np.linalg.inv(bends @ EYE) @ bends
    return spectra


def components(spectra, kind):
    """(weight, mean, covariance, band error, is skin) for each, without level, which the check ignores."""
    count, weight = KINDS[kind]
    levelled = spectra - spectra[:, : len(VISIBLE_NM)].mean(axis=1, keepdims=True)
    mixture = GaussianMixture(count, reg_covar=1e-5, max_iter=500, random_state=0).fit(levelled)
    unmodelled = INK_ERROR**2 * smooth_covariance(GRID_NM, 16) * kind.endswith("print")
    return [
        (weight * share, mean, covariance + unmodelled, BAND_ERROR, "skin" in kind)
        for share, mean, covariance in zip(
            mixture.weights_, mixture.means_, mixture.covariances_, strict=True
        )
    ]


def other_materials(mean):
    """A screen's narrow primaries, like any other material, are far from skin in no particular direction."""
    return [
        (OTHER_MATERIALS_WEIGHT / 3, mean, size**2 * smooth_covariance(GRID_NM, 20), size**2, False)
        for size in (0.1, 0.25, 0.7)
    ]


def own_skin(folder, skin):
    """How one person's skin may differ from their enrolled capture's: as their own sites do, or rarely as anyone's."""
    contrasts = issa_site_contrasts(folder)
    contrasts = np.hstack(
        [contrasts, contrasts[:, -1:] * np.linspace(1, 0.3, len(GRID_NM) - len(VISIBLE_NM))]
    )
    sites, people = contrasts.T @ contrasts / len(contrasts), 2 * np.cov(skin.T)
    spreads = {0.7: 0.3 * sites + 0.01 * people, 0.27: 1.2 * sites + 0.05 * people, 0.03: people}
    return [
        (weight, np.zeros(len(GRID_NM)), covariance, BAND_ERROR, True)
        for weight, covariance in spreads.items()
    ]


def as_arrays(rows, prefix):
    weights, means, covariances, band_errors, is_skin = map(np.array, zip(*rows, strict=True))
    weights[~is_skin] /= weights[~is_skin].sum()
    variances, axes = np.linalg.eigh(covariances)
    factors = (axes * np.sqrt(np.maximum(variances, 0))[:, None])[..., -RANK:]
    arrays = {"weights": weights, "means": means, "band_errors": band_errors}
    arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
    arrays |= {"factors": factors.astype(np.float16), "is_skin": is_skin}
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def fit(folder, with_inkjet=True):
    """The arrays of the model's file."""
    skin = measured_skin(folder)
    colours = np.log(np.exp(skin) @ EYE) + rng.normal(0, COLOUR_ERROR, (len(skin), 3))
    greys = colours[:, 1:2] + rng.normal(0, COLOUR_ERROR, (len(skin), 3))
    pictures = {
        "colour print": in_colour(np.array([printed(colour) for colour in colours]), colours),
        "grey print": in_colour(np.array([printed(grey) for grey in greys]), greys),
        "toner": np.array([toner() for _ in skin]),
        "faithful print": skin + rng.uniform(0.9, 1.6, (len(skin), 1)) * INK_MARK,
    }
    if with_inkjet:
        pictures["inkjet colour"] = in_colour(inkjet_prints(folder, colours), colours)
        pictures["inkjet grey"] = in_colour(inkjet_prints(folder, greys), greys)
    modelled = modelled_skin()
    anyone = components(skin, "measured skin") + components(modelled, "modelled skin")
    own = own_skin(folder, skin)
    for kind, spectra in pictures.items():
        anyone += components(spectra, kind)
        own += components(spectra - skin, kind)
    # A neutral print differs least from the darkest skin, of which the measurements hold little.
    own += components(pictures["toner"][: len(modelled)] - modelled, "toner")
    anyone, own = anyone + other_materials(skin.mean(axis=0)), own + other_materials(0 * GRID_NM)
    return as_arrays(anyone, "anyone") | as_arrays(own, "own")


if __name__ == "__main__":
    np.savez_compressed(MODEL_FILE, **fit(Path(sys.argv[1])))
