"""Time a peer on the cores that this process may use: `python -m benchmarks.peers torch|jax`.

For each `Workload` that it reads as a line of JSON, it prints a line with the microseconds per step
of each way of driving the peer. A step gathers a batch, runs forward and backward, updates, and
yields cost and accuracy. The data is random, of the real shape.
"""

import importlib
import json
import sys

from benchmarks.peers.workload import Workload

for line in sys.stdin:
    workload = Workload(**json.loads(line))
    workload.require_supported(workload.layers)
    family = "generative" if workload.generative else "with"
    peer = importlib.import_module(f"benchmarks.peers.{family}_{sys.argv[1]}")
    print(json.dumps(peer.times(workload)), flush=True)
