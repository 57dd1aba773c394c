"""An alignment recipe's keys, and their defaults."""

from dataclasses import dataclass

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.settings import Checked, setting

# In order, each with the first key of the recipe that the stages before it do not read.
STAGES = {"tune": "sam", "judge": "objective", "select": "threshold", "prefer": "beta"}
OBJECTIVES = ("rank", "rate")


@dataclass(frozen=True)
class Recipe(Checked):
    sam: str = setting("facebook/sam2.1-hiera-tiny", "A SAM 2 checkpoint's name or folder")
    size_px: int = setting(1024, "Images are stretched to this square", 32, 2048)
    cache_gb: float = setting(8.0, "The most that one set's embeddings may take", 0, 1e4)
    seed: int = setting(0, "Of the judge's first weights and of every draw", 0, 2**32 - 1)
    batch_size: int = setting(32, "Boxes in a step of the decoder", 1, 4096)
    jitter: float = setting(0.05, "The deviation of a training box's edges, over its size", 0, 0.2)

    tune_steps: int = setting(300, "Of supervised fine-tuning", 1, 10**7)
    tune_rate: float = setting(1e-4, "Its peak learning rate", 1e-12, 1)

    objective: str = setting("rank", "What the judge is trained to do", *OBJECTIVES)
    judge_boxes: int = setting(3072, "Jittered boxes whose candidates it learns from", 1, 10**5)
    judge_steps: int = setting(300, "Of its training", 1, 10**7)
    judge_batch_size: int = setting(128, "Boxes in one of them", 1, 4096)
    judge_rate: float = setting(2e-3, "Its peak learning rate", 1e-12, 1)

    threshold: float = setting(0.0, "A box is selected if its uncertainty is above this", 0, 1)
    kept_share: float = setting(0.3, "The threshold rises until no more than this is kept", 0, 1)
    selection: str = setting("uncertain", "random takes as many by chance", "uncertain", "random")

    beta: float = setting(0.1, "DPO's strength", 1e-6, 100)
    anchor: float = setting(1.0, "The weight of the divergence from the reference", 0, 1e3)
    prefer_steps: int = setting(60, "Of DPO", 1, 10**7)
    prefer_rate: float = setting(2e-5, "Its peak learning rate", 1e-12, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size_px % 32:
            raise InputError(f"setting 'size_px' must be a multiple of 32, not {self.size_px}")
