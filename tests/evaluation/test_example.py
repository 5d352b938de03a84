import csv
import re
import shlex
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "example.md").read_text()


def test_the_worked_example(samples, people, tmp_path, monkeypatch, cli):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    rows = [
        f"{samples / person / f'{number}.pgm'},{person},{'north' if index < 2 else 'south'}"
        for index, person in enumerate(people[:5])
        for number in (1, 2, 3)
    ]
    Path("study.csv").write_text("\n".join([blocks["csv"].splitlines()[0], *rows]))
    Path("mine.py").write_text(blocks["python"])
    run = cli(*shlex.split(blocks["sh"])[1:], "--jobs=1")
    del sys.modules["mine"]

    assert run.code == 0
    assert [Path(path).is_file() for path in re.findall(r"\{(report/.*)\}", blocks["latex"])] == [True] * 4
    with Path("report/tables/identification.csv").open() as file:
        rank1 = {row["Method"]: row["Rank-1"] for row in csv.DictReader(file)}
    assert list(rank1) == ["fusion (no network)", "thumbnail (size=8)", "thumbnail (size=32)"]
    assert all(cell in run.out and float(cell.split()[0]) > 50 for cell in rank1.values())
