"""A record of what a pair's results were made from, so that a later run can reuse them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import __version__
from ..camera.frame import StereoFrame
from ..settings import Settings
from .files import FORMAT_VERSION, write_json

NAME = "receipt.json"


def describe_run(settings: Settings, goal: Sequence[float] | None) -> str:
    """Everything but the pair that the results depend on. The thread count changes none."""
    files = [Path(settings.rover.mask)] if settings.rover.mask else []
    for bundle in settings.own_bundles:
        files += sorted(path for path in Path(bundle).glob("*") if path.is_file())
    return repr((__version__, replace(settings, threads=0), goal, [*map(_digest, files)]))


def fingerprint(frame: StereoFrame, run: str) -> str:
    """Of the decoded pair, so it holds whichever files the pixels and cameras came from."""
    layouts = [(image.shape, image.dtype.str) for image in (frame.left, frame.right)]
    digest = hashlib.sha256(repr((run, layouts, frame.cameras, frame.rectified, frame.up)).encode())
    for image in (frame.left, frame.right):
        digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()


def write_receipt(folder: Path, made_from: str) -> None:
    files = {path.name: _digest(path) for path in sorted(folder.iterdir())}
    write_json(folder / NAME, {"made_from": made_from, "files": files})


def is_current(folder: Path, made_from: str) -> bool:
    """Whether the folder holds every file, unchanged, that was made from this fingerprint."""
    try:
        receipt = json.loads((folder / NAME).read_bytes())
        return (receipt["format_version"], receipt["made_from"]) == (
            FORMAT_VERSION,
            made_from,
        ) and all(_digest(folder / name) == digest for name, digest in receipt["files"].items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
