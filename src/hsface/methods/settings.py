"""A method's settings, checked against the type annotations of its fields."""

import math
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from hsface.errors import HsfaceError

_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


def checked(key: str, value: Any, annotation: Any) -> Any:
    """The value as its annotation wants it, from text or from Python. Numbers must be positive."""
    options = get_args(annotation)
    if get_origin(annotation) is Literal:
        if value in options:
            return value
        raise HsfaceError(f"{key} takes {', '.join(options)}, got {value!r}")
    if get_origin(annotation) is UnionType and NoneType in options:
        return None if value in (None, "none") else checked(key, value, options[0])
    try:
        if annotation is bool:
            return _TRUTH[str(value).lower()]
        if annotation in (int, float):
            if not 0 < (number := annotation(str(value))) < math.inf:
                raise ValueError(value)
            return number
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number above zero", float: "a number above zero"}
        raise HsfaceError(f"{key} takes {wanted[annotation]}, got {value!r}") from None
    return str(value) if annotation is str else value
