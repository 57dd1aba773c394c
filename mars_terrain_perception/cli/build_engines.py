"""`build-engines`: compile models for this GPU, so that no launch has to."""

from argparse import Namespace

from ..devices import choose_device
from ..errors import DeviceError
from ..networks.engines import PRECISIONS, build_engine, engine_path
from ..networks.manifest import SHIPPED_MODELS, Model, read_manifest
from .options import read_settings


def main(options: Namespace) -> None:
    settings = read_settings(options)
    bundles = options.bundles or [*sorted(SHIPPED_MODELS.iterdir()), *settings.own_bundles]
    models = [
        Model.read(bundle, graph)
        for bundle in bundles
        for graph in read_manifest(bundle).graphs.values()
    ]
    device = choose_device("auto")  # its check fills the kernels' caches too
    if not device.tensorrt:
        raise DeviceError(f"cannot build engines: {device.why_no_tensorrt}")
    for model in models:
        print(f"Building {model.path} for {device.tensorrt.target}", flush=True)
        _, precision = build_engine(model, device.tensorrt, PRECISIONS[options.fp32 :])
        print(f"Wrote {engine_path(model, device.tensorrt.target)}: {precision}, checked")
