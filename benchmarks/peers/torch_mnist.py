"""PyTorch's side of `benchmarks.race`. It reads MNIST from the folder that NABLAB_DATA names."""

import gzip
import json
import os
import sys
from pathlib import Path

import torch

from benchmarks.peers.with_torch import chain, use_every_core

TRAINING_EXAMPLES = 55_000


def read(name: str, header: int) -> torch.Tensor:
    packed = Path(os.environ["NABLAB_DATA"], "mnist", f"{name}-ubyte.gz").read_bytes()
    return torch.frombuffer(bytearray(gzip.decompress(packed)), dtype=torch.uint8, offset=header)


def main() -> None:
    use_every_core()
    torch.manual_seed(0)
    recipe = json.loads(Path(sys.argv[1]).read_bytes())
    x, test_x = (
        read(f"{n}-images-idx3", 16).view(-1, 1, 28, 28).float() for n in ("train", "t10k")
    )
    y, test_y = (read(f"{n}-labels-idx1", 8).long() for n in ("train", "t10k"))
    deviation, mean = torch.std_mean(x[:TRAINING_EXAMPLES])
    x, test_x = (images.sub_(mean).div_(deviation) for images in (x, test_x))
    model = chain([*recipe["layers"], {"type": "dense", "units": 10}], x[:2], 10)
    model = model.to(memory_format=torch.channels_last)
    size, epochs = recipe["training"]["batch_size"], recipe["training"]["epochs"]
    batches = [
        rows for _ in range(epochs) for rows in torch.randperm(TRAINING_EXAMPLES).split(size)
    ]
    optimizer = torch.optim.Adam(
        model.parameters(), recipe["optimizer"]["learning_rate"], fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        optimizer.step()
        schedule.step()
    with torch.inference_mode():
        guesses = torch.cat([model.eval()(some).argmax(1) for some in test_x.split(128)])
    print(json.dumps({"test": {"accuracy": (guesses == test_y).float().mean().item()}}))


if __name__ == "__main__":
    main()
