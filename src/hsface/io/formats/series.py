"""Groups a folder's images into numbered series, by their names alone."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hsface.io.names import absolute, is_reference

_NUMBER = re.compile(r"(\d{3,4}\.\d+|\d+)")  # decimals only where they can be part of a wavelength
_MIN_NM, _MAX_NM = 300, 3000
_BAND_PREFIX = re.compile(r"(?<![a-z])(band|channel|wavelength|lambda|wl)[ _-]?$")
_BURST_PREFIX = re.compile(r"(?<![a-z])(frame|burst|shot|take)[ _-]?$")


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

    @property
    def has_cave_names(self) -> bool:
        return bool(re.search(r"_ms[ _-]?$", self.before))

    @property
    def has_uwa_names(self) -> bool:
        return bool(re.fullmatch(r"f[ _-]?", self.before))

    @property
    def is_named_as_bands(self) -> bool:
        # UWA's F_01.png is too plain a name to go by alone.
        is_uwa_folder = len(self.files) == 33 or "hyperspec" in str(absolute(self.files[0]).parent).lower()
        is_dataset = self.has_cave_names or (self.has_uwa_names and is_uwa_folder)
        return is_dataset or self.says_nm or bool(_BAND_PREFIX.search(self.before))

    @property
    def is_named_as_burst(self) -> bool:
        return bool(_BURST_PREFIX.search(self.before))

    @property
    def is_named_as_orl(self) -> bool:
        first = absolute(self.files[0])
        has_orl_names = re.fullmatch(r"s\d+/\d+\.pgm", f"{first.parent.name}/{first.name}", re.I)
        return bool(has_orl_names) and len(self.files) <= 10


def find_series(files: list[Path]) -> list[Series]:
    """The series among these images, longest first."""
    by_text = defaultdict(list)
    for file in files:
        if not is_reference(file):
            by_text[tuple(_pieces(file)[::2])].append(file)
    found = [series for group in by_text.values() if len(group) > 1 for series in _split(group)]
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
