"""How time and memory grow when a job is made ten times larger.

./dev bench growth [sortings|recordings|networks]... [--only COMMAND...] [--seed N]

Times are processor seconds on one thread, without starting up, and should grow 11 times at most.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from folders import Cost, Shape, ranvier, work_of, write_kilosort

MODELS = Path(__file__).parents[2] / "resources" / "models"
VIEWS = (
    "waveforms,clusters,features,amplitudes,correlograms,intervals,firing,raster,similarity,drift"
)

Commands = dict[str, list[object]]
# The first of each part is the base, and the others name what is ten times larger.
Sizes = Iterator[tuple[str, Commands]]


def sortings(scratch: Path, seed: int) -> Sizes:
    folder = scratch / "kilosort"
    shapes = {
        "": Shape(384, 200, 300, 300_000),
        "duration": Shape(384, 200, 3000, 3_000_000),
        "channels": Shape(3840, 2000, 300, 3_000_000),
        "units": Shape(384, 2000, 300, 300_000),
    }
    for grown, shape in shapes.items():
        shutil.rmtree(folder, ignore_errors=True)
        write_kilosort(folder, shape, seed)
        commands: Commands = {
            "open": ["info", folder],
            "metrics": ["export", folder, "--table=units", "-o", scratch / "units.csv"],
            "figure": ["figure", folder, "--view", VIEWS, "-o", scratch / "views.png"],
            "compare": ["compare", folder, folder],
            "connectivity": ["connectivity", folder],
            "curate": ["curate", folder, "--steps", "merge 1 2; split 3; undo"],
        }
        yield grown, commands


def recordings(scratch: Path, seed: int) -> Sizes:
    recording, sorting = scratch / "recording", scratch / "sorted"
    base = {"channels": 24, "units": 15, "seconds": 12, "sampling_rate": 20000}
    changes = {"": {}, "duration": {"seconds": 120}, "channels": {"channels": 240, "units": 150}}
    for grown, change in changes.items():
        recipe = scratch / "made.recipe"
        settings = {"recipe": 1, "seed": seed} | base | change
        recipe.write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
        commands: Commands = {
            "synthesize": ["synthesize", recipe, "-o", recording],
            "sort": ["sort", recording, "-o", sorting],
            "audit": ["audit", sorting],
            "tune": ["audit", sorting, "--tune"],
        }
        yield grown, commands


def networks(scratch: Path, seed: int) -> Sizes:
    base = {"N": 10000, "K": 80, "seconds": 1}
    changes = {
        "": {},
        "duration": {"seconds": 10},
        "neurons": {"N": 100000},
        "synapses": {"K": 800},
    }
    for grown, change in changes.items():
        size = base | change
        options = [f"--set=N={size['N']}", f"--set=K={size['K']}", f"--seed={seed}"]
        run = ["simulate", MODELS / "cuba.yaml", *options, "-o", scratch / "run.h5"]
        ranvier(*run, "--duration=0.001")  # compiles it
        yield grown, {"simulate": [*run, f"--duration={size['seconds']}"]}


def main() -> None:
    parts = {part.__name__: part for part in (sortings, recordings, networks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help="any of " + ", ".join(parts))
    parser.add_argument("--only", nargs="+", metavar="COMMAND")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"{'command':14}{'ten times the':15}{'seconds':>8}{'growth':>8}{'MB':>8}{'growth':>8}")
    for part in options.parts:
        base: dict[str, Cost] = {}
        with tempfile.TemporaryDirectory() as scratch:
            for grown, commands in parts[part](Path(scratch), options.seed):
                for name in filter((options.only or commands).__contains__, commands):
                    cost = work_of(["info", "demo"], commands[name])
                    first = base.setdefault(name, cost)
                    print(
                        f"{name:14}{grown:15}{cost.seconds:8.3f}{cost.seconds / first.seconds:8.1f}"
                        f"{cost.megabytes:8.0f}{cost.megabytes / first.megabytes:8.1f}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
