"""Batches made on the training device: other views, mosaics, pasted rocks and exposures.

A batch's labels are slots: a rock's is its id plus SLOTS times a number for its view.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ..terrain.augmentation import expose, inside_lens, log_uniform, uniform

SLOTS = 1024  # a frame's rocks beyond these are unknown
UNKNOWN, OUTSIDE = -1, -2
UNMOVED = 0.2  # the share of views that are at most mirrored
ZOOMS = (0.8, 2.2)
UPSIDE_DOWN = 0.12
SHADED = 0.15  # the share with a fisheye's dark corners


def _poses(like: Tensor, aspect: float, window: int) -> Tensor:
    """[view, 2, 3], for `affine_grid`. `aspect` is the width over the height."""
    active = (uniform(like) > UNMOVED).float()
    zoom, stretch = log_uniform(like, *ZOOMS) ** active, log_uniform(like, 0.85, 1.2) ** active
    zoom = zoom * window ** (1 - active / 2)  # a window often takes a wider view, for context
    across, down = 1 / (zoom * stretch), stretch / zoom
    x, y = (uniform(like, -1, 1) * (1 - reach).abs() for reach in (across, down))
    across = torch.where(uniform(like) < 0.5, -across, across)
    down = torch.where(uniform(like) < UPSIDE_DOWN * active, -down, down)
    turn = 0.4 * torch.randn_like(zoom) * uniform(like) * active
    cos, sin = turn.cos(), turn.sin()
    rows = cos * across, -sin * down / aspect, x, sin * across * aspect, cos * down, y
    return torch.stack(rows, -1).view(-1, 2, 3)


def mosaics(
    images: Tensor, ids: Tensor, side: int, window: int, first_view: int
) -> tuple[Tensor, Tensor]:
    """Grey levels near 100, and slots, with a view of each frame and `side` squared to an image."""
    height, width = (length // window for length in images.shape[1:])
    grey = images[:, None].float()
    grey = functional.avg_pool2d(grey, side) if side > 1 else grey
    shape = [len(grey), 1, height // side, width // side]
    grid = functional.affine_grid(_poses(grey, width / height, window), shape, False)
    grey = functional.grid_sample(grey, grid, "bilinear", "border", False)
    coded = ids[:, None].float() - OUTSIDE
    coded = functional.grid_sample(coded, grid, "nearest", "zeros", False) + OUTSIDE
    grey = grey * log_uniform(grey, 80, 125) / grey.mean((2, 3), True).clamp(min=1)
    views = first_view + torch.arange(len(grey), device=grey.device).view(-1, 1, 1, 1)
    slots = torch.where(coded > 0, coded + SLOTS * views, coded)

    def tiled(parts: Tensor) -> Tensor:
        parts = parts.view(-1, side, side, height // side, width // side)
        return parts.transpose(2, 3).reshape(-1, 1, height, width)

    return tiled(grey), tiled(slots)


def paste(grey: Tensor, slots: Tensor, share: float, offset: int) -> tuple[Tensor, Tensor]:
    """Some images get most rocks of the image before, whose slots are raised by `offset`."""
    theirs, paint = slots.roll(1, 0), grey.roll(1, 0) * log_uniform(grey, 0.7, 1.4)
    picked = (theirs > 0) & ((theirs + uniform(grey, 0, 3).floor()) % 3 > 0)
    picked &= (uniform(grey) < share) & (slots != OUTSIDE)
    cover = functional.avg_pool2d(picked.float(), 3, 1, 1)
    return grey.lerp(paint, cover), torch.where(picked, theirs + offset, slots)


def photograph(grey: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
    """uint8 images through a random lens, and their slots. What is outside the view is no rock."""
    y, x = (torch.linspace(-1, 1, side, device=grey.device) for side in grey.shape[2:])
    y = y[:, None]
    radius = ((x - uniform(grey, -1, 1)) ** 2 + (y - uniform(grey, -1, 1)) ** 2).sqrt()
    rim = radius.amax((2, 3), True) * uniform(grey, 0.8, 0.95) + (uniform(grey) > SHADED) * 9
    light = ((rim - radius) / uniform(grey, 0.1, 0.5)).clamp(0.02, 1)
    seen = (slots != OUTSIDE) & inside_lens(grey, x, y)
    images = (expose(grey * light, x, y, seen).round().clamp(1, 255) * seen).byte()
    return images, slots * (seen & (light > 0.15))
