"""The spectra as a cue to who somebody is, on measured skin under measured lamps."""

import csv

import numpy as np
import pytest

from hsface.matching.contract import stack
from hsface.methods.fusion.spectra import SpectraCue, spectra_arrays
from hsface.simulation.pictures import halogen
from hsface.skin.spectra import Spectra

NM = np.arange(400.0, 701, 10)
N_PEOPLE = 60


@pytest.fixture(scope="module")
def foreheads(shared):
    """From the darkest to the lightest."""
    with (shared / "spectra" / "issa_skin.csv").open() as file:
        spectra = np.array([row[3:] for row in csv.reader(file) if row[2] == "forehead"], float)
    return spectra[spectra.mean(axis=1).argsort()]


@pytest.fixture(scope="module")
def lamps(shared):
    """Each against the room's halogen lamp."""
    table = np.genfromtxt(shared / "spectra" / "lamps.csv", delimiter=",", names=True)
    lamps = np.column_stack([table[f"{nm:.0f}"] for nm in NM])
    return lamps / lamps.mean(axis=1, keepdims=True) / (halogen(NM) / halogen(NM).mean())


def template(spectrum, scene=None):
    zones = Spectra(*np.full((2, 4, len(NM)), np.nan))
    zones.values[[0, 3]], zones.variances[[0, 3]] = np.log(spectrum), 0.005**2
    beside = None if scene is None else Spectra(np.log([scene]), np.full((1, len(NM)), 0.005**2))
    return spectra_arrays(zones, beside, NM)


def log_ratios(enrolled, probes):
    """A capture is a spectrum, or two rows: the skin's and that of the scene beside it."""
    cue = SpectraCue(stack("fusion", [template(*np.atleast_2d(capture)) for capture in enrolled]))
    return np.array([cue.log_ratios(template(*np.atleast_2d(capture)))[0] for capture in probes])


def in_a_room(spectra, lamps, rng):
    """Each person's rows under one light, and with one set of gains."""
    shape = len(spectra), len(NM)
    stray = rng.uniform(0, 0.2, (len(spectra), 1)) * (rng.choice(lamps, len(spectra)) - 1)
    light = (1 + stray) * rng.lognormal(0, 0.02, shape) * rng.uniform(0.5, 2, (len(spectra), 1))
    return spectra * (light if spectra.ndim == 2 else light[:, None])


@pytest.mark.parametrize(
    ("tones", "least_ahead"),
    [(np.s_[:], 0.8), (np.s_[:200], 0.75), (np.s_[1000:1200], 0.7)],
    ids=["all", "dark", "one"],
)
def test_it_tells_people_apart_in_a_room_and_does_not_overstate(tones, least_ahead, foreheads, lamps, rng):
    skins = rng.choice(foreheads[tones], N_PEOPLE, replace=False)
    ratios = log_ratios(in_a_room(skins, lamps, rng), in_a_room(skins, lamps, rng))
    genuine, impostors = ratios.diagonal(), ratios[~np.eye(N_PEOPLE, dtype=bool)]
    assert np.mean(genuine[:, None] > impostors) > least_ahead
    assert np.median(genuine) > 0.5
    # A true likelihood ratio has a mean of one among impostors, which its weight in the score relies on.
    assert np.exp(impostors).mean() < 2


def test_the_backdrop_cancels_the_room_and_does_not_mislead(foreheads, lamps, shared, rng):
    skins = rng.choice(foreheads, N_PEOPLE, replace=False)
    cloths = np.loadtxt(shared / "spectra" / "fabric.csv", delimiter=",", skiprows=1)

    def outcome(scenes):
        def captures():
            beside = scenes()
            return in_a_room(skins if beside is None else np.stack([skins, beside], axis=1), lamps, rng)

        ratios = log_ratios(captures(), captures())
        return np.mean(ratios.argmax(axis=1) == range(N_PEOPLE)), np.exp(
            ratios[~np.eye(N_PEOPLE, dtype=bool)]
        ).mean()

    alone, _ = outcome(lambda: None)
    wall, changing, flare = map(
        outcome, (lambda: cloths[[0] * N_PEOPLE], lambda: rng.choice(cloths, N_PEOPLE), lambda: skins / 100)
    )
    assert wall[0] > alone + 0.2
    assert min(changing[0], flare[0]) > alone - 0.15
    assert max(wall[1], changing[1], flare[1]) < 2


def test_another_lamp_is_not_taken_for_another_person(foreheads):
    skins, notch = foreheads[::100], 1 - 0.7 * np.exp(-(((NM - 480) / 30) ** 2))
    assert np.median(log_ratios(skins, skins * notch).diagonal()) > -0.5


def test_it_can_neither_veto_a_face_nor_outweigh_it(foreheads, rng):
    skins = foreheads[::200]
    ratios = log_ratios(skins, [*skins, *(skins * rng.lognormal(0, 0.5, skins.shape)), *(skins * NM**4)])
    assert -1.5 < ratios.min() < -1
    assert 1 < ratios.max() < 3.6
