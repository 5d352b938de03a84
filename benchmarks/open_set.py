"""Occlusions found, right matches and strangers matched by fusion, on real photographs.

    python benchmarks/open_set.py DATA NETWORK... [--cache FILE] [--sets NAME...] [--fit]

DATA is as in docs/results.md. It reports on the people for testing, who had no part in the occlusion classifier or in
fusion's weights. With several networks, each is judged with weights that were fitted on the others. The texture's model
is fitted again without the set that is probed. With --fit it reports on the people for fitting.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
from cells import Table

from fitting import fusion as fit_fusion
from fitting import texture as fit_texture
from fitting.photo_records import photos_under_test, records_of, templates_of
from fitting.photo_sets import SETS
from fitting.trials import designs
from hsface.classifiers.nearest import People
from hsface.embedders.loading import load_network
from hsface.face.occlusion import OCCLUSIONS, Occluders
from hsface.matching.contract import stack
from hsface.matching.texture import fitted_scale
from hsface.methods.fusion.matcher import FusionMatcher, fitted_weights

MAX_MEAN, MAX_CELL, STATED = 0.5, 3, 1  # strangers matched, in %


def all_cells(templates, network, weights, texture_models):
    """{(label, size): Rates}"""
    known = {
        one: weights.impostors(network, one) if network else fitted_scale().impostors for one in OCCLUSIONS
    }
    cells = {}
    for name in dict.fromkeys(photo.set for photo in templates):
        for label, probes, enrolled, sizes in designs(templates, name):
            if not enrolled:
                continue
            matcher = FusionMatcher(
                stack("fusion", [templates[photo][1] for photo in enrolled]),
                People(np.arange(len(enrolled))),
                network,
                use_spectra=False,
                texture_model=texture_models.get(name),
                weights=weights,
            )
            table = Table(matcher, known, templates, probes, enrolled)
            cells |= {(label, drawn.shape[1]): table.rates(drawn) for drawn in sizes}
    return cells


def print_occlusions(records):
    rows = defaultdict(list)
    for photo, record in records.items():
        worn = " and ".join(name for name, is_worn in vars(photo.occluders).items() if is_worn) or "open"
        rows[f"drawn {photo.condition}" if photo.condition else f"{photo.set} {worn}"].append(record)
    print("\nPhotographs | all | no face | unusable | called masked | called in dark glasses | called either")
    for label, own in rows.items():
        found = [record.occluders for record in own if record.occluders]
        counts = [
            sum(c.mask for c in found),
            sum(c.glasses for c in found),
            sum(c != Occluders() for c in found),
        ]
        n_unusable = sum(bool(record.occluders) and not record.templates for record in own)
        print(label, len(own), len(own) - len(found), n_unusable, *counts, sep=" | ")


def print_rates(cells):
    rows = defaultdict(list)
    for (label, size), rates in cells.items():
        rows[label].append(
            f"{size}: {rates.strangers:.1f} / {rates.right:.1f}".removesuffix(" / nan").replace("nan", "-")
        )
    print("People enrolled: strangers matched / right matches, %")
    for label, texts in rows.items():
        print(label, *texts, sep=" | ")
    strangers = {key: round(float(r.strangers), 2) for key, r in cells.items() if not np.isnan(r.strangers)}
    worst, mean = max(strangers, key=strangers.get), np.mean(list(strangers.values()))
    print(
        f"Strangers in {len(strangers)} cells: mean {mean:.2f} (at most {MAX_MEAN}), worst {strangers[worst]} {worst}"
    )
    print(f"Over {MAX_CELL}:", {key: rate for key, rate in strangers.items() if rate > MAX_CELL})
    print(
        f"Surely over {STATED}:",
        {key: rate for key, rate in strangers.items() if cells[key].at_least > STATED},
    )


def main():
    parser = fit_fusion.argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    data, networks, cache = arguments.data, arguments.networks, arguments.cache
    role = "fit" if arguments.fit else "test"
    records = records_of(
        [p for name in arguments.sets for p in photos_under_test(data, name, role)], networks, cache
    )
    print_occlusions(records)
    texture_models = fit_texture.without_each_studio(data, cache)
    pairs = fit_fusion.pairs_for_fitting(data, networks, cache) if len(networks) > 1 else {}
    for embedder in (None, *networks):
        print(f"\nWith {Path(embedder).name}" if embedder else "\nWithout a network")
        others = {other: own for other, own in pairs.items() if other != embedder}
        weights = fit_fusion.fit_weights(others, fitted_scale()) if others else fitted_weights()
        templates = templates_of(records, embedder or networks[0])
        print_rates(all_cells(templates, embedder and load_network(embedder).scale, weights, texture_models))


if __name__ == "__main__":
    main()
