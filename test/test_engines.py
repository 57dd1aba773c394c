"""NVIDIA's builder on the shipped models, and the cache and checks around an engine."""

import logging
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from mars_terrain_perception.devices import Device
from mars_terrain_perception.errors import DeviceError
from mars_terrain_perception.networks import drift
from mars_terrain_perception.networks.compiler import TensorRt
from mars_terrain_perception.networks.engines import build_engine, engine_path, open_engine
from mars_terrain_perception.networks.manifest import (
    SHIPPED_MODELS,
    Graph,
    Model,
    Tensor,
    read_manifest,
)
from mars_terrain_perception.networks.precision import prepare
from mars_terrain_perception.networks.runtime import OnnxGraph
from mars_terrain_perception.results import to_host
from mars_terrain_perception.terrain import TerrainSegmenter

SHIPPED = {
    f"{bundle.name}/{name}": Model.read(bundle, graph)
    for bundle in SHIPPED_MODELS.iterdir()
    for name, graph in read_manifest(bundle).graphs.items()
}
shipped = pytest.mark.parametrize("model", SHIPPED.values(), ids=SHIPPED)


def assert_alike(outputs, expected):
    for found, right in zip(map(to_host, outputs), expected, strict=True):
        if right.dtype.kind == "f":
            assert np.linalg.norm(found - right) <= 0.02 * np.linalg.norm(right)
        else:
            assert np.mean(found == right) >= 0.995


class StandIn:
    """For a GPU: its engine is the prepared model, run in NumPy at the model's own precision."""

    name, target, builds = "TensorRT 10.3", "TensorRT 10.3, Orin", 0

    def compile(self, model):
        self.builds += 1
        return model

    def load(self, plan, graph):
        evaluator, names = (
            ReferenceEvaluator(onnx.load_from_string(plan)),
            [t.name for t in graph.inputs],
        )
        return lambda *inputs: evaluator.run(None, dict(zip(names, inputs, strict=True)))


def small_model(tmp_path, gain, last="out = Identity(y)", output="float[1, 1, 8, 8]"):
    text = f"""<ir_version: 8, opset_import: ["" : 18]>
        g (uint8[1, 1, 8, 8] image) => ({output} out)
        <float[1, 1, 1, 1] w = {{{gain}}}, float big = {{4096}}>
        {{ x = Cast<to = 1>(image)  y = Conv(x, w)  {last} }}"""
    dtype = "float32" if output.startswith("float") else "uint8"
    graph = Graph(
        "g.onnx", [Tensor("image", "uint8", [1, 1, 8, 8])], [Tensor("out", dtype, [1, 1, 8, 8])]
    )
    return Model(graph, tmp_path / "g.onnx", onnx.parser.parse_model(text).SerializeToString())


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "mars_terrain_perception.networks.engines.cache_home", lambda: tmp_path / "c"
    )


@pytest.mark.tensorrt
@shipped
def test_nvidia_s_builder_compiles_each_model_and_fp16_is_smaller(model):
    half, full = (len(TensorRt().compile(prepare(model.content, p))) for p in ("FP16", "FP32"))
    assert len(model.content) / 4 < half < full - len(model.content) / 4


@pytest.mark.tensorrt
def test_an_operator_that_tensorrt_lacks_is_named(tmp_path):
    model = small_model(tmp_path, 1, "out = Det(y)", "float[1, 1]")
    with pytest.raises(DeviceError, match=r"cannot read the model: .*(Det|[Pp]lugin)"):
        TensorRt().compile(prepare(model.content, "FP16"))


@pytest.mark.tensorrt
@shipped
def test_each_model_in_fp16_agrees_with_fp32(model):
    """ONNX Runtime keeps sums in full precision between layers, so one frame also runs in NumPy."""
    half = replace(model, content=prepare(model.content, "FP16"))
    onnx.checker.check_model(onnx.load_from_string(half.content), full_check=True)
    drift.check(OnnxGraph(half, 0), model)
    inputs = drift.trial_inputs(model.graph)["sample"]
    found, right = StandIn().load(half.content, model.graph)(*inputs), OnnxGraph(model, 0)(*inputs)
    assert_alike(found, right)


@pytest.mark.gpu
@shipped
def test_an_engine_runs_and_is_rebuilt_when_its_plan_does_not_load(model, caplog, monkeypatch):
    tensorrt, inputs = TensorRt(), drift.trial_inputs(model.graph)["sample"]
    assert build_engine(model, tensorrt)[1] == "FP16"
    engine, _ = open_engine(model, tensorrt)
    assert not caplog.records
    assert_alike(engine(*inputs), OnnxGraph(model, 0)(*inputs))
    with pytest.raises(DeviceError, match="cannot load the engine"):
        tensorrt.load(b"not an engine" * 100, model.graph)


@pytest.mark.parametrize(
    "fault", ["truncated", "flipped", "empty", "other GPU", "copied", "unloadable"]
)
def test_a_bad_engine_is_rebuilt_with_one_log_line(tmp_path, caplog, monkeypatch, fault):
    model, tensorrt = small_model(tmp_path, 0.5), StandIn()
    build_engine(model, tensorrt)
    path = engine_path(model, tensorrt.target)
    good, load = path.read_bytes(), tensorrt.load
    if fault in ("other GPU", "copied"):
        tensorrt.target = "TensorRT 11.0, Thor"
        if fault == "copied":
            engine_path(model, tensorrt.target).write_bytes(good)
    elif fault == "unloadable":

        def refuse_once(*_):
            tensorrt.load = load
            raise DeviceError("cannot load the engine")

        tensorrt.load = refuse_once
    else:
        path.write_bytes(
            {"truncated": good[:-9], "flipped": good[:-1] + b"\xff", "empty": b""}[fault]
        )
    for _ in range(2):
        engine, precision = open_engine(model, tensorrt)
    assert (tensorrt.builds, precision, len(caplog.records)) == (2, "FP16", 1)
    assert engine(np.full((1, 1, 8, 8), 9, np.uint8))[0].max() == 4.5
    assert {file.suffix for file in path.parent.iterdir()} == {".engine"}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("gain", "last", "output", "message"),
    [
        (258, "out = Identity(y)", "float[1, 1, 8, 8]", "saturated frame is not finite"),
        (0.01, "z = Add(y, big)  out = Sub(z, big)", "float[1, 1, 8, 8]", "over 2% from"),
        (
            0.5,
            "z = Add(y, big)  v = Sub(z, big)  out = Cast<to = 2>(v)",
            "uint8[1, 1, 8, 8]",
            "only",
        ),
    ],
)
def test_an_engine_that_drifts_is_refused(tmp_path, caplog, gain, last, output, message):
    model, tensorrt = small_model(tmp_path, gain, last, output), StandIn()
    with pytest.raises(DeviceError, match=f"FP16 engine is refused: .*{message}"):
        build_engine(model, tensorrt, ("FP16",))
    assert not engine_path(model, tensorrt.target).exists()
    assert [open_engine(model, tensorrt)[1] for _ in range(2)] == ["FP32"] * 2
    assert tensorrt.builds == 3


def test_a_cache_that_cannot_be_written_still_gives_an_engine(tmp_path, caplog):
    (tmp_path / "c").write_text("a file")
    assert open_engine(small_model(tmp_path, 1), StandIn())[1] == "FP16"
    assert "built at each start" in caplog.text


def test_a_model_with_no_engine_runs_on_the_cpu_unless_cuda_was_asked_for(caplog):
    class Refusing(StandIn):
        def compile(self, model):
            raise DeviceError("out of memory")

    with caplog.at_level(logging.WARNING):
        segmenter = TerrainSegmenter(device=Device(tensorrt=Refusing()))
    assert segmenter.backend.startswith("ONNX Runtime on the CPU (")
    assert "out of memory" in segmenter.backend
    assert segmenter.segment(np.zeros((9, 9), np.uint8)).min() == 255
    with pytest.raises(DeviceError, match="out of memory"):
        TerrainSegmenter(device=Device(tensorrt=Refusing(), strict=True))
