"""The shipped text model on real images."""

from collections import Counter

import numpy as np
import pytest

from benchmarks import data
from mars_terrain_perception import TerrainQuery
from mars_terrain_perception.networks.manifest import SHIPPED_MODELS, read_manifest
from offline_training import datasets
from offline_training.text_guided import scoring
from offline_training.text_guided.recipe import Recipe

SHIPPED = SHIPPED_MODELS / "text"
COMMON = ("soil", "bedrock", "sand")


@pytest.mark.data
def test_the_shipped_model_scores_what_its_manifest_says():
    frames = datasets.load(data.DATA / "ai4mars", "validation", 256, Recipe.validation_share)
    names, stated = scoring.wordings(Recipe())["names"], read_manifest(SHIPPED).scores
    counts = scoring.tally(scoring.open_model(SHIPPED), frames, names)
    found, stated = scoring.summarise(counts, frames.stations, names), stated["held_out_drives"]
    assert found["iou"] == pytest.approx(stated["names"]["iou"], abs=0.1)
    assert found["blank_when_absent"]["all"] >= 90
    for name in COMMON:
        assert found["iou"][name] >= 85
        assert stated["test_phrasings"]["iou"][name] >= found["iou"][name] - 3


@pytest.mark.data
def test_on_perseverance_no_prompt_finds_sky_or_hardware():
    query, pixels = TerrainQuery(), Counter()
    for name in data.navcam_paths():
        left = data.navcam_result(name).left
        view, parts = query.encode(left), {"sky": data.sky_mask(name, left)}
        if name in data.HARDWARE:
            parts["hardware"] = data.hardware_mask(name, left)
        found = np.any([query.answer(view, text) for text in query.classes], 0)
        for part, mask in parts.items():
            pixels.update({part: int(mask.sum()), f"{part} found": int(found[mask].sum())})
    assert pixels["sky found"] < 0.005 * pixels["sky"]
    assert pixels["hardware found"] < 0.01 * pixels["hardware"]
