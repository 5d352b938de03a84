import io
import json
import shutil
import zipfile
from collections import Counter
from dataclasses import asdict
from datetime import datetime

import numpy as np
import pytest

from hsface import Gallery
from hsface.gallery.sidecars import seen_file
from hsface.pipeline.workers import Workers
from hsface.station.seen import Seen


def read(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_commands_log_their_answers_and_changes(tmp_path, samples, cli):
    gallery, log, photo = tmp_path / "g", tmp_path / "logs" / "log", samples / "s5" / "1.pgm"
    name = 'Zoë "Z" \u200b N'
    for command, *arguments in [
        ("enroll", photo, "--name", "Ada"),
        ("identify", photo),
        ("verify", "Ada", photo),
        ("calibrate", "--reset"),
        ("rename", "Ada", name),
        ("move", 1, "--to", "Bob"),
    ]:
        assert cli(command, gallery, *arguments, "--log", log).code == 0
    assert cli("remove", gallery, "Cy", "--log", log).code == 2
    lines = read(log)
    assert [(line["event"], line.get("name"), line.get("to")) for line in lines] == [
        ("enroll", "Ada", None),
        ("identify", "Ada", None),
        ("verify", "Ada", None),
        ("calibrate", None, None),
        ("rename", "Ada", name),
        ("move", name, "Bob"),
    ]
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
    assert log.stat().st_mode & 0o777 == 0o600


def test_changes_from_python_reach_the_logs(tmp_path, photo):
    Gallery(tmp_path / "g").log_to(tmp_path / "log")
    gallery = Gallery(tmp_path / "g")
    gallery.enroll(photo("s5"), "Ada")
    gallery.enroll_frames([photo("s6")], "Bob")
    for name, person, is_dry_run in (("Cy", "s10", False), ("Di", "s12", True)):
        list(gallery.enroll_each([(photo(person), name)], dry_run=is_dry_run))
    gallery.reset_calibration()
    assert [(line["event"], line.get("name")) for line in read(tmp_path / "log")] == [
        *[("enroll", name) for name in ("Ada", "Bob", "Cy")],
        ("calibrate", None),
    ]


def test_another_file_is_never_appended_to(tmp_path, samples, cli):
    gallery = tmp_path / "g"
    cli("enroll", gallery, samples / "s5" / "1.pgm", "--name", "Ada")
    before = gallery.read_bytes()
    run = cli("remove", gallery, "Ada", "--log", gallery)
    assert (run.code, "is not an hsface log" in run.err, gallery.read_bytes()) == (2, True, before)


def test_a_lost_line_is_reported_and_stops_nothing(tmp_path, caplog):
    journal = Gallery(tmp_path / "g").log_to(tmp_path / "log")
    (tmp_path / "log").unlink()
    (tmp_path / "log").mkdir()
    journal.record("remove", name="Ada")
    assert "a line was lost" in caplog.text


@pytest.fixture
def logged(tmp_path, samples, cli):
    """Ann, who was once called Annie, and Bob, who have each been seen. The log holds whole answers, as it once did."""
    gallery, log = tmp_path / "g", tmp_path / "log"
    for name, person in (("Annie", "s5"), ("Bob", "s6")):
        (tmp_path / name).mkdir()
        for number in (1, 2):
            shutil.copy(samples / person / f"{number}.pgm", tmp_path / name)
        cli("enroll", gallery, tmp_path / name, "--log", log)
    probes = [samples / "s5" / "3.pgm", samples / "s6" / "3.pgm", samples / "s22" / "1.pgm"]
    with log.open("a") as file:
        for answer in cli("identify", gallery, *probes, "--json").records:
            print(json.dumps({"time": answer["time"], "event": "identify", **answer}), file=file)
    cli("verify", gallery, "Annie", probes[1], "--log", tmp_path / "second.log")
    Gallery(gallery).rename("Annie", "Ann")
    cli("identify", gallery, probes[0], "--log", log)
    return gallery, log


def test_removal_erases_a_person_from_every_log_under_every_name(logged, cli, tmp_path):
    gallery, log = logged
    before = read(log)
    assert [len(line["candidates"]) for line in before if line["event"] == "identify"] == [2, 2, 2, 1]
    assert cli("remove", gallery, "Ann").code == 0
    assert not [path for path in tmp_path.iterdir() if path.is_file() and b"Ann" in path.read_bytes()]
    after = read(log)
    assert [line["event"] for line in after] == [*(line["event"] for line in before), "remove"]
    assert [line["event"] for line in after if line.get("name") == "Bob"] == ["enroll", "enroll", "identify"]
    assert log.stat().st_mode & 0o777 == 0o600


def test_removal_spares_a_former_namesake(logged, samples):
    gallery, log = Gallery(logged[0]), logged[1]
    gallery.enroll(samples / "s10" / "1.pgm", "Annie")
    gallery.remove("Annie")
    assert [line["event"] for line in read(log) if line.get("name") == "Annie"] == [
        *("enroll", "enroll", "identify", "rename")
    ]


def test_an_answer_that_was_under_way_does_not_bring_the_name_back(logged, samples):
    gallery = Gallery(logged[0])
    answer = gallery.identify(samples / "s5" / "3.pgm")
    gallery.remove("Ann")
    gallery.log_to(logged[1]).record("identify", **asdict(answer))
    assert (answer.name, "Ann" in logged[1].read_text()) == ("Ann", False)


def test_the_line_after_a_torn_one_is_kept(tmp_path):
    (tmp_path / "log").write_text('{"time": "2001-01-01T00:00:00+00:00", "ev')
    (journal := Gallery(tmp_path / "g").log_to(tmp_path / "log")).record("start")
    assert [line["event"] for line, _ in journal.lines()] == ["start"]


def test_all_that_is_held_on_one_person_and_nothing_of_another(logged, cli, tmp_path):
    out = tmp_path / "ann.zip"
    assert cli("list", logged[0], "Ann", "--out", out).code == 0
    with zipfile.ZipFile(out) as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    assert held["portraits/2.jpg"] == Gallery(logged[0]).portrait(2)
    np.testing.assert_array_equal(
        np.load(io.BytesIO(held["templates/1.npz"]))["blocks"],
        Gallery(logged[0]).store.contents().templates["blocks"][0],
    )
    assert [capture["id"] for capture in json.loads(held["captures.json"])] == [1, 2]
    events = [json.loads(line)["event"] for line in held["log.jsonl"].splitlines()]
    assert sorted(events) == ["enroll", "enroll", "identify", "identify", "rename", "verify"]
    assert (out.stat().st_mode & 0o077, any(b"Bob" in content for content in held.values())) == (0, False)
    assert cli("list", logged[0], "Nobody", "--out", tmp_path / "nobody.zip").code == 2


def test_changes_during_a_rebuild_reach_the_new_gallery(logged, samples, tmp_path):
    old, changes = Gallery(logged[0]), []
    old.enroll(samples / "s10" / "1.pgm", "Cy")

    def change(_):
        if len(changes) == 3:  # by now both have a capture in the new gallery
            old.remove("Ann")
            old.rename("Bob", "Robert")
            old.enroll(samples / "s12" / "1.pgm", "Di")
        changes.append(None)

    portrait = old.portrait(1)
    outcomes = Gallery(old.path).rebuild(new := tmp_path / "new", workers=Workers(1, progress=change))
    assert Gallery(new).people == {"Cy": 1, "Di": 1, "Robert": 2} == Counter(one.person for one in outcomes)
    assert b"Ann" not in new.read_bytes() and portrait[-400:] not in new.read_bytes()
    Gallery(new).remove("Robert")
    assert "Bob" not in logged[1].read_text()


def test_a_station_on_a_rebuilt_gallery_knows_the_old_captures(logged, cli, tmp_path):
    Seen(seen_file(logged[0])).add([b"answered"])
    cli("rebuild", logged[0], tmp_path / "new")
    assert Seen(seen_file(tmp_path / "new")).has(frozenset([b"answered"]))


def test_named_keys_follow_a_backup_and_a_rebuild_and_need_a_gallery(logged, cli, tmp_path):
    assert (cli("keys", "add", tmp_path / "mistyped", "door").code, list(tmp_path.glob("mistyped*"))) == (
        2,
        [],
    )
    cli("keys", "add", logged[0], "door")
    for command in ("backup", "rebuild"):
        assert f"{command}.keys" in cli(command, logged[0], tmp_path / command).err
        assert [key["name"] for key in cli("keys", "list", tmp_path / command, "--json").records] == ["door"]
    cli("keys", "remove", logged[0], "door")
    cli("backup", logged[0], tmp_path / "backup", "--overwrite")
    assert cli("keys", "list", tmp_path / "backup", "--json").records == []
