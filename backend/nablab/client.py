"""A nablab server from a notebook or a script.

run = Client().start({"data": {"id": "moons"}}).wait()
run.figure()
"""

import io
import json
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from email.message import EmailMessage
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self
from urllib.parse import parse_qs, quote, urlsplit

import numpy as np
import orjson
import requests

from nablab.server.authentication import access_token, is_loopback

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Json = dict[str, Any]
FilePath = str | os.PathLike[str]
_TIMEOUTS = (10, None)  # seconds to connect, and to answer


class DataFrame(Protocol):
    """What is used of pandas, which is no dependency."""

    def to_csv(self, *, index: bool) -> str: ...


class NablabError(Exception):
    """The server refused, or didn't answer; then `status` is None."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """`url` is the server's address, or the whole link that it printed.

    The token is the one given, else the link's, else NABLAB_TOKEN. Failing those, a server on this
    machine is sent the token in the home folder; no other server ever is.
    """

    def __init__(self, url: str = "http://127.0.0.1:8000", token: str | None = None) -> None:
        address = urlsplit(url if "//" in url else f"http://{url}")
        local = is_loopback(address.hostname or "")
        in_link = parse_qs(address.query).get("token", [None])[0]
        token = token or in_link or (access_token() if local else os.environ.get("NABLAB_TOKEN"))
        if not token:
            raise NablabError("Give the link that the server printed, or its token.")
        self.url = f"{address.scheme}://{address.netloc}{address.path.rstrip('/')}"
        self._http = requests.Session()
        self._http.trust_env = not local  # a proxy would see the token
        header = f"Bearer {token.strip()}".encode().decode("latin-1")  # all that HTTP can carry
        self._http.headers["Authorization"] = header

    def __repr__(self) -> str:
        return f"<Client of {self.url}>"

    def start(self, spec: Mapping[str, Any], paused: bool = False) -> "Run":
        answer = self.request("POST", "runs", spec, params={"paused": paused})
        return Run(self, answer.json()["id"])

    def run(self, id: str) -> "Run":
        return Run(self, self.request("GET", f"runs/{quote(id, safe='')}").json()["id"])

    def runs(
        self,
        limit: int = 100,
        *,
        search: str = "",
        starred: bool = False,
        sort: str = "created",
        order: str = "descending",
    ) -> list["Run"]:
        """Newest first. `sort` may also be "name", "steps", "cost" or "score"."""
        query = {"limit": limit, "search": search, "starred": starred, "sort": sort, "order": order}
        found = self.request("GET", "runs", params=query).json()["runs"]
        return [Run(self, run["id"]) for run in found]

    def delete(self, runs: Iterable["Run"]) -> list[str]:
        """Delete up to 500 runs, but none with a star. Gives the ids of those that went."""
        answer = self.request("POST", "runs/delete", {"ids": [run.id for run in runs]})
        return list(answer.json()["deleted"])

    def upload(self, source: FilePath | DataFrame) -> Json:
        """Add a file or a DataFrame as a data set. The answer has its `id` and `notes`."""
        return dict(self.request("POST", "datasets", files=_as_form(source)).json())

    def request(
        self, method: str, path: str, body: object = None, **options: Any
    ) -> requests.Response:
        """Any call, such as "/api/presets". The body may hold arrays; options go to `requests`."""
        url = f"{self.url}/api/{path.lstrip('/').removeprefix('api/')}"
        if body is not None:
            data = orjson.dumps(body, lambda array: array.tolist(), orjson.OPT_SERIALIZE_NUMPY)
            options |= {"data": data, "headers": {"Content-Type": "application/json"}}
        try:
            response = self._http.request(method, url, timeout=_TIMEOUTS, **options)
        except requests.exceptions.SSLError as error:
            raise NablabError(f"No secure connection to {self.url}: {error}") from None
        except requests.ConnectionError:
            raise NablabError(f"No answer from {self.url}. Is `nablab` running?") from None
        if not response.ok:
            raise NablabError(_reason(response), response.status_code)
        return response


class Run:
    """A run on the server. Every method asks afresh."""

    def __init__(self, client: Client, id: str) -> None:
        self.client, self.id = client, id

    def __repr__(self) -> str:
        return f"<Run {self.id} at {self.client.url}>"

    def info(self) -> Json:
        """The run as the API gives it: `status`, `step`, `spec`, `validation`, `test` and more."""
        return dict(self._request("GET").json())

    def follow(self, every: float = 0.1) -> Iterator[Json]:
        """Its `info` every so many seconds, the last time once it has paused or ended."""
        while (info := self.info())["status"] in ("queued", "running"):
            yield info
            time.sleep(every)
        yield info

    def wait(self) -> Self:
        """Until it pauses or ends. A failed run raises, and a diverged one warns."""
        for info in self.follow():
            if info["status"] == "failed":
                raise NablabError(info["message"])
            if info["status"] == "diverged":
                warnings.warn(info["message"], stacklevel=2)
        return self

    def pause(self) -> None:
        self._request("POST", "/pause")

    def resume(self) -> None:
        self._request("POST", "/resume")

    def stop(self) -> None:
        self._request("POST", "/stop")

    def delete(self) -> None:
        self._request("DELETE")

    def star(self, starred: bool = True) -> None:
        self._request("PATCH", "/annotation", body={"starred": starred})

    def note(self, text: str) -> None:
        """Replace its note, which the report shows."""
        self._request("PATCH", "/annotation", body={"note": text})

    def change(self, part: Mapping[str, Any]) -> None:
        """Live settings, such as {"training": {"epochs": 50}}."""
        self._request("PATCH", body=part)

    def metrics(self, points: int | None = None, smoothing: float | None = None) -> Json:
        """Lists by name, with every step unless thinned to so many `points`."""
        query = {"points": points, "smoothing": smoothing}
        return dict(self._request("GET", "/metrics", params=query).json())

    def figure(self) -> "Figure":
        """Cost and accuracy so far."""
        from nablab.export.figures import POINTS, SMOOTHING, curves
        from nablab.tasks import Metric

        task = self.client.request("POST", "check", self.info()["spec"]).json()["task"]
        return curves(self.metrics(POINTS, SMOOTHING), Metric(**task["metric"]), task["titles"])

    def predict(self, inputs: Any) -> Json:
        """`outputs` and `labels` for raw inputs: a list, an array, a DataFrame or a Series."""
        if isinstance(inputs, np.ndarray) and inputs.ndim > 2 and inputs.dtype.kind in "fiu":
            np.save(file := io.BytesIO(), inputs)  # images, which are slow to read as JSON
            npy = {"data": file.getvalue(), "headers": {"Content-Type": "application/x-npy"}}
            return dict(self._request("POST", "/predict", **npy).json())
        if hasattr(inputs, "to_json"):
            rows = inputs.to_json(orient="records", date_format="iso", double_precision=15)
            inputs = json.loads(rows)
        return dict(self._request("POST", "/predict", body={"inputs": inputs}).json())

    def predict_table(self, table: FilePath | DataFrame, to: FilePath = ".") -> Path:
        """Save a table's rows with their predictions, as a file or into a folder."""
        response = self._request("POST", "/table/predict", files=_as_form(table))
        for note in json.loads(response.headers["Nablab-Notes"]):
            warnings.warn(note, stacklevel=2)
        return _save(response, to)

    def export(self, format: str, to: FilePath = ".") -> Path:
        """Save it in a format such as "onnx" or "html", as a file or into a folder."""
        return _save(self._request("GET", f"/export/{format}", stream=True), to)

    def _request(self, method: str, path: str = "", **options: Any) -> requests.Response:
        return self.client.request(method, f"runs/{self.id}{path}", **options)


def _as_form(source: FilePath | DataFrame) -> dict[str, tuple[str, bytes]]:
    if isinstance(source, str | os.PathLike):
        return {"file": (Path(source).name, Path(source).expanduser().read_bytes())}
    return {"file": ("table.csv", source.to_csv(index=False).encode())}


def _reason(response: requests.Response) -> str:
    try:
        detail = response.json()["detail"]
    except (ValueError, KeyError):
        return f"The server answered {response.status_code} {response.reason}."
    if isinstance(detail, str):
        return detail
    return "\n".join(_line(problem["loc"], problem["msg"]) for problem in detail)


def _line(loc: list[str | int], message: str) -> str:
    says_where = not loc or message.startswith(f"In {loc[0]}")
    return message if says_where else f"{'.'.join(map(str, loc))}: {message}"


def _save(response: requests.Response, to: FilePath) -> Path:
    path = Path(to).expanduser()
    if path.is_dir() or os.fspath(to).endswith(("/", os.sep)):
        headers = EmailMessage()
        headers["Content-Disposition"] = response.headers["Content-Disposition"]
        path /= Path(headers.get_filename("download")).name
    path.parent.mkdir(parents=True, exist_ok=True)
    with response, path.open("wb") as file:
        file.writelines(response.iter_content(1 << 16))
    return path
