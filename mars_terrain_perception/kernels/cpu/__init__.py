"""The CPU's kernels, in numba."""

from .device import CpuKernels

__all__ = ["CpuKernels"]
