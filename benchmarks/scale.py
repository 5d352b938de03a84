"""How fusion without a network grows with cores and captures, up to 100,000. Writes 6 GB of scratch files."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from common import peak_megabytes, seconds, show, simulated_cube

import hsface
from hsface.downloads import sample_faces
from hsface.gallery import store, tables
from hsface.gallery.fitted import store_impostors
from hsface.pipeline.captures import captures_of

os.environ["HF_HUB_OFFLINE"] = "1"


def grow(source, target, count):
    """Two captures a person, in one transaction. The templates are real ones, disturbed."""
    known, rng = store.Store(source), np.random.default_rng(0)
    contents, new = known.contents(), store.Store(target)
    portraits = [known.portrait(row.id) for row in contents.rows]

    def row_for(index):
        template = {key: values[index % len(values)] for key, values in contents.templates.items()}
        template["blocks"] = template["blocks"] + rng.integers(0, 8, template["blocks"].shape, np.uint8)
        changes = {"id": 0, "person": f"person {index // 2}", "digest": f"{index:064x}"[::-1]}
        return contents.rows[index % len(portraits)]._replace(
            template=contents.recipe.pack(template), **changes
        )

    with new._changing(contents.recipe) as db:
        for index in range(count):
            tables.insert(db, row_for(index), portraits[index % len(portraits)])
    store_impostors(store.Store(target), hsface.Gallery(target).method)  # as an enrolment would


def as_a_worker(path):
    gallery, probe = hsface.Gallery(path), simulated_cube("s40", 9, seed=1)
    quiet = seconds(lambda: gallery.identify(probe))
    templates = sum(array.nbytes for array in gallery.store.contents().templates.values()) / 1e6
    after = []
    for number in (4, 5, 6):
        hsface.write(simulated_cube("s40", number, seed=1), f"{number}.hdr")
        subprocess.run(
            [sys.executable, "-m", "hsface", "enroll", path, f"{number}.hdr", "--name", "new"], check=True
        )
        after.append(seconds(lambda: gallery.identify(probe), 1))
    show("An answer after another process has enrolled", np.median(after), "a quiet one", quiet)
    print(f"A worker's peak: {peak_megabytes():.0f} MB, for {templates:.0f} MB of templates")


def removal(path):
    started = time.process_time()
    hsface.Gallery(path).remove("person 7")
    return time.process_time() - started


def new_file_among(count):
    (folder := Path(f"watched {count}")).mkdir()
    picture = hsface.read(sample_faces() / "s5" / "1.pgm")
    cv2.imwrite(str(first := folder / "visit_0.png"), picture.data)
    for number in range(1, count):
        (folder / f"visit_{number}.png").hardlink_to(first)
    options = hsface.ReadOptions(folders="photos")
    return seconds(lambda: captures_of([folder / f"visit_{count - 1}.png"], folder, options))


def enrolling(jobs):
    command = [sys.executable, "-m", "hsface", "enroll", f"{jobs} jobs", "cubes", "--jobs", str(jobs)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(__file__).resolve()
        os.chdir(scratch)
        for folder in sorted(sample_faces().iterdir()):
            for number in range(1, 11):
                hsface.write(simulated_cube(folder.name, number), f"cubes/{folder.name}/{number}.hdr")
        show("Enrolling 130 cubes on two cores", enrolling(2), "on one", enrolling(1))
        for count in (1000, 100_000):
            grow(Path("2 jobs"), Path(str(count)), count)
        subprocess.run([sys.executable, script, "100000"], check=True)
        show("remove among 100,000, CPU", removal("100000"), "among 1,000", removal("1000"))
        show(
            "A new file among 20,000 in a watched folder",
            new_file_among(20_000),
            "among 200",
            new_file_among(200),
        )


if __name__ == "__main__":
    as_a_worker(sys.argv[1]) if sys.argv[1:] else main()
