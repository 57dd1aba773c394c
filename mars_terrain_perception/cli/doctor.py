"""`doctor`: try each part of the installation, and say what to do about those that fail."""

import importlib
import os
import platform
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable

from .. import __version__
from ..errors import InputError
from ..settings import Settings
from .options import read_settings

LIBRARIES = ("numpy", "cv2", "numba", "onnxruntime")
LOADED_ON_USE = (
    "huggingface_hub",
    "tokenizers",
    "lz4",
    "matplotlib",
    "mcap",
    "pdr",
    "PIL",
    "rosbags",
    "tqdm",
    "zstandard",
)
ROS_PACKAGES = (
    "diagnostic",
    "geometry",
    "nav",
    "sensor",
    "stereo",
    "tf2",
    "vision",
    "visualization",
)
DDS_SETTINGS = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def _libraries(_: Settings) -> str:
    for name in LOADED_ON_USE:
        importlib.import_module(name)
    versions = (f"{name} {importlib.import_module(name).__version__}" for name in LIBRARIES)
    return f"Python {platform.python_version()} on {platform.machine()}, {', '.join(versions)}"


def _cache(_: Settings) -> str:
    from ..jit import cache_home

    try:
        cache_home().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_home()).close()
    except OSError as error:
        raise InputError(f"{error}; set XDG_CACHE_HOME to a folder that can be written") from error
    return f"kernels and engines are kept in {cache_home()}"


def _pipeline(settings: Settings) -> str:
    """With the user's device and model, but not the settings that describe their camera."""
    import numpy as np

    from ..pipeline import Pipeline
    from ..simulation import Mount, make_scene, navcam, photograph

    own = {
        name: getattr(settings, name) for name in ("threads", "device", "terrain", "rocks", "map")
    }
    shot = photograph(make_scene(3), navcam(640, 480), Mount(pitch_deg=30))
    pipeline = Pipeline(Settings(**own))
    pipeline.process(shot.frame)
    result = pipeline.process(shot.frame)
    right = np.mean(np.abs(result.disparity - shot.disparity)[shot.seen_by_both] <= 1)
    if right < 0.8 or not result.rocks:
        raise InputError(f"a simulated scene came out wrong: {right:.0%} of its depth is right")
    taken = (
        f"{right:.0%} of a simulated 640 x 480 scene's depth in {result.timings_ms['total']:.0f} ms"
    )
    return f"{taken}; {pipeline.backend}"


def _queries(settings: Settings) -> str:
    """The text encoder is fetched only if one of the user's prompts needs it."""
    import numpy as np

    from ..terrain import TerrainQuery
    from ..terrain.prompts import read_prompts

    own = settings.query
    query = TerrainQuery(own.model, settings.threads, settings.device, own.encoder)
    encoded, terms = query.encode(np.full((64, 64), 128, np.uint8)), query.vocabulary.terms
    for text in (next(iter(terms)), *(text for text, _ in read_prompts(own.prompts).values())):
        query.answer(encoded, text)
    return f"{len(terms)} terms for {', '.join(query.classes)}, on {query.backend}"


def _ros(_: Settings) -> str:
    try:
        importlib.import_module("rclpy")
    except ModuleNotFoundError:
        return "not sourced or not installed; only the nodes need it"
    for package in ROS_PACKAGES:
        try:
            importlib.import_module(f"{package}_msgs.msg")
        except ImportError as error:
            raise InputError(f"{error}; run rosdep install, as docs/ros.md says") from error
    distribution = os.environ.get("ROS_DISTRO", "rclpy")
    if any(map(os.environ.get, DDS_SETTINGS)):
        return f"{distribution}, with a DDS profile"
    return f"{distribution}; start the camera with the DDS profile of docs/drivers.md"


def main(options: Namespace) -> int:
    settings, failed = read_settings(options), []
    print(f"mars_terrain_perception {__version__}; a first run compiles its kernels", flush=True)
    checks: dict[str, Callable[[Settings], str]] = {
        "libraries": _libraries,
        "cache": _cache,
        "pipeline": _pipeline,
        "queries": _queries,
        "ROS": _ros,
    }
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check(settings)}", flush=True)
        except Exception as error:  # a broken library may raise anything
            failed.append(name)
            print(f"FAIL  {name}:", *str(error).split(), flush=True)
    if failed:
        print(f"mars-perception: these checks failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))
