"""A result as messages. Each is a nested dict of fields, with a NumPy array for bulk data."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..camera.pinhole import PinholeCamera
from ..cloud import point_cloud
from ..results import LETHAL, Array, Grid, Path, Prompt, Result, Rock
from ..settings import NodeSettings, RoverSettings
from .markers import rock_markers
from .overlay import overlay_jpeg

Fields = dict[str, Any]
MAP_TOPIC = "traverse/cost"  # latched, since Nav2's static layer subscribes as transient-local
ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1"}
UINT32, FLOAT32 = 6, 7  # PointField's data types
OVERLAY_TOPIC = "terrain/overlay/compressed"
MASK_PREFIX = "terrain/query/"  # and then a prompt's name


@dataclass(frozen=True)
class Published:
    """A result, with what its messages' headers need."""

    result: Result
    stamp: Fields
    camera_frame: str
    map_frame: str
    settings: NodeSettings = NodeSettings()
    rover: RoverSettings = RoverSettings()

    @property
    def header(self) -> Fields:
        return {"stamp": self.stamp, "frame_id": self.camera_frame}

    @property
    def map_header(self) -> Fields:
        return {"stamp": self.stamp, "frame_id": self.map_frame}


def image(pixels: Array | None, header: Fields) -> Fields:
    assert pixels is not None
    return {
        "header": header,
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": ENCODINGS[pixels.dtype.name],
        "step": pixels.shape[1] * pixels.itemsize,
        "data": pixels,
    }


def camera_info(camera: PinholeCamera, header: Fields) -> Fields:
    size = {"width": camera.width, "height": camera.height}
    numbers = {name: [float(value) for value in getattr(camera, name)] for name in "krpd"}
    return {"header": header, "distortion_model": camera.model, **size, **numbers}


def label_info(classes: Sequence[str]) -> Fields:
    return {"class_map": [{"class_id": i, "class_name": name} for i, name in enumerate(classes)]}


def _mask(name: str, frame: Published) -> Fields:
    return image(frame.result.masks[name] * np.uint8(255), frame.header)


def _disparity(frame: Published) -> Fields:
    """As stereo_image_proc: less the principal points' offset, and invalid below the minimum."""
    rig, disparity = frame.result.rig, frame.result.disparity
    assert disparity is not None
    low, high = np.array(frame.result.disparity_range, np.float32) - np.float32(rig.offset_px)
    values = cv2.patchNaNs(disparity - np.float32(rig.offset_px), float(low) - 1)
    return {
        "header": frame.header,
        "image": image(values, frame.header),
        "f": float(rig.focal_px),
        "t": float(rig.baseline_m),
        "valid_window": {"width": rig.width, "height": rig.height},
        "min_disparity": float(low),
        "max_disparity": float(high),
        "delta_d": 1 / 16,
    }


def _depth(frame: Published) -> Fields:
    assert frame.result.disparity is not None
    return image(frame.result.rig.depth_m(frame.result.disparity), frame.header)


def _cloud(points: Array, header: Fields) -> Fields:
    """Of a 2-D array with 4-byte fields. RViz and PCL expect a colour's bits in a float."""
    fields = [
        {
            "name": name,
            "offset": 4 * i,
            "datatype": UINT32 if name == "label" else FLOAT32,
            "count": 1,
        }
        for i, name in enumerate(points.dtype.names or ())
    ]
    return {
        "header": header,
        "height": points.shape[0],
        "width": points.shape[1],
        "fields": fields,
        "point_step": points.itemsize,
        "row_step": points.itemsize * points.shape[1],
        "data": points,
    }


def _points(frame: Published) -> Fields:
    return _cloud(point_cloud(frame.result), frame.header)


def _xyz(values: Any) -> Fields:
    return dict(zip("xyz", map(float, values), strict=True))


def _quaternion(rotation: Array) -> Fields:
    vector = cv2.Rodrigues(rotation)[0].ravel()
    angle = float(np.linalg.norm(vector))
    return _xyz(vector * np.sinc(angle / (2 * np.pi)) / 2) | {"w": float(np.cos(angle / 2))}


def _detections(frame: Published, box: Callable[[Rock, Fields], Fields]) -> Fields:
    """A pose is the middle of an upright box around the rock, in the camera's frame."""
    detections, ground = [], frame.result.ground
    if ground:
        camera_from_map = np.linalg.inv(ground.map_from_camera)
        orientation = _quaternion(camera_from_map[:3, :3])
        for rock in frame.result.rocks or ():
            x, y, z = rock.position_m
            middle = camera_from_map[:3] @ (x, y, z + rock.height_m / 2, 1)
            pose = {"position": _xyz(middle), "orientation": orientation}
            found = {"hypothesis": {"class_id": "rock", "score": 1.0}, "pose": {"pose": pose}}
            # Without a pose nothing is tracked, and an empty id says so.
            name = str(rock.id) if ground.up_source == "pose" else ""
            detections.append(
                {"header": frame.header, "results": [found], "bbox": box(rock, pose), "id": name}
            )
    return {"header": frame.header, "detections": detections}


def _box_2d(rock: Rock, _: Fields) -> Fields:
    left, top, width, height = map(float, rock.box_px)
    centre = {"x": left + (width - 1) / 2, "y": top + (height - 1) / 2}
    return {"center": {"position": centre}, "size_x": width, "size_y": height}


def _box_3d(rock: Rock, pose: Fields) -> Fields:
    return {"center": pose, "size": _xyz((rock.width_m, rock.width_m, rock.height_m))}


def occupancy_grid(cost: Array, grid: Grid, header: Fields) -> Fields:
    origin = {"position": _xyz((*grid.corner_m, 0)), "orientation": {"w": 1.0}}
    info = {"resolution": grid.cell_m, "width": grid.cells, "height": grid.cells, "origin": origin}
    return {"header": header, "info": info, "data": cost}  # as int8, unknown is -1


def _cost(frame: Published) -> Fields:
    cost_map = frame.result.cost_map
    assert cost_map
    return occupancy_grid(cost_map.cost, cost_map.grid, frame.map_header)


def _obstacles(frame: Published) -> Fields:
    """Lethal cells, in the camera's frame: Nav2 measures an obstacle's range from its origin."""
    cost_map, ground = frame.result.cost_map, frame.result.ground
    assert cost_map
    lethal = cost_map.cost == LETHAL
    points = np.column_stack(
        [cost_map.grid.centres_m(np.argwhere(lethal)), cost_map.height_m[lethal]]
    )
    if ground:
        points = (points - ground.map_from_camera[:3, 3]) @ ground.map_from_camera[:3, :3]
    return _cloud(
        points.astype("<f4", order="C").view([(axis, "<f4") for axis in "xyz"]).T, frame.header
    )


def _markers(frame: Published) -> Fields:
    rocks, lifetime_s = frame.result.rocks or (), frame.settings.map_timeout_s
    return rock_markers(rocks, frame.map_header, frame.rover.max_step_m, lifetime_s)


def _overlay(frame: Published) -> Fields:
    width_px, quality = frame.settings.overlay_width_px, frame.settings.overlay_quality
    data = overlay_jpeg(frame.result, frame.rover.max_step_m, width_px, quality)
    return {"header": frame.header, "format": "bgr8; jpeg compressed bgr8", "data": data}


def path(planned: Path, header: Fields) -> Fields:
    poses = [
        {
            "position": _xyz((x, y, 0)),
            "orientation": {"z": math.sin(turn / 2), "w": math.cos(turn / 2)},
        }
        for x, y, turn in planned.poses.tolist()
    ]
    return {"header": header, "poses": [{"header": header, "pose": pose} for pose in poses]}


def link(header: Fields, child: str, pose: Array) -> Fields:
    transform = {"translation": _xyz(pose[:3, 3]), "rotation": _quaternion(pose[:3, :3])}
    return {"header": header, "child_frame_id": child, "transform": transform}


def map_transform(frame: Published) -> Fields:
    """One view's map frame under the camera's, since Nav2 ignores a grid's own rotation."""
    assert frame.result.ground
    pose = np.linalg.inv(frame.result.ground.map_from_camera)
    return {"transforms": [link(frame.header, frame.map_frame, pose)]}


@dataclass(frozen=True)
class Output:
    message_type: str
    needs: tuple[str, ...]  # of the pipeline's outputs
    build: Callable[[Published], Fields]
    shows: tuple[str, ...] = ()  # computed for it too, but it is published without them


OUTPUTS = {
    "terrain/labels": Output(
        "sensor_msgs/Image", ("labels",), lambda frame: image(frame.result.labels, frame.header)
    ),
    "disparity": Output("stereo_msgs/DisparityImage", ("disparity",), _disparity),
    "depth": Output("sensor_msgs/Image", ("disparity",), _depth),
    MAP_TOPIC: Output("nav_msgs/OccupancyGrid", ("cost_map",), _cost),
    "traverse/obstacles": Output("sensor_msgs/PointCloud2", ("cost_map",), _obstacles),
    "rocks/detections": Output(
        "vision_msgs/Detection2DArray", ("rocks",), lambda frame: _detections(frame, _box_2d)
    ),
    "rocks/detections_3d": Output(
        "vision_msgs/Detection3DArray", ("rocks",), lambda frame: _detections(frame, _box_3d)
    ),
    "rocks/mask": Output(
        "sensor_msgs/Image", ("rocks",), lambda frame: image(frame.result.rock_mask, frame.header)
    ),
    "rocks/markers": Output("visualization_msgs/MarkerArray", ("rocks",), _markers),
    OVERLAY_TOPIC: Output("sensor_msgs/CompressedImage", ("labels",), _overlay, ("rocks",)),
    "points2": Output("sensor_msgs/PointCloud2", ("disparity", "labels"), _points),
}


def with_masks(prompts: Iterable[Prompt]) -> dict[str, Output]:
    """OUTPUTS, and a topic for each prompt."""
    return OUTPUTS | {
        MASK_PREFIX + prompt.name: Output(
            "sensor_msgs/Image", ("masks",), functools.partial(_mask, prompt.name)
        )
        for prompt in prompts
    }
