"""The command that prepares a machine without a connection."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from hsface.cli.output import print_message, print_result
from hsface.errors import ModelError


def fetch(folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the files go.")]) -> None:
    """Gather all that hsface downloads, for a machine without a connection."""
    from hsface import downloads
    from hsface.embedders import sface
    from hsface.files import write_files

    samples = [*downloads.sample_faces().glob("*/*.pgm"), *downloads.sample_impostors()]
    files = {Path(name): downloads.model_path(name) for name in (downloads.DETECTOR, downloads.MESH)}
    files |= {path.relative_to(downloads.sample_faces().parent): path for path in samples}
    try:
        files[Path(sface.FILE)] = sface.sface_path()
    except ModelError as error:
        print_message(f"{error}, so the folder lacks it")
    for name, source in files.items():
        if not ((folder / name).is_file() and (folder / name).read_bytes() == source.read_bytes()):
            write_files({folder / name: source.read_bytes()}, renewable=False)
    print_result(f"{folder}: copy it to the other machine, and set HSFACE_MODELS to it there")
    raise Exit(0 if Path(sface.FILE) in files else 2)
