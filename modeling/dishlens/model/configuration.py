"""The configuration of a dishlens checkpoint."""

from typing import Any

from transformers import PreTrainedConfig

from .migration import migrate_spec
from .spec import FORMAT_VERSION, HeadSpec, check_format


def _without_kernels(settings: dict[str, Any]) -> dict[str, Any]:
    """transformers downloads and runs a kernel that a configuration names, even without `trust_remote_code`."""
    return {k: v for k, v in settings.items() if "_implementation" not in k or v in ("eager", "sdpa")}


class DishLensConfig(PreTrainedConfig):
    """A backbone's settings and a `HeadSpec`, both as plain dictionaries.

    `text_tower` names the network that embedded the labels. It is needed only to embed new names and recipes.
    """

    model_type = "dishlens"
    has_no_defaults_at_init = True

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
        categories = self.spec.categories if heads else []
        kwargs["id2label"] = dict(enumerate(categories))
        kwargs["label2id"] = {label: number for number, label in enumerate(categories)}
        super().__init__(**_without_kernels(kwargs))

    @property
    def spec(self) -> HeadSpec:
        return HeadSpec(**self.heads)

    @property
    def ingredient_labels(self) -> list[str]:
        """The names of `ingredient_logits`' columns."""
        return self.spec.ingredients

    @property
    def refined_labels(self) -> list[str]:
        """The names of `refined_probabilities`' columns."""
        return self.spec.recipe_ingredients
