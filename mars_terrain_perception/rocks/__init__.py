"""Rocks, with their position and size."""

from .decoding import Detections
from .detector import RockDetector
from .fusion import find_rocks
from .tracking import RockTracker

__all__ = ["Detections", "RockDetector", "RockTracker", "find_rocks"]
