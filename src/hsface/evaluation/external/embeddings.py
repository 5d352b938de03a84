"""An .npz file of `paths` and `embeddings`, compared by their cosine."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hsface.errors import HsfaceError
from hsface.evaluation.external.rows import CaptureIndex, Elsewhere
from hsface.evaluation.result import Result
from hsface.evaluation.run import Bench
from hsface.io import Capture
from hsface.io.failures import reporting
from hsface.pipeline.extracted import Extracted


def evaluate_embeddings(bench: Bench, file: Path) -> Result:
    paths, embeddings = _read(file)
    method, find = Elsewhere.of(file), CaptureIndex(bench.captures)
    vectors: dict[int, np.ndarray] = {}
    for path, embedding in zip(paths, embeddings, strict=True):
        for index in find(path):
            if not np.array_equal(vectors.setdefault(index, embedding), embedding, equal_nan=True):
                raise HsfaceError(f"it has two different rows for {path}", path=file)
    if not vectors:
        raise HsfaceError(
            f"none of its paths is a capture of this run, starting with {paths[0]!r}", path=file
        )

    def with_vector(item: Extracted, capture: Capture, vector: np.ndarray | None) -> Extracted:
        if vector is not None and np.isfinite(vector).all() and vector.any():
            return replace(item, template={"embedding": vector}, error=None, seconds=0.0)
        cause = "it has no row" if vector is None else "it has only zeros or no numbers"
        return replace(item, template=None, error=method.missing(capture, cause))

    (read,) = bench.extract(method)
    extracted = [with_vector(read[i], capture, vectors.get(i)) for i, capture in enumerate(bench.captures)]
    unknown = method.unknown_rows([path for path in paths if not find(path)], "capture")
    return replace(bench.score(method, extracted), unknown_rows=unknown)


def _read(file: Path) -> tuple[list[str], np.ndarray]:
    with reporting(file), file.open("rb") as stream, np.lib.npyio.NpzFile(stream) as stored:
        if not {"paths", "embeddings"} <= set(stored):
            raise HsfaceError(
                f"it needs the arrays paths and embeddings, and has {', '.join(stored) or 'none'}"
            )
        try:
            paths, embeddings = stored["paths"], stored["embeddings"]
        except ValueError:
            raise HsfaceError(
                "it holds Python objects, which are never loaded: save paths.astype(str)"
            ) from None
        if paths.dtype.kind not in "US" or paths.ndim != 1 or not paths.size:
            raise HsfaceError(f"paths must be a list of texts, and is {paths.dtype} of shape {paths.shape}")
        if embeddings.dtype.kind not in "uif" or embeddings.ndim < 2 or len(embeddings) != len(paths):
            raise HsfaceError(
                f"embeddings needs a row of numbers for each of {len(paths)} paths: got {embeddings.shape}"
            )
        texts = np.char.decode(paths, "utf-8") if paths.dtype.kind == "S" else paths
        return texts.tolist(), embeddings.reshape(len(paths), -1).astype(np.float32)
