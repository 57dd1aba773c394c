"""The shapes and numbers that the stages hand to their kernels, on any device."""

import enum
from typing import NamedTuple

LANES = 64  # a tile's side, and the pixels in one vector
APRON = 4  # a tile's rim, which is matched for the sake of its inside and then dropped
TILE = LANES - 2 * APRON
MAX_CANDIDATES = 255  # disparities that one tile tries
PAD_X, PAD_Y = 64, 8  # pixel (y, x) of a level's arrays is at [y + PAD_Y, x + PAD_X]

SUBPIXELS = 16
NO_DISPARITY = -32768

UNSEEN = 254  # a tag is a class id, 255 for no class, or this for a pixel outside the view
PIXEL, POOLED, COARSER, BLANK = range(4)  # supports; a blank pixel has no texture of its own
SMALL_JUMP, LARGE_JUMP, LEAST_SUPPORT = range(3)  # columns of the class table


class Reason(enum.IntEnum):
    """Why a pixel has no disparity."""

    VALID = 0
    OUT_OF_VIEW = 1  # in a black border, or its match lies outside the right image
    NO_TEXTURE = 2  # too blank to match
    NO_MATCH = 3  # nothing in range fits better than chance: too near, hidden, or only noise
    AMBIGUOUS = 4  # two disparities fit about equally
    OCCLUDED = 5  # another left pixel fits the same right pixel better
    SPECKLE = 6  # part of a patch too small to believe


class Step(enum.IntEnum):
    """What a kernels object can do to one level."""

    PYRAMID = 0  # fill every level's images
    DESCRIBE = 1  # its features
    ROW_OFFSET = 2  # measure it, at the coarser level's matches
    BEQUEATH = 3  # its heritage
    MATCH = 4  # costs, aggregation and selection
    VALIDATE = 5
    SPECKLES = 6
    FINISH = 7  # write the result


class Extent(NamedTuple):
    """One level of the pyramid. Its disparities are in 1/16 px of this level."""

    height: int
    width: int
    lowest: int  # the disparities searched, in px; a best match at either end is refused
    highest: int

    @property
    def padded(self) -> tuple[int, int]:
        """The shape of its arrays. The vectors in a row are odd, to spread over cache sets."""
        columns = ((self.width + LANES - 1) // LANES + 3 | 1) * LANES
        return max(self.height, TILE // 2) + 2 * PAD_Y, columns


class Tuning(NamedTuple):
    """How one level is matched. Costs are in units of half a census bit."""

    coarsest: bool  # it then tries every disparity
    inherits: bool  # whether it may take over the coarser level's matches
    labelled: bool
    label_cost: int  # added where the two eyes' classes differ
    edge_gain: int  # what each grey level of contrast takes off the large jump's penalty
    edge_contrast: int  # a support does not reach across more than this many grey levels
    weak_texture: int  # below this, a pixel's support grows
    min_evidence: int
    uniqueness: int  # the margin that the best match needs over any other
    speckle_px: int
    island_factor: int  # how much more a patch must weigh when nothing around it has matched


class _Bin(NamedTuple):
    """What one frame's points give a cell. ELEVATION and HEIGHT are sums.

    LOW and TOP are heights below and above the ground, or 0. From VOTES on there is a count of
    points for each class, and a last one for those with none.
    """

    COUNT: int = 0
    SURE_COUNT: int = 1
    DROP: int = 2
    HIDDEN: int = 3
    ELEVATION: int = 4
    HEIGHT: int = 5
    LOW: int = 6
    TOP: int = 7
    SURE_LOW: int = 8
    SURE_TOP: int = 9
    VOTES: int = 10


class _Layer(NamedTuple):
    """Of the elevation map, all NaN where unknown. Severity is a share of the rover's limits."""

    HEIGHT: int = 0
    VARIANCE: int = 1
    SEVERITY: int = 2
    CLASS_COST: int = 3
    LABEL: int = 4
    AGE: int = 5
    COUNT: int = 6


Bin, Layer = _Bin(), _Layer()  # not enums, which older numba cannot index with
DOUBTFUL = -1  # a frame's severity for a cell that it can only call unknown
