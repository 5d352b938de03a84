"""Groups a folder's images into numbered series, by their names alone."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hsface.io.names import is_reference

_NUMBER = re.compile(r"(\d{3,4}\.\d+|\d+)")  # decimals only where they can be part of a wavelength
_MIN_NM, _MAX_NM = 300, 3000


class Series(NamedTuple):
    """Two or more images whose names differ in a number, in rising order of it."""

    files: list[Path]
    numbers: list[float]
    before: str  # the text on each side of the number in the first name, in lower case
    after: str

    def name_for(self, number: int) -> str:
        """The name that a file with this number would have, padded as the first one is."""
        first = self.files[0].name
        start, end = len(self.before), len(first) - len(self.after)
        return f"{first[:start]}{number:0{end - start}}{first[end:]}"

    @property
    def says_nm(self) -> bool:
        return bool(re.match(r"[ _-]?nm(?![a-z])", self.after))

    @property
    def numbers_are_wavelengths(self) -> bool:
        has_wide_steps = all(high - low > 1 for low, high in pairwise(self.numbers))
        return self.says_nm or (has_wide_steps and self.numbers[0] >= _MIN_NM and self.numbers[-1] <= _MAX_NM)


def find_series(files: list[Path]) -> list[Series]:
    """The series among these images, longest first."""
    alike = defaultdict(list)
    for file in files:
        if not is_reference(file):
            alike[tuple(_pieces(file)[::2])].append(file)
    found = [series for group in alike.values() if len(group) > 1 for series in _split(group)]
    return sorted(found, key=lambda series: -len(series.files))


def _pieces(file: Path) -> list[str]:
    """Text and numbers in turn, so that the numbers are at the odd places."""
    return _NUMBER.split(file.name.lower())


def _split(files: list[Path]) -> list[Series]:
    """One series if some number tells all the files apart, else one for each value of the leading numbers."""
    places = range(1, len(_pieces(files[0])), 2)
    orderings = [_ordered_by(files, place) for place in places]
    if distinct := [series for series in orderings if len(set(series.numbers)) == len(files)]:
        return [max(distinct, key=lambda series: (series.says_nm, series.numbers_are_wavelengths))]
    groups = defaultdict(list)
    for file in files:
        groups[tuple(_pieces(file)[1:-2:2])].append(file)
    return [_ordered_by(group, places[-1]) for group in groups.values() if len(group) > 1 and places]


def _ordered_by(files: list[Path], place: int) -> Series:
    numbered = sorted((float(_pieces(file)[place]), file) for file in files)
    pieces = _pieces(numbered[0][1])
    numbers, ordered = zip(*numbered, strict=True)
    return Series(list(ordered), list(numbers), "".join(pieces[:place]), "".join(pieces[place + 1 :]))
