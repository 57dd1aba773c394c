"""The detector's losses, and what each cell and pixel is taught. Boxes are on the last axis."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from mars_terrain_perception.rocks.decoding import BIN_STEP, BINS, CELL_PX, FIRST_BIN, VOTE_PX

from .augmentation import SLOTS, UNKNOWN
from .network import Outputs

MIN_SIZE_PX = 5.5  # the root of a box's area: a smaller rock is unknown
SMALL_PX = 32  # the pixels of a smaller one weigh more, up to three times
MANY = 8  # the most cells' worth of weight that one rock has in the one-to-many head
CROWD = 20  # with this many rocks in an image, each counts half as much as a lone one
EDGE_WEIGHT = 2  # added within 4 px of an outline, which is all of a small rock
TINY = 1e-7


def iou_and_ciou(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Complete IoU also counts the distance of the middles and the difference in aspect."""
    (low, high), (true_low, true_high) = boxes.chunk(2, -1), truth.chunk(2, -1)
    size, true_size = (high - low).clamp(min=0.01), (true_high - true_low).clamp(min=0.01)
    common = (high.minimum(true_high) - low.maximum(true_low)).clamp(min=0)
    shared, area, true_area = (s[..., 0] * s[..., 1] for s in (common, size, true_size))
    iou = shared / (area + true_area - shared)
    diagonal = (high.maximum(true_high) - low.minimum(true_low)).square().sum(-1)
    apart = (low + high - true_low - true_high).square().sum(-1) / 4
    turn = torch.atan2(*size.unbind(-1)) - torch.atan2(*true_size.unbind(-1))
    aspect = (2 / math.pi * turn).square()
    weight = (aspect / (1 - iou + aspect + TINY)).detach()
    return iou, iou - apart / (diagonal + TINY) - weight * aspect


def focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy times the squared error, which suits soft targets."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return entropy * (logits.sigmoid() - targets).square()


def distribution_focal_loss(logits: Tensor, places: Tensor) -> Tensor:
    """Cross-entropy with the two bins around each place, which is counted in bins."""
    bins = torch.arange(logits.shape[-1], device=logits.device)
    shares = (1 - (places.clamp(0, len(bins) - 1)[..., None] - bins).abs()).clamp(min=0)
    return -(shares * logits.log_softmax(-1)).sum(-1)


def mask_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy, and half of each image's soft IoU loss."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
    said, true, weights = (part.flatten(1) for part in (logits.sigmoid(), targets, weights))
    shared, either = ((weights * part).sum(1) for part in (said * true, said + true))
    slack = 0.002 * said.shape[1]  # so that an empty image can be right
    overlap = (shared + slack) / (either - shared + slack)
    return entropy / weights.sum().clamp(min=1) + (1 - overlap).mean() / 2


def _middles(like: Tensor, step_px: float) -> Tensor:
    """[row, column, 2]: x and y."""
    y, x = ((torch.arange(side, device=like.device) + 0.5) * step_px for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)


def _spread(slots: Tensor) -> Tensor:
    """Indices. What is no rock goes to view 0's many slots, since a GPU would queue for one."""
    spare = torch.arange(slots.numel(), device=slots.device).view(slots.shape) % SLOTS
    return torch.where(slots > 0, slots.long(), spare)


def _over_rock(values: Tensor, index: Tensor, count: int, reduction: str) -> Tensor:
    """At each cell, the reduction of the values, none negative, over all cells of its rock."""
    table = values.new_zeros(count).scatter_reduce(0, index.flatten(), values.flatten(), reduction)
    return table[index]


def slot_boxes(slots: Tensor, count: int) -> Tensor:
    """[count, 4] in pixels, from every second row and column of the slots [frame, row, column]."""
    half = slots[:, ::2, ::2]
    places = (_middles(half, 2) - 0.5).expand(*half.shape, 2).flatten(0, 2)
    index = _spread(half).view(-1, 1).expand(-1, 4)
    edges = places.new_full((count, 4), 1e4)
    edges.scatter_reduce_(0, index, torch.cat([places, -places], 1) - 1, "amin")
    return torch.cat([edges[:, :2], -edges[:, 2:]], 1)


def assign(scores: Tensor, ious: Tensor, central: Tensor, index: Tensor, count: int) -> Tensor:
    """Each cell's share in its rock, for both heads. `central` is 0 where it has none.

    Cells are ranked by score, IoU and nearness to the middle. The one-to-one head gives all to
    the first, and the other gives each its merit over the first's.
    """
    merit = (scores + 0.01).sqrt() * (ious + 0.05).square() * central
    best = torch.stack([_over_rock(head, index, count, "amax") for head in merit])
    share = merit / best.clamp(min=1e-20)
    return torch.stack([((merit[0] == best[0]) & (central > 0)).float(), share[1]])


def losses(outputs: Outputs, slots: Tensor, count: int) -> dict[str, Tensor]:
    """`slots` is [frame, 1, row, column], and all are under `count`."""
    boxes = slot_boxes(slots[:, 0], count)
    sides = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0)
    size_px = (sides[:, 0] * sides[:, 1]).sqrt()[slots.clamp(min=0).long()]
    slots = torch.where((size_px < MIN_SIZE_PX) & (slots > 0), UNKNOWN, slots)
    boost = torch.where(slots > 0, (SMALL_PX / size_px).clamp(1, 3), 1)[..., ::2, ::2]
    rock = functional.avg_pool2d((slots > 0).float(), 2)
    known = 1 - functional.max_pool2d((slots == UNKNOWN).float(), 2)
    near_edge = functional.max_pool2d(rock, 5, 1, 2) + functional.max_pool2d(-rock, 5, 1, 2)
    return {
        **_box_losses(outputs, slots, boxes),
        "mask": mask_loss(outputs.rock, rock, known * boost * (1 + EDGE_WEIGHT * near_edge)),
        "vote": _vote_loss(outputs.votes, slots, boxes),
    }


def _vote_loss(votes: Tensor, slots: Tensor, boxes: Tensor) -> Tensor:
    owners = slots[:, 0, VOTE_PX // 2 :: VOTE_PX, VOTE_PX // 2 :: VOTE_PX]
    low, high = boxes[owners.clamp(min=0).long()].chunk(2, -1)
    codes = (((low + high) / 2 - _middles(owners, VOTE_PX)) / CELL_PX).asinh()
    weights = (owners > 0) / (high - low).sum(-1).clamp(min=1)
    misses = (votes.permute(0, 2, 3, 1) - codes).abs().sum(-1)
    return (misses * weights).sum() / weights.sum().clamp(min=0.01)


def _box_losses(outputs: Outputs, slots: Tensor, boxes: Tensor) -> dict[str, Tensor]:
    """A cell belongs to the rock under its middle, or else to any that shows in it."""
    under = slots[:, 0, CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX]
    owners = torch.where(under > 0, under, functional.max_pool2d(slots, CELL_PX)[:, 0])
    on_rock, index, middles = owners > 0, _spread(owners), _middles(owners, CELL_PX)
    truth = torch.where(on_rock[..., None], boxes[index], torch.cat([middles - 1, middles + 1], -1))
    low, high = truth.chunk(2, -1)

    edges = outputs.edges.permute(0, 1, 4, 5, 2, 3)
    codes = (torch.arange(BINS, device=edges.device) + FIRST_BIN) * BIN_STEP
    back, on = (CELL_PX * (edges.softmax(-1) * codes).sum(-1).sinh()).chunk(2, -1)
    ious, cious = iou_and_ciou(torch.cat([middles - back, middles + on], -1), truth)
    reach = torch.cat([middles - low, high - middles], -1)
    blur = distribution_focal_loss(edges, (reach / CELL_PX).asinh() / BIN_STEP - FIRST_BIN)

    with torch.no_grad():
        off_middle = ((low + high - 2 * middles) / (high - low + CELL_PX)).square().sum(-1)
        central = (-6 * off_middle).exp() * on_rock
        shares = assign(outputs.scores.sigmoid(), ious, central, index, len(boxes))
        targets = shares * torch.stack([ious[0], _over_rock(ious[1], index, len(boxes), "amax")])
        many = _over_rock(shares[1], index, len(boxes), "sum").clamp(min=1)
        rocks = shares[0].sum((1, 2), True)
        each = 1 / (rocks + CROWD)
        each = each / (each * rocks).sum().clamp(min=0.1)
        box_weights = each * torch.stack([shares[0], shares[1] / many])
        thinned = torch.where(on_rock, (MANY / many).clamp(max=1), 1) / 2
        score_weights = each * (on_rock | (under != UNKNOWN))
        score_weights = torch.stack([score_weights, score_weights * thinned])
    return {
        "box": ((1 - cious) * box_weights).sum(),
        "score": (focal_loss(outputs.scores, targets) * score_weights).sum(),
        "edge": (blur.mean(-1) * box_weights).sum(),
    }
