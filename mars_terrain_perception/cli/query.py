"""`query`: where a text applies in each image."""

import sys
from argparse import Namespace

import numpy as np
from tqdm import tqdm

from ..camera.files import read_image
from ..camera.folders import name_outputs
from ..errors import naming
from ..export.staging import staged, write_image
from ..terrain import TerrainQuery
from .options import read_settings


def main(options: Namespace) -> None:
    settings = read_settings(options)
    sources = name_outputs(options.images, options.out, ".png")
    query = TerrainQuery(
        settings.query.model, settings.threads, settings.device, settings.query.encoder
    )
    meaning, found = query.understand(options.text), 0
    with (
        staged(options.out, sources.values()) as folder,
        tqdm(sources.items(), unit="image", disable=None, leave=False) as progress,
    ):
        for name, path in progress:
            with naming(path):
                encoded = query.encode(read_image(path))
            if not encoded.in_view.any():
                print(f"warning: {path} is all black, so its mask says nothing", file=sys.stderr)
            mask = query.answer(encoded, options.text)
            found += bool(mask.any())
            write_image(folder / name, mask * np.uint8(255))
    print(
        f"Wrote {len(sources)} to {options.out}: 255 for {meaning.terrain}, "
        f"as {meaning.term!r}; found in {found}"
    )
