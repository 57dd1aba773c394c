"""The training loop: AdamW on one cycle, checkpoints, and the best epoch by validation score."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torchmetrics import Metric

from ..recipe import Recipe

Loss = Callable[[Tensor, Tensor], Tensor]


class _Module(lightning.LightningModule):
    def __init__(self, network: nn.Module, loss: Loss, score: Metric, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.loss, self.score, self.recipe = network, loss, score, recipe

    def training_step(self, batch: list[Tensor]) -> Tensor:
        loss = self.loss(self.network(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: list[Tensor]) -> None:
        self.score.update(self.network(batch[0]).argmax(1), batch[1])
        self.log("score", self.score, prog_bar=True)

    def configure_optimizers(self) -> Any:
        rate, decay = self.recipe.learning_rate, self.recipe.weight_decay
        optimiser = torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, fused=True)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]


def fit(
    network: nn.Module,
    loss: Loss,
    score: Metric,
    loaders: tuple[DataLoader[Any], DataLoader[Any]],
    recipe: Recipe,
    out: Path,
) -> None:
    """Train, going on from `out/last.ckpt` if it is there, and leave the best weights loaded."""
    network.to(memory_format=torch.channels_last)
    module = _Module(network, loss, score, recipe)
    naming: dict[str, Any] = {"dirpath": out, "enable_version_counter": False}
    trainer = lightning.Trainer(
        max_epochs=recipe.epochs,
        precision=recipe.precision,  # type: ignore[arg-type]
        callbacks=[
            ModelCheckpoint(filename="best", monitor="score", mode="max", **naming),
            ModelCheckpoint(filename="last", **naming),
        ],
        logger=CSVLogger(out, name="logs"),
        num_sanity_val_steps=0,
        enable_model_summary=False,
    )
    last = out / "last.ckpt"
    trainer.fit(module, *loaders, ckpt_path=last if last.exists() else None, weights_only=True)
    module.load_state_dict(torch.load(out / "best.ckpt", "cpu", weights_only=True)["state_dict"])
