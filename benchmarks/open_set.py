"""Covers found, right matches and strangers matched by fusion, on real photographs.

    python benchmarks/open_set.py DATA NETWORK... [--cache FILE] [--sets NAME...] [--fit]

DATA is as in photo_sets.py. It reports on the people for testing, who had no part in the judge of covers, a network's
scale or a margin. The texture's model is fitted again without the set that is probed. With --fit it takes the people
for fitting, and prints how far each margin of fusion lies above the least that holds their strangers to 1 %.
"""

import argparse
from collections import defaultdict
from dataclasses import astuple
from pathlib import Path

import fit_texture
import numpy as np
from cells import SIZES, Cell, Table, galleries
from photo_records import SIDE_LIT, photos_under_test, records_of
from photo_sets import SETS

import hsface
from hsface.face.cover import Covers
from hsface.methods.fusion.matcher import FusionVerifier
from hsface.methods.fusion.network import load_network
from hsface.methods.fusion.texture import fitted_model

CROWDS = ("lfw", "orl")  # a newcomer joins the first of these that is at hand and is not their own set
MIXTURES = ((1, 12), (4, 9), (25, 475))  # so many of the probes' own set, among so many of the crowd


def kind_of(photo):
    """The row that a probe counts in. LFW's few sunglasses stay with the rest of it."""
    if photo.condition or photo.set not in ("mfr2", "rmfd", "sunglasses"):
        return photo.condition
    return (
        "mask"
        if photo.covers.mask
        else "sunglasses"
        if photo.set == "sunglasses" and photo.covers.glasses
        else ""
    )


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
        if not probes[0].condition or kind == "sunglasses":
            # Under a condition there is only the enrolled photograph itself, so these are strangers alone.
            yield label, probes, plain, of_all_sizes(plain)
        if kind:
            alike = usable(
                name, lambda p, kind=kind: kind_of(p) == kind and (p.condition or p.is_first_covered)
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
        lit = usable(name, lambda photo, stem=stem: photo.path.stem == stem)
        yield f"yale {stem} on both sides", lit, lit, of_all_sizes(lit)


def all_cells(templates, network, texture_models):
    """{(label, size): Cell}"""
    cells = {}
    for name in dict.fromkeys(photo.set for photo in templates):
        for label, probes, enrolled, sizes in designs(templates, name):
            if not enrolled:
                continue
            stacked = hsface.Fusion().stack_enrolled([templates[photo] for photo in enrolled])
            verifier = FusionVerifier(
                stacked, texture_models.get(name, fitted_model()), network, use_spectra=True
            )
            table = Table.of(verifier, {photo: templates[photo] for photo in probes}, enrolled)
            cells |= {(label, drawn.shape[1]): Cell(table, drawn) for drawn in sizes}
    return cells


def print_covers(records):
    rows = defaultdict(list)
    for photo, record in records.items():
        worn = " and ".join(name for name, is_worn in vars(photo.covers).items() if is_worn) or "open"
        rows[f"drawn {photo.condition}" if photo.condition else f"{photo.set} {worn}"].append(record)
    print("\nPhotographs | all | no face | unusable | called masked | called in dark glasses | called either")
    for label, own in rows.items():
        found = [record.covers for record in own if record.covers]
        counts = [
            sum(c.mask for c in found),
            sum(c.glasses for c in found),
            sum(c != Covers() for c in found),
        ]
        n_unusable = sum(bool(record.covers) and not record.templates for record in own)
        print(label, len(own), len(own) - len(found), n_unusable, *counts, sep=" | ")


def print_rates(cells):
    rates, rows = {key: cell.rates() for key, cell in cells.items()}, defaultdict(list)
    for (label, size), rate in rates.items():
        text = "{}: {:.1f} ({:.1f}) / {:.1f} ({:.1f})".format(size, *astuple(rate))
        rows[label].append(text.removesuffix(" / nan (nan)").replace("nan (nan)", "-"))
    print("People enrolled: strangers matched by identify (verify) / right matches by identify (verify), %")
    for label, texts in rows.items():
        print(label, *texts, sep=" | ")
    strangers = {
        key: r.strangers_identified for key, r in rates.items() if not np.isnan(r.strangers_identified)
    }
    worst = max(strangers, key=strangers.get)
    mean = np.mean(list(strangers.values()))
    print(f"Strangers in {len(strangers)} cells: mean {mean:.2f}, worst {strangers[worst]:.2f} {worst}")
    print("Over 1.5:", {key: round(float(rate), 2) for key, rate in strangers.items() if rate > 1.5})


def print_room(cells):
    room = defaultdict(list)
    for (label, size), cell in cells.items():
        cover = next((word for word in ("mask", "sunglasses") if f" {word}" in label), "open")
        sides = " on both sides" if cover != "open" and label.endswith("both sides") else ""
        room[cover + sides].append((-cell.extra_margin_for(1), label, size))
    for kind, own in room.items():
        print("Room in the margin, {}: {:.2f}, set by {} among {}".format(kind, *min(own)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("networks", nargs="+")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    role = "fit" if arguments.fit else "test"
    own = [photo for name in arguments.sets for photo in photos_under_test(arguments.data, name, role)]
    records = records_of(own, arguments.networks, arguments.cache)
    print_covers(records)
    texture_models = {} if arguments.fit else fit_texture.without_each_studio(arguments.data, arguments.cache)
    for embedder in (None, *arguments.networks):
        print(f"\nWith {Path(embedder).name}" if embedder else "\nWithout a network")
        key = embedder or arguments.networks[0]
        templates = {
            p: r.templates.get(key) for p, r in records.items() if key in r.templates or not r.templates
        }
        cells = all_cells(templates, embedder and load_network(embedder), texture_models)
        print_rates(cells)
        if arguments.fit:
            print_room(cells)


if __name__ == "__main__":
    main()
