"""Names that tell the methods of one comparison apart."""

from collections.abc import Sequence
from pathlib import Path

from hsface.methods.base import Method


def network_of(method: Method) -> str | None:
    """The face network: "sface", a file's name, or None."""
    embedder = method.get_params().get("embedder")
    return Path(str(embedder)).name if embedder else None


def labels_of(chosen: Sequence[Method]) -> list[str]:
    """Such as "fusion (no network, spectra=False)". A method that can have a face network always names it."""
    labels = []
    for method, notes in zip(chosen, distinctions(chosen), strict=True):
        if "embedder" in method.get_params():
            notes = [network_of(method) or "no network", *(n for n in notes if not n.startswith("embedder="))]
        labels.append(f"{method.name} ({', '.join(notes)})" if notes else method.name)
    return numbered(labels, " #")


def distinctions(chosen: Sequence[Method]) -> list[list[str]]:
    """For each method, what sets it apart from the others of its name."""
    found = []
    for method in chosen:
        namesakes = [other for other in chosen if other.name == method.name]
        notes = [type(method).__name__] if len({type(other).__name__ for other in namesakes}) > 1 else []
        for key, value in method.get_params().items():
            if any(repr(other.get_params().get(key, value)) != repr(value) for other in namesakes):
                notes.append(f"{key}={network_of(method) or 'none' if key == 'embedder' else value}")
        found.append(notes)
    return found


def numbered(names: Sequence[str], separator: str) -> list[str]:
    """A name that is taken gets a number. Letter case makes no difference, as on many disks."""
    taken: set[str] = set()
    unique = []
    for name in names:
        candidate, number = name, 1
        while candidate.casefold() in taken:
            number += 1
            candidate = f"{name}{separator}{number}"
        taken.add(candidate.casefold())
        unique.append(candidate)
    return unique
