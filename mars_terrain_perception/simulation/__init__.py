"""Seeded Mars scenes, rendered as stereo pairs with exact truth."""

from .ground import Terrain
from .mesh import CLASSES, Mesh
from .raster import Camera, View, render
from .scene import Scene, make_scene
from .stereo import Mount, Shot, navcam, photograph

__all__ = [
    "CLASSES",
    "Camera",
    "Mesh",
    "Mount",
    "Scene",
    "Shot",
    "Terrain",
    "View",
    "make_scene",
    "navcam",
    "photograph",
    "render",
]
