"""The wheel, installed and run outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from support.pairs import save_pair

CHECKOUT = Path(__file__).parents[1]
PACKAGES = ("mars_terrain_perception", "offline_training")


def files(root):
    found = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return {p.relative_to(root) for p in found if p.is_file() and "__pycache__" not in p.parts}


def stamps(root):
    return {path: path.stat().st_mtime_ns for path in root.rglob("*")}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "out", "runs")
    source = shutil.copytree(CHECKOUT, folder / "source", ignore=litter)
    pip, alone = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *alone, "--no-build-isolation", source, "-w", folder], check=True
    )
    (wheel,) = folder.glob("*.whl")
    subprocess.run([*pip, "install", *alone, "--target", folder / "site", wheel], check=True)
    return folder / "site"


def test_the_wheel_holds_every_file_and_under_30_mb_of_models(installed):
    assert files(installed) == files(CHECKOUT)
    models = (installed / PACKAGES[0] / "models").glob("*/*")
    assert sum(path.stat().st_size for path in models) < 30e6


def test_it_runs_each_model_and_keeps_its_kernels_outside_itself(installed, rock_ahead, tmp_path):
    left, right = save_pair(rock_ahead.frame, tmp_path)
    # -S leaves out the hook of an editable install, which would fill any gap from the checkout.
    libraries = [path for path in sys.path if path.endswith("-packages")]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(installed), *libraries]),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NUMBA_CACHE_DIR": "",
        "HF_HUB_OFFLINE": "1",
    }
    environment.pop("ORT_DISABLE_TELEMETRY", None)

    def command(*arguments):
        words = [
            sys.executable,
            "-S",
            installed / "bin/mars-perception",
            *arguments,
            "--device=cpu",
        ]
        subprocess.run(words, cwd=tmp_path, env=environment, check=True)

    before = stamps(installed)
    command("run", left, right, "--out", "first")
    compiled = stamps(tmp_path / "cache")
    command("run", left, right, "--out", "second")
    assert any(path.suffix == ".nbc" for path in compiled)
    assert stamps(tmp_path / "cache") == compiled
    assert not (tmp_path / "cache/Microsoft").exists()  # where ONNX Runtime queues its telemetry
    (rock,) = json.loads((tmp_path / "second/rocks.json").read_text())["rocks"]
    assert rock["height_m"] == pytest.approx(0.3, abs=0.04)
    assert rock["score"] > 0
    command("query", left, "--text", "soil", "--out", "soil")
    assert (cv2.imread(str(tmp_path / "soil/left.png"), 0) == 255).mean() > 0.5
    assert stamps(installed) == before
