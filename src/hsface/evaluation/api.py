"""`hsface.evaluate` and `hsface.acceptance_test`, which take their inputs in whatever form a script has them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, overload

from hsface import methods
from hsface.decision.rule import DEFAULT_FMR
from hsface.errors import HsfaceError, IncomparableError, PathLike
from hsface.evaluation.acceptance import DEFAULT_FNIR, run_acceptance_test
from hsface.evaluation.colour_camera import with_colour_twins
from hsface.evaluation.external.embeddings import evaluate_embeddings
from hsface.evaluation.external.scores import evaluate_scores
from hsface.evaluation.inputs import Attacks, Captures, Scanner, with_labels
from hsface.evaluation.protocols import Protocol
from hsface.evaluation.result import Result
from hsface.evaluation.run import Bench, default_split
from hsface.gallery import Gallery
from hsface.io import ReadOptions
from hsface.methods.base import Method
from hsface.pipeline.extraction import CachePath
from hsface.pipeline.workers import Workers

_log = logging.getLogger(__name__)


@overload
def evaluate(
    dataset: Captures, method: str | Method = ..., protocol: Protocol | None = ..., **more: Any
) -> Result: ...
@overload
def evaluate(
    dataset: Captures, method: list[Any] | tuple[Any, ...], protocol: Protocol | None = ..., **more: Any
) -> list[Result]: ...
def evaluate(  # type: ignore[misc]
    dataset: Captures,
    method: str | Method | Sequence[str | Method] = methods.DEFAULT,
    protocol: Protocol | None = None,
    *,
    labels: Iterable[Any] | None = None,
    probes: Captures | None = None,
    strangers: Captures | None = None,
    attacks: Attacks | None = None,
    training: Captures | None = None,
    options: ReadOptions | None = None,
    against_rgb: bool = False,
    embeddings: PathLike | None = None,
    scores: PathLike | None = None,
    fmr: float = DEFAULT_FMR,
    cache: CachePath = None,
    jobs: int | None = None,
    time_limit: float | None = None,
) -> Result | list[Result]:
    """Measure a method on a dataset, as `hsface evaluate` does. A list of methods gives a list of results.

    Parameters
    ----------
    dataset, probes, strangers, training
        Each is a path, what `hsface.scan` returns, or a list of (capture, person) pairs. A capture is a Cube, an
        array or a path.
    labels : list, optional
        The people, if `dataset` is a plain list of captures.
    attacks : optional
        Prints and screens in any of those forms, or a dict from their kind to one.
    against_rgb : bool
        Follow each method's result with its result on a colour camera's rendering. It gives a list.
    embeddings, scores : path, optional
        The file of a model that ran elsewhere. Its result comes last in a list, after those of `method`, which
        may be an empty list.
    cache : path, optional
        A folder in which templates are kept for later runs.
    time_limit : float, optional
        Seconds for one capture, or 0 for no limit. If not given, 120 wherever worker processes are used.
    """
    if not isinstance(protocol, Protocol | None):
        raise HsfaceError(f"protocol takes an hsface.Protocol, such as Protocol('first'), got {protocol!r}")
    options, dataset = options or ReadOptions(), dataset if labels is None else with_labels(dataset, labels)
    captures = Scanner(options).gather(dataset, probes, strangers, training, attacks=[attacks])
    if options != ReadOptions() and any(capture.cube is not None for capture in captures):
        raise HsfaceError(
            "options say how to read files, and these cubes are already read: pass them to read"
        )
    chosen = [_as_method(one) for one in (method if isinstance(method, list | tuple) else [method])]
    if not (chosen or embeddings or scores):
        raise HsfaceError("expected at least one method, got an empty list")
    files = [[Path(file)] if file else [] for file in (embeddings, scores)]
    with Workers(jobs, time_limit=time_limit) as workers:
        bench = Bench(captures, protocol or Protocol(default_split(captures)), options, workers, fmr, cache)
        results = compare(bench, chosen, *files, against_rgb=against_rgb)
    return results if isinstance(method, list | tuple) or len(results) > 1 else results[0]


def compare(
    bench: Bench,
    chosen: Sequence[Method],
    embeddings: Sequence[Path] = (),
    scores: Sequence[Path] = (),
    *,
    names: Sequence[str] = (),
    against_rgb: bool = False,
    on_refusal: Callable[[IncomparableError], object] | None = None,
) -> list[Result]:
    """The results of the methods, and then those of the files. `names` are in that order too.

    A method that cannot compare the captures raises an error. With `on_refusal`, it is reported there and left out.
    """
    names = names or [""] * (len(chosen) + len(embeddings) + len(scores))
    # The files go first, so that a bad one is refused before the long work.
    of_files = [evaluate_embeddings(bench, file) for file in embeddings]
    of_files += [evaluate_scores(bench, file) for file in scores]
    of_files = list(map(Result.named, of_files, names[len(chosen) :]))

    chosen, results = [method.resolved() for method in chosen], []
    for method, extracted, name in zip(chosen, bench.extract(*chosen) if chosen else [], names, strict=False):
        try:
            results.append(bench.score(method, extracted).named(name))
        except IncomparableError as error:
            if on_refusal is None:
                raise
            on_refusal(error)
    if against_rgb:
        for result in of_files:
            why = "its model ran elsewhere and cannot be run on the colour images"
            _log.warning("%s gets no colour twin, since %s", result.row.title, why)
        results = with_colour_twins(bench, results) if results else []
    return results + of_files


def acceptance_test(
    gallery: Gallery | PathLike,
    probes: Captures,
    strangers: Captures,
    attacks: Attacks | None = None,
    *,
    fmr: float | None = None,
    fpir: float | None = None,
    fnir: float = DEFAULT_FNIR,
    jobs: int | None = None,
    time_limit: float | None = None,
) -> dict[str, Any]:
    """Test a gallery as it is, and return its figures in JSON's types, with the "verdict".

    The gallery answers at `fmr`, as in `identify`. `fnir` limits the probes that are missed. `fpir` limits the
    strangers and the attacks that match, and is `fmr` if not given. Captures take the forms that `evaluate` takes.
    """
    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    captures = Scanner(gallery.reader.options).gather(None, probes, strangers, attacks=[attacks])
    with Workers(jobs, time_limit=time_limit) as workers:
        return run_acceptance_test(gallery, captures, workers, fmr=fmr, fpir=fpir, fnir=fnir)


def _as_method(given: object) -> Method:
    if isinstance(given, type) and issubclass(given, Method):
        return given()
    if not isinstance(given, str | Method):
        raise HsfaceError(f"expected a method's name or an hsface.Method, got {given!r}")
    return methods.load(given) if isinstance(given, str) else given
