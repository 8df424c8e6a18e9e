"""Seconds from launching a process to 99% on the MNIST test set: `python -m benchmarks.race`.

Both sides load the same files, scale them, and follow the same recipe.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.launch import CORES, on_cores
from nablab.presets.images import NORM, POOL, RELU
from tests.servers import NABLAB

CONV = {"type": "conv", "size": 3, "padding": "same"}
RECIPE = {
    "data": {"id": "mnist"},
    "layers": [
        *(CONV | {"filters": 16}, NORM, RELU, POOL),
        *(CONV | {"filters": 32}, NORM, RELU, POOL),
        *({"type": "dense", "units": 128}, NORM, RELU),
    ],
    "optimizer": {"type": "adam", "learning_rate": 0.003, "schedule": {"type": "cosine"}},
    "training": {"batch_size": 64, "epochs": 2},
}


def main() -> None:
    print("| Cores | Who | Seconds | Test accuracy |\n|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder, "recipe.json")
        recipe.write_text(json.dumps(RECIPE))
        commands = {
            "nablab": [*NABLAB, "train", "--json", str(recipe)],
            "PyTorch": [sys.executable, "-m", "benchmarks.peers.torch_mnist", str(recipe)],
        }
        for cores in (CORES[:1], CORES):
            for who, command in commands.items():
                with on_cores(cores):
                    began = time.perf_counter()
                    output = subprocess.check_output(command, stderr=subprocess.DEVNULL)
                seconds, accuracy = (
                    time.perf_counter() - began,
                    json.loads(output)["test"]["accuracy"],
                )
                print(f"| {len(cores)} | {who} | {seconds:.1f} | {accuracy:.2%} |", flush=True)


if __name__ == "__main__":
    main()
