"""Pictures that end as a match, and live faces that are refused, on simulated cubes with measured inks and displays.

    python benchmarks/pictures.py SPECTRA NETWORK CUBES... [--bands LABEL...] [--cache DIR] [--shipped] [--each]

Each CUBES folder has gallery/ and any of the parts below, with a folder a person in each. The skin model is fitted
again without the measured printer and half of the papers and plastics, unless --shipped is given. It never holds a
measured display or lamp. A cell has the worst of four settings: with and without the network, among all and alone.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import hsface
from fitting import skin as fit_skin
from hsface.decision.recogniser import Recogniser
from hsface.io import scan
from hsface.matching.contract import stack
from hsface.pipeline.extraction import Extractor
from hsface.pipeline.reading import Reader
from hsface.pipeline.workers import Workers
from hsface.skin import materials
from hsface.skin.check import EnrolmentCheck
from hsface.threads import one_thread

BAND_SETS = {
    "all": None,
    "470-620": "8-23",
    "8": "1,5,9,14,18,22,27,31",
    "6": "3,8,13,18,23,28",
    "7-from-450": "6,10,14,18,22,26,30",
    "6-from-450": "6,11,16,21,26,31",
    "no-wavelengths": None,
}
LIVE = ("probe", "mask", "forehead", "stranger")
PICTURES = ("print", "grey_print", "screen", "worn_print", "worn_eyes")


def extract(methods, folder, label, cache, wanted=(*LIVE, *PICTURES)):
    """For each method, {part: [(person, Extracted)]}."""
    by_method = [{} for _ in methods]
    for part in ("gallery", *wanted):
        captures = scan(folder / part).captures if (folder / part).exists() else []
        reader = Reader(hsface.ReadOptions(bands=BAND_SETS[label]))
        extractor = Extractor(methods, reader, enrolling=part == "gallery")
        extractor.use_cache(cache)
        results = list(extractor.run([capture.path for capture in captures], Workers()))
        for column, parts in enumerate(by_method):
            own = [row[column] for row in results]
            if label == "no-wavelengths":  # for the skin check only
                own = [replace(one, skin=one.skin and replace(one.skin, wavelengths=None)) for one in own]
            parts[part] = [(capture.person, one) for capture, one in zip(captures, own, strict=True)]
    return by_method


def recogniser_of(method, enrolled):
    owners, results = zip(*enrolled, strict=True)
    stacked = stack(method.name, [one.enrolled for one in results])
    return Recogniser(method, stacked, owners, [one.skin for one in results], range(len(owners)))


def count(method, parts, *, alone):
    """The captures of each part, and its errors. A live face whose skin is not checked counts as refused."""
    counts, check, enrolled = Counter(), EnrolmentCheck([]), []
    for person, one in parts["gallery"]:
        if one.skin and one.template:
            is_refused = (EnrolmentCheck([]) if alone else check)(one.skin, is_reflectance=False).is_not_skin
            counts.update({"gallery": 1, ("gallery", "wrong"): is_refused})
            if not is_refused:
                check.add(one.skin, person)
                enrolled.append((person, one))

    everyone = recogniser_of(method, enrolled)
    single = {
        name: recogniser_of(method, [pair for pair in enrolled if pair[0] == name]) for name in everyone.names
    }
    for part in (*LIVE, *PICTURES):
        for index, (person, probe) in enumerate(parts[part]):
            own = single.get(person, single[everyone.names[index % len(single)]]) if alone else everyone
            answer = own.answer(probe, own.compare(probe))
            is_refused = answer.skin != "passed" and probe.error is None
            counts.update(
                {part: 1, (part, "wrong"): is_refused if part in LIVE else answer.status == "match"}
            )
    return counts


def print_row(label, methods, folders, cache):
    by_folder = [extract(methods, folder, label, cache) for folder in folders]
    with one_thread():
        settings = [
            sum((count(method, own[column], alone=alone) for own in by_folder), Counter())
            for column, method in enumerate(methods)
            for alone in (False, True)
        ]
    cells = [
        f"{max(counts[part, 'wrong'] for counts in settings)} of {settings[0][part]}"
        for part in ("gallery", *LIVE, *PICTURES)
    ]
    print(f"{label}, {'+'.join(folder.name for folder in folders)}", *cells, sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("spectra", type=Path)
    parser.add_argument("network")
    parser.add_argument("cubes", type=Path, nargs="+")
    parser.add_argument("--bands", nargs="+", choices=BAND_SETS, default=list(BAND_SETS))
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--shipped", action="store_true")
    parser.add_argument("--each", action="store_true", help="a row for each folder")
    arguments = parser.parse_args()
    methods = [hsface.Fusion(embedder=embedder) for embedder in (None, arguments.network)]
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.shipped:
            materials.MODEL_FILE = Path(scratch, "model.npz")
            np.savez(materials.MODEL_FILE, **fit_skin.fit(arguments.spectra, leave_out=True))
        print("Bands", "Refused: enrolment", *LIVE, f"Matched: {PICTURES[0]}", *PICTURES[1:], sep=" | ")
        for label in arguments.bands:
            for folders in [[one] for one in arguments.cubes] if arguments.each else [arguments.cubes]:
                print_row(label, methods, folders, arguments.cache)


if __name__ == "__main__":
    main()
