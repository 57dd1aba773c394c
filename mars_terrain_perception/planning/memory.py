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
        cells = ((self._points_m - grid.corner_m) // grid.cell_m).astype(int)
        columns, rows = cells[((cells >= 0) & (cells < grid.cells)).all(axis=1)].T
        mask = np.zeros((grid.cells, grid.cells), bool)
        mask[rows, columns] = True
        return mask
