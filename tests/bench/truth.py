"""Synthesis, comparison, audit, tuning and connectivity, measured against their targets.

./dev bench truth [synthesize|connectivity|loop|labels|audit|tune]... [--cases FOLDER...]
"""

from __future__ import annotations

import argparse
import importlib
import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "python"))
ranvier = importlib.import_module("ranvier")

# Noisy integrate-and-fire cells with sparse synapses of widely spread strength.
LOOP_MODEL = """
ranvier: 1
dt: 0.2*ms
seed: {seed}
populations:
  cells:
    size: 24
    equations: |
      dv/dt = (drive - v + g)/(15*ms) + 3*mV*sqrt(2/(15*ms))*xi : volt (unless refractory)
      dg/dt = -g/(1*ms) : volt
      drive : volt
    method: euler
    threshold: v > 15*mV
    reset: v = 5*mV
    refractory: 2*ms
    initial: {{drive: 7.5*mV + 3*mV*rand()}}
projections:
  excitatory:
    from: cells[:19]
    to: cells
    connect: {{probability: 0.12}}
    weight: {{uniform: [2*mV, 25*mV]}}
    delay: {{uniform: [1*ms, 2*ms]}}
    on_pre: g += w
  inhibitory:
    from: cells[19:]
    to: cells
    connect: {{probability: 0.2}}
    delay: 1*ms
    on_pre: g += -20*mV
record:
  spikes: [cells]
"""


def clock() -> float:
    """Processor seconds, with those of finished children. Waiting for the disk is left out."""
    return sum(os.times()[:4])


def timed(*arguments: str | Path) -> tuple[dict[str, Any], float]:
    start = clock()
    report = ranvier.run(*arguments)
    return report, clock() - start


def write_recipe(folder: Path, name: str, **settings: object) -> Path:
    path = folder / f"{name}.recipe"
    path.write_text("".join(f"{k}: {v}\n" for k, v in {"recipe": 1, **settings}.items()))
    return path


def synthesize(folder: Path, _: argparse.Namespace) -> None:
    """Both write the same size of recording to a file, on two cores."""
    import spikeinterface.core as si
    from spikeinterface.generation import generate_drifting_recording

    drift = {"drift_mode": "zigzag", "t_start_drift": 0, "period_s": 10}
    still = {"motion_list": [drift]}
    for channels, units, seconds in ((64, 50, 30), (384, 250, 5)):
        size = {"channels": channels, "units": units, "seconds": seconds}
        recipe = write_recipe(folder, "speed", **size)
        ours = timed("synthesize", recipe, "-o", folder / "ours", "--force", "--threads", "2")[1]
        print(f"{channels} channels, {units} units, {seconds} s: Ranvier {ours:.2f} s")
        layout = {"num_columns": 2, "num_contact_per_column": channels // 2}
        for name in ("generate_ground_truth_recording", "generate_drifting_recording"):
            start = clock()
            if name == "generate_drifting_recording":
                recording = generate_drifting_recording(
                    units,
                    seconds,
                    generate_probe_kwargs=layout,
                    generate_displacement_vector_kwargs=still,
                    seed=0,
                )[0]
            else:
                recording = si.generate_ground_truth_recording(
                    [seconds], 30000.0, channels, units, seed=0
                )[0]
            path = folder / "theirs.bin"
            si.write_binary_recording(recording, [path], "int16", n_jobs=2, progress_bar=False)
            theirs = clock() - start
            print(f"  SpikeInterface's {name}: {theirs:.2f} s ({theirs / ours:.1f}x)")


def connectivity(folder: Path, _: argparse.Namespace) -> None:
    """Independent units, so every edge is false."""
    rng = np.random.default_rng(0)
    units, spikes = 800, 10_000_000
    shares = np.geomspace(1, 30, units)
    np.save(folder / "spike_times.npy", np.sort(rng.integers(3600 * 30000, size=spikes)))
    np.save(folder / "spike_clusters.npy", rng.choice(units, spikes, p=shares / shares.sum()))
    report, seconds = timed("connectivity", folder, "--rate", "30000", "--threads", "2")
    print(f"{units} units, {spikes} spikes in an hour: {seconds:.1f} s (target 10),", end=" ")
    print(f"{len(report['edges'])} false edges among {units * (units - 1)} pairs (target 0.2%)")


def loop(folder: Path, options: argparse.Namespace) -> None:
    for seed in options.seeds:
        model, simulation = folder / "loop.yaml", folder / "loop.h5"
        model.write_text(LOOP_MODEL.format(seed=seed))
        ranvier.run("simulate", model, "-o", simulation, "--duration", "1800", "--force")
        recipe = write_recipe(folder, "loop", simulation=simulation, units=24, seed=seed)
        ranvier.run("sort", recipe, "-o", folder / "sorted", "--force")
        accuracy = ranvier.run("compare", folder / "sorted")["mean_accuracy"]
        report = ranvier.run("connectivity", folder / "sorted")
        truth = report["truth"]
        print(
            f"seed {seed}: sorted with accuracy {accuracy:.2f}; "
            f"{truth['real_edges']} of {len(report['edges'])} edges are real (target 0.9); "
            f"{truth['strong_synapses_found']} of {truth['strong_synapses']} synapses "
            "of 2% or more were found (target 0.7)"
        )


def list_cases(folder: Path, options: argparse.Namespace) -> list[Path]:
    shape = {"channels": 64, "units": 50, "smallest_peak": 20, "largest_peak": 200}
    cases: list[Path] = options.cases
    return cases or [write_recipe(folder, str(seed), seed=seed, **shape) for seed in options.seeds]


def true_accuracies(sorting: Path, case: Path) -> dict[int, float]:
    """Each sorted unit's best agreement with any true unit."""
    units = ranvier.run("compare", sorting, case)["sorted_units"]
    return {unit["id"]: unit["agreement"] for unit in units}


def read_table(sorting: Path) -> Any:
    path = sorting / "cluster_info.tsv"
    return np.genfromtxt(path, None, delimiter="\t", names=True, ndmin=1, encoding="utf-8")


def merge_neighbours(sorting: Path, ids: list[int]) -> list[int]:
    """Merge the most alike pairs in which each has a fifth of the spikes, and give the new ids."""
    counts = np.bincount(np.load(sorting / "spike_clusters.npy"))
    likeness = np.load(sorting / "similar_templates.npy")
    free, steps = set(ids), []
    for a, b in sorted(itertools.combinations(ids, 2), key=lambda pair: -likeness[pair]):
        if {a, b} <= free and likeness[a, b] > 0.3 and 0.25 < counts[a] / counts[b] < 4:
            free -= {a, b}
            steps.append(f"merge {a} {b}")
    report = ranvier.run("curate", sorting, "--steps", ";".join(steps))
    return [step["units"][0] for step in report["steps"]]


def labels(folder: Path, options: argparse.Namespace) -> None:
    print("case               good, of: accurate  inaccurate  merged on purpose")
    for case in list_cases(folder, options):
        sorting = folder / f"{case.name}-sorted"
        ranvier.run("sort", case, "-o", sorting)
        truth, before = true_accuracies(sorting, case), read_table(sorting)
        accurate = [unit for unit, accuracy in truth.items() if accuracy >= 0.8]
        merged, after = merge_neighbours(sorting, accurate), read_table(sorting)
        kinds = [(accurate, before), (list(truth.keys() - accurate), before), (merged, after)]
        good = [np.isin(ids, table["cluster_id"][table["group"] == "good"]) for ids, table in kinds]
        print(f"{case.name:26}", *(f"{kind.sum():4} of {len(kind):3}" for kind in good))


def rank_correlation(a: Any, b: Any) -> float:
    def ranks(values: Any) -> Any:
        ordered = np.sort(values)
        return np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")

    return float(np.corrcoef(ranks(a), ranks(b))[0, 1]) if np.ptp(a) and np.ptp(b) else np.nan


def audit(folder: Path, options: argparse.Namespace) -> None:
    print("case                units  error  rank: audit    SNR    ISI  cost in sorts")
    for case in list_cases(folder, options):
        sorting = folder / f"{case.name}-sorted"
        sort_seconds = timed("sort", case, "-o", sorting)[1]
        report, seconds = timed("audit", sorting)
        judged = {u["id"]: u["accuracy"] for u in report["units"] if u["accuracy"] is not None}
        table = read_table(sorting)
        table = table[np.isin(table["cluster_id"], list(judged))]
        truth = true_accuracies(sorting, case)
        actual = np.array([truth[unit] for unit in judged])
        estimate = np.array(list(judged.values()))
        rivals = (estimate, table["snr"], -table["isi_violations_ratio"])
        print(
            f"{case.name:18} {len(judged):6} {np.abs(estimate - actual).mean():6.3f}      ",
            *(f"{rank_correlation(actual, rival):6.2f}" for rival in rivals),
            f"{seconds / sort_seconds:14.1f}",
        )


def tune(folder: Path, options: argparse.Namespace) -> None:
    def sort(case: Path, settings: dict[str, float]) -> float:
        words = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
        shutil.rmtree(folder / "sorted", ignore_errors=True)
        ranvier.run("sort", case, "-o", folder / "sorted", *words)
        return float(ranvier.run("compare", folder / "sorted", case)["mean_accuracy"])

    print("case               true accuracy: defaults  bad threshold  tuned")
    for case in list_cases(folder, options):
        defaults, bad = sort(case, {}), sort(case, {"threshold": 20})
        settings = ranvier.run("audit", folder / "sorted", "--tune")["settings"]
        print(f"{case.name:33} {defaults:8.3f} {bad:14.3f} {sort(case, settings):6.3f}  {settings}")


def main() -> None:
    parts = {part.__name__: part for part in (synthesize, connectivity, loop, labels, audit, tune)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of " + ", ".join(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13])
    parser.add_argument("--cases", nargs="+", type=Path, help="recordings with a truth.npz")
    options = parser.parse_args()
    print("Times are processor seconds, summed over the cores.")
    for name in options.parts or parts:
        if name not in parts:
            parser.error(f"there is no part named {name}")
        print(f"== {name}")
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options)


if __name__ == "__main__":
    main()
