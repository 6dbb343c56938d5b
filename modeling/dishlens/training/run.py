"""`dishlens train`: from the user's data to a folder that is ready to serve."""

import json
import logging
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from filelock import Timeout

from ..cookbook.joining import Source, as_sources
from ..data import PhotoData, load_photos, require_labels
from ..data.examples import Examples
from ..errors import DishLensError
from ..evaluation.scoring import score
from ..hub.card import write_card
from ..hub.export import check_output, written_by_us
from ..runtime.checkpoint import BUILT_IN, BUILT_IN_SMALL, RECORD, Checkpoint
from ..runtime.devices import choose_device
from ..runtime.keys import digest
from ..runtime.tower import Runtime
from ..storage import beside, locked, staged
from .audit import Suspect, find_suspects
from .fit import Fitted, fit
from .own_cookbook import CookbookPlan, Given, without_recipe
from .progress import Saved
from .report import write_report
from .settings import PRESETS, Settings
from .start import Origin

log = logging.getLogger(__name__)


def train(
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    preset: str | None = None,
    cookbook: Source | Sequence[Source] | None = None,
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
    tracker: str | None = None,
    save_every: float = 30,
    device: str | None = None,
    fast: bool = True,
    **choices: Any,
) -> dict[str, Any] | None:
    """Fine-tune, and write the model to `output`. `choices` are the fields of `Settings`.

    Returns the run's record, as in `training.json`; under `accelerate launch`, only in the first process.
    A run that was interrupted goes on from where it was when it is started again.
    """
    settings, output = Settings.choose(preset, **choices), Path(output).expanduser()
    if settings.instructions == "none":
        settings = replace(settings, instructions=None)
    sources = [str(source) for source in ([data] if isinstance(data, str | Path) else data)]
    accelerator = make_accelerator(settings, tracker, output, device)
    runtime = Runtime(str(accelerator.device) if accelerator.device.type == "cuda" else device, fast)
    is_main = accelerator.is_main_process
    with ExitStack() as stack:
        if is_main:
            try:
                stack.enter_context(locked(output).acquire(timeout=0))
            except Timeout:
                raise DishLensError(f"another run is writing {output}") from None
            check_output(output, overwrite)
        books = [str(source) for source in as_sources(cookbook or None)]
        given = Given.open(books)
        with accelerator.local_main_process_first():
            photos = load_photos(sources, columns=columns, seed=settings.seed, splits=("train", "validation"))
            if is_main:
                log.info("%s", photos.summary())
            if not (settings.keep_dishes and "train" in photos.splits and any(photos.splits["train"]["category"])):
                require_labels(photos)
            origin = Origin.of(settings, runtime)
        splits = [Examples.read(photos.splits[name]) for name in ("train", "validation") if name in photos.splits]
        if len(splits[0]) < accelerator.num_processes:
            raise DishLensError(f"{accelerator.num_processes} processes need at least as many training photos")
        recipes = CookbookPlan.of(given, origin, settings, splits)
        on_gpu = accelerator.device.type == "cuda"
        chosen = settings.for_run(len(splits[0]), on_gpu, accelerator.num_processes, origin.heads is None)
        if is_main:
            log.info("%s", _describe(chosen, splits[0], accelerator))
        run = digest(
            asdict(chosen), [split.rows for split in splits], origin.backbone.key, accelerator.num_processes, fast
        )
        saved = Saved(beside(output, "unfinished") / "state.safetensors", run)
        accelerator.init_trackers("dishlens", {k: v for k, v in _portable(asdict(chosen)).items() if v is not None})
        fitted = fit(
            origin, splits, chosen, accelerator, runtime, cookbook=given.recipes(), saved=saved, save_every=save_every
        )
        accelerator.end_training()
        if not is_main:
            return None
        command = _command(photos, output, preset, columns, books, {**choices, "overwrite": overwrite})
        frozen = [
            split.features if fitted.network is None else origin.features(split.examples, runtime)
            for split in filter(None, (fitted.train, fitted.validation))
        ]
        suspects = find_suspects(origin, photos, splits, frozen)
        record = {**training_record(fitted, photos, chosen, command), "suspect_photos": len(suspects)}
        if not photos.own_validation:
            fitted.learn_validation()
        _save(output, fitted, record, recipes, suspects, photos, runtime)
        shutil.rmtree(saved.path.parent, ignore_errors=True)
        return record


def make_accelerator(
    settings: Settings, tracker: str | None = None, output: Path | None = None, device: str | None = None
) -> Accelerator:
    precision, chosen = settings.precision, choose_device(device)
    on_cpu = chosen.type == "cpu" or (chosen.type == "mps" and not device)  # Unasked, MPS runs only the frozen towers.
    if chosen.type == "cuda" and chosen.index is not None:
        torch.cuda.set_device(chosen)
    if precision is None and chosen.type == "cuda":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    logs = output.with_name(f"{output.resolve().name}-logs") if output and tracker else None
    try:
        accelerator = Accelerator(
            cpu=on_cpu,  # Without it, several CPU processes would not find each other.
            mixed_precision=precision,
            gradient_accumulation_steps=1,  # The loop accumulates, since a step's pieces differ in size.
            log_with=tracker,
            project_dir=logs,
            kwargs_handlers=[
                DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
                InitProcessGroupKwargs(timeout=timedelta(hours=3)),  # The others wait while the first reads the data.
            ],
        )
    except ValueError as error:
        raise DishLensError(str(error)) from error
    if tracker and not accelerator.log_with:
        raise DishLensError(f"the tracker {tracker} is not installed: pip install {tracker}")
    return accelerator


def _describe(settings: Settings, train: Examples, accelerator: Accelerator) -> str:
    part = {"frozen": "the heads, on a frozen backbone", "all": "the whole network"}
    what = part.get(str(settings.tune), f"the heads and the backbone's last {settings.tune} block(s)")
    ingredients = len({name for names in train.ingredients for name in names or ()})
    where = f"{accelerator.num_processes} x {accelerator.device.type}"
    return f"Ingredients: {ingredients:,}\nTraining {what}, for up to {settings.epochs} epochs, on {where}."


def _portable(values: Mapping[str, Any]) -> dict[str, Any]:
    """The same with each local path cut to its last part, since the record is published."""
    paths = ("model", "backbone", "instructions", "cookbook")
    local = {k: Path(v).expanduser() for k, v in values.items() if k in paths and v}
    return {**values, **{k: path.resolve().name for k, path in local.items() if path.exists()}}


def _command(
    photos: PhotoData,
    output: Path,
    preset: str | None,
    columns: Mapping[str, str] | None,
    cookbooks: Sequence[str],
    choices: dict[str, Any],
) -> str:
    words = ["dishlens", "train", *photos.sources, "--output", output.resolve().name]
    for cookbook in cookbooks:
        words += ["--cookbook", _portable({"cookbook": cookbook})["cookbook"]]
    for name, value in _portable({"preset": preset, **choices}).items():
        if value is not None and value is not False and value != PRESETS.get(preset or "", {}).get(name):
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    for field, column in (columns or {}).items():
        words += ["--column", f"{field}={column}"]
    return shlex.join(words)


def training_record(fitted: Fitted, photos: PhotoData, settings: Settings, command: str) -> dict[str, Any]:
    held_out, heads = fitted.validation, fitted.checkpoint.heads
    return {
        "command": command,
        "sources": photos.sources,
        "photos": {name: len(split) for name, split in photos.splits.items()},
        "from_built_in": fitted.continued and settings.model in (None, BUILT_IN, BUILT_IN_SMALL),
        "settings": _portable(asdict(settings)),
        "history": fitted.progress.history,
        "best_epoch": fitted.progress.best_epoch,
        "validation": score(heads, held_out.examples, held_out.features).figures if held_out else None,
    }


def _save(
    output: Path,
    fitted: Fitted,
    record: dict[str, Any],
    recipes: CookbookPlan,
    suspects: Sequence[Suspect],
    photos: PhotoData,
    runtime: Runtime,
) -> None:
    with staged(output, written_by_us()) as folder:
        fitted.checkpoint.save(folder, fitted.network)
        checkpoint = Checkpoint.load(folder)
        book = recipes.save(checkpoint, [split for split in (fitted.train, fitted.validation) if split], runtime)
        lacking = without_recipe(checkpoint.spec, book)
        (folder / RECORD).write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
        write_report(folder, record, lacking, suspects, photos)
        write_card(folder)
        book.close()
        recipes.close()
        del checkpoint  # Windows cannot rename a folder whose files are mapped.
    if lacking:
        log.info("%d of the dishes have no recipe. The report lists them, and says how to add one.", len(lacking))
