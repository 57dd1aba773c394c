"""Semantic-aware dense stereo."""

from .matcher import StereoMatcher

__all__ = ["StereoMatcher"]
