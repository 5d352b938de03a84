import sqlite3
from contextlib import closing

import numpy as np
import pytest

from hsface import Gallery, HsfaceError
from hsface.gallery.store import Store


@pytest.fixture
def gallery(tmp_path, toy_method, toy_dataset):
    gallery = Gallery(tmp_path / "kept" / "gallery", toy_method)
    gallery.enroll(toy_dataset, jobs=1)
    return gallery


def stored(path):
    contents = Store(path).contents()
    if not contents.rows:
        raise HsfaceError("nobody is enrolled")
    return [row.person for row in contents.rows], contents.templates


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
    names, templates = stored(gallery.path)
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
        (lambda path: execute(path, "PRAGMA user_version = 6"), "version 6"),
        (lambda path: path.write_bytes(path.read_bytes()[:40_000]), "damaged"),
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
    original, (names, templates) = gallery.path.read_bytes(), stored(gallery.path)
    refused = 0
    for place in [*range(0, 120), *rng.integers(len(original), size=300)]:
        damaged = bytearray(original)
        damaged[place] ^= 1 << rng.integers(8)
        gallery.path.write_bytes(damaged)
        try:
            read_names, read_templates = stored(gallery.path)
        except HsfaceError:
            refused += 1
        else:
            assert read_names == names
            np.testing.assert_array_equal(read_templates["pixels"], templates["pixels"])
    assert refused > 100


def test_templates_made_another_way_are_never_compared(tmp_path, photo, monkeypatch):
    Gallery(tmp_path / "gallery", "fsbemd", settings={"modes": "3"}).enroll(photo(), "someone")
    assert Gallery(tmp_path / "gallery", settings={"measure": "scalar"}).identify(photo()).candidates
    with pytest.raises(HsfaceError, match="modes=3, not 4"):
        Gallery(tmp_path / "gallery", settings={"modes": 4}).identify(photo())
    with pytest.raises(HsfaceError, match="its method is fsbemd"):
        Gallery(tmp_path / "gallery", "fusion").enroll(photo("s6"), "another")
    monkeypatch.setattr("hsface.Fsbemd.revision", 2)
    with pytest.raises(HsfaceError, match="revision 1, which cannot be compared with revision 2"):
        Gallery(tmp_path / "gallery").identify(photo())
