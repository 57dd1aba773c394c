"""The perception node as its own process, through real topics on loopback. It needs rclpy."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mars_terrain_perception.messages.inputs import stamp_ns
from mars_terrain_perception.messages.outputs import OUTPUTS, camera_info, image, link
from mars_terrain_perception.simulation import Shot

from . import data
from .peers import table

PROFILE = Path(__file__).parents[1] / "config/fastdds.xml"
NODE = "import sys; from mars_terrain_perception.ros.perception import main; sys.exit(main())"
NAVIGATION = ("traverse/cost", "traverse/obstacles", "rocks/detections_3d")
IMAGES = ("terrain/labels", "depth")
SUBSCRIBERS = {
    "map and rocks": NAVIGATION,
    "labels and depth": IMAGES,
    "both": NAVIGATION + IMAGES,
    "every topic": tuple(OUTPUTS),
}
FIRST_PAIR_S = 300  # it may compile the kernels


class Rig:
    """A camera on a rover that stands still. A pair's stamp is when it was sent."""

    def __init__(self, node: Any, topics: Sequence[str], shot: Shot) -> None:
        from rclpy.executors import SingleThreadedExecutor

        from mars_terrain_perception.ros.plumbing import build, message_type

        self._build, self._shot, self._topics = build, shot, topics
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._tf = node.create_publisher(message_type("tf2_msgs/TFMessage"), "/tf", 10)
        self._sources, frame = [], self._shot.frame
        for eye, pixels, camera in zip(
            ("left", "right"), (frame.left, frame.right), frame.cameras, strict=True
        ):
            for kind, leaf, fields in (
                ("sensor_msgs/CameraInfo", "camera_info", camera_info(camera, {})),
                ("sensor_msgs/Image", "image_rect", image(pixels, {"frame_id": "camera"})),
            ):
                publisher = node.create_publisher(message_type(kind), f"{eye}/{leaf}", 2)
                self._sources.append((publisher, build(kind, fields)))
        self.sent = 0
        self.latency_ms: dict[int, dict[str, float]] = {}  # by stamp, then by topic
        self.figures: dict[int, dict[str, str]] = {}  # of the frames that diagnostics describe
        self.newest: dict[str, str] = {}
        for topic in topics:
            node.create_subscription(
                message_type(OUTPUTS[topic].message_type), topic, self._hearer(topic), 2
            )
        statuses = message_type("diagnostic_msgs/DiagnosticArray")
        node.create_subscription(statuses, "/diagnostics", self._hear_status, 10)

    def _hearer(self, topic: str) -> Any:
        def hear(message: Any) -> None:
            sent_ns = stamp_ns(message.markers[0] if topic == "rocks/markers" else message)
            self.latency_ms.setdefault(sent_ns, {})[topic] = (time.monotonic_ns() - sent_ns) / 1e6

        return hear

    def _hear_status(self, message: Any) -> None:
        self.newest = {entry.key: entry.value for entry in message.status[0].values}
        if "stamp_ns" in self.newest:
            self.figures[int(self.newest["stamp_ns"])] = self.newest

    def _send(self) -> None:
        seconds, nanoseconds = divmod(time.monotonic_ns(), 10**9)
        header = {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": "odom"}
        pose = link(header, "camera", self._shot.world_from_camera)
        self._tf.publish(self._build("tf2_msgs/TFMessage", {"transforms": [pose]}))
        for publisher, message in self._sources:
            message.header.stamp.sec, message.header.stamp.nanosec = seconds, nanoseconds
            publisher.publish(message)
        self.sent += 1

    def run(self, rate_hz: float, duration_s: float) -> None:
        start = time.monotonic()
        for count in range(1, max(round(rate_hz * duration_s), 1) + 1):
            self._send()
            self._executor.spin_once(timeout_sec=0)
            while (left_s := start + count / rate_hz - time.monotonic()) > 0:
                self._executor.spin_once(timeout_sec=left_s)

    def warm_up(self) -> None:
        deadline = time.monotonic() + FIRST_PAIR_S
        while int(self.newest.get("frames", 0)) < 5 or not self.latency_ms:
            if time.monotonic() > deadline:
                raise TimeoutError("the node does not answer")
            self.run(3, 1)
        self.reset()

    def reset(self) -> None:
        self.sent, self.latency_ms, self.figures = 0, {}, {}

    def answered_ms(self) -> dict[int, float]:
        """For each pair, until the last of its outputs arrived."""
        return {stamp: max(topics.values()) for stamp, topics in self.latency_ms.items()}


@contextlib.contextmanager
def _running(topics: Sequence[str], shot: Shot) -> Iterator[tuple[Rig, int]]:
    """The rig, warmed up, and the node's process id."""
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="19")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    else:
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(PROFILE))
    import rclpy

    arguments = "--ros-args", "-p", "device:=cpu", "--log-level", "error"
    process = subprocess.Popen([sys.executable, "-c", NODE, *arguments])
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = rclpy.create_node("benchmark", context=context)
    try:
        rig = Rig(node, topics, shot)
        rig.warm_up()
        yield rig, process.pid
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        node.destroy_node()
        rclpy.shutdown(context=context)


def latency_ms(shot: Shot, period_ms: float) -> float:
    """The median for the map and the rocks."""
    with _running(NAVIGATION, shot) as (rig, _):
        rig.run(1000 / period_ms, 3)
        rig.reset()
        rig.run(1000 / period_ms, 15 * period_ms / 1000)
    return float(np.median(list(rig.answered_ms().values())))


def latency(duration_s: float = 30, rate_hz: float = 10) -> None:
    """From the camera's first publish call to the last output's callback, in a Python listener."""
    rows = []
    for name, topics in SUBSCRIBERS.items():
        with _running(topics, data.mars_shot(0)) as (rig, _):
            rig.run(rate_hz, duration_s)
        answered = rig.answered_ms()
        samples = np.array(
            [
                (answered[stamp], float(figures["total_ms"]), float(figures["publish_ms"]))
                for stamp, figures in rig.figures.items()
                if stamp in answered
            ]
        )
        beyond = samples[:, 0] - samples[:, 1]
        medians = np.median(samples, axis=0).tolist()
        rows.append(
            [
                name,
                f"{len(answered)} of {rig.sent}",
                *medians,
                float(np.median(beyond)),
                float(beyond.max()),
            ]
        )
    header = (
        "Subscribed",
        "Pairs answered",
        "Latency",
        "Pipeline",
        "Building and publishing",
        "Beyond the pipeline",
        "At worst",
    )
    table(
        f"Through topics, 1280 x 960 at {rate_hz:g} Hz: median ms of one pair a second",
        header,
        rows,
    )


def soak(duration_s: float = 600, overload: float = 3) -> None:
    rows = []
    with _running(NAVIGATION + IMAGES, data.mars_shot(0)) as (rig, process_id):
        rig.run(1, 3)  # unhurried, so that this is the most that the node can handle
        capacity_hz = 1000 / np.median([float(f["latency_ms"]) for f in rig.figures.values()])
        rate_hz = overload * capacity_hz
        rig.run(rate_hz, duration_s / 20)
        first_mib = _resident_mib(process_id)
        for part in range(1, 6):
            rig.reset()
            rig.run(rate_hz, duration_s / 5)
            waits, mib = list(rig.answered_ms().values()), _resident_mib(process_id)
            spread = np.percentile(waits, (50, 99, 100)).tolist()
            rows.append(
                [
                    round(part * duration_s / 5),
                    rig.sent,
                    len(waits),
                    *spread,
                    mib,
                    100 * (mib / first_mib - 1),
                ]
            )
    header = (
        "Until s",
        "Sent",
        "Answered",
        "Median ms",
        "99th centile",
        "Worst",
        "MiB",
        "Growth %",
    )
    table(f"{rate_hz:.0f} Hz into a node that can handle {capacity_hz:.1f} Hz", header, rows)


def _resident_mib(process_id: int) -> float:
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024
