"""Writing a folder of outputs without harm to what is there."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from ..errors import InputError, naming
from ..results import Array


@contextlib.contextmanager
def staged(out: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `out` once all are written, replacing no input."""
    with naming(out):
        out.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=out)
    with scratch as name:
        yield Path(name)
        kept = {
            place
            for path in inputs
            for place in (path.resolve(), path.parent.resolve() / path.name)
        }
        written = [path for path in Path(name).rglob("*") if path.is_file()]
        moves = [(path, out.resolve() / path.relative_to(name)) for path in written]
        for _, target in moves:
            if target.parent.resolve() / target.name in kept or target.is_dir():
                raise InputError(f"{target}: an output would replace it; choose another --out")
        for _, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
        for path, target in moves:
            path.replace(target)


def write_image(path: Path, image: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].data)
