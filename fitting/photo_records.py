"""Each photograph's occlusions and fusion templates, acquired once for all networks and kept in a file between runs."""

import pickle
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

import hsface
from fitting.photo_sets import CONDITIONS, DISTORTIONS, OCCLUDED, STUDIOS, UNFITTED_CONDITIONS, Photo, photos
from hsface.acquisition.acquire import acquire
from hsface.errors import NoFaceError, PoorQualityError
from hsface.face.locate import find_faces, from_left
from hsface.face.occlusion import Occluders
from hsface.imaging.colour import picture_of
from hsface.pipeline.workers import Workers

SIDE_LIT = ("leftlight", "rightlight")


@dataclass(frozen=True)
class Record:
    """`occluders` is None if no face was found. `templates` is empty if the face is unusable.

    It has a (probe, reference) pair for each embedder. Only a photograph that may be enrolled has a reference.
    """

    occluders: Occluders | None
    templates: dict


def photos_under_test(data, name, role):
    """All the plain ones, and each person's enrolled one under every condition, and later ones occluded."""
    plain = photos(data, name, role=role)[:: 3 if name == "pointing" else 1]
    conditions = (*CONDITIONS, *UNFITTED_CONDITIONS, *DISTORTIONS) if name in (*STUDIOS, "rmfd") else ()
    changed = [photo for one in conditions for photo in photos(data, name, one, role) if photo.is_enrolled]
    changed = [photo for photo in changed if photo.condition != "red" or name not in ("orl", "yale")]
    step = {"orl": 2, "yale": 2, "london": 1, "pointing": 2}.get(name)
    later = [photo for photo in plain if not photo.is_enrolled][::step] if step else []
    return plain + changed + [Photo(photo.path, one) for one in OCCLUDED for photo in later]


def may_be_enrolled(photo):
    if photo.condition in OCCLUDED:
        return False
    return photo.is_enrolled or photo.is_first_occluded or photo.path.stem in SIDE_LIT


def record_of(embedders, photo):
    cube = photo.read()
    try:
        acquired = acquire(cube, _central_face(cube) if photo.set == "lfw" else "largest")
    except NoFaceError:
        return Record(None, {})
    templates, shared = {}, {}  # what no network changes is kept once
    with suppress(NoFaceError, PoorQualityError):
        acquired.require_usable()
        for embedder in embedders:
            method = hsface.Fusion(embedder=embedder)
            template = method.extract_face(acquired)
            template |= {
                key: shared.setdefault(key, template[key]) for key in template.keys() - {"embeddings"}
            }
            templates[embedder] = (
                template,
                method.reference(template, acquired) if may_be_enrolled(photo) else None,
            )
    return Record(Occluders(acquired.aligned.wears_mask, acquired.aligned.wears_dark_glasses), templates)


def _central_face(cube):
    """LFW names the face in the middle, and one photograph in ten shows others too."""
    offsets = [
        abs(face.box.centre[0] - cube.data.shape[1] / 2) for face in from_left(find_faces(picture_of(cube)))
    ]
    return str(1 + np.argmin(offsets[:9])) if offsets else "only"


def records_of(own, embedders, cache_file=None):
    """{photo: Record}. A cache file serves only the same embedders, and the same version of hsface."""
    known = pickle.loads(cache_file.read_bytes()) if cache_file and cache_file.exists() else {}
    if missing := [photo for photo in own if photo not in known]:
        known |= zip(missing, Workers().map(partial(record_of, embedders), missing), strict=True)
        if cache_file:
            cache_file.write_bytes(pickle.dumps(known))
    return {photo: known[photo] for photo in own}


def templates_of(records, embedder):
    """{photo: (probe, reference), or None if it cannot be used}"""
    return {photo: record.templates.get(embedder) for photo, record in records.items()}
