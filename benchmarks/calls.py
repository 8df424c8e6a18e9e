"""Time all but training, on small and ten-times-larger inputs: `python -m benchmarks.calls`."""

import io
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import orjson

from benchmarks.launch import CORES, WORKLOADS, server_on
from benchmarks.uploads import table
from nablab.presets import PRESETS
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data
from tests.servers import Server, eventually, receive, wait_for_kernels
from tests.specs import Spec

Timings = Iterator[tuple[str, float]]


def once(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def typical(action: Callable[[], object]) -> float:
    return statistics.median(once(action) for _ in range(5))


def answering(server: Server, method: str, path: str, **request: object) -> float:
    """Without the time that the client would take to parse the answer."""
    return once(lambda: server.http.request(method, f"/api/{path}", **request).raise_for_status())


def first_point(server: Server, spec: Spec) -> str:
    run_id = server.start(spec)
    with server.socket(run_id) as socket:
        receive(socket, lambda message: message["type"] == "metrics")
    return run_id


def starting() -> Timings:
    default = PRESETS[0].spec.model_dump()
    for label, cached in (("nothing compiled", False), ("compiled", True)):
        with tempfile.TemporaryDirectory() as home:
            began = time.perf_counter()
            with Server(home, env={} if cached else {"NABLAB_CACHE": home}) as server:
                eventually(partial(_answers, server))
                yield f"Launch to first answer, {label}", time.perf_counter() - began
                first_point(server, default)
                yield (
                    f"Launch to the default net's first point, {label}",
                    time.perf_counter() - began,
                )
                wait_for_kernels(server)
                yield f"Launch to every kernel ready, {label}", time.perf_counter() - began


def _answers(server: Server) -> bool:
    try:
        return server.http.get("/api/health").is_success
    except httpx.TransportError:
        return False


def building(server: Server) -> Timings:
    for layers in (3, 30):
        spec = {
            "data": {"id": "spiral"},
            "layers": [{"type": "dense", "activation": "tanh"}] * layers,
        }
        yield f"`check`, {layers} layers", typical(partial(server.call, "POST", "check", spec))
        yield (
            f"New run to first point, {layers} layers",
            typical(partial(first_point, server, spec)),
        )
    for name in ("mnist-small", "mnist"):
        spec = {"data": {"id": name}, "training": {"epochs": 1}}
        yield f"New run to first point, loading `{name}`", once(partial(first_point, server, spec))


def asking(server: Server) -> Timings:
    def predict(run_id: str, body: bytes, media_type: str = "application/json") -> None:
        headers = {"Content-Type": media_type}
        server.http.post(
            f"/api/runs/{run_id}/predict", content=body, headers=headers
        ).raise_for_status()

    for name in ("mlp", "lenet", "resnet"):
        run_id = server.start(WORKLOADS[name], paused=True)
        server.call("POST", f"runs/{run_id}/step", {"steps": 5})
        for count in (1, 100, 1000):
            pixels = np.random.default_rng(0).integers(256, size=(count, 28, 28, 1))
            body = orjson.dumps({"inputs": pixels.tolist()})
            yield (
                f"`predict`, `{name}`, batch of {count:,}",
                typical(partial(predict, run_id, body)),
            )
        np.save(file := io.BytesIO(), pixels.astype(np.uint8))
        yield (
            f"`predict`, `{name}`, batch of {count:,} as `.npy`",
            typical(partial(predict, run_id, file.getvalue(), "application/x-npy")),
        )
        for method, view, options in (("GET", "confusion", None), ("POST", "inside", {})):
            look = partial(server.call, method, f"runs/{run_id}/views/{view}", options)
            yield f"Picture `{view}`, `{name}`", once(look)


def making(server: Server) -> Timings:
    """Each is asked for once, since the server would keep the answer."""

    def asker(name: str, **optimizer: float) -> Callable[..., float]:
        spec = next(preset for preset in PRESETS if preset.id == name).spec.model_dump()
        run_id = server.start(spec | {"optimizer": spec["optimizer"] | optimizer}, paused=True)
        server.call("POST", f"runs/{run_id}/step", {"steps": 100})
        return lambda how, path, **body: answering(
            server, how, f"runs/{run_id}/{path}", json=body or None
        )

    for name in ("mnist-gan", "mnist-diffusion"):
        ask = asker(name)
        for count in (100, 1000):
            yield f"`sample`, `{name}`, {count:,} images", ask("POST", "sample", count=count)
    ask = asker("shakespeare-gpt")
    for times in (1, 10):
        text = "to be " * times
        yield f"Writing after {len(text)} characters", ask("POST", "views/writing", prompt=text)
        yield f"Attention in {len(text)} characters", ask("POST", "views/attention", text=text)
    for name in ("spiral", "digits", "mnist-small-mlp"):
        ask = asker(name, learning_rate=1e-7)
        yield f"The coach, on `{name}` with far too low a rate", ask("GET", "findings")


def uploading(server: Server) -> Timings:
    for rows in (10_000, 100_000):
        files = {"file": ("table.csv", table(rows, european=False))}
        yield (
            f"Uploading a table of {rows:,} × 50",
            answering(server, "POST", "datasets", files=files),
        )


def evaluating() -> Timings:
    for name in ("mlp", "lenet", "resnet", "inception", "deep-mnist"):
        spec = check(RunSpec.model_validate(WORKLOADS[name])).spec
        trainer = Trainer(spec, load_data(spec))
        yield (
            f"Evaluating 10,000 images, `{name}`, one thread",
            once(partial(trainer.scores, "test")),
        )


def browsing(server: Server) -> Timings:
    for steps in (500_000, 5_000_000):
        spec = WORKLOADS["tiny"] | {"training": {"batch_size": 10, "epochs": steps // 40}}
        opening = partial(server.stream, server.train(spec)["id"], points=1000, smoothing=0.9)
        yield f"Opening a run of {steps:,} steps, on the stream", typical(opening)
    for runs in (200, 2000):
        for _ in range(runs - server.call("GET", "runs")["total"]):
            server.start(WORKLOADS["tiny"], paused=True)
        yield f"Listing {runs:,} runs", typical(partial(server.call, "GET", "runs", limit=runs))


def peak_memory() -> float:
    """In GB, of a server that trains `deep-mnist` on full MNIST and scores it."""
    with server_on(CORES) as server:
        run_id = server.start(WORKLOADS["deep-mnist"], paused=True)
        server.call("POST", f"runs/{run_id}/step", {"steps": 500})
        server.call("POST", f"runs/{run_id}/stop")
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 2**20


def main() -> None:
    def show(timings: Timings) -> None:
        for label, seconds in timings:
            print(f"| {label} | {seconds * 1e3:,.0f} |", flush=True)

    print("| Call | Milliseconds |\n|---|--:|")
    with server_on(CORES) as server:
        for measure in (building, asking, making, uploading, browsing):
            show(measure(server))
    show(evaluating())
    show(starting())
    print(f"\nA server that trains `deep-mnist` peaks at {peak_memory():.2f} GB.")


if __name__ == "__main__":
    main()
