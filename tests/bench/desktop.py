"""The window under Xvfb with software OpenGL, measured against its targets.

./dev bench desktop [--keep FOLDER]

The sorting is an hour of 384 channels, with 10 million spikes in 800 units. Its recording is a
sparse file of zeros, so reading it costs what reading cached data would. The preview and the sort
are timed on a synthesized 384-channel recording.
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

CHANNELS, UNITS, SPIKES, SECONDS, RATE = 384, 800, 10_000_000, 3600, 30_000
SAMPLES, NEAR, COMPONENTS = 61, 6, 3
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


def write_sorting(folder: Path) -> None:
    """A Phy folder with log-normal firing rates and a waveform that fades with distance."""
    folder.mkdir()
    random = np.random.default_rng(1)
    site = np.arange(CHANNELS)
    positions = np.stack([32.0 * (site % 2), 20.0 * (site // 2)], axis=1)
    centres = random.uniform([0, 0], positions.max(axis=0), (UNITS, 2))
    distances = np.linalg.norm(centres[:, None] - positions[None], axis=2)
    lag = np.arange(SAMPLES) - 20.0
    widths = random.uniform(2, 4, (UNITS, 1))
    shapes = 0.3 * np.exp(-(((lag - 10) / (3 * widths)) ** 2)) - np.exp(-((lag / widths) ** 2))
    shares = random.lognormal(0, 0.8, UNITS)
    owners = random.choice(UNITS, SPIKES, p=shares / shares.sum()).astype(np.int32)
    features = random.standard_normal((SPIKES, COMPONENTS, NEAR), dtype=np.float32)
    features += random.normal(0, 4, (UNITS, COMPONENTS, NEAR)).astype(np.float32)[owners]
    scatter = 1 + 0.1 * random.standard_normal(SPIKES)
    arrays = {
        "spike_times": np.sort(random.integers(SAMPLES, SECONDS * RATE - SAMPLES, SPIKES)),
        "spike_templates": owners,
        "spike_clusters": owners,
        "amplitudes": (random.uniform(50, 250, UNITS)[owners] * scatter).astype(np.float32),
        "templates": (shapes[:, :, None] * np.exp(-distances / 25)[:, None]).astype(np.float32),
        "pc_features": features,
        "pc_feature_ind": np.argsort(distances, axis=1)[:, :NEAR].astype(np.uint32),
        "channel_map": site.astype(np.int32),
        "channel_positions": positions,
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    with (folder / "data.bin").open("wb") as data:
        data.truncate(2 * CHANNELS * SECONDS * RATE)
    (folder / "params.py").write_text(
        f"dat_path = 'data.bin'\nn_channels_dat = {CHANNELS}\ndtype = 'int16'\n"
        f"offset = 0\nsample_rate = {RATE}.0\nhp_filtered = False\n"
    )


def measure(folder: Path) -> dict[str, list[float]]:
    cli = Path(os.environ["RANVIER_CLI"])
    sorting, recording = folder / "sorting", folder / "recording"
    if not sorting.exists():
        write_sorting(sorting)
        settings = ["--set", f"channels={CHANNELS}", "--set", "seconds=20", "--set", "units=200"]
        synthesize = [str(cli), "synthesize", "demo", "-o", str(recording), "--quiet", *settings]
        subprocess.run(synthesize, check=True, stdout=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory(dir=folder) as home:
        # Links, so that the journal of this run's edits is not there for the next.
        copy = Path(home) / "sorting"
        copy.mkdir()
        for file in sorting.iterdir():
            (copy / file.name).hardlink_to(file)
        driver = cli.parents[1] / "ui" / "bench-desktop"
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
    kept = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        folder.mkdir(exist_ok=True)
        report(measure(folder))


if __name__ == "__main__":
    main()
