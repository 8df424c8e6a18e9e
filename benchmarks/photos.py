"""Transfer learning on one core, in CPU seconds: `python -m benchmarks.photos [PART ...]`.

The parts are cifar, which needs CIFAR-10, and forward, which needs PyTorch.
"""

import io
import os
import sys
import time
from collections.abc import Callable

import numpy as np
import psutil
from PIL import Image

from benchmarks.launch import CORES, server_on
from nablab import data
from nablab.spec import RunSpec
from nablab.spec.data import DataSpec
from nablab.training import Trainer, check, frozen_front, load_data
from tests.data.own.files import zipped
from tests.resnet import published_file, torch_resnet

# What the page offers for a small set of photos.
STARTER = {
    "layers": [{"type": "pretrained", "size": 160}, {"type": "global_avg_pool"}],
    "optimizer": {"type": "adam", "learning_rate": 0.01},
    "training": {"steps": 200},
}
DRAWS, EACH, UNSEEN, TRIES = 8, 30, 50, 30


def encoded(image: np.ndarray, format: str = "PNG") -> bytes:
    Image.fromarray(image).save(file := io.BytesIO(), format)
    return file.getvalue()


def cifar() -> None:
    """Four classes drawn at random, uploaded, trained on and tried through a real server."""
    published_file()
    whole = data.load(DataSpec(id="cifar-10"), 0)

    def some(split: data.Split, labels: np.ndarray, count: int) -> bytes:
        rows = (rng.choice(np.flatnonzero(split.targets == one), count, False) for one in labels)
        return zipped(
            {
                f"{whole.outline.classes[split.targets[row]]}/{row}.png": encoded(split.inputs[row])
                for row in np.concatenate(list(rows))
            }
        )

    print("| Classes | Right, of unseen | Upload to finished |\n|---|--:|--:|")
    with server_on(CORES[:1]) as server:
        process = psutil.Process(server.process.pid)

        def used() -> float:
            return sum(process.cpu_times()[:2])

        def send(path: str, name: str, content: bytes) -> dict:
            response = server.http.post(f"/api/{path}", files={"file": (name, content)})
            return response.raise_for_status().json()

        for draw in range(DRAWS):
            labels = (rng := np.random.default_rng(draw)).choice(10, 4, replace=False)
            upload, began = some(whole.train, labels, EACH), used()
            entry = send("datasets", "photos.zip", upload)
            run = server.start(STARTER | {"data": {"id": entry["id"], "validation": 0, "test": 0}})
            server.stream(run)
            seconds = used() - began
            said = send(f"runs/{run}/images/predict", "new.zip", some(whole.test, labels, UNSEEN))
            pairs = zip(said["names"], said["labels"], strict=True)
            right = np.mean([name.startswith(f"{label}/") for name, label in pairs])
            print(f"| {', '.join(entry['classes'])} | {right:.1%} | {seconds:.1f} s |", flush=True)
        frames = [encoded(one, "JPEG") for one in rng.integers(0, 256, (TRIES, 256, 341, 3), "u1")]
        began = used()
        for frame in frames:
            send(f"runs/{run}/views/photo", "frame.jpg", frame)
        print(f"\nTry: {TRIES / (used() - began):.0f} answers a second")


def fastest(work: Callable[[], object], times: int = 4) -> float:
    seconds = []
    for _ in range(times):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def forward() -> None:
    """Ours also scales and resizes the pixels, and pools the maps."""
    import torch

    layers = [{"type": "pretrained"}, {"type": "global_avg_pool"}]
    spec = check(RunSpec.model_validate({"data": {"id": "mnist-small"}, "layers": layers})).spec
    trainer, batch = Trainer(spec, load_data(spec)), frozen_front.BATCH
    ours = fastest(lambda: trainer.advance(1), 6) / batch  # each step meets new examples
    net, theirs = torch_resnet(published_file()), {}
    for size in (1, 4, 8, 32):
        x = torch.randn(size, 3, 128, 128).to(memory_format=torch.channels_last)
        with torch.no_grad():
            # Freezing folds batch norm into the filters, and lays those out for oneDNN.
            frozen = torch.jit.optimize_for_inference(torch.jit.trace(net, x, check_trace=False))
            for name, way in {
                "eager": net,
                "frozen": frozen,
            }.items():
                theirs[f"{name}, batch {size}"] = fastest(lambda way=way, x=x: way(x)) / size
    best = min(theirs, key=theirs.__getitem__)
    print(f"An image: nablab {1e3 * ours:.1f} ms, PyTorch {1e3 * theirs[best]:.1f} ({best})")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # before PyTorch is imported
    parts = {part.__name__: part for part in (cifar, forward)}
    for name in sys.argv[1:] or parts:
        parts[name]()
