"""The application: its routes, its page and its errors."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from hsface import __version__
from hsface.errors import GalleryError, HsfaceError, ModelError
from hsface.station import history, people, recognition, status
from hsface.station.context import Service
from hsface.station.replies import valid_text

# In this order they make one script. The page holds it and the styles, so it needs no second request.
_SCRIPTS = "dom api picker wording evidence identify enrolment enrol people changes live history main"


def create_app(service: Service) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from elsewhere.
    app = FastAPI(title="hsface", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.service = service
    for module in (recognition, people, history, status):
        app.include_router(module.router)
    for kind in (HsfaceError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _error_reply)
    html, policy = _page()

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> HTMLResponse:
        return HTMLResponse(html, 200 if request.state.role else 401, {"Content-Security-Policy": policy})

    description: dict[str, Any] = app.openapi()  # FastAPI caches this, so the additions stay
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
    return app


def _page() -> tuple[str, str]:
    """The HTML, and a content security policy under which nothing but its own script and styles can run or load."""
    folder = files("hsface.station") / "page"
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS.split())
    style = (folder / "style.css").read_text("utf-8")
    template = jinja2.Template((folder / "index.html").read_text("utf-8"), autoescape=True)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return template.render(script=script, style=style, version=__version__), policy


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


async def _error_reply(request: Request, error: Exception) -> JSONResponse:
    code, message = 500, "unexpected failure: the station's terminal says more"
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        code, message = 422, f"{first['loc'][-1]}: {first['msg']}"
    elif isinstance(error, HsfaceError):
        code = 409 if isinstance(error, GalleryError) else 503 if isinstance(error, ModelError) else 400
        is_of_gallery = error.problem.path == str(request.app.state.service.gallery.path)
        message = error.problem.cause if is_of_gallery else error.problem  # a client need not know its path
    return JSONResponse({"detail": valid_text(message)}, code)
