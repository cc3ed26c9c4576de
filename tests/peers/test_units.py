"""Quality metrics against SpikeInterface, and our folders against phylib and read_phy."""

from __future__ import annotations

import csv
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import spikeinterface.core as si
from phylib.io.model import load_model
from spikeinterface.extractors import read_phy
from spikeinterface.metrics.quality import misc_metrics, pca_metrics
from spikeinterface.postprocessing import localization_tools
from spikeinterface.preprocessing import bandpass_filter

RATE, SECONDS, CHANNELS, UNITS = 30000, 250, 12, 6
POSITIONS = np.column_stack([np.arange(CHANNELS) % 2 * 32.0, np.arange(CHANNELS) // 2 * 20.0])


def run(*arguments: object) -> Any:
    command = [os.environ["RANVIER_CLI"], *map(str, arguments), "--json", "--quiet"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def write_kilosort(folder: Path, units: int = UNITS, matlab: bool = False) -> None:
    """A folder as Kilosort 4 writes it or, with `matlab`, as the earlier versions do."""
    rng = np.random.default_rng(units)
    counts = np.array([9000, 5000, 2500, 700, 400, 60])[:units]
    labels = rng.permutation(np.repeat(np.arange(units), counts))
    times = np.sort(rng.integers(0, RATE * SECONDS, len(labels)))
    times[-1] = RATE * SECONDS - 1
    labels[(labels == 2) & (times < 70 * RATE)] = 1
    sources = np.column_stack([rng.uniform(0, 32, units), rng.uniform(10, 90, units)])
    distances = np.hypot(np.linalg.norm(sources[:, None] - POSITIONS, axis=2), 18)
    t = (np.arange(61) - 20) / 4
    sizes = 3000 / distances * rng.uniform(0.95, 1.05, distances.shape)
    templates = ((t**2 - 1) * np.exp(-(t**2) / 2))[:, None] * sizes[:, None]
    whitening = (np.eye(CHANNELS) + 0.02 * rng.normal(size=(CHANNELS, CHANNELS))) / 10
    whitened = templates @ whitening
    amplitudes = np.abs(rng.normal(3, 2, len(labels))) + 5 + labels
    if matlab:
        norms = np.linalg.norm(whitened, axis=(1, 2))
        means = np.bincount(labels, amplitudes) / np.bincount(labels)
        whitened /= norms[:, None, None]
        amplitudes *= (norms / means)[labels]
    features = rng.normal(size=(len(labels), 3, CHANNELS))
    features[:, 0] += sizes[labels] / 40
    drift = 5 * np.sin(times / RATE / 60)[:, None] + rng.normal(0, 3, (len(labels), 2))
    arrays = {
        "spike_times": times.astype(np.uint64)[:, None] if matlab else times,
        "spike_templates": labels.astype(np.uint32 if matlab else np.int32),
        "amplitudes": amplitudes.astype(np.float64 if matlab else np.float32),
        "spike_positions": (sources[labels] + drift).astype(np.float32),
        "templates": whitened.astype(np.float32),
        "whitening_mat": whitening,
        "whitening_mat_inv": np.linalg.inv(whitening),
        "channel_map": np.arange(CHANNELS, dtype=np.int32),
        "channel_positions": POSITIONS,
        "pc_features": features.astype(np.float32),
        "pc_feature_ind": np.tile(np.arange(CHANNELS, dtype=np.uint32), (units, 1)),
    }
    folder.mkdir()
    for name, array in arrays.items():
        np.save(folder / name, np.asfortranarray(array) if matlab else array)
    table = "cluster_id\tKSLabel\n" + "".join(f"{unit}\tmua\n" for unit in range(units))
    (folder / "cluster_KSLabel.tsv").write_text(table)
    (folder / "cluster_group.tsv").write_text(table)
    (folder / "params.py").write_text(
        f"dat_path = 'gone.bin'\nn_channels_dat = {CHANNELS}\ndtype = 'int16'\noffset = 0\n"
        f"sample_rate = {RATE}.\nhp_filtered = False\n"
    )


class Case:
    """A folder, our metrics for it, and what SpikeInterface needs to compute its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        run("export", folder, "--table", "units", "-o", folder.parent / "units.csv")
        with (folder.parent / "units.csv").open() as file:
            self.rows = list(csv.DictReader(file))
        self.labels = self.load("spike_templates").astype(int)
        self.templates = self.load("templates") @ self.load("whitening_mat_inv")
        times = self.load("spike_times").astype(np.int64)
        self.sorting = si.NumpySorting.from_samples_and_labels([times], [self.labels], RATE)
        self.recording = si.generate_recording(CHANNELS, RATE, [SECONDS])
        self.analyzer = si.create_sorting_analyzer(self.sorting, self.recording, sparse=False)

    def load(self, name: str) -> Any:
        return np.load(self.folder / f"{name}.npy").squeeze()

    def check(self, column: str, expected: Any, rtol: float = 1e-9, atol: float = 0) -> None:
        ours = [float(row[column] or "nan") for row in self.rows]
        theirs = [expected[unit] for unit in range(UNITS)]
        assert np.isfinite(theirs).any()
        np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=column)


@pytest.fixture(scope="module", params=[False, True], ids=["kilosort4", "matlab"])
def case(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Case]:
    folder = tmp_path_factory.mktemp("units") / "kilosort"
    write_kilosort(folder, matlab=request.param)
    yield Case(folder)


def test_spike_train_metrics(case: Case) -> None:
    counts = np.bincount(case.labels)
    case.check("num_spikes", counts)
    case.check("firing_rate", counts / SECONDS)
    case.check("presence_ratio", misc_metrics.compute_presence_ratios(case.analyzer))
    ratios, violations = misc_metrics.compute_isi_violations(case.analyzer)
    case.check("isi_violations_ratio", ratios)
    case.check("isi_violations_count", violations)
    contamination = []
    for unit in range(UNITS):
        train = case.sorting.get_unit_spike_train(unit)
        pairs = np.sum(np.searchsorted(train, train + 30, "right") - np.arange(len(train)) - 1)
        one_unit = misc_metrics._compute_rp_contamination_one_unit
        contamination.append(one_unit(pairs, len(train), RATE * SECONDS, 0, 30))
    case.check("rp_contamination", contamination)


def test_amplitude_cutoff(case: Case) -> None:
    amplitudes = case.load("amplitudes")
    expected = [misc_metrics.amplitude_cutoff(amplitudes[case.labels == u]) for u in range(UNITS)]
    case.check("amplitude_cutoff", expected, 1e-6)


def test_drift(case: Case, monkeypatch: pytest.MonkeyPatch) -> None:
    depths = case.load("spike_positions")[:, 1].astype([("y", "f8")])
    by_unit = {unit: depths[case.labels == unit] for unit in range(UNITS)}

    class Locations:
        def get_data(self, concatenated: bool, **_: object) -> Any:
            return by_unit if concatenated else [by_unit]

    monkeypatch.setattr(case.analyzer, "has_extension", lambda name: True)
    monkeypatch.setattr(case.analyzer, "get_extension", lambda name: Locations())
    for column, expected in misc_metrics.compute_drift_metrics(case.analyzer)._asdict().items():
        case.check(column, expected, atol=1e-4)


def test_isolation(case: Case) -> None:
    members = [np.flatnonzero(case.labels == unit) for unit in range(UNITS)]
    sample = np.concatenate([m[np.arange(n := min(len(m), 500)) * len(m) // n] for m in members])
    features = case.load("pc_features")[sample].reshape(len(sample), -1).astype(float)
    expected = np.array(
        [pca_metrics.mahalanobis_metrics(features, case.labels[sample], u) for u in range(UNITS)]
    )
    case.check("isolation_distance", expected[:, 0], 1e-4)
    case.check("l_ratio", expected[:, 1], 1e-4)


def test_waveform_metrics(case: Case) -> None:
    case.check("channel", np.abs(case.templates).max(axis=1).argmax(axis=1))
    centres, sources = [], []
    for template in case.templates:
        main = np.abs(template).max(axis=0).argmax()
        near = np.linalg.norm(POSITIONS - POSITIONS[main], axis=1) <= 75
        swings, sites = np.ptp(template, axis=0)[near], POSITIONS[near]
        centres.append(localization_tools.make_initial_guess_and_bounds(swings, sites, 1000)[0])
        solve = localization_tools.solve_monopolar_triangulation
        sources.append(solve(swings, sites, 1000, "least_square"))
    for axis, column in enumerate(["x", "depth"]):
        case.check(column, np.array(centres)[:, axis], atol=1e-3)
    for axis, column in enumerate(["monopole_x", "monopole_y", "monopole_z"]):
        case.check(column, np.array(sources)[:, axis], atol=0.01)
    peaks = np.abs(case.templates).max(axis=(1, 2))
    if np.allclose(np.linalg.norm(case.load("templates"), axis=(1, 2)), 1):
        peaks *= np.bincount(case.labels, case.load("amplitudes")) / np.bincount(case.labels)
    case.check("amplitude", peaks, 1e-4)


@pytest.mark.parametrize("matlab", [False, True])
def test_curated_kilosort_folder_loads(tmp_path: Path, matlab: bool) -> None:
    folder = tmp_path / "kilosort"
    write_kilosort(folder, matlab=matlab)
    before = np.load(folder / "spike_templates.npy").squeeze()
    run("curate", folder, "--steps", "merge 1 2; label good 6; tag area 'CA1, \"deep\"' 0")
    with closing(load_model(folder / "params.py")) as model:
        assert np.array_equal(model.spike_clusters, np.where(np.isin(before, [1, 2]), 6, before))
        assert np.array_equal(model.spike_templates, before)
        assert model.metadata["group"][6] == "good"
        assert model.metadata["area"] == {0: 'CA1, "deep"'}
        assert model.metadata["KSLabel"][3] == "mua"
    sorting = read_phy(folder)
    assert list(sorting.unit_ids) == [0, 3, 4, 5, 6]
    assert sorting.get_unit_property(6, "quality") == "good"


@pytest.mark.parametrize("units", [1, UNITS])
def test_written_folder_loads(tmp_path: Path, units: int) -> None:
    theirs, ours = tmp_path / "kilosort", tmp_path / "ours"
    write_kilosort(theirs, units)
    run("export", theirs, "--format", "phy", "-o", ours)
    expected = np.load(theirs / "templates.npy") @ np.load(theirs / "whitening_mat_inv.npy")
    with closing(load_model(ours / "params.py")) as model:
        assert np.array_equal(model.spike_samples, np.load(theirs / "spike_times.npy"))
        np.testing.assert_allclose(
            model.sparse_templates.data[:units] @ model.wmi, expected, atol=1e-3
        )
        assert model.get_features(np.arange(5), model.get_template(0).channel_ids).any()
    assert read_phy(ours).get_num_units() == units


def test_wide_templates_are_unwhitened(tmp_path: Path) -> None:
    """On more channels than are kept, in MATLAB's order, with NaN and an empty template."""
    theirs, ours, sites = tmp_path / "kilosort", tmp_path / "ours", np.arange(100)
    sizes = np.exp(-(((sites - np.array([[3], [60], [99]])) / 5) ** 2)) * [[50], [70], [0]]
    whitened = (np.sin(np.arange(30) / 5)[:, None] * sizes[:, None]).astype(np.float32)
    inverse = 3 * np.eye(100) + np.eye(100, k=1) - 0.5 * np.eye(100, k=-2)
    expected = whitened @ inverse
    whitened[0, :, 90] = np.nan
    theirs.mkdir()
    arrays = {"templates": whitened, "whitening_mat_inv": inverse, "spike_times": np.arange(3)}
    for name, array in {**arrays, "spike_templates": np.arange(3)}.items():
        np.save(theirs / name, np.asfortranarray(array))
    run("export", theirs, "--rate", RATE, "--format", "phy", "-o", ours)
    np.testing.assert_allclose(np.load(ours / "templates.npy"), expected, atol=0.05)


def test_snr(tmp_path: Path) -> None:
    """Each filters the recording and takes its own samples of spikes and noise."""
    run("synthesize", "demo", "-o", tmp_path / "recording", "--set", "seconds=5")
    run("sort", tmp_path / "recording", "-o", tmp_path / "result")
    recording = si.read_binary(tmp_path / "recording" / "recording.bin", RATE, "int16", 32)
    recording.set_dummy_probe_from_locations(np.load(tmp_path / "result/channel_positions.npy"))
    filtered = bandpass_filter(recording, 200, 6500, dtype="float32", ignore_low_freq_error=True)
    sorting = read_phy(tmp_path / "result")
    analyzer = si.create_sorting_analyzer(sorting, filtered, sparse=False)
    analyzer.compute({"random_spikes": {"seed": 0}, "templates": {}, "noise_levels": {}})
    theirs = list(misc_metrics.compute_snrs(analyzer).values())
    ratios = sorting.get_property("snr") / theirs
    assert np.median(ratios) == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(ratios, 1, atol=0.15)


def test_sorted_folder_reaches_its_recording(tmp_path: Path) -> None:
    recording, result = tmp_path / "l'été \\ '); exit(); ('", tmp_path / "result"
    run("synthesize", "demo", "-o", recording, "--set", "seconds=4")
    report = run("sort", recording, "-o", result)
    with closing(load_model(result / "params.py")) as model:
        assert model.n_spikes == report["spikes"] > 0
        assert model.duration == pytest.approx(4)
        unit = np.bincount(model.spike_clusters).argmax()
        template = model.get_template(unit)
        spikes = np.flatnonzero(model.spike_clusters == unit)
        traces = model.get_waveforms(spikes, template.channel_ids[:1]).mean(axis=0)
        assert np.ptp(traces) * 0.5 == pytest.approx(np.ptp(template.template[:, 0]), rel=0.4)
