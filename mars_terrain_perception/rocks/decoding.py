"""The rock network's dense outputs to instances, at a cost that hardly depends on their number.

Each cell of 8 px has a score, and a distribution for each edge of its rock's box. The rock map
says which pixels are rock, and each of those votes for the middle of its box. A length is coded
as asinh(length / CELL_PX), so that one grid serves pebbles and outcrops.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..jit import helper, kernel
from ..results import Array

CELL_PX, VOTE_PX = 8, 4
BINS, FIRST_BIN, BIN_STEP = 16, -2, 0.375
BIN_CODES = ((np.arange(BINS) + FIRST_BIN) * BIN_STEP).astype(np.float32)  # -7 px to 524 px
MAX_BOXES = 1000
LEAST_BOX_SCORE = 0.24
MAX_MISS = 1.0  # of a vote from a box's middle, in half sides
HEAD_START = 0.6  # by which a box must beat one with a higher score, to take a pixel from it
MIN_FILL = 0.35  # of a box by its pixels
MIN_AREA_PX = 8
SIZE_SCORE, LARGE_PX = 0.6, 1000  # size stands in for a weak box, by half of this at this area


@dataclass(frozen=True)
class Detections:
    """Rocks in the order of falling score."""

    ids: Array  # uint16, at the network's size: 0 is no rock, and i + 1 is rock i
    boxes_px: Array  # float32 [rock, 4]: left, top, width and height in the image
    scores: Array  # float32, 0 to 1
    size_px: tuple[int, int]  # the image's width and height

    def image_ids(self) -> Array:
        """`ids` at the image's size."""
        return cv2.resize(self.ids, self.size_px, interpolation=cv2.INTER_NEAREST_EXACT)


def decode(
    outputs: list[Array], seen: Array, size_px: tuple[int, int], min_score: float
) -> Detections:
    """`outputs` are one frame's, in the graph's order. `seen` is 0 where its input is black.

    A rock's score is the mean of the rock map's over its pixels, and of its box's or its size's.
    """
    rock, votes, scores, edges = outputs
    logits = cv2.resize(rock, seen.shape[::-1], interpolation=cv2.INTER_LINEAR)
    boxes, box_scores = best_boxes(scores, edges)
    owners, found = _assign(logits, seen, CELL_PX * np.sinh(votes), boxes)
    area, total, corners = found[:, 0], found[:, 1], found[:, 2:]
    support = SIZE_SCORE * area / (area + LARGE_PX)
    support[: len(boxes)] = np.maximum(support[: len(boxes)], box_scores)
    merits = (_sigmoid(total / area.clip(1)) + support) / 2
    order = np.argsort(-merits, kind="stable")
    order = order[((area >= MIN_AREA_PX) & (merits >= min_score))[order]]
    table = np.zeros(len(found) + 1, np.uint16)
    table[order + 1] = np.arange(len(order)) + 1
    scale = np.tile(np.divide(size_px, seen.shape[::-1]), 2)
    corners[:, 2:] -= corners[:, :2]
    boxes_px = (corners[order] * scale).astype(np.float32)
    return Detections(table.take(owners), boxes_px, merits[order].astype(np.float32), size_px)


def _sigmoid(logits: Array) -> Array:
    return (1 + np.tanh(logits / 2)) / 2


def best_boxes(scores: Array, edges: Array) -> tuple[Array, Array]:
    """Left, top, right and bottom in the network's pixels, and the scores, best first."""
    chances = _sigmoid(scores.ravel())
    cells = np.flatnonzero(chances > LEAST_BOX_SCORE)
    cells = cells[np.argsort(-chances[cells], kind="stable")[:MAX_BOXES]]
    rows, columns = np.divmod(cells, scores.shape[1])
    logits = edges[:, :, rows, columns]
    odds = np.exp(logits - logits.max(1, keepdims=True))
    reach = np.sinh((odds * BIN_CODES[:, None]).sum(1) / odds.sum(1)).T * (-1, -1, 1, 1)
    return CELL_PX * (np.column_stack([columns, rows] * 2) + 0.5 + reach), chances[cells]


@kernel
def _assign(logits: Array, seen: Array, votes: Array, boxes: Array) -> tuple[Array, Array]:
    """Each pixel's owner from 1, and each owner's area, sum of logits and four edges.

    The boxes are the first owners. A patch of rock that none took joins a larger rock that it
    touches, or else is a further owner, so that a missed box does not lose a rock.
    """
    height, width = logits.shape
    owners = np.zeros((height, width), np.int32)
    for row, column in np.ndindex(height, width):
        owners[row, column] = -1 if logits[row, column] > 0 and seen[row, column] else 0
    misses = np.full((height, width), MAX_MISS + HEAD_START, np.float32)
    areas = np.zeros(height * width // MIN_AREA_PX + len(boxes) + 2, np.int32)
    for index in range(len(boxes)):
        _claim(owners, misses, areas, votes, boxes[index], index + 1)
    for index in range(len(boxes)):
        left, top, right, bottom = boxes[index]
        if areas[index + 1] < MIN_FILL * (right - left) * (bottom - top):
            areas[index + 1] = 0
    for row, column in np.ndindex(height, width):
        if owners[row, column] > 0 and areas[owners[row, column]] == 0:
            owners[row, column] = -1

    count, patch = len(boxes), np.empty(height * width, np.int32)
    for row, column in np.ndindex(height, width):
        if owners[row, column] < 0:
            size, owner = _flood(owners, areas, patch, row, column)
            if areas[owner] < size:
                owner = count + 1 if size >= MIN_AREA_PX and count < 65000 else 0
                count = max(count, owner)
            for place in patch[:size]:
                owners[place // width, place % width] = owner

    found = np.zeros((count, 6))
    found[:, 2], found[:, 3] = width, height
    for row, column in np.ndindex(height, width):
        at = owners[row, column] - 1
        if at >= 0:
            found[at, 0] += 1
            found[at, 1] += logits[row, column]
            found[at, 2], found[at, 3] = min(found[at, 2], column), min(found[at, 3], row)
            found[at, 4], found[at, 5] = max(found[at, 4], column + 1), row + 1
    return owners, found


@helper
def _claim(
    owners: Array, misses: Array, areas: Array, votes: Array, box: Array, owner: int
) -> None:
    """Take the rock pixels in and just around a box that vote for it."""
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    across, down = max(box[2] - x, 0) + 2, max(box[3] - y, 0) + 2
    for row in range(max(int(y - down), 0), min(int(y + down) + 1, owners.shape[0])):
        for column in range(max(int(x - across), 0), min(int(x + across) + 1, owners.shape[1])):
            before = owners[row, column]
            if before == 0 or misses[row, column] < HEAD_START:
                continue
            i, j = row // VOTE_PX, column // VOTE_PX
            miss = max(
                abs((j + 0.5) * VOTE_PX + votes[0, i, j] - x) / across,
                abs((i + 0.5) * VOTE_PX + votes[1, i, j] - y) / down,
            )
            if miss + HEAD_START < misses[row, column]:
                owners[row, column], misses[row, column] = owner, miss
                areas[owner] += 1
                if before > 0:
                    areas[before] -= 1


@helper
def _flood(owners: Array, areas: Array, patch: Array, row: int, column: int) -> tuple[int, int]:
    """Clear an unowned patch and list its pixels. Gives their count and its largest neighbour."""
    height, width = owners.shape
    owners[row, column], patch[0] = 0, row * width + column
    done, size, largest = 0, 1, 0
    while done < size:
        row, column = divmod(patch[done], width)
        done += 1
        for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if 0 <= y < height and 0 <= x < width:
                if owners[y, x] < 0:
                    owners[y, x], patch[size] = 0, y * width + x
                    size += 1
                elif areas[owners[y, x]] > areas[largest]:
                    largest = owners[y, x]
    return size, largest
