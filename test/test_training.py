"""Every recipe end to end, on tiny data and with no downloads."""

import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import torch
from support.pairs import save_pair
from support.tiny_data import frame, write, write_ai4mars, write_plain

from mars_terrain_perception import Pipeline, load_settings
from mars_terrain_perception.networks.manifest import read_manifest
from mars_terrain_perception.terrain import TerrainSegmenter
from offline_training import datasets
from offline_training.cli import main
from offline_training.common.recipes import shipped_recipes
from offline_training.terrain import runs, task
from offline_training.terrain.recipe import Recipe

RECIPES = list(shipped_recipes("terrain"))
TINY = {"pretrained": False, "size_px": 64, "backbone_px": 0, "validation_share": 0.3}
BRIEF = TINY | {"epochs": 2, "steps_per_epoch": 2, "batch_size": 2}
SMALL = {"backbone": "test_resnet", "decoder_width": 16}
NINE = ["soil", "rock", "sand", "crater", "shadow", "wheel track", "rover", "far", "mechanism"]


def arguments(data, out, changes, *more):
    sets = [f"--set={name}={json.dumps(value)}" for name, value in changes.items()]
    return list(map(str, ("terrain", "--data", data, "--out", out, *sets, *more)))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_ai4mars(tmp_path_factory.mktemp("ai4mars"))


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """With an all-unlabelled frame among the others."""
    write(min((data / "msl/labels/train").iterdir()), np.full((64, 64), 255, np.uint8))
    run = tmp_path_factory.mktemp("run")
    changes = TINY | SMALL | {"epochs": 2, "steps_per_epoch": 60, "learning_rate": 0.01}
    assert main(arguments(data, run, changes | {"batch_size": 8})) == 0
    return run


def test_training_learns_and_leaves_logs_pictures_and_a_clean_bundle(trained):
    scores = read_manifest(trained / "model").scores["held_out_drives"]
    assert scores["mean_interval"][0] <= scores["mean"] <= scores["mean_interval"][1]
    assert scores["mean"] > 70
    assert scores["agreement"]["shift"] > 70
    assert len(list(trained.glob("pictures/*.png"))) == 2
    assert "score" in next(trained.glob("logs/*/metrics.csv")).read_text()
    assert b"site-packages" not in (trained / "model/terrain.onnx").read_bytes()


class Stopped(Exception):
    pass


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_trains_resumes_on_two_processes_and_runs_in_the_pipeline(
    recipe, data, trained, tmp_path, monkeypatch, shot
):
    changes = BRIEF | {"backbone_px": 56 if recipe == "teacher" else 0}
    more = "--recipe", recipe, *(("--teachers", trained) if recipe == "onboard" else ())
    losses = task.TerrainTask.losses

    def stop_halfway(self, network, progress):
        if progress >= 0.5:
            raise Stopped
        return losses(self, network, progress)

    monkeypatch.setattr(task.TerrainTask, "losses", stop_halfway)
    with pytest.raises(Stopped):
        main(arguments(data, tmp_path, changes, *more))
    assert torch.load(tmp_path / "last.ckpt", weights_only=True)["global_step"] == 2

    command = arguments(data, tmp_path, changes, *more, "--devices", 2)
    said = subprocess.run(
        [sys.executable, "-m", "offline_training.cli", *command], capture_output=True, text=True
    )
    assert said.returncode == 0, said.stderr[-2000:]
    assert "Starting with 2 processes" in said.stderr
    assert "Restored all states" in said.stderr
    assert torch.load(tmp_path / "last.ckpt", weights_only=True)["global_step"] == 4

    pipeline = Pipeline(load_settings(changes={"terrain.model": str(tmp_path / "model")}))
    assert pipeline.process(shot.frame).labels.max() < len(pipeline.classes) == 5
    image = frame(0)[0]
    expected = task.predict(runs.load_run(tmp_path)[0], image[None])[0]
    assert np.mean(pipeline.segmenter.segment(image) == expected) > 0.99
    for checkpoint in tmp_path.glob("*.ckpt"):
        checkpoint.unlink()  # hundreds of megabytes


def test_fine_tuning_keeps_the_classes_that_share_a_name(trained, tmp_path):
    plain = write_plain(tmp_path / "data", NINE)
    changes = BRIEF | SMALL | {"learning_rate": 1e-9}
    assert main(arguments(plain, tmp_path / "run", changes, "--start", trained / "model")) == 0
    before, after = (
        runs.load_run(trained)[0].state_dict(),
        runs.load_run(tmp_path / "run")[0].state_dict(),
    )
    torch.testing.assert_close(
        after["head.weight"][[0, 1, 2, 7]], before["head.weight"][[0, 3, 2, 4]].half().float()
    )
    torch.testing.assert_close(
        after["smooth.0.0.weight"], before["smooth.0.0.weight"].half().float()
    )
    assert TerrainSegmenter(tmp_path / "run/model").classes == NINE


def test_a_run_is_compared_with_a_worse_one(trained, data, tmp_path, capsys):
    assert main(arguments(data, tmp_path, BRIEF | SMALL, "--no-export")) == 0
    capsys.readouterr()
    assert main(f"compare {trained} --against {tmp_path} --data {data}".split()) == 0
    found = json.loads(capsys.readouterr().out)["held_out_drives"]
    own = read_manifest(trained / "model").scores["held_out_drives"]["mean"]
    assert found["mean_iou"] == [pytest.approx(own, abs=0.1)]
    assert 20 < found["gain_interval"][0] < found["gain"] < found["gain_interval"][1]


@pytest.mark.parametrize(
    ("changes", "more", "message"),
    [
        ({"epochs": 9}, (), "holds a run with other"),
        ({"epoch": 9}, (), "the nearest is 'epochs'"),
        ({"backbone": "mobilnet"}, (), "timm has no model 'mobilnet'"),
        ({"validation_share": 0}, (), "no labels for the validation split"),
        (SMALL, ("--start", "shipped"), "use the recipe that trained it"),
        ({}, ("--recipe", "swim"), "no such file or shipped recipe"),
    ],
)
def test_a_bad_job_is_named_and_leaves_the_run_alone(data, trained, capsys, changes, more, message):
    record = (trained / "run.json").read_text()
    assert main(arguments(data, trained, TINY | changes, *more)) == 1
    assert message in capsys.readouterr().err
    assert (trained / "run.json").read_text() == record


def test_a_stereo_pair_is_prepared_with_far_rocks_and_true_tie_points(shot, tmp_path):
    (tmp_path / "pairs").mkdir()
    save_pair(shot.frame, tmp_path / "pairs")
    assert main(f"prepare stereo {tmp_path}/pairs --out {tmp_path}/out --size-px 64".split()) == 0
    frames = datasets.load(tmp_path / "out", "train", 64, 0)
    rows, columns = np.ix_(
        *(((np.arange(64) + 0.5) * side / 64).astype(int) for side in (480, 640))
    )
    truth = shot.labels[0][rows, columns]
    assert np.mean(truth[frames.labels[0] == frames.classes.index("rock")] == 3) > 0.8
    assert np.mean(truth[frames.labels[0] == frames.classes.index("far")] == 4) > 0.97
    found = columns - (frames.pairs[0].warp[..., 0].astype(float) + 1) * 320
    assert np.nanmedian(np.abs(found - shot.disparity[rows, columns])) < 0.5


def test_the_manual_lists_every_key_of_a_recipe():
    manual = (Path(__file__).parents[1] / "docs/training.md").read_text()
    assert [name for name in asdict(Recipe()) if f"`{name}`" not in manual] == []
