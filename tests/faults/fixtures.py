"""Real things for made-up requests to be about, so that they get past 404 and 409."""

import os
import random
import secrets
from typing import Any
from unittest.mock import patch

from nablab.export.formats import FORMATS
from nablab.registry import LAYERS
from nablab.spec.layers import Layer
from tests.classes import ClassServer, add
from tests.data.own.files import flowers
from tests.faults.every_part import Wanted, every_part, net_with, upload_tags
from tests.servers import Server, eventually
from tests.specs import DIVERGING, small, stateful

# Kinds of data that have pictures of their own.
_SPECIAL = [
    {"data": {"id": "plane", "features": ["x"]}},
    {"data": {"id": "digits"}, "layers": [{"type": "conv", "filters": 2}, {"type": "max_pool"}]},
    {"data": {"id": "sunspots"}, "layers": [{"type": "lstm", "units": 4}]},
]
_CHANGING = ("pause", "resume", "stop", "step", "{id}")
_PARTS = [
    {"optimizer": {"learning_rate": 1e308}},
    {"optimizer": {"type": "sgd"}},
    {"regularization": {"l1": 1e39}},
    {"training": {"epochs": 1}},
    {"training": {"steps_per_second": 1e308}},
    {"training": None},
    {"layers": []},
]


def upload_table(server: Server) -> str:
    reply = server.http.post("/api/datasets", files={"file": ("flowers.csv", flowers())})
    return reply.raise_for_status().json()["id"]


def _has_views(part: Wanted) -> bool:
    kind, name = part
    return kind == "task" or (kind == "layer" and LAYERS[name].views is not Layer.views)


class Fixtures:
    """They belong to `user`. `owner` is the same server, with its own token."""

    def __init__(self, user: Server, owner: Server, seed: int) -> None:
        self._user, self._owner, self._rng = user, owner, random.Random(seed)
        self._table = upload_table(user)
        specs = [stateful(3), DIVERGING, {"data": {"id": self._table}}]
        self._runs = [user.train(spec)["id"] for spec in specs] + [user.start(small(), paused=True)]
        with patch.dict(os.environ, NABLAB_HOME=str(user.home)):
            uploads = [upload_tags(user)]
            drawn = [net_with(part, seed, uploads) for part in every_part() if _has_views(part)]
        for spec in _SPECIAL + drawn:
            self._runs.append(run_id := user.start(spec, paused=True))
            user.call("POST", f"runs/{run_id}/step", {"steps": 2})
        self._sweep = self._new_sweep()
        eventually(lambda: user.call("GET", f"sweeps/{self._sweep}")["status"] == "finished")
        self._lessons = [one["id"] for one in user.call("GET", "lessons")["lessons"]]
        self._challenges = [one["id"] for one in user.call("GET", "challenges")["challenges"]]

    def ids(self, method: str, path: str) -> list[str]:
        """To try in turn, until one suits. A request that changes a thing gets a fresh one."""
        _, _, topic, *rest = path.split("/")
        changing = method != "GET" and rest[-1] in _CHANGING
        match topic:
            case "runs" if changing:
                return [self._user.start(small(pace=20), paused=self._rng.random() < 0.5)]
            case "runs":
                return self._rng.sample(self._runs, len(self._runs))
            case "sweeps":
                return [self._new_sweep() if changing else self._sweep]
            case "lessons":
                return [self._rng.choice(self._lessons)]
            case "challenges":
                return [self._rng.choice(self._challenges)]
            case "classroom" if "assignments" in rest and isinstance(self._owner, ClassServer):
                secret = {"submissions": 2, "leaderboard": True}
                return [add(self._owner, spec=small(), question="Why?", secret_test=secret)["id"]]
        return [upload_table(self._user) if changing else self._table]

    def grounded(self, part: Any) -> Any:
        """Parameters or a body, in which most values that must refer to something now do."""
        if not isinstance(part, dict):
            return part
        return {name: self._value(name, value) for name, value in part.items()}

    def clear_away(self) -> None:
        """What a request has started may be endless."""
        for topic in ("sweeps", "runs"):
            for one in self._user.call("GET", topic)[topic]:
                if one["id"] not in (self._sweep, *self._runs):
                    self._user.call("DELETE", f"{topic}/{one['id']}")
        if isinstance(self._owner, ClassServer):  # these would refuse later requests
            self._owner.call("DELETE", "classroom/pause")
            for work in self._owner.call("GET", "classroom")["assignments"]:
                self._owner.call("DELETE", f"classroom/assignments/{work['id']}")

    def _value(self, name: str, value: Any) -> Any:
        rng = self._rng
        match name if rng.random() < 0.8 else None:
            case "step" | "layer" | "unit" | "truth" | "predicted" | "example":
                return rng.choice([0, 0, 1, 2, 9])
            case "data":
                return {"id": rng.choice(["moons", "digits", "recall", self._table])}
            case "spec":
                return small()
            case "vary":
                return {"optimizer.learning_rate": [0.1, rng.choice([0, 1e308, "fast", None])]}
            case "changes":
                return rng.choice(_PARTS)
            case "inputs" if rng.random() < 0.5:
                return [[1e38, -1e38]]
            case "challenge":
                return rng.choice([None, *self._challenges])
            case "locked":
                return rng.sample(["data", "layers.0", "layers.9", "optimizer.schedule.type"], 1)
            case "link":
                name = rng.choice(["networkShape", "noise", "batchSize", "seed", "learningRate"])
                text = rng.choice([value, "4,2", "1e999", "-1", "NaN"])
                return f"https://playground.tensorflow.org/#dataset=xor&{name}={text}"
            case "format":
                return rng.choice(list(FORMATS))
            case "file":
                return flowers().encode()
            case "run":
                return rng.choice(self._runs)
            case "student" if isinstance(self._owner, ClassServer):
                self._owner.call("PATCH", "classroom", {"open": True})
                return self._owner.join(secrets.token_hex(4)).id
        return self.grounded(value)

    def _new_sweep(self) -> str:
        design = {"spec": small(), "vary": {"regularization.l2": [0, 1]}, "seeds": 1}
        return self._user.call("POST", "sweeps", design)["id"]
