"""Decoding the rock network's outputs, the shipped model, and `mars-perception rocks`."""

import json

import cv2
import numpy as np
import pytest

from benchmarks import data
from mars_terrain_perception import InputError
from mars_terrain_perception.cli.main import main
from mars_terrain_perception.networks.drift import SAMPLE
from mars_terrain_perception.networks.manifest import SHIPPED_MODELS, read_manifest
from mars_terrain_perception.rocks.decoding import BIN_CODES, BINS, decode
from mars_terrain_perception.rocks.detector import MIN_SCORE, RockDetector

SIDE = 256


def outputs(rocks, boxes):
    """What a perfect network says of rectangular rocks, but with these boxes and their scores."""
    rock, votes = np.full((SIDE // 2,) * 2, -9, "f4"), np.zeros((2, SIDE // 4, SIDE // 4), "f4")
    scores, edges = np.full((SIDE // 8,) * 2, -9, "f4"), np.zeros((4, BINS, 32, 32), "f4")
    places = np.indices(votes.shape[1:])[::-1] * 4 + 2
    for left, top, right, bottom in rocks:
        rock[top // 2 : bottom // 2, left // 2 : right // 2] = 9
        own = np.s_[:, top // 4 : bottom // 4, left // 4 : right // 4]
        middle = np.reshape([left + right, top + bottom], (2, 1, 1)) / 2
        votes[own] = np.arcsinh((middle - places[own]) / 8)
    for (left, top, right, bottom), score in boxes:
        row, column = (top + bottom) // 16, (left + right) // 16
        x, y = 8 * column + 4, 8 * row + 4
        codes = np.arcsinh(np.array([x - left, y - top, right - x, bottom - y]) / 8)
        shares = [np.interp(codes, BIN_CODES, one) for one in np.eye(BINS)]
        edges[:, :, row, column] = np.log(np.transpose(shares) + 1e-9)
        scores[row, column] = np.log(score / (1 - score))
    return [rock, votes, scores, edges]


def decoded(rocks, boxes, seen=1, size_px=(SIDE, SIDE), min_score=MIN_SCORE):
    return decode(outputs(rocks, boxes), np.ones((SIDE, SIDE), "u1") * seen, size_px, min_score)


@pytest.fixture(scope="module")
def detector():
    return RockDetector(device="cpu")


def test_touching_rocks_and_one_before_a_boulder_are_told_apart_in_the_image_s_pixels():
    rocks = [(16, 16, 112, 96), (112, 32, 160, 80), (24, 72, 40, 88)]
    found = decoded(rocks, zip(rocks, (0.7, 0.9, 0.5), strict=True), size_px=(2 * SIDE, SIDE))
    assert found.boxes_px.tolist() == [[224, 32, 96, 48], [32, 16, 192, 80], [48, 72, 32, 16]]
    assert found.scores == pytest.approx([0.95, 0.85, 0.75], abs=0.01)
    assert found.image_ids()[[50, 50, 80, 5], [225, 222, 60, 5]].tolist() == [1, 2, 3, 0]


def test_a_rock_is_whole_and_listed_once_whether_its_box_is_doubled_small_or_missed():
    rocks = [(16, 16, 80, 80), (120, 16, 200, 80), (40, 120, 200, 220)]
    boxes = [(rocks[0], 0.9), ((20, 16, 92, 80), 0.8), ((128, 20, 192, 76), 0.6)]
    found = decoded(rocks, [*boxes, ((220, 220, 250, 250), 0.9)])
    assert found.boxes_px.tolist() == [[16, 16, 64, 64], [120, 16, 80, 64], [40, 120, 160, 100]]
    assert found.scores == pytest.approx([0.95, 0.8, 0.5 + 0.3 * 16 / 17], abs=0.01)
    assert decoded(rocks, boxes, min_score=0.85).ids.max() == 1


def test_hundreds_of_rocks_each_get_an_id_and_black_pixels_none():
    rocks = [(x, y, x + 8, y + 8) for x in range(0, SIDE, 12) for y in range(0, SIDE - 12, 12)]
    rocks = [rock for rock in rocks if rock[2] < SIDE]
    seen = np.arange(SIDE) >= 12
    found = decoded(rocks, [(rock, 0.8) for rock in rocks], seen)
    assert sorted(found.boxes_px.tolist()) == [[x, y, 8, 8] for x, y, *_ in rocks if x]
    assert len(np.unique(found.ids)) == 1 + 20 * 21


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (968, 1288, 3)])
@pytest.mark.parametrize("level", [0, 120, 255])
def test_a_blank_image_of_any_size_holds_no_rock(detector, shape, level):
    found = detector.detect(np.full(shape, level, np.uint8))
    assert (found.boxes_px.shape, found.image_ids().shape) == ((0, 4), shape[:2])
    assert not found.ids.any()


def test_another_task_s_bundle_is_refused():
    with pytest.raises(InputError, match="where 'rocks' is needed"):
        RockDetector(SHIPPED_MODELS / "terrain")


def test_the_command_writes_ids_and_boxes_that_agree(tmp_path):
    image = cv2.resize(cv2.imread(str(SAMPLE), cv2.IMREAD_GRAYSCALE), (700, 500))
    cv2.imwrite(str(tmp_path / "a.png"), image.astype(np.uint16) * 16)
    assert main(["rocks", str(tmp_path / "a.png"), "--out", str(tmp_path / "out")]) == 0
    ids = cv2.imread(str(tmp_path / "out/a.png"), cv2.IMREAD_UNCHANGED)
    content = json.loads((tmp_path / "out/a.json").read_text())
    assert (ids.dtype, ids.shape) == (np.uint16, (500, 700))
    assert (content["format_version"], content["size_px"]) == (1, [700, 500])
    assert len(content["rocks"]) == ids.max() > 5
    for rock in content["rocks"]:
        box = cv2.boundingRect((ids == rock["id"]).view(np.uint8))
        assert rock["box_px"] == pytest.approx(box, abs=1.1)


def test_the_command_replaces_no_calibration(tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "a.jpg"), cv2.imread(str(SAMPLE)))
    (tmp_path / "a.json").write_text("{}")
    assert main(["rocks", str(tmp_path / "a.jpg"), "--out", str(tmp_path)]) != 0
    assert "an output would replace it" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "a.json"]


@pytest.mark.data
def test_the_shipped_model_scores_what_its_manifest_says():
    pytest.importorskip("pycocotools")
    from offline_training.datasets.rocks import load_rocks
    from offline_training.rocks.scoring import evaluate

    scores = evaluate("", load_rocks(data.DATA / "marsdata", "test"), MIN_SCORE)
    stated = read_manifest(SHIPPED_MODELS / "rocks").scores["test"]
    for name in ("iou", "ap", "ap50"):
        assert scores[name] == pytest.approx(stated[name], abs=0.5)
    assert scores["iou"] >= 80
