"""SAM 2 with box prompts. Its encoder is frozen, so each image is embedded once."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoConfig, Sam2Config, Sam2Model
from transformers.utils import logging

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.images import to_grey8
from mars_terrain_perception.results import Array

from ..datasets.rocks import UNSURE, RockFrame
from .prompts import Prompts, Rocks
from .recipe import Recipe

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PAINTED_PX = 2**26  # in the masks that are enlarged at once
# Not cuDNN's, which compiles a kernel for every new number of boxes.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def _load(name: str, size_px: int) -> Sam2Model:
    # It would list the parts for video, which a checkpoint also holds.
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        if not (kind := AutoConfig.from_pretrained(name).model_type).startswith("sam2"):
            raise ValueError(f"it is a {kind}")
        config: Any = Sam2Config.from_pretrained(name)
        config.prompt_encoder_config.image_size = size_px
        config.vision_config.backbone_feature_sizes = [[size_px // n] * 2 for n in (4, 8, 16)]
        return Sam2Model.from_pretrained(
            name, config=config, dtype=torch.float32, use_safetensors=True
        )
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{name}: cannot be loaded as a SAM 2 checkpoint: {reason}") from error


class Sam:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.model = _load(recipe.sam, recipe.size_px).to(self.device).eval()
        self.decoder = self.model.mask_decoder
        self.chunk = 64 if self.device.type == "cuda" else 8  # boxes decoded at once
        self._bf16 = self.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        with torch.no_grad():
            self._positions = self.model.get_image_wide_positional_embeddings()

    def fork(self) -> "Sam":
        """The same encoder, with a decoder of its own to train."""
        other = copy.copy(self)
        other.decoder = copy.deepcopy(self.decoder)
        return other

    @contextlib.contextmanager
    def _fast(self) -> Iterator[None]:
        with torch.autocast(self.device.type, torch.bfloat16, self._bf16), sdpa_kernel(ATTENTION):
            yield

    def _square(self, image: Array, interpolation: int) -> Tensor:
        square = cv2.resize(image, (self.recipe.size_px,) * 2, interpolation=interpolation)
        return torch.from_numpy(square).to(self.device)

    def _embed(self, image: Array) -> list[Tensor]:
        shrinks = min(image.shape[:2]) > self.recipe.size_px
        if image.shape[2:] != (3,) or image.dtype != np.uint8:
            image = cv2.cvtColor(to_grey8(image), cv2.COLOR_GRAY2BGR)
        bgr = self._square(image, cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
        mean, deviation = torch.tensor([MEAN, DEVIATION], device=self.device)
        pixels = ((bgr.flip(-1) / 255 - mean) / deviation).permute(2, 0, 1)[None].contiguous()
        with self._fast():
            return self.model.get_image_embeddings(pixels)

    def prompts(
        self, images: Sequence[Array], boxes_px: Sequence[Array], mirror: bool = False
    ) -> Prompts:
        """Embeds the images, and with `mirror` their mirror images after them."""
        boxes = [
            (np.reshape(edges, (-1, 4)) / np.tile(image.shape[1::-1], 2)).clip(0, 1)
            for image, edges in zip(images, boxes_px, strict=True)
        ]
        if mirror:
            images = [*images, *(cv2.flip(image, 1) for image in images)]
            boxes += [np.abs(edges[:, [2, 1, 0, 3]] - (1, 0, 1, 0)) for edges in boxes]
        first = self._embed(images[0])
        needed_gb = len(images) * sum(level.numel() for level in first) * 2 / 1e9
        if needed_gb > self.recipe.cache_gb:
            raise InputError(
                f"the embeddings would take {needed_gb:.1f} GB; "
                "give fewer images, or raise 'cache_gb' or lower 'size_px'"
            )
        cache = [
            level.new_empty((len(images), *level.shape[1:]), dtype=torch.half) for level in first
        ]
        for view, image in enumerate(images):
            for stored, level in zip(cache, self._embed(image) if view else first, strict=True):
                stored[view] = level[0]
        views = np.repeat(np.arange(len(boxes)), [len(edges) for edges in boxes])
        stacked = np.concatenate(boxes).astype(np.float32)
        return Prompts(cache, *(torch.from_numpy(a).to(self.device) for a in (views, stacked)))

    def rocks(self, frames: Sequence[RockFrame], mirror: bool = False) -> Rocks:
        boxes = [frame.boxes for frame in frames]
        prompts = self.prompts([frame.image for frame in frames], boxes, mirror)
        signed = (np.where(f.ids == UNSURE, -1, f.ids.astype(np.int32)) for f in frames)
        ids = torch.stack([self._square(each, cv2.INTER_NEAREST_EXACT) for each in signed])
        numbers = torch.cat([torch.arange(1, len(edges) + 1) for edges in boxes]).to(self.device)
        if mirror:
            return Rocks(prompts, torch.cat([ids, ids.flip(-1)]), numbers.repeat(2))
        return Rocks(prompts, ids, numbers)

    def decode(self, prompts: Prompts) -> tuple[Tensor, Tensor]:
        """Three candidates' logits [box, 3, row, column], and the IoU that SAM expects of each."""
        with torch.no_grad():  # and in float32: bf16 would move a corner by pixels
            boxes = prompts.boxes[:, None] * self.recipe.size_px
            sparse, dense = self.model.prompt_encoder(None, None, boxes, None)
        kind = torch.bfloat16 if self._bf16 else torch.float32
        *fine, coarse = (level[prompts.views].to(kind) for level in prompts.embeddings)
        with self._fast():
            logits, scores, *_ = self.decoder(
                image_embeddings=coarse,
                image_positional_embeddings=self._positions.expand(len(prompts), -1, -1, -1),
                sparse_prompt_embeddings=sparse,
                dense_prompt_embeddings=dense,
                multimask_output=True,
                high_resolution_features=fine,
            )
        return logits[:, 0].float(), scores[:, 0].float()

    def in_windows(self, prompts: Prompts) -> tuple[Tensor, Tensor]:
        logits, scores = self.decode(prompts)
        return prompts.crop(logits), scores

    @torch.no_grad()
    def candidates(self, prompts: Prompts) -> tuple[Tensor, Tensor]:
        """As `in_windows`, for any number of boxes."""
        logits, scores = zip(*map(self.in_windows, prompts.chunks(self.chunk)), strict=True)
        return torch.cat(logits), torch.cat(scores)

    @torch.no_grad()
    def paint(self, prompts: Prompts, height: int, width: int) -> Tensor:
        """One image's instance ids. A box's mask is the candidate that SAM expects most of, cut
        to its window, and a pixel in two masks goes to the surer."""
        surest = torch.zeros(height, width, device=self.device)
        ids, first = torch.zeros_like(surest, dtype=torch.long), 1
        x, y = ((torch.arange(n, device=self.device) + 0.5) / n for n in (width, height))
        for part in prompts.chunks(max(min(self.chunk, PAINTED_PX // (height * width)), 1)):
            logits, scores = self.decode(part)
            answers = logits.take_along_dim(scores.argmax(1)[:, None, None, None], 1)
            masks = functional.interpolate(answers, (height, width), mode="bilinear")[:, 0]
            low, high = part.windows()
            masks *= ((x >= low[:, :1]) & (x <= high[:, :1]))[:, None]
            masks *= ((y >= low[:, 1:]) & (y <= high[:, 1:]))[..., None]
            logit, box = masks.max(0)
            ids = torch.where(logit > surest, box + first, ids)
            surest, first = torch.maximum(surest, logit), first + len(part)
        return ids

    def instances(self, image: Array, boxes_px: Array) -> Array:
        """uint16: box i's mask is i + 1."""
        if not len(boxes_px):
            return np.zeros(image.shape[:2], np.uint16)
        ids = self.paint(self.prompts([image], [boxes_px]), *image.shape[:2])
        return ids.int().cpu().numpy().astype(np.uint16)
