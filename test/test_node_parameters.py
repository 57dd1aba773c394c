"""Parameters at start-up and at run time."""

import subprocess

import numpy as np
import pytest
import yaml
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy, qos_profile_sensor_data
from support.probe import PERCEPTION, PLANNER, WALL_AT_5_M, command

from mars_terrain_perception.results import LETHAL

pytestmark = pytest.mark.ros


def parameter_file(folder, parameters):
    (folder / "parameters.yaml").write_text(
        yaml.safe_dump({"/**": {"ros__parameters": parameters}})
    )
    return "--params-file", str(folder / "parameters.yaml")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rover.max_step": 0.2}, "the nearest is 'rover.max_step_m'"),
        ({"disparity_range": 64}, "for 'disparity_range', set camera.nearest_range_m"),
        ({"terrain.model": "/no/such/model"}, "/no/such/model"),
        ({"query.prompts": []}, 'write [""]'),
        ({"qos_overrides./rig/depth.publisher.reliability": "often"}, "depth.publisher is not a"),
    ],
)
def test_a_bad_set_up_stops_the_node_with_its_cause(tmp_path, parameters, message):
    arguments = command("perception", *parameter_file(tmp_path, parameters))
    ended = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert message in ended.stderr
    assert "Traceback" not in ended.stderr


def test_parameters_are_described_and_a_refusal_gives_its_reason(start, probe):
    start("perception")
    names = ["rover.max_step_m", "stereo.speckle_px", "stereo.steering", "node.odom_frame"]
    step, speckle, steering, odom = probe.call(
        PERCEPTION, "describe_parameters", DescribeParameters, names=names
    ).descriptors
    assert step.description == "A higher step or deeper hole is lethal"
    assert [(r.from_value, r.to_value) for r in step.floating_point_range] == [(0.01, 10)]
    assert [(r.from_value, r.to_value) for r in speckle.integer_range] == [(0, 10_000)]
    assert steering.additional_constraints.startswith("semantic or edges or plain")
    assert (step.read_only, odom.read_only) == (False, True)
    for name, value, reason in (
        ("rover.max_step_m", 11.0, "out of range"),
        ("stereo.steering", "canny", "must be semantic or edges or plain"),
        ("terrain.model", "/no/such/model", "/no/such/model"),
        ("planner.margin_m", 0.5, "set it on traverse_planner"),
        ("rover.radius_m", 0.5, "read-only"),
    ):
        before = probe.parameter(PERCEPTION, name)
        assert reason in probe.refusal(PERCEPTION, name, value)
        assert probe.parameter(PERCEPTION, name) == before

    probe.listen("sensor_msgs/Image", "depth")
    assert not probe.refusal(PERCEPTION, "camera.baseline_m", 1.0)
    assert not probe.refusal(PERCEPTION, "node.max_skew_s", 0.06)
    probe.answered("depth", 7, lambda: probe.send(WALL_AT_5_M, late_ns=50_000_000))
    assert probe.median_depth == pytest.approx(20, abs=0.1)


def test_no_change_loses_a_fused_map_unasked_or_leaves_an_old_limit(start, probe, rover):
    start("perception")
    probe.listen("stereo_msgs/DisparityImage", "disparity")
    probe.until(rover.sees_rock, rover.tick)
    assert "deactivate the node first" in probe.refusal(PERCEPTION, "rover.max_step_m", 1.0)
    assert not probe.refusal(PERCEPTION, "camera.nearest_range_m", 2.0)
    rover.look_aside()
    disparity = probe.answered("disparity", 500, lambda: rover.tick_at(500))
    assert disparity.max_disparity == np.ceil(disparity.f * disparity.t / 2)
    probe.until(lambda: (rover.cost(0, 4, 2) == LETHAL).any(), lambda: rover.tick_at(501))
    assert rover.sees_rock()

    assert probe.change_state(PERCEPTION, "deactivate")
    for name in ("rover.max_step_m", "rover.max_roughness_m"):
        assert not probe.refusal(PERCEPTION, name, 1.0)
    assert probe.change_state(PERCEPTION, "activate")
    probe.until(
        lambda: (
            rover.cost(0, 3, 2).max() < LETHAL
            and probe.heard["traverse/cost"].header.stamp.sec == 502
        ),
        lambda: rover.tick_at(502),
    )
    assert not (rover.cost(0, 4, 2) == LETHAL).any()
    assert not rover.sees_rock()


def test_the_planner_takes_a_new_margin_at_once(start, probe, rover):
    start("perception")
    start("planner")
    probe.listen("nav_msgs/Path", "traverse/path")

    def clearance():
        poses = probe.heard["traverse/path"].poses if "traverse/path" in probe.heard else ()
        places = [(p.pose.position.x - 104, p.pose.position.y - 50) for p in poses]
        return min((np.hypot(*place) for place in places), default=0)

    probe.until(clearance, rover.tick_with_goal)
    before = clearance()
    assert "set it on terrain_perception" in probe.refusal(PLANNER, "rover.max_step_m", 1.0)
    assert not probe.refusal(PLANNER, "planner.margin_m", 0.7)
    probe.until(lambda: clearance() > before + 0.3, rover.tick, 20)


def test_qos_overrides_apply_and_one_that_cannot_match_is_named(start, probe, tmp_path):
    overrides = {
        "/rig/depth": {"publisher": {"reliability": "best_effort"}},
        "/rig/traverse/cost": {"publisher": {"durability": "volatile"}},
        "/rig/left/image_rect": {"subscription": {"reliability": "reliable", "depth": 5}},
    }
    start("perception", *parameter_file(tmp_path, {"qos_overrides": overrides}))
    probe.qos = qos_profile_sensor_data
    probe.told("the QoS of /rig/left/image_rect does not fit", lambda: probe.send(WALL_AT_5_M))
    depth, cost, labels = (
        probe.node.get_publishers_info_by_topic(topic)[0].qos_profile
        for topic in ("depth", "traverse/cost", "terrain/label_info")
    )
    assert depth.reliability == ReliabilityPolicy.BEST_EFFORT
    assert cost.durability == DurabilityPolicy.VOLATILE
    assert labels.durability == DurabilityPolicy.TRANSIENT_LOCAL
    name = "qos_overrides./rig/depth.publisher.reliability"
    assert "start-up" in probe.refusal(PERCEPTION, name, "reliable")
