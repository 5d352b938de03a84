"""`evaluate GALLERY`."""

import shutil

import cv2
import numpy as np
import pytest

import hsface
from hsface.simulation.pictures import as_picture


class Pixels(hsface.Method):
    name = "pixels"
    needs_face = False

    def extract(self, cube):
        return {"pixels": cube.data.astype(np.float32) - 100}


OWN = f"--method={__name__}:Pixels"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Twenty enrolled people with two probes each, and thirty strangers."""
    root, rng = tmp_path_factory.mktemp("site"), np.random.default_rng(0)
    for number in range(50):
        look = rng.normal(100, 10, (8, 8, 2))
        for visit, part in enumerate(("enrol", "probes", "probes") if number < 20 else ("strangers",)):
            (folder := root / part / f"p{number}").mkdir(parents=True, exist_ok=True)
            np.save(folder / f"{visit}.npy", look + rng.normal(0, 3, look.shape))
    hsface.Gallery(root / "door", Pixels()).enroll(root / "enrol", jobs=1)
    return root


def command(site, *more, gallery=None, probes=None, strangers=None):
    sets = ("--probes", probes or site / "probes", "--strangers", strangers or site / "strangers")
    return "evaluate", gallery or site / "door", *sets, OWN, "--jobs=1", *more


def test_three_verdicts_and_an_untouched_gallery(site, tmp_path, cli):
    before = (site / "door").read_bytes()
    few = cli(*command(site))
    assert (few.code, few.out.splitlines()[-1].split(".")[0]) == (0, "Verdict: too_few")
    # With no errors, 72 people show 5 % and 368 show 1 %.
    assert "52 more enrolled people" in few.out
    assert "338 more strangers" in few.out

    limits = ("--fnir=0.2", "--fpir=0.2", "--json")
    assert cli(*command(site, *limits)).records[0]["verdict"] == "pass"
    for number in range(10):  # look-alikes
        look = np.load(site / "enrol" / f"p{number}" / "0.npy")
        hsface.write(hsface.Cube(look + np.roll(look, 1, 0) / 5 - 20), tmp_path / f"twin{number}" / "1.npy")
    (record,) = cli(*command(site, *limits, strangers=tmp_path)).records
    assert [check["verdict"] for check in record["checks"]] + [record["verdict"]] == ["pass", "fail", "fail"]
    assert (site / "door").read_bytes() == before


def test_it_answers_as_the_calibrated_gallery_does(site, tmp_path):
    gallery = hsface.Gallery(shutil.copy(site / "door", tmp_path), Pixels())
    paths = sorted(site.glob("strangers/*/*.npy"))

    def rates(**fmr):
        record = hsface.acceptance_test(gallery, site / "probes", site / "strangers", jobs=1, **fmr)
        matched = np.mean([answer.status == "match" for answer in gallery.identify_each(paths, **fmr)])
        assert record["stranger_match_rate"] == record["checks"][1]["rate"] == pytest.approx(matched)
        return record["fmr"], matched

    assert rates(fmr=0.9)[1] > rates()[1] == 0
    gallery.calibrate(site / "strangers", fmr=0.6)
    assert rates()[0] == 0.6


def test_copies_and_broken_files_cannot_earn_a_pass(site, tmp_path, cli):
    probes, strangers = (shutil.copytree(site / part, tmp_path / part) for part in ("probes", "strangers"))
    shutil.copy(site / "enrol/p0/0.npy", probes / "p0" / "again.npy")
    shutil.copytree(strangers / "p20", strangers / "alias")
    (strangers / "p21" / "0.npy").write_bytes(b"broken")
    (probes / "p1" / "1.npy").write_bytes(b"broken")
    run = cli(*command(site, "--json", probes=probes, strangers=strangers))
    missed, matched = run.records[0]["checks"]
    assert (run.code, missed["errors"], missed["captures"], matched["people"]) == (2, 1, 40, 29)
    assert run.err.count("same content") == 2


def test_it_says_so_when_recompressed_copies_cannot_be_looked_for(site, tmp_path, cli):
    assert "unnoticed" not in cli(*command(site)).err
    hsface.Gallery(tmp_path / "door", Pixels(), templates_only=True).enroll(site / "enrol", jobs=1)
    run = cli(*command(site, gallery=tmp_path / "door"))
    assert (run.code, "the files of 20 enrolled capture(s) cannot be read" in run.err) == (0, True)


@pytest.mark.parametrize(
    ("change", "more", "message"),
    [
        ({"strangers": "probes"}, [], "is among the strangers, and is enrolled"),
        ({"probes": "strangers"}, [], "no probe is of an enrolled person"),
        ({"probes": "enrol"}, [], "every probe has the same content"),
        ({"gallery": "gone.gallery"}, [], "there is no such gallery"),
        ({"gallery": "enrol"}, ["--fnir=0.1"], "--fnir goes with a gallery"),
        ({}, ["--split=loo"], "--split goes with a dataset"),
        ({}, ["--fnir=5"], "between 0 and 1"),
    ],
)
def test_wrong_use(site, cli, change, more, message):
    run = cli(*command(site, *more, **{key: site / name for key, name in change.items()}))
    assert (run.code, run.out) == (2, "")
    assert message in run.err.splitlines()[-1]


def test_photographs_at_a_door_with_pictures_and_a_report(samples, cube, tmp_path, cli):
    for part, person, number in (("enrol", "s5", 1), ("probes", "s5", 2), ("strangers", "s6", 1)):
        (folder := tmp_path / part / person).mkdir(parents=True)
        shutil.copy(samples / person / f"{number}.pgm", folder)
    cv2.imwrite(str(tmp_path / "probes/s5/again.jpg"), cv2.imread(str(samples / "s5/1.pgm"), 0))
    hsface.write(as_picture(cube("s5", 3), "grey_print"), tmp_path / "<b>" / "s5" / "1.hdr")
    assert cli("enroll", tmp_path / "door", tmp_path / "enrol").code == 0
    sets = [f"--{part}={tmp_path / part}" for part in ("probes", "strangers")]
    test = ("evaluate", tmp_path / "door", *sets, "--attacks", tmp_path / "<b>", "--json", "--jobs=1")
    (plain,), (strict,) = cli(*test).records, cli(*test, "--require-skin", "--report", tmp_path / "r").records
    assert (plain["probes"], len(plain["duplicates"]), plain["match_rate"]) == (1, 1, 1)
    assert (strict["match_rate"], strict["bpnrr"], strict["bpcer"]) == (0, 1, None)
    assert [(check["figure"], check["kind"]) for check in strict["checks"]][2] == ("iapar", "<b>")
    page = (tmp_path / "r" / "index.html").read_text()
    assert "Verdict: too_few" in page
    assert "The IAPAR of &lt;b&gt;" in page
