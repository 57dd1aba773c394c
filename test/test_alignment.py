"""APAS: each loss against a value worked out another way, and every stage on a tiny set."""

import json
import shutil
from dataclasses import replace
from math import exp, log
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
import transformers

from benchmarks import alignment as benchmark
from offline_training.alignment import labelling, losses, runs, stages
from offline_training.alignment.prompts import Prompts
from offline_training.alignment.recipe import Recipe
from offline_training.alignment.sam import Sam
from offline_training.alignment.scoring import HeldOut, agreement, percent
from offline_training.cli import main
from offline_training.datasets.rocks import UNSURE, load_rocks, split_of, write_rocks

TINY = {
    "size_px": 64,
    "batch_size": 6,
    "tune_steps": 150,
    "tune_rate": 0.01,
    "judge_boxes": 16,
    "judge_steps": 4,
    "judge_batch_size": 4,
    "prefer_steps": 3,
    "prefer_rate": 0.001,
}


def row(*values):
    """One box's masks or logits, each a single row of pixels."""
    return torch.tensor(values)[None, :, None]


def logit(probabilities):
    return torch.logit(probabilities.double())


def test_supervised_loss_is_the_best_candidates_and_skips_unknown_pixels():
    logits = logit(row([0.2, 0.9, 0.9, 0.9], [0.8, 0.6, 0.1, 0.9], [0.9, 0.9, 0.9, 0.1]))
    truth, known = row([True, True, False, False]), row([True, True, True, False])
    entropy = -(log(0.8) + log(0.6) + log(0.9)) / 3
    dice = 1 - (2 * 1.4 + 1) / (1.5 + 2 + 1)
    expected_iou = (abs(0.5 - 1 / 3) + abs(0.9 - 1) + abs(0.5 - 2 / 3)) / 3
    loss = losses.supervised(logits.float(), torch.tensor([[0.5, 0.9, 0.5]]), truth, known)
    assert loss.item() == pytest.approx(entropy + dice + expected_iou, abs=1e-6)


def test_uncertainty_is_the_candidates_disagreement():
    apart = row([1.0, -1, -1, -1], [1.0, 1, -1, -1], [1.0, 1, 1, 1])
    found = losses.uncertainty(torch.cat([apart, apart.abs(), -apart.abs()]))
    assert found.tolist() == pytest.approx([1 - (1 / 2 + 2 / 4 + 1 / 4) / 3, 0, 0])


def test_ranking_loss_skips_ties_and_rating_loss_is_a_squared_error():
    scores, ious = torch.tensor([[2.0, 0.0, 3.0]]), torch.tensor([[0.9, 0.4, 0.4]])
    wins = exp(2) / (exp(2) + exp(0)), exp(2) / (exp(2) + exp(3))
    assert losses.ranking(scores, ious).item() == pytest.approx(-log(wins[0] * wins[1]) / 2)
    assert losses.ranking(scores, torch.ones(1, 3)).item() == 0
    rated = logit(torch.tensor([[0.8, 0.5, 0.1]])).float()
    assert losses.rating(rated, ious).item() == pytest.approx((0.01 + 0.01 + 0.09) / 3)


def test_preference_loss_is_dpo_on_bernoulli_likelihoods():
    torch.manual_seed(0)
    logits, reference = 3 * torch.randn(2, 4, 5, 5)
    winner, loser = torch.rand(2, 4, 5, 5) > 0.5

    def log_ratio(mask):
        ours, theirs = (torch.distributions.Bernoulli(logits=z) for z in (logits, reference))
        return (ours.log_prob(mask.float()) - theirs.log_prob(mask.float())).sum((1, 2))

    margins = (log_ratio(winner) - log_ratio(loser)) / (winner != loser).sum((1, 2))
    expected = np.mean([log(1 + exp(-0.7 * margin)) for margin in margins.tolist()])
    assert losses.preference(logits, reference, winner, loser, 0.7).item() == pytest.approx(
        expected
    )
    assert losses.preference(logits, reference, winner, winner, 0.7).item() == pytest.approx(log(2))


def test_the_anchor_is_the_divergence_from_the_reference():
    found = losses.divergence(logit(row([0.5, 0.3])), logit(row([0.9, 0.3])))
    assert found.item() == pytest.approx((0.9 * log(0.9 / 0.5) + 0.1 * log(0.1 / 0.5)) / 2)


def test_a_judges_accuracy_counts_no_tied_pair():
    scores = torch.tensor([[3.0, 2, 1], [1, 3, 2]])
    found = agreement(scores, torch.tensor([[0.8, 0.8, 0.9], [0.5, 0.9, 0.1]]))
    assert found["top_1"][0].tolist() == [False, True]
    assert [each.tolist() for each in found["pairwise"]] == [[0, 2], [2, 3]]
    assert found["iou_of_choice"][0].tolist() == pytest.approx([0.8, 0.9])


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    torch.manual_seed(0)
    backbone = {
        "hidden_size": 8,
        "embed_dim_per_stage": [8, 16, 32, 64],
        "blocks_per_stage": [1, 1, 1, 1],
        "window_size_per_stage": [4, 4, 4, 2],
        "global_attention_blocks": [],
    }
    config = transformers.Sam2Config(
        vision_config={
            "backbone_config": transformers.Sam2HieraDetConfig(**backbone),
            "backbone_channel_list": [64, 32, 16, 8],
            "fpn_hidden_size": 32,
        },
        prompt_encoder_config={"hidden_size": 32},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 32, "num_attention_heads": 2},
    )
    model = transformers.Sam2Model(config)
    for layer in model.modules():  # transformers' own start is too faint to learn from in seconds
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d | torch.nn.Linear):
            layer.reset_parameters()
    model.save_pretrained(folder := tmp_path_factory.mktemp("sam"))
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Two bright discs a frame, and an unsure corner."""
    root, random = tmp_path_factory.mktemp("rocks"), np.random.default_rng(0)
    for split, count in (("train", 4), ("validation", 2), ("test", 2)):
        for scene in [n for n in range(99) if split_of(str(n)) == split][:count]:
            ids = np.zeros((48, 80), np.uint16)
            for number, x in enumerate((18, 56), 1):
                centre = (random.integers(-4, 5, 2) + np.array([x, 26])).tolist()
                cv2.circle(ids, centre, int(random.integers(9, 14)), number, -1)
            image = np.where(ids, 200, 60) + random.integers(0, 20, ids.shape)
            ids[:4, :4] = UNSURE
            write_rocks(root, f"{scene}__0", image.astype(np.uint8), ids)
    return root


@pytest.fixture(scope="module")
def recipe(checkpoint):
    return Recipe(sam=str(checkpoint), **TINY)


def settings(checkpoint, **changes):
    return [f"--set={key}={value}" for key, value in {"sam": checkpoint, **TINY, **changes}.items()]


@pytest.fixture(scope="module")
def trained(checkpoint, data, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    assert main(["align", f"--data={data}", f"--out={run}", *settings(checkpoint)]) == 0
    return run


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


@pytest.fixture
def detector(monkeypatch):
    """It boxes whatever is bright."""

    def detect(image):
        stats = cv2.connectedComponentsWithStats((image > 128).view(np.uint8))[2]
        return SimpleNamespace(boxes_px=stats[1:, :4].astype(np.float32))

    monkeypatch.setattr(labelling, "RockDetector", lambda _: SimpleNamespace(detect=detect))


def test_decoding_cached_embeddings_gives_what_transformers_does(recipe):
    sam = Sam(recipe)
    image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    boxes = np.float32([[4, 8, 30, 40], [33, 2, 60, 20]])
    pixels = (image[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    inputs = [torch.tensor(a[None]).float().to(sam.device) for a in (pixels, boxes)]
    with torch.no_grad():
        expected = sam.model(inputs[0].permute(0, 3, 1, 2), input_boxes=inputs[1])
        logits, scores = sam.decode(sam.prompts([image], [boxes]))
    tolerance = 0.002 if sam.device.type == "cpu" else 0.05
    assert (logits - expected.pred_masks[0]).abs().max() < tolerance * logits.abs().max()
    assert (scores - expected.iou_scores[0]).abs().max() < tolerance


def test_windows_hold_the_same_rock_in_logits_truth_and_mirror_image(recipe, data):
    rocks = Sam(recipe).rocks(load_rocks(data, "train"), mirror=True)
    truth, _ = rocks.truth()
    whole = rocks.ids[rocks.prompts.views] == rocks.numbers[:, None, None]
    assert losses.overlap(rocks.prompts.crop(whole[:, None]) > 0.5, truth).min() > 0.95
    assert losses.overlap(truth[:8], truth[8:].flip(-1)).min() > 0.98
    assert truth.float().mean().item() == pytest.approx(np.pi / 4 / 1.4**2, abs=0.05)


def test_masks_are_the_expected_best_cut_to_windows_and_scored_by_frame(recipe, data, monkeypatch):
    sam, frames = Sam(recipe), load_rocks(data, "test")

    def decode(prompts):  # the second candidate is everything, and surer for a box further right
        logits = -torch.ones(len(prompts), 3, 16, 16, device=sam.device)
        logits[:, 1] = 1 + prompts.boxes[:, :1, None]
        return logits, logits.new_tensor([0.1, 0.9, 0.5]).expand(len(prompts), 3)

    monkeypatch.setattr(sam, "decode", decode)
    sam.chunk = 1
    expected = np.zeros((48, 80))
    expected[8:22, 6:34], expected[8:22, 28:42] = 2, 1
    found = sam.instances(frames[0].image, np.float32([[30, 10, 40, 20], [10, 10, 30, 20]]))
    assert np.array_equal(found, expected)
    said = [(sam.instances(f.image, f.boxes) > 0) & (f.ids != UNSURE) for f in frames]
    areas = np.array([(f.mask.sum(), s.sum()) for f, s in zip(frames, said, strict=True)]).T
    scores = percent(HeldOut(sam, frames).masks(sam))
    assert scores["iou"] == pytest.approx(100 * np.mean(areas[0] / areas[1]), abs=0.01)
    pairs = [(sam.instances(f.image, f.boxes), f.ids) for f in frames]
    each = [(b == n).sum() / ((a == n) & (b != UNSURE)).sum() for a, b in pairs for n in (1, 2)]
    assert scores["iou_by_rock"] == pytest.approx(100 * np.mean(each), abs=0.01)
    assert scores["dice"] == pytest.approx(200 * np.mean(areas[0] / areas.sum(0)), abs=0.01)


def test_fine_tuning_learns_the_rocks(trained, recipe, data):
    plain = Sam(recipe)
    held_out = HeldOut(plain, load_rocks(data, "test"))
    assert percent(held_out.masks(plain))["iou"] < 50
    assert percent(held_out.masks(runs.load_sam(trained, "tune")))["iou"] > 75


@pytest.mark.parametrize("objective", ["rank", "rate"])
def test_the_judge_learns_which_candidate_fits_the_image(objective):
    torch.manual_seed(0)
    distances = (torch.cartesian_prod(*[torch.arange(32) - 15.5] * 2).norm(dim=1)).view(32, 32)
    radii = torch.stack([torch.randperm(3) for _ in range(48)]) * 4 + 5.0
    radii = torch.cat([radii, radii[:, :1]], 1)  # the image shows the first
    seen = (distances < radii[..., None, None]).float()
    seen = torch.cat([seen, seen[:, 3:].repeat(1, 3, 1, 1)], 1)
    ious = losses.overlap(seen[:, :3] > 0, seen[:, 3:4] > 0)
    short = Recipe(objective=objective, judge_steps=80, judge_batch_size=6)
    judge = stages.train_judge(seen[:32], ious[:32], short)
    shuffled = torch.cat([seen[32:, [1, 2, 0]], seen[32:, 3:]], 1)
    assert (judge(shuffled).argmax(1) == 2).float().mean() > 0.9


def test_selection_keeps_the_most_uncertain_and_pairs_them_with_sams_answer():
    doubts = torch.tensor([2, 64, 8, 32, 0, 16])  # rows that only the last candidate lacks
    logits = torch.ones(6, 3, 64, 64)
    logits[:, 2] = torch.where(torch.arange(64) < doubts[:, None], -1.0, 1.0)[..., None]
    expected = torch.eye(3)[[0, 1, 0, 0, 0, 2]]
    reference = SimpleNamespace(candidates=lambda part: (logits, expected))
    pool = Prompts([torch.rand(6, 1, 4, 4)], torch.arange(6), torch.tensor([[0.0, 0, 1, 1]] * 6))

    def select(**changes):
        verdict = torch.tensor([[2.0, 3, 1]] * 6)
        return stages.select(stages.pair_up(reference, lambda _: verdict, pool), Recipe(**changes))

    pairs = select(kept_share=0.5)
    assert pairs.places.tolist() == [1, 3, 5]
    assert pairs.uncertainty.tolist() == pytest.approx([2 / 3, 1 / 3, 1 / 6])
    assert (pairs.winners.tolist(), pairs.losers.tolist()) == ([1, 1, 1], [2, 0, 2])
    assert select(kept_share=1, threshold=0.3).places.tolist() == [1, 3]
    by_chance = [select(kept_share=0.5, selection="random", seed=n).places for n in range(5)]
    assert [len(places) for places in by_chance] == [3] * 5
    assert len(torch.cat(by_chance).unique()) > 3


def test_dpo_moves_the_answer_towards_the_winner_and_leaves_the_reference(trained, recipe, data):
    reference = runs.load_sam(trained, "tune")
    pool = reference.rocks(load_rocks(data, "train")).prompts
    before, expected = reference.candidates(pool)
    areas, boxes = (before > 0).sum((2, 3)), torch.arange(len(pool))
    grown = []
    for order in ((areas.argmax(1), areas.argmin(1)), (areas.argmin(1), areas.argmax(1))):
        pairs = stages.Pairs(boxes, pool.boxes, None, *order)
        policy = stages.prefer(reference, pool, pairs, replace(recipe, prefer_steps=8))
        change = (policy.candidates(pool)[0] - before)[boxes, expected.argmax(1)]
        disputed = (before[boxes, areas.argmax(1)] > 0) & (before[boxes, areas.argmin(1)] <= 0)
        grown.append(change[disputed].mean().item())
    assert grown[0] > 0.05
    assert grown[1] < -0.05
    assert torch.equal(reference.candidates(pool)[0], before)


def test_stages_go_on_one_at_a_time_on_unlabelled_images(run, data, detector, capsys):
    align = ["align", f"--data={data}", f"--out={run}"]
    unlabelled = ["--images", str(data / "images")]
    assert (
        main([*align, *unlabelled, "--first=select", "--last=select", "--set=kept_share=0.25"]) == 0
    )
    selected = json.loads(capsys.readouterr().out)["select"]
    assert (selected["boxes"], selected["pairs"]) == (32, 8)
    assert not runs.stage_file(run, "prefer").exists()
    assert main([*align, "--first=prefer"]) == 1
    assert "not pairs on the images given" in capsys.readouterr().err
    assert main([*align, *unlabelled, "--first=prefer", "--set=beta=0.2"]) == 0
    assert json.loads(capsys.readouterr().out)["prefer"]["iou"] > 70
    stored = json.loads((run / "run.json").read_text())["recipe"]
    assert (stored["kept_share"], stored["beta"], stored["size_px"]) == (0.25, 0.2, 64)
    tuned, aligned = (runs.read(run, stage)["mask_tokens.weight"] for stage in ("tune", "prefer"))
    assert not torch.equal(tuned, aligned)


def test_labelling_writes_a_folder_that_training_reads(run, data, detector, tmp_path):
    images = shutil.copytree(data / "images", tmp_path / "images")
    cv2.imwrite(str(images / "bare.png"), np.zeros((20, 30), np.uint8))
    assert main(["label", str(run), str(images), f"--out={tmp_path / 'out'}"]) == 0
    labelled = {frame.name: frame for frame in load_rocks(tmp_path / "out")}
    assert labelled.pop("bare").ids.max() == 0
    for frame in load_rocks(data):
        said = labelled.pop(frame.name)
        assert said.ids.max() == 2
        assert (said.mask & frame.mask).sum() / (said.mask | frame.mask).sum() > 0.7


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "holds a run"),
        ("--first=prefer --last=judge", "--first comes after --last"),
        ("--first=prefer --set=tune_rate=0.1", "run with another 'tune_rate'"),
        ("--first=select --set=threshold=1", "none of 16 boxes is selected"),
        ("--first=judge --set=cache_gb=0", "raise 'cache_gb'"),
        ("--out=new --set=size_px=100", "a multiple of 32"),
        ("--out=new --set=sam=./run", "cannot be loaded as a SAM 2 checkpoint"),
        ("--out=new --detector=bundle", "--images, which is not given"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(run, data, words, cause, capsys, monkeypatch):
    monkeypatch.chdir(run.parent)
    before = {path: path.read_bytes() for path in run.iterdir()}
    assert main(["align", f"--data={data}", "--out=run", *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in run.parent.glob("*/*")} == before


def test_damaged_weights_are_refused(run, data, capsys):
    label = ["label", str(run), str(data / "images"), f"--out={run.parent / 'out'}"]
    weights = runs.stage_file(run, "prefer")
    for content, cause in (
        (weights.read_bytes()[:-9], "truncated"),
        (runs.stage_file(run, "judge").read_bytes(), "not this run's weights"),
    ):
        weights.write_bytes(content)
        assert main(label) == 1
        assert cause in capsys.readouterr().err


def test_the_benchmark_measures_every_table(checkpoint, data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(benchmark, "SWEEPS", {"beta": (0.5,)})
    short = settings(checkpoint, tune_steps=2, judge_steps=1, prefer_steps=1, batch_size=2)
    benchmark.main([str(tmp_path), f"--real={data}", f"--simulated={data}", "--seeds=1", *short])
    printed = capsys.readouterr().out
    counts = [printed.count(f"| {row} |") for row in ("DPO on selected pairs", "rate", "beta 0.5")]
    assert counts == [3, 3, 2]


def test_the_table_averages_seeds_and_resamples_whole_scenes(tmp_path):
    def line(name, *ious):
        scores = {"iou": [[iou, 1] for iou in ious]}
        return json.dumps({"table": "t", "row": name, "scenes": ["a", "a", "b"], "scores": scores})

    lines = [line("fine-tuned", 0.1, 0.3, 0.8), line("fine-tuned", 0.3, 0.5, 1.0)]
    lines += [line("DPO", 0.2, 0.4, 0.8), line("DPO", 0.4, 0.6, 1.0)]
    (tmp_path / "results").write_text("\n".join(lines))
    tuned, dpo = benchmark.tables(tmp_path / "results").splitlines()[2:4]
    assert "| 2 | 50.0 ± 10.0 (30.0 to 90.0) |" in tuned
    assert "| +6.67 (+0.00 to +10.00) |" in dpo
