"""The built page, and the API's reference beside it."""

import mimetypes
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

STATIC = Path(__file__).parent / "static"

# Browsers refuse scripts and styles of the wrong type, and Windows may have them down as text.
_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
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
