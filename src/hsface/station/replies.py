"""Making an answer or an enrolment's result fit to be sent."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from hsface.gallery import Identification

Record = dict[str, Any]

# Scores are held back too, since they would let a caller tune a forgery.
_FOR_ANY_KEY = ("path", "status", "name", "error", "problem", "quality", "skin", "frames", "time", "late")


def limited(answer: Record) -> Record:
    """The answer for a limited key. It has the same fields, but those that tell of enrolled people are empty."""
    reason = answer["reason"] if answer["error"] else "it is a match" if answer["name"] else "it is no match"
    return asdict(Identification("", "", reason=reason)) | {key: answer[key] for key in _FOR_ANY_KEY}


def valid_text(text: str) -> str:
    """Escapes what is not valid Unicode, as a file's name may not be."""
    return text.encode(errors="backslashreplace").decode()


def with_text(change: Callable[[str], str], value: Any) -> Any:
    """Apply `change` to every string in a record, except in its `view`, which holds images."""
    if isinstance(value, dict):
        return {key: item if key == "view" else with_text(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_text(change, item) for item in value]
    return change(value) if isinstance(value, str) else value
