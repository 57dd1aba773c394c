"""A stereo camera that pans across a simulated scene, for `demo:=true`."""

import math

from rclpy.node import Node

from ..camera.pinhole import PinholeCamera
from ..messages.outputs import image
from ..simulation import Mount, make_scene, navcam, photograph
from .plumbing import build, message_type, spin

PERIOD_S = 1.0
IMAGE, INFO = "sensor_msgs/Image", "sensor_msgs/CameraInfo"


class SimulatedCamera(Node):
    def __init__(self) -> None:
        super().__init__("simulated_camera")
        self._scene = make_scene(self.declare_parameter("seed", 3).value)
        self._eyes = [
            (
                self.create_publisher(message_type(IMAGE), f"{eye}/image_rect", 2),
                self.create_publisher(message_type(INFO), f"{eye}/camera_info", 2),
            )
            for eye in ("left", "right")
        ]
        self._count = 0
        self.create_timer(PERIOD_S, self._expose)

    def _expose(self) -> None:
        mount = Mount(yaw_deg=25 * math.sin(self._count / 10))
        frame = photograph(self._scene, navcam(640, 480), mount, self._count).frame
        self._count += 1
        header = {"stamp": self.get_clock().now().to_msg(), "frame_id": "left_camera_optical"}
        for (images, infos), pixels, camera in zip(
            self._eyes, (frame.left, frame.right), frame.cameras, strict=True
        ):
            assert isinstance(camera, PinholeCamera)
            info = {name: getattr(camera, name) for name in ("width", "height", "k", "r", "p")}
            infos.publish(build(INFO, {"header": header, "distortion_model": camera.model, **info}))
            images.publish(build(IMAGE, image(pixels, header)))


def main() -> int:
    return spin(SimulatedCamera)
