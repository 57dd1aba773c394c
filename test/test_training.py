import json
import shutil

import cv2
import numpy as np
import pytest
import torch

from benchmarks.data import DATA
from mars_terrain_perception import InputError, Pipeline, load_settings
from mars_terrain_perception.networks.manifest import SHIPPED_MODELS, read_manifest
from mars_terrain_perception.terrain import TerrainSegmenter
from offline_training.cli import main
from offline_training.datasets import ai4mars
from offline_training.recipe import Recipe
from offline_training.terrain.train import evaluate, segmentation_loss


@pytest.mark.data
def test_the_shipped_model_scores_what_its_manifest_says():
    scores = evaluate(SHIPPED_MODELS / "terrain", Recipe(), DATA / "ai4mars")
    for split, stated in read_manifest(SHIPPED_MODELS / "terrain", "terrain").scores.items():
        assert scores[split] == pytest.approx(stated, abs=0.1)
    assert np.mean([scores["expert_test"][name] for name in ("soil", "bedrock", "sand")]) >= 92
    assert scores["held_out_drives"]["mean"] >= 75


def write_data_set(root):
    """Four classes that differ in brightness alone."""
    random = np.random.default_rng(0)
    for folder in ("images/edr", "labels/train"):
        (root / "msl" / folder).mkdir(parents=True)
    for drive in range(40):
        labels = random.permutation(4).reshape(2, 2).repeat(32, 0).repeat(32, 1).astype(np.uint8)
        name = f"NLB_000000000EDR_F{drive:07d}NCAM"
        cv2.imwrite(str(root / f"msl/images/edr/{name}.JPG"), labels * 35 + 40)
        cv2.imwrite(str(root / f"msl/labels/train/{name}.png"), labels)


def test_training_learns_and_its_bundle_runs_in_the_pipeline(tmp_path, shot):
    write_data_set(tmp_path)
    recipe = {
        "backbone": "resnet10t",
        "pretrained": False,
        "size_px": 64,
        "epochs": 12,
        "batch_size": 4,
    }
    (tmp_path / "r.yaml").write_text(
        json.dumps(recipe | {"precision": "32-true", "learning_rate": 0.003})
    )
    assert (
        main(f"terrain --data {tmp_path} --recipe {tmp_path}/r.yaml --out {tmp_path}/run".split())
        == 0
    )
    bundle = tmp_path / "run/model"
    assert read_manifest(bundle, "terrain").scores["held_out_drives"]["mean"] > 50
    assert str(tmp_path.parents[2]).encode() + b"/" not in (bundle / "terrain.onnx").read_bytes()
    labels = (
        Pipeline(load_settings(changes={"terrain.model": str(bundle)})).process(shot.frame).labels
    )
    assert labels[:20].mean() > labels[-100:].mean()  # the sky is brighter


def test_frames_are_paired_by_name_and_drives_are_not_split(tmp_path):
    write_data_set(tmp_path)
    min((tmp_path / "msl/labels/train").iterdir()).unlink()
    training, validation = (
        ai4mars.load(tmp_path, split, 64, 0.3) for split in ("train", "validation")
    )
    assert len({name[18:25] for name in training.names + validation.names}) == 39
    assert np.median(np.abs(training.images - (training.labels * 35.0 + 40))) <= 1


def test_a_frame_with_no_labels_gives_a_finite_loss():
    assert segmentation_loss(torch.randn(1, 5, 4, 4), torch.full((1, 4, 4), 255)) == 0


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("terrain.onnx", lambda content: content[:5000], "truncated"),
        ("manifest.json", lambda content: content[:50], "not a model manifest"),
        (
            "manifest.json",
            lambda content: content.replace(b'version": 1', b'version": 9'),
            "format version 9",
        ),
    ],
)
def test_a_damaged_bundle_is_named(tmp_path, name, change, message):
    bundle = shutil.copytree(SHIPPED_MODELS / "terrain", tmp_path / "bundle")
    (bundle / name).write_bytes(change((bundle / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        TerrainSegmenter(bundle)
