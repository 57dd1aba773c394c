"""ROS parameters from the settings' own definitions."""

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ..schema import update
from ..settings import NodeSettings, Settings, flatten, load_settings

ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def read_parameters(node: Node) -> tuple[NodeSettings, Settings]:
    """The node declares its overrides automatically, so a misspelt one is seen and refused."""
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(ROS_OWN)
    }
    own = {name.removeprefix("node."): v for name, v in given.items() if name.startswith("node.")}
    node_settings = update(NodeSettings(), own, "node.")
    changes = {name: value for name, value in given.items() if not name.startswith("node.")}
    settings = load_settings(rover=node_settings.rover, changes=changes)
    for name, value, definition in (*flatten(node_settings, "node."), *flatten(settings)):
        if name in given:
            node.undeclare_parameter(name)
        descriptor = ParameterDescriptor(description=definition.metadata["meaning"], read_only=True)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return node_settings, settings
