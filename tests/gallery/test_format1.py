"""The files in format1/ were made from two drawings by hsface 0.1.0. They are never made again."""

import json
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hsface import Cube, Gallery, methods
from hsface.acquisition.acquire import acquire
from hsface.gallery.store import Store
from hsface.simulation.drawing import sketches
from hsface.skin.model import skin_reflectance

FILES = Path(__file__).with_name("format1")
PEOPLE = {"drawing 0": 1, "drawing 1": 1}


def drawn(number, n_bands=15):
    """A cube of a drawing, with freckles and a skin tone of its own."""
    nm, (rows, cols) = np.arange(420.0, 701, 20), np.indices((192, 160))
    freckles = 1 + 0.15 * np.sin(rows / (2 + number)) * np.sin(cols / (4 - number) + number)
    light = (np.abs(sketches(1)[0]) * freckles)[..., None] ** 2.2
    cube = Cube(light * skin_reflectance(nm, melanin=0.05 + 0.2 * number), nm)
    return cube if n_bands == 15 else cube.take_bands([1, 4, 7, 10, 13])


def as_written(path):
    """The templates, read without hsface."""
    with closing(sqlite3.connect(path)) as db:
        arrays = json.loads(db.execute("SELECT json FROM recipe").fetchone()[0])["arrays"]
        packed = b"".join(blob for (blob,) in db.execute("SELECT template FROM captures ORDER BY id"))
    return np.frombuffer(packed, [(name, dtype, tuple(shape)) for name, dtype, shape in arrays])


@pytest.mark.parametrize("name", [*methods.NEEDING_NO_NETWORK, "fusion-dlib"])
def test_it_opens_whole_and_takes_new_captures(name, tmp_path, dlib_file):
    path = Path(shutil.copy(FILES / f"{name}.sqlite", tmp_path))
    gallery = Gallery(path, settings={"embedder": dlib_file} if name == "fusion-dlib" else {})
    written, before, n_bands = as_written(path), path.read_bytes(), gallery.description["bands"]["count"]

    def check():
        stored = Store(path).contents().templates
        acquired = acquire(drawn(1, n_bands))
        fresh = gallery.method.extract_face(acquired)
        if name == "fusion-dlib":
            fresh["embedding"] = fresh["embeddings"][0]
        for key in written.dtype.names:
            kept = stored["embeddings"][:, 0] if key == "embedding" else stored[key]
            own_part = tuple(map(slice, written[key].shape))
            if key == "variances":  # the migration widens them
                assert not (kept[own_part] < written[key]).any()
            else:
                np.testing.assert_array_equal(kept[own_part], written[key])
            if "fusion" in name and key in ("spectra", "variances", "weights", "visible"):
                continue  # 0.1.0 took the drawing for masked
            old, new = written[key][1].astype(float), fresh[key][own_part[1:]]
            assert np.nanmean(np.abs(new - old)) <= 0.03 * np.nanmean(np.abs(old)) + 1e-4, key
        # The other drawing is so faint a face that its box moves with any change to the search.
        answer = gallery.identify(drawn(1, n_bands))
        assert answer.candidates[0].name == "drawing 1"
        assert answer.name == "drawing 1" if name.startswith("fusion") else "needs 8 people" in answer.reason
        assert name != "fusion-dlib" or np.isfinite(stored["embeddings"]).all()

    check()
    assert (gallery.people, gallery.description["format_version"], path.read_bytes()) == (PEOPLE, 1, before)
    assert gallery.enroll([drawn(0, n_bands)], "drawing 0") == 0
    assert gallery.enroll([drawn(2, n_bands)], "drawing 2", force=True) == 1
    assert gallery.description["format_version"] == 5
    assert [(one.id, one.enrolled is None) for one in gallery.captures()] == [
        (1, True),
        (2, True),
        (3, False),
    ]
    check()


def test_reading_never_needs_to_write(tmp_path, monkeypatch):
    path, connect = Path(shutil.copy(FILES / "fusion.sqlite", tmp_path)), sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda _, **options: connect(f"{path.as_uri()}?mode=ro", uri=True, **options)
    )
    gallery = Gallery(path)
    assert (gallery.identify(drawn(1)).name, gallery.check(), gallery.portrait(1)) == ("drawing 1", [], None)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_during_migration_leaves_one_format_or_the_other(tmp_path, rng):
    path, versions, duration = tmp_path / "gallery", [], 0.002
    templates = as_written(FILES / "fsbemd.sqlite")["modes"]
    for _ in range(60):
        shutil.copy(FILES / "fsbemd.sqlite", path)
        if not (child := os.fork()):
            try:
                Gallery(path).rename("drawing 1", "renamed")
            finally:
                os._exit(0)
        time.sleep(rng.uniform(0.5, 1) * duration)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        contents = Store(path).contents()
        Store(path).check_integrity()
        np.testing.assert_array_equal(contents.templates["modes"], templates)
        assert contents.rows[1].person == {1: "drawing 1", 5: "renamed"}[contents.format_version]
        versions.append(contents.format_version)
        duration *= 1.4 if contents.format_version == 1 else 0.7  # so that the kills gather around the commit
    assert set(versions) == {1, 5}
