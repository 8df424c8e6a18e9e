"""Schemathesis on a real server: requests that follow the schema, and requests that break it.

python -m tests.faults.api [alone|owner|student] [CASES] [SEED]

The last two roles are in a classroom. CASES is for each operation, and each of the two kinds.
"""

import socket
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import hypothesis
import requests
import schemathesis
from schemathesis import checks

from tests.classes import ClassServer
from tests.faults.fixtures import Fixtures
from tests.faults.specs import HANG
from tests.servers import Server, strict_json

_LAST = "sign-out"  # it ends the student's token


@contextmanager
def offline_server(kind: type[Server]) -> Iterator[Server]:
    """Its downloads go to a proxy that refuses them: a port of ours on which nobody listens."""
    with tempfile.TemporaryDirectory() as home, socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
        env = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "", "NABLAB_DATA": home}
        with kind(home, env=env) as server:
            yield server


class Fuzzer:
    def __init__(self, user: Server, owner: Server, seed: int) -> None:
        self.statuses: dict[str, Counter[int]] = defaultdict(Counter)  # by operation
        self.faults: dict[str, str] = {}  # the first of each operation
        self._user, self._fixtures, self._seed = user, Fixtures(user, owner, seed), seed
        self._read = len(user.output)
        self._session = requests.Session()
        self._session.trust_env = False

    def run(self, cases: int, modes: list[schemathesis.GenerationMode]) -> None:
        checks.load_all_checks()
        schema = schemathesis.openapi.from_dict(self._user.http.get("/openapi.json").json())
        schema.config.generation.update(with_security_parameters=False)
        operations = [result.ok() for result in schema.get_all_operations()]
        for operation in sorted(operations, key=lambda one: _LAST in one.path):
            for mode in modes:
                self._fuzz(operation, mode, cases)
            print(operation.label, dict(self.statuses[operation.label]), flush=True)

    def _fuzz(
        self, operation: schemathesis.APIOperation, mode: schemathesis.GenerationMode, cases: int
    ) -> None:
        drawn: list[schemathesis.Case] = []

        @hypothesis.seed(self._seed)
        @hypothesis.settings(
            max_examples=cases,
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(mode))
        def draw(case: schemathesis.Case) -> None:
            drawn.append(case)

        if mode.is_positive or operation.body or operation.query:  # else there is nothing to break
            draw()
        for case in drawn:
            self._try(case)

    def _try(self, case: schemathesis.Case) -> None:
        fixtures = self._fixtures
        case.body, case.query = fixtures.grounded(case.body), fixtures.grounded(case.query)
        place = fixtures.grounded(dict(case.path_parameters))
        try:
            for one in fixtures.ids(case.method, case.path) if "id" in place else [None]:
                case.path_parameters = place | ({"id": one} if one else {})
                if self._send(case) not in ((409, 422) if "predict" in case.path else (409,)):
                    break
        except (AssertionError, ValueError, BaseExceptionGroup, requests.RequestException) as fault:
            causes = getattr(fault, "exceptions", [fault])
            told = f"{causes} {case.path_parameters} {case.query} {case.body!r}"[:1_500]
            self.faults.setdefault(case.operation.label, told)
        if logged := self._user.output[self._read :]:  # it may lag behind its request
            self._read += len(logged)
            self.faults.setdefault(f"Logged by {case.operation.label}", logged[-1_500:])
        if case.method != "GET" and _LAST not in case.path:
            fixtures.clear_away()

    def _send(self, case: schemathesis.Case) -> int:
        self._session.cookies.clear()
        reply = case.call(self._user.url, self._session, self._user.headers, timeout=HANG)
        self.statuses[case.operation.label][reply.status_code] += 1
        wanted = [checks.not_a_server_error, checks.response_schema_conformance]
        case.validate_response(reply, wanted)
        if reply.content and reply.headers["content-type"] == ["application/json"]:
            answer = strict_json(reply.content)
            if "/lessons/" in case.path and reply.status_code == 201:
                self._user.call("DELETE", f"sweeps/{answer['id']}")
        return reply.status_code


def fuzz(role: str, cases: int, seed: int = 0, modes=tuple(schemathesis.GenerationMode)) -> Fuzzer:
    with offline_server(Server if role == "alone" else ClassServer) as owner:
        user = owner.join("Student") if role == "student" else owner
        fuzzer = Fuzzer(user, owner, seed)
        fuzzer.run(cases, modes)
        owner.call("GET", "status")
    return fuzzer


def main(role: str = "alone", cases: str = "50", seed: str = "0") -> None:
    fuzzer = fuzz(role, int(cases), int(seed))
    for label, fault in fuzzer.faults.items():
        print(f"{label}: {fault}")
    statuses = sum(fuzzer.statuses.values(), Counter())
    refused = [label for label, seen in fuzzer.statuses.items() if min(seen, default=400) >= 400]
    print(f"{statuses.total():,} requests: {dict(sorted(statuses.items()))}")
    print(f"Of {len(fuzzer.statuses)} operations, these never succeeded: {refused}")
    sys.exit(bool(fuzzer.faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
