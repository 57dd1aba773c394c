"""`rocks`: each image's rocks, as a map of instance ids and a list."""

import json
from argparse import Namespace

from tqdm import tqdm

from ..camera.files import read_image
from ..camera.folders import name_outputs
from ..errors import naming
from ..export.staging import staged, write_image
from ..rocks.detector import RockDetector
from .options import read_settings

FORMAT_VERSION = 1


def main(options: Namespace) -> None:
    settings = read_settings(options)
    sources = name_outputs(options.images, options.out, ".png")
    detector, count = RockDetector("", settings.threads, settings.device), 0
    # NASA's raw images have their calibration beside them, under the name of an output.
    beside = [side for path in sources.values() if (side := path.with_suffix(".json")).exists()]
    with (
        staged(options.out, [*sources.values(), *beside]) as folder,
        tqdm(sources.items(), unit="image", disable=None, leave=False) as progress,
    ):
        for name, path in progress:
            with naming(path):
                found = detector.detect(read_image(path))
            write_image(folder / name, found.image_ids())
            rocks = [
                {"id": index + 1, "box_px": box.round(1).tolist(), "score": round(float(score), 3)}
                for index, (box, score) in enumerate(
                    zip(found.boxes_px.astype(float), found.scores, strict=True)
                )
            ]
            content = {"format_version": FORMAT_VERSION, "size_px": found.size_px, "rocks": rocks}
            (folder / name).with_suffix(".json").write_text(json.dumps(content) + "\n")
            count += len(rocks)
    print(f"Wrote {len(sources)} to {options.out}: {count} rocks")
