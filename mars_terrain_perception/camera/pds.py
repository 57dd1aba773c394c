"""PDS3 image products, with an attached or a detached label."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..images import check_size
from ..results import Array

SUFFIXES = (".img", ".lbl")
_FILTERS = threading.Lock()  # those of warnings are the whole process's


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    with _FILTERS, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def open_product(path: Path) -> Any:
    import pdr  # slow to import, and only PDS users need it

    path.stat()
    try:
        with _quietly():
            return pdr.read(str(path))
    except Exception as error:  # pdr has no error type of its own
        raise InputError(f"truncated, or not a PDS product ({error})") from error


def group(label: Any, prefix: str) -> Any:
    """Missions end their groups' names differently."""
    return next((label[key] for key in label if key.startswith(prefix)), {})


def read_image(path: Path) -> Array:
    product = open_product(path)
    if "IMAGE" not in product.keys():  # noqa: SIM118 (not a mapping)
        raise InputError("truncated, or not a PDS image")
    layout = product.metadata.get("IMAGE", {})
    check_size(layout.get("LINE_SAMPLES", 0), layout.get("LINES", 0))
    with _quietly():
        image = product["IMAGE"]
    if not isinstance(image, np.ndarray):
        raise InputError("truncated, or its image file is missing")
    return np.moveaxis(image[::-1], 0, -1) if image.ndim == 3 else image
