"""Every choice of a training run, and the papers' presets. It imports nothing heavy, so that `--help` can read it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from ..errors import DishLensError
from ..model.spec import ARCHITECTURES

VGG = "timm/vgg16.tv_in1k"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TASKS = ("category", "ingredients")
PRECISIONS = ("no", "fp16", "bf16")
ENOUGH_TO_TUNE = 5_000  # Photos, before a GPU run tunes the whole backbone by default.

PRESETS: dict[str, dict[str, Any]] = {
    "chen-ngo": {
        "backbone": VGG,
        "architecture": "d",
        "plain": True,
        "width": 4096,
        "ingredient_width": 1024,
        "dropout": 0.5,
        "optimizer": "sgd",
        "learning_rate": 1e-3,
        "backbone_learning_rate": 1e-3,
        "weight_decay": 5e-4,
        "batch_size": 50,
        "decay_every": 8000,
        "tune_on_gpu": "all",
    },
    "thesis": {
        "backbone": VGG,
        "architecture": "thesis",
        "plain": True,
        "width": 1024,
        "dropout": 0.5,
        "instructions": SENTENCE_ENCODER,
        "learning_rate": 1e-4,
        "backbone_learning_rate": 1e-4,
        "batch_size": 32,
        "tune_on_gpu": "1",
    },
}


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the starting model or to the size of the data. docs/fine-tuning.md explains each."""

    # Where to start.
    model: str | None = None
    backbone: str | None = None
    from_backbone: bool = False
    keep_dishes: bool = False
    # The heads.
    architecture: str | None = None
    task: str | None = None
    plain: bool | None = None
    width: int | None = None
    ingredient_width: int | None = None
    dropout: float | None = None
    instructions: str | None = None
    ixml: int = 0
    # The loop.
    tune: str | None = None
    tune_on_gpu: str | None = None
    epochs: int | None = None
    batch_size: int | None = None
    accumulate: int = 1
    optimizer: str = "adamw"
    learning_rate: float = 2e-3
    backbone_learning_rate: float = 1e-5
    weight_decay: float | None = None
    decay_every: int | None = None
    ingredient_weight: float = 0.2
    instruction_weight: float = 1.0
    anchor_weight: float = 20.0
    patience: int = 6
    precision: str | None = None
    seed: int = 0
    # How much worse it is to take a photo from a dish that is known only by name than to lose one to it.
    caution: float = 1.0

    @classmethod
    def choose(cls, preset: str | None = None, **choices: Any) -> Self:
        """A preset's settings, overridden by the `choices` that are not None."""
        if preset is not None and preset not in PRESETS:
            raise DishLensError(f"unknown preset {preset!r}: expected {' or '.join(PRESETS)}")
        given = {name: value for name, value in choices.items() if value is not None}
        return cls(**{**PRESETS.get(preset or "", {}), **given})

    def __post_init__(self) -> None:
        choices = {"architecture": ARCHITECTURES, "task": TASKS, "precision": PRECISIONS, "optimizer": ("adamw", "sgd")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise DishLensError(f"expected {name} to be one of {', '.join(allowed)}, found {getattr(self, name)!r}")
        for name in (
            "epochs",
            "batch_size",
            "accumulate",
            "patience",
            "width",
            "ingredient_width",
            "learning_rate",
            "caution",
        ):
            if getattr(self, name) is not None and not getattr(self, name) > 0:
                raise DishLensError(f"expected {name} to be above 0, found {getattr(self, name)}")
        if self.ixml < 0 or self.seed < 0:
            raise DishLensError("expected ixml and seed to be 0 or more")
        if self.tune not in (None, "frozen", "all") and not (str(self.tune).isdigit() and int(str(self.tune))):
            raise DishLensError(f"expected tune to be frozen, all or a number of last blocks, found {self.tune!r}")
        if self.model and self.backbone:
            raise DishLensError("--model and --backbone (or a preset) are two different starting points: give one")

    def for_run(self, photos: int, on_gpu: bool, processes: int, new_heads: bool) -> Self:
        """The same, with the choices that depend on the data and the machine made."""
        tune = self.tune or (on_gpu and (self.tune_on_gpu or (photos >= ENOUGH_TO_TUNE and "all"))) or "frozen"
        usual = min(max(photos // 24, 16), 256) if tune == "frozen" else (32 if on_gpu else 16) * processes
        batch = self.batch_size or usual
        steps = -(-photos // (batch * self.accumulate))
        epochs = self.epochs or (
            min(max(-(-400 // steps), 20), 30) if tune == "frozen" and not self.plain else 30 if self.plain else 8
        )
        # Strong decay suits new heads, but would wear away what a trained model knows.
        decay = 1.0 if new_heads and tune == "frozen" and not self.plain else 0.1
        decay = decay if self.weight_decay is None else self.weight_decay
        return replace(self, tune=str(tune), batch_size=batch, epochs=epochs, weight_decay=decay)
