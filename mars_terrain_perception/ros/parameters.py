"""ROS parameters from the settings' own definitions."""

import dataclasses
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from ..errors import InputError
from ..messages.parameters import ROS_OWN, Parameters
from ..settings import FIXED, NEW_MAP, limits

CONSTRAINTS = {
    NEW_MAP: "A change starts an empty map, and is refused while a fused one is in use",
    FIXED: "Set at start-up",
}
STEREO_IMAGE_PROC = {  # what to do instead of each of its parameters
    name: advice
    for names, advice in {
        "disparity_range": "set camera.nearest_range_m",
        "min_disparity": "remove it: the search starts at infinity",
        "approximate_sync approximate_sync_tolerance_seconds": "set node.max_skew_s",
        "queue_size": "set qos_overrides.<topic>.subscription.depth",
        "use_system_default_qos": "set qos_overrides",
        "image_transport": "set node.compressed",
        "use_color avoid_point_cloud_padding": "remove it: points2 is packed, and grey",
        "uniqueness_ratio": "set stereo.uniqueness",
        "speckle_size speckle_range": "set stereo.speckle_px",
        "texture_threshold": "set stereo.min_evidence",
        "P1": "set stereo.unlabelled.small_jump",
        "P2": "set stereo.unlabelled.large_jump",
        "stereo_algorithm sgbm_mode full_dp correlation_window_size prefilter_size prefilter_cap "
        "disp12_max_diff": "remove it: this matcher has no such choice",
    }.items()
    for name in names.split()
}


def declare_parameters(node: Node) -> Parameters:
    """The node declares its overrides automatically, so a misspelt one is seen and refused."""
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(ROS_OWN)
    }
    if foreign := [name for name in given if name in STEREO_IMAGE_PROC]:
        advice = "; ".join(f"for '{name}', {STEREO_IMAGE_PROC[name]}" for name in foreign)
        raise InputError(f"stereo_image_proc's parameters do not apply here: {advice}")
    parameters = Parameters.given(given)
    for name, (value, definition) in parameters.by_name().items():
        if name in given:
            node.undeclare_parameter(name)
        value = list(value) if isinstance(value, tuple) else value
        node.declare_parameter(name, value, _describe(definition), ignore_override=True)
    return parameters


def _describe(definition: dataclasses.Field[Any]) -> ParameterDescriptor:
    allowed, change = definition.metadata["allowed"], definition.metadata["change"]
    descriptor = ParameterDescriptor(
        description=definition.metadata["meaning"], read_only=change == FIXED
    )
    # An empty list has no type of its own.
    descriptor.dynamic_typing = isinstance(definition.default, tuple)
    constraints = [CONSTRAINTS.get(change)]
    if allowed and isinstance(definition.default, str):
        constraints.insert(0, limits(definition))
    elif allowed and isinstance(definition.default, float):
        low, high = map(float, allowed)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif allowed:
        low, high = allowed
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    descriptor.additional_constraints = ". ".join(filter(None, constraints))
    return descriptor
