"""`DishLens`, which joins the model, the cookbook and LIME."""

import difflib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import torch

from .analysis import Analysis, Category, IngredientScore, RecipeMatch, Refined
from .cookbook.book import STARTER, Cookbook
from .cookbook.filters import Filters, terms
from .cookbook.search import Search
from .errors import DishLensError
from .model.answer import describe
from .model.photos import PhotoError, PhotoSource
from .runtime.checkpoint import COOKBOOK, Checkpoint
from .runtime.feature_cache import batched, read_ahead
from .runtime.tower import Runtime

if TYPE_CHECKING:
    from .explain import Explainer, Explanation
    from .model.auto import DishLensModel


@dataclass(frozen=True, kw_only=True)
class Options(Filters):
    """The keyword arguments of a call: the fields of `Filters`, and these.

    `present` and `absent` are corrections: ingredients known to be in the dish, or not. `method` chooses the search.
    """

    present: Sequence[str] = ()
    absent: Sequence[str] = ()
    method: str = "default"
    assume_food: bool = False
    top_categories: int = 5
    top_ingredients: int = 15
    top_recipes: int = 10

    def __post_init__(self) -> None:
        for name in ("top_categories", "top_ingredients", "top_recipes"):
            if getattr(self, name) < 0:
                raise DishLensError(f"expected {name} to be 0 or more, found {getattr(self, name)}")


class DishLens:
    """A photo in; the dish, its ingredients and the best recipes out. Threads may share one."""

    def __init__(self, checkpoint: Checkpoint, cookbook: Cookbook, runtime: Runtime) -> None:
        self.checkpoint, self.cookbook = checkpoint, cookbook
        self.heads, self.spec = checkpoint.heads, checkpoint.spec
        self.search = Search(cookbook, checkpoint)
        self.tower = checkpoint.backbone.tower(runtime)

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str] | None = None,
        cookbook: str | os.PathLike[str] | None = None,
        *,
        revision: str | None = None,
        token: str | bool | None = None,
        local_files_only: bool = False,
        device: str | None = None,
        fast: bool = True,
    ) -> Self:
        """Load a folder or a Hub id, by default the built-in model. No code from the repository is run.

        `cookbook` defaults to the one saved beside the model, else the starter one. `fast=False` runs the backbone
        in plain PyTorch at full precision.
        """
        hub = {"token": token, "local_files_only": local_files_only}
        checkpoint = Checkpoint.load(model if model is None else _named(model), revision=revision, **hub)
        runtime = Runtime(device, fast)
        if cookbook is not None:
            book = Cookbook.load(_named(cookbook), **hub)
        elif checkpoint.folder and (checkpoint.folder / COOKBOOK).is_dir():
            book = Cookbook(checkpoint.folder / COOKBOOK)
        else:
            book = Cookbook(STARTER)
            if checkpoint.text and checkpoint.text.key != book.manifest["text_key"]:
                from .cookbook.indexing import starter_for

                book = starter_for(checkpoint, runtime)
        return cls(checkpoint, book, runtime)

    @overload
    def __call__(self, photos: PhotoSource, **options: Any) -> Analysis: ...
    @overload
    def __call__(self, photos: list[PhotoSource] | tuple[PhotoSource, ...], **options: Any) -> list[Analysis]: ...
    def __call__(self, photos: Any, **options: Any) -> Analysis | list[Analysis]:
        """Analyse a path, bytes or PIL image, or a list of them. The keywords are those of `Options`."""
        many = isinstance(photos, list | tuple)
        results = []
        for photo, result in self.stream(photos if many else [photos], **options):
            if isinstance(result, PhotoError):
                raise PhotoError(f"{path}: {result}" if (path := _path(photo)) else str(result)) from result
            results.append(result)
        return results if many else results[0]

    def stream(
        self, photos: Iterable[PhotoSource], **options: Any
    ) -> Iterator[tuple[PhotoSource, Analysis | PhotoError]]:
        """Each photo with its analysis, or with the reason why it cannot be read. Memory does not grow."""
        chosen = Options(**options)
        evidence = self.evidence(chosen)

        def read(batch: list[PhotoSource]) -> list[tuple[PhotoSource, np.ndarray | PhotoError]]:
            return [(photo, self._read(photo)) for photo in batch]

        batches = batched(photos, 4 * self.tower.batch_size)
        is_single = isinstance(photos, list) and len(photos) == 1
        for batch in map(read, batches) if is_single else read_ahead(read, batches, self.tower.readers):
            readable = [pixels for _, pixels in batch if isinstance(pixels, np.ndarray)]
            features = iter(self.tower(np.stack(readable)) if readable else ())
            for photo, pixels in batch:
                if isinstance(pixels, PhotoError):
                    yield photo, pixels
                else:
                    yield photo, self._analyse(_path(photo), next(features), chosen, evidence)

    def revise(self, analysis: Analysis, **options: Any) -> Analysis:
        """The same photo with other corrections or filters, without running the backbone again."""
        chosen = Options(**options)
        return self._analyse(analysis.image, torch.from_numpy(analysis.features), chosen, self.evidence(chosen))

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
        target = None if label is None or not label.strip() else self._target(label)
        return self._explainer(photo, target, samples=samples, stock=stock, seed=seed, progress=progress)

    @cached_property
    def model(self) -> "DishLensModel":
        """The `PreTrainedModel`, loaded on first use."""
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

    @torch.no_grad()
    def _analyse(
        self, name: str | None, features: torch.Tensor, options: Options, evidence: torch.Tensor | None
    ) -> Analysis:
        query = self.search.query(features, evidence)
        logits, food = (None if part is None else part[0] for part in (query.out.logits, query.out.food_logit))
        answer = describe(
            self.heads,
            logits,
            food,
            query.merged_logits,
            query.refined,
            top_categories=options.top_categories,
            top_ingredients=options.top_ingredients,
            assume_food=options.assume_food,
        )
        refined = [Refined(**entry) for entry in answer["refined"]]
        recipes = []
        if options.top_recipes and (answer["is_food"] is not False or options.assume_food):
            seen = {self.search.recipe_name(one.label) for one in refined if one.change != "removed"}
            best = self.search.best(query, options.top_recipes, options.method, options)
            recipes = [self._match(row, score, seen) for row, score in best]
        categories = [Category(**entry) for entry in answer["categories"]]
        ingredients = [IngredientScore(**entry) for entry in answer["ingredients"]]
        vector, filters = features.numpy().copy(), self.search.filter.accounts(options)
        return Analysis(name, answer["is_food"], categories, ingredients, refined, recipes, vector, filters)

    def _match(self, row: int, score: float, seen: set[str]) -> RecipeMatch:
        names = [self.cookbook.ingredient_names[column] for column in self.cookbook.members(row)]
        recipe_id, title, url = (self.cookbook.headings[column][row].as_py() for column in ("id", "title", "url"))
        matched, missing = [name for name in names if name in seen], [name for name in names if name not in seen]
        return RecipeMatch(recipe_id, title, round(score, 4), matched, missing, url, row)

    def evidence(self, options: Options) -> torch.Tensor | None:
        """The corrections as the CRF takes them: 1, -1 or 0 for each recipe-level ingredient."""
        present, absent = ({self._merged(name) for name in terms(names)} for names in (options.present, options.absent))
        if both := present & absent:
            raise DishLensError(f"{min(both)!r} is given as both present and absent")
        if not present and not absent:
            return None
        return torch.tensor([float(name in present) - (name in absent) for name in self.spec.recipe_ingredients])

    def _merged(self, text: str) -> str:
        name = self._ingredient(text)
        if name is None:
            raise _unknown(text, "ingredient", self.spec.recipe_ingredients)
        return self.spec.merged.get(name, name)

    def _ingredient(self, text: str) -> str | None:
        labels = {name.casefold(): name for name in (*self.spec.ingredients, *self.spec.recipe_ingredients)}
        spellings = (text.strip().casefold(), self.cookbook.vocabulary.lookup(text), self.search.recipe_name(text))
        exact = spellings[: 3 if spellings[1] else 1]
        return next((labels[spelling] for spelling in exact if spelling in labels), None)

    def _target(self, label: str) -> tuple[str, str]:
        """The kind and name of a label. "ingredient:bacon" chooses the ingredient where a dish has the same name."""
        kind, _, text = label.partition(":") if label.startswith(("dish:", "ingredient:")) else ("", "", label)
        dishes = {name.casefold(): name for name in self.spec.categories}
        if kind != "ingredient" and (dish := dishes.get(text.strip().replace("_", " ").casefold())):
            return "dish", dish
        if kind != "dish" and (ingredient := self._ingredient(text)):
            return "ingredient", ingredient
        raise _unknown(text, "dish or ingredient", [*self.spec.categories, *self.spec.recipe_ingredients])


def _unknown(text: str, kind: str, known: list[str]) -> DishLensError:
    close = difflib.get_close_matches(text[:100].lower(), known, 3)
    hint = f" Did you mean {' or '.join(map(repr, dict.fromkeys(close)))}?" if close else ""
    return DishLensError(f"this model knows no {kind} named {text[:100]!r}.{hint}")


def _named(source: str | os.PathLike[str]) -> str | Path:
    return source if isinstance(source, str) else Path(source)


def _path(photo: object) -> str | None:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None
