import cv2
import numpy as np
import pytest
from scipy.special import ndtr
from skimage import data

import hsface
from hsface import Cube, Gallery, HsfaceError
from hsface.acquisition.acquire import acquire
from hsface.acquisition.aligned import edge_blur
from hsface.face import locate
from hsface.pipeline.reading import Reader
from hsface.pipeline.verdict import check_capture
from hsface.pipeline.workers import Workers

SPOILT = {
    "empty or constant": lambda values: values * (np.arange(31) % 2),
    "saturated": lambda values: np.minimum(6.0 * values, values.max()),
    "blurred": lambda values: cv2.GaussianBlur(values, (0, 0), 4.5),
}


def spoilt(cube, fault):
    return Cube(SPOILT[fault](cube.data), cube.wavelengths)


@pytest.mark.parametrize("sigma", [2, 3, 5])
def test_blur_is_that_of_a_gaussian_edge(sigma):
    edge = np.tile(0.2 + 0.5 * ndtr((np.arange(160) - 80) / sigma), (192, 1)).astype(np.float32)
    assert edge_blur(edge) == pytest.approx(sigma, abs=0.45)


@pytest.mark.parametrize("fault", SPOILT)
def test_an_unusable_capture_is_neither_enrolled_nor_matched_unless_forced(fault, cube, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enroll(cube("s6", 1), "s6")
    bad = spoilt(cube("s6", 2), fault)
    assert gallery.identify(cube("s6", 2)).name == "s6"
    answer = gallery.identify(bad)
    assert (answer.status, answer.quality.verdict) == ("no_face", "unusable")
    assert fault in answer.quality.reasons[0]
    with pytest.raises(HsfaceError, match=fault):
        gallery.enroll(bad, "s6")
    assert gallery.enroll(bad, "s6", force=True) == 1
    assert [capture.quality.verdict for capture in gallery.captures()] == ["good", "unusable"]


def test_lesser_faults_are_weak_and_say_what_to_do(cube, photo):
    def reasons(capture):
        quality = acquire(capture).quality
        assert quality.verdict == "weak"
        return " ".join(quality.reasons)

    assert acquire(cube()).quality.verdict == "good"
    assert "uncover it" in reasons(cube(mask=True))
    assert "keep still" in reasons(cube(motion=3))
    assert "add light" in reasons(cube(noise=9))
    assert "move closer" in reasons(
        Cube(cv2.resize(photo().data, None, fx=0.55, fy=0.55, interpolation=cv2.INTER_AREA))
    )
    assert "3% of the bands" in reasons(Cube(cube().data * (np.arange(31) != 9), cube().wavelengths))


def test_bands_that_the_file_marks_as_bad_are_no_fault(cube):
    assert acquire(Cube(cube().data, cube().wavelengths, bad_bands=(0, 1, 2))).quality.verdict == "good"


@pytest.mark.parametrize("method", ["fusion", "eigenfaces"])
@pytest.mark.parametrize(
    ("picture", "face"),
    [
        (lambda: np.zeros((112, 92), np.uint8), "cropped"),
        (lambda: np.random.default_rng(0).integers(256, size=(112, 92), dtype=np.uint8), "cropped"),
        (data.coffee, "cropped"),
        (lambda: data.stereo_motorcycle()[0], "only"),
    ],
    ids=["black", "noise", "coffee", "motorcycle"],
)
def test_what_is_no_face_is_not_enrolled_even_by_force(picture, face, method, tmp_path):
    gallery = Gallery(tmp_path / "gallery", method, settings={"face": face})
    (result,) = gallery.enroll_each([(Cube(picture()), "nobody")], force=True)
    assert result.status == "no_face"
    assert not gallery.path.exists()


def test_no_real_capture_is_unusable(shared):
    paths = [*shared.glob("yale/*/*.png"), *shared.glob("canada/*/*.jpg"), *shared.glob("orl/*/[15].pgm")]
    paths += [*shared.glob("london/*/smiling.jpg"), shared / "cave" / "face_ms"]
    records = Workers().map(lambda path: check_capture(Reader(), "only", path), paths)
    assert [record for record in records if record["verdict"] == "unusable"] == []


def test_check_gives_each_capture_a_verdict(cube, tmp_path, cli):
    for name, capture in {"a": cube(), "b": cube(mask=True), "c": spoilt(cube(), "saturated")}.items():
        hsface.write(capture, tmp_path / "alice" / f"{name}.hdr")
    run = cli("check", tmp_path / "missing.hdr", tmp_path / "alice", "--json")
    assert [record["verdict"] for record in run.records] == ["unusable", "good", "weak", "unusable"]
    assert run.code == 2
    assert cli("check", tmp_path / "alice" / "b.hdr").code == 0
    cli("inspect", tmp_path / "alice" / "c.hdr", "--out", tmp_path / "c.html")
    page = (tmp_path / "c.html").read_text()
    assert page.index("Quality: unusable") < page.index("shorten the exposure") < page.index("<img")


def test_a_capture_is_searched_for_its_face_once(samples, cube, tmp_path, cli, monkeypatch):
    calls, find_faces = [], locate.find_faces
    hsface.write(cube(), tmp_path / "cube.hdr")
    monkeypatch.setattr(locate, "find_faces", lambda picture: calls.append(1) or find_faces(picture))
    monkeypatch.setenv("HSFACE_TIME_LIMIT", "0")  # no worker process, so that the calls can be counted
    assert cli("inspect", tmp_path / "cube.hdr", "--out", tmp_path / "page.html").code == 0
    assert len(calls) == 1
    rows = [f"{samples / person / f'{number}.pgm'},{person}" for person in ("s5", "s6") for number in (1, 2)]
    (tmp_path / "four.csv").write_text("\n".join(["path,person", *rows]))
    run = cli("evaluate", tmp_path / "four.csv", "--method=all", "--split=first", "--jobs=1", "--json")
    assert (len(run.records), len(calls)) == (11, 1 + 4)
