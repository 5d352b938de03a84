"""Fits src/hsface/skin/materials.npz: mixtures of log reflectance for skin, and for pictures of it.

    python benchmarks/fit_skin.py SPECTRA      (the folder with issa_skin.csv and nist_skin.csv)

Skin is the International Skin Spectra Archive's (Lu et al. 2025, CC BY 4.0), continued beyond 700 nm by the most
similar of NIST's spectra (doi:10.6028/jres.122.026), with some of our physical model's for what neither holds.
Prints come from randomly drawn inks. No measured ink or display is used, so those can judge the result.
"""

import sys
from pathlib import Path

import numpy as np
from measured_spectra import VISIBLE_NM, issa_faces, nist_skin
from sklearn.mixture import GaussianMixture

from hsface.skin.materials import GRID_NM, MODEL_FILE
from hsface.skin.model import skin_reflectance
from hsface.skin.spectra import smooth_covariance

RANK = 28
COMPONENTS = {"measured skin": 6, "modelled skin": 2, "colour print": 6, "grey print": 2, "faithful print": 2}
WEIGHTS = {
    "measured skin": 0.95,
    "modelled skin": 0.05,
    "colour print": 0.5,
    "faithful print": 0.1,
    "grey print": 0.3,
    "anything": 0.1,
}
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
            melanin=0.03 * 20 ** draws[0],
            blood=0.008 * 8 ** draws[1],
            oxygen=0.4 + 0.6 * draws[2],
            water=0.5 + 0.3 * draws[3],
            scattering=1 + 2 * draws[4],
            sheen=0.02 + 0.08 * draws[5],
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


def components(spectra, count):
    """Without level, which the check ignores."""
    mixture = GaussianMixture(count, reg_covar=2e-5, random_state=0).fit(
        spectra - spectra[:, :31].mean(axis=1, keepdims=True)
    )
    return list(zip(mixture.weights_, mixture.means_, mixture.covariances_, strict=True))


def main(folder):
    skin = measured_skin(folder)
    colours = np.log(np.exp(skin[rng.integers(len(skin), size=3000)]) @ EYE)
    samples = {
        "measured skin": skin,
        "modelled skin": modelled_skin(),
        "colour print": np.array([printed(colour + rng.normal(0, 0.05, 3)) for colour in colours]),
        "grey print": np.array([printed(colour[1] + rng.normal(0, 0.03, 3)) for colour in colours[:1000]]),
        "faithful print": skin + rng.uniform(0.9, 1.6, (len(skin), 1)) * INK_MARK,
    }
    fitted = {kind: components(spectra, COMPONENTS[kind]) for kind, spectra in samples.items()}
    # A screen's narrow primaries, like any other material, are far from skin in no particular direction.
    fitted["anything"] = [
        (0.5, skin.mean(axis=0), size**2 * smooth_covariance(GRID_NM, 14)) for size in (0.15, 0.6)
    ]
    rows = [
        (WEIGHTS[kind] * weight, *rest, "skin" in kind) for kind in fitted for weight, *rest in fitted[kind]
    ]
    weights, means, covariances, is_skin = map(np.array, zip(*rows, strict=True))
    variances, axes = np.linalg.eigh(covariances)
    factors = (axes * np.sqrt(np.maximum(variances, 0))[:, None])[..., -RANK:]
    np.savez_compressed(
        MODEL_FILE, weights=weights, means=means.astype("f4"), factors=factors.astype("f4"), is_skin=is_skin
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
