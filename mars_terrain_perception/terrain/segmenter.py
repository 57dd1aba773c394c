"""An image to a class id for each of its pixels."""

import itertools
from pathlib import Path

import numpy as np

from ..devices import Device, choose_device
from ..errors import InputError
from ..images import to_grey8
from ..jit import available_cores
from ..networks.manifest import SHIPPED_MODELS, Model, read_manifest
from ..results import NO_LABEL, Array, Held, to_host
from .resizing import shrink

MIN_TILE_PX = 64


class TerrainSegmenter:
    def __init__(
        self, bundle: Path | str = "", threads: int = 0, device: str | Device = "auto"
    ) -> None:
        folder, device = Path(bundle or SHIPPED_MODELS / "terrain"), choose_device(device)
        manifest = read_manifest(folder, "terrain")
        graph = manifest.graphs["segment"]
        self.classes = manifest.classes
        self._height, self._width = graph.inputs[0].shape[2:]
        self._kernels = device.kernels(threads)
        model = Model.read(folder, graph)
        self._network, self.backend = device.network(model, threads or available_cores())

    def segment(self, image: Held) -> Held:
        """uint8 indices into `classes`, and NO_LABEL where the image is black.

        An image in the GPU's memory gives labels there.
        """
        kernels, held = self._kernels, self._kernels.holds(image)
        grey = image if held else kernels.upload(to_grey8(image))
        height, width = grey.shape
        small = shrink(kernels, grey, self._width, self._height)
        labels = kernels.upload(self._network(small[None, None])[0][0])
        labels[small == 0] = NO_LABEL
        labels = kernels.resize_labels(labels, width, height)
        return labels if held else to_host(labels)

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
