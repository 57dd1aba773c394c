"""Terrain class masks, and masks for terrain asked for in words."""

from .query import TerrainQuery
from .segmenter import TerrainSegmenter

__all__ = ["TerrainQuery", "TerrainSegmenter"]
