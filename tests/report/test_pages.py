import re
from html.parser import HTMLParser

import numpy as np

import hsface


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_report_stands_alone_and_names_stay_text(toy_dataset, toy_method, tmp_path):
    for folder in list(toy_dataset.iterdir()):
        folder.rename(folder.with_name(f"<script>$\\x${folder.name}"))
    result = hsface.evaluate(toy_dataset, toy_method, hsface.Protocol(seed=41), jobs=1)
    path = hsface.write_report([result], tmp_path / "report", command="hsface <b>")
    page = Page(path)
    assert "script" not in page.tags
    assert all(text in page.text for text in ("Probe: <script>", "seed 41", hsface.__version__, "hsface <b>"))
    assert len(page.links) == 1 + 4 + 6 * 3  # the icon, the plots, and six mistakes
    assert all(link.startswith("data:") for link in page.links)
    assert {file.name for file in path.parent.glob("*.png")} == {
        "cmc.png",
        "roc.png",
        "det.png",
        "scores-pixels.png",
    }
    assert path.stat().st_mode & 0o777 == 0o600


def test_inspect_shows_every_band_and_stage(cube, tmp_path, cli):
    hsface.write(cube(mask=True), tmp_path / "<i>.hdr")
    assert cli("inspect", tmp_path / "<i>.hdr", "--out", tmp_path / "page.html").code == 0
    page = Page(tmp_path / "page.html")
    assert "i" not in page.tags
    assert len(re.findall(r"band \d+, \d+ nm", page.text)) == 31
    assert len(re.findall(r"bands \d+-\d+", page.text)) == 10
    assert page.tags.count("s") >= 17  # the regions under the mask
    assert "residue" in page.text
    assert all(link.startswith("data:") for link in page.links)


def test_inspect_works_without_a_face(tmp_path, cli, rng):
    np.save(tmp_path / "noise.npy", rng.random((60, 60, 5)))
    run = cli("inspect", tmp_path / "noise.npy", "--out", tmp_path / "page.html")
    assert "no face" in run.err
    assert "Shown without its face" in Page(tmp_path / "page.html").text
