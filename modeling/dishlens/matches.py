"""The recipes of an answer: the search's best, with their relation to the dish and their shared ingredients."""

from functools import partial

from .analysis import Category, FullRecipeMatch, RecipeMatch, Refined
from .cookbook.recipe_table import recipe_name
from .cookbook.relations import Relations
from .cookbook.search import Search
from .model.answer import Prediction
from .nutrition import nutrition_of
from .options import Options


class RecipeMatcher:
    def __init__(self, search: Search) -> None:
        self.search, self.book, self.relations = search, search.book, Relations(search)

    def __call__(
        self, prediction: Prediction, dishes: list[Category], refined: list[Refined], options: Options
    ) -> list[RecipeMatch]:
        book, first = self.book, partial(self.relations.own_recipes, dishes)
        best = self.search.best(prediction, options.top_recipes, options.method, options, first, options.names_dish)
        seen = {recipe_name(one.label, book.vocabulary) for one in refined if one.change != "removed"}
        matches = []
        for (row, score), relation in zip(best, self.relations(dishes, [row for row, _ in best]), strict=True):
            names = [book.ingredient_names[column] for column in book.members(row)]
            recipe_id, title, url = (book.headings[column][row].as_py() for column in ("id", "title", "url"))
            matched, missing = [name for name in names if name in seen], [name for name in names if name not in seen]
            match = RecipeMatch(recipe_id, title, round(score, 4), matched, missing, url, relation, row)
            matches.append(self._in_full(match) if options.full else match)
        return matches

    def _in_full(self, match: RecipeMatch) -> FullRecipeMatch:
        recipe = self.book[match.row]
        nutrition = nutrition_of(recipe, self.book.vocabulary)
        return FullRecipeMatch(
            **vars(match),
            ingredients=list(recipe.ingredients),
            instructions=list(recipe.instructions),
            nutrition=nutrition.per_serving,
            working=nutrition.working,
        )
