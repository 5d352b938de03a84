"""Presentation attacks, and captures from another camera."""

import csv

import numpy as np
import pytest
from sklearn.metrics import roc_curve

import hsface
from hsface import Protocol, evaluate
from hsface.errors import IncomparableError
from hsface.evaluation.figures import attack_curve
from hsface.evaluation.inputs import as_attacks, attack_kind
from hsface.io import Capture
from hsface.simulation.pictures import as_picture

PEOPLE = ("s5", "s6", "s10")


@pytest.fixture(scope="module")
def folder(cube, tmp_path_factory):
    """One probe is secretly a print, and the pictures of the kind "twin" are live faces."""
    root = tmp_path_factory.mktemp("attacks")
    for person in PEOPLE:
        probe = as_picture(cube(person, 2), "grey_print") if person == "s6" else cube(person, 2)
        parts = {"gallery": cube(person, 1), "probe": probe, "pictures/twin": cube(person, 3)}
        for part, own in {**parts, "pictures/grey": as_picture(cube(person, 3), "grey_print")}.items():
            hsface.write(own, root / part / person / "1.hdr")
    hsface.write(hsface.Cube(np.ones((64, 64, 31)), probe.wavelengths), root / "pictures/twin/s5/blank.hdr")
    return root


def test_the_rates_are_those_of_a_gallerys_own_answers(folder, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("hsface.report.plots.draw_files", lambda chart, formats: dict.fromkeys(formats, b""))
    sets = (folder / "gallery", "--probes", folder / "probe", "--attacks", folder / "pictures")
    run = cli("evaluate", *sets, "--json", "--jobs=1", "--report", tmp_path)
    (record,) = run.records
    gallery = hsface.Gallery(tmp_path / "gallery")
    gallery.enroll([folder / "gallery" / person for person in PEOPLE])
    twins = [gallery.identify(path).status for path in folder.glob("pictures/twin/*/*.hdr")]
    assert run.code == 0
    assert "unclear" not in run.err  # a folder for each kind is the documented layout
    assert record["apcer"] == {"grey": 0, "twin": 1}
    assert record["attack_match_rate"] == {"grey": 0, "twin": twins.count("match") / 4}
    assert (record["attacks"], record["attacks_not_acquired"]) == (
        {"grey": 3, "twin": 4},
        {"grey": 0, "twin": 1},
    )
    assert record["bpcer"] == pytest.approx(1 / 3)
    # The refused probe was acquired and keeps its rank, and no picture counts as a probe or a stranger.
    assert (record["failure_to_acquire"], record["rank1"], record["probes"], record["strangers"]) == (
        0,
        1,
        3,
        0,
    )
    with (tmp_path / "scores" / "fusion-attacks.csv").open() as file:
        passed = {
            (row["kind"], float(row["skin_score"]) >= 0) for row in csv.DictReader(file) if row["skin_score"]
        }
    assert passed == {("grey", False), ("twin", True)}
    assert record["network"] is None
    assert "fusion (no network)" in (tmp_path / "tables" / "attacks.csv").read_text()


def test_the_curve_a_photograph_and_the_check_turned_off(folder, photo):
    attacks = {"twin": folder / "pictures" / "twin", "photo": [(photo("s5", 1), "s5")]}
    chosen = [hsface.Fusion(), hsface.Fusion(skin_check=False)]
    on, off = evaluate(folder / "gallery", chosen, probes=folder / "probe", attacks=attacks, jobs=1)
    assert (on.summary["apcer"]["photo"], on.summary["attack_match_rate"]["photo"]) == (0, 0)
    assert (off.summary["apcer"]["photo"], off.summary["attack_match_rate"]["photo"]) == (None, 1)
    assert off.summary["bpcer"] == 0
    scores = [a.answer.skin_score for a in on.probes + on.attacks["twin"] if a.was_compared]
    passed, live_passed, _ = roc_curve([1, 1, 1, 0, 0, 0], scores, drop_intermediate=False)
    np.testing.assert_allclose(
        attack_curve(on.probes, on.attacks["twin"]), [passed[::-1], 1 - live_passed[::-1]]
    )


def test_a_live_face_that_cannot_be_checked_is_no_classification_error(folder, photo):
    probes = [(path, path.parent.name) for path in folder.glob("probe/*/*.hdr")] + [(photo("s5", 4), "s5")]
    figures = evaluate(folder / "gallery", probes=probes, jobs=1).summary
    assert (figures["bpcer"], figures["bpnrr"]) == pytest.approx((1 / 3, 1 / 4))


@pytest.mark.parametrize(
    ("file", "kind", "person"),
    [("ann/1.npy", "fakes", "ann"), ("print/ann/1.npy", "print", "ann"), ("print/1.npy", "print", "print")],
)
def test_a_pictures_kind_comes_from_its_folder(tmp_path, file, kind, person):
    hsface.write(hsface.Cube(np.ones((4, 4, 5))), tmp_path / "fakes" / file)
    (attack,) = as_attacks(hsface.scan(tmp_path / "fakes"), tmp_path / "fakes", [Capture(tmp_path, "ann")])
    assert (attack.role, attack_kind(attack), attack.person) == ("attack", kind, person)


def test_a_manifest_gives_roles_kinds_and_groups(toy_dataset, toy_method):
    rows = ["path,person,role,Kind,Study site"]
    for path in sorted(toy_dataset.glob("*/*.npy")):
        role = {"0": "gallery,", "3": "attack,mask"}.get(path.stem, "probe,")
        rows.append(f"{path},{path.parent.name},{role},{'north' if len(path.parent.name) == 2 else 'south'}")
    (toy_dataset / "list.csv").write_text("\n".join(rows))
    result = evaluate(toy_dataset / "list.csv", toy_method, jobs=1)
    assert (result.summary["attacks"], result.summary["probes"]) == ({"mask": 20}, 40)

    north, south = result.by("study_site")
    is_north = np.array([len(result.people[index]) == 2 for index in result.truth])
    right = result.scores.argmax(axis=1) == result.truth
    assert (north["group"], north["people"], north["probes"]) == ("north", 10, 20)
    assert (north["rank1"], south["rank1"]) == (right[is_north].mean(), right[~is_north].mean())
    assert north["rank1"] != south["rank1"]
    assert north["rank1_interval"][0] < north["rank1"] < north["rank1_interval"][1]
    assert north["eer_interval"][0] < north["eer"] < north["eer_interval"][1]
    assert [group["group"] for group in result.by("person")] == [f"p{n}" for n in range(20)]


def test_a_method_that_cannot_compare_two_sets_refuses_once(folder, cube, tmp_path, cli):
    for person in PEOPLE:
        hsface.write(cube(person, 2, "nir"), tmp_path / person / "1.hdr")
    sets = (folder / "gallery", "--probes", tmp_path, "--jobs=1")
    run = cli("evaluate", *sets, "--method=eigenfaces")
    assert (run.code, run.out, run.err.count("overlap too little")) == (2, "", 1)
    run = cli("evaluate", *sets, "--method=eigenfaces", "--method=fusion", "--json")
    assert (run.code, [record["method"] for record in run.records]) == (2, ["fusion"])


def test_one_stray_file_is_only_a_failure(toy_dataset, toy_method):
    np.save(toy_dataset / "p0" / "3.npy", np.ones((6, 6, 4)))
    assert len(evaluate(toy_dataset, toy_method, Protocol("first"), jobs=1).failures) == 1
    for path in toy_dataset.glob("*/3.npy"):
        np.save(path, np.ones((6, 6, 4)))
    with pytest.raises(IncomparableError, match="20 of the 80"):
        evaluate(toy_dataset, toy_method, Protocol("first"), jobs=1)
