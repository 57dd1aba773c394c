"""A simulated drive as a bag, with its truth."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..camera.pinhole import PinholeCamera
from ..messages import outputs
from ..messages.outputs import Fields
from ..messages.processor import TF_TOPIC, TF_TYPE
from ..results import Rig
from ..settings import NodeSettings, Settings
from ..simulation import CLASSES, Mount, Shot, photograph
from ..simulation.course import make_course
from ..simulation.drive import drive
from ..simulation.truth import Truth
from . import scoring
from .discovery import STATIC_TF_TOPIC
from .placing import placed
from .types import CAMERA_INFO, GRID, IMAGE, LABEL_INFO
from .writing import BagWriter, check_replaceable, write_bag

START_NS, PERIOD_NS = 1_000_000_000, 500_000_000
ODOM, BASE = NodeSettings().odom_frame, NodeSettings().base_frame
LEFT, RIGHT = "left_camera_optical", "right_camera_optical"
LATCHED = (STATIC_TF_TOPIC, scoring.CLASSES_TOPIC)


def record_drive(out: Path, seed: int, frames: int, rig: Rig, settings: Settings) -> None:
    check_replaceable(out, "simulate")
    out = out.resolve()
    with placed(out.parent, [out.name]) as folder, write_bag(folder / out.name, "simulate") as bag:
        course = make_course(seed, settings.rover)
        truth = Truth(course, rig, settings)
        mounts = itertools.islice(drive(course, settings), frames)
        for index, mount in enumerate(tqdm(mounts, total=frames, unit="frame", disable=None)):
            shot = photograph(course.scene, rig, mount, 1000 * seed + index)
            write_shot(bag, index, shot, rig, mount, truth)
        check_replaceable(out, "simulate")


def write_shot(
    bag: BagWriter, index: int, shot: Shot, rig: Rig, mount: Mount, truth: Truth | None = None
) -> None:
    time_ns = START_NS + index * PERIOD_NS
    stamp = {"sec": time_ns // 10**9, "nanosec": time_ns % 10**9}
    known = _truth(shot, truth, stamp) if truth else ()
    for topic, kind, fields in (*_poses(shot, rig, mount, stamp), *_camera(shot, stamp), *known):
        if index == 0 or topic not in LATCHED:
            bag.write(topic, kind, fields, time_ns, topic in LATCHED)


def _header(stamp: Fields, frame: str) -> Fields:
    return {"stamp": stamp, "frame_id": frame}


def _poses(shot: Shot, rig: Rig, mount: Mount, stamp: Fields) -> Iterator[tuple[str, str, Fields]]:
    base, right = np.eye(4), np.eye(4)
    base[:3, :3] = cv2.Rodrigues(np.radians([0, 0, mount.yaw_deg]))[0]
    base[:3, 3] = shot.world_from_camera[:3, 3] - (0, 0, mount.height_m)
    right[0, 3] = rig.baseline_m
    fixed = [
        outputs.link(_header(stamp, BASE), LEFT, np.linalg.inv(base) @ shot.world_from_camera),
        outputs.link(_header(stamp, LEFT), RIGHT, right),
    ]
    yield STATIC_TF_TOPIC, TF_TYPE, {"transforms": fixed}
    yield TF_TOPIC, TF_TYPE, {"transforms": [outputs.link(_header(stamp, ODOM), BASE, base)]}


def _camera(shot: Shot, stamp: Fields) -> Iterator[tuple[str, str, Fields]]:
    eyes = ("left", LEFT, shot.frame.left), ("right", RIGHT, shot.frame.right)
    for (eye, frame, pixels), camera in zip(eyes, shot.frame.cameras, strict=True):
        assert isinstance(camera, PinholeCamera)
        yield f"/{eye}/camera_info", CAMERA_INFO, outputs.camera_info(camera, _header(stamp, frame))
        yield f"/{eye}/image_rect", IMAGE, outputs.image(pixels, _header(stamp, frame))


def _truth(shot: Shot, truth: Truth, stamp: Fields) -> Iterator[tuple[str, str, Fields]]:
    header = _header(stamp, LEFT)
    yield scoring.CLASSES_TOPIC, LABEL_INFO, outputs.label_info(CLASSES)
    yield scoring.LABELS_TOPIC, IMAGE, outputs.image(shot.labels[0], header)
    yield scoring.DEPTH_TOPIC, IMAGE, outputs.image(truth.depth_m(shot), header)
    yield scoring.ROCKS_TOPIC, IMAGE, outputs.image(truth.rocks(shot), header)
    hazards = outputs.occupancy_grid(*truth.hazards(shot), _header(stamp, ODOM))
    yield scoring.HAZARDS_TOPIC, GRID, hazards
