"""The planner node: a goal and the cost map in, a path out."""

import math
import time
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from ..errors import InputError
from ..messages import outputs
from ..messages.inputs import read_grid, stamp_ns
from ..messages.transforms import Transforms, pose_matrix
from ..planning.planner import Planner, no_path
from ..results import Path
from .diagnostics import OK, WARN, Diagnostics
from .parameters import read_parameters
from .plumbing import LATCHED, build, listen_to_tf, message_type, spin


class PlannerNode(Node):
    """Plans at each new map and goal. Whenever it cannot, it publishes an empty path."""

    def __init__(self) -> None:
        super().__init__("traverse_planner", automatically_declare_parameters_from_overrides=True)
        self._settings, self._planner_settings = read_parameters(self)
        self._planner = Planner(self._planner_settings)
        self._transforms = Transforms(self._settings.map_timeout_s)
        self._diagnostics = Diagnostics(self)
        self._paths = self.create_publisher(message_type("nav_msgs/Path"), "traverse/path", LATCHED)
        self._goal: Any = None
        self._target: tuple[float, float] | None = None  # the goal, where it is fixed in the map
        self._map: Any = None
        self._map_at = -math.inf
        self._status = OK, "waiting for a goal on goal_pose"
        listen_to_tf(self, self._transforms)
        self.create_subscription(
            message_type("geometry_msgs/PoseStamped"), "goal_pose", self._on_goal, 2
        )
        self.create_subscription(
            message_type("nav_msgs/OccupancyGrid"), "traverse/cost", self._on_map, LATCHED
        )
        self.create_timer(0.5, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_goal(self, goal: Any) -> None:
        self._goal, self._target = goal, None
        self._replan()

    def _on_map(self, grid: Any) -> None:
        if self._map and (
            stamp_ns(grid) < stamp_ns(self._map)
            or grid.header.frame_id != self._map.header.frame_id
        ):
            self._planner = Planner(self._planner_settings)  # what it remembers lay on another map
        self._map, self._map_at = grid, time.monotonic()
        self._replan()

    def _watch(self) -> None:
        if self._map_is_stale():
            self._replan()
        self._diagnostics.report(*self._status, {})

    def _map_is_stale(self) -> bool:
        return time.monotonic() - self._map_at > self._settings.map_timeout_s

    def _replan(self) -> None:
        if self._goal is None:
            return
        try:
            path = self._plan()
        except InputError as error:
            path = no_path(str(error))
        self._status = WARN if path.status == "none" else OK, path.message
        frame = self._map.header.frame_id if self._map else self._settings.odom_frame
        header = {"stamp": self.get_clock().now().to_msg(), "frame_id": frame}
        self._paths.publish(build("nav_msgs/Path", outputs.path(path, header)))

    def _plan(self) -> Path:
        if self._map_is_stale():
            raise InputError(f"no recent map on {self.resolve_topic_name('traverse/cost')}")
        frame, at_ns = self._map.header.frame_id, stamp_ns(self._map)
        if frame != self._settings.odom_frame:
            raise InputError(f"the map is in '{frame}', not in '{self._settings.odom_frame}'")
        rover = self._transforms.lookup(frame, self._settings.base_frame, at_ns)
        if (
            self._target is None
        ):  # once, so that a goal in the rover's own frame does not move with it
            goal = self._goal
            pose = self._transforms.lookup(frame, goal.header.frame_id or frame, at_ns)
            x, y = (pose @ pose_matrix(goal.pose.position, goal.pose.orientation))[:2, 3].tolist()
            self._target = x, y
        place = rover[0, 3], rover[1, 3], math.atan2(rover[1, 0], rover[0, 0])
        return self._planner.plan(*read_grid(self._map), place, self._target)


def main() -> int:
    return spin(PlannerNode)
