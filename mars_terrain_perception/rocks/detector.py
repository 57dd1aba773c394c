"""An image to its rocks, each with a box, a mask and a score."""

from pathlib import Path

from ..devices import Device, choose_device
from ..image_network import ImageNetwork
from ..results import Held, to_host
from ..settings import RockSettings
from .decoding import Detections, decode

MIN_SCORE = RockSettings().min_score


class RockDetector:
    def __init__(
        self, bundle: Path | str = "", threads: int = 0, device: str | Device = "auto"
    ) -> None:
        self._network = ImageNetwork(bundle, "rocks", "detect", threads, choose_device(device))
        self.backend = self._network.backend

    def detect(self, image: Held, min_score: float = MIN_SCORE) -> Detections:
        """Black pixels are outside the view. The image may be in the GPU's memory."""
        made = self._network(image)
        outputs = [to_host(output)[0] for output in made.outputs]
        return decode(outputs, to_host(made.shrunk), made.size_px, min_score)
