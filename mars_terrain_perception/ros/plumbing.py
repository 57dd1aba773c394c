"""What the nodes share: building messages, subscribing to any camera, and a clean main loop."""

import array
import functools
import importlib
import signal
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..messages.outputs import Fields
from ..messages.transforms import Transforms

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@functools.cache
def message_type(name: str) -> Any:
    package, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def build(name: str, fields: Fields) -> Any:
    return _fill(message_type(name)(), fields)


def _fill(message: Any, fields: Fields) -> Any:
    for key, value in fields.items():
        if isinstance(value, dict):
            _fill(getattr(message, key), value)
        elif isinstance(value, np.ndarray):
            # In place: assigning would check every element, at 50 ms a megabyte on Humble.
            data: array.array[int] = getattr(message, key)
            data.frombytes(np.ascontiguousarray(value).reshape(-1).view(np.uint8))  # type: ignore[arg-type]
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            item = message.get_fields_and_field_types()[key].removeprefix("sequence<")[:-1]
            setattr(message, key, [build(item, entry) for entry in value])
        else:
            setattr(message, key, value)
    return message


def listen_to_tf(node: Node, transforms: Transforms) -> None:
    kind, kept = message_type("tf2_msgs/TFMessage"), DurabilityPolicy.TRANSIENT_LOCAL
    node.create_subscription(kind, "/tf", lambda message: transforms.feed(message), 100)
    node.create_subscription(
        kind,
        "/tf_static",
        lambda message: transforms.feed(message, static=True),
        QoSProfile(depth=100, durability=kept),
    )


class MatchingSubscription:
    """Takes the QoS that its publishers offer.

    A best-effort reader loses most large images under Fast DDS's defaults, and a reliable one
    hears nothing from a best-effort camera.
    """

    def __init__(self, node: Node, kind: str, topic: str, receive: Callable[[Any], None]) -> None:
        self._node, self._topic = node, node.resolve_topic_name(topic)
        self._subscribe = functools.partial(
            node.create_subscription, message_type(kind), topic, receive
        )
        self._policies = ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE
        self._subscription = self._subscribe(QoSProfile(depth=2))

    def follow_publishers(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self._topic)]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        policies = (
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if offers and policies != self._policies:
            self._node.destroy_subscription(self._subscription)
            self._policies = policies
            qos = QoSProfile(depth=2, reliability=policies[0], durability=policies[1])
            self._subscription = self._subscribe(qos)


def spin(make_node: Callable[[], Node]) -> int:
    """Until SIGINT or SIGTERM. rclpy's own handlers shut down under a running callback."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except InputError as error:
        print(error, file=sys.stderr)
        rclpy.shutdown()
        return 1
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not signals:
        executor.spin_once(timeout_sec=0.1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal and launch each send one
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    return 0
