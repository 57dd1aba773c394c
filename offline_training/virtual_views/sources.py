"""From what the command line names to photos with depth, or to a textured mesh."""

from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mars_terrain_perception.camera.files import read_image, read_pair
from mars_terrain_perception.camera.folders import find_images
from mars_terrain_perception.camera.products import Pair, pair_eyes
from mars_terrain_perception.errors import InputError
from mars_terrain_perception.results import NO_LABEL, Array
from mars_terrain_perception.simulation import Camera, render

from ..datasets.folder import bare_name, name_images
from .flat import lay_flat
from .label_folder import LabelFolder
from .pictures import Photo, to_8_bit
from .poses import Pose, read_poses
from .settings import ViewSettings
from .sheets import Sheet
from .stereo import POSED, Stations

FLAT, STEREO, MESH = "level ground", "stereo", "mesh"


@dataclass(frozen=True)
class Source:
    geometry: str
    classes: list[str] = field(default_factory=list)  # those of the label images
    photos: list[Photo] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)  # of a mesh that has its own texture
    skipped: dict[str, str] = field(default_factory=dict)  # images, and why


def is_plain_folder(options: Namespace) -> bool:
    """Single images with their labels, and nothing that says where they were taken."""
    more = options.labels or options.mesh or options.poses or options.calibration
    return not more and all((options.source / n).exists() for n in ("images", "dataset.yaml"))


def read_source(options: Namespace, settings: ViewSettings) -> Source:
    if not options.source.exists():
        raise InputError(f"{options.source}: no such folder or file")
    plain = is_plain_folder(options)
    if plain and options.register:
        raise InputError("--register needs stereo pairs; pass their folder, with --labels")
    folder = options.source if plain else options.labels
    if not folder and options.predict is None:
        raise InputError("nothing gives the classes: pass --labels DIR or --predict")
    reader = _Reader(options, settings, LabelFolder(folder, options.out) if folder else None)
    photos, sheets = [], []
    if plain:
        photos = reader.singles()
    elif options.source.is_file():
        sheets = reader.textured_mesh()
    else:
        photos = reader.posed_images() if options.mesh else reader.pairs()
    if reader.labels:
        reader.labels.check_all_used(reader.skipped)
    if not (photos or sheets):
        first, why = next(iter(reader.skipped.items()), ("masks", "they are all it holds"))
        raise InputError(f"{options.source}: no image could be used; {first}: {why}")
    geometry = FLAT if plain else MESH if sheets or options.mesh else STEREO
    classes = reader.labels.legend.classes if reader.labels else []
    return Source(geometry, classes, photos, sheets, reader.skipped)


@dataclass(frozen=True)
class _Reader:
    options: Namespace
    settings: ViewSettings
    labels: LabelFolder | None
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def _masks(self) -> Path | None:
        """They may lie among the images."""
        return self.labels.folder.resolve() if self.labels else None

    def _mask(self, name: str, image: Array) -> Array | None:
        return self.labels.read(name, image) if self.labels else None

    def _labels(self, name: str, image: Array) -> Array:
        mask = self._mask(name, image)
        return np.full(image.shape[:2], NO_LABEL, np.uint8) if mask is None else mask

    def _poses(self, names: set[str]) -> dict[str, Pose]:
        poses = read_poses(self.options.poses) if self.options.poses else {}
        for name in sorted(poses.keys() - names):
            raise InputError(f"{self.options.poses}: '{name}' is not an image, or not a left one")
        return poses

    def singles(self) -> list[Photo]:
        photos = []
        for name, path in name_images(self.options.source / "images", self.options.out).items():
            if self.options.predict is None and name not in (self.labels or ()):
                self.skipped[name] = "it has no label image"
                continue
            image = read_image(path)
            photos.append(lay_flat(image, self._labels(name, image), name, self.settings))
        return photos

    def textured_mesh(self) -> list[Sheet]:
        from .mesh_files import read_sheets

        options = self.options
        if options.predict is not None or options.mesh or options.poses or options.register:
            raise InputError("--predict, --mesh, --poses and --register need a folder of images")
        return read_sheets(options.source, self._labels)

    def posed_images(self) -> list[Photo]:
        from .mesh_files import read_mesh

        options, photos = self.options, []
        if not options.poses:
            raise InputError("--mesh needs --poses, which places the images on it")
        paths = name_images(options.source, options.out, self._masks)
        mesh, poses = read_mesh(options.mesh), self._poses(set(paths))
        for name, path in paths.items():
            if (pose := poses.get(name)) is None:
                self.skipped[name] = "it has no pose"
                continue
            if pose.pixel_from_ray is None:
                raise InputError(f"{options.poses}: {name}: with --mesh it needs pixel_from_ray")
            image = to_8_bit(read_image(path))
            height, width = image.shape[:2]
            camera = Camera(width, height, pose.pixel_from_ray, pose.world_from_camera)
            depth_m = render(mesh, camera).depth_m
            depth_m[depth_m > self.settings.mesh.range_m] = np.nan
            if np.isnan(depth_m).all():
                self.skipped[name] = "it sees none of the mesh within mesh.range_m"
                continue
            labels, station = self._labels(name, image), self.settings.station(name)
            photos.append(Photo(image, labels, depth_m, camera, name, station, POSED))
        return photos

    def pairs(self) -> list[Photo]:
        options, photos = self.options, []
        found = find_images([options.source], options.out)
        images = [n for path, n in found.items() if self._masks not in path.resolve().parents]
        pairs, unpaired = pair_eyes(images, options.cameras)
        self.skipped.update({bare_name(path): why for path, why in unpaired.items()})
        poses = self._poses({bare_name(left) for pair in pairs for left, _ in pair.orders})
        stations = Stations(self.settings)
        for pair in tqdm(pairs, unit="pair", disable=None, leave=False):
            if photo := self._pair(pair, stations, poses):
                photos.append(photo)
        return photos

    def _pair(self, pair: Pair, stations: Stations, poses: dict[str, Pose]) -> Photo | None:
        """A pair that fails is skipped, unless it has label images."""
        options, reasons = self.options, []
        for left, right in pair.orders:
            paths, names = (options.source / left, options.source / right), (left, right)
            name, other = map(bare_name, names)
            try:
                frame = read_pair(*paths, options.calibration, options.rectified, options.cameras)
                masks = self._mask(name, frame.left), self._mask(other, frame.right)
                pose = poses[name].world_from_camera if name in poses else None
                return stations.photo(frame, name, masks, pose)
            except InputError as error:
                reasons.append(" ".join(str(error).split()))
        why = "; and the other way round, ".join(dict.fromkeys(reasons))
        if any(each in (self.labels or ()) for each in (name, other)):
            raise InputError(f"{pair.left}, which has labels: {why}")
        self.skipped.update({name: why, other: why})
        return None
