import json

import cv2
import numpy as np
import pytest

import hsface
from hsface.station import tasks
from hsface.station.schemas import EnrolForm


def without(answer, *keys):
    return {key: value for key, value in answer.items() if key not in keys}


def test_answers_are_those_of_the_command_line(station, captures, bob, bands, cli, monkeypatch):
    monkeypatch.chdir(captures)
    singles = ["ada.npz", "bad.npy", "print.npz", "stranger.npz", "three.npz"]
    in_folder = [(f"bands/{file.name}", file.read_bytes()) for file in bands.iterdir()]
    served = station.send("identify", *bob, *in_folder, *(captures / name for name in singles), top=2).json()
    printed = cli(
        "identify", station.gallery, *(one["path"] for one in served), "--json", "--top=2", "--jobs=1"
    )
    assert [without(one, "time") for one in served] == [without(one, "time") for one in printed.records]
    assert {one["path"]: one["name"] or one["status"] for one in served} == {
        "ada.npz": "Ada",
        "bad.npy": "error",
        "bands": "Ada",
        "bob.hdr": "Bob",
        "print.npz": "not_skin",
        "stranger.npz": "unknown",
        "three.npz": "several_faces",
    }


def test_loose_bands_are_one_capture(station, bands):
    assert [one["name"] for one in station.send("identify", *bands.iterdir()).json()] == ["Ada"]


def test_files_of_one_name_are_all_answered(station, captures):
    files = [("x.npz", (captures / name).read_bytes()) for name in ("ada.npz", "stranger.npz")]
    answers = station.send("identify", *files).json()
    assert {one["path"]: one["name"] for one in answers} == {"x.npz": "Ada", "(2)/x.npz": None}


def test_a_file_that_is_left_out_is_reported(station, captures):
    answers = station.send("identify", captures / "ada.npz", ("lone.raw", bytes(99))).json()
    skipped = "lone.raw: skipped: it has no ENVI header: tried lone.raw.hdr, lone.hdr"
    assert [one["error"] for one in answers] == [None, skipped]


def test_any_of_several_faces_can_be_picked(station, captures):
    answers = [station.send("identify", captures / "three.npz", face=face).json()[0] for face in "1234"]
    assert [one["candidates"][0]["name"] for one in answers[:3]] == ["Ada", "Bob", "Cyd"]
    assert answers[3]["reason"] == "there is no face number 4: 3 found"


def test_verify(station, bob):
    assert station.send("verify", *bob, name="Bob").json()[0]["status"] == "match"
    assert station.send("verify", *bob, name="Ada").json()[0]["status"] == "unknown"
    missing = station.send("verify", *bob, name="Zed")
    assert (missing.status_code, missing.json()) == (404, {"detail": "nobody called 'Zed' is enrolled"})


def test_the_view_shows_the_capture_itself(station, captures, cube):
    (answer,) = station.send("identify", captures / "masked.npz", view=True).json()
    view, probe = answer["view"], cube("s10", 4, mask=True)
    assert [band["nm"] for band in view["bands"]] == probe.wavelengths.tolist()
    assert view["cover"]["worn"] == ["mask"]
    assert view["portraits"][0] == answer["capture"]
    # Under a halogen lamp, skin is several times brighter in the red than in the blue.
    assert view["spectrum"]["values"][-1] > 3 * view["spectrum"]["values"][0]


def test_a_dry_run_tells_of_a_likeness_and_stores_nothing(station, captures):
    before = station.gallery.read_bytes()
    (result,) = station.send("enroll", captures / "ada.npz", name="Eve", dry_run=True).json()
    assert (result["status"], result["id"], result["finding"]["other"]) == ("ready", None, "Ada")
    assert station.gallery.read_bytes() == before
    assert not station.log.exists()


def test_a_dry_run_extracts_once_for_its_result_and_its_template(captures, monkeypatch):
    calls, extract = [], hsface.Fusion.extract_face
    monkeypatch.setattr(hsface.Fusion, "extract_face", lambda *given: calls.append(1) or extract(*given))
    form = EnrolForm(name="Dee", dry_run=True, view=True)
    result = tasks.enrol(hsface.Gallery(captures / "three.gallery"), captures / "stranger.npz", form)
    assert (result["status"], "template" in result["view"], len(calls)) == ("ready", True, 1)


def test_enrolment_records_no_temporary_path(station, captures, cli):
    files = [captures / name for name in ("bad.npy", "print.npz", "stranger.npz")]
    results = station.send("enroll", *files, name="Dee").json()
    assert [one["status"] for one in results] == ["error", "not_skin", "added"]
    (listed,) = cli("list", station.gallery, "Dee", "--json").records
    assert (listed["id"], listed["source"]) == (results[2]["id"], None)
    assert b"hsface-upload" not in station.gallery.read_bytes() + station.log.read_bytes()
    assert station.full.get("/api/people").json()[3] == {"name": "Dee", "captures": [listed]}
    assert station.send("enroll", files[2], name="Dee").json()[0]["status"] == "already"
    assert station.send("identify", captures / "stranger2.npz").json()[0]["name"] == "Dee"
    portrait = station.full.get(f"/api/portraits/{listed['id']}").content
    assert cv2.imdecode(np.frombuffer(portrait, np.uint8), cv2.IMREAD_COLOR).shape == (192, 160, 3)


def test_changes_reach_the_file_and_the_log(station, captures):
    odd = '../a/b?c="<b>'
    changes = [
        ("rename", {"name": "Ada", "to": odd}, 200),
        ("rename", {"name": "Cyd", "to": "Bob"}, 409),
        ("rename", {"name": "Cyd", "to": "Bob", "merge": True}, 200),
        ("move", {"capture": 3, "to": "Dee"}, 200),
        ("remove", {"name": odd, "captrue": 1}, 422),
        ("remove", {"name": odd, "capture": 1}, 200),
        ("remove", {"name": "Dee"}, 200),
        ("remove", {"name": "Dee"}, 404),
    ]
    for route, change, code in changes:
        assert station.full.post(f"/api/{route}", json=change).status_code == code, change
    assert hsface.Gallery(station.gallery).people == {odd: 1, "Bob": 3}
    assert station.full.get("/api/portraits/1").status_code == 404
    station.send("identify", captures / "bad.npy")
    lines = [json.loads(line) for line in station.log.read_text().splitlines()]
    assert [line["event"] for line in lines] == ["rename", "rename", "move", "remove", "remove", "identify"]
    assert station.log.stat().st_mode & 0o777 == 0o600


def test_a_person_removed_from_the_command_line_is_gone(station, captures, anew, cli, wait_for):
    anew("ada.npz", station.camera / "before-removal.npz")
    wait_for(lambda: "before-removal" in station.full.get("/api/live").text)
    assert all(station.send("identify", captures / "ada.npz").json()[0]["name"] == "Ada" for _ in range(2))
    assert cli("remove", station.gallery, "Ada").code == 0
    replies = [station.send("identify", captures / "ada.npz") for _ in range(2)]  # one for each worker
    replies += [station.full.get("/api/people"), station.full.get("/api/live")]
    assert all(reply.status_code == 200 and "Ada" not in reply.text for reply in replies)


def test_a_missing_gallery(station, captures):
    station.gallery.unlink()
    assert station.full.get("/api/people").json() == []
    refused = station.send("identify", captures / "ada.npz")
    assert (refused.status_code, refused.json()["detail"]) == (409, "nobody is enrolled: enrol someone first")
    assert (
        station.send("enroll", captures / "ada.npz", name="Ada", dry_run=True).json()[0]["status"] == "ready"
    )
    assert not station.gallery.exists()


@pytest.mark.parametrize(
    ("route", "fields", "code", "words"),
    [
        ("enroll", {}, 422, "name: Field required"),
        ("enroll", {"name": " "}, 400, "not empty"),
        ("enroll", {"name": "Dee", "consent": False}, 400, "consented"),
        ("enroll", {"name": "Dee", "dryrun": True}, 422, "dryrun"),
        ("identify", {"fmr": 2}, 422, "fmr"),
        ("identify", {"white": "/somewhere"}, 422, "white"),
        ("identify", {"face": "x" * 5000}, 413, "field"),
    ],
)
def test_bad_fields(station, captures, route, fields, code, words):
    reply = station.send(route, captures / "bad.npy", **fields)
    assert reply.status_code == code
    assert words in reply.json()["detail"]


def test_the_openapi_description_has_the_routes_and_their_fields(station):
    paths = station.full.get("/openapi.json").json()["paths"]
    assert {"/api/health", "/api/identify", "/api/verify", "/api/people", "/api/remove"} < set(paths)
    form = paths["/api/enroll"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["files", "name"]
