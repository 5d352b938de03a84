"""Visitors who enter, leave, swap, linger and hide, and cameras that are slow, frozen or broken."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import h5py
import numpy as np
import pytest

import hsface
from hsface.decision.recogniser import Recogniser

ENROLLED, STRANGERS = ("s5", "s6", "s10", "s12"), ("s22", "s27")
SHAPE = (200, 300)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, photo):
    gallery = hsface.Gallery(tmp_path_factory.mktemp("doorway") / "gallery")
    for person in ENROLLED:
        gallery.enroll([photo(person, number) for number in (1, 2, 3, 5)], person, jobs=1)
    return gallery


@pytest.fixture
def own_gallery(gallery, tmp_path):
    """A station remembers what it has seen beside its gallery."""
    return shutil.copy(gallery.path, tmp_path / "gallery")


@pytest.fixture
def scene(photo, rng):
    """A frame with a person who is so far off its centre, or with nobody. Each has noise of its own."""

    def draw(person=None, shift=0, *, hand=False):
        frame = np.full(SHAPE, 45, np.float32)
        if person:
            place = np.float32([[1.5, 0, 80 + shift], [0, 1.5, 15]])
            face = photo(person, 4).data[..., 0].astype(np.float32)
            frame = cv2.warpAffine(face, place, SHAPE[::-1], borderValue=45)
        if hand:
            cv2.ellipse(frame, (150, 110), (48, 70), 15, 0, 360, 170, -1)
        return np.clip(frame + rng.normal(0, 1.5, SHAPE), 0, 255).astype(np.uint8)

    return draw


def film(path, frames, seconds_a_frame):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=1 / Fraction(seconds_a_frame).limit_denominator())
        (stream.height, stream.width), stream.pix_fmt = frames[0].shape, "gray"
        for frame in [*(av.VideoFrame.from_ndarray(frame, "gray") for frame in frames), None]:
            container.mux(stream.encode(frame))
    return path


def as_a_door(receiver):
    return "--webhook", receiver.url, "--allow-unchecked-skin", "--fmr=0.01"


def outcomes(records):
    return [(record["name"] or record["status"], record["late"]) for record in records]


def logged(path, event="identify"):
    return [line for line in map(json.loads, path.read_text().splitlines()) if line["event"] == event]


def scripted(rng, scene, interval):
    """The visitors in order, and for each frame who is in plain view."""
    visitors, frames = list(rng.permutation([*ENROLLED, *STRANGERS])[:3]), []

    def for_seconds(seconds, at_least=1):
        return range(max(round(seconds / interval), at_least))

    walks_in = True
    for person in visitors:
        if walks_in:
            frames += [(scene(), None) for _ in for_seconds(rng.uniform(0.3, 2), 2)]
            shifts = np.linspace(210, 0, len(for_seconds(1)), endpoint=False)
            frames += [(scene(person, shift), person) for shift in shifts]
        frames += [(scene(person), person) for _ in for_seconds(1.5, 2)]
        if rng.random() < 0.5:
            frames += [(scene(person, hand=True), None) for _ in for_seconds(0.5)]
        frames += [(scene(person), person) for _ in for_seconds(rng.choice([0.5, 3]), 2)]
        if walks_in := rng.random() < 0.6:  # or else the next one takes their place
            shifts = np.linspace(-210, 0, len(for_seconds(0.6)), endpoint=False)[::-1]
            frames += [(scene(person, shift), person) for shift in shifts]
    return visitors, frames


@pytest.mark.parametrize(("interval", "seed"), [(0.04, 0), (0.04, 1), (0.04, 2), *((3, n) for n in range(6))])
def test_one_answer_a_visitor_and_none_on_time_for_anyone_who_is_not_in_view(gallery, scene, interval, seed):
    visitors, frames = scripted(np.random.default_rng(seed), scene, interval)
    now_in_view = []

    def stream():
        for number, (frame, person) in enumerate(frames):
            now_in_view[:] = [person]
            yield hsface.TimedFrame(frame, number * interval)

    answers = [(visit.answer, *now_in_view) for visit in gallery.identify_visits(stream())]
    assert [answer.name for answer, _ in answers] == [one if one in ENROLLED else None for one in visitors]
    assert all(answer.name == there and not answer.late for answer, there in answers if answer.name)


def test_people_who_walk_in_are_not_judged_from_a_sliver(gallery, scene, cli, tmp_path):
    frames = []
    for person in ("s6", "s22", "s10"):
        shifts = [*np.linspace(220, 0, 50), *[0] * 20, *np.linspace(0, -220, 25)]
        frames += [scene(person, shift) for shift in shifts]
    video = film(tmp_path / "door.mkv", frames, 0.04)
    answers = cli("identify", gallery.path, "--camera", video, "--json").records
    assert outcomes(answers) == [("s6", False), ("unknown", False), ("s10", False)]


def test_a_face_that_stays_half_out_of_view_is_told_so_once(gallery, scene):
    frames = (hsface.TimedFrame(scene("s6", 125), number / 4) for number in range(50))
    assert [visit.answer.problem["code"] for visit in gallery.identify_visits(frames)] == ["cut_by_frame"]


def test_a_stranger_with_the_same_thumbnail_is_noticed(gallery, scene, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("hsface.acquisition.following.Observation.looks_like", lambda *_: True)
    video = film(tmp_path / "door.mkv", [scene(one) for one in ["s6"] * 12 + ["s22"] * 30], 0.1)
    answers = cli("identify", gallery.path, "--camera", video, "--json").records
    assert outcomes(answers) == [("s6", False), ("unknown", False)]
    assert gallery.identify(video).status == "several_faces"  # in this process, where the patch holds


@pytest.mark.parametrize("interval", [0.04, 3])
def test_a_hand_before_the_face_starts_no_visit_and_gives_no_try(
    gallery, scene, cli, tmp_path, interval, monkeypatch
):
    rates, answer = [], Recogniser.answer
    monkeypatch.setattr(Recogniser, "answer", lambda *a, **k: rates.append(a[3]) or answer(*a, **k))
    n_shown, n_hidden = (30, 12) if interval < 1 else (2, 1)
    for person, outcome in (("s6", "s6"), ("s22", "unknown")):
        rates.clear()
        frames = [scene(person, hand=hand) for hand in ([False] * n_shown + [True] * n_hidden) * 3]
        answers = cli(
            "identify", gallery.path, "--camera", film(tmp_path / "a.mkv", frames, interval), "--json"
        )
        assert outcomes(answers.records) == [(outcome, False)]
        assert len(rates) <= 2 and sum(rates) <= 0.01


def test_a_videos_time_is_its_timestamps(gallery, scene, cli, tmp_path):
    frames = [scene(one) for one in ["s6"] * 5 + [None] * 4 + ["s6"] * 2]
    slow = cli("identify", gallery.path, "--camera", film(tmp_path / "slow.mkv", frames, 3), "--json").records
    first, second = (datetime.fromisoformat(answer["time"]) for answer in slow)
    assert 24 <= (second - first).total_seconds() <= 30
    assert (
        len(
            cli("identify", gallery.path, "--camera", film(tmp_path / "a.mkv", frames, 0.1), "--json").records
        )
        == 1
    )


def test_a_match_is_posted_only_while_its_person_is_there(
    start, receiver, own_gallery, scene, tmp_path, wait_for
):
    people = [None] * 5 + ["s6"] * 2 + ["s22"] * 10 + ["s10"] * 10 + [None] * 15
    video, log = film(tmp_path / "door.mkv", list(map(scene, people)), 0.2), tmp_path / "log"
    options = ("--camera", video, *as_a_door(receiver), "--log", log)
    for n_answers in (3, 6):
        with start(
            tmp_path, "serve", own_gallery, *options, "--jobs=1", "--name=Back door", ready=False
        ) as station:
            wait_for(lambda n=n_answers: len(logged(log)) == n)
            wait_for(lambda: station.full.get("/api/live").json()["present"] is None)
    posts = [json.loads(body) for body, _ in receiver.posts]
    assert [(post["name"], post["station"]) for post in posts] == [(None, "Back door"), ("s10", "Back door")]
    assert outcomes(logged(log)) == [
        *[("s6", True), ("unknown", False), ("s10", False)],
        *[("s6", True), ("unknown", True), ("s10", True)],  # the same pixels, after the restart
    ]
    assert {json.loads(line)["station"] for line in log.read_text().splitlines()} == {"Back door"}


def test_no_old_capture_opens_the_door(start, receiver, own_gallery, scene, tmp_path, wait_for):
    (folder := tmp_path / "camera").mkdir()
    log, frame = tmp_path / "log", scene("s6")
    options = ("--watch", folder, *as_a_door(receiver), "--log", log)
    cv2.imwrite(str(folder / "before.png"), scene("s10"))
    with start(tmp_path, "serve", own_gallery, *options, "--jobs=1"):
        cv2.imwrite(str(folder / "visit.png"), frame)
        wait_for(lambda: receiver.posts)
    cv2.imwrite(str(folder / "missed.png"), scene("s12"))
    os.utime(folder / "missed.png", (10**9, 10**9))
    (folder / "visit.png").touch()
    frame[100, 150] += 1
    changes = [
        lambda: (folder / "before.png").touch(),
        lambda: shutil.copy(folder / "visit.png", folder / "copy.png"),
        lambda: cv2.imwrite(str(folder / "visit.png"), frame),
        lambda: cv2.imwrite(str(folder / "new.png"), scene("s6")),
    ]
    with start(tmp_path, "serve", own_gallery, *options, "--jobs=1"):
        for n_before, change in enumerate([*changes, lambda: None], 2):
            wait_for(lambda n=n_before: len(logged(log)) == n)
            change()
        wait_for(lambda: len(receiver.posts) == 2)
    lines = logged(log)
    assert [(line["path"].rpartition(os.sep)[2], line["status"], line["late"]) for line in lines] == [
        (f"{name}.png", "match", is_late)
        for name, is_late in zip(
            ("visit", "missed", "before", "copy", "visit", "new"), [False, *[True] * 4, False], strict=True
        )
    ]
    assert (datetime.fromisoformat(lines[1]["time"]).timestamp(), len(receiver.posts)) == (10**9, 2)


@pytest.fixture
def stream():
    """Motion JPEG over HTTP, of whatever `next_frame` gives. With `is_locked` it asks for a password."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401 if server.is_locked else 200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                while not (server.is_locked or done.wait(0.05)):
                    jpeg = cv2.imencode(".jpg", server.next_frame(), [cv2.IMWRITE_JPEG_QUALITY, 97])[
                        1
                    ].tobytes()
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")

        def log_message(self, *_):
            pass

    done = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.is_locked, server.url = False, f"http://user:secret@127.0.0.1:{server.server_port}/video"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        done.set()
        server.shutdown()


def test_a_locked_or_frozen_camera_says_so_and_opens_no_door(
    start, receiver, stream, own_gallery, scene, tmp_path, wait_for
):
    still = scene("s6")
    stream.is_locked, stream.next_frame = True, lambda: still
    options = ("--camera", stream.url, *as_a_door(receiver))
    with start(tmp_path, "serve", own_gallery, *options, "--jobs=1", ready=False) as station:

        def problem():
            return station.full.get("/api/live").json()["problem"] or ""

        wait_for(lambda: "refuses the user name or password" in problem())
        stream.is_locked = False
        wait_for(lambda: "frozen" in problem())
        assert (station.anonymous.get("/api/health").json()["ready"], receiver.posts) == (False, [])
        stream.next_frame = lambda: scene("s10")
        wait_for(lambda: receiver.posts and station.anonymous.get("/api/health").json()["ready"])
    assert [json.loads(body)["name"] for body, _ in receiver.posts] == ["s10"]
    assert "secret" not in station.messages.read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_stream_quietly(gallery, stream, scene):
    stream.next_frame = lambda: scene("s6")
    command = [sys.executable, "-m", "hsface", "identify", gallery.path, "--camera", stream.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "match s6" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            messages = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, len(messages.splitlines())) == (0, 1)


def test_a_slow_camera_is_one_visit_and_healthy(start, receiver, own_gallery, scene, tmp_path, wait_for):
    np.save(latest := tmp_path / "latest.npy", scene("s10"))
    options = ("--camera", latest, *as_a_door(receiver))
    with start(tmp_path, "serve", own_gallery, *options, "--jobs=1", ready=False) as station:
        wait_for(lambda: np.save(latest, scene()) or station.anonymous.get("/api/health").json()["ready"])
        health = []
        for _ in range(4):
            np.save(latest, scene("s6"))
            time.sleep(2.8)
            health.append(station.anonymous.get("/api/health").json()["ready"])
        wait_for(lambda: receiver.posts)
    assert (health, [json.loads(body)["name"] for body, _ in receiver.posts]) == ([True] * 4, ["s6"])


def test_a_file_that_hangs_its_decoder_holds_up_nothing(
    start, shared, own_gallery, scene, tmp_path, wait_for
):
    latest = shutil.copy(shared / "formats" / "damaged" / "hangs.h5", tmp_path / "latest.h5")
    options = ("--camera", latest, "--time-limit=2", "--jobs=1")
    with start(tmp_path, "serve", own_gallery, *options, ready=False) as station:
        wait_for(lambda: "given up after 2 s" in station.full.get("/api/live").json()["problem"])
        assert station.full.get("/api/people").status_code == 200

        def is_answered():
            with h5py.File(draft := tmp_path / "draft", "w") as file:
                file["cube"] = scene("s6")[..., None].repeat(3, axis=2)
            draft.replace(latest)
            return station.full.get("/api/live").json()["answers"]

        assert wait_for(is_answered)[0]["name"] == "s6"
