"""Rocks, with their position and size."""

from .geometric import find_rocks

__all__ = ["find_rocks"]
