"""Traverse cost."""

from .cost import class_costs, traverse_cost, unknown_map

__all__ = ["class_costs", "traverse_cost", "unknown_map"]
