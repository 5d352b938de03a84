"""Whom a line of the log is about, and how they are erased from it."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

Line = dict[str, Any]

NAME_FIELDS = ("name", "to", "claim")
_IMPERSONAL = ("time", "event", "status", "late", "merge", "erased", "by", "station")


def with_renames(lines: Iterable[Line]) -> Iterator[tuple[Line, dict[str, str]]]:
    """Pair each line with a mapping from the names of its time to the current ones. The lines come newest first."""
    renamed: dict[str, str] = {}
    for line in lines:
        is_rename = line.get("event") == "rename" or (line.get("event") == "move" and line.get("merge"))
        if is_rename and line.get("name") and line.get("to"):
            renamed = renamed | {line["name"]: renamed.get(new := str(line["to"]), new)}
        yield line, renamed


def people_of(line: Line, renamed: dict[str, str]) -> dict[str, str]:
    """The current name of the person in each field that names one."""
    return {field: renamed.get(name, name) for field in NAME_FIELDS if (name := str(line.get(field) or ""))}


def without_person(line: Line, names: Collection[str]) -> Line:
    """A line about the person keeps only when and what happened. Any other loses the values that mention them."""
    if any(line.get(field) in names for field in NAME_FIELDS):
        others = {field: line[field] for field in NAME_FIELDS if line.get(field) and line[field] not in names}
        return {key: line[key] for key in _IMPERSONAL if key in line} | others | {"removed": True}
    mention = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, names))})(?![^\W_])", re.IGNORECASE)

    def mentions(value: Any) -> bool:
        if isinstance(value, dict | list):
            return any(map(mentions, value.values() if isinstance(value, dict) else value))
        return isinstance(value, str) and bool(mention.search(value))

    cleaned = dict(line)
    for key in line.keys() - {*_IMPERSONAL, *NAME_FIELDS}:
        if mentions(value := line[key]):
            cleaned[key] = [item for item in value if not mentions(item)] if isinstance(value, list) else None
    return cleaned
