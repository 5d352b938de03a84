"""The visits at a station, and which of them is the present one. The page only shows what this says."""

import logging
import secrets
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from hsface.decision.answer import now
from hsface.errors import HsfaceError
from hsface.gallery.journal import Journal
from hsface.gallery.visits import Visit
from hsface.imaging.encoding import data_uri
from hsface.station.replies import Record, limited, valid_text, with_text
from hsface.station.sources import CameraSource, VisitSource
from hsface.station.webhook import Webhook

_log = logging.getLogger(__name__)
_KEPT = 12  # answers
_PRESENT_SECONDS = 60  # an old match must not seem to be about whoever stands there now
_RETRY_SECONDS = 2


@dataclass
class _Answered:
    when: float
    shown: Record


@dataclass
class _Watched:
    """The state of one source: why it is blind, which visit is in view, and whether an answer is to come."""

    problem: str | None = "it is starting"
    in_view: int | None = None
    is_arriving: bool = False

    def set_problem(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            _log.warning("%s", problem)
        self.problem = problem

    def set_view(self, number: int | None, is_arriving: bool) -> None:
        self.in_view, self.is_arriving = number, is_arriving


class Live:
    """A context manager that follows each source in a thread of its own, so that uploads never wait for one."""

    def __init__(
        self, sources: Sequence[VisitSource], journal: Journal, webhook: Webhook | None = None
    ) -> None:
        self._journal, self._webhook = journal, webhook
        self._watched = {source.label: _Watched() for source in sources}
        self._answered: list[_Answered] = []
        self._n_changes, self._run_id = 0, secrets.token_hex(4)
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._threads = [threading.Thread(target=self._follow, args=[one], daemon=True) for one in sources]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(2 * _RETRY_SECONDS)

    @property
    def source(self) -> str:
        return " and ".join(self._watched)

    @property
    def problem(self) -> str | None:
        return next((one.problem for one in self._watched.values() if one.problem), None)

    def report(self, enrolled: Collection[str], known_version: str | None) -> dict[str, Any]:
        """The answers, newest first, unless the caller has them, and the number of the present one."""
        with self._lock:
            self._forget_all_but(enrolled)
            answered, version = self._answered[::-1], f"{self._run_id}-{self._n_changes}"
        in_view = max((one.in_view or 0 for one in self._watched.values()), default=0)
        own = next((one for one in answered if one.shown["number"] == in_view), None)
        is_present = own and not own.shown["late"] and time.monotonic() - own.when < _PRESENT_SECONDS
        return {
            "source": self.source,
            "problem": self.problem,
            "webhook_problem": self._webhook and self._webhook.problem,
            "time": now(),
            "present": in_view if is_present and not self.problem else None,
            "arriving": any(one.is_arriving for one in self._watched.values()),
            "version": version,
            "answers": None if version == known_version else [one.shown for one in answered],
        }

    def _follow(self, source: VisitSource) -> None:
        """After a failure it tries again, since a network share may come back and an empty gallery may be filled."""
        watched = self._watched[source.label]
        is_video = isinstance(source, CameraSource) and source.feed.is_video
        while not self._stop.is_set():
            try:
                for visit in source.visits(watched.set_problem, watched.set_view, self._stop):
                    self._add(visit)
                if not self._stop.is_set():
                    watched.set_problem(f"{source.label}: the video has ended")
                return
            except HsfaceError as error:
                watched.set_problem(str(error))
                if is_video and error.problem.path == source.label:  # it would only be played again
                    return
            except Exception as error:  # a door must not go blind in silence
                watched.set_problem(f"{source.label}: unexpected failure: {type(error).__name__}: {error}")
            finally:
                watched.set_view(None, False)
            self._stop.wait(_RETRY_SECONDS)

    def _add(self, visit: Visit) -> None:
        answer = asdict(visit.answer) | {"late": visit.answer.late or self._stop.is_set()}
        if self._webhook and not answer["late"]:
            self._webhook.post(answer)
        picture = visit.portrait and data_uri(visit.portrait, "jpeg")
        shown = with_text(valid_text, answer) | {"number": visit.number, "picture": picture}
        with self._lock:
            self._answered.append(_Answered(time.monotonic(), shown))
            self._answered = sorted(self._answered, key=lambda one: one.shown["number"])[-_KEPT:]
            self._n_changes += 1
        self._journal.record("identify", **answer, by="watch")

    def _forget_all_but(self, enrolled: Collection[str]) -> None:
        """A match of someone who is no longer enrolled is dropped. Any other answer stays, without their name."""
        for one in list(self._answered):
            answer = one.shown
            candidates = [candidate for candidate in answer["candidates"] if candidate["name"] in enrolled]
            if answer["name"] is not None and answer["name"] not in enrolled:
                self._answered.remove(one)
            elif len(candidates) < len(answer["candidates"]):
                one.shown = answer | limited(answer) | {"candidates": candidates, "unmet": answer["unmet"]}
            else:
                continue
            self._n_changes += 1
