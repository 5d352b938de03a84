"""What the spectra add to fusion's other cues, on simulated cubes, also in rooms that their model does not expect.

    python benchmarks/spectra_cue.py PART CUBES... --networks NETWORK... [--cache DIR]

Each CUBES folder has gallery/ and PART/, and is a gallery of its own. A NETWORK may be "none". Every probe is tried
twice: as it is, and as a stranger, with its own person left out. The skin check is off.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from pictures import extract, recogniser_of

import hsface
from hsface.threads import one_thread


def peak(nm, centre, width):
    return np.exp(-0.5 * ((nm - centre) / width) ** 2)


# What each does to the light of a probe.
ROOMS = {
    "as captured": lambda nm, _: np.ones(len(nm)),
    "gains of 5 %": lambda nm, rng: rng.lognormal(0, 0.05, len(nm)),
    "sodium light": lambda nm, rng: 1 + rng.uniform(0, 0.5) * peak(nm, 589, 12),
    "another lamp": lambda nm, _: (1 - 0.6 * peak(nm, 490, 25)) * (nm / 550) ** -2,
}
ON_THE_FACE_ALONE = ("sodium light",)


def count(method, parts, part, room):
    enrolled = [(person, one) for person, one in parts["gallery"] if one.template]
    recogniser, rng, counts = recogniser_of(method, enrolled), np.random.default_rng(0), Counter()
    for person, probe in parts[part]:
        counts["probes"] += 1
        if template := probe.template:
            light = np.log(ROOMS[room](template["wavelengths"], rng), dtype=np.float32)
            lit = ("spectra",) if room in ON_THE_FACE_ALONE else ("spectra", "scene")
            scores = recogniser.matcher(template | {key: template[key] + light for key in lit}).scores
            rule, own = recogniser.rule(0.01, probe.occlusion, None), recogniser.names.index(person)
            others = np.delete(scores, own)
            counts["right"] += rule.unmet(scores, own) is None
            counts["strangers"] += rule.unmet(others, others.argmax()) is None
    return counts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part")
    parser.add_argument("cubes", type=Path, nargs="+")
    parser.add_argument("--networks", nargs="+", required=True)
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    print("Right matches, strangers matched", "Probes", "Without spectra", *ROOMS, sep=" | ")
    for network in arguments.networks:
        method = hsface.Fusion(embedder=None if network == "none" else network)
        folders = [
            extract([method], folder, "all", arguments.cache, [arguments.part])[0]
            for folder in arguments.cubes
        ]
        settings = [
            (method.with_settings({"spectra": False}), "as captured"),
            *((method, room) for room in ROOMS),
        ]
        with one_thread():
            cells = [
                sum((count(own, parts, arguments.part, room) for parts in folders), Counter())
                for own, room in settings
            ]
        figures = (f"{cell['right']}, {cell['strangers']}" for cell in cells)
        print(Path(network).stem, cells[0]["probes"], *figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
