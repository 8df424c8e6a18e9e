"""Train the presets that make things, and judge what they make.

python -m benchmarks.generative [--seeds N] [--pictures FOLDER] [ID ...]
"""

import argparse
import functools
import time
from pathlib import Path

import numpy as np
from PIL import Image

from nablab.presets import generative
from nablab.training import Model
from tests.test_presets import BY_ID, blobs_hit, finished

SAMPLES = 1_000


@functools.cache
def reader() -> Model:
    """A classifier of digits that shares nothing with the nets that it judges."""
    return finished(BY_ID["mnist-small-cnn"], seed=0).model()


def judged(model: Model, picture: Path | None) -> str:
    data = model.dataset
    scores = model.scores(data.test if len(data.test.rows) else data.validation)
    assert scores
    words = f"cost {scores.cost:.4g}, {model.task.metric.title.lower()} {scores.accuracy:.4f}"
    if "real_distance" not in scores.series:
        return words
    words += f" (real {scores.series['real_distance']:.4f})"
    samples = model.sample(SAMPLES)
    made = np.asarray(samples.outputs)
    if data.outline.kind == "points":
        return words + "; {:.1%} within 3σ, {} blobs".format(*blobs_hit(made))
    if picture:
        rows = [np.hstack(list(made[n : n + 20, ..., 0])) for n in range(0, 200, 20)]
        Image.fromarray(np.vstack(rows).astype(np.uint8)).save(picture)
    if data.outline.shape != reader().dataset.outline.shape:
        return words
    read = np.array(reader().predict(made).labels)
    if samples.labels[0] is None:
        return (
            words + f"; the rarest digit is {np.bincount(read, minlength=10).min() / SAMPLES:.1%}"
        )
    return words + f"; {np.mean(read == samples.labels):.1%} are read as asked"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=[one.id for one in generative.PRESETS])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument(
        "--pictures", type=Path, help="where to write a sheet of each net's samples"
    )
    arguments = parser.parse_args()
    for name in arguments.ids:
        for seed in range(arguments.seeds):
            began = time.process_time()
            model = finished(BY_ID[name], seed).model()
            seconds = time.process_time() - began
            picture = arguments.pictures and arguments.pictures / f"{name}-{seed}.png"
            print(f"{name}, seed {seed}, {seconds:.1f} CPU s: {judged(model, picture)}", flush=True)


if __name__ == "__main__":
    main()
