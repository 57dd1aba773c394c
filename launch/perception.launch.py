"""Start the perception and planner nodes and, with demo:=true, a simulated camera."""

from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

PACKAGE = "mars_terrain_perception"


def node(name: str, **options: object) -> Node:
    """colcon installs scripts in lib/<package>, and pip in bin."""
    prefix = Path(get_package_prefix(PACKAGE))
    script = prefix / "lib" / PACKAGE / name
    return Node(
        executable=str(script if script.exists() else prefix / "bin" / name),
        namespace=LaunchConfiguration("namespace"),
        output="screen",
        **options,
    )


def generate_launch_description() -> LaunchDescription:
    defaults = Path(get_package_share_directory(PACKAGE)) / "config" / "perception.yaml"
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "namespace", default_value="", description="Holds the camera's left/ and right/"
            ),
            DeclareLaunchArgument(
                "params_file", default_value=str(defaults), description="Both nodes' parameters"
            ),
            DeclareLaunchArgument(
                "demo", default_value="false", description="Feed the node from a simulated camera"
            ),
            node("perception_node", parameters=[LaunchConfiguration("params_file")]),
            node("planner_node", parameters=[LaunchConfiguration("params_file")]),
            node("simulated_camera", condition=IfCondition(LaunchConfiguration("demo"))),
        ]
    )
