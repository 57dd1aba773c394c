"""Smooth noise that depends on position alone, so that every camera sees the same surface."""

import math

import numpy as np

from ..jit import inline, kernel
from ..results import Array


@inline
def _lattice(x: int, y: int, z: int) -> float:
    mixed = (x * 0x2545F491 + y * 0x4F1BBCDD + z * 0x6C8E9CF5) & 0x7FFFFFFF
    mixed = ((mixed ^ (mixed >> 15)) * 0x2C1B3C6D) & 0x7FFFFFFF
    mixed = ((mixed ^ (mixed >> 13)) * 0x297A2D39) & 0x7FFFFFFF
    return mixed / 2**30 - 1


@inline
def noise(x: float, y: float, z: float) -> float:
    """From -1 to 1, with features about 1 apart."""
    x, y = 0.8 * x + 0.6 * y, 0.8 * y - 0.6 * x  # so that the lattice does not line up with rows
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    u, v, w = x - i, y - j, z - k
    u, v, w = u * u * (3 - 2 * u), v * v * (3 - 2 * v), w * w * (3 - 2 * w)
    total = 0.0
    for corner in range(8):
        a, b, c = corner & 1, corner >> 1 & 1, corner >> 2
        weight = (u if a else 1 - u) * (v if b else 1 - v) * (w if c else 1 - w)
        total += weight * _lattice(i + a, j + b, k + c)
    return total


@kernel
def fractal(points: Array, wavelength_m: float, octaves: int, seed: float) -> Array:
    """Noise at points [n, 3]; each further octave has half the wavelength and amplitude."""
    values = np.zeros(len(points))
    for n in range(len(points)):
        for octave in range(octaves):
            x, y, z = points[n, 0], points[n, 1], points[n, 2]
            scale = 2**octave / wavelength_m
            values[n] += noise(x * scale, y * scale, z * scale + seed + 17 * octave) / 2**octave
    return values
