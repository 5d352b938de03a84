"""The adaptive and parallel SVM tree: three layers that narrow down who a set of region spectra belongs to."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.svm import SVC

from hsface.classifiers.nearest import unit

Kernel = Literal["euclidean", "cosine"]
KERNELS: tuple[Kernel, ...] = ("euclidean", "cosine")
MEAN, FARTHEST = 0, 1


@dataclass(frozen=True)
class Explanation:
    """How an answer came about. `votes` are those of layer 1, and `finalists` those of layer 3, if it ran."""

    person: int
    layer: int
    votes: dict[int, int]
    top_euclidean: list[int]
    top_cosine: list[int]
    finalists: dict[int, int]


class KernelSvm:
    """An SVM on one of the two kernels. With a single person to choose from, it answers that person."""

    def __init__(self, samples: np.ndarray, labels: np.ndarray, kernel: Kernel, penalty: float) -> None:
        self.kernel, self.labels = kernel, labels
        self.samples = samples
        self.svm = None
        if np.ptp(labels) > 0:
            distances = self.distances(samples)
            self.scale = distances.mean() or 1.0
            with config_context(assume_finite=True, skip_parameter_validation=True):
                # SVC takes many classes of one sample each for a regression target, and warns. Twice the
                # samples at half the penalty are the same problem.
                twice = np.tile(np.arange(len(labels)), 1 + (2 * len(set(labels)) > len(labels)))
                self.support = twice
                self.svm = SVC(C=penalty * len(labels) / len(twice), kernel="precomputed")
                self.svm.fit(self._kernel(distances)[np.ix_(twice, twice)], labels[twice])

    def distances(self, probes: np.ndarray) -> np.ndarray:
        if self.kernel == "euclidean":
            return cdist(probes, self.samples)
        return cdist(unit(probes), unit(self.samples), "sqeuclidean") / 2  # one less the cosine

    def predict(self, probes: np.ndarray) -> np.ndarray:
        if self.svm is None:
            return np.full(len(probes), self.labels[0])
        with config_context(assume_finite=True):
            return self.svm.predict(self._kernel(self.distances(probes))[:, self.support])

    def _kernel(self, distances: np.ndarray) -> np.ndarray:
        # Cosines of spectra all lie near one. Stretching them keeps their digits, and acts as a larger C.
        return np.exp(-distances / self.scale) if self.kernel == "euclidean" else 1 - distances / self.scale


class ApSvm:
    """Fitted on templates of shape (captures, regions, 2, bands), where NaN marks a region that was not seen."""

    def __init__(self, templates: np.ndarray, labels: np.ndarray, *, penalty: float = 100.0) -> None:
        self.templates, self.labels, self.penalty = templates.astype(float), labels, penalty
        self.seen = ~np.isnan(templates[:, :, MEAN, 0])
        self.first_layer = {
            region: [KernelSvm(self.templates[rows, region, MEAN], labels[rows], k, penalty) for k in KERNELS]
            for region, rows in enumerate(self.seen.T)
            if rows.any()
        }

    def classify(self, probe: np.ndarray) -> Explanation | None:
        """The answer for a template of shape (regions, 2, bands). None if it shares no region with the gallery."""
        probe = probe.astype(float)
        regions = [region for region in self.first_layer if not np.isnan(probe[region, MEAN, 0])]
        if not regions:
            return None
        votes = Counter(
            int(svm.predict(probe[None, region, MEAN])[0])
            for region in regions
            for svm in self.first_layer[region]
        )
        # Layer 2 needs vectors of one length, so it takes the regions that all its captures show.
        rows = np.isin(self.labels, list(votes))
        rows &= self.seen[:, max(regions, key=lambda region: self.seen[rows, region].sum())]
        shared = [region for region in regions if self.seen[rows, region].all()]
        flat = self.templates[rows][:, shared].reshape(rows.sum(), -1)
        euclidean, cosine = (
            self._top_five(flat, self.labels[rows], probe[shared].ravel(), k) for k in KERNELS
        )

        if (person := second_layer_answer(euclidean, cosine)) is not None:
            return Explanation(person, 2, dict(votes.most_common()), euclidean, cosine, {})
        finalists = self.third_layer_votes(repeated_people(euclidean, cosine), probe, regions)
        return Explanation(
            max(finalists, key=finalists.__getitem__),
            3,
            dict(votes.most_common()),
            euclidean,
            cosine,
            finalists,
        )

    def third_layer_votes(self, people: list[int], probe: np.ndarray, regions: list[int]) -> dict[int, int]:
        """Each farthest pixel of the probe votes, once a kernel, among these people's, pooled over regions."""
        captures, places = np.nonzero(self.seen[:, regions] & np.isin(self.labels, people)[:, None])
        pool = self.templates[captures, np.array(regions)[places], FARTHEST]
        svms = [KernelSvm(pool, self.labels[captures], kernel, self.penalty) for kernel in KERNELS]
        votes = Counter(person for svm in svms for person in svm.predict(probe[regions, FARTHEST]).tolist())
        return {person: votes[person] for person in people}

    def _top_five(
        self, samples: np.ndarray, labels: np.ndarray, probe: np.ndarray, kernel: Kernel
    ) -> list[int]:
        """Ask, take out the winner's nearest capture, and ask again."""
        top: list[int] = []
        while len(top) < 5 and len(labels):
            svm = KernelSvm(samples, labels, kernel, self.penalty)
            top.append(int(svm.predict(probe[None])[0]))
            winner = np.argmin(np.where(labels == top[-1], svm.distances(probe[None])[0], np.inf))
            samples, labels = np.delete(samples, winner, axis=0), np.delete(labels, winner)
        return top


def second_layer_answer(euclidean: list[int], cosine: list[int]) -> int | None:
    """The person who leads both lists, or who leads the Euclidean list twice over."""
    return euclidean[0] if euclidean[0] in (cosine[0], *euclidean[1:2]) else None


def repeated_people(euclidean: list[int], cosine: list[int]) -> list[int]:
    """Those who stand twice or more in the two lists, the Euclidean list's first. Failing any, the two leaders."""
    repeated = [person for person, count in Counter(euclidean + cosine).items() if count > 1]
    return repeated or [euclidean[0], cosine[0]]
