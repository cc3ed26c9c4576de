"""The real PTX, run by an interpreter that looks for races and bad addresses."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
CLI = Path(os.environ["RANVIER_CLI"])
BUILD = CLI.parents[1]
INTERPRETER = ROOT.parent / "shared/tools/ptx-driver/run"
RECIPE = """recipe: 1
channels: 4
units: 2
seconds: 1.5
sampling_rate: 15000
slowest_rate: 25
fastest_rate: 35
smallest_peak: 120
"""

pytestmark = [
    pytest.mark.skipif(not INTERPRETER.exists(), reason="../shared has no PTX interpreter"),
    pytest.mark.skipif(not list(BUILD.glob("lib/*.fatbin")), reason="built without nvcc"),
    pytest.mark.skipif(
        "avx512vl" not in Path("/proc/cpuinfo").read_text(), reason="the interpreter needs AVX-512"
    ),
]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check(folder: Path, *command: str | Path) -> tuple[str, Any]:
    """What a command printed, and the interpreter's counts."""
    printed = run(INTERPRETER, "--check", "--counts", folder / "counts.json", "--", *command)
    counts = json.loads((folder / "counts.json").read_text())
    assert counts["notes"] == []
    return printed, counts


def test_kernels(tmp_path: Path) -> None:
    printed, _ = check(tmp_path, BUILD / "tests/test-kernels", "-p", "/cuda")
    assert "SKIP" not in printed


def test_sort(tmp_path: Path) -> None:
    recipe, sorting = tmp_path / "cells.recipe", tmp_path / "sorted"
    recipe.write_text(RECIPE)
    printed, _ = check(tmp_path, CLI, "sort", recipe, "-o", sorting, "--json", "--device=cuda")
    assert json.loads(printed)["device"].startswith("cuda")
    score = json.loads(run(CLI, "compare", recipe, sorting, "--json", "--device=cpu"))
    assert score["mean_accuracy"] > 0.9


@pytest.mark.parametrize("name", ["currents", "gap-junctions", "stdp"])
def test_model(tmp_path: Path, name: str) -> None:
    model = ROOT / f"tests/network/models/{name}.yaml"
    command: list[str | Path] = [CLI, "simulate", model, "--duration=0.05", "--json", "--force"]
    command += ["-o", tmp_path / "run.h5"]
    found = json.loads(check(tmp_path, *command, "--device=cuda")[0])
    assert found["device"].startswith("cuda")
    assert found["spikes"] == json.loads(run(*command, "--device=cpu"))["spikes"] > 0
