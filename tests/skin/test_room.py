"""Live faces under what a room and a camera add, pictures that are worn, and pictures among the enrolled."""

import csv

import numpy as np
import pytest

import hsface
from hsface import Cube, Gallery, HsfaceError
from hsface.acquisition.acquire import acquire
from hsface.face.landmarks import eye_centres
from hsface.simulation.pictures import as_picture, halogen
from hsface.simulation.simulator import Simulator
from hsface.skin.calibration import calibrate_skin
from hsface.skin.check import SkinCheck
from hsface.skin.contrasts import shading_ratio, worst_area
from hsface.skin.reference import Reference
from hsface.skin.sample import AREAS, SkinSample
from hsface.skin.spectra import Spectra

NM = np.arange(400.0, 701, 10)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, people, cube):
    gallery = Gallery(tmp_path_factory.mktemp("room") / "gallery")
    for person in people[:8]:
        gallery.enroll(cube(person), person)
    return gallery


def with_gains(cube, rng, size=0.028):
    return Cube(cube.data * rng.lognormal(0, size, cube.n_bands), cube.wavelengths)


def eyes_of(cube):
    return eye_centres(acquire(cube).face.landmarks)[:, :2].mean(axis=0)


def test_the_real_cube_passes_with_a_cameras_gains(cave, rng, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enroll(cave, "him")
    small = Cube(cave.data[::2, ::2], NM)
    assert [gallery.identify(with_gains(small, rng)).skin for _ in range(6)] == ["passed"] * 6


def test_measured_lamps_may_add_their_light(gallery, people, cube, shared, rng):
    with (shared / "spectra" / "lamps.csv").open() as file:
        table = np.genfromtxt(file, delimiter=",", names=True, dtype=None, encoding="utf-8")
    for person, row in zip(people, table, strict=False):
        lamp = np.array([row[f"{nm:.0f}"] for nm in NM])
        light = 0.9 + 0.1 * (lamp / lamp.mean()) / (halogen(NM) / halogen(NM).mean())
        for picture, skin in ((None, "passed"), ("print", "failed")):
            lit = with_gains(Cube(cube(person, 3, picture=picture).data * light, NM), rng, 0.02)
            assert gallery.identify(lit).skin == skin, (person, picture)


@pytest.mark.parametrize("mask", [False, True])
def test_printed_eyes_on_a_live_face_are_no_match(mask, people, cube, onnx_file, tmp_path):
    gallery, wearer = (
        Gallery(tmp_path / "gallery", settings={"embedder": onnx_file}),
        cube("s40", mask=mask, motion=0),
    )
    (x, y), (rows, cols) = eyes_of(wearer), np.indices((220, 180))
    piece = ((abs(cols - x) < 48) & (abs(rows - y) < 18)) | (
        (abs(cols - x) < 22) & (rows - y > 0) & (rows - y < 60) & (not mask)
    )
    for person in people[:6]:
        gallery.enroll(cube(person), person)
    unchecked, fooled = (
        Gallery(tmp_path / "blind", "network", settings={"embedder": onnx_file, "skin_check": False}),
        0,
    )
    for person in people[:6]:
        unchecked.enroll(cube(person), person)
    for person in people[:6]:
        shown = cube(person, 2, motion=0)
        shift = np.round(eyes_of(wearer) - eyes_of(shown)).astype(int)
        printed = np.roll(as_picture(shown, "print").data, shift, (1, 0))
        printed *= np.median(wearer.data[piece]) / np.median(printed[piece])
        worn = Cube(np.where(piece[..., None], printed, wearer.data), NM)
        assert gallery.identify(worn).name is None, person
        fooled += [one.name for one in unchecked.identify(worn).candidates[:1]] == [person]
    assert fooled >= 4


def test_a_print_fails_at_900_to_1700_nm(photo, people, tmp_path):
    camera, gallery = Simulator(np.linspace(900, 1700, 30)), Gallery(tmp_path / "gallery")
    for person in people[:3]:
        gallery.enroll(camera(photo(person), person), person)
    for person in people[:3]:
        live = camera(photo(person, 2), person)
        paper = Cube(
            live.data[..., :4].mean(axis=2, keepdims=True) * halogen(live.wavelengths), live.wavelengths
        )
        assert [gallery.identify(probe).skin for probe in (live, paper)] == ["passed", "failed"]


@pytest.mark.parametrize("kind", ["print", "grey_print", "screen"])
def test_a_picture_that_came_first_spoils_nothing(kind, people, cube, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enroll(cube("s40", picture=kind), "s40", force=True)
    for person in people[:2]:
        assert gallery.enroll(cube(person), person) == 1
    assert [gallery.identify(cube(person, 2)).skin for person in people[:2]] == ["passed"] * 2
    assert gallery.identify(cube("s40", 2, picture=kind)).status == "not_skin"
    assert [(finding.kind, finding.person) for finding in gallery.check()] == [("not_skin", "s40")]


def test_gloss_and_shade_are_skin_at_every_lightness(shared):
    """A forehead that mirrors 8 % of the light, against the same person's cheek in half of it."""
    with (shared / "spectra" / "issa_skin.csv").open() as file:
        cheeks = np.array([row[3:] for row in csv.reader(file) if row[2] == "cheek"], float)

    def log_ratio(skin):
        areas = Spectra(*np.full((2, len(AREAS), 31), np.nan))
        areas.values[:2], areas.variances[:2] = np.log([skin + 0.08, skin / 2]), 0.005**2
        sample = SkinSample(tuple(NM), np.log(skin), np.full(31, 1e-5), areas=areas)
        return worst_area(sample, Reference.of_reflectance(tuple(NM))).log_ratio

    darkest = [log_ratio(skin) for skin in cheeks[cheeks.mean(axis=1).argsort()[:60:2]]]
    assert min(darkest) > 2
    assert np.median(darkest) > 0.65 * np.median([log_ratio(skin) for skin in cheeks[::250]])


def test_six_bands_still_let_most_live_faces_in(people, cube, tmp_path):
    gallery, bands = Gallery(tmp_path / "gallery"), [2, 7, 12, 17, 22, 27]
    for person in people:
        gallery.enroll(cube(person).take_bands(bands), person)
    check = SkinCheck(gallery.skin_samples(), people)
    verdicts = [
        check(acquire(cube(person, 2).take_bands(bands)).skin, person, would_match=True) for person in people
    ]
    assert sum(verdict.status == "passed" for verdict in verdicts) >= 8


@pytest.mark.parametrize("bands", [[0, 4, 8, 13, 17, 21, 26, 30], list(range(31))], ids=["8", "31"])
def test_a_deep_shadow_is_skin_and_a_faint_print_is_ink(bands, shared):
    """Shadows that are mostly hair, and the measured patches that come nearest to skin and to a faint shadow."""
    with (shared / "spectra" / "issa_skin.csv").open() as file:
        skins = np.array([row[3:] for row in csv.reader(file) if row[2] == "cheek"], float)[::100]
    nm, *patches = np.loadtxt(shared / "spectra" / "inkjet.csv", delimiter=",")
    patches = np.array(patches)[:, np.isin(nm, NM)]
    hair = np.loadtxt(shared / "spectra" / "hair.csv", delimiter=",", skiprows=1)[0]
    eye = np.exp(-0.5 * ((NM[:, None] - [590, 545, 450]) / 35) ** 2)

    def printed(spectrum):
        distances = np.linalg.norm(np.log(patches @ eye) - np.log(spectrum @ eye), axis=1)
        return patches[distances.argsort()[:4]].mean(axis=0)

    def log_ratio(dark, light):
        shading = Spectra(np.log([dark / light] * 2), np.full((2, 31), 0.005**2))
        sample = SkinSample(tuple(NM), np.log(light), np.full(31, 1e-5), shading=shading).take_bands(bands)
        return shading_ratio(sample, Reference({0: [sample]}))

    deep = [log_ratio(0.05 * (skin + 3 * hair * skin.mean() / hair.mean()), skin) for skin in skins]
    faint = [log_ratio(printed(0.65 * skin), printed(skin)) for skin in skins]
    assert min(deep) > 1 > np.percentile(faint, 75)


def test_weak_bands_are_named_at_enrolment(cube, tmp_path):
    for bands, expected in (([0, 4, 8, 13, 17, 21, 26, 30], True), (list(range(31)), False)):
        (result,) = Gallery(tmp_path / str(expected)).enroll_each([(cube().take_bands(bands), "s5")])
        assert ("weak_bands" in [warning.code for warning in result.warnings]) == expected


@pytest.mark.parametrize(
    ("live", "attacks", "offset"),
    [
        ([4] * 20, [-9] * 20, 0),
        ([-2, *[4] * 19], [-9] * 20, -2.5),
        ([-2, *[4] * 19], [], -1),
        ([-2, *[4] * 19], [-1.5] * 20, -1),
        ([1] * 20, [2, *[-9] * 3], 2.5),
    ],
    ids=["no error", "room to fall", "no pictures", "pictures are near", "pictures pass"],
)
def test_the_threshold_moves_least_and_keeps_pictures_out(live, attacks, offset):
    assert calibrate_skin(live, attacks).offset == offset


def test_calibrating_on_a_labs_own_captures(gallery, people, cube, cli, tmp_path):
    gallery.backup(path := tmp_path / "gallery")
    for index in range(21):
        hsface.write(
            cube(people[index % 7], 2 + index // 7), tmp_path / "live" / people[index % 7] / f"{index}.hdr"
        )
    # Live faces stand in for pictures that pass, which the threshold must then refuse.
    hsface.write(cube(people[7], 2), tmp_path / "attacks" / "1.hdr")
    with pytest.raises(HsfaceError, match="3 live captures are too few"):
        Gallery(path).calibrate_skin(tmp_path / "live" / people[0])
    ran = cli("calibrate", path, "--live", tmp_path / "live", "--attacks", tmp_path / "attacks", "--json")
    (found,) = ran.records
    assert (found["live"], found["refused_before"], found["passed_before"], found["passed_after"]) == (
        21,
        0,
        1,
        0,
    )
    assert "too few" in ran.err
    assert Gallery(path).identify(cube(people[7], 2)).status == "not_skin"
    cli("calibrate", path, "--reset")
    assert Gallery(path).identify(cube(people[7], 2)).name == people[7]


def test_a_probe_scores_the_same_whichever_galleries_it_met_before(cube):
    def score(bands, probe):
        check = SkinCheck([acquire(cube("s6").take_bands(bands)).skin], ["s6"])
        return worst_area(probe, check.reference_for(probe.camera))

    probe, some, every = acquire(cube("s6", 3)).skin, list(range(8, 24)), list(range(31))
    assert score(every, probe) != score(some, probe) == score(some, acquire(cube("s6", 3)).skin)
