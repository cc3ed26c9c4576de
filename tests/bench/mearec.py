"""The sorter's accuracy on MEArec's generator, a check that nothing is tuned on.

./dev bench mearec [--data FOLDER] [--seed N] [--beside PROGRAM]

Each recording has 20 cells on 32 sites for a minute. In two the cells' spikes shrink and widen
in bursts; in the third the tissue drifts. `--beside` scores another ranvier-cli as well.

MEArec's cell models need a NEURON before 9, so it lives apart from the other peers:

    pip install --target DIR --no-deps MEArec MEAutility elephant LFPy lfpykit "neuron<9"
    PYTHONPATH=DIR PATH=DIR/bin:$PATH ./dev bench mearec
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import MEArec
import numpy as np
import yaml
from MEArec import simulate_cells
from sort import realistic

UV_PER_BIT = 0.195
SECONDS = 60
MODELS = ("TTPC1", "STPC", "UTPC", "LBC", "MC", "NBC")
# Brief runs of point contacts keep NEURON's share to minutes. The tissue moves along the probe.
TEMPLATES = {
    "probe": "Neuronexus-32",
    "n": 12,
    "seed": 0,
    "sim_time": 0.25,
    "target_spikes": [1, 50],
    "ncontacts": 1,
    "min_amp": 50,
    "drifting": True,
    "drift_steps": 16,
    "min_drift": 29,
    "drift_xlim": [0, 0],
    "drift_ylim": [0, 0],
    "drift_zlim": [30, 30],
}
# Scaled site by site, a widened spike is divided by each site's trough, which may be zero.
BURSTING = {"bursting": True, "shape_mod": True, "modulation": "template"}
CASES = {
    # MEArec 1.11 gives every 10 s the sizes of the first 10 s, whatever the intervals are by then.
    "bursting": BURSTING,
    "bursting-in-step": BURSTING | {"chunk_duration": SECONDS},
    "drifting": {"drifting": True, "slow_drift_velocity": 30},
}


def defaults(name: str) -> dict[str, Any]:
    path = Path(MEArec.__file__).parent / "default_params" / f"{name}_params.yaml"
    return dict(yaml.safe_load(path.read_text()))


def load_cell(*arguments: Any, load: Any = simulate_cells.return_bbp_cell, **options: Any) -> Any:
    """Load a cell that moves its segments alone. Moving NEURON's copy too is far slower."""
    cell = load(*arguments, **options)
    cell.pt3d = False
    return cell


def make_templates(data: Path) -> Path:
    """Return the file of the cells' fields, simulating them unless it is there."""
    path, models = data / "mearec-templates.h5", data / "mearec-models"
    if path.exists():
        return path
    for name in MODELS:
        (model,) = Path(MEArec.__file__).parent.glob(f"cell_models/bbp/L5_{name}_*")
        shutil.copytree(model, models / model.name, dirs_exist_ok=True)
    # MEArec leaves files where it runs.
    with contextlib.chdir(data), mock.patch.object(simulate_cells, "return_bbp_cell", load_cell):
        settings = defaults("templates") | TEMPLATES
        made = MEArec.gen_templates(models, settings, data / "mearec-cells", parallel=False)
    MEArec.save_template_generator(made, path)
    return path


def prepare(case: str, seed: int, data: Path) -> Path:
    """Return the folder of a case, making it unless it is there."""
    folder = data / f"mearec-{case}-{seed}"
    if (folder / "truth.npz").exists():
        return folder
    settings = defaults("recordings")
    settings["seeds"] = dict.fromkeys(settings["seeds"], seed)
    settings["spiketrains"] |= {"n_exc": 15, "n_inh": 5, "duration": SECONDS}
    settings["templates"] |= {"min_dist": 15}
    settings["recordings"] |= {"noise_mode": "distance-correlated", "filter": False} | CASES[case]
    made = MEArec.gen_recordings(settings, make_templates(data), tmp_folder=data, verbose=False)

    if not np.abs(made.recordings).max() < 2**15 * UV_PER_BIT:
        sys.exit(f"MEArec's {case} recording does not fit in 16 bits")
    folder.mkdir(exist_ok=True)
    rate, sites = made.info["recordings"]["fs"], made.channel_positions[:, 1:]
    np.rint(made.recordings / UV_PER_BIT).astype("<i2").tofile(folder / "recording.bin")
    layout = {"sampling_rate": rate, "channels": len(sites), "uv_per_bit": UV_PER_BIT}
    (folder / "recording.json").write_text(json.dumps(layout))
    rows = "".join(f"{channel},{x},{y}\n" for channel, (x, y) in enumerate(sites))
    (folder / "probe.csv").write_text("channel,x,y\n" + rows)
    trains = [train.rescale("s").magnitude for train in made.spiketrains]
    np.savez(
        folder / "truth.npz",
        spike_samples=np.rint(np.concatenate(trains) * rate).astype(np.int64),
        spike_units=np.repeat(np.arange(len(trains)), [len(train) for train in trains]),
        unit_peak_uv=[np.abs(template).max() for template in made.templates],
    )
    return folder


def main() -> None:

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="keeps the recordings between runs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--beside", action="append", default=[], metavar="PROGRAM")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, result = (args.data or Path(scratch)).resolve(), Path(scratch, "sorted")
        for case in CASES:
            with contextlib.redirect_stdout(sys.stderr):
                folder = prepare(case, args.seed, data)
            for program in [os.environ["RANVIER_CLI"], *args.beside]:
                command = [program, "sort", folder, "-o", result, "--force", "--quiet"]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                print(case, program, json.dumps(realistic.score(folder, result)), flush=True)
                shutil.rmtree(result)


if __name__ == "__main__":
    main()
