import os
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from hsface.io import Capture, ReadOptions, read, scan


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def listed(dataset, root):
    return [capture.path.relative_to(root).as_posix() for capture in dataset.captures]


def labels(dataset):
    return [(capture.person, capture.visit) for capture in dataset.captures]


def test_folders_in_natural_order_without_clutter(tmp_path, save_images, scene):
    captures = ["p2/2.hdr", "p2/10.hdr", "p2/other.jpg", "p10/a_rgb.tif", "White/dark.jpg"]
    clutter = ["p2/2.img", "p2/2.png", "p2/10_small.jpg", "p2/rgb.png", "p2/WHITEREF_2.hdr", "p2/dark.hdr"]
    clutter += ["p2/._2.hdr", ".git/a.png", "__MACOSX/a.png", "README.md", "anchors.csv", "p10/Thumbs.db"]
    touch(tmp_path, *captures, *clutter, "p2/tile.hdr")
    save_images(tmp_path / "p10", ["a_rgb.tif"], [scene(0)])
    dataset = scan(tmp_path, ReadOptions(white=tmp_path / "p2/tile.raw"))
    assert listed(dataset, tmp_path) == captures
    assert (dataset.layout, dataset.problems) == ("folders", [])
    assert dataset.summary() == "3 people, 2 cubes and 3 photographs"


def test_a_panchromatic_image_with_another_number_is_a_by_product(tmp_path):
    touch(tmp_path, "scan_7.hdr", "PanImage_1.png", "panama.png")
    dataset = scan(tmp_path)
    assert listed(dataset, tmp_path) == ["panama.png", "scan_7.hdr"]
    assert dataset.problems == [f"{tmp_path}/PanImage_1.png: left out, since scan_7.hdr is the same exposure"]


def test_nothing_that_may_be_a_capture_is_skipped_in_silence(tmp_path, data, save_envi):
    folder = save_envi(tmp_path / "a/1.hdr", data).parent
    for name in ("1.raw", "2.dng", "3.raw", "4.cu3", "5.zip"):
        (folder / name).write_bytes(bytes(2000))
    (folder / "notes").write_text("plain text")
    dataset = scan(tmp_path)
    assert listed(dataset, tmp_path) == ["a/1.hdr"]
    causes = {
        "1.raw": "its header is read with 1.img",
        "2.dng": "camera raw",
        "3.raw": "it has no ENVI header",
    }
    causes |= dict.fromkeys(["4.cu3", "5.zip"], "unknown kind of file")
    for problem, (name, cause) in zip(dataset.problems, causes.items(), strict=True):
        assert problem.startswith(f"{folder / name}: skipped: {cause}")


@pytest.mark.parametrize(
    "visits",
    [("day1", "Day 2"), ("session_1", "extra"), ("2024-05-01", "20240612"), ("01.05.2024", "visit2/take1")],
)
def test_visit_folders_under_several_people(tmp_path, visits):
    touch(tmp_path, *(f"{person}/{visit}/x.hdr" for person in ("al", "bo") for visit in visits), "cy/x.hdr")
    dataset = scan(tmp_path)
    assert set(labels(dataset)) == {
        ("cy", None),
        *((person, visit) for person in ("al", "bo") for visit in visits),
    }
    assert dataset.problems == []


@pytest.mark.parametrize(
    "folders",
    [
        ("train/al", "test/al", "test/bo"),
        ("day1/al", "day2/al"),
        ("20190312", "20194477", "20200101", "20209999"),
        ("Day", "May"),
    ],
)
def test_people_are_not_taken_for_visits(tmp_path, folders):
    touch(tmp_path, *(f"{folder}/x.hdr" for folder in folders))
    dataset = scan(tmp_path)
    assert set(labels(dataset)) == {(Path(folder).name, None) for folder in folders}
    assert dataset.problems == []


@pytest.mark.parametrize(
    ("folders", "level"),
    [(["al/in", "al/out"], 2), (["al/in/raw", "al/out/raw"], 3)],
)
def test_doubtful_folders_are_reported_and_the_option_settles_them(tmp_path, folders, level):
    touch(tmp_path, *(f"{folder}/x.hdr" for folder in folders))
    assert [problem.code for problem in scan(tmp_path).problems] == ["person_in_doubt"]
    assert scan(tmp_path, ReadOptions(person_level=1)).problems == []
    assert labels(scan(tmp_path, ReadOptions(person_level=level))) == [
        tuple(f.split("/", 1)) for f in folders
    ]


@pytest.mark.parametrize(
    ("name", "is_in_doubt"), [("day1", True), ("retake", True), ("Captures", True), ("bo", False)]
)
def test_a_given_folder_names_its_person_unless_it_says_what_it_holds(tmp_path, name, is_in_doubt):
    touch(tmp_path, f"al/{name}/x.hdr")
    (capture,) = scan(tmp_path / "al" / name).captures
    assert (capture.doubt and capture.doubt.figures["people"]) == ([name, "al"] if is_in_doubt else None)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_folder_name_that_is_not_utf8(tmp_path, data, save_envi):
    for person in (os.fsdecode(b"Jos\xe9"), "bob"):
        save_envi(tmp_path / person / "1.hdr", data, suffix=".float")
    dataset = scan(tmp_path)
    assert (dataset.summary(), dataset.problems) == ("2 people, 2 cubes", [])
    assert_array_equal(read(dataset.captures[1].path).data, data)


@pytest.mark.parametrize("path", [".", "1.png", "../안나", "sub/.."])
def test_relative_paths_still_name_the_person(tmp_path, monkeypatch, path):
    touch(tmp_path, "안나/1.png", "안나/sub/README")
    monkeypatch.chdir(tmp_path / "안나")
    assert labels(scan(path)) == [("안나", None)]


def test_decomposed_accents_are_composed(tmp_path):
    touch(tmp_path, unicodedata.normalize("NFD", "José/1.png"))
    assert scan(tmp_path).captures[0].person == "José"


def test_links(tmp_path):
    touch(tmp_path, "set/bob/1.png", "elsewhere/1.png")
    for link, target in {"alias": "bob", "bob/up": "../..", "carol": "../elsewhere", "self": "self"}.items():
        (tmp_path / "set" / link).symlink_to(target)
    dataset = scan(tmp_path / "set")
    assert [capture.person for capture in dataset.captures] == ["bob", "carol"]
    assert sorted(Path(line.partition(": ")[0]).name for line in dataset.problems) == ["alias", "self", "up"]


def test_an_unreadable_folder_does_not_stop_the_scan(tmp_path, monkeypatch):
    def iterdir(folder, original=Path.iterdir):
        if folder.name == "b":
            raise PermissionError(13, "Permission denied")
        return original(folder)

    touch(tmp_path, "a/1.png", "b/1.png")
    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert scan(tmp_path).problems == [f"{tmp_path}/b: skipped: Permission denied"]


def test_nothing_found(tmp_path, refusal):
    assert "no such file" in refusal(tmp_path / "gone", using=scan)
    assert "no cubes or photographs" in refusal(tmp_path, using=scan)


def test_orl(tmp_path):
    touch(tmp_path, *(f"s{person}/{number}.pgm" for person in (10, 2) for number in range(1, 11)))
    dataset = scan(tmp_path)
    assert (dataset.layout, dataset.summary()) == ("orl", "2 people, 20 photographs")
    assert dataset.captures[9] == Capture(tmp_path / "s2/10.pgm", "s2")


def test_polyu(tmp_path, bands):
    for view, name in [("F", "1_1"), ("F", "01_02"), ("F", "12_1"), ("L", "1_1"), ("R", "1_1")]:
        stem = tmp_path / f"SampleImages_{view}/HyperFaceCube_{view}_{name}"
        touch(stem.parent, f"{stem.name}.jpg", "face.jpg")
        savemat(f"{stem}.mat", {f"SpecCube_{view}": np.moveaxis(bands, 0, 2)})
    touch(tmp_path, "calibration.mat")
    dataset = scan(tmp_path)
    assert (dataset.layout, labels(dataset)) == ("polyu", [("1", "1"), ("1", "2"), ("12", "1")])
    for problem, word in zip(
        dataset.problems, ("calibration.mat", "SampleImages_L", "SampleImages_R"), strict=True
    ):
        assert word in problem
    assert scan(tmp_path / "SampleImages_L").summary() == "1 person, 1 cube"
    assert labels(scan(dataset.captures[2].path)) == [("12", "1")]
    cube = read(dataset.captures[0].path)
    assert cube.data.shape == (48, 40, 33)
    assert_array_equal(cube.wavelengths, np.arange(400, 721, 10))


def test_uwa(tmp_path, bands, save_images):
    for folder in (
        "HyperSpec_Face_Session1/0001",
        "HyperSpec_Face_Session1/0002",
        "hyperspec_face_session2/x/001",
    ):
        save_images(tmp_path / folder, [f"F_{number:02}.png" for number in range(1, 34)], bands)
        touch(tmp_path / folder, "exposure.txt")
    dataset = scan(tmp_path)
    assert (dataset.layout, labels(dataset)) == ("uwa", [("0001", "1"), ("0002", "1"), ("0001", "2")])
    assert labels(scan(dataset.captures[1].path)) == [("0002", "1")]
    assert_array_equal(read(dataset.captures[0].path).wavelengths, np.arange(400, 721, 10))


def test_hyper_skin(tmp_path, bands, save_mat73):
    for name in ("train/VIS/p001_smile_left", "test/VIS/p002_neutral_front", "train/NIR/p001_smile_left"):
        save_mat73(tmp_path / f"{name}.mat", cube=np.moveaxis(bands[:31], 0, 2))
    touch(tmp_path, "train/RGB/p001_smile_left.jpg")
    dataset = scan(tmp_path)
    assert (dataset.layout, labels(dataset)) == (
        "hyper-skin",
        [("p002", "neutral_front"), ("p001", "smile_left")],
    )
    assert ["left out 1 NIR cube" in problem for problem in dataset.problems] == [True]
    assert_array_equal(read(dataset.captures[0].path).wavelengths, np.arange(400, 701, 10))
    infrared = read(scan(tmp_path / "train/NIR").captures[0].path)
    assert_array_equal(infrared.wavelengths, np.arange(700, 1001, 10))
    assert_array_equal(infrared.data[..., 30], bands[30])


def test_cave(tmp_path, bands, save_images):
    for name in ("face", "hairs"):
        folder = tmp_path / f"{name}_ms/{name}_ms"
        save_images(folder, [f"{name}_ms_{number:02}.png" for number in range(1, 32)], bands)
        touch(folder, f"{name}_RGB.bmp", "Thumbs.db")
    dataset = scan(tmp_path)
    assert (dataset.layout, labels(dataset), dataset.problems) == (
        "cave",
        [("face", None), ("hairs", None)],
        [],
    )
    for path in (tmp_path / "face_ms", tmp_path / "face_ms/face_ms"):
        assert_array_equal(read(path).wavelengths, np.arange(400, 701, 10))
    (folder / "hairs_ms_31.png").unlink()
    assert read(folder).wavelengths is None


def test_cave_names_in_peoples_folders_do_not_merge_them(tmp_path):
    touch(tmp_path, *(f"{person}/face_ms/face_ms_{band}.png" for person in ("al", "bo") for band in (1, 2)))
    assert labels(scan(tmp_path)) == [("al", None), ("bo", None)]
