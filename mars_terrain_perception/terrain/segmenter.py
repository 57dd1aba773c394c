"""An image to a class id for each of its pixels."""

import itertools
from pathlib import Path

import numpy as np

from ..devices import Device, choose_device
from ..errors import InputError
from ..image_network import ImageNetwork
from ..images import to_grey8
from ..results import NO_LABEL, Array, Held, to_host

MIN_TILE_PX = 64


class TerrainSegmenter:
    def __init__(
        self, bundle: Path | str = "", threads: int = 0, device: str | Device = "auto"
    ) -> None:
        self._network = ImageNetwork(bundle, "terrain", "segment", threads, choose_device(device))
        self.classes, self.backend = self._network.manifest.classes, self._network.backend

    def segment(self, image: Held) -> Held:
        """uint8 indices into `classes`, and NO_LABEL where the image is black.

        An image in the GPU's memory gives labels there.
        """
        kernels, made = self._network.kernels, self._network(image)
        labels = kernels.upload(made.outputs[0][0])
        labels[made.shrunk == 0] = NO_LABEL
        labels = kernels.resize_labels(labels, *made.size_px)
        return labels if kernels.holds(image) else to_host(labels)

    def segment_in_tiles(self, image: Array, tile_px: int) -> Array:
        """For an image with more detail than the network takes in. Tiles overlap by a half."""
        grey = to_grey8(image)
        if tile_px < MIN_TILE_PX:
            raise InputError(f"a tile must be at least {MIN_TILE_PX} px")
        labels = np.empty_like(grey)
        for (rows, kept_rows), (columns, kept_columns) in itertools.product(
            *(_tiles(side, tile_px) for side in grey.shape)
        ):
            kept = kept_rows, kept_columns
            labels[rows, columns][kept] = self.segment(grey[rows, columns])[kept]
        return labels


def _tiles(side: int, tile_px: int) -> list[tuple[slice, slice]]:
    """Each tile, and the part of it that is nearer its middle than any other's."""
    size = min(tile_px, side)
    starts = np.linspace(0, side - size, -(-2 * (side - size) // size) + 1).round().astype(int)
    edges = [0, *((starts[1:] + starts[:-1] + size) // 2), side]
    return [
        (slice(start, start + size), slice(first - start, end - start))
        for start, (first, end) in zip(starts, itertools.pairwise(edges), strict=True)
    ]
