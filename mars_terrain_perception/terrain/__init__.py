"""Terrain class masks."""

from .segmenter import TerrainSegmenter

__all__ = ["TerrainSegmenter"]
