"""The map in odom and the planner, through real topics."""

import itertools

import numpy as np
import pytest

from mars_terrain_perception.messages.inputs import read_grid
from mars_terrain_perception.messages.outputs import link
from mars_terrain_perception.messages.transforms import pose_matrix
from mars_terrain_perception.results import LETHAL, UNKNOWN
from mars_terrain_perception.simulation import Mount, Terrain, make_scene, navcam, photograph
from mars_terrain_perception.simulation.rocks import make_rock

pytestmark = pytest.mark.ros


def moved(x=0.0, y=0.0):
    pose = np.eye(4)
    pose[:2, 3] = x, y
    return pose


class Rover:
    """Publishes one pair again and again, from a base at (100, 50) in odom."""

    def __init__(self, probe, shot, base_from_camera):
        self.probe, self.frame, self.seconds = probe, shot.frame, itertools.count(10)
        self.links = [
            ("odom", "base_link", moved(100, 50)),
            ("base_link", "left_optical", base_from_camera),
            ("left_optical", "right_optical", moved(0.424)),
        ]
        self.imu = None
        probe.listen("nav_msgs/OccupancyGrid", "traverse/cost")

    def tick(self):
        stamp = {"sec": next(self.seconds)}
        links = [link({"stamp": stamp, "frame_id": parent}, *rest) for parent, *rest in self.links]
        self.probe.publish("/tf", "tf2_msgs/TFMessage", {"transforms": links})
        if self.imu:
            self.probe.publish(
                "imu",
                "sensor_msgs/Imu",
                {"header": {"stamp": stamp, "frame_id": "base_link"}} | self.imu,
            )
        self.probe.send(self.frame, stamp["sec"])

    def cost(self, x, y, reach=0):
        message = self.probe.heard.get("traverse/cost")
        if message is None or message.header.frame_id != "odom":
            return np.array([])
        cost, grid = read_grid(message)
        row, column = grid.cell_at(100 + x, 50 + y)
        return cost[row - reach : row + reach + 1, column - reach : column + reach + 1]


@pytest.fixture
def rover(probe, flat):
    scene = flat.with_objects(make_rock((4, 0, 0), 0.6, 0.3, 1, np.random.default_rng(0)))
    shot = photograph(scene, navcam(640, 480), Mount(pitch_deg=30))
    return Rover(probe, shot, shot.world_from_camera)


@pytest.mark.parametrize("stopping", ["camera", "TF"])
def test_a_goal_gives_a_path_that_is_withdrawn_with_the_map(start, probe, rover, stopping):
    start("perception")
    start("planner")
    heard = probe.heard
    probe.listen("nav_msgs/Path", "traverse/path")
    probe.listen("sensor_msgs/PointCloud2", "traverse/obstacles")
    probe.listen("vision_msgs/Detection3DArray", "rocks/detections_3d")
    goal = {"header": {"frame_id": "base_link"}, "pose": {"position": {"x": 6.5}}}

    def tick():
        rover.tick()
        probe.publish("goal_pose", "geometry_msgs/PoseStamped", goal)

    probe.until(lambda: len(heard) == 5 and heard["traverse/path"].poses, tick)
    track = np.array(
        [(p.pose.position.x - 100, p.pose.position.y - 50) for p in heard["traverse/path"].poses]
    )
    assert heard["traverse/path"].header.frame_id == "odom"
    assert track[[0, -1]] == pytest.approx(np.array([(0, 0), (6.5, 0)]), abs=0.1)
    assert np.hypot(track[:, 0] - 4, track[:, 1]).min() > 0.6
    assert (rover.cost(4, 0, 2) == LETHAL).any()
    obstacles = np.frombuffer(heard["traverse/obstacles"].data, "<f4").reshape(-1, 3)
    mount = rover.links[1][2]
    assert mount[:3] @ (*obstacles.mean(axis=0), 1) == pytest.approx((4, 0, 0.15), abs=0.2)
    (rock,) = heard["rocks/detections_3d"].detections
    assert rock.id == "1"
    assert (mount @ pose_matrix(rock.bbox.center.position, rock.bbox.center.orientation))[
        :2, 3
    ] == pytest.approx((4, 0), abs=0.15)

    del rover.links[0]
    probe.until(
        lambda: (rover.cost(0, 0, 150) == UNKNOWN).all() and not heard["traverse/path"].poses,
        rover.tick if stopping == "TF" else lambda: None,
        timeout_s=15,
    )
    cause = "'odom' to 'left_optical' is stale" if stopping == "TF" else "nothing received"
    probe.until(lambda: cause in probe.status, rover.tick if stopping == "TF" else lambda: None, 15)


@pytest.mark.parametrize("source", ["orientation", "acceleration"])
def test_an_imu_shows_the_hillside_that_planar_odometry_hides(start, probe, source):
    start("perception")
    shot = photograph(
        make_scene(0, Terrain(0, 0, 0, 0, 25, 0, tracks=False)),
        navcam(640, 480),
        Mount(pitch_deg=5),
    )
    sine, cosine = np.sin(np.radians(25)), np.cos(np.radians(25))
    base_from_world = np.array(
        [[cosine, 0, sine, 0], [0, 1, 0, 0], [-sine, 0, cosine, 0], [0, 0, 0, 1]]
    )
    rover = Rover(probe, shot, base_from_world @ shot.world_from_camera)
    probe.until(lambda: rover.cost(4, 0, 3).size and rover.cost(4, 0, 3).max() < LETHAL, rover.tick)
    rover.imu = {
        "orientation": {
            "orientation": {"y": -np.sin(np.radians(12.5)), "w": np.cos(np.radians(12.5))}
        },
        "acceleration": {"linear_acceleration": {"x": 3.71 * sine, "z": 3.71 * cosine}},
    }[source]
    probe.until(lambda: (rover.cost(4, 0, 3) == LETHAL).all(), rover.tick, 20)


def test_a_baseline_far_from_tf_s_is_named_and_gives_depth_but_no_map(start, probe, rover):
    rover.links[2] = "left_optical", "right_optical", moved(0.12)
    start("perception")
    probe.listen("sensor_msgs/Image", "depth")
    probe.until(
        lambda: "baseline is 0.424 m, but TF" in probe.status and "depth" in probe.heard, rover.tick
    )
    probe.heard.pop("traverse/cost", None)
    later = next(rover.seconds) + 2
    probe.until(lambda: probe.heard["depth"].header.stamp.sec >= later, rover.tick)
    assert "traverse/cost" not in probe.heard or set(probe.heard["traverse/cost"].data) == {-1}
