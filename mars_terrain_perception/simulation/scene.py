"""A whole scene from a seed: ground, rocks, rover parts and the sun."""

import functools
from dataclasses import dataclass

import numpy as np

from ..results import Array
from .ground import CENTRE_M, DETAIL_M, Heightfield, Terrain, make_ground
from .mesh import ROVER, Mesh, box, join
from .raster import Camera, render
from .rocks import scatter_rocks

SHADOW_MAP_PX = 2048
SUN_RANGE_M = 500.0
ROVER_PARTS = (  # the centre and size of boxes: a deck, an instrument and an antenna
    ((0.6, -0.5, 0.85), (1.5, 0.9, 0.3)),
    ((1.15, -0.6, 1.08), (0.3, 0.35, 0.16)),
    ((1.25, -0.2, 1.15), (0.03, 0.03, 0.3)),
)


@dataclass(frozen=True)
class Scene:
    mesh: Mesh
    ground: Heightfield
    sun: Array  # a unit vector towards it

    @functools.cached_property
    def shadow_map(self) -> tuple[Array, Array]:
        """The projection into the sun's view of the detailed ground, and that view's depths."""
        right = np.cross(-self.sun, (0, 0, 1))
        right = right / np.linalg.norm(right)
        pose = np.eye(4)
        position = (*CENTRE_M, 0) + SUN_RANGE_M * self.sun
        pose[:3] = np.column_stack([right, np.cross(-self.sun, right), -self.sun, position])
        middle = SHADOW_MAP_PX / 2
        focal = middle * SUN_RANGE_M / (1.4 * DETAIL_M)
        intrinsics = np.array([[focal, 0, middle], [0, focal, middle], [0, 0, 1]])
        camera = Camera(SHADOW_MAP_PX, SHADOW_MAP_PX, intrinsics, pose)
        return camera.projection, render(self.mesh, camera).depth_m

    def with_objects(self, *objects: Mesh) -> "Scene":
        return Scene(join([self.mesh, *objects]), self.ground, self.sun)


def make_scene(seed: int, terrain: Terrain = Terrain()) -> Scene:
    random = np.random.default_rng(seed)
    ground = make_ground(terrain, random)
    azimuth, elevation = random.uniform(0, 2 * np.pi), np.radians(random.uniform(25, 65))
    sun = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
    parts = [box(*part, ROVER) for part in ROVER_PARTS if terrain.rover]
    rocks = scatter_rocks(ground, terrain.rock_cover, random)
    for _ in range(terrain.posts):
        x, y, side_m = random.uniform((3, -2.5, 0.03), (13, 2.5, 0.08))
        parts.append(
            box((x, y, float(ground.z[ground.nearest(x, y)]) + 0.4), (side_m, side_m, 1), ROVER)
        )
    return Scene(join([ground.mesh(), *rocks, *parts]), ground, sun)
