"""The commands that work on a sorting, beside their peers, on a tiny input and two large ones.

./dev bench width [TASK...] [--inputs NAME...] [--seed N] [--interfaces]

Times are processor seconds on one thread. Each side is timed as a whole process, and for its work
alone: a second run in one process, with starting, imports and compiling done.
"""

from __future__ import annotations

import argparse
import os
import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from folders import Shape, cost_of, ranvier, work_of, write_kilosort

INPUTS = {
    "tetrode": Shape(4, 7, 90, 4000, 20000),
    "shanks": Shape(384, 500, 900, 3_000_000, 40000, shanks=4),
    "array": Shape(4096, 2000, 300, 3_000_000, 20000, columns=64),
}
PAGE = ["--width", 89, "--height", 70, "--dpi", 450]
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "NUMBA")}


class Folder:
    """A Kilosort folder as the peers see it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rate = runpy.run_path(str(path / "params.py"))["sample_rate"]

    def __getitem__(self, name: str) -> Any:
        return np.load(self.path / f"{name}.npy", mmap_mode="r" if "features" in name else None)

    def sorting(self) -> Any:
        from spikeinterface.core import NumpySorting

        times, units = [self["spike_times"]], [self["spike_clusters"]]
        return NumpySorting.from_samples_and_labels(times, units, self.rate)

    def members(self) -> list[Any]:
        units = self["spike_clusters"]
        return np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])

    def draw(self, paint: Callable[[Any], object]) -> None:
        from matplotlib.figure import Figure

        figure = Figure((89 / 25.4, 70 / 25.4), 450)
        paint(figure)
        figure.savefig(self.path.parent / "peer.png")


def phylib_open(folder: Folder) -> None:
    from phylib.io.array import _spikes_per_cluster
    from phylib.io.model import load_model

    _spikes_per_cluster(load_model(folder.path / "params.py").spike_clusters)


def spikeinterface_metrics(folder: Folder) -> None:
    """Presence, violations, cutoff and isolation: about half of Ranvier's columns."""
    import spikeinterface.core as si
    from spikeinterface.metrics.quality import misc_metrics, pca_metrics

    samples = int(folder["spike_times"][-1]) + 1
    about = {"num_samples": [samples], "sampling_frequency": folder.rate}
    recording = si.generate_recording(4, folder.rate, [samples / folder.rate])
    analyzer = si.SortingAnalyzer(
        folder.sorting(), recording, rec_attributes=about, format="memory"
    )
    misc_metrics.compute_presence_ratios(analyzer)
    misc_metrics.compute_isi_violations(analyzer)
    members, amplitudes = folder.members(), folder["amplitudes"]
    features, sites = folder["pc_features"], folder["pc_feature_ind"]
    clouds = [
        features[own[:: len(own) // 500 + 1]].reshape(-1, features[0].size) for own in members
    ]
    for unit, own in enumerate(members):
        misc_metrics.amplitude_cutoff(amplitudes[own])
        near = np.flatnonzero(np.isin(sites[:, 0], sites[unit]))
        labels = np.repeat(near, [len(clouds[other]) for other in near])
        pca_metrics.mahalanobis_metrics(np.concatenate([clouds[i] for i in near]), labels, unit)


def spikeinterface_merge(folder: Folder) -> None:
    """Without the new unit's metrics, or suggestions of more merges."""
    from spikeinterface.curation import MergeUnitsSorting

    merged = MergeUnitsSorting(folder.sorting(), [[1, 2]], delta_time_ms=None).to_spike_vector()
    np.save(folder.path.parent / "peer.npy", merged["unit_index"])


def spikeinterface_compare(folder: Folder) -> None:
    from spikeinterface.comparison import compare_sorter_to_ground_truth

    compare_sorter_to_ground_truth(folder.sorting(), folder.sorting()).get_performance()


def spikeinterface_correlograms(folder: Folder) -> None:
    """Only the counts that connections are inferred from."""
    from spikeinterface.postprocessing import compute_correlograms

    compute_correlograms(folder.sorting(), window_ms=26.0, bin_ms=0.5, method="numba")


def matplotlib_raster(folder: Folder) -> None:
    times, units = folder["spike_times"] / folder.rate, folder["spike_clusters"]
    folder.draw(lambda figure: figure.add_subplot().plot(times, units, ",k"))


def matplotlib_amplitudes(folder: Folder) -> None:
    times, units, sizes = folder["spike_times"], folder["spike_clusters"], folder["amplitudes"]
    lines = [(times[units == unit] / folder.rate, sizes[units == unit], ".") for unit in (1, 2)]
    folder.draw(lambda figure: figure.add_subplot().plot(*lines[0], *lines[1], markersize=1))


def matplotlib_correlograms(folder: Folder) -> None:
    from phylib.stats import correlograms

    units = folder["spike_clusters"]
    chosen = np.isin(units, (1, 2))
    times = folder["spike_times"][chosen] / folder.rate
    counts = correlograms(times, units[chosen], [1, 2], folder.rate, 0.001, 0.05).reshape(4, -1)
    folder.draw(
        lambda f: [f.add_subplot(2, 2, n + 1).stairs(counts[n], fill=True) for n in range(4)]
    )


class Task(NamedTuple):
    arguments: list[object]  # after the command comes the folder; {out} is a scratch folder
    peer: Callable[[Folder], None]


def figure(view: str, *more: str) -> list[object]:
    return ["figure", "--view", view, *more, *PAGE, "-o", "{out}/ours.png"]


TASKS = {
    "open": Task(["info"], phylib_open),
    "metrics": Task(["export", "--table=units", "-o", "{out}/units.csv"], spikeinterface_metrics),
    "compare": Task(["compare", "{out}/kilosort"], spikeinterface_compare),
    "connectivity": Task(["connectivity"], spikeinterface_correlograms),
    "raster": Task(figure("raster"), matplotlib_raster),
    "amplitudes": Task(figure("amplitudes", "--units=1,2"), matplotlib_amplitudes),
    "correlograms": Task(figure("correlograms", "--units=1,2"), matplotlib_correlograms),
    "merge": Task(["curate", "--steps", "merge {pair}"], spikeinterface_merge),
}


def run_peer(task: str, path: Path) -> None:
    """Prints the seconds of the second run."""
    TASKS[task].peer(Folder(path))
    start = time.process_time()
    TASKS[task].peer(Folder(path))
    print(time.process_time() - start)


def spell(task: str, folder: Path, run: int) -> list[object]:
    """A unit can be merged only once, so each run has its own pair."""
    fields = {"out": folder.parent, "pair": f"{2 * run + 1} {2 * run + 2}"}
    command, *rest = (str(word).format(**fields) for word in TASKS[task].arguments)
    return [command, folder, *rest]


def measure(task: str, folder: Path) -> list[tuple[float, float]]:
    """Ranvier's seconds and the peer's: as whole processes, then for the work alone."""
    before = set(folder.iterdir())
    peer = cost_of(sys.executable, __file__, task, "--peer", folder, **ONE_THREAD)
    for added in set(folder.iterdir()) - before:  # phylib writes into the folder as it opens it
        added.unlink()
    work = float(peer.output.split()[-1])
    if task == "merge":  # the first save measures every unit, and is timed under "metrics"
        ranvier("curate", folder, "--steps", "label good 0")
    whole = ranvier(*spell(task, folder, 0)).seconds
    again = work_of(spell(task, folder, 1), spell(task, folder, 2)).seconds
    return [(whole, peer.seconds - work), (again, work)]


def compare_interfaces(scratch: Path, seed: int) -> None:
    """The same sort through each interface. Python's includes importing SpikeInterface."""
    root, plugins = Path(__file__).parents[2], scratch / "plugins"
    uninstalled = Path(os.environ["RANVIER_CLI"]).parents[1] / "meson-uninstalled"
    cost_of("meson", "setup", plugins, root / "examples/plugin", PKG_CONFIG_PATH=str(uninstalled))
    cost_of("ninja", "-C", plugins)
    print(f"{'sort of':23}{'command':>8}{'plugin':>8}{'batch':>8}{'Python':>8}")
    for channels, rate in ((4, 20000), (128, 40000)):
        made, out = scratch / "made", scratch / f"{channels}"
        size = [f"--set=channels={channels}", f"--set=sampling_rate={rate}", f"--seed={seed}"]
        ranvier("synthesize", "demo", *size, "-o", made)
        script = f"import ranvier; ranvier.sort({str(made)!r}, threads=1)"
        costs = [
            ranvier("sort", made, "-o", f"{out}-plain"),
            ranvier("sort", made, "-o", f"{out}-plugin", RANVIER_PLUGIN_PATH=str(plugins)),
            ranvier("batch", made, "-o", f"{out}-batch"),
            cost_of(sys.executable, "-c", script, PYTHONPATH=str(root / "python"), **ONE_THREAD),
        ]
        print(f"{f'{channels} channels at {rate}':23}", *(f"{cost.seconds:7.2f}" for cost in costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS, help="any of " + ", ".join(TASKS))
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    parser.add_argument("--interfaces", action="store_true", help=compare_interfaces.__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        run_peer(options.tasks[0], options.peer)
        return
    if options.interfaces:
        with tempfile.TemporaryDirectory() as scratch:
            compare_interfaces(Path(scratch), options.seed)
        return
    print(f"{'task':14}{'input':9}", *(f"{n:>8}{'peer':>9}{'ratio':>7}" for n in ("whole", "work")))
    for name in options.inputs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "kilosort"
            write_kilosort(folder, INPUTS[name], options.seed)
            for task in filter(options.tasks.__contains__, TASKS):  # merging changes the folder
                cells = (f"{a:8.4f}{b:9.4f}{b / a:7.1f}" for a, b in measure(task, folder))
                print(f"{task:14}{name:9}", *cells, flush=True)


if __name__ == "__main__":
    main()
