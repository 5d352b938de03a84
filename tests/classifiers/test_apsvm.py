import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from hsface.classifiers.apsvm import ApSvm, KernelSvm, repeated_people, second_layer_answer

pytestmark = pytest.mark.filterwarnings("error")


def test_the_papers_worked_example(rng):
    euclidean, cosine = [2, 1, 1, 69, 27], [1, 2, 78, 27, 27]
    assert second_layer_answer(euclidean, cosine) is None
    finalists = repeated_people(euclidean, cosine)
    assert sorted(finalists) == [1, 2, 27]

    # Most of the probe's farthest pixels are person 1's, though found in other regions.
    templates = rng.random((5, 19, 2, 8))
    probe = np.concatenate([templates[0, 7:], templates[1, :4], templates[3, :3]])
    votes = ApSvm(templates, np.array([1, 2, 27, 69, 78])).third_layer_votes(
        finalists, probe, list(range(19))
    )
    assert votes.keys() == {1, 2, 27}
    assert max(votes, key=votes.get) == 1
    assert sum(votes.values()) == 2 * 19


@pytest.mark.parametrize(
    ("euclidean", "cosine", "answer"),
    [
        ([4, 5], [4, 6], 4),
        ([4, 4], [5, 6], 4),
        ([4, 5], [5, 5], None),
        ([4, 5, 4], [6, 4], None),
        ([4], [4], 4),
    ],
)
def test_the_second_layers_rules(euclidean, cosine, answer):
    assert second_layer_answer(euclidean, cosine) == answer


def test_without_repeats_the_two_leaders_go_to_the_third_layer():
    assert repeated_people([1, 2], [3, 4]) == [1, 3]


def test_the_euclidean_svm_equals_one_on_the_plain_formula(rng):
    samples, probes, labels = rng.random((24, 5)), rng.random((200, 5)), np.arange(24) % 4
    scale = cdist(samples, samples).mean()
    peer = SVC(C=100, kernel=lambda a, b: np.exp(-cdist(a, b) / scale)).fit(samples, labels)
    np.testing.assert_array_equal(
        KernelSvm(samples, labels, "euclidean", 100).predict(probes), peer.predict(probes)
    )


@pytest.mark.parametrize("kernel", ["euclidean", "cosine"])
def test_with_one_sample_a_person_an_svm_picks_the_nearest(kernel, rng):
    samples, probes = 1 + rng.random((30, 6)), 1 + rng.random((50, 6))
    answers = KernelSvm(samples, np.arange(30), kernel, 100).predict(probes)
    np.testing.assert_array_equal(answers, cdist(probes, samples, kernel).argmin(axis=1))


def test_a_person_can_stand_twice_in_a_top_five(rng):
    looks = rng.random((4, 6, 2, 5))
    templates = looks.repeat(2, axis=0) + rng.normal(0, 0.01, (8, 6, 2, 5))
    answer = ApSvm(templates, np.arange(8) // 2).classify(np.concatenate([looks[2, :5], looks[0, 5:]]))
    assert (answer.person, answer.layer, answer.votes) == (2, 2, {2: 10, 0: 2})
    assert answer.top_euclidean == [2, 2, 0, 0]


def test_when_the_kernels_disagree_the_farthest_pixels_decide():
    probe = np.array([[[10.0, 1], [1, 3]], [[1, 10], [3, 1]]])
    nearest = probe.copy()
    nearest[:, 0] += 2
    nearest[:, 1] = (2, 2)
    parallel = probe * [[[2], [1]]]  # its farthest pixels are the probe's own
    answer = ApSvm(np.array([nearest, parallel]), np.array([0, 1])).classify(probe)
    assert (answer.top_euclidean, answer.top_cosine) == ([0, 1], [1, 0])
    assert (answer.person, answer.layer, answer.finalists) == (1, 3, {0: 0, 1: 4})


def test_a_single_candidate_and_missing_regions(rng):
    templates = rng.random((3, 4, 2, 5))
    probe = templates[1].copy()
    probe[0], templates[1, 3], templates[0, 1:] = np.nan, np.nan, np.nan
    assert ApSvm(templates[1:2], np.array([0])).classify(probe).top_cosine == [0]
    assert ApSvm(templates, np.arange(3)).classify(probe).person == 1
    assert ApSvm(templates[:1], np.array([0])).classify(probe) is None
