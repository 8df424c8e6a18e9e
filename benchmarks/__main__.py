"""Steps per second through the real server, beside PyTorch and JAX on the same cores.

python -m benchmarks [--cores 1|all] [--avx2] [--compile] [--random SEED] [WORKLOAD ...]
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from benchmarks import random_specs
from benchmarks.arithmetic import flops_per_step, peak_flops
from benchmarks.launch import CORES, WORKLOADS, on_cores, server_on, steps_per_second
from benchmarks.peers.workload import Layer, Workload
from nablab.layers.pretrained import Pretrained
from nablab.spec import RunSpec
from nablab.tasks import task_for
from nablab.training import Blueprint, check
from tests.servers import Server
from tests.specs import Spec

NEWER = "autoencoder", "diffusion", "fine-tuning", "gan", "gpt", "vit"
# Each library that chooses instructions for itself has a variable of its own.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    # XLA's products by YNNPACK ignore the limit, so it is told to use its other ones.
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
}


def ours(server: Server, spec: Spec) -> float:
    """Like the peers, at its best of five; but of fewer once five seconds have passed."""
    rates, began = [], time.monotonic()
    while len(rates) < 5 and time.monotonic() < began + 5:
        rates.append(steps_per_second(server, spec))
    return max(rates)


def workload_of(spec: Spec, plan: Blueprint, compiled: bool) -> Workload:
    """The same net, in the layers that the peers know. Compiling speeds transformers up."""
    task, shape = task_for(plan.spec, plan.outline).name, plan.outline.shape
    layers = [one for layer in spec["layers"] for one in _spelled_out(layer)]
    if layers and layers[-1]["type"] in ("rnn", "gru", "lstm") and len(plan.layers[-1].shape) == 1:
        layers.append({"type": "last_step"})
    output = {"type": "dense", "units": math.prod(plan.layers[-1].shape[-1:])}
    if task in ("reconstruction", "gan", "diffusion"):
        output |= {"units": math.prod(shape), "activation": "sigmoid"}
        if len(plan.layers[-2].shape) == 3:
            output = {"type": "conv", "filters": shape[-1], "size": 1, "activation": "sigmoid"}
    return Workload(
        task=task,
        layers=[*layers, output],
        optimizer=spec["optimizer"],
        batch=spec["training"]["batch_size"],
        shape=list(shape),
        classes=len(plan.outline.classes),
        vocabulary=plan.outline.vocabulary or 0,
        parameters=plan.parameters,
        loss=spec.get("loss", {}),
        compiled=compiled or any(layer["type"] == "transformer" for layer in layers),
    )


def _spelled_out(layer: Layer) -> list[Layer]:
    if layer["type"] == "pretrained":
        net = Pretrained.model_validate(layer)
        return [{"type": "photo", "size": net.size}, *map(_as_written, net.resnet())]
    return [layer | {"type": "dense"} if layer["type"] == "latent" else layer]


def _as_written(layer: object) -> Layer:
    given = {name: getattr(layer, name) for name in {"type", *layer.model_fields_set} - {"frozen"}}
    return given | ({"layers": list(map(_as_written, given["layers"]))} if layer.inner() else {})


@contextmanager
def peer_on(name: str, cores: list[int]) -> Iterator[Callable[[Workload], tuple[float, str]]]:
    """Gives the peer's steps per second on a workload, and its fastest way."""
    command, pipe = [sys.executable, "-m", "benchmarks.peers", name], subprocess.PIPE
    with on_cores(cores):
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def fastest(workload: Workload) -> tuple[float, str]:
        print(json.dumps(asdict(workload)), file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise RuntimeError(f"{name} failed on {workload}")
        times = json.loads(answer)
        return 1e6 / min(times.values()), min(times, key=times.get)

    with process:
        yield fastest


def tables(groups: dict[str, list[Spec]], cores: list[int], compiled: bool) -> None:
    with on_cores(cores[:1]):
        peak = peak_flops() * len(cores)
    with server_on(cores) as server, peer_on("torch", cores) as torch, peer_on("jax", cores) as jax:
        for title, specs in groups.items():
            print(f"\n{title}, in steps per second on {len(cores)} core(s)", end=" ")
            print(f"with a peak of {peak / 1e9:.0f} GFLOP/s\n")
            print("| Net | nablab | PyTorch | JAX | × the faster | Share of peak |")
            print("|---|" + "--:|" * 5)
            ratios = []
            for spec in specs:
                plan = check(RunSpec.model_validate(spec))
                workload = workload_of(spec, plan, compiled)
                rate, peers = ours(server, spec), [torch(workload), jax(workload)]
                ratios.append(rate / max(peers)[0])
                cells = [spec["name"], _figure(rate), *(f"{_figure(r)} {way}" for r, way in peers)]
                cells += [f"{ratios[-1]:.2f}", f"{flops_per_step(plan) * rate / peak:.0%}"]
                print(f"| {' | '.join(cells)} |", flush=True)
            print(f"| **Geometric mean** | | | | **{statistics.geometric_mean(ratios):.2f}** | |")


def _figure(rate: float) -> str:
    return f"{rate:,.0f}" if rate > 99 else f"{rate:#.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}")
    parser.add_argument("--cores", choices=["1", "all"])
    parser.add_argument("--avx2", action="store_true", help="hold everyone to AVX2")
    parser.add_argument("--compile", action="store_true", help="try torch.compile on every net")
    parser.add_argument("--random", type=int, metavar="SEED", help="nets drawn at random")
    arguments = parser.parse_args()
    if arguments.avx2 and not AVX2.items() <= os.environ.items():  # they are read at import
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2)
    everything = not arguments.workloads and arguments.random is None and not arguments.cores
    if arguments.workloads or arguments.random is None:
        groups: dict[str, list[Spec]] = {}
        for name in sorted(arguments.workloads or WORKLOADS, key=NEWER.__contains__):
            title = "Newer nets" if name in NEWER else "Classic nets"
            groups.setdefault(title, []).append(WORKLOADS[name])
        for choice, cores in {"1": CORES[:1], "all": CORES}.items():
            if arguments.cores in (None, choice):
                tables(groups, cores, arguments.compile)
    if everything or arguments.random is not None:
        seed = int(time.time()) % 10_000 if everything else arguments.random
        cores = CORES if arguments.cores == "all" else CORES[:1]
        tables({f"Random nets of seed {seed}": random_specs.draw(seed)}, cores, arguments.compile)


if __name__ == "__main__":
    main()
