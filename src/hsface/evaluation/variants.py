"""The methods that a command asks for: each with the settings that it has, once for every value of a sweep."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product

from hsface import methods
from hsface.embedders.loading import default_embedder
from hsface.errors import HsfaceError, bad_option
from hsface.methods.base import Method


def variants(names: Sequence[str], settings: Mapping[str, str], swept: Sequence[str] = ()) -> list[Method]:
    """`swept` are texts like "voting=none,full". Each setting goes to the methods that have it, and one must."""
    sweeps = _parsed(swept)
    if both := sorted({*settings} & {*sweeps}):
        raise HsfaceError(f"{both[0]} is both set and swept: choose one")
    embedders = sweeps.get("embedder") or [settings.get("embedder", "auto")]
    expanded = [own for name in names for own in (_all_methods(embedders) if name == "all" else [name])]
    plain = [methods.load(name) for name in dict.fromkeys(expanded)]
    grid = {**{key: [value] for key, value in settings.items()}, **sweeps}
    # A setting that no method has is given to all, so that the first refuses it with its list of settings.
    orphans = [key for key in grid if not any(key in method.get_params() for method in plain)]
    found = {}
    for method in plain:
        keys = [key for key in grid if key in method.get_params() or key in orphans]
        for values in product(*(grid[key] for key in keys)):
            variant = method.with_settings(dict(zip(keys, values, strict=True)))
            found[type(variant), repr(variant)] = variant
    return [variant.resolved() for variant in found.values()]


def _parsed(texts: Sequence[str]) -> dict[str, list[str]]:
    sweeps: dict[str, list[str]] = {}
    for text in texts:
        key, _, listed = text.partition("=")
        values = [value.strip() for value in listed.split(",")]
        if not key or not all(values):
            raise bad_option("sweep", "KEY=VALUE,VALUE,...", text)
        sweeps.setdefault(key, []).extend(values)
    return sweeps


def _all_methods(embedders: Sequence[str]) -> list[str]:
    if all(default_embedder() if embedder == "auto" else embedder != "none" for embedder in embedders):
        return list(methods.REGISTRY)
    logging.getLogger(__name__).warning(
        "without a face network, %s are left out", " and ".join(methods.NEEDING_A_NETWORK)
    )
    return list(methods.NEEDING_NO_NETWORK)
