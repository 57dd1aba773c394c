"""A node's status, on /diagnostics and, when it changes, in the log."""

from typing import Any

from rclpy.node import Node

from .plumbing import build, message_type

OK, WARN, ERROR = b"\x00", b"\x01", b"\x02"
KIND = "diagnostic_msgs/DiagnosticArray"


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node, self._logged = node, ""
        self._publisher = node.create_publisher(message_type(KIND), "/diagnostics", 10)

    def report(self, level: bytes, message: str, figures: dict[str, Any]) -> None:
        node = self._node
        if (gist := "".join(filter(str.isalpha, message))) != self._logged:
            self._logged = gist
            if level == OK:
                node.get_logger().info(message)
            else:
                node.get_logger().warning(message)
        status = {
            "level": level,
            "name": node.get_fully_qualified_name().lstrip("/"),
            "message": message,
            "values": [{"key": key, "value": str(value)} for key, value in figures.items()],
        }
        header = {"stamp": node.get_clock().now().to_msg()}
        self._publisher.publish(build(KIND, {"header": header, "status": [status]}))
