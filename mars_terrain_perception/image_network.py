"""An image at a network's size."""

from ..kernels.interface import Kernels
from ..results import Held


def shrink(kernels: Kernels, grey: Held, width: int, height: int) -> Held:
    while grey.shape[0] >= 2 * height and grey.shape[1] >= 2 * width:
        rows, columns = grey.shape[0] // 2, grey.shape[1] // 2
        # Exact halving takes OpenCV's fast path.
        grey = kernels.resize_by_area(grey[: 2 * rows, : 2 * columns], columns, rows)
    return kernels.resize_by_area(grey, width, height)
