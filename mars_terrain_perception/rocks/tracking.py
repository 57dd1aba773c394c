"""A stable id and a refined size for each rock, over frames."""

from dataclasses import replace

import numpy as np

from ..results import Array, Grid, Rock

GATE_M = 0.25  # with half its width, how far a rock may seem to move
MEMORY = 0.8  # the weight that old views keep, since odometry drifts


class RockTracker:
    def __init__(self) -> None:
        self._next_id = 1
        self._ids = np.empty(0, int)
        self._weights = np.empty(0)
        self._states = np.empty((0, 5))  # x, y, z, width, height

    def update(self, rocks: list[Rock], camera_m: Array, grid: Grid) -> list[Rock]:
        """The rocks in view, under their ids. Others are remembered while they are on the map."""
        on_map = (np.abs(self._states[:, :2] - grid.centre_m) < grid.cells * grid.cell_m / 2).all(
            axis=1
        )
        ids, weights, states = self._ids[on_map], self._weights[on_map], self._states[on_map]
        seen = np.array([(*r.position_m, r.width_m, r.height_m) for r in rocks]).reshape(-1, 5)
        apart = np.hypot(*(seen[:, None, axis] - states[:, axis] for axis in (0, 1)))
        near = np.argwhere(apart < GATE_M + np.maximum(seen[:, None, 3], states[:, 3]) / 2)
        tracks: dict[int, int] = {}
        taken = set()
        for rock, track in near[np.argsort(apart[tuple(near.T)])].tolist():
            if rock not in tracks and track not in taken:
                tracks[rock] = track
                taken.add(track)

        new = [rock for rock in range(len(rocks)) if rock not in tracks]
        tracks |= {rock: len(ids) + i for i, rock in enumerate(new)}
        self._ids = np.append(ids, self._next_id + np.arange(len(new)))
        self._weights, self._states = (
            np.append(weights, np.zeros(len(new))),
            np.vstack([states, seen[new]]),
        )
        self._next_id += len(new)

        order = [tracks[rock] for rock in range(len(rocks))]
        weight = 1 / np.square(seen[:, :3] - camera_m).sum(axis=1).clip(0.01)
        self._weights[order] = MEMORY * self._weights[order] + weight
        self._states[order] += (weight / self._weights[order])[:, None] * (
            seen - self._states[order]
        )
        self._states[order, 2] = seen[:, 2]  # the pose's height may jump
        return [
            replace(
                rock, id=int(self._ids[track]), position_m=(x, y, z), width_m=width, height_m=height
            )
            for rock, track, (x, y, z, width, height) in zip(
                rocks, order, self._states[order].tolist(), strict=True
            )
        ]
