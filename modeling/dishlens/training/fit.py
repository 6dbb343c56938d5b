"""From labelled photos to trained heads. Nothing here writes the result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, set_seed

from ..cookbook.recipe import Recipe
from ..data.examples import Examples
from ..model.backbones import last_blocks
from ..model.heads import Heads, NamedHeads
from ..runtime.backbone import FromPixels
from ..runtime.checkpoint import Checkpoint
from ..runtime.tower import Runtime
from . import calibration, discriminant, links, ranking
from .instructions import instruction_targets
from .ixml import fit_autoencoder
from .labels import Labels
from .loop import Loop
from .objective import Objective
from .progress import Progress, Saved
from .projection import fit_projection
from .settings import Settings
from .start import Origin, first_heads, plan
from .targets import Split


@dataclass
class Fitted:
    """`network` is the backbone where it was tuned; the splits' features are then its own."""

    checkpoint: Checkpoint
    network: torch.nn.Module | None
    train: Split
    validation: Split | None
    progress: Progress
    continued: bool
    caution: float

    @torch.no_grad()
    def learn_validation(self) -> None:
        """Add the validation photos to the dishes' statistics, once these have served for every choice and figure."""
        if self.validation and isinstance(heads := self.checkpoint.heads, NamedHeads):
            discriminant.learn(heads, self.validation.features, self.validation.dish, self.caution)


def fit(
    origin: Origin,
    splits: list[Examples],
    settings: Settings,
    accelerator: Accelerator,
    runtime: Runtime,
    *,
    cookbook: Iterable[Recipe] = (),
    saved: Saved | None = None,
    save_every: float = 30,
) -> Fitted:
    """Train on `splits[0]`, choosing on `splits[1]` if there is one. Only the first process's result is finished."""
    on_gpu = accelerator.device.type == "cuda"
    settings = settings.for_run(len(splits[0]), on_gpu, accelerator.num_processes, origin.heads is None)
    spec, labels = plan(origin, settings, splits, cookbook)
    instructions: list[torch.Tensor | None] = [None] * len(splits)
    if settings.instructions:
        instructions = [*instruction_targets(settings.instructions, splits, runtime)]
        spec = replace(spec, instruction_size=instructions[0].shape[1])  # type: ignore[union-attr]
    is_tuned = settings.tune != "frozen"
    encode = origin.names.encode if origin.names else None
    train, *held_out = (
        Split.of(split, spec, _features(split, origin, accelerator, runtime, is_tuned and spec.plain), encode, own)
        for split, own in zip(splits, instructions, strict=True)
    )
    validation = held_out[0] if held_out else None

    set_seed(settings.seed)
    heads = first_heads(origin, labels, train, settings.keep_dishes)
    if spec.other_scenes:
        heads.blank_photo[:] = origin.blank_photo(runtime)
    if spec.latent_size:
        fit_autoencoder(heads, train, settings.seed)
    network = _tunable(origin, str(settings.tune)) if is_tuned else None
    pixels = origin.backbone.pixels if network else None
    objective = Objective(
        heads, network and FromPixels(network, origin.backbone.pixels), train, settings, bool(origin.heads)
    )
    progress = Loop(objective, settings, accelerator, pixels).run(train, validation, saved, save_every)
    objective.cpu().eval().requires_grad_(False)

    checkpoint = Checkpoint(heads, origin.backbone, origin.text)
    fitted = Fitted(checkpoint, network, train, validation, progress, bool(origin.heads), settings.caution)
    if accelerator.is_main_process:
        if network is not None:
            _embed_again(fitted, runtime)
        with torch.no_grad():
            _finish(heads, train, validation, labels, origin, settings)
    return fitted


def _features(
    split: Examples, origin: Origin, accelerator: Accelerator, runtime: Runtime, unused: bool
) -> torch.Tensor:
    """The frozen backbone's vectors. Each process embeds a share."""
    if unused:
        return torch.empty(len(split), 0)
    share = -(-len(split) // accelerator.num_processes)
    mine = slice(accelerator.process_index * share, (accelerator.process_index + 1) * share)
    parts = gather_object([origin.features(split, runtime, mine)])
    return torch.cat(parts) if len(parts) > 1 else parts[0]


def _tunable(origin: Origin, tune: str) -> torch.nn.Module:
    network = origin.backbone.module().requires_grad_(tune == "all")
    for parameter in last_blocks(network, int(tune)) if tune != "all" else ():
        parameter.requires_grad_()
    return network


def _embed_again(fitted: Fitted, runtime: Runtime) -> None:
    """Embed the splits as the saved model will be served, which also leaves its conversion in the cache."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        fitted.checkpoint.save(Path(folder), fitted.network)
        backbone = Checkpoint.load(Path(folder)).backbone
        tower = backbone.tower(runtime)
        for split in filter(None, (fitted.train, fitted.validation)):
            split.features = split.examples.features(tower, backbone.pixels, split.spec.feature_size)


def _finish(
    heads: Heads, train: Split, validation: Split | None, labels: Labels, origin: Origin, settings: Settings
) -> None:
    index = heads.spec.ingredient_index
    written = [names for label, names in labels.recipes.items() if not origin.heads or label in labels.own_recipes]
    lists = [sorted({index[name] for name in names if name in index}) for names in written]
    links.fit_ingredient_links(heads, [own for own in (*lists, *train.merged) if own], settings.seed)
    if isinstance(heads, NamedHeads):
        is_whole = not heads.dishes.counts.any()  # The network has seen every photo that the statistics have.
        if labels.own:
            heads.dishes.network_weight.zero_()
        discriminant.learn(heads, train.features, train.dish, settings.caution)
        if validation and labels.own:
            discriminant.calibrate(heads, validation.features, validation.dish, with_network=is_whole)
        links.fit_dish_links(heads, labels, train)
        fit_projection(heads, train)
        calibration.fit_food_bias(heads, (validation or train).features)
    if validation:
        calibration.fit_ingredients(heads, [validation])
        tasks = ranking.own_recipe_task(heads, validation), ranking.same_dish_task(heads, validation, train)
        ranking.fit_ranker(heads, tasks)
