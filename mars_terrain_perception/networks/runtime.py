"""Running one graph of a bundle on the CPU, with ONNX Runtime."""

from pathlib import Path

import onnxruntime

from ..errors import InputError
from ..results import Array
from ..schema import read_bytes
from .manifest import Graph

MAX_MODEL_BYTES = 2 << 30


class OnnxGraph:
    def __init__(self, bundle: Path, graph: Graph, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning threads would take the cores from the stereo kernels, which run next.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = bundle / graph.file
        content = read_bytes(path, MAX_MODEL_BYTES)
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise InputError(f"{path}: truncated, or not an ONNX model") from error
        self._inputs = [tensor.name for tensor in graph.inputs]
        self._outputs = [tensor.name for tensor in graph.outputs]
        found = [(tensor.name, tensor.shape) for tensor in self._session.get_inputs()]
        if found != [(tensor.name, tensor.shape) for tensor in graph.inputs]:
            raise InputError(f"{path}: its inputs are not those that the manifest lists")

    def __call__(self, *inputs: Array) -> list[Array]:
        return list(self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True))))
