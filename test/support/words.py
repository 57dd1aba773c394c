"""A text model and an encoder small enough to reason about, and a scene to ask them about."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import numpy_helper, parser
from tokenizers import Tokenizer, models, pre_tokenizers

from mars_terrain_perception.networks.manifest import Graph, Manifest, Tensor
from mars_terrain_perception.simulation import CLASSES, Mount, Scene, navcam, photograph
from mars_terrain_perception.simulation.rocks import make_rock
from mars_terrain_perception.terrain.text_encoder import TextEncoder
from mars_terrain_perception.terrain.vocabulary import Vocabulary

DARK = 80  # the tiny model's sand is darker than this, its soil is brighter, and it sees no bedrock
TERMS = {
    "sand": ["sand", "sandy ripples", "песок"],
    "soil": ["soil", "firm soil"],
    "bedrock": ["bedrock", "rock slabs"],
}
FOREIGN = ["a giraffe", "crater", "wet soil"]
AXES = [
    "sand sandy ripples dunes песок",
    "soil firm dirt",
    "bedrock rock slabs",
    "[UNK]",
    "wet damp crater",
]
BEDROCK = CLASSES.index("bedrock")
PATCH_M, ROCK_M, GOAL_M = (4.5, 0.0), (4.0, -2.2), (7.5, 0.0)


def _save(path, text, **weights):
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}')
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value, np.float32), name)
        for name, value in weights.items()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)


def write_encoder(folder, axes=AXES):
    """A word's embedding is the axis that lists it."""
    words = {word: axis for axis, listed in enumerate(axes) for word in listed.split()}
    _save(
        folder / "onnx/model.onnx",
        "g (int64[1, n] input_ids) => (float[1, n, 5] y) { y = Gather(table, input_ids) }",
        table=np.eye(5)[list(words.values())],
    )
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def write_bundle(folder):
    encoder = write_encoder(folder / "encoder")
    _save(
        folder / "encode.onnx",
        """g (uint8[1, 1, 256, 256] image) => (float[1, 1, 64, 64] features) {
            grey = Cast <to = 1> (image)
            features = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (grey) }""",
    )
    _save(
        folder / "answer.onnx",
        """g (float[1, 1, 64, 64] features, float[1, 5] text) => (float[1, 1, 64, 64] scores) {
            sign = MatMul(text, signs)
            brighter = Sub(features, dark)
            scores = Mul(brighter, sign) }""",
        signs=[[-1], [1], [0], [0], [0]],
        dark=DARK,
    )
    features, scores = (Tensor(name, "float32", [1, 1, 64, 64]) for name in ("features", "scores"))
    graphs = {
        "encode": Graph("encode.onnx", [Tensor("image", "uint8", [1, 1, 256, 256])], [features]),
        "answer": Graph("answer.onnx", [features, Tensor("text", "float32", [1, 5])], [scores]),
    }
    Manifest("text", "0", list(TERMS), "", graphs, {}).write(folder)
    Vocabulary.build(TERMS, FOREIGN, TextEncoder(str(encoder)), str(encoder)).write(folder)
    return folder


def slab_ahead(flat):
    """A shot of a round patch of bedrock, 2 m across, at PATCH_M, and of a rock at ROCK_M."""
    x, y = np.meshgrid(flat.ground.x - PATCH_M[0], flat.ground.y - PATCH_M[1])
    weights = flat.ground.weights.copy()
    weights[np.hypot(x, y) < 1] = np.eye(len(CLASSES))[BEDROCK]
    ground = replace(flat.ground, weights=weights)
    rock = make_rock((*ROCK_M, 0), 0.6, 0.3, 1, np.random.default_rng(0))
    scene = Scene(ground.mesh(), ground, flat.sun).with_objects(rock)
    return photograph(scene, navcam(640, 480), Mount(pitch_deg=30))


def darkened(shot):
    """So that the tiny model takes the patch for sand."""
    left, right = (
        np.where(labels == BEDROCK, image // 3, image.clip(DARK + 1))
        for image, labels in zip((shot.frame.left, shot.frame.right), shot.labels, strict=True)
    )
    return replace(shot, frame=replace(shot.frame, left=left, right=right))


def clearance_m(track_m):
    """From a path to the middle of the patch."""
    return np.hypot(*(np.asarray(track_m)[:, :2] - PATCH_M).T).min()
