"""Train presets flat out on one thread, and compare them with their promises.

python -m benchmarks.presets [--seeds N] [ID ...]
"""

import argparse
import sys
import time

from nablab.presets import PRESETS
from tests.test_presets import keeps_promise, metric_of, train


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*")
    parser.add_argument("--seeds", type=int, default=1)
    arguments, broken = parser.parse_args(), 0
    print("| Preset | Promised | Accuracy | Cost | CPU seconds |\n|---|---|---|---|---|")
    for preset in PRESETS:
        if arguments.ids and preset.id not in arguments.ids:
            continue
        began = time.process_time()
        results = [train(preset, seed) for seed in range(arguments.seeds)]
        seconds = (time.process_time() - began) / len(results)
        broken += not all(keeps_promise(preset, one) for one in results)
        form = ".2%" if metric_of(preset).is_share else ".4f"
        accuracy = ", ".join(f"{one.accuracy:{form}}" for one in results)
        cost = ", ".join(f"{one.cost:.3f}" for one in results)
        row = f"`{preset.id}`", f"{preset.accuracy:{form}}", accuracy, cost, f"{seconds:.1f}"
        print(f"| {' | '.join(row)} |", flush=True)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
