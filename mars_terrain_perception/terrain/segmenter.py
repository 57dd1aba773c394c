"""An image to a class id for each of its pixels."""

from pathlib import Path

import cv2

from ..images import to_grey8
from ..jit import available_cores
from ..networks.manifest import SHIPPED_MODELS, read_manifest
from ..networks.runtime import OnnxGraph
from ..results import NO_LABEL, Array


class TerrainSegmenter:
    def __init__(self, bundle: Path | str = "", threads: int = 0) -> None:
        folder = Path(bundle or SHIPPED_MODELS / "terrain")
        manifest = read_manifest(folder, "terrain")
        graph = manifest.graphs["segment"]
        self.classes = manifest.classes
        self._height, self._width = graph.inputs[0].shape[2:]
        self._network = OnnxGraph(folder, graph, threads or available_cores())

    def segment(self, image: Array) -> Array:
        """uint8 indices into `classes`, and NO_LABEL where the image is black."""
        small = to_grey8(image)
        size = small.shape[::-1]
        while small.shape[0] >= 2 * self._height and small.shape[1] >= 2 * self._width:
            # Exact halving takes OpenCV's fast path.
            small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        small = cv2.resize(small, (self._width, self._height), interpolation=cv2.INTER_AREA)
        labels = self._network(small[None, None])[0][0]
        labels[small == 0] = NO_LABEL
        return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
