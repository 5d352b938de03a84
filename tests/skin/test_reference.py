"""Where the skin check's reference comes from, and what happens without one."""

import subprocess
import sys

import numpy as np
import pytest

import hsface
from hsface import Cube, Gallery, HsfaceError, ReadOptions
from hsface.acquisition.acquire import acquire
from hsface.simulation.pictures import as_picture, halogen
from hsface.skin.camera import CameraSkin
from hsface.skin.check import SkinCheck
from hsface.skin.vetting import judge_without_reference

NM = np.arange(400.0, 701, 10)


@pytest.fixture
def badges(photo, tmp_path):
    gallery = Gallery(tmp_path / "badges")
    gallery.enroll(photo("s6"), "s6")
    return gallery


def test_without_a_reference_no_cube_matches(badges, cube, photo):
    for picture in (None, "print", "screen"):
        answer = badges.verify("s6", cube("s6", 4, picture=picture))
        assert (answer.status, answer.unmet, answer.reason.code) == (
            "unknown",
            "skin_unchecked",
            "no_skin_reference",
        )
    assert [
        badges.identify(one).name for one in (photo("s6", 4), cube("s6", 4).take_bands([5, 12, 19, 26]))
    ] == ["s6"] * 2
    assert Gallery(badges.path, settings={"skin_check": False}).identify(cube("s6", 4)).name == "s6"


def test_removing_the_last_cube_lets_no_picture_in(badges, cube):
    badges.enroll(cube("s5"), "s5")
    assert badges.identify(cube("s6", 4)).name == "s6"
    badges.remove("s5")
    assert badges.identify(cube("s6", 4, picture="print")).unmet == "skin_unchecked"


def test_a_white_reference_is_enough(badges, cube, tmp_path):
    hsface.write(Cube(np.tile(20_000 * halogen(NM), (2, 180, 1)), NM), tmp_path / "white.hdr")
    gallery = Gallery(badges.path, options=ReadOptions(white=tmp_path / "white.hdr"))
    for picture, status in ((None, "match"), ("print", "not_skin"), ("screen", "not_skin")):
        hsface.write(cube("s6", 4, picture=picture), tmp_path / f"{picture}.hdr")
        assert gallery.identify(tmp_path / f"{picture}.hdr").status == status


def test_a_screen_does_not_vouch_for_itself(cube, tmp_path):
    gallery = Gallery(tmp_path / "gallery", settings={"skin_check": True})
    with pytest.raises(HsfaceError, match="looks like a screen"):
        gallery.enroll(cube("s6", picture="screen"), "s6")
    # As in a gallery from before that was checked.
    Gallery(gallery.path, settings={"skin_check": False}).enroll(cube("s6", picture="screen"), "s6")
    assert gallery.identify(cube("s6", 4, picture="screen")).unmet == "skin_unchecked"
    assert [finding.kind for finding in gallery.check()] == ["not_skin"]
    gallery.enroll(cube("s6"), "s6")
    assert [gallery.identify(cube("s6", 4, picture=kind)).status for kind in (None, "screen")] == [
        "match",
        "not_skin",
    ]


@pytest.mark.parametrize("picture", [None, "print", "grey_print", "screen"])
def test_only_a_live_face_may_come_first(picture, people, cube):
    refused = [
        judge_without_reference(acquire(cube(person, picture=picture)).skin).is_not_skin for person in people
    ]
    assert sum(refused) >= len(people) - 1 if picture else not any(refused)


def test_the_real_cube_may_come_first_under_any_measured_lamp(cave, shared):
    table = np.genfromtxt(shared / "spectra" / "lamps.csv", delimiter=",", names=True)
    small = cave.data[::2, ::2]
    for lamp in np.column_stack([table[f"{nm:.0f}"] for nm in NM]):
        assert not judge_without_reference(acquire(Cube(small * lamp, NM)).skin).is_not_skin
    assert judge_without_reference(
        acquire(as_picture(Cube(small * halogen(NM), NM), "screen")).skin
    ).is_not_skin


def test_a_cameras_reference_needs_nobody_enrolled_and_holds_no_picture(people, cube):
    def skin(person, number=1, picture=None):
        return acquire(cube(person, number, picture=picture)).skin

    live = [(skin(person), person) for person in people[:3]]
    pictures = [(skin("s6", 4, kind), kind) for kind in ("print", "screen")]
    camera_skin = CameraSkin.of([*pictures, *live])
    shapes = [sample.values - np.median(sample.values) for sample, _ in live]
    np.testing.assert_allclose(camera_skin.values, np.mean(shapes, axis=0), atol=1e-5)

    check = SkinCheck([None], ["s6"], camera_skin=camera_skin)
    probes = [skin("s6", 4), *(sample for sample, _ in pictures)]
    assert [check(one, "s6", would_match=True).status for one in probes] == ["passed", "failed", "failed"]
    with pytest.raises(HsfaceError, match="2 of the 3 live captures look like prints or screens"):
        CameraSkin.of([pictures[1], (skin("s5", 1, "screen"), "s5"), live[0]])


def test_no_measured_display_is_taken_for_another_lamp(shared, tmp_path):
    """An LCD that tubes light from behind comes nearest to that, and a capture under another lamp is enrolled."""
    options = ("--seed", "2", "--people", "10", "--room", "--parts", "gallery,screen")
    subprocess.run(
        [sys.executable, shared.parent / "tools" / "make_cubes.py", "orl", tmp_path, *options], check=True
    )
    live, screens = (sorted(tmp_path.glob(f"{part}/*/*.hdr")) for part in ("gallery", "screen"))
    check = SkinCheck([acquire(hsface.read(path)).skin for path in live], [path.parent.name for path in live])
    assert [check(acquire(hsface.read(path)).skin).is_not_skin for path in screens] == [True] * 24
