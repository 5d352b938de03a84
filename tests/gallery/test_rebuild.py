import shutil
from pathlib import Path

import numpy as np
import pytest

import hsface
from hsface import Gallery, HsfaceError
from hsface.gallery.store import Store

THREE = ("s5", "s6", "s10")


@pytest.fixture
def old(tmp_path, cube):
    for person in THREE:
        hsface.write(cube(person).take_bands(list(range(4, 31, 2))), tmp_path / "in" / person / "1.hdr")
    gallery = Gallery(tmp_path / "old")
    gallery.enroll(tmp_path / "in")
    return gallery


def templates(path):
    return Store(Path(path)).contents().templates


def test_from_sources_it_equals_a_fresh_enrolment(old, tmp_path, cli):
    old.remove("s5")
    before = old.path.read_bytes()
    assert cli("rebuild", old.path, tmp_path / "new", "--method=eigenfaces").code == 0
    Gallery(tmp_path / "fresh", "eigenfaces").enroll([tmp_path / "in" / person for person in THREE[1:]])
    np.testing.assert_array_equal(
        templates(tmp_path / "new")["pixels"], templates(tmp_path / "fresh")["pixels"]
    )
    assert Gallery(tmp_path / "new").captures() == old.captures()
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o600
    assert old.path.read_bytes() == before


def test_it_names_what_it_cannot_carry_over(old, cube, tmp_path, cli):
    hsface.write(cube("s12"), tmp_path / "in" / "s6" / "1.hdr", overwrite=True)
    run = cli("rebuild", old.path, tmp_path / "new", "--method=eigenfaces")
    assert run.code == 2
    assert "capture 2 of s6 was not carried over" in run.err and "nothing is left of s6" in run.err
    assert list(Gallery(tmp_path / "new").people) == ["s10", "s5"]


def test_it_replaces_no_file_and_leaves_none_when_it_fails(old, tmp_path):
    (tmp_path / "mine").write_text("mine")
    for target in (old.path, tmp_path / "mine"):
        with pytest.raises(HsfaceError, match="already exists"):
            old.rebuild(target)
    shutil.rmtree(tmp_path / "in")
    with pytest.raises(HsfaceError, match="nothing could be carried over"):
        old.rebuild(tmp_path / "new", "hyperfea")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "old"]


def test_moved_sources_are_found_by_their_content(old, tmp_path):
    shutil.move(tmp_path / "in", tmp_path / "moved")
    outcomes = old.rebuild(tmp_path / "new", "eigenfaces", sources=[tmp_path / "moved"])
    assert [outcome.made_from for outcome in outcomes] == ["source"] * 3
    assert Gallery(tmp_path / "new").captures("s6")[0].source == str(tmp_path / "moved" / "s6" / "1.hdr")


def test_a_network_is_added_from_the_portraits_alone(old, cube, dlib_file, tmp_path):
    old.rebuild(tmp_path / "from sources", settings={"embedder": dlib_file})
    shutil.rmtree(tmp_path / "in")
    outcomes = old.rebuild(tmp_path / "new", settings={"embedder": dlib_file})
    assert [outcome.error for outcome in outcomes] == [None] * 3
    new, exact = templates(tmp_path / "new"), templates(tmp_path / "from sources")
    np.testing.assert_array_equal(new["spectra"], exact["spectra"])
    # Strangers lie 1 apart.
    assert np.linalg.norm(new["embeddings"] - exact["embeddings"], axis=2).max() < 0.15
    answer = Gallery(tmp_path / "new").identify(cube("s6", 4))
    assert (answer.name, answer.skin, "network" in answer.cues) == ("s6", "passed", True)


def test_portraits_of_photographs_serve_another_method(photo, tmp_path):
    old = Gallery(tmp_path / "old", "eigenfaces")
    for person in THREE:
        old.enroll(photo(person), person)
    assert {outcome.made_from for outcome in old.rebuild(tmp_path / "new", "fusion")} == {"portrait"}
    assert Gallery(tmp_path / "new").identify(photo("s6", 4)).name == "s6"
