"""Label images: index, palette or colour masks, and the `dataset.yaml` that says what they mean."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.images import MAX_FILE_BYTES, check_size
from mars_terrain_perception.results import NO_LABEL, Array
from mars_terrain_perception.schema import check_version, read_bytes, read_yaml

FORMAT_VERSION = 1
MAX_CLASSES = 250
Value = int | tuple[int, ...]  # an index, or red, green and blue


@dataclass(frozen=True)
class Legend:
    classes: list[str]
    ids: dict[Value, int]  # NO_LABEL for the values that mean no label

    @classmethod
    def of(cls, classes: list[str]) -> "Legend":
        """A mask's value is the class's place in the list."""
        return cls(classes, {index: index for index in (*range(len(classes)), NO_LABEL)})


def write_legend(folder: Path, classes: list[str]) -> None:
    content = {"format_version": FORMAT_VERSION, "classes": classes}
    (folder / "dataset.yaml").write_text(yaml.safe_dump(content, sort_keys=False))


def read_legend(path: Path) -> Legend:
    content = read_yaml(path)
    with naming(path):
        check_version(content.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
        if unknown := set(content) - {"classes", "unlabelled"}:
            raise InputError(f"unknown key '{unknown.pop()}'; known: classes, unlabelled")
        classes = content.get("classes")
        if not isinstance(classes, list | dict) or not all(isinstance(c, str) for c in classes):
            raise InputError("'classes' must list names, or give each name its value or colour")
        if not 0 < len(set(classes)) == len(classes) <= MAX_CLASSES:
            raise InputError(f"'classes' must hold 1 to {MAX_CLASSES} different names")
        given = classes.values() if isinstance(classes, dict) else range(len(classes))
        ids: dict[Value, int] = {}
        for label, entry in (*enumerate(given), (NO_LABEL, content.get("unlabelled", []))):
            for value in _values(entry):
                if ids.setdefault(value, label) != label:
                    raise InputError(f"the value {_shown(value)} has two meanings")
    if not any(isinstance(value, tuple) for value in ids):
        ids.setdefault(NO_LABEL, NO_LABEL)
    return Legend(list(classes), ids)


def _values(entry: Any) -> list[Value]:
    """A list of three numbers is a colour, and any other list is several values."""
    if type(entry) is int:
        return [entry]
    if isinstance(entry, list):
        if len(entry) == 3 and all(type(part) is int for part in entry):
            return [tuple(entry)]
        return [value for part in entry for value in _values(part)]
    if isinstance(entry, str) and len(entry) == 7 and entry[0] == "#":
        try:
            return [tuple(bytes.fromhex(entry[1:]))]
        except ValueError:
            pass
    raise InputError(f"{entry!r} is not a number, [red, green, blue] or a quoted '#rrggbb'")


def _shown(value: Value) -> str:
    return str(value if isinstance(value, int) else list(value))


def read_mask(path: Path, legend: Legend) -> Array:
    """uint8 class ids. A palette is read by its colours if the legend lists colours."""
    by_colour = any(isinstance(value, tuple) for value in legend.ids)
    with naming(path):
        try:
            with Image.open(io.BytesIO(read_bytes(path, MAX_FILE_BYTES))) as image:
                check_size(*image.size)
                indexed = len(image.getbands()) == 1 and not by_colour
                values = np.asarray(image if indexed else image.convert("RGB"))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError("truncated, or not an image") from error
        found: list[Any]
        if values.dtype == np.uint8 and indexed:
            present = np.flatnonzero(np.bincount(values.ravel()))
            found, places = present.tolist(), present.searchsorted(np.arange(256))[values]
        else:
            packed = values if indexed else values @ np.array([1 << 16, 1 << 8, 1])
            present, places = np.unique(packed, return_inverse=True)
            found = [int(v) if indexed else tuple(int(v).to_bytes(3, "big")) for v in present]
            if not (indexed or by_colour):  # indices saved as grey RGB
                found = [v[0] if len(set(v)) == 1 else v for v in found]
        if unlisted := [value for value in found if value not in legend.ids]:
            raise InputError(
                f"holds {_shown(unlisted[0])}, which is not a listed class or under 'unlabelled'"
            )
    table = np.array([legend.ids[value] for value in found], np.uint8)
    return table[places].reshape(values.shape[:2])
