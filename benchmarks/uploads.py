"""How long a table takes to upload, check and load, and how that grows with its rows.

Likewise for finding the near copies among images.

python -m benchmarks.uploads
"""

import os
import tempfile
import time
import tracemalloc

import numpy as np

from nablab.data import load, outline
from nablab.data.uploads.intake import take_in
from nablab.data.uploads.near_copies import image_copies
from nablab.spec.data import DataSpec


def table(rows: int, european: bool) -> bytes:
    """44 columns of numbers with 1% missing, 5 of categories and one of dates."""
    random = np.random.default_rng(0)
    columns = [(np.datetime64("2020-01-01") + random.integers(1_500, size=rows)).astype(str)]
    for _ in range(44):
        numbers = random.normal(0, 50, rows).round(3).astype(str)
        columns.append(np.where(random.random(rows) < 0.01, "NA", numbers))
    columns += [random.choice(["north", "south", "east", "west"], rows) for _ in range(5)]
    cells = zip(*(column.tolist() for column in columns), strict=True)
    text = "\n".join(map(",".join, [[f"c{n}" for n in range(50)], *cells]))
    return (text.replace(",", ";").replace(".", ",") if european else text).encode()


def timed(work, *arguments):
    began, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    return result, f"{time.perf_counter() - began:.2f} s ({time.process_time() - cpu:.2f} CPU)"


def main() -> None:
    for rows, european in ((25_000, False), (50_000, False), (100_000, False), (100_000, True)):
        content = table(rows, european)
        name, uploading = timed(take_in, content, "table.csv")
        _, checking = timed(outline, DataSpec(id=name))
        _, loading = timed(load, DataSpec(id=name), 0)
        style = "decimal commas" if european else "decimal points"
        print(f"{rows:,} × 50, {style}: upload {uploading}, check {checking}, load {loading}")
    for rows in (12_500, 25_000, 50_000):
        content = table(rows, european=False)
        tracemalloc.start()
        take_in(content, "table.csv")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{rows:,} × 50, {len(content) / 1e6:.0f} MB: at most {peak / 1e6:.0f} MB in use")
    for count in (50_000, 200_000, 800_000):
        images = np.random.default_rng(0).integers(256, size=(count, 12, 12, 1), dtype=np.uint8)
        images[: count // 10] = images[-count // 10 :] ^ 7
        copies, searching = timed(image_copies, images, np.zeros(count, np.int32))
        print(f"{count:,} images: {count - len(np.unique(copies)):,} near copies in {searching}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["NABLAB_HOME"]:
        main()
