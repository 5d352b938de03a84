"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
import traceback
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from hsface import __version__
from hsface.cli.options import with_option_groups
from hsface.cli.output import print_log_messages, print_message
from hsface.errors import HsfaceError

_EXIT_UNEXPECTED = 70  # EX_SOFTWARE in sysexits.h
_EXIT_BROKEN_PIPE, _EXIT_TERMINATED = 141, 143  # as if ended by SIGPIPE or SIGTERM

# Each command's module and function, in the order of the help.
_COMMANDS = {
    "demo": "demo.demo",
    "enroll": "gallery.enroll",
    "identify": "gallery.identify",
    "verify": "gallery.verify",
    "serve": "serve.serve",
    "keys": "keys.keys",
    "calibrate": "calibrate.calibrate",
    "check": "check.check",
    "list": "manage.list_gallery",
    "rename": "manage.rename",
    "move": "manage.move",
    "remove": "manage.remove",
    "rebuild": "manage.rebuild",
    "backup": "manage.backup",
    "evaluate": "bench.evaluate",
    "reproduce": "bench.reproduce",
    "bands": "bench.bands",
    "export": "bench.export",
    "info": "files.info",
    "inspect": "files.inspect",
    "convert": "files.convert",
    "simulate": "simulate.simulate",
    "fetch": "fetch.fetch",
}


def _app(arguments: list[str]) -> typer.Typer:
    """The application with only the command that is asked for, since building the others would delay it."""
    app = typer.Typer(
        help="Face recognition from hyperspectral cubes. To see it work: hsface demo",
        callback=_top,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in arguments[:1] if arguments and arguments[0] in _COMMANDS else _COMMANDS:
        module, function = _COMMANDS[name].split(".")
        app.command(name)(with_option_groups(getattr(import_module(f"hsface.cli.{module}"), function)))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hsface {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    print_log_messages()


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Without `arguments`, this process is taken to be the command's own."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Garbage collection among the imported modules, at the start and the end, takes a sixth of one answer's time.
        gc.set_threshold(*gc.get_threshold()[:2], 100)
        atexit.register(gc.freeze)
    # hsface spreads its work over processes. Idle BLAS threads would only keep this one from forking them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Redirected on Windows, a stream has a code page that lacks most scripts.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # An ordinary exit deletes the drafts and ends the workers, which SIGTERM would not.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(_EXIT_TERMINATED))
    try:
        _app(arguments)(arguments, prog_name="hsface", obj=arguments)
    except HsfaceError as error:
        print_message(error.problem)
        sys.exit(2)
    except OSError as error:
        print_message(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(2)
    except SystemExit as ending:
        # typer exits with 1 after these, which for `verify` means "not this person".
        if isinstance(ending.__context__, BrokenPipeError):
            sys.exit(_EXIT_BROKEN_PIPE)
        if isinstance(ending.__context__, typer.Abort):
            _exit_unexpectedly(ending.__context__.__cause__ or ending.__context__)
        raise
    except Exception as error:
        _exit_unexpectedly(error)


def _exit_unexpectedly(error: BaseException) -> NoReturn:
    if os.environ.get("HSFACE_DEBUG"):
        traceback.print_exception(error)
    print_message(f"unexpected failure: {type(error).__name__}: {error} (HSFACE_DEBUG=1 shows where)")
    sys.exit(_EXIT_UNEXPECTED)
