"""The light that each pixel of a view receives: texture, sun, cast shadows, haze and sky."""

import math

import numpy as np

from ..jit import inline, kernel
from ..results import Array
from .mesh import BEDROCK, SOIL
from .noise import noise
from .raster import Camera, View, blended
from .scene import Scene

LONGEST_M = 1.28  # the first octave's wavelength; each of the others is half the one before
ALBEDO = np.array([0.52, 0.72, 0.44, 0.48, 0.52, 0.85])
CONTRAST = np.array(  # by class and octave
    [
        [0.05, 0.04, 0.04, 0.05, 0.07, 0.10, 0.13, 0.13, 0.10],  # soil
        [0.08, 0.08, 0.09, 0.09, 0.09, 0.09, 0.08, 0.07, 0.06],  # bedrock
        [0.02, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01, 0.01],  # sand
        [0.35, 0.15, 0.10, 0.12, 0.14, 0.15, 0.15, 0.13, 0.10],  # rock
        [0.05, 0.04, 0.04, 0.05, 0.07, 0.10, 0.13, 0.13, 0.10],  # far
        [0.10, 0.20, 0.10, 0.05, 0.04, 0.03, 0.03, 0.02, 0.02],  # rover
    ]
)
SKYLIGHT = 0.3  # of full sun
SKY = 0.85
HAZE_M = 900.0


def shade(scene: Scene, camera: Camera, view: View) -> Array:
    """float32, about 1 for white ground in full sun."""
    mesh, pose = scene.mesh, camera.world_from_camera
    return _shade(
        (view.faces, view.blend, view.labels),
        (mesh.vertices, mesh.faces, mesh.normals),
        (pose[:3, 3].copy(), pose[:3, :3] @ np.linalg.inv(camera.pixel_from_ray)),
        (scene.sun, *scene.shadow_map),
    )


@inline
def _albedo(label: int, x: float, y: float, z: float, footprint_m: float) -> float:
    """Detail finer than a pixel fades out, as a lens would average it."""
    variation, wavelength = 0.0, LONGEST_M
    for octave in range(CONTRAST.shape[1]):
        resolved = min(wavelength / footprint_m - 0.7, 1.0)
        if resolved <= 0:
            break
        value = noise(x / wavelength, y / wavelength, z / wavelength + 31 * octave)
        variation += resolved * CONTRAST[label, octave] * value
        if label == SOIL and 4 <= octave <= 6:  # pebbles
            variation -= resolved * 1.2 * max(value - 0.62, 0.0)
        if label == BEDROCK and 1 <= octave <= 2:  # cracks, filled with dark soil
            variation -= 0.3 * resolved * max(1 - abs(value) / 0.09, 0.0)
        wavelength /= 2
    return ALBEDO[label] * max(1 + variation, 0.1)


@inline
def _sunlit(x: float, y: float, z: float, projection: Array, nearest: Array) -> float:
    depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3]
    u = (
        projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + projection[0, 3]
    ) / depth
    v = (
        projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + projection[1, 3]
    ) / depth
    if not (0 <= u < nearest.shape[1] - 1 and 0 <= v < nearest.shape[0] - 1):
        return 1.0
    lit = 0.0
    for row in range(int(v), int(v) + 2):
        for column in range(int(u), int(u) + 2):
            if depth < nearest[row, column] + 0.02:
                lit += (1 - abs(u - column)) * (1 - abs(v - row))
    return lit


@kernel
def _shade(
    view: tuple[Array, Array, Array],
    mesh: tuple[Array, Array, Array],
    camera: tuple[Array, Array],
    light: tuple[Array, Array, Array],
) -> Array:
    (hit, blend, labels), (vertices, faces, normals) = view, mesh
    (eye, ray_from_pixel), (sun, projection, nearest) = camera, light
    pixel_rad = math.hypot(
        ray_from_pixel[0, 0], math.hypot(ray_from_pixel[1, 0], ray_from_pixel[2, 0])
    )
    image = np.empty(hit.shape, np.float32)
    for row, column in np.ndindex(hit.shape):
        if hit[row, column] < 0:
            rise = ray_from_pixel[2, 0] * column + ray_from_pixel[2, 1] * row + ray_from_pixel[2, 2]
            image[row, column] = SKY * (1 - 0.4 * rise)
            continue
        corners, weights = faces[hit[row, column]], blend[row, column]
        x, nx = blended(vertices, 0, corners, weights), blended(normals, 0, corners, weights)
        y, ny = blended(vertices, 1, corners, weights), blended(normals, 1, corners, weights)
        z, nz = blended(vertices, 2, corners, weights), blended(normals, 2, corners, weights)
        dx, dy, dz = eye[0] - x, eye[1] - y, eye[2] - z
        range_m = math.sqrt(dx * dx + dy * dy + dz * dz)
        albedo = _albedo(labels[row, column], x, y, z, 1.2 * range_m * pixel_rad)
        direct = max(nx * sun[0] + ny * sun[1] + nz * sun[2], 0.0)
        direct *= _sunlit(x + 0.015 * nx, y + 0.015 * ny, z + 0.015 * nz, projection, nearest)
        clear = math.exp(-range_m / HAZE_M)
        surface = albedo * (direct + SKYLIGHT * (0.6 + 0.4 * nz))
        image[row, column] = clear * surface + (1 - clear) * SKY
    return image
