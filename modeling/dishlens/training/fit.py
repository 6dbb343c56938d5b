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
from ..model.heads import Heads
from ..runtime.backbone import FromPixels
from ..runtime.checkpoint import Checkpoint
from ..runtime.tower import Runtime
from . import calibration, prototypes
from .instructions import instruction_targets
from .ixml import fit_autoencoder
from .labels import Labels
from .loop import Loop
from .name_shift import learn_from_titles
from .objective import Objective
from .picturing import fit_picturing
from .progress import Progress, Saved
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
    trust: prototypes.Trust | None = None

    @torch.no_grad()
    def learn_validation(self) -> None:
        """Let the prototypes use the validation photos too, once these have served for every choice and figure."""
        if self.trust and self.validation:
            parts = (self.train, self.validation)
            both = prototypes.Photos(torch.cat([p.features for p in parts]), torch.cat([p.dish for p in parts]))
            prototypes.set_prototypes(self.checkpoint.heads, both, self.trust)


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
    if spec.latent_size:
        heads.encoder, heads.decoder = fit_autoencoder(train, spec.latent_size, settings.seed)
    network = _tunable(origin, str(settings.tune)) if is_tuned else None
    pixels = origin.backbone.pixels if network else None
    objective = Objective(
        heads, network and FromPixels(network, origin.backbone.pixels), train, settings, bool(origin.heads)
    )
    untouched = {
        name: tensor.clone() for name, tensor in heads.state_dict().items() if name.startswith("category_out.")
    }
    progress = Loop(objective, settings, accelerator, pixels).run(train, validation, saved, save_every)
    objective.cpu().eval().requires_grad_(False)
    for name, before in untouched.items():  # Weight decay has also shrunk the rows of dishes that had no photo.
        heads.get_parameter(name)[~objective.rivals] = before[~objective.rivals]

    fitted = Fitted(
        Checkpoint(heads, origin.backbone, origin.text), network, train, validation, progress, bool(origin.heads)
    )
    if accelerator.is_main_process:
        if network is not None:
            _embed_again(fitted, runtime)
        with torch.no_grad():
            fitted.trust = _finish(heads, train, validation, labels, origin, settings)
    return fitted


def _features(
    split: Examples, origin: Origin, accelerator: Accelerator, runtime: Runtime, unused: bool
) -> torch.Tensor:
    """The frozen backbone's vectors. Each process embeds a share."""
    if unused:
        return torch.empty(len(split), 0)
    backbone, share = origin.backbone, -(-len(split) // accelerator.num_processes)
    mine = slice(accelerator.process_index * share, (accelerator.process_index + 1) * share)
    parts = gather_object([split.features(backbone.tower(runtime), backbone.pixels, origin.feature_size, mine)])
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
) -> prototypes.Trust | None:
    held_out = prototypes.Photos(train.features[:0], train.dish[:0])
    if validation:
        held_out = prototypes.Photos(validation.features, validation.dish)
    if not origin.heads and heads.spec.architecture != "a2":
        learn_from_titles(heads, train)
    trust = prototypes.fit_dishes(heads, prototypes.Photos(train.features, train.dish), held_out, settings.caution)
    fit_picturing(heads, train)

    position = {name: at for at, name in enumerate(heads.spec.recipe_ingredients)}
    written = [names for label, names in labels.recipes.items() if not origin.heads or label in labels.own_recipes]
    lists = [[position[name] for name in names if name in position] for names in written]
    calibration.fit_crf(heads, [own for own in (*lists, *train.merged) if own], settings.seed)
    calibration.tune_food(heads, (validation or train).features)
    if validation:
        calibration.tune_ingredients(heads, validation)
        calibration.tune_fusion(heads, train, validation)
    return trust
