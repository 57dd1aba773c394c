"""A result as messages. Each is a nested dict of fields, with a NumPy array for bulk data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..cloud import POINT, point_cloud
from ..results import Array, Result, Rock

Fields = dict[str, Any]
ENCODINGS = {"uint8": "mono8", "float32": "32FC1"}
UINT32, FLOAT32 = 6, 7  # PointField's data types


@dataclass(frozen=True)
class Published:
    """A result, with what its messages' headers need."""

    result: Result
    stamp: Fields
    camera_frame: str
    map_frame: str

    @property
    def header(self) -> Fields:
        return {"stamp": self.stamp, "frame_id": self.camera_frame}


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


def label_info(classes: Sequence[str]) -> Fields:
    return {"class_map": [{"class_id": i, "class_name": name} for i, name in enumerate(classes)]}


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


def _points(frame: Published) -> Fields:
    rig = frame.result.rig
    return {
        "header": frame.header,
        "height": rig.height,
        "width": rig.width,
        "fields": [  # RViz and PCL expect the colour's bits in a float
            {
                "name": name,
                "offset": 4 * i,
                "datatype": UINT32 if name == "label" else FLOAT32,
                "count": 1,
            }
            for i, name in enumerate(POINT.names or ())
        ],
        "point_step": POINT.itemsize,
        "row_step": POINT.itemsize * rig.width,
        "data": point_cloud(frame.result),
    }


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
            detections.append({"header": frame.header, "results": [found], "bbox": box(rock, pose)})
    return {"header": frame.header, "detections": detections}


def _box_2d(rock: Rock, _: Fields) -> Fields:
    left, top, width, height = map(float, rock.box_px)
    centre = {"x": left + (width - 1) / 2, "y": top + (height - 1) / 2}
    return {"center": {"position": centre}, "size_x": width, "size_y": height}


def _box_3d(rock: Rock, pose: Fields) -> Fields:
    return {"center": pose, "size": _xyz((rock.width_m, rock.width_m, rock.height_m))}


def _cost(frame: Published) -> Fields:
    assert frame.result.cost_map
    grid = frame.result.cost_map.grid
    origin = {"position": _xyz((grid.corner_m, grid.corner_m, 0)), "orientation": {"w": 1.0}}
    return {
        "header": {"stamp": frame.stamp, "frame_id": frame.map_frame},
        "info": {
            "resolution": grid.cell_m,
            "width": grid.cells,
            "height": grid.cells,
            "origin": origin,
        },
        "data": frame.result.cost_map.cost,  # as int8, unknown is -1
    }


def map_transform(frame: Published) -> Fields:
    """The map's frame as a child of the camera's, since Nav2 ignores a grid's own rotation."""
    assert frame.result.ground
    pose = np.linalg.inv(frame.result.ground.map_from_camera)
    transform = {"translation": _xyz(pose[:3, 3]), "rotation": _quaternion(pose[:3, :3])}
    link = {"header": frame.header, "child_frame_id": frame.map_frame, "transform": transform}
    return {"transforms": [link]}


@dataclass(frozen=True)
class Output:
    message_type: str
    needs: tuple[str, ...]  # of the pipeline's outputs
    build: Callable[[Published], Fields]


OUTPUTS = {
    "terrain/labels": Output(
        "sensor_msgs/Image", ("labels",), lambda frame: image(frame.result.labels, frame.header)
    ),
    "disparity": Output("stereo_msgs/DisparityImage", ("disparity",), _disparity),
    "depth": Output("sensor_msgs/Image", ("disparity",), _depth),
    "traverse/cost": Output("nav_msgs/OccupancyGrid", ("cost_map",), _cost),
    "rocks/detections": Output(
        "vision_msgs/Detection2DArray", ("rocks",), lambda frame: _detections(frame, _box_2d)
    ),
    "rocks/detections_3d": Output(
        "vision_msgs/Detection3DArray", ("rocks",), lambda frame: _detections(frame, _box_3d)
    ),
    "points2": Output("sensor_msgs/PointCloud2", ("disparity", "labels"), _points),
}
