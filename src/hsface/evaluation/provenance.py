"""What a reviewer needs to tell whether a second run had the same data, network and libraries."""

import hashlib
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from typing import Any

from hsface.embedders.loading import embedder_checksum
from hsface.errors import HsfaceError
from hsface.io import Capture
from hsface.methods.base import Method
from hsface.pipeline.extracted import Extracted


def provenance(method: Method, captures: Sequence[Capture], extracted: Sequence[Extracted]) -> dict[str, Any]:
    """The data's checksum covers pixels, people, visits and roles in their order, and no path."""
    described = [
        (item.digest, c.person, c.visit, c.role) for c, item in zip(captures, extracted, strict=True)
    ]
    return {
        "data_sha256": hashlib.sha256(repr(described).encode(errors="backslashreplace")).hexdigest(),
        "network_sha256": _model_checksum(method),
        "libraries": dict(_libraries()),
    }


def _model_checksum(method: Method) -> str | None:
    """Of the face network, or of the file of embeddings or scores."""
    settings = method.get_params()
    with suppress(HsfaceError):  # a user's own setting of that name need not be a file
        if named := settings.get("embedder") or settings.get("results_file"):
            return embedder_checksum(str(named))
    return None


@cache
def _libraries() -> dict[str, str]:
    found = {"python": platform.python_version()}
    needed = []
    with suppress(PackageNotFoundError):  # run from a folder that was never installed
        needed = [
            re.split(r"[^\w.-]", line)[0] for line in requires("hsface") or () if "extra ==" not in line
        ]
    for name in (*needed, "dlib-bin", "dlib"):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
