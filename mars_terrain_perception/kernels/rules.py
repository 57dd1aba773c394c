"""The fixed numbers of the method, which every device's kernels read."""

from .layout import TILE

# The pyramid
FRACTION_BITS = 4  # of the 16-bit means
AROUND = ((-2, -1), (-1, 2), (2, 1), (1, -2), (-1, -1), (-1, 1), (1, 1), (1, -1))

# Descriptors
RINGS = (  # (down, across) to half of each census byte's neighbours; the others are opposite
    ((0, 1), (1, 0), (1, 1), (1, -1)),
    ((0, 2), (2, 0), (2, 2), (2, -2)),
    ((1, 3), (1, -3), (3, 1), (3, -1)),
    ((0, 4), (3, 0), (3, 4), (3, -4)),
)

# The row offset
MAX_OFFSET = 3  # px, with one more row searched on each side
GRID = 10  # samples along each side of the image
PATCH = 32  # px along a row
MIN_SAMPLES = 6

# Candidates, costs and selection
REACH = 3  # px around each proposed disparity; a best match at the very end is refused
MAX_CENSUS_COST = 32  # chance: how much worse than that a match is means nothing
MAX_GRADIENT_COST = 8
UNSEEN_COST = 22  # better than chance, so that a surface carries on out of view, and is seen to
EDGE_JUMP = 14  # the least that a jump costs: at a strong edge, or between two classes
MAX_SHIFT = 12  # in 1/16 px: over half a pixel, because smoothing can favour a neighbour

# The scout
BLOCKS = 4  # along a side of a tile
BLOCK = TILE // BLOCKS
POOR_COST = 36
FEWEST_PIXELS, SAMPLES = 8, 16  # of a block
CHANCE_BITS = 16
MARGIN_QUARTER_BITS = 9  # for each sample; a disparity this near the best is its rival
MAX_RIVALS = 8
EQUAL_QUARTER_BITS = 4  # and one this near may as well be the best

# Validation
MAX_MISMATCH = 24  # between the two views, in 1/16 px
SURE_MARGIN = 2  # no coarser match, and so no label, overrules one with this much to spare
MARGIN_PX = 3  # a match this near the edge of the view may stand in for one just beyond it
UNCLAIMED = 1 << 30

# Speckles
TYPICAL_WEIGHT = 10  # of a pixel
SHARP_CHANCE = 10  # the evidence that sharp texture reaches by luck, which weighs nothing
BEYOND_DOUBT = 100  # times the least area
PROBE_PX = 6
SAME_PATCH = 20  # in 1/16 px

# Refinement
SAME_SURFACE = 24  # in 1/16 px
STRONG_EDGE = 44  # of amplified detail
HALF_WINDOW = ((0, 2), (2, 0), (1, 1), (1, -1), (0, 4), (2, 3), (2, -3), (3, 0))

# Points and cells
HIDDEN_M = 0.35  # a longer stretch of ground that no pixel falls on may be a pit
MAX_SKIPPED = 4  # rows; more have failed to match, and hide nothing
SUNK_M = 0.04
