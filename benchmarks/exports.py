"""How far the exports are from `predict`: python -m benchmarks.exports [RANDOM_NETS]."""

import sys
from collections import defaultdict

from nablab.presets import PRESETS
from tests.export.judging import TOLERANCE, error, is_dense
from tests.export.nets import random_spec, trained


def main(random_nets: int = 500) -> None:
    groups = {
        "presets": {preset.id: preset.spec for preset in PRESETS},
        "random nets": {f"seed {seed}": random_spec(seed) for seed in range(random_nets)},
    }
    for group, specs in groups.items():
        errors = defaultdict(list)
        for name, spec in specs.items():
            model = trained(spec)
            for format in ["onnx", "pytorch", *["numpy"] * is_dense(model)]:
                errors[format].append(found := error(model, format))
                if not found <= TOLERANCE:
                    print(f"{name}, {format}: off by {found:.1e}", flush=True)
        for format, found in errors.items():
            print(f"{len(found)} {group} in {format}: at most {max(found):.1e}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
