"""A camera and a listener for the node under test, and the checks of what it publishes."""

import sys
import time

import cv2
import numpy as np
import pytest
import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from mars_terrain_perception import StereoFrame
from mars_terrain_perception.messages.inputs import read_image
from mars_terrain_perception.messages.outputs import OUTPUTS, OVERLAY_TOPIC, camera_info, image
from mars_terrain_perception.ros.plumbing import LATCHED, build, message_type

from .pairs import camera, plane


def rectified_cameras(rig):
    fields = {"width": rig.width, "height": rig.height, "focal": rig.focal_px, "cx": rig.cx}
    rows = (rig.focal_px, 0, rig.cx), (0, rig.focal_px, rig.cy, 0, 0, 0, 1, 0)
    return tuple(
        camera(**fields, p=(*rows[0], tx, *rows[1])) for tx in (0, -rig.focal_px * rig.baseline_m)
    )


WALL_AT_5_M = StereoFrame(*plane(20)[:2], (camera(), camera(tx=-100)))
EYES = ("left", "right")
PERCEPTION, PLANNER = "terrain_perception", "traverse_planner"


class Probe:
    def __init__(self, namespace, qos=2):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("probe", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.heard, self.statuses, self.qos, self.publishers = {}, {}, qos, {}
        self._clients = {}
        statuses = message_type("diagnostic_msgs/DiagnosticArray")
        self.node.create_subscription(statuses, "/diagnostics", self._hear_status, 10)

    def listen(self, kind, topic, qos=2):
        return self.node.create_subscription(
            message_type(kind), topic, lambda m: self.heard.update({topic: m}), qos
        )

    def _hear_status(self, message):
        self.statuses[message.status[0].name.split("/")[-1]] = message.status[0]

    def listen_to_all(self):
        for topic, output in OUTPUTS.items():
            self.listen(output.message_type, topic)
        self.listen("vision_msgs/LabelInfo", "terrain/label_info", LATCHED)
        self.listen("tf2_msgs/TFMessage", "/tf")

    def send(self, frame, second=7, late_ns=3_000_000, leaf="image_rect", spoil=None):
        self.send_calibration(frame.cameras)
        self.send_images(frame, second, late_ns, [f"{eye}/{leaf}" for eye in EYES], spoil)

    def send_calibration(self, cameras, folders=EYES, qos=None, **changes):
        for folder, model in zip(folders, cameras, strict=True):
            info = camera_info(model, {}) | changes
            self.publish(f"{folder}/camera_info", "sensor_msgs/CameraInfo", info, qos)

    def send_images(self, frame, second=7, late_ns=3_000_000, topics=None, spoil=None):
        topics = topics or [f"{eye}/image_rect" for eye in EYES]
        for eye, pixels, topic in zip(EYES, (frame.left, frame.right), topics, strict=False):
            header = {
                "frame_id": f"{eye}_optical",
                "stamp": {"sec": second, "nanosec": late_ns * (eye == "right")},
            }
            if topic.endswith("/compressed"):
                png = {"header": header, "format": "png", "data": cv2.imencode(".png", pixels)[1]}
                self.publish(topic, "sensor_msgs/CompressedImage", png)
            else:
                self.publish(topic, "sensor_msgs/Image", image(pixels, header) | (spoil or {}))

    def publish(self, topic, kind, fields, qos=None):
        if topic not in self.publishers:
            self.publishers[topic] = self.node.create_publisher(
                message_type(kind), topic, qos or self.qos
            )
        self.publishers[topic].publish(build(kind, fields))

    def unplug(self):
        while self.publishers:
            self.node.destroy_publisher(self.publishers.popitem()[1])

    def until(self, condition, repeat=lambda: None, timeout_s=180):
        """The time allows for a first run, which compiles the kernels."""
        deadline, due = time.monotonic() + timeout_s, 0
        while not condition():
            assert time.monotonic() < deadline, f"heard {list(self.heard)}; {self.status}"
            if time.monotonic() > due:
                repeat()
                due = time.monotonic() + 0.4
            self.executor.spin_once(timeout_sec=0.05)

    def told(self, words, repeat=lambda: None):
        self.until(lambda: words in self.status, repeat)

    def next_report(self, repeat=lambda: None):
        """Two, since one may have been on its way."""
        for _ in range(2):
            self.statuses.pop(PERCEPTION, None)
            self.until(lambda: PERCEPTION in self.statuses, repeat)

    def answered(self, topic, second, repeat=lambda: None):
        heard = self.heard
        self.until(lambda: topic in heard and heard[topic].header.stamp.sec == second, repeat)
        return heard[topic]

    def call(self, node, service, kind, **fields):
        name = f"{node}/{service}"
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(kind.Request(**fields))
        self.until(future.done, timeout_s=60)
        return future.result()

    def change_state(self, node, transition):
        step = Transition(id=getattr(Transition, f"TRANSITION_{transition.upper()}"))
        return self.call(node, "change_state", ChangeState, transition=step).success

    def state(self, node):
        return self.call(node, "get_state", GetState).current_state.label

    def refusal(self, node, name, value):
        """Sets a parameter. Empty if the node takes it."""
        change = Parameter(name, value=value).to_parameter_msg()
        (result,) = self.call(node, "set_parameters", SetParameters, parameters=[change]).results
        assert result.successful != bool(result.reason)
        return result.reason

    def parameter(self, node, name):
        (value,) = self.call(node, "get_parameters", GetParameters, names=[name]).values
        return Parameter.from_parameter_msg(ParameterMessage(name=name, value=value)).value

    @property
    def status(self):
        return self.statuses[PERCEPTION].message if PERCEPTION in self.statuses else ""

    @property
    def figures(self):
        values = self.statuses[PERCEPTION].values if PERCEPTION in self.statuses else ()
        return {entry.key: entry.value for entry in values}

    @property
    def median_depth(self):
        return np.nanmedian(np.frombuffer(self.heard["depth"].data, np.float32))

    def close(self):
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)


def check_outputs(probe, frame, expected):
    """Publish `frame`, and compare every topic with `expected`, the pipeline's own result."""
    probe.listen_to_all()
    heard, topics = probe.heard, {*OUTPUTS, "terrain/label_info", "/tf"}
    probe.until(
        lambda: (
            topics <= set(heard) and "no transform from 'odom' to 'left_optical'" in probe.status
        ),
        lambda: probe.send(frame),
    )
    rig, matched = expected.rig, expected.match.reason == 0

    def pixels(message, dtype):
        return np.frombuffer(message.data, dtype).reshape(rig.height, rig.width)

    for topic in OUTPUTS.keys() - {"rocks/markers"}:
        frame_id = "terrain_ground" if topic == "traverse/cost" else "left_optical"
        header = heard[topic].header
        assert (header.frame_id, header.stamp.sec, header.stamp.nanosec) == (frame_id, 7, 0)
    np.testing.assert_array_equal(pixels(heard["terrain/labels"], np.uint8), expected.labels)
    assert [(c.class_id, c.class_name) for c in heard["terrain/label_info"].class_map] == list(
        enumerate(expected.classes)
    )

    disparity = heard["disparity"]
    encodings = [m.encoding for m in (heard["terrain/labels"], disparity.image, heard["depth"])]
    assert encodings == ["mono8", "32FC1", "32FC1"]
    assert disparity.image.header == disparity.header
    values = pixels(disparity.image, np.float32)
    np.testing.assert_array_equal(values[matched], expected.disparity[matched])
    np.testing.assert_array_equal(values < disparity.min_disparity, ~matched)
    ahead = expected.disparity > 0
    depth = pixels(heard["depth"], np.float32)
    np.testing.assert_array_equal(np.isfinite(depth), ahead)
    np.testing.assert_allclose(depth[ahead], disparity.f * disparity.t / values[ahead], rtol=1e-5)

    cloud = heard["points2"]
    assert (cloud.width, cloud.height, cloud.is_dense) == (rig.width, rig.height, False)
    layout = {
        "names": [field.name for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "formats": [{6: "<u4", 7: "<f4"}[field.datatype] for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    np.testing.assert_allclose(pixels(cloud, layout)["z"], depth, rtol=1e-4)
    np.testing.assert_array_equal(pixels(cloud, layout)["label"], expected.labels)

    rock, flat, solid = expected.rocks[0], heard["rocks/detections"], heard["rocks/detections_3d"]
    assert len(flat.detections) == len(solid.detections) == len(expected.rocks)
    np.testing.assert_array_equal(pixels(heard["rocks/mask"], np.uint16), expected.rock_mask)
    box, centre = flat.detections[0].bbox, solid.detections[0].bbox.center.position
    assert (box.size_x, box.size_y) == rock.box_px[2:]
    assert rig.cx + rig.focal_px * centre.x / centre.z == pytest.approx(
        box.center.position.x, abs=box.size_x / 4
    )
    assert solid.detections[0].bbox.size.z == pytest.approx(rock.height_m)

    assert flat.detections[0].results[0].hypothesis.class_id == "rock"
    clear, *markers = heard["rocks/markers"].markers
    assert (clear.action, len(markers)) == (clear.DELETEALL, len(expected.rocks))
    marker, place = markers[0], markers[0].pose.position
    assert (marker.header.frame_id, marker.type) == ("terrain_ground", marker.SPHERE)
    assert (place.x, place.y, place.z - marker.scale.z / 2) == pytest.approx(rock.position_m)
    assert (marker.scale.x, marker.scale.z) == pytest.approx((rock.width_m, rock.height_m))
    overlay = read_image(heard[OVERLAY_TOPIC])
    assert overlay.shape == (round(rig.height * 640 / rig.width), 640, 3)

    grid, (link,) = heard["traverse/cost"], heard["/tf"].transforms
    np.testing.assert_array_equal(grid.data, expected.cost_map.cost.view(np.int8).ravel())
    corner = grid.info.origin
    assert (corner.position.x, corner.position.y, corner.orientation.w) == (-15, -15, 1)
    assert set(grid.data) <= {*range(-1, 99), 100}
    turn, shift = link.transform.rotation, link.transform.translation
    axis, point = (
        np.array([turn.x, turn.y, turn.z]),
        np.add(rock.position_m, (0, 0, rock.height_m / 2)),
    )
    turned = point + 2 * np.cross(axis, np.cross(axis, point) + turn.w * point)
    assert np.add(turned, (shift.x, shift.y, shift.z)) == pytest.approx(
        (centre.x, centre.y, centre.z)
    )


def command(module, *arguments):
    script = f"import sys; from mars_terrain_perception.ros.{module} import main; sys.exit(main())"
    return [sys.executable, "-c", script, "--ros-args", "-r", "__ns:=/rig", *arguments]
