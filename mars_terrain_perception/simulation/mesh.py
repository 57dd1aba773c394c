"""Labelled triangle meshes, and the shapes that scenes are built from. z is up."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from ..results import Array

CLASSES = ["soil", "bedrock", "sand", "rock", "far", "rover"]
SOIL, BEDROCK, SAND, ROCK, FAR, ROVER = range(len(CLASSES))


@dataclass(frozen=True)
class Mesh:
    vertices: Array  # float64 [n, 3], metres
    faces: Array  # int32 [m, 3], anticlockwise seen from outside
    weights: Array  # float32 [n, classes]; a point's class has the greatest blended weight
    instances: Array  # uint16 [m], 0 for none

    @classmethod
    def of_class(cls, vertices: Array, faces: Array, label: int, instance: int = 0) -> "Mesh":
        weights = np.zeros((len(vertices), len(CLASSES)), np.float32)
        weights[:, label] = 1
        return cls(
            vertices, faces.astype(np.int32), weights, np.full(len(faces), instance, np.uint16)
        )

    @functools.cached_property
    def normals(self) -> Array:
        a, b, c = (self.vertices[corner] for corner in self.faces.T)
        of_faces = np.cross(b - a, c - a)
        sums = np.column_stack(
            [
                np.bincount(self.faces.ravel(), axis.repeat(3), len(self.vertices))
                for axis in of_faces.T
            ]
        )
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-20)


def join(meshes: list[Mesh]) -> Mesh:
    firsts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]], dtype=np.int32)
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)]),
        np.concatenate([mesh.weights for mesh in meshes]),
        np.concatenate([mesh.instances for mesh in meshes]),
    )


def sheet_faces(rows: int, columns: int) -> Array:
    """For vertices in rows of rising y, each of rising x."""
    first = (
        np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    )
    corners = np.array([[0, 1, columns + 1], [0, columns + 1, columns]], np.int32)
    return (first + corners).reshape(-1, 3)


@functools.cache
def sphere(subdivisions: int) -> tuple[Array, Array]:
    """A unit sphere's vertices and faces, from an octahedron."""
    signs = np.array(list(itertools.product((1, -1), repeat=3)))
    triangles = np.array([np.diag(s)[:: s.prod()] for s in signs], float)
    for _ in range(subdivisions):
        a, b, c = triangles.transpose(1, 0, 2)
        ab, bc, ca = a + b, b + c, c + a
        split = np.array([(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)])
        triangles = split.transpose(0, 2, 1, 3).reshape(-1, 3, 3)
        triangles /= np.linalg.norm(triangles, axis=2, keepdims=True)
    vertices, indices = np.unique(triangles.reshape(-1, 3).round(9), axis=0, return_inverse=True)
    return vertices, indices.reshape(-1, 3)


def box(centre: tuple[float, ...], size: tuple[float, ...], label: int, instance: int = 0) -> Mesh:
    corners = []
    for axis, sign in itertools.product(range(3), (1, -1)):
        side = np.array([[1, -1, -1], [1, 1, -1], [1, -1, 1], [1, 1, 1]]) * [sign, sign, 1]
        corners.append(np.roll(side, axis, axis=1))
    faces = np.concatenate([sheet_faces(2, 2) + 4 * side for side in range(6)])
    return Mesh.of_class(np.concatenate(corners) * size / 2 + centre, faces, label, instance)
