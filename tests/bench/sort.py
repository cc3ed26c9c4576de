"""The sorter's accuracy, speed and memory, beside the kept results of its peers.

./dev bench sort [CASE...] [--seeds N...] [--data FOLDER] [--peer NAME] [--steps]

A case is one of the yardstick's, `hybrid` (known spikes added to the real locust tetrode) or
`locust` (that tetrode alone, timed). A hybrid's real units count as false ones.
`--peer` runs a peer too, and keeps its result. `--steps` times each step of matching against
the limits of one core.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[3] / "shared"
KEPT = Path(__file__).with_name("sort-peers.json")
LOCUST = SHARED / "data/flat/locust/locust_trial_01.raw"
CASES = ["locust", "hybrid", "tetrode", "np64", "np64-drift", "np384"]
HYBRID = """recipe: 1
seed: {seed}
background: locust
units: 4
smallest_peak: 250
largest_peak: 800
slowest_rate: 2
fastest_rate: 10
"""
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print("", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
COLUMNS = {
    "wall_s": "seconds",
    "peak_rss_mb": "MB",
    "mean_accuracy": "accuracy",
    "well_detected": "well",
    "true_units": "of",
    "false_positive_units": "false",
    "redundant": "redundant",
    "overmerged": "merged",
    "collision_recall": "colliding",
    "lone_recall": "lone",
}

sys.dont_write_bytecode = True
sys.path.insert(0, str(SHARED / "peers"))
yardstick = importlib.import_module("sorting")


def run(*arguments: object) -> dict[str, Any]:
    """Run the program, and add the time and memory of its whole process to its report."""
    command = [os.environ["RANVIER_CLI"], *map(str, arguments), "--force", "--quiet", "--json"]
    output = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command], text=True)
    report, wall, kilobytes = output.rsplit(maxsplit=2)
    measured = {"wall_s": round(float(wall), 2), "peak_rss_mb": int(kilobytes) // 1024}
    return dict(json.loads(report)) | measured


def prepare(case: str, seed: int, data: Path) -> Path:
    """Return the folder of a case, making it unless it is there."""
    folder = data / (case if case == "locust" else f"{case}-{seed}")
    if (folder / "recording.json").exists():
        return folder
    if case == "locust":
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "recording.bin").symlink_to(LOCUST)
        layout = {"sampling_rate": 15000, "channels": 4, "dtype": "int16"}
        (folder / "recording.json").write_text(json.dumps(layout))
    elif case == "hybrid":
        recipe = prepare("locust", seed, data).with_name("hybrid.recipe")
        recipe.write_text(HYBRID.format(seed=seed))
        run("synthesize", recipe, "-o", folder)
    else:
        yardstick.make(yardstick.CASES[case], folder, seed, yardstick.CASES[case].seconds)
    return folder


def score(folder: Path, result: Path) -> dict[str, Any]:
    with contextlib.redirect_stdout(sys.stderr):
        return dict(yardstick.score(folder, result)) if (folder / "truth.npz").exists() else {}


def run_peer(name: str, case: str, folder: Path, result: Path) -> dict[str, Any]:
    moves = case.endswith("drift") and name not in ("kilosort4", "mountainsort5")
    params = {"apply_motion_correction": True} if moves else {}
    with contextlib.redirect_stdout(sys.stderr):
        return dict(yardstick.peer(name, folder, result, 2, params)) | score(folder, result)


def time_steps(folder: Path) -> None:
    build = Path(os.environ["RANVIER_CLI"]).parents[1]
    plugins = {"RANVIER_PLUGIN_PATH": str(build / "plugins")}
    subprocess.run(["ninja", "--quiet", "-C", build, "tests/sorter/bench-steps"], check=True)
    subprocess.run(
        [build / "tests/sorter/bench-steps", folder], check=True, env=os.environ | plugins
    )


def show(name: str, cells: list[object]) -> None:
    print(f"{name:22}" + "".join(f"{'' if cell is None else cell!s:>10}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--data", type=Path, help="keeps the recordings between runs")
    parser.add_argument("--peer", choices=yardstick.PEERS)
    parser.add_argument("--steps", action="store_true")
    args = parser.parse_args()
    kept = json.loads(KEPT.read_text())
    for case, seed in ((case, seed) for case in args.cases for seed in args.seeds):
        with tempfile.TemporaryDirectory() as scratch:
            folder = prepare(case, seed, args.data or Path(scratch))
            result = Path(scratch, "sorted")
            ours = run("sort", folder, "-o", result, "--threads", 2, "--device", "cpu")
            ours |= score(folder, result)
            if args.steps:
                time_steps(folder)
            if args.peer:
                theirs = run_peer(args.peer, case, folder, Path(scratch, "peer"))
                kept.setdefault(folder.name, {})[args.peer] = theirs
                KEPT.write_text(json.dumps(kept, indent=1) + "\n")
        show(folder.name, list(COLUMNS.values()))
        for name, row in {"ranvier": ours, **kept.get(folder.name, {})}.items():
            show(f"  {name}", [row.get(column) for column in COLUMNS])
        stages = ", ".join(f"{name} {time:.2f}" for name, time in ours["stage_seconds"].items())
        print(f"  {ours['units']} units; seconds by stage: {stages}\n", flush=True)


if __name__ == "__main__":
    main()
