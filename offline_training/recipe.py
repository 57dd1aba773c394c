"""A training recipe. Its YAML file lists what differs from these defaults."""

from dataclasses import dataclass
from pathlib import Path

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.schema import read_yaml, update

SHIPPED_RECIPES = Path(__file__).parent / "configs"


@dataclass(frozen=True)
class Recipe:
    version: str = "0"  # written to the manifest
    backbone: str = "mobilenetv3_large_100.ra_in1k"  # a timm model
    pretrained: bool = True
    decoder_width: int = 48
    size_px: int = 256  # the network's square input
    epochs: int = 12
    batch_size: int = 16
    learning_rate: float = 1e-3  # the peak of one cycle
    weight_decay: float = 0.02
    rock_oversampling: float = 3.0  # how much more often a frame with rock is drawn
    validation_share: float = 0.12  # of the drives
    precision: str = "bf16-mixed"
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("decoder_width", "size_px", "epochs", "batch_size", "learning_rate"):
            if getattr(self, name) <= 0:
                raise InputError(f"setting '{name}' must be positive")


def read_recipe(path: Path) -> Recipe:
    return update(Recipe(), read_yaml(path))
