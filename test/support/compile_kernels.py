"""Compile every GPU kernel as it would be launched, with no GPU, and print what each needs.

Usage: compile_kernels.py CAPABILITY. It must not run under TRITON_INTERPRET.
"""

import json
import re
import subprocess
import sys
import tempfile

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from mars_terrain_perception import StereoMatcher
from mars_terrain_perception.devices import Device
from mars_terrain_perception.kernels.gpu import GpuKernels
from mars_terrain_perception.kernels.gpu.launch import Launch
from mars_terrain_perception.results import Grid, Surface


def launches():
    """Those of each method, which are noted and not run."""
    noted = []
    Launch.__call__ = lambda launch: noted.append(launch)
    kernels, grid, grey = GpuKernels("cpu"), Grid(0.1, 20), np.ones((100, 100), np.uint8)
    StereoMatcher(256, device=Device("cpu")).match(grey, grey, grey, grey)
    grey = kernels.upload(grey)
    kernels.remap(kernels.resize_by_area(grey, 50, 50), torch.zeros(9, 9, 2))
    xyz, nowhere = kernels.reproject(grey.float(), 1, np.eye(4), 9), grey == 0
    kernels.drop_untrusted(xyz, nowhere, 1.0, np.ones((2, 4)))
    heights = kernels.height_above(xyz, kernels.mean_elevations(xyz, grid)[1], grid)
    surface = Surface(1, xyz, heights, nowhere, 1.0, grid, np.zeros(1))
    kernels.bin_frame(surface, grey, 5, 0.1, 0.3)
    return {launch.kernel.__name__: launch for launch in noted}


class NoGpu:
    """All that Triton asks of a driver before it launches."""

    def __init__(self, capability):
        self.get_current_target = lambda: GPUTarget("cuda", capability, 32)
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda _: 0


def compile_launch(launch):
    return launch.kernel.run(**launch.arguments, num_warps=launch.warps, grid=(1,), warmup=True)


def resources(compiled):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(compiled.asm["cubin"])
        file.flush()
        tool = triton.knobs.nvidia.cuobjdump.path
        text = subprocess.check_output([tool, "-res-usage", file.name], text=True)
    found = {name: int(value) for name, value in re.findall(r"(REG|STACK|LOCAL):(\d+)", text)}
    return found | {"SHARED": compiled.metadata.shared, "popc": "popc." in compiled.asm["ptx"]}


if __name__ == "__main__":
    triton.runtime.driver.set_active(NoGpu(int(sys.argv[1])))
    compiled = {name: compile_launch(launch) for name, launch in launches().items()}
    print(json.dumps({name: resources(kernel) for name, kernel in compiled.items()}))
