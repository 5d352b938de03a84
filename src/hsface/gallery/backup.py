"""A checked copy of a gallery."""

from pathlib import Path

from hsface.drafts import gallery_draft
from hsface.errors import GalleryError
from hsface.files import check_targets
from hsface.gallery.sidecars import copy_sidecar, keys_file
from hsface.gallery.store import Store, is_gallery


def backup(store: Store, target: Path, *, overwrite: bool = False) -> int:
    """Returns the number of captures. `target` appears only once it is whole and has been checked."""
    check_targets([target], overwrite=overwrite, renewable=False)
    if target.exists() and store.path.exists() and target.samefile(store.path):
        raise GalleryError("a backup cannot replace the gallery itself", path=target)
    if target.exists() and not is_gallery(target):
        raise GalleryError("it is not a gallery, so a backup does not replace it", path=target)
    with gallery_draft(store.path, target) as folder:
        copy = Store(folder / "gallery")
        store.copy_to(copy.path)
        try:
            copy.check_integrity()
        except GalleryError as error:
            raise GalleryError(f"no backup was made, since {error.problem.cause}", path=store.path) from error
        count = len(copy.contents().rows)
        check_targets([target], overwrite=overwrite, renewable=False)  # it may have appeared meanwhile
        Path(f"{target}-journal").unlink(missing_ok=True)  # SQLite would apply it to the new file
        copy.path.replace(target)
    keys_file(target).unlink(missing_ok=True)  # an earlier backup's keys may have been revoked since
    copy_sidecar(keys_file(store.path), keys_file(target))
    return count
