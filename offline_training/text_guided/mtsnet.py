"""MTSNet: SAM's frozen encoder, adapted, and its decoder with a text as the only prompt."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from mars_terrain_perception.errors import InputError

from ..terrain.augmentation import places
from ..terrain.network import standardise
from .adaptation import Adapter, LocalCnn
from .embedding import fetching
from .recipe import Recipe

FROZEN = "backbone.vision_encoder."


def load_sam(name: str) -> Any:
    """Refuses a checkpoint that would leave any weight random."""
    with fetching("sam", name):
        loaded: Any = transformers.SamModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
    sam, report = loaded
    total, missing = len(sam.state_dict()), len(report["missing_keys"])
    if missing:
        raise InputError(f"setting 'sam': '{name}' lacks {missing} of SAM's {total} tensors")
    print(f"Loaded all {total} tensors of {name}")
    return sam


def attend(attention: Any, tokens: Tensor) -> Tensor:
    """SAM's attention over a whole small grid: at 16 x 16, its windows of 14 are mostly padding.

    An offset between two patches keeps the code that SAM learnt for it, or the farthest one's.
    """
    frames, side, _, channels = tokens.shape
    heads = attention.num_attention_heads
    parts = attention.qkv(tokens).view(frames, side * side, 3, heads, -1)
    query, key, value = parts.permute(2, 0, 3, 1, 4)
    steps, reach = torch.arange(side, device=tokens.device), len(attention.rel_pos_h) // 2
    offsets = (steps[:, None] - steps).clamp(-reach, reach) + reach
    grid = query.unflatten(2, (side, side))
    by_row = torch.einsum("fnyxc,ykc->fnyxk", grid, attention.rel_pos_h[offsets])
    by_column = torch.einsum("fnyxc,xkc->fnyxk", grid, attention.rel_pos_w[offsets])
    bias = by_row.contiguous()[..., None] + by_column.contiguous()[..., None, :]
    bias = bias.reshape(frames, heads, side * side, side * side)
    mixed = functional.scaled_dot_product_attention(query, key, value, bias)
    return attention.proj(mixed.transpose(1, 2).reshape(frames, side, side, channels))


def _upscaler(inputs: int, middle: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.ConvTranspose2d(inputs, middle, 2, 2),
        nn.GroupNorm(1, middle),
        nn.GELU(),
        nn.ConvTranspose2d(middle, outputs, 2, 2),
    )


class MtsNet(nn.Module):
    """uint8 images and texts [frame, prompt, width] in, logits [frame, prompt, row, column] out.

    Its checkpoints leave out the frozen encoder.
    """

    def __init__(self, recipe: Recipe, text_width: int) -> None:
        super().__init__()
        self.backbone = load_sam(recipe.sam).train()
        self.backbone.vision_encoder.requires_grad_(False)
        vision, decoder = self.backbone.config.vision_config, self.backbone.mask_decoder
        wide, width = vision.hidden_size, vision.output_channels
        fine = width // 8
        self.early_block = vision.global_attn_indexes[0]  # HQ-SAM takes its detail from this one
        blocks = vision.num_hidden_layers if recipe.adapter_width else 0
        self.adapters = nn.ModuleList(Adapter(wide, recipe.adapter_width) for _ in range(blocks))
        self.local_cnn = LocalCnn(width) if recipe.local_cnn else None
        self.prompt = nn.Linear(text_width, width)
        nn.init.normal_(self.prompt.weight)  # a unit text gives a token of unit variance
        self.hq_token = nn.Parameter(decoder.mask_tokens.weight[:1].detach().clone())
        last = nn.Linear(width, fine)
        self.hq_kernel = nn.Sequential(nn.Linear(width, width), nn.GELU(), last)
        # Sure of its answer to a token it never saw, SAM would start with huge gradients.
        for layer in (last, decoder.output_hypernetworks_mlps[0].proj_out):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        self.hq_early = _upscaler(wide, width // 2, fine)
        self.hq_late = _upscaler(width, width // 4, fine)
        self.hq_mask = nn.Sequential(
            nn.Conv2d(fine, 2 * fine, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(2 * fine, fine, 3, padding=1),
        )

    def state_dict(self, *arguments: Any, **options: Any) -> Any:
        state = super().state_dict(*arguments, **options)
        for name in [name for name in state if FROZEN in name]:
            del state[name]
        return state

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        state.update(self.backbone.vision_encoder.state_dict(prefix=prefix + FROZEN))
        super()._load_from_state_dict(state, prefix, *rest)

    def encode(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The fused features at stride 16, and HQ-SAM's at stride 4."""
        grey, encoder = standardise(image), self.backbone.vision_encoder
        patches = encoder.patch_embed.projection(grey.expand(-1, 3, -1, -1))
        positions = encoder.pos_embed.permute(0, 3, 1, 2)
        positions = functional.interpolate(positions, patches.shape[2:], mode="area")
        tokens = (patches + positions).permute(0, 2, 3, 1)
        for index, block in enumerate(encoder.layers):
            tokens = tokens + attend(block.attn, block.layer_norm1(tokens))
            normed = block.layer_norm2(tokens)
            tokens = tokens + block.mlp(normed)
            if self.adapters:
                tokens = tokens + self.adapters[index](normed)
            if index == self.early_block:
                early = tokens.permute(0, 3, 1, 2)
        features = encoder.neck(tokens)
        if self.local_cnn:
            features = self.local_cnn(grey, features)
        return features, self.hq_early(early) + self.hq_late(features)

    def decode(self, features: Tensor, detail: Tensor, texts: Tensor) -> Tensor:
        sam, decoder = self.backbone, self.backbone.mask_decoder
        frames, prompts, _ = texts.shape
        own = torch.cat([decoder.iou_token.weight, decoder.mask_tokens.weight, self.hq_token])
        asked = self.prompt(texts).flatten(0, 1)[:, None].float()
        tokens = torch.cat([own.expand(len(asked), -1, -1), asked], 1)
        grid = features + sam.prompt_encoder.no_mask_embed.weight[..., None, None]
        grid = grid.repeat_interleave(prompts, 0)
        with torch.no_grad(), torch.autocast(grid.device.type, enabled=False):
            cells = (places(grid.shape[-1], grid.device) + 1) / 2
            positions = sam.shared_image_embedding(cells).permute(2, 0, 1).expand_as(grid)
        tokens, cells = decoder.transformer(
            point_embeddings=tokens[:, None],
            image_embeddings=grid,
            image_positional_embeddings=positions,
            attention_similarity=None,
        )[:2]
        fine = decoder.upscale_conv1(cells[:, 0].transpose(1, 2).unflatten(2, grid.shape[2:]))
        fine = functional.gelu(decoder.upscale_layer_norm(fine))
        fine = functional.gelu(decoder.upscale_conv2(fine))
        sharp = self.hq_mask(fine) + detail.repeat_interleave(prompts, 0)
        kernels = (
            decoder.output_hypernetworks_mlps[0](tokens[:, 0, 1]),
            self.hq_kernel(tokens[:, 0, -2] + asked[:, 0]),  # this skip speeds up learning
        )
        scores = torch.einsum("nc,ncyx->nyx", torch.cat(kernels, 1), torch.cat([fine, sharp], 1))
        return torch.unflatten(scores, 0, (frames, prompts))

    def forward(self, image: Tensor, texts: Tensor) -> Tensor:
        scores = self.decode(*self.encode(image), texts).float().contiguous()
        return functional.interpolate(scores, image.shape[2:], mode="bilinear")
