"""Time a peer on the cores that this process may use: `python -m benchmarks.peers torch|jax`.

It reads a `Workload` as JSON on standard input, and prints microseconds per step for each way of
driving the peer. A step gathers a batch, runs forward and backward, updates, and yields cost and
accuracy. The data is random, of the real shape.
"""

import importlib
import json
import sys

from benchmarks.peers.workload import Workload

workload = Workload(**json.load(sys.stdin))
workload.require_supported(workload.layers)
family = "generative" if workload.loss else "with"
peer = importlib.import_module(f"benchmarks.peers.{family}_{sys.argv[1]}")
print(json.dumps(peer.times(workload)))
