"""Paths across the cost map."""

from .planner import Planner

__all__ = ["Planner"]
