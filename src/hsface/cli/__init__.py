"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from hsface import __version__
from hsface.cli import bench, demo, files, gallery
from hsface.cli.options import with_option_groups
from hsface.cli.output import tell
from hsface.errors import HsfaceError

app = typer.Typer(
    help="Face recognition from hyperspectral cubes. To see it work: hsface demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "enroll": gallery.enroll,
    "identify": gallery.identify,
    "verify": gallery.verify,
    "list": gallery.list_people,
    "rename": gallery.rename,
    "remove": gallery.remove,
    "evaluate": bench.evaluate,
    "reproduce": bench.reproduce,
    "bands": bench.bands,
    "info": files.info,
    "inspect": files.inspect,
    "convert": files.convert,
    "simulate": files.simulate,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(with_option_groups(_command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hsface {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        app(arguments, prog_name="hsface", obj=arguments)
    except HsfaceError as error:
        tell(str(error))
        sys.exit(2)
    except OSError as error:
        tell(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(2)
