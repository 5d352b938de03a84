"""The judge of covers, on people whom it was not fitted on: in these sets, every second one."""

import cv2
import numpy as np
import pytest
from skimage import data

from hsface import Cube, read
from hsface.acquisition.acquire import acquire
from hsface.errors import NoFaceError
from hsface.face.landmarks import NOSE_BASE, eye_centres


def unseen(shared, name, pattern):
    people = sorted(path for path in (shared / name).iterdir() if path.is_dir())
    return [path for folder in people[1::2] for path in sorted(folder.glob(pattern))]


def worn(cube):
    """(mask, dark glasses), or None if no face is found."""
    try:
        aligned = acquire(cube, "largest").aligned
    except NoFaceError:
        return None
    return aligned.wears_mask, aligned.wears_dark_glasses


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


@pytest.mark.parametrize(("name", "step", "most_missed"), [("mfr2", 1, 0.03), ("rmfd", 5, 0.2)])
def test_real_masks_are_found(shared, name, step, most_missed):
    answers = [worn(read(path)) for path in unseen(shared, name, "mask*")[::step]]
    assert np.mean([answer is None for answer in answers]) <= most_missed
    assert np.mean([answer[0] for answer in answers if answer]) >= 0.95


def test_real_sunglasses_are_found_and_shaded_eyes_are_not(shared):
    for pattern, expected in (("sunglasses-happy*", (False, True)), ("open-happy*", (False, False))):
        assert {worn(read(path)) for path in unseen(shared, "sunglasses", pattern)} == {expected}


def test_fringes_clear_glasses_and_side_light_are_no_covers(shared):
    paths = [*unseen(shared, "rmfd", "open*")[::10], *sorted(shared.glob("yale/*/leftlight.png"))]
    paths += sorted(shared.glob("orl/s[2-4]*/1.pgm"))[:15]
    assert np.mean([worn(read(path)) != (False, False) for path in paths]) <= 0.02


def test_a_narrowed_face_is_not_masked(shared):
    narrowed = [cv2.resize(grey(path), (225, 450)) for path in unseen(shared, "london", "neutral.jpg")[:12]]
    assert {worn(Cube(picture)) for picture in narrowed} == {(False, False)}


@pytest.mark.parametrize("person", ["s5", "s12", "s22"])
def test_lenses_with_glints_and_a_scarf_of_real_texture(photo, person):
    bare = photo(person, 2).data[..., 0]
    landmarks = acquire(Cube(bare)).face.landmarks
    glasses, scarf = bare.copy(), bare.copy()
    for x, y in eye_centres(landmarks)[:, :2].round().astype(int).tolist():
        cv2.ellipse(glasses, (x, y + 1), (14, 10), 0, 0, 360, 20, cv2.FILLED)
        cv2.rectangle(glasses, (x - 4, y - 4), (x + 1, y), 250, cv2.FILLED)
    top = round(landmarks[NOSE_BASE, 1])
    scarf[top:] = data.gravel()[top:112, :92]
    assert [worn(Cube(one)) for one in (bare, glasses, scarf)] == [
        (False, False),
        (False, True),
        (True, False),
    ]


def test_things_are_no_faces(rng):
    """The judge was fitted on none of these pictures."""
    outcomes = []
    for picture in (data.brick(), data.coffee(), data.gravel(), data.stereo_motorcycle()[0]):
        for _ in range(5):
            top, left = rng.integers(0, 200, 2)
            outcomes.append(worn(Cube(picture[top : top + 200, left : left + 200])))
    assert outcomes == [None] * 20
