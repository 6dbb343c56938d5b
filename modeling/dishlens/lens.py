"""`DishLens`, which joins the model, the cookbook and LIME."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import numpy as np
import torch

from .analysis import Analysis, Category, FullRecipeMatch, IngredientScore, IngredientState, RecipeMatch, Refined
from .cookbook.book import Cookbook
from .cookbook.filters import Filters
from .cookbook.fit import check_fit, model_for
from .cookbook.joining import Source, model_cookbook, open_cookbook
from .cookbook.recipe_table import recipe_name
from .cookbook.relations import Relations
from .cookbook.search import Search
from .errors import DishLensError
from .label_lookup import LabelLookup
from .model.answer import Prediction, describe
from .model.crf import Corrections
from .model.inputs import is_batch
from .model.photos import PhotoError, PhotoSource
from .nutrition import nutrition_of, plain_food
from .runtime.checkpoint import Checkpoint
from .runtime.feature_cache import batched, read_ahead
from .runtime.tower import Runtime
from .storage import ASSETS

if TYPE_CHECKING:
    from .explain import Explainer, Explanation
    from .model.auto import DishLensModel

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Options(Filters):
    """The keyword arguments of a call: the fields of `Filters`, and these.

    `dish`, `present` and `absent` are corrections: what the dish is, and ingredients known to be in it or not.
    `method` chooses the search. `full` adds the recipes themselves.
    """

    dish: str | None = None
    present: Sequence[str] = ()
    absent: Sequence[str] = ()
    method: str = "default"
    assume_food: bool = False
    full: bool = False
    top_categories: int = 5
    top_ingredients: int = 15
    top_recipes: int = 10

    @property
    def names_dish(self) -> bool:
        return bool(self.dish and self.dish.strip())

    def __post_init__(self) -> None:
        for name in ("top_categories", "top_ingredients", "top_recipes"):
            if getattr(self, name) < 0:
                raise DishLensError(f"expected {name} to be 0 or more, found {getattr(self, name)}")


class DishLens:
    """A photo in; the dish, its ingredients and the best recipes out. Threads may share one."""

    def __init__(self, checkpoint: Checkpoint, cookbook: Cookbook, runtime: Runtime) -> None:
        check_fit(cookbook, checkpoint)
        self.checkpoint, self.cookbook, self.search = checkpoint, cookbook, Search(cookbook, checkpoint.heads)
        self.heads, self.spec = self.search.heads, checkpoint.spec
        self._labels, self._relations = LabelLookup(self.spec, cookbook.vocabulary), Relations(self.search)
        self.tower = checkpoint.backbone.tower(runtime)

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] | None = None,
        cookbook: Source | Sequence[Source] | None = None,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        local_files_only: bool = False,
        device: str | None = None,
        fast: bool = True,
    ) -> Self:
        """Load a folder or a Hub id, "built-in" (the default) or "built-in-small". No code from a repository is run.

        `cookbook` defaults to the one saved beside the model, else the starter one. It may be a list, in which
        "starter" names that one, and "own" the model's without the starter's recipes. `fast=False` runs the backbone
        in plain PyTorch at full precision.
        """
        hub = {"token": token, "local_files_only": local_files_only}
        checkpoint = Checkpoint.load(
            model_for(cookbook, **hub) if model is None else _named(model), revision=revision, **hub
        )
        runtime = Runtime(device, fast)
        book = open_cookbook(model_cookbook(checkpoint) if cookbook is None else cookbook, checkpoint, runtime, **hub)
        return cls(checkpoint, book, runtime)

    @overload
    def __call__(self, photos: PhotoSource, **options: Any) -> Analysis: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, photos: Iterable[PhotoSource], **options: Any) -> list[Analysis]: ...
    def __call__(self, photos: Any, **options: Any) -> Analysis | list[Analysis]:
        """Analyse a path, bytes, open file, PIL image or array, or several. The keywords are those of `Options`."""
        many = is_batch(photos)
        results = _all_or_error(self.stream(photos if many else [photos], **options), many)
        return results if many else results[0]

    def embed(self, photos: Any) -> np.ndarray:
        """The backbone's vector: (feature_size) for one photo, and (photos, feature_size) for several."""
        many = is_batch(photos)
        rows = _all_or_error(self._embedded(photos if many else [photos]), many)
        features = np.array([row.numpy() for row in rows], np.float32).reshape(-1, self.spec.feature_size)
        return features if many else features[0]

    def stream(
        self, photos: Iterable[PhotoSource], **options: Any
    ) -> Iterator[tuple[PhotoSource, Analysis | PhotoError]]:
        """Each photo with its analysis, or with the reason why it cannot be read. Memory does not grow."""
        chosen = Options(**options)
        corrections = self._corrections(chosen)
        for photo, features in self._embedded(photos):
            if isinstance(features, PhotoError):
                yield photo, features
            else:
                yield photo, self._analyse(_path(photo), features, chosen, corrections)

    def _embedded(self, photos: Iterable[Any]) -> Iterator[tuple[PhotoSource, torch.Tensor | PhotoError]]:
        def read(batch: list[PhotoSource]) -> list[tuple[PhotoSource, np.ndarray | PhotoError]]:
            return [(photo, self._read(photo)) for photo in batch]

        batches = batched(photos, 4 * self.tower.batch_size)
        is_single = isinstance(photos, list) and len(photos) == 1
        for batch in map(read, batches) if is_single else read_ahead(read, batches, self.tower.readers):
            readable = [pixels for _, pixels in batch if isinstance(pixels, np.ndarray)]
            features = iter(self.tower(np.stack(readable)) if readable else ())
            for photo, pixels in batch:
                yield photo, pixels if isinstance(pixels, PhotoError) else next(features)

    def revise(self, analysis: Analysis, **options: Any) -> Analysis:
        """The same photo with other corrections or filters, without running the backbone again."""
        chosen = Options(**options)
        return self._analyse(analysis.image, torch.from_numpy(analysis.features), chosen, self._corrections(chosen))

    def ingredient_scores(self, analysis: Analysis, **options: Any) -> list[IngredientState]:
        """Every ingredient of the model under these corrections, the likeliest before the CRF first."""
        corrections, labels = self._corrections(Options(**options)), self.spec.recipe_ingredients
        prediction = Prediction.of(self.heads, torch.from_numpy(analysis.features), corrections)
        if prediction.out.ingredient_logits is None:
            return []
        before, after = (
            self.heads.merge(prediction.out.ingredient_logits)[0].sigmoid(),
            prediction.refined.ingredients[0],
        )
        known = torch.zeros(len(labels)) if corrections.ingredients is None else corrections.ingredients
        staples, rows = set(self.spec.staples), torch.stack([before, after, self.heads.label_thresholds()[1], known], 1)
        states = [
            IngredientState(label, was, now, threshold, label in staples, int(correction))
            for label, (was, now, threshold, correction) in zip(labels, rows.tolist(), strict=True)
        ]
        return sorted(states, key=lambda state: -state.before)

    def dish_names(self) -> dict[str, str]:
        """Every name that `dish=` takes, with the dish's label."""
        return dict(self._labels.dishes.names)

    def explain(
        self,
        photo: PhotoSource,
        label: str | None = None,
        *,
        samples: int | None = None,
        stock: bool = False,
        seed: int = 0,
        progress: Callable[[int, int], None] | None = None,
    ) -> "Explanation":
        """A LIME map for a dish or an ingredient; by default the likeliest dish. The same seed gives the same map.

        `stock` runs lime's own design with 1,000 samples. `progress` is told the samples done and their total.
        """
        options: dict[str, Any] = {"samples": samples, "stock": stock, "seed": seed, "progress": progress}
        return next(self.explain_steps(photo, label, early_maps=False, **options))

    def explain_steps(self, photo: PhotoSource, label: str | None = None, **options: Any) -> Iterator["Explanation"]:
        """Ever sharper maps: the first after 24 passes, and the last as `explain` gives it. Stop reading to stop it."""
        target = None if label is None or not label.strip() else self._labels.target(label)
        return self._explainer(photo, target, **{"early_maps": True, **options})

    def save_pretrained(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write what `dishlens export` does, with this cookbook. What was done to `model` is not part of it."""
        from .hub.export import save

        book = None if self.cookbook.folder.is_relative_to(ASSETS) else self.cookbook.folder
        save(self.checkpoint, book, Path(folder).expanduser(), overwrite=overwrite)

    def push_to_hub(self, repo: str, *, private: bool = True, **options: Any) -> str:
        """Upload the model, and return its address. The options are `publish`'s: only `cookbook=` uploads recipes."""
        from .hub.publish import publish

        return publish(repo, model=self.checkpoint, public=not private, **options)["model"]

    @cached_property
    def model(self) -> "DishLensModel":
        """The `PreTrainedModel`, loaded on first use. It is a copy, which can be moved or trained freely."""
        return self.checkpoint.model()

    @cached_property
    def _explainer(self) -> "Explainer":
        from .explain import Explainer

        return Explainer(self.tower, self.heads, self.checkpoint.backbone.pixels)

    def _read(self, photo: PhotoSource) -> np.ndarray | PhotoError:
        try:
            return self.checkpoint.backbone.pixels.read(photo)
        except PhotoError as error:
            return error

    def _analyse(
        self, name: str | None, features: torch.Tensor, options: Options, corrections: Corrections
    ) -> Analysis:
        prediction = Prediction.of(self.heads, features, corrections)
        assume_food = options.assume_food or options.names_dish
        counts = {"top_categories": max(options.top_categories, 5), "top_ingredients": options.top_ingredients}
        answer = describe(self.heads, prediction, assume_food=assume_food, **counts)
        categories = [Category(**entry) for entry in answer["categories"]]
        off_menu = Category(**answer["off_menu"]) if answer["off_menu"] else None
        refined = [Refined(**entry) for entry in answer["refined"]]
        recipes, dishes = [], [off_menu] if off_menu else categories
        dish = next(iter(dishes), None)
        plain = self.spec.single_ingredient.get(dish.label) if dish else None
        if options.top_recipes and (answer["is_food"] is not False or assume_food):
            recipes = self._recipes(prediction, dishes, refined, options)
        return Analysis(
            image=name,
            is_food=answer["is_food"],
            confident=answer["confident"],
            off_menu=off_menu,
            categories=categories[: options.top_categories],
            ingredients=[IngredientScore(**entry) for entry in answer["ingredients"]],
            refined=refined,
            recipes=recipes,
            features=features.numpy().copy(),
            filters=self.search.filter.accounts(options),
            plain_food=plain_food(dish.label, plain, self.cookbook.vocabulary) if dish and plain else None,
        )

    def _recipes(
        self, prediction: Prediction, dishes: list[Category], refined: list[Refined], options: Options
    ) -> list[RecipeMatch]:
        book, first = self.cookbook, partial(self._relations.own_recipes, dishes)
        best = self.search.best(prediction, options.top_recipes, options.method, options, first, options.names_dish)
        seen = {recipe_name(one.label, book.vocabulary) for one in refined if one.change != "removed"}
        matches = []
        for (row, score), relation in zip(best, self._relations(dishes, [row for row, _ in best]), strict=True):
            names = [book.ingredient_names[column] for column in book.members(row)]
            recipe_id, title, url = (book.headings[column][row].as_py() for column in ("id", "title", "url"))
            matched, missing = [name for name in names if name in seen], [name for name in names if name not in seen]
            match = RecipeMatch(recipe_id, title, round(score, 4), matched, missing, url, relation, row)
            matches.append(self._in_full(match) if options.full else match)
        return matches

    def _in_full(self, match: RecipeMatch) -> FullRecipeMatch:
        recipe = self.cookbook[match.row]
        nutrition = nutrition_of(recipe, self.cookbook.vocabulary)
        return FullRecipeMatch(
            **vars(match),
            ingredients=list(recipe.ingredients),
            instructions=list(recipe.instructions),
            nutrition=nutrition.per_serving,
            working=nutrition.working,
        )

    def _corrections(self, options: Options) -> Corrections:
        return self._labels.corrections(options.dish, options.present, options.absent)


def _named(source: str | os.PathLike[str]) -> str | Path:
    return source if isinstance(source, str) else Path(source)


def _path(photo: object) -> str | None:
    path = photo if isinstance(photo, str | os.PathLike) else getattr(photo, "name", None)  # That of an open file.
    return str(os.fspath(path)) if isinstance(path, str | os.PathLike) else None


def _all_or_error(results: Iterable[tuple[PhotoSource, T | PhotoError]], many: bool) -> list[T]:
    found = []
    for at, (photo, result) in enumerate(results):
        if isinstance(result, PhotoError):
            name = _path(photo) or (f"the photo at index {at}" if many else None)
            raise PhotoError(f"{name}: {result}" if name else str(result)) from result
        found.append(result)
    return found
