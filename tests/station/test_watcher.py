import getpass
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

import hsface
from hsface.acquisition.following import Follower
from hsface.io import write
from hsface.pipeline import loaded, reading
from hsface.simulation.stream import swaying
from hsface.station.arrivals import Arrivals
from hsface.station.examining import PATIENCE_SECONDS, PAUSE_SECONDS, examine
from hsface.station.pool import GalleryPool
from hsface.station.seen import Seen
from hsface.station.sources import FolderSource


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, cube):
    gallery = hsface.Gallery(tmp_path_factory.mktemp("watch") / "g")
    gallery.enroll([cube("s5", 1), cube("s5", 2)], "Ada", jobs=1)
    return gallery


@pytest.fixture(scope="module")
def pool(gallery):
    with GalleryPool(gallery, 1, 60) as pool:
        yield pool


@pytest.fixture(scope="module")
def envi(tmp_path_factory, cube):
    """A header's and its data's bytes."""
    folder = tmp_path_factory.mktemp("envi")
    write(cube("s5", 3), folder / "x.hdr")
    return (folder / "x.hdr").read_bytes(), max((file.read_bytes() for file in folder.iterdir()), key=len)


class Camera:
    """Writes to a folder, on a clock that only `wait` moves."""

    def __init__(self, folder, pool):
        self.folder, self.time = folder, 0
        self.arrivals = Arrivals(folder, pool, lambda: self.time)

    def save(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)
        self.arrivals.notice([self.folder / name])

    def wait(self, seconds=2):
        self.time += seconds
        return [arrival.capture.relative_to(self.folder).as_posix() for arrival in self.arrivals.whole()]


@pytest.fixture
def camera(tmp_path, pool):
    return Camera(tmp_path, pool)


def visits_in(folder, pool, on_start, on_view=lambda *_: None):
    give_up = threading.Timer(60, (stop := threading.Event()).set)
    give_up.daemon = True
    give_up.start()
    return FolderSource(folder, pool, Seen(), None).visits(lambda _: on_start(), on_view, stop)


def test_an_answer_is_late_if_the_next_capture_began_while_it_was_made(pool, envi, tmp_path, monkeypatch):
    whole, in_view = Arrivals.whole, []

    def save(stem):
        for suffix, content in zip(("hdr", "raw"), envi, strict=True):
            (tmp_path / f"{stem}.{suffix}").write_bytes(
                content if stem == "first" or suffix == "hdr" else content[::-1]
            )

    def while_the_next_begins(arrivals):
        for arrival in whole(arrivals):
            if arrival.capture.stem == "first":
                save("second")
            yield arrival

    monkeypatch.setattr(Arrivals, "whole", while_the_next_begins)
    visits = visits_in(tmp_path, pool, lambda: save("first"), lambda number, _: in_view.append(number))
    first, second = next(visits), next(visits)
    assert (first.answer.name, first.answer.late, second.answer.late) == ("Ada", True, False)
    assert not any(in_view)


def test_a_watched_capture_is_read_and_acquired_once(gallery, cube, tmp_path, monkeypatch):
    calls = []
    for module, name in ((reading, "read_with_defaults"), (loaded, "acquire")):
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *a, real=real, **k: calls.append(real.__name__) or real(*a, **k)
        )
    write(cube("s5", 3), tmp_path / "x.hdr")
    _, visit = examine(gallery, tmp_path / "x.hdr", 1, top=5, fmr=None)
    assert (visit.answer.name, visit.portrait[:2], calls) == (
        "Ada",
        b"\xff\xd8",
        ["read_with_defaults", "acquire"],
    )


def test_a_watched_burst_is_searched_for_its_face_once(gallery, cube, tmp_path, monkeypatch):
    for number, frame in enumerate(swaying(cube("s5", 3), 4)):
        write(frame, tmp_path / "burst" / f"{number}.npz")
    searched, search = [], Follower.__call__
    monkeypatch.setattr(Follower, "__call__", lambda *given: searched.append(1) or search(*given))
    bursts = hsface.Gallery(gallery.path, options=hsface.ReadOptions(folders="frames"))
    _, visit = examine(bursts, tmp_path / "burst", 1, top=5, fmr=None)
    assert (visit.answer.name, visit.portrait[:2], len(searched)) == ("Ada", b"\xff\xd8", 4)


def test_a_header_before_its_data_is_answered_once(camera, envi):
    header, data = envi
    camera.save("x.hdr", header)
    assert camera.wait(40) == []
    camera.save("x.raw", data[:1000])
    assert camera.wait(40) == []
    camera.save("x.raw", data)
    assert (camera.wait(0.5), camera.wait(), camera.wait(60)) == ([], ["x.hdr"], [])
    camera.save("x.raw", data)
    assert camera.wait(60) == []
    camera.save("x.raw", data[::-1])  # the next capture, under the same name
    assert camera.wait() == ["x.hdr"]


def test_data_before_its_header(camera, envi):
    camera.save("x.raw", envi[1])
    assert camera.wait(5) == []
    camera.save("x.hdr", envi[0])
    assert (camera.wait(), camera.wait(60)) == (["x.hdr"], [])


def test_a_preallocated_file(camera, envi):
    header, data = envi
    camera.save("x.hdr", header)
    camera.save("x.raw", bytes(len(data)))
    with (camera.folder / "x.raw").open("r+b", buffering=0) as file:
        for piece in np.array_split(np.frombuffer(data, np.uint8), 4):
            assert camera.wait(6) + camera.wait() == []
            file.write(piece)
    assert camera.wait() + camera.wait() + camera.wait(60) == ["x.hdr"]


def test_writes_that_change_no_date(camera, envi):
    header, data = envi
    camera.save("x.hdr", header)
    camera.save("x.raw", bytes(len(data)))
    status = (file := camera.folder / "x.raw").stat()
    for n_written in np.linspace(0, len(data), 5, dtype=int)[1:]:
        assert camera.wait(6) == []
        file.write_bytes(data[:n_written].ljust(len(data), b"\0"))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert camera.wait() + camera.wait() == ["x.hdr"]


def test_bands_one_by_one(camera, cube):
    for number, band in enumerate(cube("s5", 3).stack, 1):
        assert camera.wait() == []
        camera.save(f"visit/band_{number:02}.png", cv2.imencode(".png", band)[1].tobytes())
    assert (camera.wait(), camera.wait(60)) == (["visit"], [])


@pytest.mark.parametrize("pause", [2, 40])
def test_a_folder_that_is_overwritten_band_by_band_is_answered_once_each_time(camera, cube, pause):
    for person in ("s5", "s6"):
        for number, band in enumerate(cube(person, 3).stack, 1):
            assert camera.wait(pause if number % 10 == 2 else 0.1) == []
            camera.save(f"visit/band_{number:02}.png", cv2.imencode(".png", band)[1].tobytes())
        assert (camera.wait(), camera.wait(600)) == (["visit"], [])


def test_a_cube_that_is_half_overwritten_is_never_taken_for_a_capture(camera, envi):
    header, data = envi
    camera.save("x.hdr", header)
    camera.save("x.raw", data)
    assert camera.wait() == ["x.hdr"]
    camera.save("x.raw", data[::-1][: len(data) // 2] + data[len(data) // 2 :])
    assert camera.wait(40) == []
    camera.time += PAUSE_SECONDS
    assert [arrival.visit.answer.problem["code"] for arrival in camera.arrivals.whole()] == ["cut_off"]


def test_old_captures_that_are_moved_are_no_visit_and_arrivals_keep_their_order(camera, envi):
    header, data = envi
    camera.save("slow.hdr", header)
    camera.save("quick.hdr", header)
    camera.save("quick.raw", data)
    camera.time += 2
    (quick,) = camera.arrivals.whole()
    camera.save("slow.raw", data[::-1])
    camera.time += 2
    (slow,) = camera.arrivals.whole()
    assert slow.order < quick.order
    (old := camera.folder / "old").mkdir()
    for file in list(camera.folder.glob("*.*")):
        file.rename(old / file.name)
    camera.arrivals.notice([old])
    assert (camera.arrivals.is_busy, camera.wait(600)) == (False, [])


def test_a_specim_folder_is_one_capture(camera, envi):
    camera.save("042/042.png", cv2.imencode(".png", np.full((20, 20, 3), 9, np.uint8))[1].tobytes())
    assert camera.wait() == []
    camera.save("042/results/REFLECTANCE_042.hdr", envi[0])
    camera.save("042/results/REFLECTANCE_042.dat", envi[1])
    assert (camera.wait(), camera.wait(60)) == (["042"], [])


def test_a_bad_file_waits_and_holds_up_no_other(camera, envi):
    for name in ("bad.npy", "notes.txt", ".hidden.npy", "x.npy.part", "gone.npy"):
        camera.save(name, b"\x93NUMPY junk")
    (camera.folder / "gone.npy").unlink()
    camera.save("x.hdr", envi[0])
    camera.save("x.raw", envi[1])
    assert (camera.wait(), camera.wait(PATIENCE_SECONDS), camera.wait(60)) == (["x.hdr"], ["bad.npy"], [])


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_identify_watch(tmp_path, gallery, cube, cli):
    (folder := tmp_path / "camera").mkdir()
    write(cube("s5", 4), folder / "old.npz")
    write(cube("s5", 3), tmp_path / "visit" / "new.hdr")
    arguments = ["identify", gallery.path, folder, "--watch", "--json", "--log", tmp_path / "log"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "hsface", *arguments], **pipes) as process:
        try:
            assert "watching" in process.stderr.readline()
            np.save(folder / "blank.npy", np.ones((40, 40, 31)))
            first = json.loads(process.stdout.readline())
            shutil.move(tmp_path / "visit", folder)
            second = json.loads(process.stdout.readline())
            process.send_signal(signal.SIGINT)
            rest, messages = process.communicate(timeout=60)
        finally:
            process.kill()
    (expected,) = cli("identify", gallery.path, folder / "visit" / "new.hdr", "--json").records
    assert first["error"].startswith(str(folder / "blank.npy"))
    assert (second["name"], second | {"time": 0}) == ("Ada", expected | {"time": 0})
    assert (rest, process.returncode, "Traceback" in messages) == ("", 0, False)
    logged = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert logged == [
        {"event": "identify", **answer, "by": f"user {getpass.getuser()}"} for answer in (first, second)
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes as a name")
def test_the_watch_outlives_an_odd_name_and_a_replaced_folder(tmp_path, pool, cube):
    (folder := tmp_path / "camera").mkdir()
    seen = []

    def first_files():
        (folder / os.fsdecode(b"caf\xe9.txt")).touch()
        write(cube("s5", 3), folder / "first.npz")

    for visit in visits_in(folder, pool, first_files):
        seen.append(Path(visit.answer.path).name)
        if len(seen) == 2:
            break
        shutil.rmtree(folder)
        write(cube("s5", 4), folder / "second.npz")
    assert seen == ["first.npz", "second.npz"]


def test_watch_refuses_at_once(tmp_path, gallery, cli):
    assert "no such folder" in cli("identify", gallery.path, tmp_path / "none", "--watch").err
    assert "no such gallery" in cli("identify", tmp_path / "none", tmp_path, "--watch").err
    assert "one folder" in cli("identify", gallery.path, tmp_path, tmp_path, "--watch").err
