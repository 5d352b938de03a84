"""The command that makes, lists and revokes a station's keys."""

from typing import Annotated

from typer import Argument, Option

from hsface.cli.options import GalleryPath, Json, Log
from hsface.cli.output import print_json, print_message, print_result, print_table
from hsface.errors import HsfaceError, bad_option


def keys(
    action: Annotated[str, Argument(metavar="add|list|remove")],
    path: GalleryPath,
    name: Annotated[str | None, Argument(metavar="[NAME]", help="What the log calls the key.")] = None,
    *,
    role: Annotated[
        str,
        Option(
            metavar="admin|door", help="A door key shows Live and identifies. An admin key does everything."
        ),
    ] = "door",
    as_json: Json = False,
    log: Log = None,
) -> None:
    """Make, list and revoke named keys for a gallery's station."""
    from hsface.gallery import Gallery
    from hsface.gallery.names import clean_name
    from hsface.gallery.store import is_gallery
    from hsface.station.keys import KeyFile

    if role not in ("admin", "door"):
        raise bad_option("role", "admin or door", role)
    file = KeyFile(path)
    if not (is_gallery(path) or (action != "add" and file.path.exists())):
        raise HsfaceError("there is no such gallery. Keys can be made once someone is enrolled", path=path)
    journal = Gallery(path).log_to(log)
    if action == "list" and as_json:
        for known in file.read():
            print_json({"name": known.name, "role": known.role, "created": known.created})
    elif action == "list":
        rows = [[known.name, known.role, known.created] for known in file.read()]
        print_table(f"Keys for {path}", ["Name", "Role", "Created"], rows)
    elif action == "remove" and name is not None:
        file.remove(name := clean_name(name))
        journal.record("remove key", key=name)
        print_result(f"{path}: the key {name} no longer works")
    elif action == "add" and name is not None:
        key = file.add(name := clean_name(name), "admin" if role == "admin" else "door")
        journal.record("add key", key=name, role=role)
        print_message(f"The {role} key {name}. Keep it now, since it is not shown again:")
        print_json({"name": name, "role": role, "key": key}) if as_json else print_result(key)
    else:
        raise HsfaceError("expected keys add GALLERY NAME, keys remove GALLERY NAME, or keys list GALLERY")
