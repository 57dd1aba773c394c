"""An image to its rocks, each with a box, a mask and a score."""

from pathlib import Path

from ..devices import Device, choose_device
from ..images import to_grey8
from ..jit import available_cores
from ..networks.manifest import SHIPPED_MODELS, Model, read_manifest
from ..results import Held, to_host
from ..settings import RockSettings
from ..terrain.resizing import shrink
from .decoding import Detections, decode

MIN_SCORE = RockSettings().min_score


class RockDetector:
    def __init__(
        self, bundle: Path | str = "", threads: int = 0, device: str | Device = "auto"
    ) -> None:
        folder, device = Path(bundle or SHIPPED_MODELS / "rocks"), choose_device(device)
        graph = read_manifest(folder, "rocks").graphs["detect"]
        self._height, self._width = graph.inputs[0].shape[2:]
        self._kernels = device.kernels(threads)
        model = Model.read(folder, graph)
        self._network, self.backend = device.network(model, threads or available_cores())

    def detect(self, image: Held, min_score: float = MIN_SCORE) -> Detections:
        """Black pixels are outside the view. The image may be in the GPU's memory."""
        kernels = self._kernels
        grey = image if kernels.holds(image) else kernels.upload(to_grey8(image))
        height, width = grey.shape
        small = shrink(kernels, grey, self._width, self._height)
        outputs = [to_host(output)[0] for output in self._network(small[None, None])]
        return decode(outputs, to_host(small), (width, height), min_score)
