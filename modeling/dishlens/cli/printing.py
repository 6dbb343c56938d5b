"""An analysis as text for the terminal."""

from collections.abc import Iterator

from ..analysis import Analysis, Category, FullRecipeMatch, Item, RecipeMatch, Refined
from ..nutrition import NUTRIENTS, Line, Nutrients

RELATIONS = {"same": "", "related": "related", "other": "not a match"}


def readable(analysis: Analysis) -> str:
    lines = [str(analysis.image)]
    if analysis.is_food is False:
        lines.append("  This does not look like food." + ("" if analysis.recipes else " --assume-food answers anyway."))
    if analysis.off_menu:
        lines.append(f"  This is probably none of this model's dishes. It looks like {_dish(analysis.off_menu)}.")
    heading = "Dish" if analysis.confident else "Nearest" if analysis.off_menu else "Not sure. Maybe"
    kept = [one for one in analysis.refined if one.change != "removed"]
    for name, items in (
        (heading, [_dish(one) for one in analysis.categories]),
        ("On the plate", [_item(one) for one in analysis.items] if len(analysis.items) > 1 else []),
        ("Ingredients", [f"{one.label} {one.score:.0%}" for one in analysis.ingredients if not one.staple]),
        ("After the CRF", [_refined(one) for one in kept if not one.staple]),
        ("Removed", [one.label for one in analysis.refined if one.change == "removed"]),
        ("Staples", [one.label for one in kept if one.staple]),
    ):
        lines += [_row(name, ", ".join(items))] if items else []
    if food := analysis.plain_food:
        lines.append(_row("In 100 g", f"{_nutrients(food.per_100_g)}  ({food.food})"))
        lines.append(_row(f"In {food.portion_g:.0f} g", f"{_nutrients(food.per_portion)}  (a usual portion)"))
    lines += [_row("Filter", account.message) for account in analysis.filters]
    for place, recipe in enumerate(analysis.recipes, 1):
        lines += _recipe(place, recipe)
    if analysis.ingredients and not analysis.recipes:
        lines.append("  No recipe matches.")
    return "\n".join(lines) + "\n"


def _row(heading: str, text: str) -> str:
    return f"  {heading:<17}{text}"


def _dish(dish: Category) -> str:
    return f"{dish.label} {dish.score:.0%}"


def _item(item: Item) -> str:
    return f"{item.label} {item.score:.0%} [{','.join(f'{edge:g}' for edge in item.box)}]"


def _refined(ingredient: Refined) -> str:
    note = f"from the {ingredient.item}" if ingredient.item else "added" * (ingredient.change == "added")
    return ingredient.label + (f" ({note})" if note else "")


def _recipe(place: int, recipe: RecipeMatch) -> Iterator[str]:
    relation = f"  [{note}]" if (note := RELATIONS[recipe.relation]) else ""
    matched = f"  ({', '.join(recipe.matched[:6])})" if recipe.matched else ""
    link = f"  {recipe.url}" if recipe.url else ""
    yield _row("Recipes" if place == 1 else "", f"{place}. {' '.join(recipe.title.split())}{relation}{matched}{link}")
    if isinstance(recipe, FullRecipeMatch):
        working = recipe.working
        yield from (_row("", f"   - {line}") for line in list(map(_worked, working.lines)) or recipe.ingredients)
        yield from (_row("", f"   {number}) {step}") for number, step in enumerate(recipe.instructions, 1))
        if recipe.nutrition:
            share = f" (of {working.servings:g})" if working.servings else ""
            yield _row("", f"   A serving{share}: {_nutrients(recipe.nutrition)}")
        elif working.whole_recipe:
            yield _row("", f"   The whole recipe, estimated: {_nutrients(working.whole_recipe)}")
        yield _row("", f"   {working.note}")
        yield ""


def _nutrients(figures: Nutrients) -> str:
    """Such as "105 kcal, protein 1.3 g"."""
    known = [(*name.split("_"), value) for name in NUTRIENTS[1:] if (value := figures[name]) is not None]
    return ", ".join([f"{figures.kcal} kcal", *(f"{name} {value:g} {unit}" for name, unit, value in known)])


def _worked(line: Line) -> str:
    counted = "left out" if line.grams is None else f"{line.grams:g} g, {line.kcal} kcal"
    return f"{line.text}  [{counted}{f': {line.note}' if line.note else ''}]"
