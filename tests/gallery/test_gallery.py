import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hsface import Comparison, Cube, Fusion, Gallery, HsfaceError
from hsface.face.sketch import sketches
from hsface.face.skin_model import skin_reflectance
from hsface.gallery.store import Store
from hsface.gallery.threshold import search_chance, stranger_chance


@pytest.fixture
def gallery(tmp_path, toy_method, toy_dataset):
    gallery = Gallery(tmp_path / "kept" / "gallery", toy_method)
    gallery.enroll(toy_dataset, jobs=1)
    return gallery


def test_it_is_private_and_stores_a_capture_once(gallery, toy_dataset):
    assert gallery.path.stat().st_mode & 0o777 == 0o600
    assert gallery.enroll(toy_dataset / "p3", jobs=1) == 0
    with pytest.raises(HsfaceError, match="already enrolled as 'p3'"):
        gallery.enroll(toy_dataset / "p3" / "0.npy", "someone else")
    assert gallery.people == {f"p{n}": 4 for n in range(20)}


def test_a_file_replaced_under_its_name_is_new(gallery, toy_dataset, rng):
    np.save(toy_dataset / "p3" / "0.npy", rng.random((6, 6, 2)))
    assert gallery.enroll(toy_dataset / "p3", jobs=1) == 1


def test_it_sees_what_others_change(gallery, toy_method, toy_dataset):
    probe = toy_dataset / "p7" / "1.npy"
    assert gallery.verify("p7", probe).status == "match"
    assert gallery.verify("p8", probe).status == "unknown"
    Gallery(gallery.path, toy_method).rename("p7", "Zoe\u0308")
    assert gallery.identify(probe).name == "Zoë"
    Gallery(gallery.path, toy_method).remove("Zoë")
    assert gallery.identify(probe).status == "unknown"


def test_removal_leaves_no_trace(gallery):
    gallery.rename("p4", "first secret")
    gallery.rename("first secret", "second secret")
    names, templates = Store(gallery.path).load()
    pieces = [
        row.tobytes() for row in templates["pixels"][np.array(names) == "second secret"].reshape(-1, 12)
    ]
    assert all(piece in gallery.path.read_bytes() for piece in [*pieces, b"second secret"])
    assert gallery.remove("second secret") == 4
    assert list(gallery.path.parent.iterdir()) == [gallery.path]
    assert not any(piece in gallery.path.read_bytes() for piece in [*pieces, b"secret"])
    assert len(gallery.people) == 19


@pytest.mark.parametrize(
    "change",
    [
        lambda g: g.remove("nobody"),
        lambda g: g.rename("p1", "p2"),
        lambda g: g.rename("p1", " "),
        lambda g: g.rename("p1", "a\x1b[2J"),
    ],
)
def test_a_refused_change_changes_nothing(gallery, change):
    before = gallery.path.read_bytes()
    with pytest.raises(HsfaceError):
        change(gallery)
    assert gallery.path.read_bytes() == before


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("my thesis"), "not an hsface gallery"),
        (lambda path: path.write_text("x"), "not an hsface gallery"),
        (lambda path: (path.unlink(), execute(path, "CREATE TABLE mine (x)")), "not an hsface gallery"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "version 2"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: execute(path, "UPDATE captures SET template = zeroblob(288) WHERE id = 9"), "damaged"),
        (lambda path: execute(path, "UPDATE recipe SET json = '{}'"), "damaged"),
    ],
    ids=["text", "one byte", "other database", "newer", "cut", "template", "recipe"],
)
def test_a_foreign_newer_or_damaged_file_is_refused_untouched(gallery, toy_dataset, spoil, message):
    spoil(gallery.path)
    before, probe = gallery.path.read_bytes(), toy_dataset / "p1" / "0.npy"
    for use in (
        lambda: gallery.enroll(probe),
        lambda: gallery.identify(probe),
        lambda: gallery.remove("p1"),
        lambda: gallery.people,
    ):
        with pytest.raises(HsfaceError, match=message):
            use()
    assert gallery.path.read_bytes() == before
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


def test_a_flipped_bit_is_noticed_or_harmless(gallery, rng):
    original, (names, templates) = gallery.path.read_bytes(), Store(gallery.path).load()
    refused = 0
    for place in [*range(0, 120), *rng.integers(len(original), size=300)]:
        damaged = bytearray(original)
        damaged[place] ^= 1 << rng.integers(8)
        gallery.path.write_bytes(damaged)
        try:
            read_names, read_templates = Store(gallery.path).load()
        except HsfaceError:
            refused += 1
        else:
            assert read_names == names
            np.testing.assert_array_equal(read_templates["pixels"], templates["pixels"])
    assert refused > 100


def test_templates_made_another_way_are_never_compared(tmp_path, photo, monkeypatch):
    Gallery(tmp_path / "gallery", "fsbemd", settings={"modes": "3"}).enroll(photo(), "someone")
    assert Gallery(tmp_path / "gallery", settings={"measure": "scalar"}).identify(photo()).name == "someone"
    with pytest.raises(HsfaceError, match="modes=3, not 4"):
        Gallery(tmp_path / "gallery", settings={"modes": 4}).identify(photo())
    with pytest.raises(HsfaceError, match="its method is fsbemd"):
        Gallery(tmp_path / "gallery", "fusion").enroll(photo("s6"), "another")
    monkeypatch.setattr("hsface.Fsbemd.revision", 2)
    with pytest.raises(HsfaceError, match="revision 1, which cannot be compared with revision 2"):
        Gallery(tmp_path / "gallery").identify(photo())


def drawn(number):
    """A cube of a drawing, with freckles and a skin tone of its own."""
    nm, (rows, cols) = np.arange(420.0, 701, 20), np.indices((192, 160))
    freckles = 1 + 0.15 * np.sin(rows / (2 + number)) * np.sin(cols / (4 - number) + number)
    return Cube(
        (np.abs(sketches(1)[0]) * freckles)[..., None] ** 2.2
        * skin_reflectance(nm, melanin=0.05 + 0.2 * number),
        nm,
    )


def test_a_version_1_gallery_opens_whole(tmp_path):
    """version1.sqlite holds drawn(0) and drawn(1). It is never made again: later code must keep reading it."""
    gallery = Gallery(shutil.copy(Path(__file__).with_name("version1.sqlite"), tmp_path))
    assert gallery.people == {"drawing 0": 1, "drawing 1": 1}
    _, stored = Store(gallery.path).load()
    for number in (0, 1):
        assert gallery.identify(drawn(number)).name == f"drawing {number}"
        fresh = Fusion().extract(drawn(number))
        assert np.abs(fresh["blocks"].astype(int) - stored["blocks"][number]).mean() < 1.5
        np.testing.assert_allclose(fresh["spectra"], stored["spectra"][number], atol=0.03)


@pytest.mark.parametrize(
    ("n_people", "prior"), [(1, (0, 1)), (2, (0, 1)), (3, None), (11, (0, 1)), (30, None), (300, None)]
)
def test_strangers_pass_at_no_more_than_the_stated_rate(n_people, prior, rng):
    searches = rng.normal(size=(3000, n_people))
    chances = np.array(
        [
            search_chance(stranger_chance(Comparison(row, prior=prior, freedom=30), row.argmax()), n_people)
            for row in searches
        ]
    )
    assert np.mean(chances <= 0.05) <= 0.06
    assert np.mean(chances <= 0.9) >= 0.25  # so the test above is not passed by refusing everyone


def test_without_a_prior_two_people_are_too_few_to_match():
    assert stranger_chance(Comparison(np.array([99.0, 0])), 0) == 1
