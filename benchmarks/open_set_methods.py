"""Right matches and strangers matched by the methods that take their threshold from the enrolled people alone.

    python benchmarks/open_set_methods.py DATA [METHOD...]

DATA is as in docs/results.md. Some of ORL's 40 people are enrolled from five photographs, and probed with the other
five. The rest are strangers. Each figure is the mean of several seeded choices of the people.
"""

import sys
from pathlib import Path

import numpy as np

from hsface import methods
from hsface.decision.recogniser import Recogniser
from hsface.matching.contract import stack
from hsface.pipeline.extraction import Extractor
from hsface.pipeline.workers import Workers
from hsface.threads import one_thread

DRAWS = {8: 24, 12: 12, 30: 8}  # by the number of people enrolled


def rates(method, by_person, n_enrolled, rng):
    order = rng.permutation(len(by_person))
    enrolled = [(str(person), one) for person in order[:n_enrolled] for one in by_person[person][:5]]
    owners, references = [name for name, _ in enrolled], [one.enrolled for _, one in enrolled]
    recogniser = Recogniser(
        method, stack(method.name, references), owners, [None] * len(owners), range(len(owners))
    )

    def names(people):
        probes = [(str(person), one) for person in people for one in by_person[person][5:]]
        return [(name, recogniser.answer(one, recogniser.compare(one)).name) for name, one in probes]

    right = np.mean([name == found for name, found in names(order[:n_enrolled])])
    return right, np.mean([found is not None for _, found in names(order[n_enrolled:])])


def main(data, names):
    chosen = [methods.create(name) for name in names]
    paths = [data / f"orl/s{person}/{number}.pgm" for person in range(1, 41) for number in range(1, 11)]
    results = zip(*Extractor(chosen, enrolling=True).run(paths, Workers()), strict=True)
    print("People enrolled: right matches / strangers matched, %")
    for method, own in zip(chosen, results, strict=True):
        by_person, rng = [own[start : start + 10] for start in range(0, 400, 10)], np.random.default_rng(0)
        with one_thread():
            means = {
                size: 100 * np.mean([rates(method, by_person, size, rng) for _ in range(n)], axis=0)
                for size, n in DRAWS.items()
            }
        print(
            method.name,
            *(f"{size}: {a:.1f} / {b:.1f}" for size, (a, b) in means.items()),
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["mnf-hog-crc", "hyperfea", "fsbemd"])
