"""A trained module to an ONNX graph and its entry in a manifest."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxscript import optimizer

from mars_terrain_perception.networks.manifest import Graph, Model, Tensor
from mars_terrain_perception.networks.runtime import OnnxGraph

FULL = onnx.TensorProto.FLOAT
HALVED = ".stored"  # ends the name of weights that are stored in half precision


def export_graph(
    module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: Sequence[str], path: Path
) -> Graph:
    """Write a graph of the shapes of these example inputs.

    Its weights keep their names, so that training can go on from them.
    """
    module.cpu().eval().to(memory_format=torch.contiguous_format)
    program = torch.onnx.export(
        module,
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=list(outputs),
        opset_version=18,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    weights = set(module.state_dict())

    def unless_weights(node: Any) -> bool | None:
        return False if any(value and value.name in weights for value in node.inputs) else None

    optimizer.fold_constants(program.model, onnx_shape_inference=True, should_fold=unless_weights)
    optimizer.remove_unused_nodes(program.model)
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]
    _store_halved(graph, weights)
    model.ir_version = 8  # the oldest that has opset 18, for the ONNX Runtime of older robots
    onnx.save(model, path)
    results = module(*inputs.values())
    made = dict(zip(outputs, results if len(outputs) > 1 else [results], strict=True))
    return Graph(path.name, _described(inputs), _described(made))


def _described(tensors: Mapping[str, torch.Tensor]) -> list[Tensor]:
    return [
        Tensor(name, str(value.dtype).removeprefix("torch."), list(value.shape))
        for name, value in tensors.items()
    ]


def _store_halved(graph: onnx.GraphProto, weights: set[str]) -> None:
    """Halves the file. A runtime widens the weights again as it loads them."""
    for tensor in graph.initializer:
        if tensor.name in weights and len(tensor.dims) > 1 and tensor.data_type == FULL:
            name, values = tensor.name, onnx.numpy_helper.to_array(tensor).astype("f2")
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, name + HALVED))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=FULL))


def exported_weights(model: Model) -> dict[str, torch.Tensor]:
    OnnxGraph(model, 1)  # names a damaged model
    tensors = onnx.load_from_string(model.content).graph.initializer
    return {
        t.name.removesuffix(HALVED): torch.tensor(onnx.numpy_helper.to_array(t)) for t in tensors
    }
