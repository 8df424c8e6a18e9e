"""Steps per second through the real server, beside PyTorch and JAX on the same cores.

python -m benchmarks [--cores 1|all] [--random SEED] [WORKLOAD ...]
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import time
from dataclasses import asdict

from benchmarks import random_specs
from benchmarks.arithmetic import flops_per_step, peak_flops
from benchmarks.launch import CORES, WORKLOADS, on_cores, server_on, steps_per_second
from benchmarks.peers.workload import Workload
from nablab.spec import RunSpec
from nablab.training import Blueprint, check
from tests.servers import Server
from tests.specs import Spec


def ours(server: Server, spec: Spec) -> float:
    """Like the peers, at its best of five; but of fewer once five seconds have passed."""
    rates, began = [], time.monotonic()
    while len(rates) < 5 and time.monotonic() < began + 5:
        rates.append(steps_per_second(server, spec))
    return max(rates)


def peer(name: str, spec: Spec, plan: Blueprint, cores: list[int]) -> float:
    output = {"type": "dense", "units": plan.layers[-1].shape[-1]}
    if loss := spec.get("loss", {}):  # the net makes images
        output |= {"units": math.prod(plan.outline.shape), "activation": "sigmoid"}
    layers = [one | {"type": "dense"} if one["type"] == "latent" else one for one in spec["layers"]]
    workload = Workload(
        layers=[*layers, output],
        optimizer=spec["optimizer"],
        batch=spec["training"]["batch_size"],
        shape=list(plan.outline.shape),
        classes=len(plan.outline.classes),
        text=bool(plan.outline.vocabulary),
        parameters=plan.parameters,
        loss=loss,
    )
    command = [sys.executable, "-m", "benchmarks.peers", name]
    with on_cores(cores):
        output = subprocess.check_output(command, input=json.dumps(asdict(workload)), text=True)
    return 1e6 / float(min(json.loads(output).values()))


def table(title: str, specs: list[Spec], cores: list[int]) -> None:
    with on_cores(cores[:1]):
        peak = peak_flops() * len(cores)
    print(f"\n{title}, in steps per second on {len(cores)} core(s) with a peak of", end=" ")
    print(f"{peak / 1e9:.0f} GFLOP/s\n")
    print("| Net | nablab | PyTorch | JAX | × the faster | Share of peak |\n|---|" + "--:|" * 5)
    ratios = []
    with server_on(cores) as server:
        for spec in specs:
            plan = check(RunSpec.model_validate(spec))
            rates = [
                ours(server, spec),
                *(peer(name, spec, plan, cores) for name in ("torch", "jax")),
            ]
            ratios.append(rates[0] / max(rates[1:]))
            share = flops_per_step(plan) * rates[0] / peak
            cells = " | ".join(f"{rate:,.0f}" if rate > 99 else f"{rate:.1f}" for rate in rates)
            print(f"| {spec['name']} | {cells} | {ratios[-1]:.2f} | {share:.0%} |", flush=True)
    print(f"| **Geometric mean** | | | | **{statistics.geometric_mean(ratios):.2f}** | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}")
    parser.add_argument("--cores", choices=["1", "all"])
    parser.add_argument("--random", type=int, metavar="SEED", help="a dozen nets drawn at random")
    arguments = parser.parse_args()
    everything = not arguments.workloads and arguments.random is None and not arguments.cores
    if arguments.workloads or arguments.random is None:
        specs = [WORKLOADS[name] for name in arguments.workloads or WORKLOADS]
        for choice, cores in {"1": CORES[:1], "all": CORES}.items():
            if arguments.cores in (None, choice):
                table("Workloads", specs, cores)
    if everything or arguments.random is not None:
        seed = int(time.time()) % 10_000 if everything else arguments.random
        cores = CORES if arguments.cores == "all" else CORES[:1]
        table(f"Random nets of seed {seed}", random_specs.draw(seed), cores)


if __name__ == "__main__":
    main()
