"""The starter net's error on made-up series, over that of repeating the last value.

python -m benchmarks.forecasts
"""

import os
from tempfile import TemporaryDirectory

import numpy as np

from nablab.data import CATALOGUE
from nablab.data.uploads.intake import take_in
from tests.export.nets import trained
from tests.series import SHAPES, error_ratio, starter

LENGTHS = (150, 300, 1_000)
SEEDS = range(1_000, 1_020)  # none of those on which the starter's settings were chosen


def ratios(values):
    """On the validation windows, and on the test windows."""
    text = "\n".join(["value", *(f"{value:.4f}" for value in values)])
    entry = CATALOGUE[take_in(text.encode(), "series.csv")]
    model = trained(starter(entry.id, entry.train_examples), steps=2_000)
    return [error_ratio(model, split) for split in (model.dataset.validation, model.dataset.test)]


def main():
    print("| Series | Values | Median on test | Worst on test | Over 1.1 on test or validation |")
    print("|---" * 5 + "|")
    for shape, (make, _) in SHAPES.items():
        for length in LENGTHS:
            steps = np.arange(length)
            found = np.array(
                [ratios(make(np.random.default_rng([n, length]), steps)) for n in SEEDS]
            )
            test, over = found[:, 1], (found.max(axis=1) > 1.1).sum()
            figures = f"{np.median(test):.2f} | {test.max():.2f} | {over} of {len(SEEDS)}"
            print(f"| {shape} | {length:,} | {figures} |")


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["NABLAB_HOME"] = home
        main()
