"""The rock detector's data, each of its losses, and all its stages on a tiny set."""

import json
import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from support.tiny_data import write, write_plain
from torchvision import ops

from mars_terrain_perception import InputError
from mars_terrain_perception.networks.manifest import read_manifest
from mars_terrain_perception.rocks.decoding import BINS, Detections, best_boxes
from offline_training.cli import main
from offline_training.common import trainer
from offline_training.common.recipes import Schedule
from offline_training.common.runs import load_best
from offline_training.datasets import rocks
from offline_training.datasets.rocks import UNSURE, RockFrame
from offline_training.prepare.terrain_rocks import rock_ids
from offline_training.rocks import losses, runs, scoring, task, teaching
from offline_training.rocks.network import Outputs, RockNetwork
from offline_training.rocks.recipe import Recipe

TINY = {"encoder": "test_resnet", "pretrained": False, "neck_width": 16}
TINY |= {"width_px": 64, "height_px": 64, "epochs": 1, "batch_size": 8}


def painted(*boxes, size=64):
    ids = np.zeros((size, size), np.uint16)
    for rock, (left, top, right, bottom) in enumerate(boxes, 1):
        ids[top:bottom, left:right] = rock
    return ids


def detections(*boxes, scores):
    sizes = np.reshape([(x, y, right - x, bottom - y) for x, y, right, bottom in boxes], (-1, 4))
    return Detections(painted(*boxes), sizes.astype("f4"), np.array(scores, "f4"), (64, 64))


def discs(seed):
    random, ids = np.random.default_rng(seed), np.zeros((64, 64), np.uint16)
    for rock, middle in enumerate(random.permutation([(16, 16), (46, 20), (30, 46)])[:2], 1):
        cv2.circle(
            ids, (middle + random.integers(-3, 4, 2)).tolist(), random.integers(7, 12), rock, -1
        )
    return (random.integers(70, 90, ids.shape) + 100 * (ids > 0)).astype(np.uint8), ids


def train(*arguments, **changes):
    sets = [f"--set={name}={json.dumps(value)}" for name, value in (TINY | changes).items()]
    return main(["rocks", *map(str, arguments), *sets])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("discs")
    for seed in range(30):
        rocks.write_rocks(root, str(seed), *discs(seed))
    return root


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    changes = {"steps_per_epoch": 120, "learning_rate": 0.01, "mosaic_share": 0.15}
    assert train("--data", data, "--out", out, **changes) == 0
    return out


def test_components_under_64_px_are_unsure_and_those_of_one_box_are_one_rock():
    mask = painted((2, 2, 10, 10), (20, 2, 27, 11)) > 0
    mask[20:60, 20:22] = mask[58:60, 20:60] = True  # two corners of one square
    mask[20:56, 58:60] = mask[20:22, 24:60] = True
    ids = rocks.instances(mask)
    assert ids[5, 22] == UNSURE
    assert ids[59, 30] == ids[30, 59] == 1
    assert rocks.boxes_of(ids).tolist() == [[20, 20, 60, 60], [2, 2, 10, 10]]


def test_a_sol_is_one_scene_and_the_split_is_fixed():
    names = "cr_084_0084MR0003700040104101E01_DXXX", "84_0084ML1", "0007__wide2"
    assert list(map(rocks.scene, names)) == ["84", "84", "0007"]
    splits = [rocks.split_of(str(sol)) for sol in range(2000)]
    shares = [splits.count(split) / 2000 for split in rocks.SPLITS]
    assert shares == pytest.approx([0.6, 0.15, 0.25], abs=0.03)


@pytest.mark.parametrize(
    ("name", "mask", "message"),
    [
        ("b", np.zeros((64, 64), "u1"), "nothing of that name"),
        ("a", np.zeros((32, 64), "u1"), "64 x 32, but its image is 64 x 64"),
        ("a", np.ones((64, 64), "u1"), "no value in it is over 127"),
    ],
)
def test_a_mask_that_cannot_be_used_is_named(tmp_path, name, mask, message):
    write(tmp_path / "images/a.png", discs(0)[0])
    write(tmp_path / f"masks/{name}.png", mask)
    with pytest.raises(InputError, match=message):
        rocks.load_rocks(tmp_path)


def test_ciou_is_torchvision_s():
    corners = torch.rand(2, 200, 2, 2, generator=torch.Generator().manual_seed(0)) * 20 + 1
    boxes, truth = corners.cumsum(2).flatten(2)
    iou, ciou = losses.iou_and_ciou(boxes, truth)
    torch.testing.assert_close(iou, ops.box_iou(boxes, truth).diagonal())
    torch.testing.assert_close(1 - ciou, ops.complete_box_iou_loss(boxes, truth))


def test_the_focal_loss_is_torchvision_s_and_takes_soft_targets():
    logits, targets = torch.tensor([-3.0, 0.5, 2, -1]), torch.tensor([0.0, 0, 1, 1])
    expected = ops.sigmoid_focal_loss(logits, targets, alpha=-1)
    torch.testing.assert_close(losses.focal_loss(logits, targets), expected)
    soft = losses.focal_loss(torch.tensor(0.0), torch.tensor(0.8))
    assert soft == pytest.approx(0.3**2 * math.log(2))


def test_the_distribution_focal_loss_shares_a_place_between_its_bins():
    logits = torch.tensor([0.1, 0.2, 0.3, 0.4]).log().expand(2, 4)
    found = losses.distribution_focal_loss(logits, torch.tensor([1.25, 9]))
    expected = [-0.75 * math.log(0.2) - 0.25 * math.log(0.3), -math.log(0.4)]
    assert found.tolist() == pytest.approx(expected)


def test_the_mask_loss_leaves_out_what_is_unknown():
    chances, targets, weights = torch.tensor([[0.8, 0.4, 0.9], [1, 0, 0], [1, 1, 0]])[:, None]
    entropy, overlap = -math.log(0.8 * 0.6) / 2, (0.8 + 0.006) / (1.4 + 0.006)
    found = losses.mask_loss(chances.logit(), targets, weights)
    assert found == pytest.approx(entropy + (1 - overlap) / 2)


def test_one_head_gets_a_rock_s_best_cell_and_the_other_all_by_merit():
    index, central = torch.tensor([5, 5, 6, 0]), torch.tensor([1, 0.5, 0.1, 0])
    ious = torch.tensor([0.35, 0.75, 0.1, 0.9]).expand(2, 4)
    shares = losses.assign(torch.full((2, 4), 0.3), ious, central, index, 7)
    torch.testing.assert_close(shares, torch.tensor([[0, 1, 1, 0], [0.5, 1, 1, 0]]))


def test_descent_on_the_losses_gives_outputs_that_decode_to_the_true_box():
    slots = torch.from_numpy(painted((8, 16, 48, 40)) * 1500.0).float()[None, None]
    shapes = (2, 1, 8, 8), (2, 1, 4, BINS, 8, 8), (1, 1, 32, 32), (1, 2, 16, 16)
    outputs = Outputs(*(torch.zeros(shape, requires_grad=True) for shape in shapes))
    votes = (
        [math.asinh(px / 8) for px in range(-18, 19, 4)],
        [math.asinh(px / 8) for px in range(-10, 11, 4)],
    )
    expected = sum(np.abs(codes).mean() for codes in votes)
    assert losses.losses(outputs, slots, 2048)["vote"].item() == pytest.approx(expected, rel=0.01)
    optimiser = torch.optim.Adam(outputs, 0.3)
    for _ in range(80):
        optimiser.zero_grad()
        sum(losses.losses(outputs, slots, 2048).values()).backward()
        optimiser.step()
    boxes, scores = best_boxes(*(part[0, 0].detach().numpy() for part in outputs[:2]))
    assert scores[0] > 0.8
    assert boxes == pytest.approx(np.array([[8, 16, 48, 40]]), abs=1.5)


def test_augmented_labels_stay_on_their_rocks():
    frames = [RockFrame("", "", image, ids, ids > 0) for image, ids in map(discs, range(4))]
    torch.manual_seed(0)
    recipe = Recipe(**TINY | {"batch_size": 24, "paste_share": 0.0})
    images, slots, count = task.RockTask(recipe, [frames], []).draw(False)
    assert slots.max() < count
    assert max(len(own.unique()) for own in slots) > 16
    assert not slots[images == 0].any()
    for image, own in zip(images.float(), slots, strict=True):
        assert image[own > 0].median() > 1.25 * image[(own == 0) & (image > 0)].median()


def test_extra_sets_share_their_draws_by_the_root_of_their_size():
    assert task.odds([2, 1, 4], 0.4) == pytest.approx([0.2, 0.2, 0.2, 0.1, 0.1, 0.1, 0.1])
    assert task.odds([2], 0.4) == pytest.approx([0.5, 0.5])


def test_scores_of_one_hit_one_false_alarm_and_one_miss():
    ids = painted((0, 0, 10, 10), (20, 20, 30, 30))
    found = detections((0, 0, 10, 10), (40, 40, 50, 50), (20, 20, 30, 30), scores=[0.9, 0.8, 0.1])
    scores = scoring.score([RockFrame("a", "a", ids, ids, ids > 0)], [found], 0.5)
    assert (scores["iou"], scores["precision"], scores["recall"]) == (33.33, 50, 50)
    assert scores["ap50"] == pytest.approx(100 * (51 + 50 * 2 / 3) / 101, abs=0.01)


def test_terrain_labels_leave_open_what_may_be_an_unmarked_rock():
    labels = painted((0, 0, 64, 8), (10, 20, 20, 30), (0, 56, 64, 64)).astype(np.uint8)
    image = (100 + 60 * painted((40, 30, 45, 35))).astype(np.uint8)
    ids = rock_ids(image, labels, ["soil", "far", "rock", "bedrock"])
    assert ids[[2, 25, 60, 32, 48], [30, 15, 30, 42, 10]].tolist() == [0, 1, UNSURE, UNSURE, 0]


def test_a_teacher_fills_in_only_what_the_labels_leave_open():
    given = np.full((64, 64), UNSURE, np.uint16)
    given[:16], given[50:60, 50:60] = 0, 1
    found = detections((0, 0, 9, 9), (0, 20, 9, 29), (20, 20, 29, 29), scores=[0.9, 0.8, 0.2])
    logits = np.where(painted((40, 20, 49, 29)), -1, -9).astype(np.float32)
    ids = teaching.complete(given, found, logits)
    rows, columns = [4, 24, 24, 24, 55, 40], [4, 4, 24, 44, 55, 10]
    assert ids[rows, columns].tolist() == [0, 1, UNSURE, UNSURE, 2, 0]


def test_a_rock_takes_sam_s_outline_only_if_the_two_agree():
    ids, outlines = painted((0, 0, 9, 9), (20, 20, 29, 29)), painted((0, 0, 9, 7), (20, 20, 60, 60))
    assert (teaching.redrawn(ids, outlines) == painted((0, 0, 9, 7), (20, 20, 29, 29))).all()


def test_the_trainer_keeps_the_moving_average_and_hurries_to_a_time_limit(tmp_path, monkeypatch):
    weights, shares = [], []

    def terms(network, progress):
        weights.append(network.bias.item())
        shares.append(progress)
        return {"only": network.bias.sum()}

    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=lambda: len(shares)))
    job = SimpleNamespace(to=lambda _: None, losses=terms, validate=lambda *_: 0.0)
    recipe = Schedule(1, 1000, learning_rate=0.1, averaging=0.9, time_limit_s=20.0)
    torch.manual_seed(0)
    trainer.fit(torch.nn.Linear(1, 1), job, recipe, tmp_path, 1, 1)
    assert shares[2:] == pytest.approx(np.arange(1, 21) / 20)
    late_rate = 0.1 * (1 + math.cos(math.pi * 0.8 / 0.9)) / 2  # at 90% of the cycle
    assert weights[-2] - weights[-1] == pytest.approx(late_rate, abs=1e-3)
    average, last = 0, torch.load(tmp_path / "best.ckpt")["state_dict"]["learner.bias"].item()
    for step, weight in enumerate([*weights[1:], last], 1):
        average += (weight - average) * 10 / (9 + step)
    load_best(tmp_path, kept := torch.nn.Linear(1, 1))
    assert kept.bias.item() == pytest.approx(average, abs=1e-4)
    assert abs(average - weights[-1]) > 1e-3


def test_training_learns_and_the_bundle_scores_what_its_manifest_says(data, run, capsys):
    assert main(["evaluate-rocks", str(run / "model"), "--data", str(data)]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores == read_manifest(run / "model").scores["test"]
    assert scores["iou"] > 75
    assert scores["ap50"] > 80


def test_a_run_teaches_frames_that_only_terrain_labels_describe(data, run, tmp_path):
    plain, prepared, taught = (tmp_path / name for name in ("plain", "prepared", "taught"))
    write_plain(plain, frames=1)
    image, ids = discs(99)
    write(plain / "train/images/a.png", image)
    assert main(["prepare", "terrain-rocks", str(plain), f"--out={prepared}", "--size-px=64"]) == 0
    assert (rocks.load_rocks(prepared)[0].ids == UNSURE).all()
    assert main(["teach-rocks", str(run), f"--data={prepared}", f"--out={taught}"]) == 0
    assert np.mean(rocks.load_rocks(taught)[0].mask == (ids > 0)) > 0.95


def test_training_goes_on_from_a_bundle_with_extra_frames(data, run, tmp_path):
    more = "--start", run / "model", "--extra", data, "--no-export"
    assert (
        train("--data", data, "--out", tmp_path, *more, steps_per_epoch=1, learning_rate=1e-9) == 0
    )
    before, after = (runs.load_run(folder)[0] for folder in (run, tmp_path))
    torch.testing.assert_close(after.pixels.weight, before.pixels.weight, atol=2e-3, rtol=0)
    torch.testing.assert_close(after.edges[1].bias, before.edges[0].bias, atol=1e-5, rtol=0)


def test_a_teacher_s_transformer_shapes_its_rock_map():
    network = RockNetwork(Recipe(**TINY, backbone="test_vit"), False)
    network(torch.from_numpy(discs(0)[0]).expand(2, 1, 64, 64)).rock.square().sum().backward()
    assert network.backbone.patch_embed.proj.weight.grad.abs().sum() > 0


@pytest.mark.parametrize(
    ("changes", "message"), [({"width_px": 100}, "multiples of 32"), ({"encoder": "x"}, "no model")]
)
def test_a_bad_recipe_is_refused_before_anything_is_written(
    data, tmp_path, capsys, changes, message
):
    assert train("--data", data, "--out", tmp_path / "run", **changes) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_simulated_frames_have_their_true_rocks(tmp_path):
    assert (
        main(["prepare", "simulated-rocks", "--scenes=1", "--size-px=96", f"--out={tmp_path}"]) == 0
    )
    frames = rocks.load_rocks(tmp_path)
    assert [frame.scene for frame in frames] == ["0000"] * 9
    areas = np.concatenate([np.bincount(frame.ids[frame.mask])[1:] for frame in frames])
    assert len(areas) > 20
    assert areas.min() >= 12
