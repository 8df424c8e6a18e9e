"""The application: routers and the built page, behind a guard.

`python -m nablab.server.app` prints the OpenAPI document, without starting anything.
"""

import importlib
import json
import logging
import mimetypes
import pkgutil
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from nablab.lessons import Course
from nablab.plugins.files import PluginFiles
from nablab.registry import Registry
from nablab.runs import Runs
from nablab.runs.stream import StreamMessage
from nablab.server import routes
from nablab.server.authentication import Access, Guard
from nablab.server.authorization import AUTHORIZED, CallLimit
from nablab.server.errors import ERROR_RESPONSES, handle_errors
from nablab.server.limits import BodyLimit, ConnectionLimit, LoginThrottle
from nablab.server.routes import about
from nablab.server.routes.coach import Coach
from nablab.server.view_cache import ViewCache
from nablab.sweeps import Sweeps

STATIC = Path(__file__).parent / "static"

# Browsers refuse scripts and styles of the wrong type, and Windows may have them down as text.
_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
_ALIASES = {".": "index.html", "docs": "docs.html"}


class Page(StaticFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(directory=folder, check_dir=False)
        for extension, media_type in _TYPES.items():
            mimetypes.add_type(media_type, extension)

    async def check_config(self) -> None:
        """The API works without the page, so the folder may be missing."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        try:
            response = await super().get_response(_ALIASES.get(path, path), scope)
        except HTTPException as error:
            if path in _ALIASES and error.status_code == 404:
                return PlainTextResponse("The page hasn't been built. Run `make run`.", 404)
            raise
        # An asset's name holds a hash of its content. The rest must be asked for each time.
        hashed = Path(path).parts[:1] == ("assets",)
        response.headers["Cache-Control"] = "max-age=31536000, immutable" if hashed else "no-cache"
        return response


class Api(FastAPI):
    """The routes and their schema, with nothing behind them yet."""

    _described = 0

    def __init__(self) -> None:
        super().__init__(
            title="nablab",
            version=about.VERSION,
            description="Train neural networks and watch them learn. `nablab token` prints the"
            " token. The WebSocket at `/api/runs/{id}/stream` sends `StreamMessage`s.",
            servers=[{"url": "."}],  # relative, so that it holds behind a proxy
            docs_url=None,  # FastAPI's own loads its scripts from another host
            redoc_url=None,
            redirect_slashes=False,
            separate_input_output_schemas=False,
            generate_unique_id_function=lambda route: route.name,
        )
        for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
            topic = importlib.import_module(module.name)
            self.include_router(
                topic.router, prefix="/api", dependencies=[AUTHORIZED], responses=ERROR_RESPONSES
            )
        handle_errors(self)

    def openapi(self) -> dict[str, Any]:
        """With what FastAPI can't see: the stream's messages and the guard."""
        if self._described != Registry.changes:  # a plug-in has been loaded
            self._described, self.openapi_schema = Registry.changes, None
        document = super().openapi()
        stream = TypeAdapter(StreamMessage).json_schema(
            mode="serialization", ref_template="#/components/schemas/{model}"
        )
        components = document["components"]
        components["schemas"] = stream.pop("$defs") | components["schemas"]
        components["schemas"]["StreamMessage"] = stream
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        return document


def create_app(
    service: Runs, access: Access, static: Path = STATIC, plugins: PluginFiles | None = None
) -> FastAPI:
    # FastAPI hides this only within `catch_warnings`, which a thread that is compiling can undo.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # the sender is told, with 400
    app, room = Api(), access.classroom
    app.state.public_url = access.public_url
    app.state.runs, app.state.plugins = service, plugins
    app.state.sweeps = room.sweeps if room else Sweeps(service)
    app.state.course = Course(app.state.sweeps)
    app.state.view_cache = view_cache = ViewCache(service, room.limits.students if room else 0)
    app.state.coach = coach = Coach(service, view_cache)
    app.add_middleware(BodyLimit)
    if room:
        app.state.call_limit, app.state.throttle = CallLimit(), LoginThrottle()
        app.add_middleware(ConnectionLimit, room)
        room.start(partial(coach.for_wall, room.require_unpaused))
    app.add_middleware(Guard, access)
    page, not_found = Page(static), app.router.default

    async def serve_page(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["type"] == "http" and not scope["path"].startswith("/api/")
        await (page if is_page else not_found)(scope, receive, send)

    # A mount at / would also catch a known path with the wrong method.
    app.router.default = serve_page
    return app


if __name__ == "__main__":
    print(json.dumps(Api().openapi(), indent=2))
