"""Sortings of any size as Kilosort leaves them, and the cost of a process, for the benchmarks."""

from __future__ import annotations

import os
import resource
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

FEATURE_SITES, TEMPLATE_SITES, MOST_DENSE_SITES = 10, 32, 400


class Shape(NamedTuple):
    channels: int
    units: int
    seconds: int
    spikes: int
    rate: int = 30000
    columns: int = 2  # of sites, on each shank
    shanks: int = 1


def lay_out(shape: Shape) -> np.ndarray:
    shank, site = np.divmod(np.arange(shape.channels), shape.channels // shape.shanks)
    return np.column_stack(
        [site % shape.columns * 32.0 + 250 * shank, site // shape.columns * 20.0]
    )


def write_kilosort(folder: Path, shape: Shape, seed: int = 0) -> None:
    """Its recording is a sparse file. On large arrays the templates are in phy's sparse form."""
    rng = np.random.default_rng(seed)
    sites, count = lay_out(shape), shape.spikes
    sources = sites[np.sort(rng.integers(shape.channels, size=shape.units))]
    sources += rng.uniform(-16, 16, sources.shape)
    distances = np.linalg.norm(sources[:, None] - sites, axis=2)
    order = np.argsort(distances, axis=1).astype(np.uint32)
    sizes = rng.uniform(5, 30, (shape.units, 1)) * np.exp(-((distances / 50) ** 2))
    t = (np.arange(61) - 20) / rng.uniform(3, 6, (shape.units, 1))
    rates = rng.lognormal(0, 1, shape.units)
    labels = rng.choice(shape.units, count, p=rates / rates.sum()).astype(np.int32)
    nearest = order[:, :FEATURE_SITES]
    features = rng.standard_normal((count, 3, nearest.shape[1]), np.float32)
    features[:, 0] += np.take_along_axis(sizes, nearest, 1).astype(np.float32)[labels]
    features[:, 1, 0] += 8 * (np.arange(count) % 3 == 0)  # so that there is something to split
    arrays = {
        "spike_times": np.sort(rng.integers(0, shape.rate * shape.seconds, count)),
        "spike_templates": labels,
        "spike_clusters": labels,
        "amplitudes": np.abs(features[:, 0, 0]),
        "spike_positions": (sources[labels] + rng.normal(0, 4, (count, 2))).astype(np.float32),
        "channel_map": np.arange(shape.channels, dtype=np.int32),
        "channel_positions": sites,
        "pc_features": features,
        "pc_feature_ind": nearest,
    }
    if shape.channels > MOST_DENSE_SITES:
        arrays["template_ind"] = order[:, :TEMPLATE_SITES].astype(np.int32)
        sizes = np.take_along_axis(sizes, arrays["template_ind"], 1)
    else:
        arrays["whitening_mat"] = np.eye(shape.channels, dtype=np.float32) / 10
        arrays["whitening_mat_inv"] = np.eye(shape.channels, dtype=np.float32) * 10
    arrays["templates"] = np.einsum("ut,uc->utc", (t**2 - 1) * np.exp(-(t**2) / 2), sizes).astype(
        "f4"
    )
    folder.mkdir(parents=True)
    for name, array in arrays.items():
        np.save(folder / name, array)
    with (folder / "recording.bin").open("wb") as file:
        file.truncate(shape.rate * shape.seconds * shape.channels * 2)
    (folder / "params.py").write_text(
        f"dat_path = 'recording.bin'\nn_channels_dat = {shape.channels}\ndtype = 'int16'\n"
        f"offset = 0\nsample_rate = {shape.rate}.\nhp_filtered = False\n"
    )


class Cost(NamedTuple):
    seconds: float  # of the processor
    megabytes: float
    output: str


def cost_of(*command: object, **environment: str) -> Cost:
    """GNU time measures memory, since a child of this process would start with its size."""
    words = ["time", "--format=%M", *map(str, command)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words[2:])}\n{done.stderr}")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout)


def ranvier(*arguments: object, **environment: str) -> Cost:
    """On one thread, so that its processor time is also the time that a user waits."""
    common = ["--json", "--quiet", "--force", "--threads=1"]
    return cost_of(os.environ["RANVIER_CLI"], *arguments, *common, **environment)


def work_of(warm_up: list[object], arguments: list[object]) -> Cost:
    """The second of two commands in one process, as in the window. Memory is the process's."""
    program = Path(os.environ["RANVIER_CLI"]).parents[1] / "tests/bench/warm-command"
    cost = cost_of(program, *warm_up, "then", *arguments)
    return cost._replace(seconds=float(cost.output))
