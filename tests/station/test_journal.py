import json
from datetime import datetime

from hsface.station.journal import Journal


def test_commands_log_their_answers_and_changes(tmp_path, samples, cli):
    gallery, log, photo = tmp_path / "g", tmp_path / "logs" / "log", samples / "s5" / "1.pgm"
    name = 'Zoë "Z" \u2028 N'
    for command, *arguments in [
        ("enroll", photo, "--name", "Ada"),
        ("identify", photo),
        ("verify", "Ada", photo),
        ("calibrate", "--reset"),
        ("rename", "Ada", name),
        ("move", 1, "--to", "Bob"),
        ("remove", "Bob"),
    ]:
        assert cli(command, gallery, *arguments, "--log", log).code == 0
    assert cli("remove", gallery, "Bob", "--log", log).code == 2
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(line["event"], line.get("name"), line.get("to")) for line in lines] == [
        ("enroll", "Ada", None),
        ("identify", "Ada", None),
        ("verify", "Ada", None),
        ("calibrate", None, None),
        ("rename", "Ada", name),
        ("move", None, "Bob"),
        ("remove", "Bob", None),
    ]
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
    assert log.stat().st_mode & 0o777 == 0o600


def test_another_file_is_never_appended_to(tmp_path, samples, cli):
    gallery = tmp_path / "g"
    cli("enroll", gallery, samples / "s5" / "1.pgm", "--name", "Ada")
    before = gallery.read_bytes()
    run = cli("remove", gallery, "Ada", "--log", gallery)
    assert (run.code, "is not an hsface log" in run.err, gallery.read_bytes()) == (2, True, before)


def test_a_lost_line_is_reported_and_stops_nothing(tmp_path, caplog):
    journal = Journal(tmp_path / "log")
    (tmp_path / "log").unlink()
    (tmp_path / "log").mkdir()
    journal.record("remove", name="Ada")
    assert "a line was lost" in caplog.text
