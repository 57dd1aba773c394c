"""Through the launch file, with launch_testing. It needs a ROS installation."""

import unittest
from pathlib import Path

import launch_testing
import pytest
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest
from support.probe import Probe, check_outputs, rectified_cameras

from benchmarks import data
from launch import LaunchDescription
from mars_terrain_perception import Pipeline, StereoFrame

pytestmark = [pytest.mark.launch, pytest.mark.ros]


@pytest.mark.launch_test
def generate_test_description():
    path = Path(__file__).parents[1] / "launch/perception.launch.py"
    launched = IncludeLaunchDescription(str(path), launch_arguments=[("namespace", "rig")])
    return LaunchDescription([launched, ReadyToTest()])


class TestOutputs(unittest.TestCase):
    def test_a_pair_comes_back_as_the_pipeline_s_values(self):
        if data.DATA.is_dir():
            real = data.navcam_result("0395")
            images, rig = (real.left, real.right), real.rig
        else:
            simulated = data.mars_shot(0, 640, 480).frame
            images, rig = (simulated.left, simulated.right), data.navcam(640, 480)
        frame = StereoFrame(*images, rectified_cameras(rig), True)
        probe = Probe("/rig")
        self.addCleanup(probe.close)
        check_outputs(probe, frame, Pipeline().process(frame))


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_node_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
