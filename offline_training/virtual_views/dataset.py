"""The data set that `views` writes: split by station, then rendered and cut into patches."""

import re
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.export.files import write_json
from mars_terrain_perception.export.staging import write_image
from mars_terrain_perception.results import NO_LABEL, Array

from ..datasets.masks import FORMAT_VERSION, write_legend
from .cameras import cropped
from .patches import boxes, cut, warp_between
from .pictures import Photo, Picture
from .reconstruction import Reconstruction
from .rendering import render_view
from .sampling import class_weights, sample_cameras, share_out
from .settings import ViewSettings
from .sheets import mesh_photos

RECENT_PATCHES = 64  # among which a patch looks for a partner
PARTNER_TRIES = 16


def split(photos: list[Photo], settings: ViewSettings) -> tuple[list[Photo], list[Photo]]:
    """For training and for validation, which takes whole stations that have labels, never all."""
    stations = sorted(
        {photo.station for photo in photos if (photo.labels != NO_LABEL).any()},
        key=lambda station: (zlib.crc32(f"{station} {settings.seed}".encode()), station),
    )
    wanted = max(round(settings.validation_share * len(stations)), settings.validation_share > 0)
    held = set(stations[: min(wanted, len(stations) - 1)])
    return (
        [photo for photo in photos if photo.station not in held],
        [photo for photo in photos if photo.station in held],
    )


def write_dataset(
    parts: list[Reconstruction],
    validation: list[Photo],
    classes: list[str],
    origin: dict[str, Any],
    settings: ViewSettings,
    out: Path,
) -> dict[str, Any]:
    """Returns the summary, which starts with `origin`."""
    photos = [photo for part in parts for photo in part.photos]
    stems = _stems([*photos, *validation])
    random, sampling = np.random.default_rng(settings.seed), settings.sampling
    weights = class_weights(photos, sampling.rarity)
    wanted = sampling.views_per_image * len(photos)
    shares = iter(share_out(list(photos), weights, wanted))
    train, held = _Split(out / "train", settings), _Split(out / "validation", settings)
    for photo in validation:
        held.add_real(stems[photo.name], photo)
    with tqdm(total=wanted, unit="view", disable=None, leave=False) as progress:
        for part in parts:
            sheets = part.sheets or mesh_photos(part.photos, settings.mesh.step_px)
            train.recent.clear()
            for photo in part.photos:
                if not part.sheets:  # or else it only stands in for a real image
                    train.add_real(stems[photo.name], photo)
                cameras = sample_cameras(sheets, photo, weights, random, next(shares), sampling)
                for n, camera in enumerate(cameras):
                    size = (settings.patches.size_px,) * 2
                    patches = (
                        (place, render_view(sheets, cropped(camera, box, *size), sampling))
                        for place, box in boxes(camera, settings.patches.scale_step)
                    )
                    train.add_view(f"{stems[photo.name]}_v{n:03}", patches, random)
                    progress.update()
    if not train.pixels.any():
        raise InputError("no patch has labels: check the label images and the calibration")
    write_legend(out, classes)
    summary = origin | {
        "views_wanted": wanted,
        "train": train.describe(photos, classes),
        "validation": held.describe(validation, classes),
        "settings": asdict(settings),
    }
    write_json(out / "views.json", summary)
    return summary


def _stems(photos: list[Photo]) -> dict[str, str]:
    names: dict[str, str] = {}
    for photo in photos:
        stem = re.sub(r"[/.]", "_", photo.name)
        if (other := names.setdefault(stem, photo.name)) != photo.name:
            raise InputError(f"{other} and {photo.name} would both be written as {stem}")
    return {name: stem for stem, name in names.items()}


class _Split:
    def __init__(self, folder: Path, settings: ViewSettings) -> None:
        self._folder, self._settings = folder, settings.patches
        self._counts = Counter(real_patches=0, views=0, virtual_patches=0, pairs=0)
        self.pixels = np.zeros(NO_LABEL, np.int64)
        self.recent: deque[tuple[str, Picture]] = deque(maxlen=RECENT_PATCHES)

    def add_real(self, stem: str, photo: Photo) -> None:
        for place, box in boxes(photo.camera, self._settings.scale_step):
            image, labels = cut(photo, box, self._settings.size_px)
            if (labels != NO_LABEL).any():
                self._write(f"{stem}_real_{place}", image, labels)
                self._counts["real_patches"] += 1

    def add_view(
        self, stem: str, patches: Iterator[tuple[str, Picture]], random: np.random.Generator
    ) -> None:
        kept = []
        for place, patch in patches:
            if (patch.labels != NO_LABEL).mean() < max(self._settings.min_labelled, 1e-9):
                continue
            name = f"{stem}_{place}"
            self._write(name, patch.image, patch.labels)
            if self._settings.geometry:
                self._save(
                    f"geometry/{name}",
                    depth_m=patch.depth_m,
                    xyz=patch.xyz.astype(np.float32),
                    pixel_from_ray=patch.camera.pixel_from_ray,
                    world_from_camera=patch.camera.world_from_camera,
                )
            self._pair(name, patch, random)
            kept.append((name, patch))
        self.recent.extend(kept)
        self._counts.update(views=bool(kept), virtual_patches=len(kept))

    def _pair(self, name: str, patch: Picture, random: np.random.Generator) -> None:
        """With a patch of an earlier view."""
        for n in random.permutation(len(self.recent))[:PARTNER_TRIES]:
            other, partner = self.recent[n]
            warp = warp_between(patch, partner)
            if np.isfinite(warp[..., 0]).mean() >= self._settings.min_overlap:
                self._save(f"pairs/{name}", names=np.array([name, other]), warp=warp)
                self._counts["pairs"] += 1
                return

    def _write(self, name: str, image: Array, labels: Array) -> None:
        write_image(self._folder / f"images/{name}.png", image)
        write_image(self._folder / f"masks/{name}.png", labels)
        self.pixels += np.bincount(labels.ravel(), minlength=256)[:NO_LABEL]

    def _save(self, name: str, **arrays: Any) -> None:
        path = self._folder / f"{name}.npz"
        path.parent.mkdir(exist_ok=True)
        np.savez(path, format_version=FORMAT_VERSION, **arrays)

    def describe(self, photos: list[Photo], classes: list[str]) -> dict[str, Any]:
        return {
            "stations": sorted({photo.station for photo in photos}),
            **self._counts,
            "labelled_pixels": dict(zip(classes, self.pixels.tolist(), strict=False)),
        }
