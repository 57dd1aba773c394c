"""The shipped model on real images, and bundles that are damaged."""

import shutil
from collections import Counter

import numpy as np
import pytest

from benchmarks import data, labels
from benchmarks.data import DATA
from mars_terrain_perception import InputError
from mars_terrain_perception.networks.manifest import SHIPPED_MODELS, read_manifest
from mars_terrain_perception.terrain import TerrainSegmenter
from offline_training.terrain.recipe import Recipe
from offline_training.terrain.scoring import evaluate

SHIPPED = SHIPPED_MODELS / "terrain"


@pytest.mark.data
def test_the_shipped_model_scores_what_its_manifest_says():
    scores = evaluate(SHIPPED, DATA / "ai4mars", Recipe().validation_share)
    for split, stated in read_manifest(SHIPPED).scores.items():
        for name in ("soil", "bedrock", "sand", "rock", "mean"):
            assert scores[split][name] == pytest.approx(stated[name], abs=0.1)
    assert np.mean([scores["expert_test"][name] for name in ("soil", "bedrock", "sand")]) >= 95
    assert scores["held_out_drives"]["mean"] >= 82


@pytest.mark.data
def test_on_perseverance_sky_and_hardware_are_no_terrain_and_near_boulders_are_rock():
    segmenter = TerrainSegmenter()
    counts = {name: labels.count(name, segmenter) for name in data.navcam_paths()}
    total = sum(counts.values(), Counter())
    assert total["sky as terrain"] < 0.005 * total["sky"]
    assert total["hardware as terrain"] < 0.01 * total["hardware"]
    assert total["alike"] > 0.95 * total["matched"]
    assert counts["0395"]["as_rock"] == 1
    assert counts["0755"]["as_rock"] >= 14


@pytest.mark.parametrize(("shape", "tile_px"), [((300, 1001), 128), ((90, 70), 64), ((50, 40), 99)])
def test_tiles_cover_the_image_and_each_pixel_comes_from_near_a_middle(shape, tile_px):
    segmenter, image = TerrainSegmenter(), np.random.default_rng(0).integers(0, 99, shape, np.uint8)
    segmenter.segment = lambda tile: tile + 1
    np.testing.assert_array_equal(segmenter.segment_in_tiles(image, tile_px), image + 1)
    segmenter.segment = lambda tile: np.pad(tile[8:-8, 8:-8] * 0, 8, constant_values=1)
    assert not segmenter.segment_in_tiles(image, tile_px)[8:-8, 8:-8].any()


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
