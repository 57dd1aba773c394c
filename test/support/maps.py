"""Reading a result's cost map by position."""

import numpy as np


def cells(result, x, y, reach_m=0.05):
    grid = result.cost_map.grid
    centres = grid.centres_m(np.moveaxis(np.indices((grid.cells,) * 2), 0, -1))
    return result.cost_map.cost[np.abs(centres - (x, y)).max(axis=-1) <= reach_m + 1e-6]
