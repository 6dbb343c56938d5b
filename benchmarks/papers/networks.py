"""Training the papers' heads, and dishlens's own, on cached features."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from torch.nn.functional import one_hot

from dishlens.data.examples import Examples, dense
from dishlens.model.heads import Heads
from dishlens.training.fit import fit
from dishlens.training.instructions import instruction_targets
from dishlens.training.ixml import fit_autoencoder
from dishlens.training.labels import Labels
from dishlens.training.loop import Loop
from dishlens.training.objective import Objective
from dishlens.training.settings import Settings
from dishlens.training.start import Origin, first_heads, plan
from dishlens.training.targets import Split

from .backbones import SIZES, backbone
from .bench import RUNTIME, features

RATES = (3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)
# The paper's widths are 4,096 and 1,024.
NARROW = Settings(plain=True, width=512, ingredient_width=128, dropout=0.3, weight_decay=1, batch_size=256, epochs=12)


def prepare(name: str, examples: Examples, settings: Settings) -> tuple[Origin, Labels, Split]:
    """A training split as the loop reads it, on the backbone `name`."""
    origin = Origin(backbone(name), SIZES[name], text=None, names=None, foods={})
    (spec, labels), targets = plan(origin, settings, [examples], ()), None
    if settings.instructions:
        (targets,) = instruction_targets(settings.instructions, [examples], RUNTIME)
        spec = replace(spec, instruction_size=targets.shape[1])
    return origin, labels, Split.of(examples, spec, features(examples, name), None, targets)


def train_plain(name: str, examples: Examples, **choices: Any) -> Heads:
    """A paper's heads. Unlike `fit`, it fits no CRF and tunes no threshold."""
    settings = replace(NARROW, **choices)
    origin, labels, train = prepare(name, examples, settings)
    set_seed(settings.seed)
    heads = first_heads(origin, labels, train, keep_dishes=False)
    heads.feature_mean[:], heads.feature_std = mean_and_std(train.features)
    if settings.architecture == "a2":
        _start_from_dishes(heads, train)
    if settings.ixml:
        fit_autoencoder(heads, train, settings.seed)
    run_loop(Objective(heads, None, train, settings, trained=False), settings, train)
    return heads


@torch.no_grad()
def _start_from_dishes(heads: Heads, train: Split) -> None:
    """Arch-A2 reads probabilities, so it needs large weights. They start at each dish's ingredient log-odds."""
    assert heads.network.ingredient_out is not None
    dishes = one_hot(train.dish, len(train.spec.dishes)).float()
    counts, base = dishes.T @ dense(train.ingredients, len(train.spec.ingredients)), heads.network.ingredient_out.bias
    heads.network.ingredient_out.weight[:] = (
        ((counts + 3 * base.sigmoid()) / (dishes.sum(0)[:, None] + 3)).logit() - base
    ).T


def train_default(origin: Origin, splits: Sequence[Examples], seed: int) -> Heads:
    """What `dishlens train --from-backbone` makes on a CPU."""
    settings = Settings(from_backbone=True, seed=seed)
    return fit(origin, list(splits[:2]), settings, Accelerator(cpu=True), RUNTIME).checkpoint.heads


def mean_and_std(vectors: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    centre = vectors.float().mean(0)
    return centre, (vectors - centre).std()


def run_loop(objective: Any, settings: Settings, train: Split) -> None:
    """To the schedule's end. The epoch with the lowest validation loss is an early one, with a worse validation F1."""
    with quick_products():
        Loop(objective, settings, Accelerator(cpu=True), None).run(train, None)
    objective.eval().requires_grad_(False)


@contextmanager
def quick_products() -> Iterator[None]:
    """Multiply matrices in bfloat16, where the CPU has instructions for it."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)
