"""The configuration of a dishlens checkpoint."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from transformers import PreTrainedConfig

from .migration import migrate_spec
from .spec import FORMAT_VERSION, HeadSpec, check_format


def _without_kernels(settings: dict[str, Any]) -> dict[str, Any]:
    """transformers downloads and runs a kernel that a configuration names, even without `trust_remote_code`."""
    return {k: v for k, v in settings.items() if "_implementation" not in k or v in ("eager", "sdpa")}


def _label_maps(labels: list[str]) -> dict[str, Any]:
    return {"id2label": dict(enumerate(labels)), "label2id": {label: number for number, label in enumerate(labels)}}


class DishLensConfig(PreTrainedConfig):
    """A backbone's settings and a `HeadSpec`, both as plain dictionaries.

    `text_tower` names the network that embedded the labels. It is needed only to embed new names and recipes.
    """

    model_type = "dishlens"
    has_no_defaults_at_init = True
    # So that Trainer hands `compute_metrics` the dish logits alone, as it does for any classifier.
    keys_to_ignore_at_inference = [  # noqa: RUF012
        *("ingredient_logits", "refined_probabilities", "food_logit", "instruction_embeds", "pooler_output")
    ]

    def __init__(
        self,
        backbone_settings: dict[str, Any] | None = None,
        heads: dict[str, Any] | None = None,
        base_model: str | None = None,
        base_revision: str | None = None,
        text_tower: dict[str, Any] | None = None,
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        check_format(format_version, "this checkpoint")
        self.backbone_settings = _without_kernels(backbone_settings or {})
        self.heads = migrate_spec(heads) if heads and format_version == 1 else heads or {}
        self.base_model = base_model
        self.base_revision = base_revision
        self.text_tower = text_tower
        self.format_version = format_version
        if format_version < FORMAT_VERSION:  # Its pipeline's file is written for its own model's code, not for this.
            kwargs.pop("custom_pipelines", None)
        kwargs.pop("num_labels", None)  # `from_pretrained` sets it afterwards, as it does `id2label`.
        kwargs |= _label_maps(self.spec.categories if heads else [])
        super().__init__(**_without_kernels(kwargs))

    @property
    def spec(self) -> HeadSpec:
        return HeadSpec(**self.heads)

    def set_spec(self, spec: HeadSpec) -> None:
        self.update({"heads": asdict(spec), **_label_maps(spec.categories)})

    def requested_labels(self) -> list[str] | None:
        """The labels of `id2label`, or else of `label2id`, where a user has made them other than the heads' own."""
        for pairs in (self.id2label.items(), [(number, label) for label, number in self.label2id.items()]):
            numbered = sorted((int(number), str(label)) for number, label in pairs)
            if (labels := [label for _, label in numbered]) == self.spec.categories:
                continue
            if not labels or [number for number, _ in numbered] != list(range(len(labels))):
                raise ValueError("expected one label or more, numbered from 0 without gaps")
            if repeated := [label for label, count in Counter(labels).items() if count > 1]:
                raise ValueError(f"expected each label once, found {repeated[0]!r} more often")
            return labels
        return None

    @property
    def ingredient_labels(self) -> list[str]:
        """The names of `ingredient_logits`' columns."""
        return self.spec.ingredients

    @property
    def refined_labels(self) -> list[str]:
        """The names of `refined_probabilities`' columns."""
        return self.spec.recipe_ingredients
