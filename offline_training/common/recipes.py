"""What every recipe tells the trainer, and reading one. Its YAML file lists what differs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.schema import read_yaml, update
from mars_terrain_perception.settings import Checked, setting

SHIPPED_RECIPES = Path(__file__).parents[1] / "configs"  # a folder for each job
PRECISIONS = ("auto", "32-true", "bf16-mixed", "16-mixed", "32", "16", "bf16", "bf16-true")
Kind = TypeVar("Kind", bound=Checked)


@dataclass(frozen=True)
class Schedule(Checked):
    epochs: int = setting(12, "Each ends with validation and a checkpoint", 1, 100_000)
    steps_per_epoch: int = setting(0, "0 draws about as many frames as there are", 0, 10**7)
    batch_size: int = setting(16, "Frames, or pairs of them, on each device", 1, 4096)
    learning_rate: float = setting(1e-3, "The peak of one cycle", 1e-12, 10)
    backbone_rate: float = setting(1.0, "The backbone's share of that rate", 0, 10)
    weight_decay: float = setting(0.02, "AdamW's", 0, 10)
    precision: str = setting("auto", "auto is bf16 where the hardware has it", *PRECISIONS)
    averaging: float = setting(0.0, "The decay of the weights' moving average; 0 is none", 0, 1)
    time_limit_s: float = setting(0.0, "Hurries the cycle to end in this time; 0 is none", 0, 1e8)
    seed: int = setting(0, "Of the first weights and of every draw", 0, 2**32 - 1)


def shipped_recipes(job: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((SHIPPED_RECIPES / job).glob("*.yaml"))}


def read_recipe(defaults: Kind, job: str, name: Path | str, changes: Mapping[str, Any]) -> Kind:
    """`name` is a file, or the stem of one of the job's shipped recipes."""
    shipped = shipped_recipes(job)
    path = shipped.get(str(name), Path(name))
    if not path.exists():
        raise InputError(f"{name}: no such file or shipped recipe: {', '.join(shipped)}")
    with naming(path):
        recipe = update(defaults, read_yaml(path))
    return update(recipe, changes)
