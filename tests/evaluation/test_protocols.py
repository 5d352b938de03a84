from collections import Counter
from pathlib import Path

import pytest

from hsface import HsfaceError, Protocol
from hsface.evaluation.protocols import Split
from hsface.io import Capture

CAPTURES = [
    Capture(Path(f"{n}"), person, visit)
    for n, (person, visit) in enumerate(
        [("a", "1"), ("a", "2"), ("a", "10"), ("b", "2"), ("b", "10"), ("c", "10")]
    )
]


def test_first_and_visit():
    assert Protocol("first", 1).splits(CAPTURES) == [Split([0, 3, 5], [1, 2, 4])]
    assert Protocol("visit", 2).splits(CAPTURES) == [Split([0, 1, 3], [2, 4, 5])]


def test_random_splits_follow_the_seed():
    splits = Protocol("random", 1, seed=3).splits(CAPTURES)
    assert (
        splits
        == Protocol("random", 1, seed=3).splits(CAPTURES)
        != Protocol("random", 1, seed=4).splits(CAPTURES)
    )
    assert all(sorted(CAPTURES[index].person for index in split.gallery) == list("abc") for split in splits)


@pytest.mark.parametrize(
    "protocol", [Protocol("kfold", folds=2), Protocol("kfold", folds=9), Protocol("loo")]
)
def test_each_capture_is_a_probe_once_with_its_person_enrolled(protocol):
    splits = protocol.splits(CAPTURES)
    assert Counter(index for split in splits for index in split.probes) == Counter(range(5))
    for split in splits:
        assert sorted(split.gallery + split.probes) == list(range(6))
        assert {CAPTURES[index].person for index in split.gallery} == set("abc")


@pytest.mark.parametrize(
    ("protocol", "extra", "message"),
    [
        (Protocol("first", 3), [], "no probe"),
        (Protocol("roles"), [], "no role"),
        (Protocol("visit"), [Capture(Path("x"), "a")], "x: it has no visit"),
        (Protocol(), [Capture(Path("x"), "a", role="stranger")], "both the strangers"),
    ],
)
def test_splits_that_cannot_be_made(protocol, extra, message):
    with pytest.raises(HsfaceError, match=message):
        protocol.splits(CAPTURES + extra)
