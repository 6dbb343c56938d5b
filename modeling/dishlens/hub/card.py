"""The cards of a model and of a cookbook, written from what their folders record."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from huggingface_hub import DatasetCardData, EvalResult, ModelCardData
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from ..evaluation.summary import as_markdown, coverage, rows
from ..markup import counted, plain_markdown
from ..model.spec import HeadSpec
from ..runtime.backbone import read_json
from ..runtime.checkpoint import RECORD
from .package import TOP

if TYPE_CHECKING:
    from ..cookbook.book import Cookbook

CARD = "README.md"
LICENCE = "LICENSE"
HERE = "path/to/this/model"  # `publish` puts the repository's name in its place.

# The data behind the built-in heads.
CREDITS = {
    "recipes5k": "Recipes5k, by Bolaños, Ferrà and Radeva (2017), from Yummly. It states no licence.",
    "epicurious": "Recipes and photos by Epicurious's authors and photographers, which Goel, Desai and Tanvi "
    "collected for Kaggle. The data may not be redistributed.",
    "chinese20": "Twenty dishes of ChineseFoodNet. It states no licence.",
}
_SHOWN_DISHES = 30


def is_hub_name(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return name.isascii()


def write_card(folder: Path) -> None:
    """Write the card and the licence file of the checkpoint in `folder`, from its config.json and any training.json."""
    config = read_json(folder / "config.json")
    record = read_json(folder / RECORD) if (folder / RECORD).exists() else {}
    spec = HeadSpec(**config["heads"])
    sections = (_summary(spec, config), _usage(spec), _results(record), _training(record), _limits(spec))
    terms = list(_terms(config, record))
    parts = [*(part for section in sections for part in section), "## Licence", *terms]
    _write(folder, _metadata(spec, config, record).to_yaml(), parts)
    apache = (TOP / LICENCE).read_text(encoding="utf-8")
    text = "\n\n".join(["Terms of this dishlens model", *terms, "The licence of the Python files follows.", apache])
    (folder / LICENCE).write_text(text, encoding="utf-8")


def write_cookbook_card(folder: Path, book: "Cookbook", repo: str) -> None:
    files = [{"config_name": "default", "data_files": "recipes.parquet"}]
    parts = [
        "# A dishlens cookbook",
        f"{counted(len(book), 'recipe')}, {len(book.photo_rows):,} of them with a photo, indexed by dishlens.",
        _code(f"dishlens demo --cookbook {repo}", "sh"),
        "The recipes and photos remain their authors'. This card grants no licence to them.",
    ]
    if book.model_written:
        parts.append("It holds dishlens' starter recipes, which are model-written and not kitchen-tested.")
    _write(folder, DatasetCardData(tags=["dishlens", "recipes"], configs=files).to_yaml(), parts)


def _write(folder: Path, metadata: str, parts: list[str]) -> None:
    (folder / CARD).write_text("\n\n".join([f"---\n{metadata}\n---", *parts]) + "\n", encoding="utf-8")


def _code(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _sources(record: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys([*record.get("sources", ()), *(CREDITS if record.get("from_built_in") else ())]))


def _metadata(spec: HeadSpec, config: dict[str, Any], record: dict[str, Any]) -> ModelCardData:
    base = config.get("base_model") or ""
    task = "image-classification" if spec.categories else "image-feature-extraction"
    data = " ".join(", ".join(record.get("sources", ())).split())
    # A local source is recorded by its last name alone, so only a Hub id has a slash.
    ids = [repo for name in _sources(record) if "/" in (repo := re.split("[:@]", name)[0]) and is_hub_name(repo)]
    results = [
        EvalResult(
            task_type=task,
            dataset_type=ids[0] if len(record["sources"]) == 1 and ids else "custom",
            dataset_name=data,
            dataset_split="validation",
            metric_type="accuracy" if row.name.startswith("Dish") else "f1",
            metric_name=f"{row.name} (%, validation, {row.basis})",
            metric_value=row.value,
        )
        for row in rows(record.get("validation") or {})
        if row.is_headline or row.name.endswith("F1 with the CRF")
    ]
    return ModelCardData(
        base_model=base if "/" in base and is_hub_name(base) else None,
        datasets=ids or None,
        eval_results=results or None,
        library_name="transformers",
        license="other",
        license_name="dishlens-model-terms",
        license_link=LICENCE,
        model_name="dishlens",
        pipeline_tag=task,
        tags=["dishlens", "food"],
    )


def _summary(spec: HeadSpec, config: dict[str, Any]) -> Iterator[str]:
    counts = ((len(spec.categories), "dishes"), (len(spec.ingredients), "ingredients"))
    knows = " and ".join(f"{count:,} {what}" for count, what in counts if count)
    backbone = plain_markdown(config.get("base_model") or "a vision backbone")
    yield "# A dishlens model"
    yield (
        f"It recognises {knows} in photos of food, with heads of architecture {spec.architecture.upper()} on "
        f"{backbone}.{' A CRF then refines the ingredients by which of them go together.' * bool(spec.ingredients)}"
    )
    if spec.categories:
        more = len(spec.categories) - _SHOWN_DISHES
        shown = ", ".join(map(plain_markdown, spec.categories[:_SHOWN_DISHES]))
        yield f"Dishes: {shown}{f', and {more:,} more in `config.json`' if more > 0 else ''}."


def _usage(spec: HeadSpec) -> Iterator[str]:
    yield "## Use"
    yield (
        "With Python 3.11 or later, torch, torchvision, transformers 5 and Pillow, and timm for a timm backbone. "
        "`trust_remote_code` runs the Python files that lie beside the weights."
    )
    lines = [
        "from transformers import pipeline\n",
        f'analyse = pipeline("dish-analysis", model="{HERE}", trust_remote_code=True)',
        'answer = analyse("dinner.jpg")',
        *(['print(answer["categories"])'] if spec.categories else []),
        *(['print(answer["refined"])'] if spec.ingredients else []),
    ]
    yield _code("\n".join(lines), "python")
    yield "The dishlens package adds recipes, LIME maps and a page, and runs none of those files:"
    yield _code(f"dishlens predict dinner.jpg --model {HERE}", "sh")


def _results(record: dict[str, Any]) -> Iterator[str]:
    yield "## Validation results"
    if not (figures := record.get("validation")):
        yield "None were recorded. `dishlens evaluate` measures a model on labelled photos."
        return
    yield (
        f"On {counted(figures['photos'], 'validation photo')}. They also chose the epoch and the thresholds, so these "
        "are not test results, and new photos will probably score lower."
    )
    if covered := coverage(figures, record["settings"].get("keep_dishes", False)):
        yield plain_markdown(covered)
    yield as_markdown(rows(figures))


def _training(record: dict[str, Any]) -> Iterator[str]:
    if not record:
        return
    yield "## Training"
    yield f"On {record['photos']['train']:,} photos. `training.json` has every setting."
    yield _code(record["command"], "sh")
    if record.get("from_built_in"):
        yield "It started from dishlens' built-in model, and so also carries what that learned from its data."
    elif start := record["settings"].get("model"):
        yield f"It started from the model {plain_markdown(start)}, whose data, credits and terms apply here too."
    unknown = "Supplied by whoever trained this model; its authors and terms were not recorded."
    yield "\n".join(f"- **{plain_markdown(name)}**: {CREDITS.get(name, unknown)}" for name in _sources(record))


def _limits(spec: HeadSpec) -> Iterator[str]:
    limits = [
        "**Never rely on it for an allergy or a diet.** A photo does not show all that is in a dish.",
        "It expects one dish to a photo, and answers only with its own labels, so an unknown dish gets a wrong name.",
        "It is less accurate on cuisines, rare ingredients and styles of photo that its training data lacks.",
    ]
    if spec.text_size:
        limits.append("A label without training photos is known by its name alone, and no figure here measures it.")
    if not spec.food_scenes:
        limits.append("It cannot tell whether a photo shows food at all.")
    yield "## Limits"
    yield "\n".join(f"- {limit}" for limit in limits)


def _terms(config: dict[str, Any], record: dict[str, Any]) -> Iterator[str]:
    backbone = plain_markdown(config.get("base_model") or "the network that they came from")
    uncleared = [name for name in _sources(record) if name in CREDITS]
    yield (
        f"The Python files are under the Apache License 2.0. The backbone's weights keep the licence of {backbone}. "
        "No licence is claimed for what was learned from the training data, since that depends on the data's terms."
    )
    if uncleared:
        yield f"No open licence covers {', '.join(uncleared)}. Check their terms before any commercial use."
