"""Terrain classes, rocks, dense stereo and traverse cost from a rover's stereo camera."""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `--help` does not wait for numba and OpenCV.
_HOMES = {
    "InputError": "errors",
    "Pipeline": "pipeline",
    "Planner": "planning",
    "Reason": "kernels.layout",
    "RockDetector": "rocks",
    "Settings": "settings",
    "StereoFrame": "camera.frame",
    "StereoMatcher": "stereo",
    "TerrainQuery": "terrain",
    "load_settings": "settings",
    "read_pair": "camera.files",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from .camera.files import read_pair as read_pair
    from .camera.frame import StereoFrame as StereoFrame
    from .errors import InputError as InputError
    from .kernels.layout import Reason as Reason
    from .pipeline import Pipeline as Pipeline
    from .planning import Planner as Planner
    from .rocks import RockDetector as RockDetector
    from .settings import Settings as Settings
    from .settings import load_settings as load_settings
    from .stereo import StereoMatcher as StereoMatcher
    from .terrain import TerrainQuery as TerrainQuery


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
