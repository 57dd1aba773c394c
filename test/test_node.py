import subprocess
from dataclasses import replace

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from support.pairs import camera, plane
from support.probe import check_outputs, command, rectified_cameras

from benchmarks import data
from mars_terrain_perception import StereoFrame

pytestmark = pytest.mark.ros
WALL_AT_5_M = StereoFrame(*plane(20)[:2], (camera(), camera(tx=-100)))


def median_depth(probe):
    return np.nanmedian(np.frombuffer(probe.heard["depth"].data, np.float32))


@pytest.mark.data
def test_a_real_pair_comes_back_as_the_pipeline_s_values(start, probe, pipeline):
    start("perception")
    real = data.navcam_result("0395")
    frame = StereoFrame(real.left, real.right, rectified_cameras(real.rig), True)
    expected = pipeline.process(frame)
    assert expected.rocks[0].width_m == pytest.approx(0.85, abs=0.08)
    check_outputs(probe, frame, expected)


def test_the_simulated_camera_feeds_the_node(start, probe):
    start("perception")
    start("simulated_camera")
    probe.listen("vision_msgs/Detection3DArray", "rocks/detections_3d")
    probe.until(lambda: "rocks/detections_3d" in probe.heard)
    assert len(probe.heard["rocks/detections_3d"].detections) > 5


def test_a_best_effort_raw_camera_is_heard_and_parameters_apply(start, probe):
    start("perception", "-p", "node.rectified:=false", "-p", "camera.baseline_m:=1")
    probe.qos = qos_profile_sensor_data
    probe.listen("sensor_msgs/Image", "depth")
    probe.until(lambda: "depth" in probe.heard, lambda: probe.send(WALL_AT_5_M, leaf="image_raw"))
    assert median_depth(probe) == pytest.approx(20, abs=0.1)


def test_each_fault_is_explained_and_the_node_goes_on(start, probe):
    start("perception")
    probe.listen("sensor_msgs/Image", "depth")
    probe.until(lambda: "nothing received on /rig/left/image_rect" in probe.status)
    probe.until(
        lambda: "50.0 ms apart" in probe.status, lambda: probe.send(WALL_AT_5_M, late_ns=50_000_000)
    )
    probe.until(
        lambda: "left/image_rect: truncated" in probe.status,
        lambda: probe.send(WALL_AT_5_M, 8, spoil={"height": 999}),
    )
    swapped = replace(WALL_AT_5_M, left=WALL_AT_5_M.right, right=WALL_AT_5_M.left)
    probe.until(lambda: "swapped" in probe.status, lambda: probe.send(swapped, 9))
    assert "depth" not in probe.heard
    smaller = StereoFrame(*plane(20, 200, 100)[:2], (camera(200, 100), camera(200, 100, tx=-100)))
    probe.until(lambda: "depth" in probe.heard, lambda: probe.send(smaller, 2))
    assert median_depth(probe) == pytest.approx(5, abs=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-p", "rover.max_step:=0.2"), "the nearest is 'rover.max_step_m'"),
        (("-r", "right/image_rect:=left/image_rect"), "both eyes are remapped to one topic"),
    ],
)
def test_a_bad_set_up_stops_the_node_with_its_cause(arguments, message):
    ended = subprocess.run(
        command("perception", *arguments), capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 1
    assert message in ended.stderr
