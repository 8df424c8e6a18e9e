"""Who a request comes from: a known host, the same origin, and a token or its cookie."""

import hashlib
import hmac
import ipaddress
import os
import secrets
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote, urlsplit

from filelock import FileLock
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from nablab.home import make_home

if TYPE_CHECKING:
    from nablab.classroom.records import Student
    from nablab.classroom.service import Classroom


@dataclass(frozen=True)
class Visitor:
    role: Literal["visitor", "student", "owner"]
    classroom: "Classroom | None"
    student: "Student | None" = None
    token: str = ""  # a student's, or one that no longer works


_PUBLIC_PATHS = {"/api/health"}
_CLASS_PATHS = _PUBLIC_PATHS | {
    f"/api/classroom/{end}" for end in ("me", "join", "return", "sign-out")
}
_HOW_TO_SIGN_IN = (
    "Open the link that `nablab` printed when it started, or send the header"
    " `Authorization: Bearer TOKEN`. The command `nablab token` prints the token."
)
_HOW_TO_JOIN = (
    "Students: join with the class's code, or come back with your return code. Instructor:"
    f" {_HOW_TO_SIGN_IN}"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


@dataclass
class Access:
    """Who may come in, and by what address."""

    token: str
    loopback: bool = True  # whether the server listens on this machine only
    public_url: str | None = None  # the address of a proxy in front of it
    classroom: "Classroom | None" = None
    _invitations: set[str] = field(default_factory=set)

    def invite(self) -> str:
        """A token for one visit, since other users can read a browser's command line."""
        invitation = secrets.token_hex(24)
        self._invitations.add(invitation)
        return invitation

    def redeem(self, given: str) -> bool:
        invited = given in self._invitations
        self._invitations.discard(given)
        return invited or _same(given, self.token)

    @property
    def cookie(self) -> str:
        """Stands for the token, in characters that any cookie can hold."""
        return hashlib.sha256(f"cookie {self.token}".encode()).hexdigest()


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._intercept(HTTPConnection(scope))
        await (answer or self._app)(scope, receive, send)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        try:
            host = urlsplit("//" + request.headers.get("host", ""))
            origin = urlsplit(request.headers.get("origin", ""))
            cookie_name = _cookie_name(request)
        except ValueError:
            return _refusal(403, "The Host or Origin header isn't an address.")
        public = urlsplit(self._access.public_url or "")
        advice = "Behind a proxy, start nablab with --public-url."

        # Another site can point its own name at 127.0.0.1, and so pass for the same origin.
        known = host.hostname and (is_loopback(host.hostname) or host.hostname == public.hostname)
        if self._access.loopback and not known:
            return _refusal(403, f"This server answers only to localhost. {advice}")
        own = {address.netloc.lower() for address in (host, public)} - {""}
        if "origin" in request.headers and origin.netloc.lower() not in own:
            return _refusal(403, f"Pages from other sites may not call this server. {advice}")

        path = request.scope["path"]
        if path == "/" and "token" in request.query_params and request.scope["type"] == "http":
            return self._sign_in(request)
        visitor = request.scope["visitor"] = self._identify(request, cookie_name)
        in_class = self._access.classroom is not None
        public_paths = _CLASS_PATHS if in_class else _PUBLIC_PATHS
        guarded = (path == "/api" or path.startswith("/api/")) and path not in public_paths
        if guarded and visitor.role == "visitor":
            message = _HOW_TO_JOIN if in_class else _HOW_TO_SIGN_IN
            if request.headers.get("authorization", "").lower().startswith("bearer"):
                message = f"This server doesn't know that token. {message}"
            return _refusal(401, message, {"WWW-Authenticate": "Bearer"})
        return None

    def _sign_in(self, request: HTTPConnection) -> Response:
        """Swap the token for a cookie, and take it out of the address bar."""
        known = self._access.redeem(request.query_params["token"])
        target = "./" if known else "./?wrong-token"
        response = RedirectResponse(target, 303, {"Cache-Control": "no-store"})
        if known:
            set_cookie(request, response, self._access.cookie)
        return response

    def _identify(self, request: HTTPConnection, cookie_name: str) -> Visitor:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            given, secret = given.strip(), self._access.token
        else:
            given, secret = request.cookies.get(cookie_name, ""), self._access.cookie
        room = self._access.classroom
        if _same(given, secret):
            return Visitor("owner", room)
        if room and (student := room.roster.holder(given)):
            return Visitor("student", room, student, given)
        return Visitor("visitor", room, token=given)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": message}, status, headers)


_YEAR = 365 * 24 * 3600


def _cookie_name(request: HTTPConnection) -> str:
    """Browsers share cookies between the ports of a host, so the name holds the port."""
    return f"nablab-{urlsplit('//' + request.headers.get('host', '')).port or 0}"


def set_cookie(
    request: HTTPConnection, response: Response, value: str, seconds: int = _YEAR
) -> None:
    response.headers["Cache-Control"] = "no-store"
    response.set_cookie(
        _cookie_name(request),
        value,
        max_age=seconds,
        path=_cookie_path(request),
        secure=_is_https(request),
        httponly=True,
        samesite="strict",
    )


def clear_cookie(request: HTTPConnection, response: Response) -> None:
    set_cookie(request, response, "", seconds=0)


def _is_https(request: HTTPConnection) -> bool:
    """As the browser sees it. The public address tells, even if the proxy isn't a trusted one."""
    public = urlsplit(request.app.state.public_url or "")
    by_public_name = request.headers.get("host", "").lower() == public.netloc.lower()
    return request.scope["scheme"] == "https" or (by_public_name and public.scheme == "https")


def _cookie_path(request: HTTPConnection) -> str | None:
    """Of the page's address as the browser sees it, with any prefix that a proxy has taken off."""
    if request.scope["path"] == "/":
        return None  # the browser's default
    public = f"{(request.app.state.public_url or '').rstrip('/')}/"
    page = request.headers.get("referer", public).partition("?")[0]
    if public.startswith(page):  # a proxy may have browsers send only the origin
        page = public
    path = page.partition("//")[2].partition("/")[2].rpartition("/")[0]
    return "/" + quote(path, safe="/%!$&'()*+,=:@")


def access_token() -> str:
    """NABLAB_TOKEN if that is set, or else the one in the home folder, made on first use."""
    if chosen := os.environ.get("NABLAB_TOKEN", "").strip():
        return chosen
    path = make_home() / "token"
    with FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        if not (token := path.read_text(encoding="utf-8").strip()):
            token = secrets.token_hex(24)
            path.write_text(token, encoding="utf-8")
    return token
