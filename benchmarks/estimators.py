"""nablab.sklearn against MLPClassifier, and a first `fit`: `python -m benchmarks.estimators`.

Both get the same float32 arrays, net, batch, epochs, Adam and one core. The whole of `fit` is
timed, in CPU seconds. MNIST is downloaded if it isn't there.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from statistics import median
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from nablab import data
from nablab.sklearn import Classifier
from nablab.spec.data import DataSpec

# Data, layers, batch size and epochs. 100 units and batches of 200 are MLPClassifier's defaults.
CASES = [
    ("digits", (100,), 32, 50),
    ("digits", (100,), 200, 200),
    ("mnist", (100,), 32, 5),
    ("mnist", (100,), 200, 10),
    ("mnist", (256, 128), 128, 5),
]
REPEATS = 3
FIRST_FIT = """
import numpy as np, nablab
X = np.random.default_rng(0).normal(size=(1000, 10))
nablab.fit(X, X[:, 0] > 0, layers=[32, 32], epochs=20, threads=1).predict(X)
"""


def arrays(name: str) -> tuple[Any, Any, Any, Any]:
    """Training and test images, as rows from 0 to 1."""
    if name == "digits":
        X, y = load_digits(return_X_y=True)
        X = (X / 16).astype(np.float32)
        return X[:1500], y[:1500], X[1500:], y[1500:]
    mnist = data.load(DataSpec(id=name), 0)
    X, X_test = (one.inputs.reshape(-1, 784) / np.float32(255) for one in (mnist.train, mnist.test))
    return X, mnist.train.targets, X_test, mnist.test.targets


def seconds_to_fit(estimator: Any, X: Any, y: Any) -> float:
    began = time.process_time()
    estimator.fit(X, y)
    return time.process_time() - began


def seconds_of_process(code: str, **env: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", code], env=os.environ | env, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    threadpool_limits(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("BLAS kernels:", *{one.get("architecture") for one in threadpool_info()} - {None})
    print("| Data | Layers | Batch | Epochs | MLPClassifier | nablab | Ratio | Test accuracies |")
    for name, layers, batch, epochs in CASES:
        X, y, *test = arrays(name)
        # It never stops early, and has no penalty. Neither scales its inputs.
        theirs = MLPClassifier(
            layers, batch_size=batch, max_iter=epochs, n_iter_no_change=epochs, alpha=0
        )
        ours = Classifier(layers, batch_size=batch, epochs=epochs, data={"normalize": "none"})
        ours.set_params(learning_rate=theirs.learning_rate_init)
        ours.fit(X[:250], y[:250])  # loads the kernels
        turns = [[seconds_to_fit(one, X, y) for one in (theirs, ours)] for _ in range(REPEATS)]
        slow, fast = map(median, zip(*turns, strict=True))
        cells = [name, ", ".join(map(str, layers)), batch, epochs, f"{slow:.2f} s", f"{fast:.2f} s"]
        cells += [f"{slow / fast:.1f}", f"{theirs.score(*test):.1%}, {ours.score(*test):.1%}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    imported = seconds_of_process("import nablab") - seconds_of_process("")
    print(f"import nablab: {imported:.3f} s")
    with tempfile.TemporaryDirectory() as cache:
        for kernels in ("compiling", "cached"):
            seconds = seconds_of_process(FIRST_FIT, NABLAB_CACHE=cache)
            print(f"A new process that fits and predicts, {kernels}: {seconds:.1f} s")


if __name__ == "__main__":
    main()
