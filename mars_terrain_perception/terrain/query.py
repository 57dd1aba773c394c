"""Terrain asked for in words: an image is encoded once, and then answers any number of texts."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..devices import Device, choose_device
from ..errors import InputError
from ..image_network import ImageNetwork
from ..networks.manifest import Graph, Model
from ..results import Array, Held, to_host
from .interpreter import Interpreter, Meaning
from .vocabulary import read_vocabulary


@dataclass(frozen=True)
class EncodedImage:
    features: Held
    in_view: Array  # bool, at the network's size
    size_px: tuple[int, int]  # the image's width and height


class TerrainQuery:
    def __init__(
        self,
        bundle: Path | str = "",
        threads: int = 0,
        device: str | Device = "auto",
        encoder: Path | str = "",
    ) -> None:
        """`encoder` stands in for the text encoder that the bundle names."""
        device = choose_device(device)
        self._encode = ImageNetwork(bundle, "text", "encode", threads, device)
        folder, manifest = self._encode.folder, self._encode.manifest
        self.classes, self.backend = manifest.classes, self._encode.backend
        self.vocabulary = read_vocabulary(folder)
        if not _fit(manifest.graphs, self.vocabulary.embeddings.shape[1]):
            raise InputError(f"{folder}: its graphs do not fit each other, or its vocabulary")
        answer = Model.read(folder, manifest.graphs["answer"])
        self._answer, _ = device.network(answer, 1)  # too small to share among threads
        self._interpreter = Interpreter(self.vocabulary, str(encoder))

    def understand(self, text: str) -> Meaning:
        """Raises InputError, with the nearest known terms, for what the model cannot know."""
        return self._interpreter.interpret(text)

    def encode(self, image: Held) -> EncodedImage:
        made = self._encode(image)
        return EncodedImage(made.outputs[0], to_host(made.shrunk) > 0, made.size_px)

    def answer(self, image: EncodedImage, text: str) -> Array:
        """A bool mask at the image's size, false where the image is black."""
        return to_host(self.mask(image, self.understand(text).term)).view(bool)

    def mask(self, image: EncodedImage, term: str) -> Held:
        """For a term of the vocabulary: uint8 0 or 1, where the kernels keep their arrays."""
        text = self._interpreter.embedding(term)[None]
        scores = to_host(self._answer(image.features, text)[0])[0, 0]
        found = (cv2.resize(scores, image.in_view.shape[::-1]) > 0) & image.in_view
        kernels = self._encode.kernels
        return kernels.resize_labels(kernels.upload(found.view(np.uint8)), *image.size_px)


def _fit(graphs: dict[str, Graph], text_width: int) -> bool:
    if "answer" not in graphs:
        return False
    given = [tensor.shape for tensor in graphs["encode"].outputs] + [[1, text_width]]
    return given == [tensor.shape for tensor in graphs["answer"].inputs]
