"""Rocks, with their position and size."""

from .geometric import find_rocks
from .tracking import RockTracker

__all__ = ["RockTracker", "find_rocks"]
