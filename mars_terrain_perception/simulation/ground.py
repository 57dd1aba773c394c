"""The ground of a scene: relief, sand with ripples, bedrock, craters and wheel tracks."""

from dataclasses import dataclass, replace

import numpy as np

from ..results import Array
from .mesh import BEDROCK, CLASSES, SAND, SOIL, Mesh, sheet_faces
from .noise import fractal

CENTRE_M = (8.0, 0.0)  # of the detailed part; the rover starts at the origin, facing along x
DETAIL_M = 11.0  # from there to its edge
CELL_M = 0.05
PIT_DEPTH_M = 0.5
TRACK_GAUGE_M, TRACK_WIDTH_M = 2.2, 0.4


@dataclass(frozen=True)
class Terrain:
    """What a scene holds."""

    rock_cover: float = 0.06  # Golombek and Rapp's k: the share of the ground under rocks
    sand: float = 0.25  # about this share of the ground
    bedrock: float = 0.2
    relief_m: float = 0.35  # over 10 m
    slope_deg: float = 0.0  # rising along x
    craters: int = 2
    pits: int = 0  # with sheer walls
    posts: int = 0
    tracks: bool = True
    rover: bool = False  # hardware at the bottom of the starting view


@dataclass(frozen=True)
class Heightfield:
    x: Array
    y: Array
    z: Array  # [y, x]
    weights: Array  # [y, x, class]
    pits: Array  # bool [y, x]

    def nearest(self, x: Array | float, y: Array | float) -> tuple[Array, Array]:
        """The row and column of the vertex nearest to each point."""
        row, column = (
            np.rint(np.interp(value, axis, np.arange(len(axis)))).astype(int)
            for value, axis in ((y, self.y), (x, self.x))
        )
        return row, column

    def filled(self) -> "Heightfield":
        return replace(self, z=self.z + PIT_DEPTH_M * self.pits)

    def mesh(self) -> Mesh:
        vertices = np.stack([*np.meshgrid(self.x, self.y), self.z], axis=-1).reshape(-1, 3)
        faces = sheet_faces(*self.z.shape)
        weights = self.weights.reshape(len(vertices), -1)
        return Mesh(vertices, faces, weights, np.zeros(len(faces), np.uint16))


def make_ground(terrain: Terrain, random: np.random.Generator) -> Heightfield:
    outer = DETAIL_M + np.cumsum(CELL_M * 1.09 ** np.arange(1, 80))
    half = np.concatenate([np.arange(1, round(DETAIL_M / CELL_M) + 1) * CELL_M, outer])
    xs, ys = (centre + np.concatenate([-half[::-1], [0], half]) for centre in CENTRE_M)
    x, y = np.meshgrid(xs, ys)
    points = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])

    def field(wavelength_m: float, octaves: int) -> Array:
        return fractal(points, wavelength_m, octaves, random.uniform(0, 1000)).reshape(x.shape)

    def patches(share: float, wavelength_m: float) -> Array:
        """0 to 1, passing a half at the edge of a patch."""
        values = field(wavelength_m, 4)
        inside = np.clip(0.5 + 6 * (values - np.quantile(values, 1 - share)), 0, 1)
        return inside * (share > 0) * (distance < 40)  # farther cells are coarser than a patch

    distance = np.hypot(x, y)
    z = terrain.relief_m * field(10, 3) + np.tan(np.radians(terrain.slope_deg)) * x.clip(-40, 40)
    z += terrain.relief_m * 0.12 * (distance - 40).clip(0, 400) * (0.6 + field(120, 4))  # hills

    sand = patches(terrain.sand, 5)
    bedrock = np.minimum(patches(terrain.bedrock, 3), 1 - sand)
    wind = random.uniform(0, np.pi)
    phase = (x * np.cos(wind) + y * np.sin(wind) + 0.4 * field(1.5, 2)) / random.uniform(0.5, 0.9)
    z += sand * 0.014 * np.sin(2 * np.pi * phase) + bedrock * (0.02 + 0.012 * field(0.4, 2))
    z += (1 - sand) * 0.006 * field(0.3, 2)

    for _ in range(terrain.craters):
        radius_m = random.uniform(0.7, 1.8)
        r = np.hypot(x - random.uniform(6, 16), y - random.uniform(-7, 7)) / radius_m
        rim = 0.07 * np.exp(-(((r - 1) / 0.3) ** 2))
        z += radius_m * (rim - random.uniform(0.15, 0.35) * (1 - r**2).clip(0))
    if terrain.tracks:
        across = y - random.uniform(-2, 2) - random.uniform(-0.4, 0.4) * x - np.sin(x / 5)
        rut = np.clip(
            (TRACK_WIDTH_M / 2 - np.abs(np.abs(across) - TRACK_GAUGE_M / 2)) / CELL_M, 0, 1
        )
        z -= rut * (1 - bedrock) * (0.018 + 0.005 * np.sin(2 * np.pi * x / 0.2))

    pits = np.zeros(x.shape, bool)
    for _ in range(terrain.pits):
        pits |= np.hypot(x - random.uniform(4, 12), y - random.uniform(-3, 3)) < random.uniform(
            0.3, 0.8
        )
    z -= PIT_DEPTH_M * pits

    weights = np.zeros((*x.shape, len(CLASSES)), np.float32)
    weights[..., SAND], weights[..., BEDROCK], weights[..., SOIL] = (
        sand,
        bedrock,
        1 - sand - bedrock,
    )
    return Heightfield(xs, ys, z - z.flat[distance.argmin()], weights, pits)
