"""The ground between a rover that has just started and the nearest ground that it sees."""

import cv2
import numpy as np

from ..results import Array


def room(obstacles: Array) -> Array:
    """Each cell's distance, in cells, to the nearest of `obstacles`."""
    return cv2.distanceTransform((~obstacles).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def blind_zone(unknown: Array, distance: Array, radius: float, limit: float) -> Array:
    """The fan from the rover to where its footprint first fits in the view. Lengths are in cells.

    Unknown cells inside the view's outline were looked at and not seen, and are not part of it.
    """
    outline = cv2.erode(_hull(~unknown).view(np.uint8), np.ones((5, 5))) > 0  # its edge is ragged
    view = outline & (distance > distance[~unknown].min() + 2)
    entry = distance[room(~view) >= radius].min(initial=np.inf)
    if entry > limit:
        return np.zeros_like(unknown)
    return _hull((view & (distance <= entry + radius)) | (distance <= radius)) & ~view


def _hull(cells: Array) -> Array:
    filled = np.zeros(cells.shape, np.uint8)
    if cells.any():
        cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(cells.view(np.uint8))), (1,))
    return filled > 0
