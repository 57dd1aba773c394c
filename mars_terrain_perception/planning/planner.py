"""A path for a round footprint that stays on seen, safe ground."""

import math

import cv2
import numpy as np

from ..results import LETHAL, MAX_GRADED_COST, UNKNOWN, Array, Grid, Path
from ..settings import PlannerSettings, Settings
from .blind_zone import blind_zone, room
from .memory import Memory
from .search import search

UNSEEN_COST, UNSEEN_PRICE = 60, 0.5  # how unseen ground is graded, and what a metre of it adds
TIGHT_PRICE, ROOMY_M = 1.2, 0.25  # for passing a hazard at the margin, falling to 0 this far beyond
PEEK_M, FACING_RAD = 0.3, 0.35  # unseen ground this near and this straight ahead has been looked at
LOOK_AHEAD_M = 0.6
SOON_M = 1.0  # beyond the blind distance
BACK_M = 1.0  # how far a hazard may go on into the unseen ground that it touches


class Planner:
    """Routes as if unseen ground were passable, and gives the part that is on seen ground.

    Between plans it remembers where the rover has stood, the blind zone that it started in, and
    unseen ground that it has faced in vain.
    """

    def __init__(self, settings: Settings = Settings()) -> None:
        self._radius_m, self._settings = settings.rover.radius_m, settings.planner
        self._goal: tuple[float, float] | None = None
        self._trusted, self._unseeable, self._in_the_way = Memory(), Memory(), Memory()
        self._blind_m = self._radius_m + self._settings.margin_m + PEEK_M

    def tune(self, settings: PlannerSettings) -> None:
        """What it remembers is kept."""
        self._settings = settings

    def plan(
        self, cost: Array, grid: Grid, rover: tuple[float, float, float], goal: tuple[float, float]
    ) -> Path:
        """`rover` is x, y and heading, in the map's frame."""
        unknown, start = cost == UNKNOWN, grid.cell_at(*rover[:2])
        if not np.isfinite(goal).all():
            return no_path("the goal is not a finite position")
        if unknown.all():
            return no_path("the map is all unknown")
        if not (min(start) >= 0 and max(start) < grid.cells):
            return no_path("the rover is outside the map")
        # Cells are compared by their centres, so the clearance takes in half of one.
        needed = (self._radius_m + self._settings.margin_m) / grid.cell_m + 0.5
        assumed, hidden, near = self._sort_unknown(unknown, grid, rover, goal, needed)
        lethal, unseen = (cost >= LETHAL) & ~unknown, unknown & ~assumed
        seen_room, clearance = room(unseen), room(lethal | hidden)
        berth = room(
            _with_backs(lethal, unseen, round(BACK_M / grid.cell_m)) & near | lethal | hidden
        )

        side = 2 * round(self._radius_m / grid.cell_m) + 1
        graded = cv2.blur(np.where(unknown, UNSEEN_COST, cost).astype(np.float32), (side, side))
        price = 1 + self._settings.cost_weight / MAX_GRADED_COST * graded
        price += UNSEEN_PRICE * (seen_room < needed)
        price += TIGHT_PRICE * np.clip(1 - (berth - needed) * grid.cell_m / ROOMY_M, 0, 1)
        aim = self._aim(clearance >= needed, grid, goal)
        if aim is None:
            return no_path("the goal is on or beside a hazard, or ground that cannot be seen")
        cells = search(price, clearance, needed, start, *aim)
        if not len(cells):
            self._unseeable = Memory()  # the next plan may look again
            if unknown[start] and assumed.sum() <= math.pi * needed**2:
                return no_path("the footprint fits on no seen ground within planner.blind_zone_m")
            return no_path("hazards, or ground that cannot be seen from here, block every way")

        route = np.zeros_like(cost)
        cv2.polylines(route, [cells[:, ::-1].astype(np.int32)], False, (1,), 2 * int(needed) + 1)
        self._in_the_way = Memory()
        self._in_the_way.add(route > 0, unknown, grid)
        along = seen_room[tuple(cells.T)]
        stops = np.flatnonzero((along[1:] < needed) & (along[1:] <= along[:-1])) + 1
        points = grid.centres_m(cells)
        points[0] = rover[:2]
        poses = _with_headings(points, rover[2])[: stops[0] if len(stops) else None]
        short_m = math.dist(poses[-1, :2], goal)
        if not len(stops) and short_m <= self._settings.goal_tolerance_m + grid.cell_m:
            return Path(poses, "complete", "the path reaches the goal")
        message = f"the path ends where the seen ground ends, {short_m:.1f} m from the goal"
        return Path(poses, "partial", message)

    def _sort_unknown(
        self,
        unknown: Array,
        grid: Grid,
        rover: tuple[float, float, float],
        goal: tuple[float, float],
        needed: float,
    ) -> tuple[Array, Array, Array]:
        """The unknown cells that may be driven on, and those that no look from here will show.

        And all that will be too near to see, once the rover has moved on a little.
        """
        centres = (np.arange(grid.cells, dtype=np.float32) + 0.5) * grid.cell_m
        x, y = (
            centres + (grid.corner_m[0] - rover[0]),
            centres[:, None] + (grid.corner_m[1] - rover[1]),
        )
        distance_m = np.sqrt(x * x + y * y)
        footprint = distance_m <= self._radius_m
        self._trusted.add(footprint, unknown, grid)
        if goal != self._goal:
            self._goal, self._unseeable = goal, Memory()
            if (unknown & footprint).any():
                limit = self._settings.blind_zone_m / grid.cell_m
                self._trusted.add(
                    blind_zone(unknown, distance_m / grid.cell_m, needed + 1.5, limit),
                    unknown,
                    grid,
                )
                self._blind_m = max(
                    float(distance_m[~unknown].min()), needed * grid.cell_m + PEEK_M
                )
        assumed = self._trusted.mask(grid)
        unseen = unknown & ~assumed
        ahead = x * math.cos(rover[2]) + y * math.sin(rover[2]) > math.cos(FACING_RAD) * distance_m
        self._unseeable.add(ahead & (distance_m < self._blind_m + PEEK_M), unseen, grid)
        # Without this, backing off would make the same route look open again, and so on for ever.
        self._unseeable.add(
            self._in_the_way.mask(grid) & (distance_m < self._blind_m), unseen, grid
        )
        hidden = unseen & ((distance_m < self._blind_m) | self._unseeable.mask(grid))
        return assumed, hidden, distance_m < self._blind_m + SOON_M

    def _aim(
        self, roomy: Array, grid: Grid, goal: tuple[float, float]
    ) -> tuple[tuple[int, int], float] | None:
        """The cell to search for, and how many cells short of it the search may end."""
        offset = np.subtract(goal, grid.centre_m)
        beyond = np.abs(offset).max() / ((grid.cells / 2 - 0.5) * grid.cell_m)
        row, column = grid.cell_at(*(grid.centre_m + offset / max(beyond, 1)))
        # For a goal off the map, any way out towards it will do.
        tolerance = (
            grid.cells / 4
            if beyond > 1
            else max(self._settings.goal_tolerance_m / grid.cell_m, 0.5)
        )
        top, left, reach = (
            max(row - int(tolerance), 0),
            max(column - int(tolerance), 0),
            int(tolerance) + 1,
        )
        near = np.argwhere(roomy[top : row + reach, left : column + reach]) + np.array([top, left])
        distances = np.hypot(near[:, 0] - row, near[:, 1] - column)
        if distances.min(initial=np.inf) > tolerance:
            return None
        row, column = near[distances.argmin()].tolist()
        return (row, column), max(tolerance - float(distances.min()), 0.5)


def no_path(reason: str) -> Path:
    return Path(np.empty((0, 3)), "none", f"no path: {reason}")


def _with_backs(lethal: Array, unseen: Array, cells: int) -> Array:
    """A boulder's far or shaded side is unseen, and may overhang the ground seen at its foot."""
    grown, allowed = lethal.astype(np.uint8), (lethal | unseen).view(np.uint8)
    for _ in range(cells):
        cv2.bitwise_and(cv2.dilate(grown, np.ones((3, 3), np.uint8)), allowed, grown)
    return grown.view(bool)


def _with_headings(points: Array, heading: float) -> Array:
    """Each pose faces the route ahead, so a partial path's last one faces the unseen ground."""
    travelled = np.cumsum(np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T))
    ahead = points[np.searchsorted(travelled, travelled + LOOK_AHEAD_M).clip(max=len(points) - 1)]
    headings = np.arctan2(*(ahead - points).T[::-1])
    headings[-1] = headings[-2] if len(points) > 1 else heading
    return np.column_stack([points, headings])
