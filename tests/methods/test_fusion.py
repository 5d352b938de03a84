import shutil

import numpy as np
import pytest

import hsface
from hsface import Cube, Gallery


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, people, cube):
    gallery = Gallery(tmp_path_factory.mktemp("fusion") / "gallery")
    for person in people[1:]:
        gallery.enroll([cube(person, 1), cube(person, 2)], person)
    return gallery


def printed(cube):
    """As ink renders skin: too bright in the violet, and flat in the far red."""
    data = cube.data * np.where((cube.wavelengths >= 410) & (cube.wavelengths <= 460), 1.4, 1)
    data[..., cube.wavelengths > 630] = data[..., cube.wavelengths == 630]
    return Cube(data, cube.wavelengths)


@pytest.mark.parametrize(
    ("cover", "least", "visible"),
    [
        ({}, 12, (0.9, 1)),
        ({"mask": True}, 11, (0.3, 0.55)),
        ({"mask": True, "glasses": True}, 10, (0.2, 0.45)),
    ],
    ids=["open", "mask", "forehead"],
)
def test_covered_faces_are_known_and_the_stranger_is_not(gallery, people, cube, cover, least, visible):
    answers = {person: gallery.identify(cube(person, 3, **cover)) for person in people}
    assert answers.pop(people[0]).status == "unknown"
    assert sum(a.candidates[0].name == person for person, a in answers.items() if a.candidates) >= least
    assert all(answer.name in (person, None) for person, answer in answers.items())
    assert (
        visible[0] <= np.median([a.details["visible"] for a in answers.values() if a.details]) <= visible[1]
    )


def test_real_photographs(samples):
    summary = hsface.evaluate(samples, protocol=hsface.Protocol("first", train=2)).summary
    assert summary["rank1"] >= 0.97
    assert summary["match_rate"] >= 0.8
    assert summary["wrong_match_rate"] == 0


def test_a_covered_enrolment_is_left_out_too(people, cube):
    method = hsface.Fusion().fit([cube(person, 1, mask=True) for person in people], people)
    assert method.score([cube(person, 1, seed=0, noise=1.2) for person in people], people) == 1


def test_a_probe_with_other_bands_on_its_side(gallery, cube):
    wide = cube("s6", 1, "visible+nir").take_bands(list(range(2, 61)))
    assert gallery.identify(Cube(np.rot90(wide.data), wide.wavelengths)).name == "s6"


def test_a_print_is_not_skin(gallery, cube):
    assert gallery.identify(printed(cube("s6", 1))).status == "not_skin"
    assert Gallery(gallery.path, settings={"skin_check": False}).identify(printed(cube("s6", 1))).name == "s6"


def test_dim_or_glaring_skin_is_still_skin(gallery, people, cube):
    for person in people[1:]:
        bright = cube(person, 3)
        glaring = Cube(np.minimum(bright.data, np.percentile(bright.data[..., -1], 85)), bright.wavelengths)
        assert "not_skin" not in [
            gallery.identify(probe).status for probe in (cube(person, 3, noise=2.5), glaring)
        ]


@pytest.mark.parametrize("alone", [True, False])
def test_the_real_cube_is_known_again_but_not_its_print(gallery, cave, alone, tmp_path, rng):
    if not alone:
        shutil.copy(gallery.path, tmp_path / "gallery")
        assert gallery.identify(cave).status == "unknown"
    with_him = Gallery(tmp_path / "gallery")
    with_him.enroll(cave, "him")
    again = Cube(
        np.roll(cave.data, (9, -14), (0, 1)) + rng.normal(0, 1500, cave.data.shape), cave.wavelengths
    )
    assert with_him.identify(again).name == "him"
    assert with_him.identify(printed(cave)).status == "not_skin"
