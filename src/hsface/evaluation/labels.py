"""Names that tell the rows of one comparison apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hsface.errors import HsfaceError, bad_option
from hsface.methods.base import Method


class Row(NamedTuple):
    """One row of a comparison.

    `context` says what the method ran on. Its first facts are the first to be used to tell rows apart. `name` is
    the user's own, and replaces the method's name and settings.
    """

    method: Method
    context: Mapping[str, str] = {}
    name: str = ""

    @property
    def title(self) -> str:
        return self.name or self.method.name


def network_of(method: Method) -> str | None:
    """The face network: "sface", a file's name, or None."""
    embedder = method.get_params().get("embedder")
    return Path(str(embedder)).name if embedder else None


def labels_of(rows: Sequence[Row]) -> list[str]:
    """Such as "fusion (no network, spectra=False)". A method that can have a face network always names it."""
    labels = []
    for row, notes in zip(rows, distinctions(rows), strict=True):
        if not row.name and "embedder" in row.method.get_params():
            network = network_of(row.method)
            others = [note for note in notes if note != f"embedder={network or 'none'}"]
            notes = [network or "no network", *others]
        labels.append(f"{row.title} ({', '.join(notes)})" if notes else row.title)
    return numbered(labels, " #")


def find_row(rows: Sequence[Row], key: str) -> int:
    """The place of the only row with this label, name or method."""
    for keys in _keys(rows):
        if keys.count(key) == 1:
            return keys.index(key)
    raise HsfaceError(f"{key!r} does not name one row: choose from {', '.join(map(repr, labels_of(rows)))}")


def with_names(rows: Sequence[Row], texts: Sequence[str]) -> list[Row]:
    """Each text is ROW=NAME. Either side may itself hold an equals sign."""
    named, known = list(rows), [key for keys in _keys(rows) for key in keys]
    for text in texts:
        key = max((key for key in known if text.startswith(f"{key}=")), key=len, default=text.split("=")[0])
        if not (name := text[len(key) + 1 :].strip()):
            raise bad_option("label", "ROW=NAME", text)
        place = find_row(rows, key)
        if any(row.title == name for row in named[:place] + named[place + 1 :]):
            raise HsfaceError(f"two rows would be called {name!r}")
        named[place] = rows[place]._replace(name=name)
    return named


def _keys(rows: Sequence[Row]) -> list[list[str]]:
    """The three ways in which a user may name each row."""
    return [labels_of(rows), [row.title for row in rows], [row.method.name for row in rows]]


def distinctions(rows: Sequence[Row]) -> list[list[str]]:
    """For each row, the settings and facts that set it apart from other rows with the same title."""
    chosen = [row.method for row in rows]
    settings = [[] if row.name else _settings_that_differ(row.method, chosen) for row in rows]
    found = []
    for row, notes in zip(rows, settings, strict=True):
        twins = [rows[i] for i, own in enumerate(settings) if (rows[i].title, own) == (row.title, notes)]
        facts = []
        for key, fact in row.context.items():
            if any(twin.context.get(key) != fact for twin in twins):
                facts.append(fact)
                twins = [twin for twin in twins if twin.context.get(key) == fact]
        found.append([*notes, *filter(None, facts)])
    return found


def _settings_that_differ(method: Method, chosen: Sequence[Method]) -> list[str]:
    namesakes = [other for other in chosen if other.name == method.name]
    notes = [type(method).__name__] if len({type(other).__name__ for other in namesakes}) > 1 else []
    for key, value in method.get_params().items():
        differing = [other for other in namesakes if repr(other.get_params().get(key, value)) != repr(value)]
        if differing and key == "embedder" and network_of(method) not in map(network_of, differing):
            notes.append(f"embedder={network_of(method) or 'none'}")
        elif differing:
            notes.append(f"{key}={value}")
    return notes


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
