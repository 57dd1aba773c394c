"""A set of unknown cells that stays in place while the map rolls."""

import numpy as np

from ..results import Array, Grid


class Memory:
    def __init__(self) -> None:
        self._points_m = np.empty((0, 2))

    def add(self, cells: Array, unknown: Array, grid: Grid) -> None:
        """Cells that have since been seen, or have left the map, are forgotten."""
        self._points_m = grid.centres_m(np.argwhere((self.mask(grid) | cells) & unknown))

    def mask(self, grid: Grid) -> Array:
        mask = np.zeros((grid.cells, grid.cells), bool)
        mask[grid.cells_at(self._points_m)] = True
        return mask
