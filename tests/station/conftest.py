"""Real stations on loopback, started by the command line."""

import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest

import hsface
from hsface.io import write

ENROLLED = {"Ada": "s5", "Bob": "s10", "Cyd": "s12"}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Station:
    """A running server. Its temporary files go to `uploads`, and its messages to `messages`."""

    def __init__(self, folder, arguments, environment, verify):
        self.folder, self.uploads, self.messages = folder, folder / "uploads", folder / "messages"
        self.gallery, self.log, self.camera = folder / "people.gallery", folder / "log", folder / "camera"
        self.uploads.mkdir(exist_ok=True)
        inherited = {key: value for key, value in os.environ.items() if not key.endswith("_TOKEN")}
        search_path = os.pathsep.join(
            filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
        )
        own = {"TMPDIR": str(self.uploads), "PYTHONPATH": search_path}
        with self.messages.open("w") as messages:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "hsface", *map(str, arguments), "--port", "0"],
                stdout=subprocess.PIPE,
                stderr=messages,
                text=True,
                env=inherited | own | environment,
            )
        self.printed = ""
        while "Identify only" not in self.printed:
            self.printed += (line := self.process.stdout.readline())
            assert line, self.messages.read_text()
        self.link, self.limited_link = re.findall(r"http\S+", self.printed)
        self.url = self.link.partition("?")[0]
        self.token = environment.get("HSFACE_TOKEN") or self.link.partition("=")[2]
        self.full, self.limited, self.anonymous = (
            httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=verify)
            for headers in (_bearer(self.token), _bearer(self.limited_link.partition("=")[2]), {})
        )

    def send(self, route, *files, client=None, **fields):
        """A file is a path, or a pair of name and content."""
        pairs = [(file.name, file.read_bytes()) if isinstance(file, Path) else file for file in files]
        parts = [("files", pair) for pair in pairs]
        return (client or self.full).post(f"/api/{route}", files=parts, data=fields)

    def begin_upload(self, length=10**6):
        """A connection on which a file has begun, and does not go on."""
        connection = socket.create_connection(("127.0.0.1", httpx.URL(self.url).port), timeout=60)
        connection.sendall(
            f"POST /api/identify HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}\r\n"
            f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {length}\r\n\r\n"
            '--b\r\nContent-Disposition: form-data; name="files"; filename="a.npy"\r\n\r\n'.encode()
        )
        return connection

    def upload_folders(self):
        return list(self.uploads.glob("hsface-upload-*"))


def _bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="session")
def start():
    @contextmanager
    def started(folder, *arguments, verify=True, ready=True, **environment):
        station = Station(folder, arguments, environment, verify)
        try:
            wait_for(lambda: station.anonymous.get("/api/health").json()["ready"] or not ready)
            yield station
        finally:
            for client in (station.full, station.limited, station.anonymous):
                client.close()
            station.process.terminate()
            station.process.communicate(timeout=60)

    return started


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.rfile.read(int(self.headers["Content-Length"])), self.headers))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.url = [], f"http://127.0.0.1:{server.server_port}/door"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(name="wait_for", scope="session")
def wait_for_fixture():
    return wait_for


@pytest.fixture(scope="session")
def captures(tmp_path_factory, cube):
    """A folder of simulated probes, and a gallery of three people."""
    folder = tmp_path_factory.mktemp("captures")
    gallery = hsface.Gallery(folder / "three.gallery")
    for name, person in ENROLLED.items():
        assert gallery.enroll([cube(person, 1), cube(person, 2)], name, jobs=1) == 2
    row = [cube(person, 3) for person in ENROLLED.values()]
    probes = {
        "ada.npz": row[0],
        "bob.hdr": row[1],
        "masked.npz": cube("s10", 4, mask=True),
        "print.npz": cube("s10", 3, picture="print"),
        "stranger.npz": cube("s22", 1),
        "stranger2.npz": cube("s22", 2),
        "three.npz": hsface.Cube(np.hstack([one.data for one in row]), row[0].wavelengths),
    }
    for name, probe in probes.items():
        write(probe, folder / name)
    (folder / "bad.npy").write_bytes(b"\x93NUMPY junk")
    return folder


@pytest.fixture(scope="session")
def anew(captures):
    """Saves a probe as if it were taken again, since a station shows no pixels twice."""
    rng = np.random.default_rng(0)

    def save(name, path):
        old = hsface.read(captures / name)
        write(
            hsface.Cube(old.data ^ rng.integers(0, 2, old.data.shape, old.data.dtype), old.wavelengths), path
        )

    return save


@pytest.fixture(scope="session")
def bob(captures):
    """A header and its data."""
    return sorted(captures.glob("bob.*"))


@pytest.fixture(scope="session")
def bands(captures, cube):
    """Ada as a folder of bands."""
    (folder := captures / "bands").mkdir()
    probe = cube("s5", 3)
    for nm, band in zip(probe.wavelengths, probe.stack, strict=True):
        cv2.imwrite(str(folder / f"{nm:.0f}nm.png"), band)
    return folder


@pytest.fixture(scope="package")
def shared_station(tmp_path_factory, start):
    folder = tmp_path_factory.mktemp("station")
    (folder / "camera").mkdir()
    options = ["--jobs", 2, "--watch", folder / "camera", "--log", folder / "log", "--max-upload", 30]
    with start(folder, "serve", folder / "people.gallery", *options) as station:
        yield station
    assert station.process.returncode == 0


@pytest.fixture
def station(shared_station, captures):
    """With the three people, whatever the last test did. No test may leave an upload or a server error behind."""
    Path(shutil.copy(captures / "three.gallery", shared_station.folder / "draft")).replace(
        shared_station.gallery
    )
    shared_station.log.unlink(missing_ok=True)
    yield shared_station
    wait_for(lambda: not shared_station.upload_folders())
    assert not re.search("Traceback|unexpected", shared_station.messages.read_text())
