"""Terrain asked for in words, through the API, the commands and the map."""

import json
import re
import shutil
from dataclasses import replace

import cv2
import huggingface_hub
import numpy as np
import pytest
from support import bags, words
from support.maps import cells
from support.pairs import save_pair
from support.words import GOAL_M, PATCH_M, ROCK_M, clearance_m

from benchmarks.queries import misreadings
from mars_terrain_perception import InputError, Pipeline, Planner, TerrainQuery, load_settings
from mars_terrain_perception.cli.main import main
from mars_terrain_perception.results import LETHAL, UNKNOWN
from mars_terrain_perception.terrain.prompts import read_prompts
from mars_terrain_perception.terrain.text_encoder import TextEncoder
from offline_training.text_guided.phrasings import read_phrasings

HALVES = np.repeat(np.array([[40, 200]], np.uint8), 300, axis=1).repeat(400, axis=0)
TURN = np.diag([-1.0, -1, 1, 1])


@pytest.fixture
def query(tiny_text_model):
    return TerrainQuery(tiny_text_model, device="cpu")


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)


@pytest.fixture(scope="module")
def ahead(slab_ahead):
    frame = words.darkened(slab_ahead).frame
    return replace(frame, up=None, odom_from_camera=slab_ahead.world_from_camera)


@pytest.fixture(scope="module")
def behind(ahead):
    return replace(ahead, odom_from_camera=TURN @ ahead.odom_from_camera, time_s=1)


@pytest.fixture
def asked(tiny_text_model):
    changes = {"query.model": str(tiny_text_model), "terrain.enabled": False, "map.range_m": 9}
    return Pipeline(load_settings(changes=changes))


def track(pipeline, frame):
    cost_map = pipeline.process(frame).cost_map
    path = Planner(pipeline.settings).plan(cost_map.cost, cost_map.grid, (0, 0, 0), GOAL_M)
    assert path.status == "complete"
    return path.poses


def test_one_encoding_answers_each_text_at_the_images_size(query):
    image = HALVES.copy()
    image[:100] = 0
    encoded = query.encode(image)
    sand, soil, rock = (query.answer(encoded, text) for text in ("sand", "soil", "bedrock"))
    assert (sand.shape, sand.dtype) == (image.shape, bool)
    assert np.mean(sand == (image == 40)) > 0.99
    assert np.mean(soil == (image == 200)) > 0.98
    assert not rock.any()
    assert not sand[:100].any()


@pytest.mark.parametrize(
    "text",
    [
        "  SANDY\tRipples\n",
        "sandy-ripples",
        "SandyRipples",
        "Please show me all the sandy ripples!",
        "don\u2019t drive on sandy ripples",
    ],
)
def test_a_term_needs_no_encoder_whatever_its_case_and_spacing(tiny_text_model, offline, text):
    query = TerrainQuery(tiny_text_model, encoder="nobody/nothing")
    assert query.understand(text).term == "sandy ripples"


def test_new_wording_is_answered_as_its_nearest_term(query):
    assert query.understand("Dunes").terrain == "sand"
    assert query.understand("dunes and sandy ripples").terrain == "sand"
    assert np.mean(query.answer(query.encode(HALVES), "firm dirt") == (HALVES == 200)) > 0.98


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a Giraffe", "not taught it"),
        ("zebra", "not clearly a terrain"),
        ("wet sand", "not taught 'wet'"),
        ("sandy dunes ripples sand damp", "not taught 'damp'"),
        ("no sand", "no negation"),
        ("rock-free soil", "no negation"),
        ("sandy dunes ripples sand sand and dirt", "a prompt of its own"),
        ("", "names no terrain"),
        ("avoid", "names no terrain"),
        ("sand\x1b[2J\udcff", "names no terrain"),
    ],
)
def test_what_the_model_cannot_know_is_refused_with_the_nearest_terms(query, text, reason):
    with pytest.raises(InputError, match=f"{reason}.* nearest known terms are '") as refusal:
        query.answer(query.encode(HALVES), text)
    assert str(refusal.value).isprintable()


def test_an_encoder_that_is_absent_or_another_is_named(tiny_text_model, tmp_path, offline):
    other = words.write_encoder(tmp_path / "other", words.AXES[::-1])
    for encoder, cause in (
        ("nobody/nothing", "cannot be fetched"),
        (tmp_path, "model.onnx: No such file"),
        (other, "not the text encoder that the model learnt from"),
    ):
        with pytest.raises(InputError, match=f"{cause}.*query.encoder.*'sandy ripples'"):
            TerrainQuery(tiny_text_model, encoder=encoder).understand("ripples")


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("vocabulary.json", lambda b: b[:-9], "not a vocabulary"),
        ("vocabulary.json", lambda b: b.replace(b'n": 1', b'n": 2'), "format version 2"),
        ("vocabulary.json", lambda b: b.replace(b'"crater",', b""), "has 9 texts"),
        ("vocabulary.npy", lambda b: b[:-9], "truncated"),
        ("vocabulary.npy", lambda b: b.replace(b"<f2'", b"|O' "), "not an array of numbers"),
        ("manifest.json", lambda b: b.replace(b'"answer"', b'"other"'), "do not fit"),
    ],
)
def test_a_damaged_bundle_is_named(tiny_text_model, tmp_path, name, spoil, cause):
    bundle = shutil.copytree(tiny_text_model, tmp_path / "bundle")
    (bundle / name).write_bytes(spoil((bundle / name).read_bytes()))
    with pytest.raises(InputError, match=f"{bundle}.*{cause}"):
        TerrainQuery(bundle)


def test_a_prompt_has_a_cost_and_a_name_fit_for_a_topic():
    written = ["Big  Rock", "avoid sand", "keep off soil = 1", "2 ../<b>", "песок", "沙=0.25"]
    prompts = read_prompts(written)
    assert [cost for _, cost in prompts.values()] == [0, 0.9, 1, 0, 0, 0.25]
    assert list(prompts)[:4] == ["big_rock", "avoid_sand", "keep_off_soil", "q2_b"]
    assert all(re.fullmatch("[a-z](_?[a-z0-9])*", name) for name in prompts)


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        (["sand"] * 9, "limit is 8 prompts"),
        ("s" * 10**7, "limited to 100 characters"),
        (["sand", " SAND = 1"], "repeats 'sand'"),
        *((f"sand={cost}", "must be 0 to 1") for cost in ("-0.1", "1.1", "nan", "", "high")),
        ([1], "must be a list of texts"),
        (None, "must be a list of texts"),
    ],
    ids=range(10),
)
def test_bad_prompts_are_refused_before_any_model_is_read(prompts, cause):
    changes = {"query.prompts": prompts, "query.model": "/absent", "terrain.enabled": False}
    with pytest.raises(InputError, match=cause):
        Pipeline(load_settings(changes=changes))


def test_only_what_is_wanted_is_computed(asked, ahead):
    idle = Pipeline(load_settings(changes={"query.model": "/absent", "terrain.enabled": False}))
    assert set(idle.process(ahead, ["masks"]).timings_ms) == {"rectify", "total"}
    asked.set_prompts(["sand"])
    assert "query" not in asked.process(ahead, ["cost_map"]).timings_ms
    result = asked.process(ahead, ["masks"])
    assert set(result.timings_ms) == {"rectify", "query", "total"}
    assert np.mean(result.masks["sand"] == (ahead.left < words.DARK)) > 0.995


def test_a_costly_prompt_changes_the_path_until_it_is_removed(asked, ahead):
    assert clearance_m(track(asked, ahead)) < 0.3
    asked.set_prompts(["avoid sandy ripples"])
    assert clearance_m(track(asked, ahead)) > 0.9
    with pytest.raises(InputError, match="giraffe"):
        asked.set_prompts(["soil", "a giraffe"])
    assert asked.settings.query.prompts == ("avoid sandy ripples",)
    assert clearance_m(track(asked, ahead)) > 0.9
    asked.set_prompts([])
    assert clearance_m(track(asked, ahead)) < 0.3


def test_prompts_only_raise_costs_and_leave_what_was_measured(asked, ahead, behind):
    plain = Pipeline(asked.settings)
    asked.set_prompts(["sand = 0.5"])
    for pipeline in (asked, plain):
        pipeline.process(ahead)
    for prompts, patch in (
        (["soil = 0.01", "sand = 0.5"], 49),
        (["sandy ripples = 1"], LETHAL),  # reworded and repriced while out of view
        ([], None),
    ):
        asked.set_prompts(prompts)
        result, measured = asked.process(behind), plain.process(behind).cost_map.cost
        assert (result.cost_map.cost >= measured).all()
        assert np.array_equal(result.cost_map.cost == UNKNOWN, measured == UNKNOWN)
        assert (cells(result, *ROCK_M, 0.3) == LETHAL).any()
        if patch:
            assert np.median(cells(result, *PATCH_M, 0.5)) == patch
    assert np.array_equal(result.cost_map.cost, measured)


def test_a_new_prompt_prices_ground_that_is_out_of_view_by_its_class(asked, slab_ahead, behind):
    pipeline = Pipeline(replace(asked.settings, terrain=load_settings().terrain))
    seen = replace(slab_ahead.frame, up=None, odom_from_camera=slab_ahead.world_from_camera)
    assert np.median(cells(pipeline.process(seen), *PATCH_M, 0.3)) < 60
    pipeline.set_prompts(["bedrock = 1"])
    result = pipeline.process(behind)
    assert np.median(cells(result, *PATCH_M, 0.3)) == LETHAL
    assert cells(result, 4, 2, 0.3).max() < 60


def test_the_command_writes_masks_or_nothing(tiny_text_model, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "a.jpg"), HALVES)
    command = ["query", str(tmp_path / "a.jpg"), "--out", str(tmp_path / "out")]
    command += ["--set", f"query.model={tiny_text_model}", "--text"]
    assert main([*command, "crater"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "nearest known terms" in line
    assert not (tmp_path / "out").exists()
    assert main([*command, "Sandy  Ripples"]) == 0
    mask = cv2.imread(str(tmp_path / "out/a.png"), cv2.IMREAD_UNCHANGED)
    assert np.mean(mask == 255 * (HALVES == 40)) > 0.99


def test_run_writes_each_prompts_mask(tiny_text_model, ahead, tmp_path, capsys):
    command = ["run", *map(str, save_pair(ahead, tmp_path)), "--rectified"]
    command += ["--out", str(tmp_path / "out"), "--set", f"query.model={tiny_text_model}"]
    (tmp_path / "out").mkdir()
    (tmp_path / "out/query_soil.png").touch()
    assert main([*command, "--set", "query.prompts=[avoid sand, bedrock]"]) == 0
    told = capsys.readouterr()
    assert "'avoid sand' finds sand, as 'sand', with cost 0.9" in told.out
    assert "query_soil.png is from an earlier run" in told.err
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert [prompt["name"] for prompt in summary["prompts"]] == ["avoid_sand", "bedrock"]
    mask = cv2.imread(str(tmp_path / "out/query_avoid_sand.png"), cv2.IMREAD_UNCHANGED)
    assert np.mean(mask == 255 * (ahead.left < words.DARK)) > 0.995


def test_replay_records_each_prompts_mask_and_reports_its_text_as_text(tiny_text_model, tmp_path):
    bag, out = bags.write_ros2(tmp_path / "wall", bags.walls(2)), tmp_path / "out"
    command = ["replay", str(bag), "--out", str(out), "--set", f"query.model={tiny_text_model}"]
    assert main([*command, "--set", "query.prompts=firm soil soil soil soil <soil>"]) == 0
    masks = bags.read(out / "outputs")["/terrain/query/firm_soil_soil_soil_soil_soil"]
    assert [np.median(bags.pixels(mask, np.uint8)) for mask in masks] == [255, 255]
    page = (out / "report.html").read_text()
    assert "soil &lt;soil&gt;' finds soil" in page
    assert "<soil>" not in page


def test_the_shipped_vocabulary_is_the_training_phrasings_and_needs_no_encoder(offline):
    query, taught = TerrainQuery(encoder="nobody/nothing"), read_phrasings()["train"]
    assert misreadings(query, taught) == ([], [])


def test_held_out_wording_is_understood_or_refused_as_documented():
    query = TerrainQuery()
    try:
        TextEncoder(query.vocabulary.encoder)
    except InputError as error:
        pytest.skip(str(error))
    refused, wrong = misreadings(query, read_phrasings()["test"])
    assert len(refused) <= 7
    assert wrong == ["the farthest dune"]


def test_the_shipped_model_steers_round_bedrock_when_told_to(slab_ahead):
    pipeline = Pipeline()
    frame = replace(slab_ahead.frame, up=None, odom_from_camera=slab_ahead.world_from_camera)
    assert clearance_m(track(pipeline, frame)) < 0.3
    pipeline.set_prompts(["Avoid the outcrop", "sandy ripples"])
    assert clearance_m(track(pipeline, frame)) > 0.9
    assert pipeline.process(frame, ["masks"]).masks["sandy_ripples"].mean() < 0.01
