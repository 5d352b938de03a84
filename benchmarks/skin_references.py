"""The skin check without a person's own cubes, on simulated ones: a gallery's first capture, and a camera's reference.

    python benchmarks/skin_references.py CUBES... [--cache DIR]

Each CUBES folder is as for pictures.py. The camera's reference comes from its strangers, who are never probes here.
Every probe is judged as one that would match.
"""

import argparse
from collections import Counter
from pathlib import Path

from pictures import extract

import hsface
from hsface.skin.camera import CameraSkin
from hsface.skin.check import SkinCheck
from hsface.skin.vetting import judge_without_reference
from hsface.threads import one_thread

PARTS = ("probe", "print", "grey_print", "screen")


def refusals(parts):
    live = [(one.skin, person) for person, one in parts["stranger"] if one.skin]
    of_many, of_one = (SkinCheck([], [], camera_skin=CameraSkin.of(own)) for own in (live, live[:1]))
    for part in PARTS:
        for skin in filter(None, (one.skin for _, one in parts[part])):
            yield "Captures", part
            for label, verdict in (
                ("Refused as the first capture", judge_without_reference(skin)),
                ("Refused by the strangers' mean", of_many(skin, would_match=True)),
                ("Refused by one stranger's cube", of_one(skin, would_match=True)),
            ):
                if verdict.status == "failed":
                    yield label, part


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cubes", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    counts = Counter()
    for folder in arguments.cubes:
        (parts,) = extract(
            [hsface.Fusion(embedder=None)], folder, "all", arguments.cache, ["stranger", *PARTS]
        )
        with one_thread():
            counts.update(refusals(parts))
    print("", *PARTS, sep=" | ")
    for label in sorted({label for label, _ in counts}):
        print(label, *(counts[label, part] for part in PARTS), sep=" | ")


if __name__ == "__main__":
    main()
