"""The routes that answer who was here, and who changed what. Days and times are the station's own."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response

from hsface.files import as_text, csv_bytes
from hsface.gallery.log_lines import Line, people_of
from hsface.gallery.names import is_found_by, sort_key
from hsface.station.context import Current, Service
from hsface.station.replies import valid_text

router = APIRouter(prefix="/api", tags=["history"])

Day = date | Literal["today", "yesterday"] | None
_COLUMNS = ("time", "event", "status", "name", "detail", "by")
_MAX_SHOWN = 1000


@router.get("/history")
def history(service: Current, day: Day = None, person: str = "") -> dict[str, Any]:
    """The log by day and person: its `total`, who was `recognised`, and the newest 1,000 `lines`."""
    lines = list(_lines(service, _as_date(day), person))
    matches = [line for line in lines if line["status"] == "match" and line["event"] != "post_failed"]
    recognised = sorted({line["name"] for line in matches} - {""}, key=sort_key)
    return {"day": _as_date(day), "total": len(lines), "recognised": recognised, "lines": lines[:_MAX_SHOWN]}


@router.get("/history.csv", response_class=Response)
def history_as_csv(service: Current, day: Day = None, person: str = "") -> Response:
    """All of those lines, oldest first."""
    rows = [list(map(as_text, line.values())) for line in _lines(service, _as_date(day), person)]
    content = b"\xef\xbb\xbf" + csv_bytes([_COLUMNS, *rows[::-1]])  # marked as UTF-8 for Excel
    return Response(content, media_type="text/csv")


def _as_date(day: Day) -> date | None:
    return date.today() - timedelta(day == "yesterday") if isinstance(day, str) else day


def _lines(service: Service, day: date | None, person: str) -> Iterator[dict[str, str]]:
    if service.gallery.journal.path is None:
        raise HTTPException(404, "the station was started without a log, so it has no history")
    for line, renamed in service.gallery.journal.lines():
        time = datetime.fromisoformat(line["time"]).astimezone()
        if day not in (None, time.date()):
            continue
        then, today = people_of(line, {}), people_of(line, renamed)
        if not person or any(is_found_by(person, name) for name in (*then.values(), *today.values())):
            names = then if line.get("to") else today  # a change of name is shown as it was made
            shown = line | names | {"time": time.isoformat(), "detail": _detail(line | names)}
            yield {column: valid_text(str(shown.get(column) or "")) for column in _COLUMNS}


def _detail(line: Line) -> str:
    words = {
        "removed": "of someone who has been removed",
        "late": "late",
        "claim": "said to be {}",
        "to": "merged into {}" if line.get("merge") and line.get("event") == "rename" else "to {}",
        "erased": "{} capture(s) erased",
        "consent": "with consent",
        "key": "{}",
        "path": "{}",
    }
    if line.get("event") in ("move", "remove"):
        words = {"capture": "capture {}", **words}
    if line.get("event") in ("enroll", "post_failed") and line.get("error"):
        words = {"error": "{}"}
    return ", ".join(text.format(line[key]) for key, text in words.items() if line.get(key))
