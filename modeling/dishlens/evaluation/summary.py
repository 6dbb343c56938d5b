"""Figures as short rows, for the terminal, the training report and the model card."""

from typing import Any


def rows(figures: dict[str, Any]) -> list[tuple[str, float]]:
    """The headline measures, named, as percentages."""
    found = []
    if category := figures.get("category"):
        found += [("Dish top-1", category["top1"]), ("Dish top-5", category["top5"])]
        found.append(("Dish named with confidence", category.get("confident")))
        found.append(("Dish right when confident", category.get("right_when_confident")))
        found.append(("Dish calibration error", category["calibration_error"]))
    if ingredients := figures.get("ingredients"):
        kinds = {"as_labelled": "as labelled", "without_crf": "without the CRF", "with_crf": "with the CRF"}
        groups = [(text, ingredients[key]) for key, text in kinds.items() if key in ingredients]
        groups += [(f"of {own['labels']} {band} labels", own) for band, own in ingredients["by_frequency"].items()]
        for text, own in groups:
            found += [(f"Ingredient {kind}-F1 {text}", own[f"{kind}_f1"]) for kind in ("micro", "macro")]
        for name, value in ingredients["ranking"].items():
            found.append((f"Ingredient {name.replace('p@', 'P@').replace('ndcg', 'nDCG')}", value))
        found.append(("Ingredient calibration error", ingredients["calibration_error"]))
    if retrieval := figures.get("retrieval"):
        among = f"among {retrieval['recipes']:,}"
        found += [(f"Recipe {name.replace('_', ' ')} {among}", v) for name, v in retrieval.items() if "@" in name]
    if "accepted_as_food" in figures:
        found.append(("Accepted as food", figures["accepted_as_food"]))
    return [(name, round(100 * value, 1)) for name, value in found if value is not None]


def as_text(result: dict[str, Any]) -> str:
    lines = [f"{result['photos']:,} {'photos' if result['split'] == 'all' else result['split'] + ' photos'}"]
    lines += [f"  {name:<48}{value:>6.1f}%" for name, value in rows(result)]
    for name, test in result.get("randomisation", {}).items():
        lines.append(
            f"  {name} against the other model: {100 * test['difference']:+.1f} points, p = {test['p_value']:.2g}"
        )
    if unknown := result.get("category", {}).get("unknown_dishes"):
        lines.append(f"Counted as wrong, since the model lacks them: {', '.join(unknown)}")
    lines += [f"Unreadable: {name}: {cause}" for name, cause in result.get("unreadable", {}).items()]
    return "\n".join([*lines, *(f"Note: {note}" for note in result.get("notes", ()))])
