"""Figures as short rows that say what they rest on, for the terminal, the training report and the model card."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

from ..markup import counted, markdown_table

_SHOWN_DISHES = 30


class Row(NamedTuple):
    """A measure in per cent, over so many photos. One that is a share of those photos has an `interval`."""

    name: str
    value: float
    photos: int
    interval: tuple[int, int] | None = None

    @property
    def is_headline(self) -> bool:
        return self.name.startswith("Dish top") or self.name.endswith("micro-F1 with the CRF")

    @property
    def interval_text(self) -> str:
        return f"{self.interval[0]} to {self.interval[1]}" if self.interval else ""

    @property
    def basis(self) -> str:
        """Such as "4 photos, 95% interval 51 to 100"."""
        return counted(self.photos, "photo") + (f", 95% interval {self.interval_text}" if self.interval else "")


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a proportion."""
    ratio = NormalDist().inv_cdf(0.975) ** 2 / count
    centre, half = share + ratio / 2, math.sqrt(ratio * share * (1 - share) + ratio**2 / 4)
    return max((centre - half) / (1 + ratio), 0.0), min((centre + half) / (1 + ratio), 1.0)


def share_row(name: str, share: float, photos: int) -> Row:
    """The interval is rounded outwards, so it never closes to a point."""
    low, high = wilson_interval(share, photos)
    return Row(name, round(100 * share, 1), photos, (math.floor(100 * low), math.ceil(100 * high)))


def rows(figures: dict[str, Any]) -> list[Row]:
    found = [*_dish_rows(figures["category"])] if figures.get("category") else []
    found += _ingredient_rows(figures["ingredients"]) if figures.get("ingredients") else []
    if retrieval := figures.get("retrieval"):
        for name in (name for name in retrieval if "@" in name):
            photos = retrieval["photos_with_dish" if name.startswith("hit") else "photos"]
            text = f"Recipe {name.replace('_', ' ')} among {retrieval['recipes']:,}"
            found.append(share_row(text, retrieval[name], photos))
    if items := figures.get("items"):
        measures = {"Boxed foods that an item names": "named", "Boxes that hold an item's centre": "located"}
        measures[f"Items in a box, of {items['per_photo']:.1f} a photo"] = "in_a_box"
        found += [Row(text, round(100 * items[name], 1), items["photos"]) for text, name in measures.items()]
    if "accepted_as_food" in figures:
        found.append(share_row("Accepted as food", figures["accepted_as_food"], figures["photos"]))
    return found


def _dish_rows(category: dict[str, Any]) -> Iterator[Row]:
    photos = category["photos"]
    yield share_row("Dish top-1", category["top1"], photos)
    yield share_row("Dish top-5", category["top5"], photos)
    if "confident" in category:
        yield share_row("Dish named with confidence", category["confident"], photos)
        if confident := round(category["confident"] * photos):
            yield share_row("Dish right when confident", category["right_when_confident"], confident)
    yield Row("Dish calibration error", round(100 * category["calibration_error"], 1), photos)


def _ingredient_rows(ingredients: dict[str, Any]) -> list[Row]:
    kinds = {"as_labelled": "as labelled", "without_crf": "without the CRF", "with_crf": "with the CRF"}
    groups = [(text, ingredients[key]) for key, text in kinds.items() if key in ingredients]
    groups += [(f"of {own['labels']} {band} labels", own) for band, own in ingredients["by_frequency"].items()]
    found = [(f"{kind}-F1 {text}", own[f"{kind}_f1"]) for text, own in groups for kind in ("micro", "macro")]
    found += [(name.replace("p@", "P@").replace("ndcg", "nDCG"), v) for name, v in ingredients["ranking"].items()]
    found.append(("calibration error", ingredients["calibration_error"]))
    return [Row(f"Ingredient {name}", round(100 * value, 1), ingredients["photos"]) for name, value in found]


def coverage(figures: dict[str, Any], kept_dishes: bool = False) -> str | None:
    """Which dishes the dish figures are about. `kept_dishes` says that a run added its dishes to earlier ones."""
    if not (category := figures.get("category")):
        return None
    dishes = [name for name in category["per_dish"] if name not in category["unknown_dishes"]]
    total, more = category["choices"], len(dishes) - _SHOWN_DISHES
    which = f"{len(dishes):,} of the model's {total:,}" if len(dishes) < total else f"all {total:,} of the model's"
    named = ", ".join(dishes[:_SHOWN_DISHES]) + (f" and {more:,} more" if more > 0 else "")
    text = f"The dish figures cover {which} dishes, on {counted(category['photos'], 'photo')}"
    text += f" ({named})." if dishes else "."
    if kept_dishes and len(dishes) < total:
        text += " They measure only this run's dishes. Those that were kept may have lost photos to these."
    return text


def as_markdown(measures: list[Row], heading: str = "Measure") -> str:
    body = [(row.name, row.value, row.interval_text, f"{row.photos:,}") for row in measures]
    return markdown_table((heading, "%", "95% interval", "Photos"), body)


def as_text(result: dict[str, Any]) -> str:
    lines = [counted(result["photos"], "photo" if result["split"] == "all" else f"{result['split']} photo")]
    lines += [f"  {row.name:<48}{row.value:>6.1f}%  ({row.basis})" for row in rows(result)]
    for name, test in result.get("randomisation", {}).items():
        lines.append(
            f"  {name} against the other model: {100 * test['difference']:+.1f} points, p = {test['p_value']:.2g}"
        )
    lines += filter(None, [coverage(result)])
    if unknown := result.get("category", {}).get("unknown_dishes"):
        lines.append(f"Counted as wrong, since the model lacks them: {', '.join(unknown)}")
    lines += [f"Unreadable: {name}: {cause}" for name, cause in result.get("unreadable", {}).items()]
    return "\n".join([*lines, *(f"Note: {note}" for note in result.get("notes", ()))])
