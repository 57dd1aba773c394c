"""What a perfect pipeline would give for a shot of a course, as far as it can be seen."""

import numpy as np

from ..geometry import trusted_range_m
from ..results import LETHAL, UNKNOWN, Array, Grid, Rig
from ..settings import Settings
from .course import GRID, Course, seen_points
from .scene import Scene
from .stereo import Shot

UNSCORED_ROCK = 65535


def rock_tops(scene: Scene) -> tuple[Array, Array]:
    """By instance: the point that is highest above the ground, and that height."""
    mesh, ground = scene.mesh, scene.ground
    corners = mesh.vertices[mesh.faces[:, 0]]
    above_m = corners[:, 2] - ground.z[ground.nearest(corners[:, 0], corners[:, 1])]
    heights_m = np.zeros(int(mesh.instances.max()) + 1)
    np.maximum.at(heights_m, mesh.instances, above_m)
    tops, highest = np.zeros((len(heights_m), 3)), above_m == heights_m[mesh.instances]
    tops[mesh.instances[highest]] = corners[highest]
    heights_m[0] = 0
    return tops, heights_m


class Truth:
    def __init__(self, course: Course, rig: Rig, settings: Settings) -> None:
        self._course, self._rig = course, rig
        self._range_m, self._cell_m = trusted_range_m(rig, settings), settings.map.cell_m
        self._tall = rock_tops(course.scene)[1] >= settings.rocks.min_height_m

    def depth_m(self, shot: Shot) -> Array:
        """NaN where only one eye sees."""
        return np.where(shot.seen_by_both, self._rig.depth_m(shot.disparity), np.float32(np.nan))

    def rocks(self, shot: Shot) -> Array:
        """Instance ids. A rock that is low, or mostly far or hidden from one eye, is unscored."""
        rows, columns = np.nonzero(shot.instances)
        near = np.hypot(*shot.offsets_m(self._rig, rows, columns)[:, :2].T) < self._range_m
        fair = near & shot.seen_by_both[rows, columns]
        votes = np.bincount(shot.instances[rows, columns], 2.0 * fair - 1, len(self._tall))
        ids = np.where(self._tall & (votes > 0), np.arange(len(votes)), UNSCORED_ROCK)
        ids[0] = 0
        return ids.astype(np.uint16)[shot.instances]

    def hazards(self, shot: Shot) -> tuple[Array, Grid]:
        """Of the cells in view: LETHAL on a hazard, 0 well clear of any, and otherwise UNKNOWN."""
        centre = (np.rint(np.divide(GRID.centre_m, self._cell_m)) * self._cell_m).tolist()
        half = int(GRID.cells * GRID.cell_m / 2 / self._cell_m) + 2
        grid = Grid(self._cell_m, 2 * half, (centre[0], centre[1]))
        points = seen_points(shot, self._rig, self._range_m)
        cost = np.full((grid.cells, grid.cells), UNKNOWN, np.uint8)
        for layer, value in ((self._course.safe, 0), (self._course.hazard, LETHAL)):
            cost[grid.cells_at(points[Course.at(layer, points)])] = value
        return cost, grid
