"""A model bundle: a folder with `manifest.json` and the ONNX graphs that it names."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..schema import read_bytes, stored_json

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 2 << 30
SHIPPED_MODELS = Path(__file__).parents[1] / "models"


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    shape: list[int]


@dataclass(frozen=True)
class Graph:
    file: str
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass(frozen=True)
class Model:
    """A graph with its file's content."""

    graph: Graph
    path: Path
    content: bytes

    @classmethod
    def read(cls, bundle: Path, graph: Graph) -> "Model":
        return cls(graph, bundle / graph.file, read_bytes(bundle / graph.file, MAX_MODEL_BYTES))


@dataclass(frozen=True)
class Manifest:
    task: str
    version: str
    classes: list[str]
    preprocessing: str
    graphs: dict[str, Graph]
    scores: dict[str, Any]

    def write(self, bundle: Path) -> None:
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        (bundle / "manifest.json").write_text(json.dumps(content, indent=2) + "\n")


def read_manifest(bundle: Path, task: str = "") -> Manifest:
    with stored_json(bundle / "manifest.json", FORMAT_VERSION, "a model manifest") as content:
        content["graphs"] = {name: _graph(**graph) for name, graph in content["graphs"].items()}
        manifest = Manifest(**content)
        if task and manifest.task != task:
            raise InputError(f"a model for '{manifest.task}', where '{task}' is needed")
    return manifest


def _graph(file: str, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Graph:
    return Graph(file, [Tensor(**t) for t in inputs], [Tensor(**t) for t in outputs])
