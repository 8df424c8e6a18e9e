"""The cookie that keeps a browser signed in."""

from urllib.parse import quote, urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import Response

_YEAR = 365 * 24 * 3600


def name(request: HTTPConnection) -> str:
    """Browsers share cookies between the ports of a host, so the name holds the port."""
    return f"nablab-{urlsplit('//' + request.headers.get('host', '')).port or 0}"


def give(request: HTTPConnection, response: Response, value: str, seconds: int = _YEAR) -> None:
    response.headers["Cache-Control"] = "no-store"
    response.set_cookie(
        name(request),
        value,
        max_age=seconds,
        path=_folder(request),
        secure=request.scope["scheme"] == "https",
        httponly=True,
        samesite="strict",
    )


def take_back(request: HTTPConnection, response: Response) -> None:
    give(request, response, "", seconds=0)


def _folder(request: HTTPConnection) -> str | None:
    """Of the page's address as the browser sees it, with any prefix that a proxy has taken off."""
    if request.scope["path"] == "/":
        return None  # the browser's default
    public = f"{(request.app.state.public_url or '').rstrip('/')}/"
    page = request.headers.get("referer", public).partition("?")[0]
    if public.startswith(page):  # a proxy may have browsers send only the origin
        page = public
    path = page.partition("//")[2].partition("/")[2].rpartition("/")[0]
    return "/" + quote(path, safe="/%!$&'()*+,=:@")
