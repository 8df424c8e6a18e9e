"""Time every picture and report of every preset, over REST: `python -m benchmarks.views`.

Each is asked for once, of a paused run that has taken 20 steps, so that no answer is a kept one.
"""

import statistics
import sys
import time
from collections import defaultdict

from benchmarks.launch import CORES, server_on
from nablab.presets import PRESETS
from tests.servers import Server

RUN = "/api/runs/{id}/"
REPORTS = "evaluation", "findings", "walk", "walk/check", "surface", "sample"


def routes(server: Server) -> list[tuple[str, str]]:
    """Those that need nothing but a run."""
    paths = server.http.get("/openapi.json").json()["paths"]
    own = {path.removeprefix(RUN): methods for path, methods in paths.items()}
    return [
        (method.upper(), name)
        for name, methods in own.items()
        for method in methods
        if (name in REPORTS or name.startswith("views/")) and "{" not in name
    ]


def main() -> None:
    times: dict[str, dict[str, float]] = defaultdict(dict)
    with server_on(CORES) as server:
        asked = routes(server)
        for preset in (one for one in PRESETS if one.id in sys.argv[1:] or not sys.argv[1:]):
            run_id = server.start(preset.spec.model_dump(), paused=True)
            if not server.http.post(f"/api/runs/{run_id}/step", json={"steps": 20}).is_success:
                print(f"{preset.id} is left out, as it can't train here.")
                continue
            for method, name in asked:
                began, body = time.perf_counter(), {} if method == "POST" else None
                if server.http.request(method, RUN.format(id=run_id) + name, json=body).is_success:
                    times[name][preset.id] = 1e3 * (time.perf_counter() - began)
            server.call("DELETE", f"runs/{run_id}")
    print("| Call | Presets | Median, in ms | The slowest |\n|---|--:|--:|---|")
    for name, taken in sorted(times.items(), key=lambda item: -max(item[1].values())):
        slowest = (f"`{one}` {taken[one]:,.0f}" for one in sorted(taken, key=taken.get)[:-4:-1])
        middle = statistics.median(taken.values())
        print(f"| `{name}` | {len(taken)} | {middle:,.0f} | {', '.join(slowest)} |")


if __name__ == "__main__":
    main()
