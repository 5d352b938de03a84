"""One process of the pool, seen from its parent and from within. Pickles travel through two pipes."""

import faulthandler
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn

import cloudpickle

from hsface.errors import HsfaceError, Problem, WorkerError, logged_problem

_LOAD_SECONDS = 900  # the first start may download the networks
_ORPHAN_SECONDS = 5  # past the time limit, a worker whose parent was killed ends itself
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from hsface.pipeline.worker import main; main()"


class _Process(NamedTuple):
    tasks: IO[bytes]
    replies: IO[bytes]
    kill: Callable[[], object]
    wait: Callable[[], object]


class Worker:
    """A process, which is replaced if it dies. One thread feeds it, and others may call only `retire`."""

    def __init__(self, load: Callable[[], object] | None, say: Callable[[Problem], None]) -> None:
        self.has_loaded = False
        self._load, self._say = load, say
        self._lock, self._is_retired, self._is_ready = threading.Lock(), False, False
        self._process: _Process | None = _start()

    def get_ready(self) -> None:
        """Start a process if the last one is gone, and have it load what its tasks need."""
        if self._process and _has_ended(self._process):
            self.stop()
        with self._lock:
            if self._is_retired:
                raise WorkerError("hsface is stopping", "stopping")
            self._process = self._process or _start()
        if self._load and not self._is_ready:
            self._exchange(self._load, _LOAD_SECONDS, keep=True)
        self._is_ready = self.has_loaded = True

    def run(self, task: Callable[..., Any], seconds: float) -> Any:
        self.get_ready()
        return self._exchange(task, seconds)

    def retire(self) -> None:
        with self._lock:
            self._is_retired = True
        self._kill()

    def stop(self) -> None:
        self._kill()
        with self._lock:
            process, self._process, self._is_ready = self._process, None, False
        if process:
            process.wait()
            process.replies.close()
            with suppress(OSError):  # what was not sent
                process.tasks.close()

    def _kill(self) -> None:
        with self._lock:
            if self._process:
                self._process.kill()

    def _exchange(self, task: Callable[..., Any], seconds: float, *, keep: bool = False) -> Any:
        assert self._process is not None
        pickled, is_late = cloudpickle.dumps(task), threading.Event()

        def give_up() -> None:
            is_late.set()
            self._kill()

        timer = threading.Timer(seconds, give_up)
        try:
            _send(self._process.tasks, (pickled, seconds, keep, Path.cwd()))
            # The clock starts when the worker has imported what the task needs.
            pickle.load(self._process.replies)
            if seconds:
                timer.start()
            result, error, messages = pickle.load(self._process.replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            if is_late.is_set():
                cause = f"it was given up after {seconds:g} s: the file may be damaged"
                raise WorkerError(cause, "too_slow", seconds=seconds) from None
            cause = "the process that worked on it died: the file may be damaged, or too large for the memory"
            raise WorkerError(cause, "worker_died") from None
        finally:
            timer.cancel()
        if is_late.is_set():  # killed just as it replied
            self.stop()
        for message in messages:
            self._say(message)
        if error:
            raise error
        return result


def _start() -> _Process:
    """Start a worker in a process group of its own, so that Ctrl-C reaches the parent alone."""
    try:
        if sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1:
            return _fork()
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        raise WorkerError(f"no worker process could be started: {error.strerror}") from error
    assert process.stdin and process.stdout
    return _Process(process.stdin, process.stdout, process.kill, process.wait)


def _fork() -> _Process:
    """Forking spares importing everything again, which would double the time of a single answer."""
    (task_exit, task_entry), (reply_exit, reply_entry) = os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.close(task_entry)
            os.close(reply_exit)
            _work(os.fdopen(task_exit, "rb"), os.fdopen(reply_entry, "wb"))
        finally:
            os._exit(1)
    os.close(task_exit)
    os.close(reply_entry)
    pipes = os.fdopen(task_entry, "wb"), os.fdopen(reply_exit, "rb")
    return _Process(*pipes, lambda: os.kill(pid, signal.SIGKILL), lambda: os.waitpid(pid, 0))


def _has_ended(process: _Process) -> bool:
    """Whether it died while idle, as when the system runs short of memory. The next capture is not to blame."""
    try:
        _send(process.tasks, None)
    except OSError:
        return True
    return False


def _send(pipe: IO[bytes], message: object) -> None:
    cloudpickle.dump(message, pipe)
    pipe.flush()


def main() -> NoReturn:
    _work(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))


def _work(tasks: IO[bytes], replies: IO[bytes]) -> NoReturn:
    """A worker's main loop. It ends when the parent closes its end of the pipe."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)  # what a user's method prints must not get among the replies, or the results
    sys.stdout = sys.stderr
    messages = _collect_log()
    loaded: list[object] = []
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            if (request := pickle.load(tasks)) is None:  # the parent only tried the pipe
                continue
            pickled, seconds, keep, folder = request
            task, error = _attempt(_unpickled_in, folder, pickled)
            _send(replies, "started")
            if seconds:  # this timer needs no GIL, which a decoder that hangs may hold
                faulthandler.dump_traceback_later(seconds + _ORPHAN_SECONDS, file=nowhere, exit=True)
            result, error = (None, error) if error else _attempt(task, *loaded)
            faulthandler.cancel_dump_traceback_later()
            if keep:
                loaded, result = [result], None
            _send(replies, (result, error, messages))
            messages.clear()
            del request, pickled, task, result  # they may hold a face
    os._exit(0)


def _unpickled_in(folder: Path, pickled: bytes) -> Any:
    os.chdir(folder)  # so that paths mean what they mean to the parent
    return pickle.loads(pickled)


def _attempt(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Exception | None]:
    try:
        return function(*arguments), None
    except HsfaceError as error:
        return None, error
    except Exception as error:
        where = "".join(traceback.format_exception(error))
        try:
            sendable = pickle.loads(cloudpickle.dumps(error))
        except Exception:
            sendable = RuntimeError(f"{type(error).__name__}: {error}")
        sendable.add_note(f"In a worker process:\n{where}")
        return None, sendable


def _collect_log() -> list[Problem]:
    """From now on, hsface's warnings go to this list, for the parent to log."""
    messages: list[Problem] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(logged_problem(record))

    logger = logging.getLogger("hsface")
    logger.handlers, logger.propagate = [Collector(logging.WARNING)], False
    return messages
