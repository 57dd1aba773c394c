import importlib.util
import os
import signal
import subprocess

import numpy as np
import pytest
from support.devices import NO_GPU

from benchmarks.data import DATA
from mars_terrain_perception import Pipeline
from mars_terrain_perception.networks.compiler import MODULES
from mars_terrain_perception.simulation import Mount, Terrain, make_scene, navcam, photograph
from mars_terrain_perception.simulation.rocks import make_rock

os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_DOMAIN_ID=str(20 + os.getpid() % 80),
)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

# Not importorskip: under launch_testing's plugin, one file's skip would skip the whole folder.
NEEDS = {
    "test_alignment.py": "transformers",
    "test_datasets.py": "pycocotools",
    "test_engines.py": "onnx",
    "test_gpu_kernels.py": "triton",
    "test_launch.py": "launch_ros",
    "test_launch_arguments.py": "launch_ros",
    "test_launch_cameras.py": "launch_ros",
    "test_node.py": "rclpy",
    "test_node_inputs.py": "rclpy",
    "test_node_lifecycle.py": "rclpy",
    "test_node_parameters.py": "rclpy",
    "test_node_prompts.py": "rclpy onnx tokenizers",
    "test_queries.py": "onnx tokenizers",
    "test_navigation_nodes.py": "rclpy",
    "test_replay_live.py": "rclpy",
    "test_rock_training.py": "lightning",
    "test_text_model.py": "lightning",
    "test_text_training.py": "transformers",
    "test_terrain_model.py": "lightning",
    "test_training.py": "lightning",
    "test_training_losses.py": "lightning",
    "test_virtual_views.py": "pycolmap",
}
collect_ignore = [
    name
    for name, modules in NEEDS.items()
    if not all(map(importlib.util.find_spec, modules.split()))
]


def pytest_report_header():
    return [f"not run: {name}, which needs {NEEDS[name]}" for name in collect_ignore]


def pytest_runtest_setup(item):
    if item.get_closest_marker("data") and not DATA.is_dir():
        pytest.skip(f"no data in {DATA}")
    if item.get_closest_marker("gpu") and NO_GPU:
        pytest.skip(NO_GPU)
    if item.get_closest_marker("tensorrt") and not any(map(importlib.util.find_spec, MODULES)):
        pytest.skip("TensorRT is not installed")


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline()


@pytest.fixture(scope="session")
def flat():
    """Level soil with nothing on it."""
    bare = Terrain(rock_cover=0, sand=0, bedrock=0, relief_m=0, craters=0, tracks=False)
    return make_scene(0, bare)


@pytest.fixture(scope="session")
def shot():
    return photograph(make_scene(1, Terrain(rock_cover=0.1)), navcam(640, 480))


@pytest.fixture
def start():
    """Starts a node as its own process, and checks that Ctrl-C ends it cleanly."""
    from support.probe import command

    processes = []
    yield lambda *arguments: processes.append(subprocess.Popen(command(*arguments)))
    try:
        for process in processes:
            process.send_signal(signal.SIGINT)
        assert [process.wait(20) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()


@pytest.fixture
def probe():
    from support.probe import Probe

    probe = Probe("/rig")
    yield probe
    probe.close()


@pytest.fixture(scope="session")
def rock_ahead(flat):
    scene = flat.with_objects(make_rock((4, 0, 0), 0.6, 0.3, 1, np.random.default_rng(0)))
    return photograph(scene, navcam(640, 480), Mount(pitch_deg=30))


@pytest.fixture(scope="session")
def slab_ahead(flat):
    from support import words

    return words.slab_ahead(flat)


@pytest.fixture(scope="session")
def tiny_text_model(tmp_path_factory):
    from support import words

    return words.write_bundle(tmp_path_factory.mktemp("text"))


@pytest.fixture
def rover(probe, rock_ahead):
    from support.rover import Rover

    return Rover(probe, rock_ahead, rock_ahead.world_from_camera)
