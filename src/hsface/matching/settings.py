"""A method's settings, checked against the type annotations of its fields.

Only numbers, truth values and choices are checked. Unlike pydantic, this passes any other value on untouched, since a
user's method may hold anything under any annotation.
"""

import math
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from hsface.errors import HsfaceError

_TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_WANTED = {bool: "true or false", int: "a whole number", float: "a number"}


def checked(key: str, value: Any, annotation: Any, *, positive: bool = True) -> Any:
    """The value as its annotation wants it, from text or from Python."""
    options = get_args(annotation)
    if get_origin(annotation) is Literal:
        by_text = {str(option): option for option in options}
        if str(value) in by_text:
            return by_text[str(value)]
        raise HsfaceError(f"{key} takes {', '.join(by_text)}, got {value!r}")
    if get_origin(annotation) is UnionType and NoneType in options:
        is_none = value is None or (isinstance(value, str) and value == "none")
        return None if is_none else checked(key, value, options[0], positive=positive)
    try:
        if annotation is bool:
            return _TRUTH[str(value).lower()]
        if annotation in (int, float):
            number = annotation(str(value))
            if not math.isfinite(number) or (positive and number <= 0):
                raise ValueError(value)
            return number
    except (KeyError, ValueError):
        limit = " above zero" if positive and annotation is not bool else ""
        raise HsfaceError(f"{key} takes {_WANTED[annotation]}{limit}, got {value!r}") from None
    return str(value) if annotation is str else value
