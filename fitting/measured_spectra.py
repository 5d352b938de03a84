"""The measured spectra that the skin check is fitted and judged on. docs/skin.md credits them."""

import csv
from collections import defaultdict
from itertools import combinations

import numpy as np

VISIBLE_NM = np.arange(400.0, 701, 10)
FACE_SITES = ("forehead", "cheek", "chin")


def issa_faces(folder):
    """Each person's group, and the geometric mean of their facial sites at 400-700 nm."""
    sites = _issa_sites(folder)
    return np.array([group for group, _ in sites]), np.exp([np.mean(own, axis=0) for own in sites.values()])


def issa_site_contrasts(folder):
    """The log ratios between each two facial sites of one person."""
    return np.array([a - b for own in _issa_sites(folder).values() for a, b in combinations(own, 2)])


def _issa_sites(folder):
    sites = defaultdict(list)
    with (folder / "issa_skin.csv").open(newline="") as file:
        for person, group, site, *values in list(csv.reader(file))[1:]:
            if site in FACE_SITES:
                sites[group, person].append(np.log(np.array(values, float)))
    return sites


def nist_skin(folder, nm):
    table = np.genfromtxt(folder / "nist_skin.csv", delimiter=",", skip_header=8)
    table = table[np.isfinite(table[:, 0])]
    return np.array([np.interp(nm, table[:, 0], average) for average in table[:, 4:401:4].T])


def stanford_cheeks(folder, nm):
    wavelengths, *spectra = np.loadtxt(folder / "stanford_cheeks.csv", delimiter=",")
    return np.array([np.interp(nm, wavelengths, spectrum) for spectrum in spectra])


def usgs_materials(folder, nm):
    """Papers, fabrics and plastics."""
    wavelengths, *spectra = np.genfromtxt(folder / "usgs_materials.csv", delimiter=",")[:, 1:]
    known = np.isfinite(spectra) & (np.array(spectra) > 0)
    return np.array(
        [np.interp(nm, wavelengths[own], one[own]) for one, own in zip(spectra, known, strict=True)]
    )
