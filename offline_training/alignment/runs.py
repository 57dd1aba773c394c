"""A run's folder: its record, and a file for each stage. SAM's own weights are not in it."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.export.staging import staged

from ..common.runs import begin, read_record
from .recipe import STAGES, Recipe
from .sam import Sam


def stage_file(run: Path, stage: str) -> Path:
    return run / f"{stage}.safetensors"


def store(run: Path, stage: str, tensors: dict[str, Tensor], recipe: Recipe) -> None:
    """Removes what the later stages made, which no longer follows from this one."""
    order = list(STAGES)
    with staged(run) as folder:
        begin(folder, recipe, ["rock"])
        stage_file(folder, stage).write_bytes(save({k: v.contiguous() for k, v in tensors.items()}))
        for later in order[order.index(stage) + 1 :]:
            stage_file(run, later).unlink(missing_ok=True)


def read(run: Path, stage: str) -> dict[str, Tensor]:
    with naming(path := stage_file(run, stage)):
        if not path.exists():
            raise InputError(f"no such file; run mars-train align --first {stage}")
        try:
            return load(path.read_bytes())
        except SafetensorError as error:
            raise InputError("truncated, or not a safetensors file") from error


def restore(run: Path, stage: str, network: nn.Module) -> None:
    try:
        network.load_state_dict(read(run, stage))
    except RuntimeError as error:
        raise InputError(f"{stage_file(run, stage)}: not this run's weights") from error


def load_sam(run: Path, stage: str = "prefer") -> Sam:
    """As `tune` or `prefer` left it."""
    sam = Sam(read_record(run, Recipe())[0])
    restore(run, stage, sam.decoder)
    return sam
