"""The report that a run leaves beside its checkpoint. It shows the user's photos, and is never published."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from ..data import PhotoData, open_photo
from ..evaluation.summary import as_markdown, coverage, rows, share_row
from ..markup import counted, markdown_table, plain_markdown
from .audit import Suspect

REPORT, CURVES, PICTURES = "report.md", "curves.png", "suspects"
SHOWN_SUSPECTS, PICTURE_SIDE = 12, 192


def write_report(
    folder: Path, record: dict[str, Any], without_recipe: list[str], suspects: Sequence[Suspect], photos: PhotoData
) -> None:
    parts = ["# Training report"]
    if len(record["history"]) > 1:
        _draw_curves(folder / CURVES, record["history"], record["best_epoch"])
        parts.append(f"![The loss after each epoch]({CURVES})")
    parts += [*_validation(record), *_suspects(folder, suspects, photos)]
    if without_recipe:
        parts += [
            "## Dishes without a recipe",
            "\n".join(f"- {plain_markdown(name)}" for name in without_recipe),
            "To add one, write a Markdown file with the dish's name as its title and an `Ingredients` heading, and "
            "train again with `--cookbook FOLDER`. Or, without training, run "
            "`dishlens index FOLDER --output MODEL/cookbook`, where `MODEL` is this folder. Either way your recipes "
            "join those that the model has, and come first for their dishes.",
        ]
    (folder / REPORT).write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _validation(record: dict[str, Any]) -> Iterator[str]:
    if not (figures := record["validation"]):
        yield "There were too few photos to set any aside, so nothing was measured."
        return
    yield "## Validation"
    yield f"{counted(figures['photos'], 'photo')}. Every choice was made on them, so new photos may do a little worse."
    if covered := coverage(figures, record["settings"]["keep_dishes"]):
        yield plain_markdown(covered)
    yield as_markdown(rows(figures))
    if category := figures.get("category"):
        by_dish = [share_row(name, own["top1"], own["photos"]) for name, own in category["per_dish"].items()]
        yield from ("## Top-1 by dish", as_markdown(sorted(by_dish, key=lambda row: row.value), "Dish"))
        if confused := [tuple(pair.values()) for pair in category["confused"]]:
            yield from ("## Most confused", markdown_table(("Dish", "Taken for", "Photos"), confused))


def _suspects(folder: Path, suspects: Sequence[Suspect], photos: PhotoData) -> Iterator[str]:
    yield "## Suspect photos"
    found = f"{len(suspects):,} of the {sum(map(len, photos.splits.values())):,} that this run read"
    if not suspects:
        yield f"The audit doubts {found}."
        return
    yield f"The audit doubts {found}, and the worst come first. None was left out. `dishlens audit DATA` lists all."
    (folder / PICTURES).mkdir()
    for number, suspect in enumerate(suspects[:SHOWN_SUSPECTS], 1):
        picture = open_photo(photos.splits[suspect.split][suspect.row], PICTURE_SIDE)
        picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        picture.save(folder / PICTURES / f"{number}.jpg")
        words = f"{_short(suspect.image)}, labelled {suspect.label or 'as no dish'}: {suspect.reason}"
        words += f" ({_short(suspect.copy_of)})." if suspect.copy_of else "."
        words += f" Suggested: {suspect.suggested}." if suspect.suggested else ""
        yield f"{number}. {plain_markdown(words)}\n\n    ![Suspect {number}]({PICTURES}/{number}.jpg)"


def _short(image: str) -> str:
    """Enough of a path to find the photo by, without the machine's folders."""
    return "/".join(PurePath(image).parts[1 if PurePath(image).is_absolute() else 0 :][-3:])


def _draw_curves(path: Path, history: list[dict[str, Any]], best: int) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for key, name in (("train_loss", "training"), ("validation_loss", "validation")):
        if points := [(entry["epoch"], entry[key]) for entry in history if entry[key] is not None]:
            axes.plot(*zip(*points, strict=True), marker=".", label=name)
    axes.axvline(best, color="grey", linestyle=":", label="kept")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.legend()
    figure.savefig(path, dpi=110)
