"""`query`: where a text applies in each image."""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from ..camera.folders import name_outputs
from ..export.staging import write_image
from ..results import Array
from ..terrain import TerrainQuery
from .images import for_each_image
from .options import read_settings


def main(options: Namespace) -> None:
    settings = read_settings(options)
    sources = name_outputs(options.images, options.out, ".png")
    query = TerrainQuery(
        settings.query.model, settings.threads, settings.device, settings.query.encoder
    )
    meaning = query.understand(options.text)

    def answer(image: Array) -> tuple[Array, bool]:
        encoded = query.encode(image)
        return query.answer(encoded, options.text), bool(encoded.in_view.any())

    def write(path: Path, answered: tuple[Array, bool]) -> tuple[bool, bool]:
        write_image(path, answered[0] * np.uint8(255))
        return bool(answered[0].any()), answered[1]

    told = for_each_image(sources, options.out, settings.threads, answer, write)
    for path, (_, in_view) in zip(sources.values(), told, strict=True):
        if not in_view:
            print(f"warning: {path} is all black, so its mask says nothing", file=sys.stderr)
    found = sum(any_found for any_found, _ in told)
    print(
        f"Wrote {len(sources)} to {options.out}: 255 for {meaning.terrain}, "
        f"as {meaning.term!r}; found in {found}"
    )
