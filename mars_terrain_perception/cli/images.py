"""What `segment`, `rocks` and `query` share: each image of a list to files of its own name."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from ..camera.files import read_image
from ..errors import naming
from ..export.staging import staged
from ..images import to_grey8
from ..jit import available_cores
from ..results import Array

MAX_WORKERS = 4  # each holds an image
Found = TypeVar("Found")
Told = TypeVar("Told")


def for_each_image(
    sources: Mapping[Path, Path],
    out: Path,
    threads: int,
    compute: Callable[[Array], Found],
    write: Callable[[Path, Found], Told],
) -> list[Told]:
    """`sources` are by their outputs' names. Files are read and written while another computes."""
    turn = threading.Lock()
    # NASA's raw images have their calibration beside them, under the name of an output.
    beside = [side for path in sources.values() if (side := path.with_suffix(".json")).exists()]
    with staged(out, [*sources.values(), *beside]) as folder:

        def job(name: Path) -> Told:
            with naming(sources[name]):
                image = to_grey8(read_image(sources[name]))
                with turn:
                    found = compute(image)
            return write(folder / name, found)

        with ThreadPoolExecutor(min(threads or available_cores(), MAX_WORKERS)) as pool:
            done = pool.map(job, sources)
            return list(tqdm(done, total=len(sources), unit="image", disable=None, leave=False))
