"""The speed plot, which names the hardware that it was measured on."""

import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from llvmlite.binding import get_host_cpu_name
from matplotlib.figure import Figure

from mars_terrain_perception.jit import available_cores


def hardware() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{named[1] if named else platform.machine()} ({get_host_cpu_name()})"
    return f"{available_cores()} cores of {processor}, OpenCV {cv2.__version__}"


def draw_speeds(ratios: Mapping[str, Sequence[float]], sizes: Sequence[str], path: Path) -> None:
    figure = Figure(figsize=(8, 5), dpi=110, layout="constrained")
    axes, rows = figure.add_subplot(), np.arange(len(ratios))
    for index, size in enumerate(sizes):
        axes.plot([row[index] for row in ratios.values()], rows, "os^"[index], ms=7, label=size)
    axes.axvline(1, color="black", lw=1)
    axes.set(xscale="log", xlabel="times the speed of SGBM's disparity alone, on the same pair")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(rows, list(ratios))
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    axes.legend()
    axes.set_title(hardware(), size=11)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
