"""Prompts on a running node."""

import os

import numpy as np
import pytest
from support import words
from support.probe import PERCEPTION
from support.rover import Rover
from support.words import GOAL_M, ROCK_M, clearance_m

from mars_terrain_perception.results import LETHAL

pytestmark = pytest.mark.ros
MASK = "terrain/query/avoid_sandy_ripples"


def test_a_prompt_set_at_run_time_has_a_topic_and_moves_the_path(
    start, probe, slab_ahead, tiny_text_model
):
    start("perception", "-p", f"query.model:={tiny_text_model}", "-p", "terrain.enabled:=false")
    start("planner")
    rover = Rover(probe, words.darkened(slab_ahead), slab_ahead.world_from_camera)
    probe.listen("nav_msgs/Path", "traverse/path")
    probe.listen("sensor_msgs/Image", MASK)

    def tick():
        rover.tick()
        goal = {"header": {"frame_id": "base_link"}, "pose": {"position": {"x": GOAL_M[0]}}}
        probe.publish("goal_pose", "geometry_msgs/PoseStamped", goal)

    def clearance():
        poses = probe.heard["traverse/path"].poses if "traverse/path" in probe.heard else ()
        track = [(p.pose.position.x - 100, p.pose.position.y - 50) for p in poses]
        return clearance_m(track) if track else np.nan

    probe.until(lambda: clearance() < 0.3, tick, 120)
    assert not probe.refusal(PERCEPTION, "query.prompts", ["Avoid sandy ripples"])
    probe.until(lambda: clearance() > 0.9 and MASK in probe.heard, tick, 30)
    mask = np.frombuffer(probe.heard[MASK].data, np.uint8)
    assert np.mean(mask == 255 * (rover.frame.left.ravel() < words.DARK)) > 0.995

    reason = probe.refusal(PERCEPTION, "query.prompts", ["soil", "a giraffe"])
    assert "cannot answer 'a giraffe'" in reason
    assert probe.parameter(PERCEPTION, "query.prompts") == ["Avoid sandy ripples"]
    probe.answered(MASK, 1000, lambda: rover.tick_at(1000))
    assert not probe.node.count_publishers("/rig/terrain/query/soil")

    rover.look_aside()
    assert not probe.refusal(PERCEPTION, "query.prompts", [])
    probe.answered("traverse/cost", 1001, lambda: rover.tick_at(1001))
    assert np.median(rover.cost(*words.PATCH_M, 3)) < 30
    assert (rover.cost(*ROCK_M, 3) == LETHAL).any()
    probe.until(lambda: not probe.node.count_publishers(f"/rig/{MASK}"), timeout_s=10)


def test_a_slow_encoder_holds_up_only_the_prompts_that_need_it(
    start, probe, tiny_text_model, tmp_path
):
    model = words.write_encoder(tmp_path) / "onnx/model.onnx"
    content = model.read_bytes()
    model.unlink()
    os.mkfifo(model)
    paths = f"query.model:={tiny_text_model}", f"query.encoder:={tmp_path}"
    start("perception", "-p", paths[0], "-p", paths[1], "-p", "terrain.enabled:=false")
    assert "try again" in probe.refusal(PERCEPTION, "query.prompts", ["dunes = 1"])
    assert not probe.refusal(PERCEPTION, "query.prompts", ["soil"])
    model.write_bytes(content)
    assert not probe.refusal(PERCEPTION, "query.prompts", ["dunes = 1"])
    probe.until(lambda: "'dunes' finds sand" in probe.figures.get("prompts", ""), timeout_s=10)
