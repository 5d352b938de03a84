"""Reconciling what the user asks for with how a gallery was made.

What the user leaves out is taken from the gallery. What would make templates that cannot be compared is refused.
"""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from hsface import methods
from hsface.errors import GalleryError, Problem
from hsface.gallery import migration
from hsface.gallery.records import Contents, Recipe, layout_of
from hsface.io import ReadOptions
from hsface.methods.base import Method
from hsface.pipeline.extraction import Extracted, Extractor
from hsface.pipeline.loaded import LoadedCapture
from hsface.pipeline.reading import AnyFrame, Reader

_log = logging.getLogger(__name__)
_REMEMBERED = ("dark", "white", "wavelengths", "bands", "variable", "band_axis", "mosaic", "aspect")


@dataclass(frozen=True, eq=False)
class Setup:
    """The method and the reader to use with a gallery. `fell_back` is as in `Recipe`, for a gallery that is new."""

    method: Method
    reader: Reader
    recipe: Recipe | None
    fingerprint: str
    fell_back: bool = False

    def is_for(self, recipe: Recipe | None) -> bool:
        """False if the gallery has been replaced, or the method has changed, as when its network's file did."""
        return recipe == self.recipe and (recipe is None or self.fingerprint == self.method.fingerprint())

    def extractor(self, **purpose: Any) -> Extractor:
        reader = replace(self.reader, folder=Path.cwd())
        bands = self.recipe.bands if self.recipe else None
        return Extractor([self.method], reader, bands, **purpose)

    def frame_reader(self, label: str) -> Callable[[AnyFrame], LoadedCapture]:
        """Reads the frames of one source. The white and dark references are read once for all of them."""
        return partial(self.extractor().reader.frame, label=label, references={})


def reconcile(
    gallery: Contents, asked: str | Method | None, settings: Mapping[str, Any], options: ReadOptions
) -> Setup:
    """Logs which options were taken from the gallery."""
    method, reader, recipe = (
        method_for(gallery, asked, settings),
        reader_for(gallery, options),
        gallery.recipe,
    )
    fingerprint = method.fingerprint()
    if recipe is None:
        fell_back = _asked_embedder(asked, settings) == "auto" and getattr(method, "embedder", "auto") is None
        return Setup(method, reader, None, fingerprint, fell_back)

    reused = {key: "" if key == "wavelengths" else value for key, value in reader.remembered.items()}
    if recipe.cropped and "face" not in settings and method.face == "only":
        if method.aligns_cropped:
            reader = replace(reader, else_cropped=True)
        else:
            method, reused["face"] = method.with_settings({"face": "cropped"}), "cropped"
    elif recipe.cropped not in (None, method.face == "cropped") and not method.aligns_cropped:
        cause = (
            f"it was enrolled with {'cropped' if recipe.cropped else 'detected'} faces, "
            f"and {method.name} cannot compare a cropped face with a detected one"
        )
        raise GalleryError(cause, "other_framing", gallery.path)
    if reused:
        cause = f"reading captures as it was enrolled, with its {', '.join(reused)}"
        _log.warning("%s", Problem(cause, "options_reused", gallery.path, options=reused))
    return Setup(method, reader, recipe, fingerprint)


def method_for(gallery: Contents, asked: str | Method | None, settings: Mapping[str, Any]) -> Method:
    """The method that was asked for, checked against the one that made the stored templates."""
    path, recipe = gallery.path, gallery.recipe
    if isinstance(asked, str) and asked not in methods.REGISTRY:
        asked = load_method(asked, recipe)
    if recipe is None and isinstance(asked, Method):
        return asked.with_settings(settings).resolved()
    name = asked.name if isinstance(asked, Method) else asked
    if recipe is None:
        return methods.create(name or methods.DEFAULT, settings).resolved()

    embedder = _asked_embedder(asked, settings)
    recipe = migration.with_stated_input(
        recipe, None if embedder in ("auto", "none", None) else str(embedder)
    )
    if name not in (None, recipe.method):
        raise GalleryError(f"its method is {recipe.method}, not {name}", path=path)
    method = asked.with_settings(settings) if isinstance(asked, Method) else built_in_method(recipe, settings)
    method = method.resolved(recipe.settings)
    if key := differing_setting(method, recipe):
        stored = _stored_settings(method, recipe)[key]
        raise GalleryError(f"it was enrolled with {key}={stored}, not {getattr(method, key)}", path=path)
    if recipe.trained and not method.learned:
        cause = f"it was enrolled with a trained {method.name}, and a gallery does not store what was learned"
        raise GalleryError(f"{cause}: open it from Python, with the trained method", "untrained", path)
    if method.fingerprint() != recipe.fingerprint:
        raise GalleryError(
            f"its templates come from {recipe.method} {recipe.fingerprint}, which cannot be compared "
            f"with {method.fingerprint()}: use what made them, or make a new gallery with hsface rebuild",
            path=path,
        )
    return method


def _asked_embedder(asked: str | Method | None, settings: Mapping[str, Any]) -> object:
    return settings.get("embedder", getattr(asked, "embedder", "auto"))


def load_method(name: str, recipe: Recipe | None) -> Method:
    """The method that the user named. If it made the gallery, it takes the gallery's settings."""
    method = methods.load(name)
    namesake = methods.create(method.name) if method.name in methods.REGISTRY else method
    if _extracting_code(method) != _extracting_code(namesake):
        # Whoever opened the gallery without naming this method would get the built-in one.
        cause = f'it extracts otherwise than {method.name}, so it needs a name of its own: name = "..."'
        raise GalleryError(f"{name}: {cause}")
    if recipe is None or recipe.method != method.name:
        return method
    defaults = _as_stored(method.get_params())  # a value that JSON cannot hold keeps the class's default
    return method.with_settings(
        {key: value for key, value in recipe.settings.items() if value != defaults.get(key, value)}
    )


def _extracting_code(method: Method) -> tuple[object, ...]:
    return type(method).extract, type(method).extract_face


def built_in_method(recipe: Recipe, settings: Mapping[str, Any]) -> Method:
    """The gallery's method. A gallery may come from anyone, so nothing that it names is imported."""
    if recipe.method not in methods.REGISTRY:
        raise GalleryError(f"the gallery's method, {recipe.method!r}, is not built in", "own_method")
    return methods.create(recipe.method, {**recipe.settings, **settings})


def differing_setting(method: Method, recipe: Recipe) -> str | None:
    """The first setting that changes templates and differs between the method and the gallery."""
    fixed, stored = _as_stored(method.fixed_settings()), _stored_settings(method, recipe)
    return next((key for key, value in fixed.items() if value != stored[key]), None)


def _stored_settings(method: Method, recipe: Recipe) -> dict[str, Any]:
    """The gallery's settings. One that was introduced later counts as having had its default."""
    return {**_as_stored(method.default_params()), **recipe.settings}


def first_recipe(
    method: Method, first: Extracted, *, templates_only: bool, fell_back: bool = False
) -> Recipe:
    """The recipe of a gallery that begins with this capture."""
    assert first.bands is not None
    # Which face to take is chosen for each capture, and is not remembered.
    settings = {key: value for key, value in method.get_params().items() if key != "face"}
    return Recipe(
        method.name,
        _as_stored(settings),
        method.fingerprint(),
        first.bands,
        layout_of(first.enrolled),
        cropped=first.framing == "cropped",
        reading=_as_stored(asdict(first.origin.options)) if first.origin.options else None,
        holds_counts=first.holds_counts,
        templates_only=templates_only,
        trained=bool(method.learned),
        fell_back=fell_back,
    )


def reader_for(gallery: Contents, given: ReadOptions) -> Reader:
    """The given options, with the gallery's own wherever none was given."""
    path, recipe = gallery.path, gallery.recipe
    if recipe is None or recipe.reading is None:
        return Reader(_without_none(given))
    own = ReadOptions(**recipe.reading)
    if _without_none(given).white and not own.white and recipe.holds_counts:
        cause = "it was enrolled without a white reference, so its spectra are not reflectance"
        raise GalleryError(cause, "enrolled_without_white", path)
    if own.bands and given.bands not in (None, own.bands) and recipe.bands.wavelengths is None:
        cause = (
            f"it was enrolled with the bands {own.bands}, and without wavelengths other bands do not compare"
        )
        raise GalleryError(cause, "option_misfit", path, option="bands")
    remembered = {
        key: getattr(own, key)
        for key in _REMEMBERED
        if getattr(given, key) is None and getattr(own, key) is not None
    }
    for key in ("dark", "white"):
        if key in remembered and not Path(remembered[key]).exists():
            cause = f"it was enrolled with the {key} reference {remembered[key]}, which is gone"
            raise GalleryError(cause, "reference_gone", path, option=key)
    return Reader(_without_none(given), remembered)


def _without_none(options: ReadOptions) -> ReadOptions:
    """A reference called "none" means no reference at all, not even the gallery's."""
    dark, white = (None if path == "none" else path for path in (options.dark, options.white))
    return replace(options, dark=dark, white=white)


def _as_stored(values: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(values, default=repr)))
