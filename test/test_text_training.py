"""MTSNet and the onboard text model end to end, on tiny data and with no downloads."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from support import tiny_text
from support.tiny_data import CLASSES, frame, write_ai4mars

from mars_terrain_perception import TerrainQuery
from mars_terrain_perception.errors import InputError
from mars_terrain_perception.networks.manifest import SHIPPED_MODELS, read_manifest
from offline_training import datasets
from offline_training.cli import main
from offline_training.datasets.frames import Frames
from offline_training.terrain.runs import start_from
from offline_training.text_guided import counts, runs, scoring
from offline_training.text_guided.mtsnet import MtsNet, attend, load_sam
from offline_training.text_guided.recipe import Recipe
from offline_training.text_guided.task import Teachers, TextTask, focal_loss

SMALL = {"backbone": "test_resnet", "decoder_width": 16, "pretrained": False}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """What makes any recipe tiny."""
    sam = str(tiny_text.write_sam(tmp_path_factory.mktemp("sam")))
    text = str(tiny_text.write_text_encoder(tmp_path_factory.mktemp("text")))
    models = {"sam": sam, "adapter_width": 8, "text_encoder": text, "onnx_text_encoder": text}
    return models | {"size_px": 64, "validation_share": 0.3, "epochs": 1, "precision": "32-true"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_ai4mars(tmp_path_factory.mktemp("ai4mars"), 16)


@pytest.fixture(scope="module")
def cones(tmp_path_factory):
    return tiny_text.write_conequest(tmp_path_factory.mktemp("cones"))


def train(recipe, data, out, changes, *more):
    sets = [f"--set={name}={json.dumps(value)}" for name, value in changes.items()]
    words = "text", "--recipe", recipe, "--data", data, "--out", out, *sets, *more
    return main(list(map(str, words)))


@pytest.fixture(scope="module")
def cone_run(tiny, cones, tmp_path_factory):
    run = tmp_path_factory.mktemp("cone_run")
    changes = {"size_px": 32, "steps_per_epoch": 50, "batch_size": 4, "learning_rate": 3e-3}
    assert train("conequest", cones, run, tiny | changes) == 0
    return run


def test_mtsnet_learns_simulated_cones_and_is_scored_by_region(cone_run, cones, capsys):
    capsys.readouterr()
    assert main(["evaluate-text", str(cone_run), "--data", str(cones)]) == 0
    printed = capsys.readouterr().out
    scores = json.loads(printed[printed.index("{") :])["test"]["names"]
    by_region = {name: region["iou"]["cone"] for name, region in scores["regions"].items()}
    assert set(by_region) == set(tiny_text.TILES.values())
    assert 40 < min(by_region.values()) < scores["iou"]["cone"] < max(by_region.values())


def test_a_checkpoint_leaves_out_the_frozen_encoder_and_all_else_has_learnt(cone_run, tiny):
    stored = torch.load(cone_run / "best.ckpt")["state_dict"]
    assert not [name for name in stored if "vision_encoder" in name]
    network, sam = runs.load_run(cone_run).network, load_sam(tiny["sam"])
    assert not any(p.requires_grad for p in network.backbone.vision_encoder.parameters())
    assert all(adapter.widen.weight.any() for adapter in network.adapters)
    before, after = (s.mask_decoder.upscale_conv1.weight for s in (sam, network.backbone))
    assert not torch.equal(before, after)


def test_an_onboard_model_trains_exports_and_answers(tiny, data, tmp_path):
    changes = {"steps_per_epoch": 150, "batch_size": 8, "learning_rate": 0.01, "backbone_rate": 1}
    assert train("onboard", data, tmp_path, tiny | SMALL | changes | {"text_noise": 0.3}) == 0
    query, (image, labels) = TerrainQuery(tmp_path / "model", device="cpu"), frame(99)
    view = query.encode(image)
    for label, text in enumerate(("SOIL", " bedrock", "Sand", "rock")):
        mask, true = query.answer(view, text), labels == label
        assert (mask & true).sum() / (mask | true).sum() > 0.6
    scores = read_manifest(tmp_path / "model", "text").scores["held_out_drives"]["names"]
    assert 70 < scores["interval"]["mean"][0] <= scores["iou"]["mean"]


def test_mtsnet_teaches_the_onboard_network(tiny, cones, cone_run, tmp_path):
    changes = tiny | SMALL | {"phrasings": "cones", "steps_per_epoch": 1, "batch_size": 2}
    assert train("onboard", cones, tmp_path, changes, "--teacher", cone_run, "--no-export") == 0
    assert "teachers" in next(tmp_path.glob("logs/*/metrics.csv")).read_text()


def test_the_shipped_terrain_model_teaches_and_a_frozen_trunk_keeps_it(tiny, data, tmp_path):
    changes = tiny | {"steps_per_epoch": 2, "batch_size": 2, "backbone_rate": 0}
    assert train("onboard", data, tmp_path, changes, "--start", "shipped", "--no-export") == 0
    assert "teachers" in next(tmp_path.glob("logs/*/metrics.csv")).read_text()
    trunk = runs.make_trunk(Recipe(), 4)
    start_from(SHIPPED_MODELS / "terrain", trunk, CLASSES)
    kept = runs.load_run(tmp_path).network.backbone.state_dict()
    assert all(
        torch.equal(kept[name], value)
        for name, value in trunk.backbone.state_dict(prefix="backbone.").items()
        if ".fc." not in name
    )


@pytest.mark.parametrize(
    ("recipe", "changes", "more", "message"),
    [
        ("mtsnet", {"size_px": 48}, (), "multiple of 32"),
        ("mtsnet", {"phrasings": "cones"}, (), "no class 'cone'"),
        ("mtsnet", {"validation_share": 0}, (), "no labels for the validation split"),
        ("mtsnet", {"sam": "/no/such/sam"}, (), "setting 'sam': cannot load"),
        ("mtsnet", {"text_encoder": "/no/such/bert"}, (), "setting 'text_encoder': cannot load"),
        ("mtsnet", {}, ("--start", "shipped"), "--start is for the onboard network"),
    ],
)
def test_a_bad_job_is_refused(tiny, data, tmp_path, capsys, recipe, changes, more, message):
    assert train(recipe, data, tmp_path / "run", tiny | changes, *more) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_models_that_do_not_belong_together_are_refused(tiny, data, cone_run, tmp_path, capsys):
    other = {"onnx_text_encoder": str(tiny_text.write_text_encoder(tmp_path / "other", 1))}
    assert train("onboard", data, tmp_path, tiny | other) == 1
    assert "must be the same model" in capsys.readouterr().err
    assert train("onboard", data, tmp_path, tiny, "--teacher", cone_run) == 1
    assert "a teacher needs the same classes" in capsys.readouterr().err
    assert main(["export-text", str(cone_run), "--out", str(tmp_path / "bundle")]) == 1
    assert "MTSNet is not exported" in capsys.readouterr().err


def test_a_checkpoint_of_sam_that_lacks_a_tensor_is_refused(tiny, tmp_path):
    path = shutil.copytree(tiny["sam"], tmp_path / "sam") / "model.safetensors"
    tensors = safetensors.torch.load(path.read_bytes())
    del tensors["vision_encoder.neck.conv1.weight"]
    safetensors.torch.save_file(tensors, path, {"format": "pt"})
    with pytest.raises(InputError, match="lacks 1 of SAM's"):
        load_sam(str(path.parent))


def test_attention_is_sam_s_own_within_a_window(tiny):
    attention = load_sam(tiny["sam"]).vision_encoder.layers[0].attn
    for table in (attention.rel_pos_h, attention.rel_pos_w):
        torch.nn.init.normal_(table)
    tokens = torch.randn(2, 4, 4, 32)
    torch.testing.assert_close(attend(attention, tokens), attention(tokens)[0])


def test_adapters_start_as_the_identity_and_the_local_cnn_counts(tiny):
    image, recipe = torch.from_numpy(frame(0)[0])[None, None], Recipe(**tiny)
    bare, adapted, full = (
        MtsNet(replace(recipe, adapter_width=width, local_cnn=cnn), 48).encode(image)[0]
        for width, cnn in ((0, False), (8, False), (8, True))
    )
    assert bare.shape == (1, 64, 4, 4)
    torch.testing.assert_close(bare, adapted)
    assert not torch.allclose(bare, full, atol=0.01)


def test_the_focal_loss_is_the_paper_s():
    scores = torch.tensor([math.log(4), math.log(4), 500.0], requires_grad=True)  # p = 0.8
    wanted, counted = torch.tensor([1.0, 0, 0]), torch.tensor([True, True, False])
    loss = focal_loss(scores, wanted, counted, Recipe(focal_alpha=0.25, focal_gamma=0.5))
    by_hand = -0.25 * 0.2**0.5 * math.log(0.8) - 0.75 * 0.8**0.5 * math.log(0.2)
    assert loss.item() == pytest.approx(by_hand / 2)
    assert torch.autograd.grad(loss, scores)[0].sign().tolist() == [-1, 1, 0]


@pytest.mark.parametrize(("blank_pairs", "signs"), [(True, [1, 1, -1, 1]), (False, [0, 0, -1, 0])])
def test_blank_pairs_teach_an_absent_class_a_blank_mask(blank_pairs, signs):
    sand = Frames(CLASSES, ["a"], ["a"], frame(0)[0][None], np.full((1, 64, 64), 2, np.uint8))
    recipe, texts = Recipe(blank_pairs=blank_pairs, batch_size=2), torch.eye(4)[:, None]
    task = TextTask(recipe, CLASSES, list(texts), [sand], [sand], Teachers())
    scores = torch.zeros(2, 4, 64, 64, requires_grad=True)
    task.losses(lambda *_: scores, 0)["labels"].backward()
    assert scores.grad.sum((0, 2, 3)).sign().tolist() == signs


def test_no_teacher_calls_the_sky_terrain_and_each_sees_its_own_size():
    soil_then_sky, shown = torch.tensor([[[[30.0, 0]], [[0, 30]]]]), []

    def undecided(images, _):
        shown.append(images.tolist())
        return torch.zeros(images.shape)

    teachers = Teachers(lambda _: soil_then_sky, undecided, 1)
    taught = teachers(torch.tensor([[[[10, 30]]]], dtype=torch.uint8), torch.ones(1, 1, 8))
    assert taught.flatten().tolist() == pytest.approx([0.75, 0])
    assert shown == [[[[[20]]]]]


def test_scores_ignore_unlabelled_pixels_and_average_a_class_s_phrasings():
    labels = np.array([[[0, 0, 1, 255]], [[1, 1, 1, 255]], [[255] * 4]], np.uint8)
    masks = np.array([[[1, 1, 0, 1], [1, 0, 1, 0]], [[0, 0, 0, 1], [1, 0, 0, 0]], [[1] * 4] * 2])
    tallied = counts.count(masks.astype(bool)[:, :, None], labels, [0, 0])
    scores = scoring.summarise(tallied, list("abc"), [("soil", "soil"), ("soil", "dirt")])
    assert scores["iou"] == {"soil": (100 + 25) / 2, "mean": (100 + 25) / 2}
    assert scores["blank_when_absent"] == {"soil": 50, "all": 50}


def test_conequest_keeps_its_own_split_and_may_lack_tiles(cones, tmp_path):
    found = [datasets.load(cones, split, 128, 0.5) for split in ("train", "validation", "test")]
    assert [len(frames.names) for frames in found] == [18, 9, 9]
    image, mask = tiny_text.orbital_patch(2, 1)
    assert np.array_equal(found[0].images[1], image)
    assert np.array_equal(found[0].labels_as(["cone", "background"])[1], 1 - mask)
    part = shutil.copytree(cones, tmp_path / "part", ignore=shutil.ignore_patterns("E-0*"))
    assert datasets.load(part, "test", 32, 0).names == [
        f"E084_N12_{i:05d}.tif" for i in (9, 10, 11)
    ]
    (part / "E084_N12/output_dir/E084_N12_00009.tif").unlink()
    with pytest.raises(InputError, match=r"output_dir/E084_N12_00009\.tif"):
        datasets.load(part, "test", 32, 0)
    (part / "ConeQuest_data.csv").write_text("Patch Id,Region\n")
    with pytest.raises(InputError, match="no column 'BM-1 Set'"):
        datasets.load(part, "test", 32, 0)
