"""What files of embeddings and of scores share: a stand-in method, and finding the capture that a row names."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from hsface.cube import Cube
from hsface.errors import HsfaceError, Problem
from hsface.io import Capture
from hsface.io.names import absolute, person_name
from hsface.matching.comparison import Template
from hsface.methods.base import Method

_MAX_NAMED = 20


class Elsewhere(Method):
    """Stands for a model that ran elsewhere. Captures are still read, so that copies are left out as for any method."""

    needs_face: ClassVar[bool] = False
    crosses_cameras: ClassVar[bool] = True

    skin_check: bool = False
    results_file: str = ""

    @classmethod
    def of(cls, file: Path) -> "Elsewhere":
        method = cls(results_file=str(file))
        vars(method)["name"] = file.stem  # this one's name, and not that of the class
        return method

    def extract(self, cube: Cube) -> Template:
        return {"nothing": np.zeros(0)}

    def missing(self, capture: Capture, cause: str) -> HsfaceError:
        return HsfaceError(f"{cause} in {self.results_file}", "missing_row", capture.path)

    def unknown_rows(self, names: Sequence[str], what: str) -> list[Problem]:
        problems = [
            Problem(f"{name!r} is no {what} of this run", "unknown_row", self.results_file) for name in names
        ]
        if len(problems) > _MAX_NAMED:
            problems[_MAX_NAMED:] = [problems[0].reworded(f"nor are {len(problems) - _MAX_NAMED} more")]
        return problems


class CaptureIndex:
    """Finds a capture by its path: absolute, relative to the working folder, or by last parts that are unique."""

    def __init__(self, captures: Sequence[Capture]) -> None:
        self._paths = [_parts(str(absolute(capture.path))) for capture in captures]
        self._by_name = defaultdict(list)
        for index, parts in enumerate(self._paths):
            self._by_name[parts[-2:]].append(index)
            self._by_name[parts[-1:]].append(index)

    def __call__(self, path: str) -> list[int]:
        """The capture's indices. There are several only if a manifest lists one file in several roles."""
        for parts in (_parts(str(absolute(Path(path)))), _parts(path)):
            found = [
                index
                for index in self._by_name.get(parts[-2:], ())
                if self._paths[index][-len(parts) :] == parts
            ]
            if len({self._paths[index] for index in found}) == 1:
                return found
        return []


def _parts(path: str) -> tuple[str, ...]:
    return Path(person_name(path).replace("\\", "/")).parts
