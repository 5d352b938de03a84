"""All that is held on one person, as a zip file for a data-protection request."""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np

from hsface.acquisition.portrait import Portrait, jpeg_of
from hsface.gallery.journal import Journal
from hsface.gallery.log_lines import people_of
from hsface.gallery.store import Store

_OF_OTHER_PEOPLE = ("candidates", "reason", "details", "warnings", "finding", "capture", "error", "problem")
_README = """This is all that the face recognition gallery holds on {name}.

captures.json   Each stored capture: when it was enrolled, from which file, its quality, and any consent.
portraits/      The small image of the face that is kept of each capture.
templates/      The numbers that faces are compared by, and any spectra of the skin, as NumPy arrays.
log.jsonl       Each time that the person was recognised or their record was changed, if a log is kept.

Backups of the gallery and the original captures are kept apart from it, and are not included.
"""


def as_zip(store: Store, journal: Journal, name: str) -> bytes:
    gallery, content = store.contents(), io.BytesIO()
    rows = gallery.rows_of(name)
    name, recipe = rows[0].person, gallery.require_recipe()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", _README.format(name=name))
        archive.writestr("captures.json", json.dumps([asdict(row.capture) for row in rows], indent=1))
        for row in rows:
            arrays: dict[str, Any] = recipe.unpack_one(row.template)
            if portrait := store.portrait(row.id):
                archive.writestr(f"portraits/{row.id}.jpg", jpeg_of(portrait))
                arrays["portrait_landmarks"] = Portrait.from_bytes(portrait).landmarks
            if skin := row.skin_sample:
                arrays |= {f"skin_{k}": one for k, one in vars(skin).items() if isinstance(one, np.ndarray)}
            with archive.open(f"templates/{row.id}.npz", "w") as file:
                np.savez(file, **arrays)
        archive.writestr("log.jsonl", _log_of(journal, name))
    return content.getvalue()


def _log_of(journal: Journal, name: str) -> str:
    """The person's lines, oldest first, without the fields that tell of other people."""
    lines = []
    for path in journal.all_logs():
        for line, renamed in journal.lines(path):
            people = people_of(line, renamed)
            if name in people.values():
                left_out = {*_OF_OTHER_PEOPLE, *(key for key, person in people.items() if person != name)}
                lines.append(json.dumps({key: line[key] for key in line if key not in left_out}) + "\n")
    return "".join(dict.fromkeys(reversed(lines)))  # once each, since a change is written to every log
