"""The window under Xvfb with software OpenGL, measured against its targets.

./dev bench desktop [INPUT...] [--keep FOLDER]

Each input is a sorting whose recording is a sparse file of zeros, so that reading it costs what
reading cached data would, and a synthesized recording on the same probe for the preview and sort.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from folders import Shape, lay_out, write_kilosort

INPUTS = {
    "hour": Shape(384, 800, 3600, 10_000_000),
    "tetrode": Shape(4, 7, 90, 4000, 20000),
    "shanks": Shape(384, 500, 900, 3_000_000, 40000, shanks=4),
    "array": Shape(4096, 2000, 300, 3_000_000, 20000, columns=64),
}
RECORDED_VALUES, LONGEST_RECORDING = 230_000_000, 600
TIMES = [
    ("ready", "Window ready", 1000),
    ("open", "The sorting open", 2000),
    ("select", "Select units, every view redrawn", 100),
    ("wizard", "The wizard's next pair", 100),
    ("merge", "Merge", 200),
    ("split", "Split", 200),
    ("threshold", "Move the threshold, preview redrawn", 100),
    ("filter", "Move the filter, preview redrawn", 100),
]


def synthesize(cli: Path, folder: Path, shape: Shape) -> None:
    probe = folder.with_suffix(".csv")
    shanks = np.arange(shape.channels) * shape.shanks // shape.channels
    sites = np.column_stack([lay_out(shape), shanks])
    np.savetxt(probe, sites, "%g", ",", header="x,y,shank", comments="")
    settings = {
        "probe": probe,
        "sampling_rate": shape.rate,
        "seconds": min(round(RECORDED_VALUES / shape.channels / shape.rate), LONGEST_RECORDING),
        "units": max(shape.units // 4, 4),
    }
    command = [str(cli), "synthesize", "demo", "-o", str(folder), "--quiet"]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def measure(folder: Path, shape: Shape) -> dict[str, list[float]]:
    cli = Path(os.environ["RANVIER_CLI"])
    sorting, recording = folder / "sorting", folder / "recording"
    if not sorting.exists():
        write_kilosort(sorting, shape)
        synthesize(cli, recording, shape)
    with tempfile.TemporaryDirectory(dir=folder) as home:
        # Links, so that the journal of this run's edits is not there for the next.
        copy = Path(home) / "sorting"
        copy.mkdir()
        for file in sorting.iterdir():
            (copy / file.name).hardlink_to(file)
        driver = cli.parents[1] / "tests" / "bench-desktop"
        screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x720x24"]
        command = [*screen, str(driver), str(copy), str(recording), home]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    results: dict[str, list[float]] = json.loads(output)
    return results


def report(results: dict[str, list[float]]) -> None:
    print(f"{'':44}{'median':>8}{'worst':>8}{'target':>8}")
    for key, title, target in TIMES:
        values = results[key]
        print(f"{title + ', ms':44}{statistics.median(values):8.0f}{max(values):8.0f}{target:8}")
    for key, values in results.items():
        if key.startswith("pan"):
            print(f"{key.capitalize() + ', frames/s':44}{values[0]:8.0f}{'':8}{30:8}")
    if not results["still sorting"]:
        print("The sort ended before the pan did.")
    for key, values in results.items():
        if key.startswith("stall"):
            title = f"Longest stall: {key.removeprefix('stall ')}, ms"
            print(f"{title:44}{statistics.median(values):8.0f}{max(values):8.0f}{50:8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the inputs")
    parser.add_argument("inputs", nargs="*", default=INPUTS, help="any of " + ", ".join(INPUTS))
    options = parser.parse_args()
    for name in options.inputs:
        print(f"{name}: {INPUTS[name]}")
        with tempfile.TemporaryDirectory() as scratch:
            report(measure((options.keep or Path(scratch)) / name, INPUTS[name]))


if __name__ == "__main__":
    main()
