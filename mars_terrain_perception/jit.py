"""Compiling with numba, caching the machine code, and the threads that run kernels."""

import functools
import hashlib
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numba

Start = Callable[..., Callable[[], Any]]  # takes a job and its arguments; call what it returns


def cache_home(root: str | None = None) -> Path:
    root = root or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(root) / "mars_terrain_perception"


@functools.cache
def _cache_folder(source_folder: Path) -> str:
    """numba checks only a function's own file, so the folder's name covers all that it inlines."""
    digest, shared = hashlib.sha256(), Path(__file__).with_name("kernels")
    for path in (*sorted(source_folder.glob("*.py")), shared / "layout.py", shared / "rules.py"):
        digest.update(path.read_bytes())
    return str(cache_home(os.environ.get("NUMBA_CACHE_DIR")) / digest.hexdigest()[:16])


_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point: compiled on first use, cached on disk, and run without the GIL."""
    config: Any = numba.config
    shared, config.CACHE_DIR = (
        config.CACHE_DIR,
        _cache_folder(Path(function.__code__.co_filename).parent),
    )
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = shared


def helper(function: Callable[..., Any]) -> Any:
    """A part of a kernel. It cannot allocate, and so counts no references to its arrays."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A helper that is small, or that passes vectors, which must stay in registers."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS)(function)


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(_process_id: int) -> ThreadPoolExecutor:
    """One per process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(64, "kernel")


def in_background(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    return _pool(os.getpid()).submit(function, *arguments)


def starter(at_once: bool) -> Start:
    """A job runs beside the caller, or else when its result is asked for."""
    return (lambda *call: in_background(*call).result) if at_once else functools.partial
