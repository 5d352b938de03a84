"""Whether captures show one person, as the page asks before it enrols, merges or moves them. It runs in a worker."""

import base64
import io
import zipfile
from collections.abc import Sequence

import numpy as np

from hsface.errors import HsfaceError
from hsface.gallery import Gallery
from hsface.gallery.same_person import LOOK_ALIKE_RATE, SAME_FACE_RATE, alike_pairs, groups_of
from hsface.matching.comparison import Template

_MAX_TEMPLATE_BYTES = 2**16
_MAX_COMPARED = 10  # enrolled captures on each side


def encoded_template(template: Template) -> str:
    """The page keeps this and sends it back, so that the station need keep nothing of a dry run."""
    np.savez(file := io.BytesIO(), **template)  # type: ignore[arg-type]
    return base64.b64encode(file.getvalue()).decode()


def odd_ones(gallery: Gallery, encoded: Sequence[str]) -> list[int]:
    """The templates outside the largest group of alike ones, or all of them if no group is the largest."""
    if (alike := _alike(gallery, encoded, LOOK_ALIKE_RATE)) is None:
        return []
    groups = groups_of(alike)
    sizes = np.bincount(groups)
    is_tied = (sizes == sizes.max()).sum() > 1
    return np.flatnonzero(is_tied | (groups != sizes.argmax())).tolist()


def shared_faces(gallery: Gallery, encoded: Sequence[str], names: Sequence[str]) -> list[list[int]]:
    """The pairs of templates that show one face under two names."""
    if len(names) != len(encoded):
        raise HsfaceError("there must be one name for each template")
    if (alike := _alike(gallery, encoded, SAME_FACE_RATE / len(encoded))) is None:
        return []
    return [[one, other] for one, other in np.argwhere(np.triu(alike)).tolist() if names[one] != names[other]]


def are_alike(gallery: Gallery, capture_ids: Sequence[int], name: str) -> bool | None:
    """Whether any of these enrolled captures is like any other of that person's. None if the method cannot tell."""
    contents = gallery.store.contents()
    given = [contents.row(capture_id) for capture_id in capture_ids[:_MAX_COMPARED]]
    own = [row for row in contents.rows_of(name) if row.id not in capture_ids][-_MAX_COMPARED:]
    templates = [contents.require_recipe().unpack_one(row.template) for row in given + own]
    alike = alike_pairs(gallery.method, templates, LOOK_ALIKE_RATE) if own else None
    return None if alike is None else bool(alike[: len(given), len(given) :].any())


def _alike(gallery: Gallery, encoded: Sequence[str], rate: float) -> np.ndarray | None:
    try:
        return alike_pairs(gallery.method, list(map(_decoded, encoded)), rate)
    except (ValueError, KeyError, IndexError, zipfile.BadZipFile):
        raise HsfaceError("these are not templates of this gallery") from None


def _decoded(text: str) -> Template:
    with np.lib.npyio.NpzFile(io.BytesIO(base64.b64decode(text))) as stored:
        if stored.zip and sum(member.file_size for member in stored.zip.infolist()) > _MAX_TEMPLATE_BYTES:
            raise ValueError("too large")
        return dict(stored)
