"""Which exception becomes which answer."""

import json
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from nablab.classroom.records import NotAdmitted, NotFound
from nablab.data import DataUnavailable, InputError, Unreadable
from nablab.export.errors import CannotExport
from nablab.plugins.errors import PluginError
from nablab.runs import UnknownRun, WrongState
from nablab.runs.failures import STORAGE_ERRORS, storage_advice
from nablab.server.problems import Problem, json_problem, spec_problem, validation_problems
from nablab.spec import SpecError
from nablab.sweeps import UnknownSweep
from nablab.tasks import Unsupported
from nablab.views.errors import Unsuitable
from nablab.work import Abandoned, NoRoom


class Refusal(BaseModel):
    detail: str


class Problems(BaseModel):
    detail: list[Problem]


class Invalid(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    422: {"model": Problems, "description": "What to change about the request"},
    "4XX": {"model": Refusal, "description": "Why it can't be done"},
}


def handle_errors(app: FastAPI) -> None:
    def answer(kind: type[Exception], respond: Callable[[Any], Response]) -> None:
        async def handler(_: Request, error: Exception) -> Response:
            return respond(error)

        app.add_exception_handler(kind, handler)

    answer(UnknownRun, lambda error: _refusal(404, error))
    answer(UnknownSweep, lambda error: _refusal(404, error))
    answer(NotFound, lambda error: _refusal(404, error))
    answer(NotAdmitted, lambda error: _refusal(403, error))
    answer(WrongState, lambda error: _refusal(409, error))
    answer(DataUnavailable, lambda error: _refusal(409, error))
    answer(CannotExport, lambda error: _refusal(409, error))
    answer(PluginError, lambda error: _refusal(409, error))
    answer(Unsuitable, lambda error: _refusal(409, error))
    answer(Unsupported, lambda error: _refusal(409, error))
    answer(NoRoom, lambda error: _refusal(409, error))
    answer(Abandoned, lambda error: _refusal(409, "Nobody was waiting for the answer."))
    for kind in STORAGE_ERRORS:
        answer(kind, lambda error: _refusal(507, storage_advice(error)))
    app.exception_handler(SpecError)(_unworkable_spec)
    answer(InputError, lambda error: _invalid([Problem.at(("inputs", *error.loc), error.msg)]))
    answer(Unreadable, lambda error: _invalid([Problem.at(("file",), str(error))]))
    answer(Invalid, lambda error: _invalid(error.problems))
    app.exception_handler(RequestValidationError)(_invalid_request)
    app.exception_handler(WebSocketRequestValidationError)(_invalid_request)
    app.exception_handler(HTTPException)(_http_error)


async def _unworkable_spec(request: Request, error: SpecError) -> Response:
    # Nothing is wrong with a request about a run whose data has since been deleted.
    if isinstance(error.__cause__, DataUnavailable) and "id" in request.path_params:
        return _refusal(409, error.msg)
    return _invalid([spec_problem(error)])


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.__cause__, json.JSONDecodeError):
        return _invalid([json_problem(error.__cause__)])
    if isinstance(getattr(error, "body", None), bytes):
        return _invalid([Problem.at((), "Send the header `Content-Type: application/json`.")])
    errors = error.errors()
    problems = validation_problems((e for e in errors if e["loc"][0] != "body"), None)
    if in_body := [{**e, "loc": e["loc"][1:]} for e in errors if e["loc"][0] == "body"]:
        body_type = request.scope["route"].body_field.field_info.annotation
        problems += validation_problems(in_body, body_type)
    return _invalid(problems)


async def _http_error(request: Request, error: HTTPException) -> Response:
    # FastAPI hides why a body couldn't be parsed, unless it was a matter of syntax.
    if error.status_code == 400 and isinstance(error.__cause__, ValueError | RecursionError):
        return _invalid([json_problem(error.__cause__)])
    if error.detail in (HTTPStatus.NOT_FOUND.phrase, HTTPStatus.METHOD_NOT_ALLOWED.phrase):
        error.detail = f"There is no call {request.method} {request.url.path}. /docs lists them."
    return await http_exception_handler(request, error)


def _refusal(status: int, reason: object) -> Response:
    return JSONResponse({"detail": str(reason)}, status)


def _invalid(problems: list[Problem]) -> Response:
    body = Problems(detail=problems).model_dump_json()
    return Response(body, 422, media_type="application/json")
