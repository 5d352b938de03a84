"""People's names: one spelling for each person."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from anyascii import anyascii

from hsface.errors import HsfaceError
from hsface.io.names import person_name


def normalised(name: str) -> str:
    """The name in Unicode NFC, with single spaces and none at its ends."""
    return " ".join(person_name(name).split())


def clean_name(name: str) -> str:
    """The normalised name, or an error if it cannot be one."""
    if not name.strip() or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name.strip()):
        raise HsfaceError(f"a name is valid text without control characters, and not empty: got {name!r}")
    return normalised(name)


def refuse_other_case(name: str, enrolled: Iterable[str]) -> None:
    """Refuse S11 if s11 is enrolled. It may be a typing error or another person, and only the user knows which."""
    folded = name.casefold()
    alike = [other for other in enrolled if other.casefold() == folded]
    if alike and name not in alike:
        raise HsfaceError(
            f"is {name!r} the enrolled {alike[0]!r}? If so, give that name. "
            "If not, give one that differs in more than its capitals"
        )


def is_found_by(search: str, name: str) -> bool:
    """Whether the name has each word of the search, in any order, whatever their accents, capitals and punctuation."""
    plain = "".join(_plain_words(name))
    return all(word in plain for word in _plain_words(search))


def sort_key(name: str) -> list[str | int]:
    """Sorts Émile before Zoë, and s2 before s10."""
    runs = re.split(r"(\d{1,18})", " ".join(_plain_words(name)))
    return [int(run) if index % 2 else run for index, run in enumerate(runs)]


@lru_cache(maxsize=2**16)
def _plain_words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[a-z0-9]+", anyascii(text).lower()))
