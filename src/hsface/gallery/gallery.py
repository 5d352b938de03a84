"""Enrol, identify, verify."""

import json
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hsface import methods
from hsface.classifiers.nearest import People
from hsface.cube import Cube
from hsface.errors import GalleryError, HsfaceError
from hsface.gallery.decision import Identification, compare, decide
from hsface.gallery.store import Recipe, Store, layout_of
from hsface.gallery.threshold import DEFAULT_FMR, check_fmr
from hsface.io import ReadOptions, scan
from hsface.io.names import person_name
from hsface.methods.base import Matcher, Method
from hsface.methods.extraction import Extracted, Extractor, Source, short_digest
from hsface.workers import Workers


@dataclass(frozen=True)
class Enrolment:
    """What became of one capture: "added", "already" (it was there), or an error's status."""

    path: str
    name: str
    status: str
    error: str | None = None


class Gallery:
    """A gallery file. It is created by the first enrolment, and remembers its method and settings.

    Parameters
    ----------
    path : path
    method : str or Method, optional
        For a new gallery, "fusion" if not given. For an existing one, it must be the gallery's own.
    settings : mapping, optional
        The method's settings. Those that change a template must be the gallery's own.
    options : ReadOptions, optional
        How to read captures.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        method: str | Method | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        options: ReadOptions | None = None,
    ) -> None:
        self.path = Path(path)
        self.options = options or ReadOptions()
        self._store = Store(self.path)
        self._asked, self._settings = method, dict(settings or {})
        self._fitted: tuple[object, list[str], Matcher] | None = None

    @property
    def people(self) -> dict[str, int]:
        """Each person's number of captures."""
        return self._store.people()

    @property
    def method(self) -> Method:
        return self._method(self._store.recipe())

    def enroll(
        self, captures: Source | Iterable[Source], name: str | None = None, *, jobs: int | None = None
    ) -> int:
        """Enrol cubes, files or folder trees, and return how many captures are new.

        Without `name`, a capture's person is the folder that holds it. If any cannot be used, the rest are
        enrolled, and an HsfaceError then names the failures.
        """
        pairs: list[tuple[Source, str]] = []
        for source in [captures] if isinstance(captures, Cube | str | os.PathLike) else captures:
            if not isinstance(source, Cube):
                found = scan(Path(source), self.options).captures
                pairs += [(capture.path, capture.person if name is None else name) for capture in found]
            elif name is None:
                raise HsfaceError("a cube in memory needs a name to be enrolled under")
            else:
                pairs.append((source, name))
        results = list(self.enroll_each(pairs, Workers(jobs)))
        if errors := [result.error for result in results if result.error]:
            raise HsfaceError("\n".join(errors))
        return sum(result.status == "added" for result in results)

    def enroll_each(
        self, pairs: Sequence[tuple[Source, str]], workers: Workers | None = None
    ) -> Iterator[Enrolment]:
        """Enrol (capture, name) pairs, storing and reporting each as it is done."""
        names = [clean_name(name) for _, name in pairs]
        recipe, owners = self._store.recipe(), self._store.owners()
        method = self._method(recipe)
        known = np.array([short_digest(digest) for digest in owners], np.int64)
        extractor = Extractor(method, self.options, recipe.bands if recipe else None, known)
        for name, result in zip(names, extractor.run([source for source, _ in pairs], workers), strict=True):
            if result.error:
                yield Enrolment(result.label, name, result.error.status, str(result.error))
                continue
            owner = owners.get(result.digest)
            if owner is None:
                recipe = recipe or _first_recipe(method, result)
                owner = self._add(recipe, method, name, result)
            if owner in (None, name):
                yield Enrolment(result.label, name, "already" if owner else "added")
            else:
                yield Enrolment(
                    result.label, name, "error", f"{result.label}: it is already enrolled as {owner!r}"
                )

    def identify(self, capture: Source, *, top: int = 5, fmr: float = DEFAULT_FMR) -> Identification:
        """Who a capture shows. A stranger comes out as a match with a chance of about `fmr`."""
        (result,) = self.identify_each([capture], top=top, fmr=fmr)
        return result

    def identify_each(
        self,
        captures: Iterable[Source],
        workers: Workers | None = None,
        *,
        top: int = 5,
        fmr: float = DEFAULT_FMR,
    ) -> Iterator[Identification]:
        check_fmr(fmr)
        extractor, names, matcher = self._prepare()
        for probe in extractor.run(captures, workers):
            yield decide(probe.label, compare(matcher, probe), names, fmr=fmr, top=top)

    def verify(self, name: str, capture: Source, *, fmr: float = DEFAULT_FMR) -> Identification:
        """Whether a capture shows this person: the status is "match" if it does."""
        check_fmr(fmr)
        extractor, names, matcher = self._prepare()
        if (name := clean_name(name)) not in names:
            raise GalleryError(f"{self.path}: nobody called {name!r} is enrolled")
        (probe,) = extractor.run([capture])
        return decide(probe.label, compare(matcher, probe), names, fmr=fmr, claim=names.index(name))

    def remove(self, name: str) -> int:
        """Erase a person from the file, and return how many captures went."""
        self._fitted = None
        return self._store.remove(clean_name(name))

    def rename(self, old: str, new: str) -> None:
        self._fitted = None
        self._store.rename(clean_name(old), clean_name(new))

    def _add(self, recipe: Recipe, method: Method, name: str, result: Extracted) -> str | None:
        template = method.enrolled_part(result.unwrap())
        if layout_of(template) != recipe.arrays:
            raise GalleryError(
                f"{self.path}: the template of {result.label} has other arrays than the gallery's"
            )
        return self._store.add(recipe, name, result.digest, template)

    def _prepare(self) -> tuple[Extractor, list[str], Matcher]:
        """The matcher is fitted again only if the file has changed."""
        recipe = self._store.recipe()
        method = self._method(recipe)
        state = self._store.state()
        if self._fitted is None or self._fitted[0] != state:
            owners, templates = self._store.load()
            names = sorted(set(owners))
            number = {name: index for index, name in enumerate(names)}
            self._fitted = (
                state,
                names,
                method.matcher(templates, People(np.array([number[name] for name in owners]))),
            )
        return Extractor(method, self.options, recipe.bands if recipe else None), *self._fitted[1:]

    def _method(self, recipe: Recipe | None) -> Method:
        """The method that was asked for, checked against what made the stored templates."""
        name = self._asked.name if isinstance(self._asked, Method) else self._asked
        if recipe and name not in (None, recipe.method):
            raise GalleryError(f"{self.path}: its method is {recipe.method}, not {name}")
        if isinstance(self._asked, Method):
            method = self._asked.with_settings(self._settings)
        else:
            stored = recipe.settings if recipe else {}
            method = methods.create(
                recipe.method if recipe else name or methods.DEFAULT, {**stored, **self._settings}
            )
        if recipe is None:
            return method
        for key, value in _lasting_settings(method).items():
            if key not in method.free_settings and value != recipe.settings.get(key, value):
                raise GalleryError(
                    f"{self.path}: it was enrolled with {key}={recipe.settings[key]}, not {value}"
                )
        if method.fingerprint() != recipe.fingerprint:
            raise GalleryError(
                f"{self.path}: its templates come from {recipe.method} {recipe.fingerprint}, which cannot be compared "
                f"with {method.fingerprint()}: use what made them, or enrol the captures in a new gallery"
            )
        return method


def clean_name(name: str) -> str:
    """One spelling for accented names, whichever way a system composed them."""
    if not name.strip() or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise HsfaceError(f"a name is text without control characters, and not empty: got {name!r}")
    return person_name(name)


def _lasting_settings(method: Method) -> dict[str, Any]:
    """Which face to take is a matter of one capture, so a gallery does not remember it."""
    settings = {key: value for key, value in method.get_params(deep=False).items() if key != "face"}
    return json.loads(json.dumps(settings, default=repr))  # as they will read when stored


def _first_recipe(method: Method, result: Extracted) -> Recipe:
    assert result.bands is not None
    arrays = layout_of(method.enrolled_part(result.unwrap()))
    return Recipe(method.name, _lasting_settings(method), method.fingerprint(), result.bands, arrays)
