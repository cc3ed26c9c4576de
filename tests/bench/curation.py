"""Opening, measuring and curating an hour of Neuropixels data. `width` has the peers.

./dev bench curation [--spikes N]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from folders import Shape, write_kilosort

SECONDS, CHANNELS, UNITS = 3600, 384, 800


def run(*arguments: object) -> Any:
    command = [os.environ["RANVIER_CLI"], *map(str, arguments), "--json", "--quiet", "--threads=2"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def clock(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show(what: str, seconds: float) -> None:
    print(f"{what:<44}{1000 * seconds:>8.0f} ms", flush=True)


def measure(folder: Path, scratch: Path) -> None:
    run("info", folder)
    show("Open", clock(lambda: run("info", folder)))
    seconds = clock(lambda: run("export", folder, "--table=units", "-o", scratch / "units.csv"))
    show("Open and compute every metric", seconds)
    show(
        "Open and write the spikes as CSV",
        clock(lambda: run("export", folder, "-o", scratch / "spikes.csv")),
    )

    order = np.argsort(np.bincount(np.load(folder / "spike_clusters.npy")))
    for name, unit in [("median", order[UNITS // 2]), ("largest", order[-1])]:
        other = unit - 1 if unit else 1
        steps = f"merge {unit} {other}; undo; split {unit}; undo; label good {unit}; undo"
        report = run("curate", folder, "--no-save", "--steps", steps)
        for step in report["steps"][:5]:
            show(f"{step['step'].capitalize()}, {name} unit", step["seconds"])
    show("Open, measure, replay and save", clock(lambda: run("curate", folder)))
    show("Open it again and suggest merges", clock(lambda: run("curate", folder)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spikes", type=int, default=10_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "kilosort"
        write_kilosort(folder, Shape(CHANNELS, UNITS, SECONDS, options.spikes))
        measure(folder, Path(scratch))


if __name__ == "__main__":
    main()
