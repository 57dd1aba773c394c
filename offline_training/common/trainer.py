"""The training loop: AdamW on one cycle, checkpoints, and the best epoch by validation score."""

import copy
import sys
import time
from pathlib import Path
from typing import Any, Protocol

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor, nn
from torch.utils.data import DataLoader

from .recipes import Schedule

CPU_BF16 = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")


class Task(Protocol):
    """It draws its own batches, on the network's device."""

    steps_per_epoch: int  # for one device

    def to(self, device: torch.device) -> None: ...

    def losses(self, network: nn.Module, progress: float) -> dict[str, Tensor]:
        """The terms of one batch's loss. `progress` runs from 0 to 1."""

    def validate(self, network: nn.Module, picture: Path | None) -> float:
        """A score that is greater for a better network."""


class _Module(lightning.LightningModule):
    def __init__(self, network: nn.Module, task: Task, recipe: Schedule, out: Path) -> None:
        super().__init__()
        self.network, self.task, self.recipe, self.out = network, task, recipe, out
        # With averaging a copy learns, and `network`, which is scored and kept, trails it.
        self.learner = copy.deepcopy(network) if recipe.averaging else None

    def on_fit_start(self) -> None:
        self.task.to(self.device)
        self._began_s = time.monotonic()
        self._states = [
            [value for value in module.state_dict().values() if value.is_floating_point()]
            for module in (self.network, self.learner)
            if module is not None
        ]

    def _progress(self) -> float:
        """By steps, or by the clock if that is ahead, when the learning rate skips on too."""
        steps = self.trainer.estimated_stepping_batches
        progress = self.global_step / steps
        if self.global_step <= 1:  # the first step loads the GPU's libraries
            self._began_s = time.monotonic()
        if self.recipe.time_limit_s:
            spent = (time.monotonic() - self._began_s) / self.recipe.time_limit_s
            progress = min(max(progress, self.trainer.strategy.broadcast(spent)), 1)
            schedule: Any = self.lr_schedulers()
            schedule.last_epoch = min(round(progress * steps), schedule.total_steps - 2)
            self.trainer.should_stop = progress == 1
        return progress

    def on_train_batch_end(self, *_: Any) -> None:
        if self.learner is not None:
            share = max(1 - self.recipe.averaging, 10 / (9 + self.global_step))  # forgets the start
            torch._foreach_lerp_(self._states[0], self._states[1], share)

    def training_step(self, _: Any) -> Tensor:
        # Seeded by the step, so that a resumed run draws what an unbroken one would.
        torch.manual_seed(hash((self.recipe.seed, self.global_step, self.global_rank)))
        terms = self.task.losses(self.learner or self.network, self._progress())
        loss = torch.stack(list(terms.values())).sum()
        self.log_dict({"loss": loss, **terms}, prog_bar=sys.stdout.isatty())  # it waits for the GPU
        return loss

    def validation_step(self, _: Any) -> None:
        picture = self.out / "pictures" / f"epoch_{self.current_epoch:03d}.png"
        score = self.task.validate(self.network, picture if self.trainer.is_global_zero else None)
        self.log("score", score, prog_bar=True, batch_size=1, sync_dist=True)

    def configure_optimizers(self) -> Any:
        recipe, named = self.recipe, list((self.learner or self.network).named_parameters())
        rate = recipe.learning_rate
        groups = [{"params": [p for _, p in named], "lr": rate}]
        if recipe.backbone_rate != 1:
            learnt = [name.startswith(("backbone.", "model.encoder.")) for name, _ in named]
            groups = [
                {
                    "params": [p for (_, p), old in zip(named, learnt, strict=True) if old == kind],
                    "lr": lr,
                }
                for kind, lr in ((True, rate * recipe.backbone_rate), (False, rate))
            ]
        optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
        steps = max(int(self.trainer.estimated_stepping_batches), 20)
        rates: Any = [group["lr"] for group in groups]
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.1)
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]


class _Float32Conv(nn.Conv2d):
    """For depthwise layers on a CPU, whose gradients take up to ten times as long in bf16."""

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


def _precision(wanted: str) -> Any:
    if wanted != "auto":
        return wanted
    if torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed"
    return "bf16-mixed" if any(getattr(torch.cpu, check)() for check in CPU_BF16) else "32-true"


def fit(
    network: nn.Module, task: Task, recipe: Schedule, out: Path, devices: int, nodes: int
) -> bool:
    """Go on from `out/last.ckpt` if it is there. Returns whether this is the first process."""
    network.to(memory_format=torch.channels_last)
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1 and not torch.cuda.is_available():
            layer.__class__ = _Float32Conv
    naming: dict[str, Any] = {"dirpath": out, "enable_version_counter": False}
    processes = devices * nodes
    steps = recipe.steps_per_epoch or max(task.steps_per_epoch // processes, 1)
    trainer = lightning.Trainer(
        max_epochs=recipe.epochs,
        precision=_precision(recipe.precision),
        devices=devices,
        num_nodes=nodes,
        strategy=DDPStrategy(find_unused_parameters=True) if processes > 1 else "auto",
        callbacks=[
            ModelCheckpoint(
                filename="best", monitor="score", mode="max", save_weights_only=True, **naming
            ),
            ModelCheckpoint(filename="last", **naming),
            TQDMProgressBar(refresh_rate=10),
        ],
        logger=CSVLogger(out, name="logs"),
        log_every_n_steps=min(50, steps),
        num_sanity_val_steps=0,
        enable_model_summary=False,
        use_distributed_sampler=False,
    )
    training, validation = (DataLoader(range(count), None) for count in (steps, 1))  # type: ignore[arg-type,var-annotated]
    last = out / "last.ckpt"
    module = _Module(network, task, recipe, out)
    trainer.fit(
        module, training, validation, ckpt_path=last if last.exists() else None, weights_only=True
    )
    return trainer.is_global_zero
