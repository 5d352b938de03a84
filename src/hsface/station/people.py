"""The routes that show and correct what the gallery holds. Names travel in JSON, where any text is safe."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response

from hsface.gallery import Finding, Gallery
from hsface.gallery.audit import find_mistakes
from hsface.gallery.names import clean_name, is_found_by, normalised, sort_key
from hsface.station import comparing
from hsface.station.context import Current, Service
from hsface.station.schemas import Change, Comparing, Move, Person, Remove, Rename

router = APIRouter(prefix="/api", tags=["people"])
_MAX_CAPTURES_TO_CHECK_ALL = 300  # each is compared with all the others


@router.get("/people")
def people(service: Current, name: str | None = None, capture: int | None = None) -> list[Person]:
    """Everybody, or the person of a name or of a capture, with captures as `hsface list GALLERY NAME` has them."""
    names = list(service.people())
    if capture is not None:
        name = _person_of(service, capture)
    if name is not None or capture is not None:
        names = [own] if (own := normalised(name or "")) in names else []
    return [Person(one, service.gallery.captures(one)) for one in names]


@router.get("/names")
def names(
    service: Current,
    search: str = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 70,
) -> dict[str, Any]:
    """One page of the people whose name holds a text, each with their number of captures and their newest."""
    everybody = service.people()
    matching = [name for name in everybody if is_found_by(search, name)]
    page = {name: service.gallery.captures(name) for name in sorted(matching, key=sort_key)[offset:][:limit]}
    cards = [
        {"name": name, "captures": len(own), "newest": own[-1].id, "forced": any(one.forced for one in own)}
        for name, own in page.items()
    ]
    return {"total": len(everybody), "matching": len(matching), "people": cards}


@router.get("/findings")
def findings(service: Current, name: str | None = None) -> list[Finding]:
    """Captures that seem misfiled, and names that seem to be one person. A large gallery needs a `name`."""
    n_captures = sum(service.people().values())
    if not n_captures or (name is None and n_captures > _MAX_CAPTURES_TO_CHECK_ALL):
        return []
    return service.pool.submit(_findings, None if name is None else service.enrolled_name(name)).result()


@router.post("/compare")
def compare(asked: Comparing, service: Current) -> dict[str, Any]:
    """The `odd` ones among templates, or with `names` the pairs that are one face `shared` by two names.

    Without templates, whether captures are `alike` to a person's, which is null if the method cannot tell.
    """
    if asked.templates and asked.names:
        return {"shared": service.pool.submit(comparing.shared_faces, asked.templates, asked.names).result()}
    if asked.templates:
        return {"odd": service.pool.submit(comparing.odd_ones, asked.templates).result()}
    name = service.enrolled_name(asked.name)
    return {"alike": service.pool.submit(comparing.are_alike, asked.captures, name).result()}


@router.get("/portraits/{capture}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def portrait(capture: Annotated[int, Path(ge=0, lt=2**63)], service: Current) -> Response:
    """An enrolled capture's face, of 160 x 192 pixels."""
    if not (service.gallery.path.exists() and (jpeg := service.gallery.portrait(capture))):
        raise HTTPException(404, f"the gallery has no portrait of capture {capture}")
    return Response(jpeg, media_type="image/jpeg")


@router.post("/rename")
def rename(change: Rename, request: Request, service: Current) -> dict[str, str]:
    """Give a person another name, or merge two people."""
    name, to = service.enrolled_name(change.name), clean_name(change.to)
    _refuse_if_stale(service, change, name, to)
    service.gallery.rename(name, to, merge=change.merge, by=request.state.by)
    return {"name": to}


@router.post("/move")
def move(change: Move, request: Request, service: Current) -> dict[str, str]:
    """File one capture under another name, which may be new."""
    to = clean_name(change.to)
    _refuse_if_stale(service, change, _person_of(service, change.capture), to)
    service.gallery.move(change.capture, to, by=request.state.by)
    return {"name": to}


@router.post("/remove")
def remove(change: Remove, request: Request, service: Current) -> dict[str, int]:
    """Erase a person, or one of their captures."""
    name = service.enrolled_name(change.name)
    _refuse_if_stale(service, change, name)
    return {"erased": service.gallery.remove(name, change.capture, by=request.state.by)}


def _findings(gallery: Gallery, name: str | None) -> list[Finding]:
    return find_mistakes(gallery.store.contents(), gallery.method, name)


def _person_of(service: Service, capture_id: int) -> str | None:
    rows = service.gallery.store.contents(missing_ok=True).rows
    return next((row.person for row in rows if row.id == capture_id), None)


def _refuse_if_stale(service: Service, change: Change, name: str | None, to: str = "") -> None:
    """Refuse a change if the gallery is no longer as the caller saw it."""
    own = [capture.id for capture in service.gallery.captures(name)] if name else []
    to_is_enrolled = to in service.people()
    if change.expected_captures not in (None, own) or change.to_is_enrolled not in (None, to_is_enrolled):
        raise HTTPException(409, "the gallery has changed meanwhile, so nothing was done: look again")
