"""What a network's distances mean. Each file is measured on the sample faces, once."""

import json
import logging
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from hsface import downloads
from hsface.acquisition.acquire import acquire
from hsface.acquisition.portrait import Portrait
from hsface.errors import HsfaceError
from hsface.files import write_atomically
from hsface.io import read
from hsface.io.names import natural_key
from hsface.methods.fusion import embeddings
from hsface.methods.fusion.paint import COVERS, Cover, mirrored, wearing
from hsface.methods.fusion.runners import DLIB, run_network
from hsface.threads import one_thread

_REVISION = 4  # raised when the measurement changes, so that cached ones are not used
_ENROLLED, _PROBED = (1, 7), (4, 10)  # of each sample person's ten photographs
_RANGES_OF_0_2_0 = {"0 to 255": "rgb:0..255", "-1 to 1": "rgb:-1..1", "0 to 1": "rgb:0..1"}


@dataclass(frozen=True)
class Distances:
    """Between the sample faces: strangers' mean and standard deviation, and one person's mean."""

    stranger_mean: float
    stranger_spread: float
    same_person_mean: float

    def z(self, distances: np.ndarray | float) -> np.ndarray:
        return (self.stranger_mean - np.asarray(distances)) / max(self.stranger_spread, 1e-9)

    @property
    def separation(self) -> float:
        return float(self.z(self.same_person_mean))


@dataclass(frozen=True, eq=False)
class NetworkScale:
    """What is discounted in a network's embeddings, and the distances that remain under each cover."""

    nuisance: embeddings.Nuisance
    by_cover: dict[Cover, Distances]


def network_scale(path: Path, checksum: str, convention: str) -> NetworkScale:
    """From the cache, or else measured and cached. The cache holds statistics, and no face."""
    name = f"{checksum}-{convention.replace(':', '_')}-{_REVISION}"
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(_cache_file(name).read_bytes())
        nuisance = embeddings.Nuisance(*(np.array(stored[name]) for name in embeddings.Nuisance._fields))
        return NetworkScale(nuisance, {cover: Distances(**stored[cover]) for cover in COVERS})
    embed = partial(run_network, path, checksum, convention)
    embed(_sample_portraits(_ENROLLED)[0][0])  # a file that is no network ends here
    logging.getLogger(__name__).warning("Measuring %s on the sample faces (once) ...", path.name)
    with one_thread():
        scale = measure(embed, by_cosine=convention != DLIB)
    by_cover: dict[str, object] = {cover: asdict(distances) for cover, distances in scale.by_cover.items()}
    _store(name, {field: array.tolist() for field, array in scale.nuisance._asdict().items()} | by_cover)
    return scale


def measure(embed: embeddings.Embed, *, by_cosine: bool) -> NetworkScale:
    """Enrol open faces, and probe with others that wear each cover."""
    (references, owners), (portraits, people) = _sample_portraits(_ENROLLED), _sample_portraits(_PROBED)
    as_seen = np.array([embed(portrait) for portrait in references])
    rows = np.array([embeddings.of_enrolled(embed, *pair) for pair in zip(references, as_seen, strict=True)])
    nuisance = embeddings.measure_nuisance(embed, references, as_seen, by_cosine=by_cosine)
    enrolled = embeddings.EnrolledEmbeddings(rows, nuisance, by_cosine=by_cosine)
    same = people[:, None] == owners
    by_cover = {}
    for cover in COVERS:
        probes = [embeddings.of_probe(embed, wearing(portrait, cover), cover) for portrait in portraits]
        between = np.nan_to_num([enrolled.distances(probe, cover)[0] for probe in probes]).astype(float)
        by_cover[cover] = Distances(between[~same].mean(), between[~same].std(), between[same].mean())
    return NetworkScale(nuisance, by_cover)


def input_taken_by_0_2_0(path: Path, checksum: str) -> str:
    """The range that set the sample faces furthest apart. It may be the wrong one, but old embeddings have it."""
    name = f"{checksum}-1"
    with suppress(OSError, ValueError, KeyError, TypeError):
        return _RANGES_OF_0_2_0[json.loads(_cache_file(name).read_bytes())["convention"]]
    portraits, people = _sample_portraits(_ENROLLED + _PROBED)
    same = people[:, None] == people

    def separation(pixel_range: str) -> float:
        embed = partial(run_network, path, checksum, _RANGES_OF_0_2_0[pixel_range])
        probes = np.array([embed(portrait) for portrait in portraits])
        enrolled = (probes + np.array([embed(mirrored(portrait)) for portrait in portraits])) / 2
        between = np.nan_to_num(np.linalg.norm(probes[:, None] - enrolled, axis=2)).astype(float)
        own = between[same & ~np.eye(len(same), dtype=bool)].mean()
        return round(Distances(between[~same].mean(), between[~same].std(), own).separation, 1)

    with one_thread():
        best = max(_RANGES_OF_0_2_0, key=separation)
    _store(name, {"convention": best})
    return _RANGES_OF_0_2_0[best]


def _cache_file(name: str) -> Path:
    return downloads.cache_folder() / "networks" / f"{name}.json"


def _store(name: str, content: object) -> None:
    with suppress(HsfaceError):  # with a read-only cache, each process measures for itself
        write_atomically(_cache_file(name), json.dumps(content).encode(), overwrite=True, renewable=False)


@cache
def _sample_portraits(numbers: tuple[int, ...]) -> tuple[list[Portrait], np.ndarray]:
    """These photographs of each sample person, and whose each is."""
    folders = sorted(downloads.sample_faces().glob("s*"), key=natural_key)
    paths = [folder / f"{number}.pgm" for folder in folders for number in numbers]
    with one_thread():
        return [acquire(read(path)).portrait for path in paths], np.array(
            [path.parent.name for path in paths]
        )
