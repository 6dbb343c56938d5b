"""The Accelerate loop, for cached features and for a tuned backbone alike."""

import logging
import math
import time
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, gather_object
from tqdm import tqdm

from ..cores import usable_cores
from ..errors import DishLensError
from ..model.pixels import PixelSpec
from . import batches
from .objective import Objective
from .progress import Progress, Saved, restore
from .settings import Settings
from .targets import Split

log = logging.getLogger(__name__)


class Loop:
    """Trains `objective`, and leaves it with the weights of the epoch that did best on validation.

    `settings.batch_size` is shared among the processes, so that their number does not change what is learned.
    """

    def __init__(
        self, objective: Objective, settings: Settings, accelerator: Accelerator, pixels: PixelSpec | None
    ) -> None:
        assert settings.batch_size and settings.epochs
        self.objective, self.settings, self.accelerator, self.pixels = objective, settings, accelerator, pixels
        self.batch_size, self.epochs = settings.batch_size, settings.epochs
        self.rank, self.world = accelerator.process_index, accelerator.num_processes
        self.workers = min(8, usable_cores() // self.world) if accelerator.device.type == "cuda" else 0
        objective.to(accelerator.device)
        self.weights: dict[str, torch.Tensor] = {n: p for n, p in objective.named_parameters() if p.requires_grad}

    def run(
        self, train: Split, validation: Split | None, saved: Saved | None = None, save_every: float = 30
    ) -> Progress:
        if not self.weights:
            return Progress()
        settings, scaler = self.settings, self.accelerator.scaler
        optimizer = self._optimizer()
        self.model, self.optimizer = self.accelerator.prepare(self.objective, optimizer)
        steps = max(min(-(-len(train) // (self.batch_size * settings.accumulate)), len(train) // self.world), 1)
        best = {name: weight.detach().cpu().clone() for name, weight in self.weights.items()}
        progress = self._resume(saved, best, optimizer) or Progress(history=[self._entry(0, None, validation)])
        last_saved, hidden = time.monotonic(), None if self.accelerator.is_main_process else True
        with tqdm(total=steps * self.epochs, initial=progress.step, desc="Training", disable=hidden, delay=1) as bar:
            while (
                epoch := len(progress.history)
            ) <= self.epochs and epoch - 1 - progress.best_epoch < settings.patience:
                remaining = batches.shuffled(len(train), steps, settings.seed, epoch)[
                    progress.step - (epoch - 1) * steps :
                ]
                parts = [self._parts(step) for step in remaining]
                augment = batches.seed_of(settings.seed, epoch)
                loader = iter(
                    batches.load(train, [p for own in parts for p in own], self.pixels, self.workers, augment)
                )
                for step, own in zip(remaining, parts, strict=True):
                    for group in optimizer.param_groups:
                        group["lr"] = group["peak"] * self._schedule(progress.step, steps * self.epochs)
                    progress.loss_sum += self._step([next(loader) for _ in own], train, len(step), progress.step)
                    progress.step += 1
                    bar.update()
                    if saved and self.accelerator.is_main_process and time.monotonic() - last_saved >= save_every:
                        progress.scaler = scaler.state_dict() if scaler else {}
                        saved.write(progress, self.weights, best, optimizer)
                        last_saved = time.monotonic()
                entry = self._entry(epoch, progress.loss_sum / len(train), validation)
                progress.history.append(entry)
                progress.loss_sum = 0.0
                if validation is None or _merit(entry) > _merit(progress.history[progress.best_epoch]):
                    progress.best_epoch = epoch
                    for name, weight in self.weights.items():
                        best[name].copy_(weight.detach())
                bar.set_postfix({name: value for name, value in entry.items() if value is not None})
        for name, weight in self.weights.items():
            weight.data.copy_(best[name])
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        self.accelerator.free_memory()
        return progress

    @torch.no_grad()
    def losses(self, split: Split) -> torch.Tensor:
        """Each photo's loss. The processes share the photos without padding, so their number changes nothing."""
        self.objective.eval()
        mine = torch.arange(len(split))[self.rank :: self.world]
        parts = list(mine.split(self.batch_size if self.pixels else 512)) if len(mine) else []
        found: list[tuple[int, float]] = []
        for inputs, at in batches.load(split, parts, self.pixels, self.workers):
            with self.accelerator.autocast():
                losses = self.objective(inputs.to(self.accelerator.device), at, split, self.settings.seed)
            found += zip(at.tolist(), losses.tolist(), strict=True)
        return torch.tensor([loss for _, loss in sorted(gather_object(found))], dtype=torch.float64)

    def _parts(self, step: torch.Tensor) -> list[torch.Tensor]:
        """This process's share of a step, in the pieces whose gradients are accumulated."""
        mine = step[self.rank :: self.world]
        return list(mine.tensor_split(min(self.settings.accumulate, len(mine))))

    def _step(self, parts: list[tuple[torch.Tensor, torch.Tensor]], train: Split, size: int, step: int) -> float:
        self.model.train()
        if self.objective.network is not None:
            self.objective.network.eval()  # Its batch statistics stay those that it was published with.
        torch.manual_seed(batches.seed_of(self.settings.seed, step, self.rank))
        total = torch.zeros((), device=self.accelerator.device)
        for number, (inputs, at) in enumerate(parts, 1):
            with nullcontext() if number == len(parts) else self.accelerator.no_sync(self.model):
                rival_seed = batches.seed_of(self.settings.seed, step)
                loss = self.model(inputs.to(self.accelerator.device), at, train, rival_seed).sum()
                self.accelerator.backward(loss * self.world / size)
            total += loss.detach()
        if self.settings.optimizer == "sgd":
            self.accelerator.clip_grad_norm_(self.weights.values(), 50.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        value = float(self.accelerator.reduce(total, "sum"))
        if not math.isfinite(value):
            raise DishLensError("the loss is no longer a number. Try a lower --learning-rate, or --precision no.")
        return value

    def _entry(self, epoch: int, train_loss: float | None, validation: Split | None) -> dict[str, Any]:
        validation_loss = None if validation is None else float(self.losses(validation).mean())
        entry = {"epoch": epoch, "train_loss": train_loss, "validation_loss": validation_loss}
        if validation is not None and self.pixels is None:
            # One process's figure serves for all, so that they stop at the same epoch.
            (entry["ingredient_precision"],) = broadcast_object_list([self.objective.ingredient_precision(validation)])
        self.accelerator.log({name: value for name, value in entry.items() if value is not None}, step=epoch)
        return entry

    def _optimizer(self) -> torch.optim.Optimizer:
        settings = self.settings
        groups: dict[tuple[float, float], list[torch.Tensor]] = {}
        for name, weight in self.weights.items():
            peak = settings.backbone_learning_rate if name.startswith("network.") else settings.learning_rate
            groups.setdefault((peak, (settings.weight_decay or 0) * (weight.ndim > 1)), []).append(weight)
        listed = [{"params": own, "peak": peak, "weight_decay": decay} for (peak, decay), own in groups.items()]
        if settings.optimizer == "sgd":
            # Not fused: that leaves the momentum uninitialised if the gradient scaler skips the first step.
            return torch.optim.SGD(listed, momentum=0.9)
        return torch.optim.AdamW(listed, fused=True)

    def _schedule(self, step: int, steps: int) -> float:
        if self.settings.decay_every:
            return 0.1 ** (step // self.settings.decay_every)
        return min((step + 1) / (0.1 * steps), 1) * (1 + math.cos(math.pi * step / steps)) / 2

    def _resume(
        self, saved: Saved | None, best: dict[str, torch.Tensor], optimizer: torch.optim.Optimizer
    ) -> Progress | None:
        # Only the first process reads the file, since other machines may not see it.
        (found,) = broadcast_object_list([saved.read() if saved and self.accelerator.is_main_process else None])
        if found is None:
            return None
        progress, tensors = found
        restore(tensors, self.weights, best, optimizer)
        if self.accelerator.scaler and progress.scaler:
            self.accelerator.scaler.load_state_dict(progress.scaler)
        if self.accelerator.is_main_process:
            log.info("Resuming from step %d.", progress.step)
        return progress  # type: ignore[no-any-return]


def _merit(entry: dict[str, Any]) -> float:
    """The loss rises as the heads grow sure of the training dishes, long before the ingredients stop improving."""
    precision = entry.get("ingredient_precision")
    return float(-entry["validation_loss"] if precision is None else precision)
