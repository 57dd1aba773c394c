"""Other cameras' views of a batch of frames: lens, pose, exposure and rectified borders.

Places are x and y from -1 to 1 across an image, as in `grid_sample`.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from mars_terrain_perception.results import NO_LABEL

UNMOVED = 0.3  # the share of frames that are at most mirrored
ZOOMS = (0.55, 1.6)


@dataclass(frozen=True)
class Views:
    images: Tensor  # uint8 [frame, 1, row, column]
    labels: Tensor  # int64 [frame, row, column]
    frame_from_view: Tensor  # [frame, 3, 3]
    real: Tensor  # bool, as the images: where a pixel shows the frame


def uniform(like: Tensor, low: float = 0, high: float = 1) -> Tensor:
    """A number for each image, in a shape that spreads over it."""
    return low + (high - low) * torch.rand(len(like), 1, 1, 1, device=like.device)


def log_uniform(like: Tensor, low: float, high: float) -> Tensor:
    return uniform(like, math.log(low), math.log(high)).exp()


def places(size: int, device: torch.device) -> Tensor:
    """[row, column, 2]: the middles of the cells of a grid."""
    axis = (2 * torch.arange(size, device=device) + 1) / size - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)


def moved(matrices: Tensor, points: Tensor) -> Tensor:
    """[frame, row, column, 2], by each frame's affine matrix."""
    columns = matrices[:, None, None, :2].unbind(-1)
    return columns[0] * points[..., :1] + columns[1] * points[..., 1:] + columns[2]


def _pose(images: Tensor) -> Tensor:
    active = (uniform(images) > UNMOVED).float()
    zoom = log_uniform(images, *ZOOMS) ** active
    wide = zoom * log_uniform(images, 0.7, 1.1) ** active  # a 4:3 image is squeezed into a square
    turn = 0.12 * torch.randn_like(zoom) * active
    x = uniform(images, -1, 1) * (1 - 1 / wide).abs()
    # A wider view keeps the ground at its foot, and has room for sky above.
    y = torch.where(zoom < 1, uniform(images, 0.6, 1), uniform(images, -1, 1)) * (1 - 1 / zoom)
    wide = torch.where(uniform(images) < 0.5, -wide, wide)
    zero, cos, sin = 0 * zoom, turn.cos(), turn.sin()
    rows = cos / wide, -sin / zoom, x, sin / wide, cos / zoom, y, zero, zero, zero + 1
    return torch.stack(rows, -1).view(-1, 3, 3)


def expose(grey: Tensor, x: Tensor, y: Tensor, seen: Tensor) -> Tensor:
    blurred = functional.avg_pool2d(grey, 3, 1, 1, count_include_pad=False)
    grey = grey.lerp(blurred, uniform(grey, -0.7, 0.7) * uniform(grey)).clamp(min=1)
    radius2 = (x - uniform(grey, -1, 1)) ** 2 + (y - uniform(grey, -1, 1)) ** 2
    grey = (grey / (1 + 0.25 * uniform(grey) ** 2 * radius2)) ** log_uniform(grey, 0.6, 1.4)
    mean = (grey * seen).sum((2, 3), True) / seen.sum((2, 3), True).clamp(min=1)
    grey = grey * log_uniform(grey, 25, 150) / mean.clamp(min=1e-3)
    return grey + uniform(grey) ** 3 * torch.randn_like(grey)


def inside_lens(grey: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """A rectified fisheye has curved black borders."""
    inside = torch.ones_like(grey, dtype=torch.bool)
    for across, along, deepest in ((-y, x, 0.55), (y, x, 0.25), (x, y, 0.3), (-x, y, 0.3)):
        bow = 1 - ((along - uniform(grey, -1, 1)) / 1.7) ** 2
        inside &= across < 1 - uniform(grey, -0.5, 1) * deepest * bow.clamp(min=0)
    return inside | (uniform(grey) > 0.3)


def augment(images: Tensor, labels: Tensor, classes: list[str]) -> Views:
    """Where the classes have them, some views get a painted sky or another view's rover."""
    matrices, own = _pose(images), places(images.shape[-1], images.device)
    there, (x, y) = moved(matrices, own), own.unbind(-1)
    grey = functional.grid_sample(images.float(), there, "bilinear", "reflection", False)
    coded = torch.where(images > 0, labels[:, None].float(), -1)
    coded = functional.grid_sample(coded, there, "nearest", "reflection", False)
    down = there[:, None, :, :, 1]
    real = seen = (down.abs() <= 1) & (coded >= 0)
    if "far" in classes:
        far = classes.index("far")
        top = slice(len(own) // 64, len(own) // 32 + 1)
        open_top = (labels[:, None, top] == far).float().mean((2, 3), True) > 0.9
        ridge = 0.03 * (x * uniform(grey, 1, 6) + uniform(grey, 0, 7)).sin() - 0.93
        sky = (down < ridge) & open_top & (uniform(grey) < 0.8)
        glow = uniform(grey, 0.9, 1.7) + 0.2 * (x * uniform(grey, -1, 1) + y * uniform(grey))
        grey = torch.where(sky, images[:, :, top].float().mean((2, 3), True) * glow, grey)
        coded, seen, real = torch.where(sky, far, coded), seen | sky, real & ~sky
    if "rover" in classes:
        rover = classes.index("rover")
        pasted = ((coded == rover) & seen).roll(1, 0) & (uniform(grey) < 0.2)
        paint = grey.mean((2, 3), True) / grey.roll(1, 0).mean((2, 3), True).clamp(min=1)
        grey = torch.where(pasted, grey.roll(1, 0) * paint * log_uniform(grey, 0.6, 2.5), grey)
        coded, seen, real = torch.where(pasted, rover, coded), seen | pasted, real & ~pasted
    seen = seen & inside_lens(grey, x, y)
    pixels = (expose(grey, x, y, seen).round().clamp(1, 255) * seen).byte()
    return Views(pixels, torch.where(seen, coded, NO_LABEL)[:, 0].long(), matrices, real & seen)
