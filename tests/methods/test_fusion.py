from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

import hsface
from hsface import Cube, Gallery
from hsface.acquisition.acquire import acquire
from hsface.face import regions
from hsface.imaging.geometry import thin_plate_weights
from hsface.simulation.pictures import as_picture, halogen


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, people, cube):
    gallery = Gallery(tmp_path_factory.mktemp("fusion") / "gallery")
    for person in people[1:]:
        gallery.enroll([cube(person, 1), cube(person, 2)], person)
    return gallery


@pytest.mark.parametrize(
    ("cover", "least", "least_named", "visible"),
    [
        ({}, 12, 9, (0.9, 1)),
        ({"mask": True}, 11, 8, (0.3, 0.55)),
        ({"mask": True, "glasses": True}, 10, 6, (0.2, 0.45)),
    ],
    ids=["open", "mask", "forehead"],
)
def test_covered_faces_are_known_and_the_stranger_is_not(
    gallery, people, cube, cover, least, least_named, visible
):
    answers = {person: gallery.identify(cube(person, 3, **cover)) for person in people}
    assert answers.pop(people[0]).status == "unknown"
    assert sum(a.candidates[0].name == person for person, a in answers.items() if a.candidates) >= least
    assert sum(answer.name == person for person, answer in answers.items()) >= least_named
    assert all(answer.name in (person, None) for person, answer in answers.items())
    assert (
        visible[0] <= np.median([a.details["visible"] for a in answers.values() if a.details]) <= visible[1]
    )


def test_real_photographs(samples):
    summary = hsface.evaluate(samples, protocol=hsface.Protocol("first", train=2)).summary
    assert summary["rank1"] >= 0.97
    # Without a network the threshold is set by look-alikes in one studio, which costs a fifth of these matches.
    assert summary["match_rate"] >= 0.75
    assert summary["wrong_match_rate"] == 0


def test_a_covered_enrolment_is_left_out_too(people, cube):
    """A mask that counted would raise the score between two masked strangers."""

    def scores(probe_cover, **settings):
        method = hsface.Fusion(spectra=False, skin_check=False, **settings)
        method.fit([cube(person, 1, mask=True) for person in people], people)
        return method.decision_function([cube(person, 3, **probe_cover) for person in people])

    own = np.eye(len(people), dtype=bool)
    assert scores({"mask": True})[~own].mean() < scores({"mask": True}, cover=False)[~own].mean() - 0.5


def test_no_cue_sees_what_a_cover_shows_in_a_cube(cube, onnx_file):
    """The cover may be a print of someone else's face."""
    acquired, method = acquire(cube("s6", 3, mask=True)), hsface.Fusion(embedder=onnx_file)
    aligned = acquired.aligned
    covered = np.append(~aligned.visible, False)[aligned.labels]
    # Moving the covered pixels among themselves keeps their colour, and changes all that they show.
    lower = (covered & (aligned.labels >= regions.SUBSETS["upper"])).astype(np.uint8)
    lower = cv2.morphologyEx(lower, cv2.MORPH_CLOSE, np.ones((7, 7)))
    rows, cols = np.nonzero(cv2.erode(lower, np.ones((11, 11))))  # the blank has a soft edge
    grey, bands = aligned.chip.grey.copy(), aligned.chip.bands.copy()
    grey[rows, cols], bands[:, rows, cols] = grey[rows[::-1], cols[::-1]], bands[:, rows[::-1], cols[::-1]]
    changed = replace(aligned, chip=replace(aligned.chip, bands=bands, grey=grey))
    before, after = (method.extract_face(replace(acquired, aligned=one)) for one in (aligned, changed))
    assert len(rows) > 1500
    np.testing.assert_allclose(after["embeddings"], before["embeddings"], atol=4e-3)
    assert np.abs(after["views"].astype(int) - before["views"]).mean() < 0.3


def test_the_skin_beside_a_cover_is_seen_and_a_print_there_is_not(cube):
    live, masked = (cube("s6", 3, motion=0, mask=mask) for mask in (False, True))
    # The mask is pulled down to the mouth. Above it lies the face, or a print of the face.
    rows = np.arange(220)[:, None, None]
    eyes, mouth = acquire(live).face.landmarks[[6, 0], 1]
    cheeks = (rows > eyes + 10) & (rows < mouth)
    printed = as_picture(live, "print").data
    printed *= np.median(live.data[90:140, 60:120]) / np.median(printed[90:140, 60:120])

    def share_seen(above_mask):
        face = acquire(Cube(np.where(cheeks, above_mask, masked.data), live.wavelengths)).aligned
        face = replace(face, blanked=regions.LOWER_FACE)
        speckles = np.random.default_rng(0).random(face.chip.grey.shape, np.float32)
        kept = np.abs(face.shown(speckles) - speckles) < 0.01
        return [
            kept[np.append(regions.named(part), False)[face.labels]].mean()
            for part in ("inner_cheek", "chin")
        ]

    (skin, cloth), (ink, _) = share_seen(live.data), share_seen(printed)
    assert skin > 0.8
    assert max(cloth, ink) < 0.1


def test_the_bridge_of_dark_glasses_is_not_taken_for_a_picture(gallery, cube):
    scene = cube("s6", 3, glasses=True, motion=0)
    x, y = acquire(scene).face.landmarks[168, :2].astype(int)
    data = scene.data.copy()
    data[y - 12 : y + 8, x - 12 : x + 12] = data[y - 12 : y + 8, x - 32 : x - 8].min(axis=(0, 1)) + 300
    answer = gallery.identify(Cube(data, scene.wavelengths))
    assert (answer.skin, "glabella" in answer.details["covered"]) == ("passed", True)


def test_each_cue_runs_alone(gallery, cube, photo):
    def answer(capture, **settings):
        return Gallery(gallery.path, settings=settings).identify(capture)

    for off, on in (("texture", "spectra"), ("spectra", "texture")):
        alone = answer(cube("s6", 3), **{off: False})
        assert (alone.details["compared"], list(alone.cues)) == ([on], [on])
        assert "s6" in [candidate.name for candidate in alone.candidates[:3]]
    assert "no skin spectra" in answer(photo("s6", 3), texture=False).error
    with pytest.raises(hsface.HsfaceError, match="nothing to compare"):
        answer(cube("s6", 3), texture=False, spectra=False)


def test_a_probe_with_other_bands_on_its_side(gallery, cube):
    wide = cube("s6", 4, "visible+nir").take_bands(list(range(2, 61)))
    answer = gallery.identify(Cube(np.rot90(wide.data), wide.wavelengths))
    assert (answer.name, answer.details["compared"]) == ("s6", ["texture", "spectra"])


def test_the_real_cube_is_a_stranger_with_real_skin(gallery, cave):
    assert gallery.identify(Cube(cave.data * halogen(cave.wavelengths), cave.wavelengths)).status == "unknown"


def test_one_gallery_holds_several_cameras_and_compares_what_they_share(cube, photo, tmp_path):
    gallery = Gallery(tmp_path / "gallery", settings={"skin_check": False})
    gallery.enroll(photo("s5"), "s5")
    gallery.enroll(cube("s6"), "s6")
    gallery.enroll(cube("s12", 1, "nir"), "s12")
    red = cube("s6", 4, "visible+nir").take_bands(list(range(22, 60)))
    probes = [cube("s5", 2), cube("s6", 4, "nir"), red, cube("s12", 2, "nir"), photo("s12", 2)]
    answers = list(gallery.identify_each(probes))
    # Texture alone, from one infrared cube to a photograph, is enough to rank but may not be enough to match.
    assert [answer.status for answer in answers[:4]] == ["match"] * 4
    assert [(a.candidates[0].name, a.details["shared_bands"]) for a in answers] == [
        ("s5", 0),
        ("s6", 0),
        ("s6", 9),
        ("s12", 31),
        ("s12", 0),
    ]
    assert {gallery.identify(probe).status for probe in (cube("s10", 1, "nir"), photo("s16"))} == {"unknown"}


def test_the_frontal_warp_is_scipys_thin_plate_spline(rng):
    anchors, points, values = rng.random((20, 2)), rng.random((50, 2)), rng.random(20)
    expected = RBFInterpolator(anchors, values, smoothing=0.3)(points)
    np.testing.assert_allclose(thin_plate_weights(anchors, points, 0.3) @ values, expected)


def test_a_shortlist_for_the_spectra_changes_no_answer(gallery, people, cube, monkeypatch):
    def answers():
        found = [gallery.identify(cube(person, 3, mask=True)) for person in people[1:5]]
        return [(one.name, one.likeness) for one in found], [one.candidates[-1].score for one in found]

    best, fifth = answers()
    monkeypatch.setattr("hsface.methods.fusion.matcher._SHORTLIST", 4)
    best_of_few, fifth_of_few = answers()
    assert best_of_few == [(name, pytest.approx(likeness, abs=1e-4)) for name, likeness in best]
    assert fifth_of_few != pytest.approx(fifth, abs=1e-4)
