"""Open-set trials on the sets of photographs: which probes meet which enrolled photographs, in which galleries."""

from collections import defaultdict

import numpy as np

from fitting.photo_records import SIDE_LIT
from fitting.photo_sets import OCCLUDED

SIZES = (1, 2, 5, 13, 25, 30, 100, 500)
DRAWS = 40
CROWDS = ("lfw", "orl")  # a newcomer joins the first of these that is at hand and is not their own set
# So many people of the probes' own set, among so many of the crowd.
MIXTURES = ((1, 12), (4, 9), (5, 495), (25, 475))


def kind_of(photo):
    """The row that a probe counts in. LFW's few sunglasses stay with the rest of it."""
    if photo.condition or photo.set not in ("mfr2", "rmfd", "sunglasses"):
        return photo.condition
    if photo.occluders.mask:
        return "mask"
    return "sunglasses" if photo.set == "sunglasses" and photo.occluders.glasses else ""


def designs(templates, name):
    """The cells that probe with one set: (label, probes, enrolled photographs, galleries as their indices)."""

    def usable(of, wanted):
        return [
            photo for photo, template in templates.items() if photo.set == of and template and wanted(photo)
        ]

    def of_all_sizes(enrolled):
        return [galleries(len(enrolled), size) for size in SIZES if size <= len(enrolled)]

    plain = usable(name, lambda photo: photo.is_enrolled and not photo.condition)
    crowds = (
        usable(other, lambda p: p.is_enrolled and not p.condition)[:500] for other in CROWDS if other != name
    )
    crowd = next(filter(None, crowds), [])
    by_kind = defaultdict(list)
    for photo in templates:
        if photo.set == name:
            by_kind[kind_of(photo)].append(photo)
    for kind, probes in by_kind.items():
        label = f"{name} {kind}".strip()
        if not probes[0].condition or kind in ("sunglasses", *OCCLUDED):
            # The drawn sunglasses are on the enrolled photograph itself, so those probes are strangers alone.
            yield label, probes, plain, of_all_sizes(plain)
        if kind and kind not in OCCLUDED:
            alike = usable(
                name, lambda p, kind=kind: kind_of(p) == kind and (p.condition or p.is_first_occluded)
            )
            yield f"{label} on both sides", probes, alike, of_all_sizes(alike)
        if crowd and not probes[0].condition and name != "lfw":
            for n_own, n_others in MIXTURES if name == "rmfd" else MIXTURES[:2]:
                if n_others > len(crowd):
                    continue
                own, some = galleries(len(plain), n_own), crowd[: max(n_others, 40)]
                others = galleries(len(some), n_others)
                drawn = np.hstack([own, len(plain) + np.resize(others, (len(own), n_others))])
                yield f"{label}, {n_own} in a crowd", probes, plain + some, [drawn]
    for stem in SIDE_LIT if name == "yale" else ():
        lit = usable(name, lambda photo, stem=stem: photo.path.stem == stem and not photo.condition)
        yield f"yale {stem} on both sides", lit, lit, of_all_sizes(lit)


def galleries(n_enrolled, size):
    """Each person alone, or seeded draws of so many."""
    rng = np.random.default_rng(size)
    if size == 1:
        return np.arange(n_enrolled)[:, None]
    n_draws = 1 if size == n_enrolled else DRAWS if size < 100 else DRAWS // 8
    return np.array([rng.permutation(n_enrolled)[:size] for _ in range(n_draws)])


def equal(probes, enrolled, key):
    return np.equal.outer(
        *(np.array([str(getattr(photo, key)) for photo in side]) for side in (probes, enrolled))
    )
