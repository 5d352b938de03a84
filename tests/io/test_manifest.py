import pytest

from hsface.io import Capture, scan

CLEAN = "path,person,visit,role\nx/a.png,007,1,gallery\nx/b.png,José,,probe\n"


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "x").mkdir()
    for name in "ab":
        (tmp_path / f"x/{name}.png").touch()

    def save(text, encoding="utf-8"):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        return tmp_path / "list.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "Faces, spring study\n\n" + CLEAN.replace("\n", "\n,,,\n\n# note\n"),
        CLEAN.replace(",", " , ").replace("path", "File Name").replace("person", "SUBJECT"),
        CLEAN.replace("gallery", "Enrol").replace("probe", "TEST").replace("007", ' "007"'),
        "notes,role,visit,person,path\nhi,train,1,007,x/a.png\n,query,,José,x/b.png",
        CLEAN.replace("007", '="007"').replace(",1,", ",1.0,").replace("José", "José\xa0"),
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, manifest, text):
    dataset = scan(manifest(text))
    assert (dataset.layout, dataset.problems) == ("manifest", [])
    assert dataset.captures == [
        Capture(tmp_path / "x/a.png", "007", "1", "gallery"),
        Capture(tmp_path / "x/b.png", "José", None, "probe"),
    ]


def test_rows_that_are_left_out(manifest):
    dataset = scan(manifest("path,person\nx/a.png,007\nx/c.png,al\nx/b.png\nx/a.png,007\nx/b.png,7"))
    assert dataset.summary() == "3 people, 3 photographs"  # the missing c.png fails when it is read
    causes = ["line 4 has no person", "line 5 lists x/a.png again", "007 and 7 are taken"]
    assert all(cause in problem for cause, problem in zip(causes, dataset.problems, strict=True))


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN, "cp1252", "UTF-8"),
        (CLEAN, "utf-16", "UTF-8"),
        ("x/a.png,007\n", "utf-8", "headings path and person"),
        ("path,person\ngone.png,al", "utf-8", "lists no captures that exist"),
        (CLEAN.replace("probe", "maybe"), "utf-8", "line 3 has the role 'maybe'"),
        (CLEAN.replace("007", "Bond, James"), "utf-8", "line 2 has more cells"),
        (CLEAN.replace("007", '"007'), "utf-8", "quote"),
        (CLEAN.replace("b.png", "a.png"), "utf-8", "line 3 gives x/a.png to José"),
    ],
)
def test_bad_manifests(manifest, refusal, text, encoding, cause):
    assert cause in refusal(manifest(text, encoding), using=scan)
