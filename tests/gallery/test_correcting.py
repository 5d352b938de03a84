import io
import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

from hsface import Gallery, HsfaceError
from hsface.acquisition.acquire import acquire
from hsface.gallery import tables
from hsface.pipeline.workers import Workers

FOUR = ("s5", "s6", "s10", "s12")


@pytest.fixture(scope="module")
def original(tmp_path_factory, samples):
    path = tmp_path_factory.mktemp("correcting") / "gallery"
    Gallery(path).enroll([samples / person / f"{n}.pgm" for person in FOUR for n in (1, 2, 3)])
    return path


@pytest.fixture
def gallery(original, tmp_path):
    return Gallery(shutil.copy(original, tmp_path))


def test_each_capture_has_a_record_and_a_portrait(gallery, samples, photo, cli):
    records = cli("list", gallery.path, "s6", "--json").records
    assert [(r["id"], r["person"], r["source"]) for r in records] == [
        (3 + n, "s6", str(samples / "s6" / f"{n}.pgm")) for n in (1, 2, 3)
    ]
    assert (records[0]["quality"]["verdict"], records[0]["face"]) == ("good", "only")
    assert 0 <= (datetime.now(UTC) - datetime.fromisoformat(records[0]["enrolled"])).total_seconds() < 3600
    portrait = np.asarray(Image.open(io.BytesIO(gallery.portrait(4))), float)
    assert np.abs(portrait - acquire(photo("s6", 1)).portrait.picture).mean() < 1.5
    assert len(gallery.portrait(4)) < 25_000


def test_a_gallery_can_go_without_portraits_and_sources(samples, tmp_path, cli):
    cli("enroll", tmp_path / "bare", samples / "s5" / "1.pgm", "--templates-only")
    cli("enroll", tmp_path / "bare", samples / "s6" / "1.pgm")
    content = (tmp_path / "bare").read_bytes()
    assert len(Gallery(tmp_path / "bare").captures()) == 2
    assert b"JFIF" not in content and b".pgm" not in content


def test_removing_a_capture_erases_all_of_it_and_its_id_is_not_used_again(gallery, samples, cli):
    portrait = gallery.portrait(12)
    traces = [portrait[start : start + 40] for start in (1000, 5000, 9000)] + [b"s12/3.pgm"]
    assert sum(trace in gallery.path.read_bytes() for trace in traces) >= 3
    assert cli("remove", gallery.path, "s5", "--capture", 12).code == 2
    assert cli("remove", gallery.path, "s12", "--capture", 12).code == 0
    assert not any(trace in gallery.path.read_bytes() for trace in traces)
    gallery.enroll(samples / "s12" / "4.pgm")
    assert [capture.id for capture in gallery.captures("s12")] == [10, 11, 13]


def test_a_misfiled_capture_is_reported_found_and_moved(gallery, samples, cli):
    assert cli("check", gallery.path, "--json").records[0]["verdict"] == "good"
    run = cli("enroll", gallery.path, samples / "s6" / "4.pgm", "--name", "s5")
    assert (run.code, "but like 's6'" in run.err) == (2, True)
    run = cli("enroll", gallery.path, samples / "s6" / "4.pgm", "--name", "s5", "--force")
    assert (run.code, "filed under 's5', but looks like 's6'" in run.err) == (0, True)
    (finding,) = cli("check", gallery.path, "--json").records[0]["findings"]
    assert (finding["kind"], finding["capture"], finding["other"]) == ("wrong_person", 13, "s6")
    assert cli("move", gallery.path, 13, "--to", "s6").code == 0
    assert (gallery.people["s6"], gallery.check()) == (4, [])


def test_a_stranger_among_someones_captures_is_found(gallery, samples):
    gallery.enroll(samples / "s35" / "1.pgm", "s5", force=True)
    assert [(finding.kind, finding.capture, finding.other) for finding in gallery.check()] == [
        ("wrong_person", 13, None)
    ]


def test_one_face_under_two_names_is_reported_found_and_merged(gallery, samples, cli):
    run = cli("enroll", gallery.path, *(samples / "s6" / f"{n}.pgm" for n in (4, 5)), "--name", "six")
    assert run.err.count("'six' and 's6' seem to be one person") == 1
    (finding,) = gallery.check()
    assert (finding.kind, {finding.person, finding.other}) == ("same_face", {"s6", "six"})
    assert "--merge" in cli("rename", gallery.path, "six", "s6").err
    assert cli("rename", gallery.path, "six", "s6", "--merge").code == 0
    assert (gallery.people["s6"], gallery.check()) == (5, [])


@pytest.mark.parametrize(
    ("rate", "status", "n_findings"), [(0.5, "added", 0), (0.7, "added", 1), (0.9, "error", 0)]
)
def test_without_a_network_a_low_score_warns_and_a_very_low_one_refuses(
    gallery, photo, monkeypatch, rate, status, n_findings
):
    """The new capture gets, against every other, the score that this share of impostors reaches."""
    method, new = gallery.method, gallery.setup.extractor().extract(photo("s5", 4))[0].template
    low, real = method.known_impostors().threshold(rate), type(method).matcher

    def matcher(self, enrolled, people):
        is_new = np.array([np.array_equal(blocks, new["blocks"]) for blocks in enrolled["blocks"]])

        def compare(probe):
            found = real(self, enrolled, people)(probe)
            return replace(
                found,
                scores=np.where(is_new != np.array_equal(probe["blocks"], new["blocks"]), low, found.scores),
            )

        return compare if len(people) == len(is_new) else real(self, enrolled, people)

    monkeypatch.setattr(type(method), "matcher", matcher)
    (result,) = gallery.enroll_each([(photo("s5", 4), "s5")])
    assert (result.status, bool(result.finding)) == (status, rate > 0.6)
    assert [finding.capture for finding in gallery.check()] == [13] * n_findings


def test_no_portrait_enters_a_gallery_that_was_meanwhile_made_without_them(photo, tmp_path):
    with Gallery(tmp_path / "g").enroller() as enroller:
        Gallery(tmp_path / "g", templates_only=True).enroll(photo("s5"), "s5")
        with pytest.raises(HsfaceError, match="meanwhile made"):
            enroller.enrol(enroller.extractor.extract(photo("s6"))[0], "s6")
    assert b"JFIF" not in (tmp_path / "g").read_bytes()


def test_a_batch_is_audited_against_itself(samples, tmp_path, monkeypatch):
    monkeypatch.setattr("hsface.gallery.audit._BATCH", 2)
    pairs = [(samples / person / "1.pgm", person) for person in FOUR] + [(samples / "s6" / "4.pgm", "again")]
    results = list(Gallery(tmp_path / "gallery").enroll_each(pairs))
    assert [len(result.warnings) for result in results] == [0, 0, 0, 0, 1]
    assert "(captures 5 and 2)" in results[-1].warnings[0]


def test_spaces_make_no_new_person_and_capitals_are_asked_about(gallery, samples):
    gallery.enroll(samples / "s5" / "4.pgm", " s5 ")
    for change in (
        lambda: gallery.enroll(samples / "s5" / "5.pgm", "S5"),
        lambda: gallery.rename("s6", "S5"),
        lambda: gallery.move(4, "S5"),
    ):
        with pytest.raises(HsfaceError, match="is 'S5' the enrolled 's5'"):
            change()
    gallery.rename("s5", "S5")
    assert gallery.people == {"S5": 4, "s10": 3, "s12": 3, "s6": 3}


def test_a_folder_whose_name_is_not_text_fails_alone(samples, tmp_path, cli):
    for folder, person in ((b"caf\xe9", "s5"), (b"good", "s6")):
        (target := tmp_path / "in" / os.fsdecode(folder)).mkdir(parents=True)
        shutil.copy(samples / person / "1.pgm", target)
    assert "1 added, 0 already there, 1 failed" in cli("enroll", tmp_path / "gallery", tmp_path / "in").out


def test_a_running_batch_stops_matching_a_removed_person(gallery, samples):
    answers = gallery.identify_each([samples / "s6" / "4.pgm"] * 6, Workers(2))
    assert next(answers).name == "s6"
    Gallery(gallery.path).remove("s6")
    assert {candidate.name for answer in answers for candidate in answer.candidates} == {"s5", "s10", "s12"}


def test_its_own_changes_do_not_make_it_read_the_file_again(gallery, samples, monkeypatch):
    reads, read_rows = [], tables.read_rows
    monkeypatch.setattr(tables, "read_rows", lambda *given: reads.append(1) or read_rows(*given))
    for number in (1, 2):
        gallery.enroll(samples / "s16" / f"{number}.pgm")
        assert gallery.identify(samples / "s16" / f"{number}.pgm").name == "s16"
    gallery.remove("s6")
    gallery.move(1, "moved")
    assert gallery.people == {"moved": 1, "s5": 2, "s10": 3, "s12": 3, "s16": 2}
    assert gallery.identify(samples / "s10" / "1.pgm").name == "s10"
    assert len(reads) == 1
    Gallery(gallery.path).rename("s16", "other")
    assert gallery.identify(samples / "s16" / "1.pgm").name == "other"


def test_a_path_is_not_taken_for_an_address(gallery, tmp_path):
    odd = shutil.copy(gallery.path, tmp_path / "a?mode=memory#%20")
    assert Gallery(f"/{odd}").people == gallery.people  # two slashes, as a Windows share begins


def test_a_manifests_attacks_are_not_enrolled(samples, tmp_path, cli):
    rows = [f"{samples / 's5' / '1.pgm'},s5,gallery", f"{samples / 's5' / '2.pgm'},s5,attack"]
    (tmp_path / "all.csv").write_text("\n".join(["path,person,role", *rows]))
    assert "1 added" in cli("enroll", tmp_path / "gallery", tmp_path / "all.csv").out
    assert Gallery(tmp_path / "other").enroll(tmp_path / "all.csv") == 1
