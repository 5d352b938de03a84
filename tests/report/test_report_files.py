"""A report's tables, plots and scores, and the files that were there before it."""

import csv
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import hsface
from hsface import HsfaceError, Protocol
from hsface.evaluation.labels import Row
from hsface.report.dataset import dataset_description
from hsface.report.findings import Chart, Table
from hsface.report.names import report_paths, slugs
from hsface.report.plots import draw_files
from hsface.report.tables import latex_text, table_as_csv, table_as_latex

AWKWARD = [r"\input{x} & 50% #1_a $x^2$ ~", "[1] a--b", "*<|>", "=1+1", "-2 to 3", "-2.5"]
TABLE = Table("t_1", AWKWARD[0], ["Name", "±"], [[text, "1"] for text in AWKWARD], "a\n\nb")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_text_stays_text_in_csv_and_latex():
    rows = list(csv.reader(table_as_csv(TABLE).decode().splitlines()))
    assert [row[0] for row in rows[1:]] == [*AWKWARD[:3], "'=1+1", "'-2 to 3", "-2.5"]
    assert latex_text(AWKWARD[0]) == (
        r"\textbackslash{}input\{x\} \& 50\% \#1\_a \$x\textasciicircum{}2\$ \textasciitilde{}"
    )
    assert rb"{[}1] a-{}-b & 1 \\" in table_as_latex(TABLE)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    (tmp_path / "table.tex").write_bytes(table_as_latex(TABLE))
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table.tex}\end{document}"
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", document]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_curves_differ_without_their_colour():
    series = {name: ([1, 2], [n, n + 1]) for n, name in enumerate(["_a", "$b$", "<c>\x01", "d"])}
    files = draw_files(Chart("c", "Title", "x", "y", series), ["svg", "pdf"])
    assert files["pdf"].startswith(b"%PDF") and b"/Type3" not in files["pdf"]
    assert ElementTree.fromstring(files["svg"]).tag.endswith("svg")
    assert b"<!-- _a -->" in files["svg"]
    assert len(set(re.findall(rb"stroke-dasharray: ([\d.,]+)", files["svg"]))) == 3  # and one is solid


def test_file_names_stay_in_the_folder_and_apart():
    assert slugs(["../a", "A", "a", "a-genuine"]) == ["_a", "A", "a-2", "a-genuine_"]


def test_a_report_has_every_file_and_spares_foreign_ones(toy_dataset, toy_method, tmp_path, monkeypatch):
    folder = tmp_path / "report"
    results = hsface.evaluate(toy_dataset, [toy_method] * 2, Protocol("first", 2), jobs=1)
    page = hsface.write_report(results, folder, by="person").read_text()
    written = {path for path in contents(folder) if not path.name.startswith(".")}
    rows = [Row(toy_method)] * 2
    assert written <= set(report_paths(folder, "comparison", rows, ["person"]))
    names = {str(path.relative_to(folder)) for path in written}
    assert {
        "det.pdf",
        "det.svg",
        "scores-pixels-2.pdf",
        "scores/pixels-2.csv",
        "tables/by-person.tex",
    } <= names
    assert (
        page.count("<table>")
        == len(list(folder.glob("tables/*.tex")))
        == len(list(folder.glob("tables/*.csv")))
        == 6
    )

    with (folder / "scores" / "pixels.csv").open() as file:
        judged = [row for row in csv.DictReader(file) if row["needed"]]
    assert [(float(row["likeness"]), float(row["needed"]), row["status"]) for row in judged] == [
        (a.answer.likeness, a.answer.needed, a.answer.status) for a in results[0].probes
    ]
    wrong = results[0].scores[results[0].ranks > 1]
    assert any(f"score {score:.3g}" in page for score in wrong.max(axis=1))

    monkeypatch.setattr(
        "hsface.report.plots.draw_files", lambda chart, formats: dict.fromkeys(formats, b"quick")
    )
    (folder / "scores" / "pixels.csv").write_text("mine")
    before = contents(folder)
    with pytest.raises(HsfaceError, match=r"pixels\.csv: already exists"):
        hsface.write_report(results[0], folder)
    assert contents(folder) == before
    hsface.write_report(results[0], folder, overwrite=True)
    assert (folder / "scores" / "pixels.csv").read_text() != "mine"


def test_an_earlier_runs_tables_and_an_untested_baseline_are_pointed_out(
    toy_dataset, toy_method, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("hsface.report.plots.draw_files", lambda chart, formats: dict.fromkeys(formats, b""))
    result = hsface.evaluate(toy_dataset, toy_method, Protocol("first"), jobs=1)
    for _ in range(2):
        hsface.write_report(result, tmp_path / "report", by="person")
    assert not caplog.text
    hsface.write_report(result, tmp_path / "report", baseline="pixels")
    assert "not from this run, such as tables/by-person.tex" in caplog.text
    assert "nothing is tested against pixels" in caplog.text


@pytest.mark.parametrize(
    ("command", "file"),
    [
        (["evaluate"], "roc.png"),
        (["evaluate"], "scores/fusion.csv"),
        (["bands"], "figures.json"),
        (["bands", "--select=3"], "band-sets.pdf"),
        (["reproduce", "fsbemd"], "tables/figures3-4.tex"),
    ],
)
def test_a_foreign_file_is_refused_before_the_dataset_is_read(tmp_path, cli, command, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("mine")
    assert f"{file}: already exists" in cli(*command, "missing", "--report", tmp_path).err
    assert "missing: no such file" in cli(*command, "missing", "--report", tmp_path, "--overwrite").err
    assert contents(tmp_path) == {tmp_path / file: b"mine"}


def test_the_dataset_is_described_and_the_network_named(cube, dlib_file):

    captures = [(cube(person, number), person) for person in ("s5", "s6") for number in (1, 2)]
    result = hsface.evaluate(captures, hsface.Fusion(embedder=dlib_file), Protocol("first"), jobs=1)
    assert result.summary["network"] == "dlib_face_recognition_resnet_model_v1.dat"
    assert hsface.as_html(result).count(f"fusion ({result.summary['network']})") == 3
    table, (chart,) = dataset_description([result])
    eyes = np.median([item.quality.measures["eye_distance"] for item in result.extracted])
    assert table.rows[0][:4] == ["people", "31 bands (400-700 nm)", "2", "4"]
    assert table.rows[0][4].startswith(f"{eyes:.0f} (")
    forehead = np.mean([own.data[60:70, 80:100].mean(axis=(0, 1)) for own, _ in captures], axis=0)
    assert np.corrcoef(chart.series["people"][1], forehead)[0, 1] > 0.99
