"""The names of a report's files. They are known before the work, so that a file in the way is found early."""

import re
from collections.abc import Sequence
from pathlib import Path

from hsface.errors import HsfaceError
from hsface.evaluation.labels import Row, distinctions, numbered
from hsface.files import check_targets

PLOT_FORMATS = ("png", "pdf", "svg")
_TABLE_FORMATS = ("csv", "tex")
_SCORE_SUFFIXES = ("-genuine", "-impostor", "-verification", "-attacks")
_MAX_BYTES = 120
# What each kind of report can hold, besides the description of its dataset.
_TABLES = {
    "comparison": ["identification", "verification", "matches", "strangers", "attacks", "differences"],
    "acceptance": ["attacks", "acceptance"],
    "importance": ["by-band", "by-subset"],
    "selection": ["selected", "band-sets", "band-sets-attacks"],
    "mnf-hog-crc": ["table2", "table3", "voting", "identification", "differences"],
    "hyperfea": ["table1", "tables2-3", "layers", "regions", "compression", "identification", "differences"],
    "fsbemd": ["figures3-4", "other-references", "identification", "differences"],
}
_PLOTS = {
    "comparison": ["cmc", "roc", "det", "attacks", "rank1", "eer"],
    "acceptance": [],
    "importance": ["by-band", "by-subset", "separation-by-band", "separation-by-subset"],
    "selection": ["band-sets"],
    "mnf-hog-crc": ["voting"],
    "hyperfea": ["regions", "compression", "confusion-all", "confusion-upper", "confusion-forehead"],
    "fsbemd": ["best", "lda-loo", "lda-10fold"],
}


def check_report(folder: Path, kind: str, rows: Sequence[Row], by: Sequence[str], *, overwrite: bool) -> None:
    """Refuse a folder that could not take the report."""
    if folder.exists() and not folder.is_dir():
        raise HsfaceError("a report takes a folder, and this is a file", path=folder)
    check_targets(report_paths(folder, kind, rows, by), overwrite=overwrite)


def report_paths(folder: Path, kind: str, rows: Sequence[Row], by: Sequence[str]) -> list[Path]:
    """Every file that a report of this kind can have."""
    stems = file_stems(rows)
    tables = [*_TABLES[kind], *group_tables(by).values(), "dataset"]
    plots = [*_PLOTS[kind], *(f"scores-{stem}" for stem in stems if kind == "comparison"), "spectra"]
    names = ["index.html", "figures.json", "captures.csv"]
    names += [f"{plot}.{suffix}" for plot in plots for suffix in PLOT_FORMATS]
    names += [f"tables/{table}.{suffix}" for table in tables for suffix in _TABLE_FORMATS]
    names += [f"scores/{stem}{suffix}.csv" for stem in stems for suffix in ("", *_SCORE_SUFFIXES)]
    return [folder / name for name in names]


def group_tables(by: Sequence[str]) -> dict[str, str]:
    """For each column by which figures are grouped, the name of its table."""
    columns = list(dict.fromkeys(by))
    return {column: f"by-{slug}" for column, slug in zip(columns, slugs(columns), strict=True)}


def file_stems(rows: Sequence[Row]) -> list[str]:
    """Each row's title, with what sets it apart from other rows of that title."""
    return slugs(["-".join([row.title, *notes]) for row, notes in zip(rows, distinctions(rows), strict=True)])


def slugs(texts: Sequence[str]) -> list[str]:
    """Distinct names that every disk takes, and that lead to no other folder."""
    safe = [re.sub(r"[^\w.=-]+", "_", text).strip(".") or "_" for text in texts]
    # No name may be another's with one of the score files' endings.
    safe = [f"{name}_" if name.lower().endswith(_SCORE_SUFFIXES) else name for name in safe]
    return numbered([name.encode()[:_MAX_BYTES].decode(errors="ignore") for name in safe], "-")
