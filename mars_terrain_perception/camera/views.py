"""From raw images to a rectified rig's views, on the kernels' device."""

from ..kernels.interface import Kernels
from ..results import Array, Held
from .rectification import Rectifier


class Views:
    def __init__(self, kernels: Kernels, rectifier: Rectifier) -> None:
        self.rectifier, self._kernels = rectifier, kernels
        self._warps: dict[int, Held] = {}  # made on first use, so each on its own eye's thread

    def __call__(self, eye: int, raw: Array) -> Held:
        """`raw` is 8-bit grey. In the view, 0 marks what the camera does not see."""
        kernels, rig = self._kernels, self.rectifier.rig
        grey = kernels.upload(raw)
        if not self.rectifier.lenses:
            whole = raw.shape == (rig.height, rig.width)
            return grey if whole else kernels.resize_by_area(grey, rig.width, rig.height)
        if eye not in self._warps:
            self._warps[eye] = kernels.upload(self.rectifier.warp(eye))
        shrink = raw.shape[1] / rig.width
        if shrink > 1.2:
            grey = kernels.blur(grey, 0.4 * shrink)
        return kernels.remap(grey | (grey == 0) if self.rectifier.raw else grey, self._warps[eye])
