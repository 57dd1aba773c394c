"""Terrain asked for in words: MTSNet, and the small network distilled from it."""
