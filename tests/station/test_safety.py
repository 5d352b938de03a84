import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack

import h5py
import numpy as np
import psutil
import pytest

import hsface


def routes(station):
    for path, methods in station.full.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method, re.sub(r"{\w+}", "1", path)


def test_only_the_health_check_needs_no_token(station):
    for method, path in [*routes(station), ("get", "/"), ("get", "/openapi.json"), ("get", "/other")]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"token={station.token}"}):
            reply = station.anonymous.request(method, path, headers=headers)
            assert reply.status_code == (200 if path == "/api/health" else 401), path
            assert reply.headers["cache-control"] == "no-store"
    assert station.anonymous.get("/api/health").json() == {"ready": True}
    assert station.anonymous.get(station.link).status_code == 200
    assert station.anonymous.get(f"/api/people?token={station.token}").status_code == 401


def test_the_limited_key_reaches_only_its_routes(station):
    allowed = {
        path for method, path in routes(station) if station.limited.request(method, path).status_code != 403
    }
    assert allowed == {"/api/health", "/api/identify", "/api/verify", "/api/station"}
    assert set(station.limited.get("/api/station").json()) == {"role", "limits"}


def test_the_limited_key_learns_of_nobody_else(station, captures):
    def ask(route, file, **fields):
        return station.send(route, captures / file, client=station.limited, **fields)

    def names_in(reply):
        return set(re.findall("Ada|Bob|Cyd", reply.text))

    match, full = ask("identify", "ada.npz"), station.send("identify", captures / "ada.npz")
    assert (names_in(match), names_in(full)) == ({"Ada"}, {"Ada", "Bob", "Cyd"})
    assert match.json()[0].keys() == full.json()[0].keys()
    assert not any(match.json()[0][key] for key in ("candidates", "capture", "likeness", "details", "cues"))
    assert not names_in(ask("identify", "stranger.npz"))
    wrong, absent = (ask("verify", "ada.npz", name=name) for name in ("Bob", "Zed"))
    assert not names_in(wrong)
    assert wrong.json()[0] | {"time": 0} == absent.json()[0] | {"time": 0}
    assert ask("identify", "ada.npz", view=True).status_code == 403
    assert ask("verify", "ada.npz", name="Bob", fmr=0.999).status_code == 403


@pytest.mark.parametrize(
    "header", [{"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Host": "other.test"}]
)
def test_other_sites_are_refused_even_with_the_token(station, header):
    reply = station.full.post("/api/remove", json={"name": "Ada"}, headers=header)
    assert reply.status_code == 403
    assert "access-control-allow-origin" not in reply.headers
    assert "Ada" in hsface.Gallery(station.gallery).people


def test_a_file_name_leads_nowhere(station, tmp_path):
    for name in ("../../escaped.npy", "a/../../../escaped.npy", "..\\..\\escaped.npy", "x" * 300, "./"):
        assert station.send("identify", (name, b"data")).status_code == 400, name
    assert station.send("identify", (str(tmp_path / "escaped.npy"), b"data")).json()[0]["status"] == "error"
    assert station.send("identify", ("a", b"data"), ("a/b", b"data")).status_code == 400
    assert not [*station.folder.rglob("escaped*"), *tmp_path.iterdir()]


def test_no_content_makes_it_read_another_file(station, captures, cube, tmp_path, cli):
    (manifest := tmp_path / "list.csv").write_text(f"path,person\n{captures / 'ada.npz'},Ada\n")
    assert cli("identify", station.gallery, manifest, "--json").records[0]["name"] == "Ada"
    data = cube("s5", 3).data
    data.tofile(tmp_path / "secret.raw")
    with h5py.File(tmp_path / "secret.h5", "w") as file:
        file["cube"] = data
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["cube"] = h5py.ExternalLink(str(tmp_path / "secret.h5"), "cube")
    with h5py.File(tmp_path / "external.h5", "w") as file:
        file.create_dataset("cube", data.shape, data.dtype, external=str(tmp_path / "secret.raw"))
    header = (captures / "bob.hdr").read_text() + f"\ndata file = {tmp_path / 'secret.raw'}\n"
    (tmp_path / "names.hdr").write_text(header)
    files = [manifest, *(tmp_path / name for name in ("link.h5", "external.h5", "names.hdr"))]
    for sent in [*([file] for file in files), files, [manifest, manifest]]:
        assert {one["status"] for one in station.send("identify", *sent).json()} == {"error"}, sent


def test_an_upload_is_private_and_goes_when_its_connection_drops(station, wait_for):
    with station.begin_upload(20 * 10**6) as connection:
        connection.sendall(bytes(5 * 10**6))
        (file,) = wait_for(lambda: list(station.uploads.rglob("a.npy")))
        assert [path.stat().st_mode & 0o777 for path in (file, *station.upload_folders())] == [0o600, 0o700]
        assert station.send("identify", ("other.npy", b"")).status_code == 200  # it holds nobody up
    wait_for(lambda: not station.upload_folders())


def test_limits(station, wait_for):
    with station.begin_upload(31 * 10**6) as connection:  # refused before it is sent
        assert connection.recv(12) == b"HTTP/1.1 413"
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    part = b'--b\r\nContent-Disposition: form-data; name="files"; filename="%d"\r\n\r\n\r\n'
    bodies = [
        (iter([part % 1, *[bytes(10**6)] * 31]), 413, "30 MB"),
        (b"".join(part % number for number in range(5001)), 413, "5,000 files"),
        (part % 1, 400, "breaks off"),
        (b"--b\r\nno header\r\n\r\n", 400, "damaged"),
    ]
    for body, code, words in bodies:
        reply = station.full.post("/api/identify", content=body, headers=form)
        assert (reply.status_code, words in reply.text) == (code, True), words
    assert station.full.post("/api/remove", json={"name": "x" * 10**5}).status_code == 413
    with ExitStack() as stack:
        for _ in range(32):
            stack.enter_context(station.begin_upload())
        wait_for(lambda: len(station.upload_folders()) == 32)
        refused = station.send("identify", ("other.npy", b""))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert station.full.get("/api/people").status_code == 200


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's sleep and folder locks")
def test_it_outlives_hangs_and_crashes_and_a_kill_loses_nothing(tmp_path, captures, start, wait_for):
    arguments = ["serve", tmp_path / "g", "--jobs", 1, "--time-limit", 4, "--method=troublesome:Troublesome"]
    with start(tmp_path, *arguments, HSFACE_TOKEN="a-token-of-my-own-choosing") as station:
        assert "my-own" not in station.printed
        files = [tmp_path / "a-hang.npy", tmp_path / "b-crash.npy", captures / "stranger.npz"]
        for file, rows in zip(files, (7, 9), strict=False):
            np.save(file, np.ones((rows, 20)))
        hung, crashed, added = station.send("enroll", *files, name="Ada").json()
        assert hung["error"].startswith("a-hang.npy: it was given up after 4 s")
        assert crashed["error"].startswith("b-crash.npy: the process that worked on it died")
        assert added["status"] == "added"
        children = psutil.Process(station.process.pid).children()
        with station.begin_upload(10**7) as connection:
            connection.sendall(bytes(5 * 10**6))
            wait_for(lambda: list(station.uploads.rglob("a.npy")))
            station.process.kill()
        wait_for(lambda: all(map(has_ended, children)))
    assert station.upload_folders()
    with start(tmp_path, *arguments, "--tls-proxy") as station:
        assert station.full.get("/api/station", headers={"Host": "proxy.test"}).status_code == 200
        assert not station.upload_folders()
        assert [person["name"] for person in station.full.get("/api/people").json()] == ["Ada"]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(tmp_path, start):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    options = ["--cert", cert, "--key", key, "--jobs", 1]
    with start(
        tmp_path, "serve", tmp_path / "g", *options, verify=ssl.create_default_context(cafile=cert)
    ) as station:
        assert station.url.startswith("https://127.0.0.1:")
        assert station.full.get("/api/people").json() == []


def test_what_it_refuses_to_start_with(tmp_path, cli, monkeypatch):
    (notes := tmp_path / "notes.txt").write_text("my notes, which are no gallery")
    gallery = tmp_path / "g"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = ["--port", taken.getsockname()[1]]  # so that none of these can go on to serve
        for arguments, words in [
            ([gallery, "--host", "0.0.0.0"], "--tls-proxy"),
            ([gallery, "--cert", notes], "notes.txt: cannot be used for TLS"),
            ([gallery, "--watch", tmp_path / "none"], "none: there is no such folder"),
            ([gallery, "--log", notes], "notes.txt: already exists"),
            ([notes], "notes.txt: this is not an hsface gallery"),
            ([gallery], "--port choose another"),
        ]:
            run = cli("serve", *arguments, *port)
            assert (run.code, run.out, words in run.err.splitlines()[-1]) == (2, "", True), run.err
        monkeypatch.setenv("HSFACE_TOKEN", "same")
        monkeypatch.setenv("HSFACE_IDENTIFY_TOKEN", "same")
        assert "must differ" in cli("serve", gallery, *port).err


def test_other_commands_do_not_import_the_service(captures):
    code = (
        "import atexit, sys; from hsface.cli import main;"
        "atexit.register(lambda: print({'fastapi', 'starlette', 'uvicorn', 'watchfiles'} & set(sys.modules))); main()"
    )
    for arguments in (["--help"], ["identify", captures / "three.gallery", captures / "ada.npz"]):
        run = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
        )
        assert run.stdout.endswith("set()\n")
