"""The elevation map and its traverse cost."""

from .cost import class_costs, measure_cells
from .elevation import ElevationMap

__all__ = ["ElevationMap", "class_costs", "measure_cells"]
