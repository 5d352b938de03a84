"""The distribution of impostors' cosines under a network. Each file is measured once, on the sample faces."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from hsface import downloads
from hsface.acquisition.acquire import acquire
from hsface.acquisition.portrait import Portrait
from hsface.classifiers.nearest import unit
from hsface.embedders import embeddings
from hsface.embedders.cache import remembered
from hsface.embedders.sample_conditions import SHARED_CONDITIONS, as_one_population, wearing
from hsface.face.occlusion import OCCLUSIONS, Occlusion
from hsface.io import read
from hsface.matching.impostors import Impostors
from hsface.threads import one_thread

_REVISION = 5  # raised when the measurement changes, so that cached ones are not used
# The weight of the shifts that shared conditions cause, against the differences among people.
_NUISANCE_WEIGHT = 100


@dataclass(frozen=True, eq=False)
class NetworkScale:
    """What the sample faces show of a network.

    Attributes
    ----------
    nuisance : ndarray of shape (values, conditions)
        The directions in which shared conditions move all faces alike, as `embeddings.Cosines` takes them.
    means, spreads : ndarray of shape (occlusions, occlusions)
        The mean and standard deviation of ordinary impostors' cosines, by the probe's occlusion and the reference's.
    most_alike : Impostors
        The z-scores of impostors from one population, under the shared condition that makes them most alike.
    most_alike_plain : Impostors
        The same for plain cosines, for a method that does not remove the nuisance directions.
    """

    nuisance: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    most_alike: Impostors
    most_alike_plain: Impostors

    def z(self, cosines: np.ndarray, occlusion: int, enrolled_occlusions: np.ndarray) -> np.ndarray:
        pairs = occlusion, enrolled_occlusions
        return (cosines - self.means[pairs]) / self.spreads[pairs]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {
            name: Impostors(**value) if isinstance(value, dict) else np.array(value, np.float32)
            for name, value in stored.items()
        }
        return cls(**fields)


def cached_scale(embed: embeddings.Embed, cache_key: str, file_name: str) -> NetworkScale:
    def measured() -> dict[str, Any]:
        logging.getLogger(__name__).warning("Measuring %s on the sample faces (once) ...", file_name)
        with one_thread():
            return asdict(measure(embed))

    return NetworkScale.from_json(remembered(f"{cache_key}-{_REVISION}", measured))


def measure(run: embeddings.Embed) -> NetworkScale:
    """Each sample person is an impostor to all the others."""

    def embed(portrait: Portrait) -> np.ndarray:
        return unit(run(portrait))

    portraits = portraits_of(downloads.sample_impostors())
    population = as_one_population(portraits)
    cloths = np.linspace(20, 240, len(portraits)).astype(int).tolist()  # real masks are of every brightness
    worn = {
        one: [wearing(own, one, cloth) for own, cloth in zip(portraits, cloths, strict=True)]
        for one in OCCLUSIONS
    }
    as_seen = {one: _embedded(embed, own) for one, own in worn.items()}
    plain = as_seen["none"]
    changed = [*(map(condition, portraits) for condition in SHARED_CONDITIONS), population]
    shifts = np.array([(_embedded(embed, own) - plain).mean(axis=0) for own in changed])
    nuisance = _nuisance(plain, shifts)

    alike = [_embedded(embed, map(condition, population)) for condition in SHARED_CONDITIONS]
    as_z = []
    for place, vectors in enumerate(alike):
        # Real strangers share conditions that the nuisance was not measured on, so each is left out of it in turn.
        others = _nuisance(plain, np.delete(shifts, place, axis=0))
        ordinary = Impostors.of(_impostor_cosines(plain, others))
        as_z.append((_impostor_cosines(vectors, others) - ordinary.mean) / max(ordinary.spread, 1e-9))
    return NetworkScale(
        nuisance,
        *_ordinary_impostors(embed, worn, as_seen, nuisance),
        _most_alike(as_z),
        _most_alike(_impostor_cosines(vectors, 0 * nuisance) for vectors in (*alike, *as_seen.values())),
    )


def cached_separation(embed: embeddings.Embed, cache_key: str) -> float:
    """How much closer genuine pairs of sample faces lie than impostor pairs, in impostors' standard deviations."""
    return float(remembered(f"{cache_key}-separation", lambda: _separation(embed)))


def _separation(embed: embeddings.Embed) -> float:
    paths = sorted(downloads.sample_faces().glob("s*/[147].pgm"))
    with one_thread():
        vectors = unit(_embedded(embed, portraits_of(tuple(paths))))
    people = np.array([path.parent.name for path in paths])
    first, second = np.triu_indices(len(paths), 1)
    distances = np.linalg.norm(vectors[first] - vectors[second], axis=1)
    is_genuine = people[first] == people[second]
    impostors = Impostors.of(distances[~is_genuine])
    return float(impostors.mean - distances[is_genuine].mean()) / max(impostors.spread, 1e-9)


def _nuisance(plain: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The directions of the mean shifts, as in within-class covariance normalisation (Hatch and others 2006)."""
    # Some networks' embeddings lie far from zero. What all faces have in common is no nuisance.
    common = unit(plain.mean(axis=0))
    shifts = shifts - np.outer(shifts @ common, common)
    _, sizes, directions = np.linalg.svd(shifts, full_matrices=False)
    variances = _NUISANCE_WEIGHT * sizes**2 / len(shifts) / max(plain.var(axis=0).sum(), 1e-12)
    return directions.T * np.sqrt(variances / (1 + variances))


def _ordinary_impostors(
    embed: embeddings.Embed,
    worn: dict[Occlusion, list[Portrait]],
    as_seen: dict[Occlusion, np.ndarray],
    nuisance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    references = [
        np.array(
            [embeddings.of_reference(embed, *pair) for pair in zip(worn[one], as_seen[one], strict=True)]
        )
        for one in OCCLUSIONS
    ]
    means, spreads = np.empty((2, len(OCCLUSIONS), len(OCCLUSIONS)))
    for of_probe, of_reference in np.ndindex(means.shape):
        # A probe may wear what the reference does without that being noticed, so it is measured as if it did.
        probes = references[of_probe | of_reference].copy()
        probes[:, 0] = as_seen[OCCLUSIONS[of_probe | of_reference]]
        cosines = embeddings.Cosines(references[of_reference], nuisance)
        scores = _between_people(np.array([cosines(probe, OCCLUSIONS[of_probe]) for probe in probes]))
        means[of_probe, of_reference], spreads[of_probe, of_reference] = scores.mean(), scores.std() + 1e-9
    return means, spreads


def _impostor_cosines(vectors: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    cosines = embeddings.Cosines(vectors[:, None], nuisance)
    return _between_people(np.array([cosines(vector[None], "none") for vector in vectors]))


def _most_alike(populations: Iterable[np.ndarray]) -> Impostors:
    return max(map(Impostors.of, populations), key=lambda impostors: impostors.threshold(0.01))


def _between_people(scores: np.ndarray) -> np.ndarray:
    return scores[~np.eye(len(scores), dtype=bool)]


def _embedded(embed: embeddings.Embed, portraits: Iterable[Portrait]) -> np.ndarray:
    return np.array([embed(portrait) for portrait in portraits])


@cache
def portraits_of(paths: tuple[Path, ...]) -> list[Portrait]:
    with one_thread():
        return [acquire(read(path)).portrait for path in paths]
