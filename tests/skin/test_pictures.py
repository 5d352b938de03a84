import csv
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
import pytest

import hsface
from hsface import Cube, Gallery, HsfaceError, ReadOptions
from hsface.imaging.colour import linear_bands, render
from hsface.simulation.pictures import as_picture, halogen
from hsface.skin.check import SkinCheck
from hsface.skin.sample import SkinSample

NM = np.arange(400.0, 701, 10)
KINDS = ("print", "grey_print", "screen")
CAMERAS = {
    "31 bands": lambda cube: cube,
    "470-620 nm": lambda cube: cube.take_bands(list(range(7, 23))),
    "8 bands": lambda cube: cube.take_bands([0, 4, 8, 13, 17, 21, 26, 30]),
    "no wavelengths": lambda cube: Cube(cube.data),
}


def enrolled(path, captures, method=None):
    gallery = Gallery(path, method)
    for person, capture in captures.items():
        gallery.enroll(capture, person)
    return gallery


def under_other_lamp(cube):
    """With a deep notch in the cyan, as cheap white LEDs have."""
    return Cube(cube.data * (1 - 0.75 * np.exp(-(((cube.wavelengths - 490) / 22) ** 2))), cube.wavelengths)


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("size", [1, 6])
def test_a_picture_of_an_enrolled_face_is_no_match(camera, size, people, cube, tmp_path):
    take, others = CAMERAS[camera], [person for person in people if person != "s6"]
    gallery = enrolled(
        tmp_path / "gallery", {person: take(cube(person)) for person in ["s6", *others][:size]}
    )
    unchecked = Gallery(gallery.path, settings={"skin_check": False, "spectra": False})
    for cover in ({}, {"mask": True}):
        live = gallery.identify(take(cube("s6", 4, **cover)))
        assert (live.name, live.skin, live.skin_score >= 0) == ("s6", "passed", True)
        for kind in KINDS:
            picture = take(cube("s6", 4, picture=kind, **cover))
            answer = gallery.identify(picture)
            assert (answer.status, answer.skin, answer.skin_score < 0) == ("not_skin", "failed", True), (
                kind,
                cover,
            )
    assert unchecked.identify(take(cube("s6", 4, picture="print"))).name == "s6"


@pytest.mark.parametrize("method", ["hyperfea", "eigenfaces"])
def test_every_method_has_the_check(method, cube, tmp_path):
    gallery = enrolled(tmp_path / "gallery", {"s6": cube("s6")}, method)
    assert [gallery.identify(cube("s6", 4, picture=kind)).skin for kind in (None, *KINDS)] == ["passed"] + [
        "failed"
    ] * 3


def test_what_cannot_be_checked_is_no_match_where_others_can(cube, photo, tmp_path):
    gallery = enrolled(tmp_path / "cubes", {"s6": cube("s6")})
    for probe in (photo("s6", 4), cube("s6", 4).take_bands([10, 15, 20, 25])):
        answer = gallery.identify(probe)
        assert (answer.status, answer.skin, answer.unmet) == ("unknown", "unchecked", "skin_unchecked")
        assert Gallery(gallery.path, settings={"skin_check": False}).identify(probe).name == "s6"


def test_a_picture_is_not_enrolled(people, cube, tmp_path):
    gallery = enrolled(tmp_path / "gallery", {person: cube(person) for person in people[:4]})
    for kind in ("print", "screen"):
        with pytest.raises(HsfaceError, match="is not skin"):
            gallery.enroll(cube("s40", picture=kind), "s40")
    hsface.write(Cube(np.tile(20_000 * halogen(NM), (2, 180, 1)), NM), tmp_path / "white.hdr")
    first = Gallery(tmp_path / "first", options=ReadOptions(white=tmp_path / "white.hdr"))
    for kind, status in (("print", "not_skin"), (None, "added")):
        hsface.write(cube("s40", picture=kind), tmp_path / f"{kind}.hdr")
        assert next(first.enroll_each([(tmp_path / f"{kind}.hdr", "s40")])).status == status


def test_another_lamp_or_camera_is_named_as_the_cause(people, cube, tmp_path):
    gallery = enrolled(tmp_path / "gallery", {person: cube(person) for person in people[:5]})
    answers = [gallery.identify(under_other_lamp(cube(person, 2))) for person in people[:5]]
    assert all(
        answer.status == "not_skin" and "lamp" in answer.problem["figures"]["failed"] for answer in answers
    )
    assert gallery.identify(cube(people[0], 2, picture="print")).problem["figures"]["failed"] in (
        "face",
        "area",
    )

    def by_other_camera(own):
        return Cube(own.data * np.random.default_rng(0).lognormal(0, 0.2, 31), NM)

    assert gallery.identify(by_other_camera(cube("s6", 5))).problem["figures"]["failed"] == "camera"
    gallery.enroll(by_other_camera(cube("s6", 1)), "s6")
    assert gallery.identify(by_other_camera(cube("s6", 4))).name == "s6"
    assert gallery.identify(by_other_camera(cube("s6", 4, picture="print"))).status == "not_skin"


def test_dim_or_glaring_skin_is_still_skin(people, cube, tmp_path):
    gallery = enrolled(tmp_path / "gallery", {person: cube(person) for person in people})
    for person in people:
        bright = cube(person, 3)
        glaring = Cube(np.minimum(bright.data, np.percentile(bright.data[..., -1], 85)), bright.wavelengths)
        assert "failed" not in [
            gallery.identify(probe).skin for probe in (cube(person, 3, noise=2.5), glaring)
        ]


def test_the_real_cube_passes_and_its_pictures_fail(cave, tmp_path, rng):
    gallery = enrolled(tmp_path / "gallery", {"him": cave})
    again = Cube(np.roll(cave.data, (9, -14), (0, 1)) + rng.normal(0, 1500, cave.data.shape), NM)
    assert gallery.identify(again).name == "him"
    grey = Cube(render(linear_bands(cave), NM).mean(axis=2, keepdims=True) ** 2.2 * np.ones(31), NM)
    # As ink renders skin: too bright in the violet, and flat in the far red.
    inky = Cube(
        (cave.data * np.where((NM >= 410) & (NM <= 460), 1.4, 1))[..., np.minimum(np.arange(31), 23)], NM
    )
    screen = as_picture(Cube(cave.data * halogen(NM), NM), "screen")
    assert {gallery.identify(picture).status for picture in (grey, inky, screen)} == {"not_skin"}


@pytest.mark.parametrize("size", [1, 20])
def test_measured_skin_of_every_group_passes(shared, size, rng):
    with (shared / "spectra" / "issa_skin.csv").open() as file:
        rows = [row for row in csv.reader(file) if row[2] == "cheek"]
    # As many of each group, since some are small.
    rows = [
        row for _, own in groupby(sorted(rows, key=itemgetter(1)), itemgetter(1)) for row in islice(own, 200)
    ]
    nm, *cheeks = np.loadtxt(shared / "spectra" / "stanford_cheeks.csv", delimiter=",")
    spectra = [np.array(row[3:], float) for row in rows] + [np.interp(NM, nm, cheek) for cheek in cheeks]
    groups = np.array([row[1] for row in rows] + ["Stanford"] * len(cheeks))
    samples = [SkinSample(tuple(NM), np.log(spectrum), np.full(31, 1e-4)) for spectrum in spectra]
    checks = [SkinCheck(list(rng.choice(samples[: len(rows)], size)), range(size)) for _ in range(50)]
    refused = np.array(
        [checks[index % 50](sample).status != "passed" for index, sample in enumerate(samples)]
    )
    assert len(set(groups)) == 9
    assert max(refused[groups == group].mean() for group in set(groups)) <= 0.015
