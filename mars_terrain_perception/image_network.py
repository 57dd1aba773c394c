"""A bundle's graph that takes one grey image, at a size of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .devices import Device
from .errors import InputError
from .images import to_grey8
from .jit import available_cores
from .networks.manifest import SHIPPED_MODELS, Model, read_manifest
from .results import Held


@dataclass(frozen=True)
class Pass:
    outputs: Sequence[Held]
    shrunk: Held  # the image as the network saw it
    size_px: tuple[int, int]  # the width and height that it had


class ImageNetwork:
    def __init__(
        self, bundle: Path | str, task: str, graph: str, threads: int, device: Device
    ) -> None:
        """An empty `bundle` is the one shipped for the task."""
        self.folder = Path(bundle or SHIPPED_MODELS / task)
        self.manifest = read_manifest(self.folder, task)
        if graph not in self.manifest.graphs:
            raise InputError(f"{self.folder}: its manifest lists no graph '{graph}'")
        model = Model.read(self.folder, self.manifest.graphs[graph])
        self._height, self._width = model.graph.inputs[0].shape[2:]
        self.kernels = device.kernels(threads)
        self._network, self.backend = device.network(model, threads or available_cores())

    def __call__(self, image: Held) -> Pass:
        """The image may be in the GPU's memory."""
        kernels = self.kernels
        grey = image if kernels.holds(image) else kernels.upload(to_grey8(image))
        size_px = grey.shape[1], grey.shape[0]
        while grey.shape[0] >= 2 * self._height and grey.shape[1] >= 2 * self._width:
            rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
            # Exact halving takes OpenCV's fast path.
            grey = kernels.resize_by_area(grey[: 2 * rows, : 2 * columns], columns, rows)
        grey = kernels.resize_by_area(grey, self._width, self._height)
        return Pass(self._network(grey[None, None]), grey, size_px)
