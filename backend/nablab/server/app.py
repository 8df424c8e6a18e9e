"""The application: routers behind a guard."""

import importlib
import logging
import pkgutil
import warnings
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.types import Receive, Scope, Send

from nablab.lessons import Course
from nablab.runs import Runs
from nablab.runs.messages import StreamMessage
from nablab.server import routes
from nablab.server.attendance import Attendance
from nablab.server.body_limit import BodyLimit
from nablab.server.errors import ERROR_RESPONSES, handle_errors
from nablab.server.guard import Access, Guard
from nablab.server.guesses import Guesses
from nablab.server.looks import Looks
from nablab.server.page import STATIC, Page
from nablab.server.permits import PERMIT, Turns
from nablab.server.routes import about
from nablab.server.routes.coach import findings_of
from nablab.sweeps import Sweeps


class Api(FastAPI):
    """The routes and their schema, with nothing behind them yet."""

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
                topic.router, prefix="/api", dependencies=[PERMIT], responses=ERROR_RESPONSES
            )
        handle_errors(self)

    def openapi(self) -> dict[str, Any]:
        """With what FastAPI can't see: the stream's messages and the guard."""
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


def create_app(service: Runs, access: Access, static: Path = STATIC) -> FastAPI:
    # FastAPI hides this only within `catch_warnings`, which a thread that is compiling can undo.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # the sender is told, with 400
    app, room = Api(), access.classroom
    app.state.public_url = access.public_url
    app.state.runs = service
    app.state.sweeps = room.sweeps if room else Sweeps(service)
    app.state.course = Course(app.state.sweeps)
    app.state.looks = looks = Looks(service, room.limits.students if room else 0)
    app.add_middleware(BodyLimit)
    if room:
        app.state.turns, app.state.guesses = Turns(), Guesses()
        app.add_middleware(Attendance, room)
        room.start(lambda run_id: findings_of(service, looks, run_id).findings)
    app.add_middleware(Guard, access)
    page, not_found = Page(static), app.router.default

    async def serve_page(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["type"] == "http" and not scope["path"].startswith("/api/")
        await (page if is_page else not_found)(scope, receive, send)

    # A mount at / would also catch a known path with the wrong method.
    app.router.default = serve_page
    return app
