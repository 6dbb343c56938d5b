"""`DishLens`, which joins the model, the cookbook and LIME."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, overload

import numpy as np
import torch

from .analysis import Analysis, Category, IngredientScore, IngredientState, Item, Refined
from .cookbook.book import Cookbook
from .cookbook.fit import check_fit, model_for
from .cookbook.joining import Source, model_cookbook, open_cookbook
from .cookbook.search import Search
from .errors import DishLensError
from .label_lookup import LabelLookup
from .matches import RecipeMatcher
from .model.answer import Place, Prediction, describe, ingredient_probabilities
from .model.crf import Corrections
from .model.inputs import is_batch
from .model.meal import Meal, MealReader
from .model.photos import PhotoError, PhotoSource
from .model.regions import Box
from .nutrition import plain_food
from .options import GivenBox, Options, checked_box
from .runtime.checkpoint import Checkpoint
from .runtime.feature_cache import batched, read_ahead
from .runtime.tower import Runtime
from .storage import ASSETS

if TYPE_CHECKING:
    from .explain import Explainer, Explanation
    from .model.auto import DishLensModel

T = TypeVar("T")


class _Seen(NamedTuple):
    """One photo through the backbone."""

    features: torch.Tensor
    patches: torch.Tensor | None = None


class DishLens:
    """A photo in; the dish, its ingredients and the best recipes out. Threads may share one."""

    def __init__(self, checkpoint: Checkpoint, cookbook: Cookbook, runtime: Runtime) -> None:
        check_fit(cookbook, checkpoint)
        self.checkpoint, self.cookbook, self.search = checkpoint, cookbook, Search(cookbook, checkpoint.heads)
        self.heads, self.spec = self.search.heads, checkpoint.spec
        self._labels, self._recipes = LabelLookup(self.spec, cookbook.vocabulary), RecipeMatcher(self.search)
        self.tower = checkpoint.backbone.tower(runtime)
        self._reader = MealReader.of(self.heads, checkpoint.backbone.settings)

    @property
    def has_regions(self) -> bool:
        """Whether one pass of the backbone serves every part of a photo. If not, `box` crops the photo first."""
        return self._reader is not None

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
        found = self._embedded(photos if many else [photos])
        # The patches are let go as they come.
        rows = _all_or_error(((photo, one.features if isinstance(one, _Seen) else one) for photo, one in found), many)
        features = np.array([row.numpy() for row in rows], np.float32).reshape(-1, self.spec.feature_size)
        return features if many else features[0]

    def stream(
        self, photos: Iterable[PhotoSource], **options: Any
    ) -> Iterator[tuple[PhotoSource, Analysis | PhotoError]]:
        """Each photo with its analysis, or with the reason why it cannot be read. Memory does not grow."""
        chosen = Options(**options)
        corrections, (box, crop) = self._corrections(chosen), self._box_or_crop(chosen.box)
        for photo, seen in self._embedded(photos, crop):
            if isinstance(seen, PhotoError):
                yield photo, seen
                continue
            meal = Meal(items=[Place(crop)]) if crop else Meal()
            if self._reader and seen.patches is not None:
                meal = self._reader.read(seen.features, seen.patches)
            yield photo, self._analyse(_path(photo), seen.features, meal, box, chosen, corrections)

    def _box_or_crop(self, given: GivenBox) -> tuple[Box | None, Box | None]:
        return (checked_box(given), None) if self.has_regions else (None, checked_box(given))

    def _embedded(
        self, photos: Iterable[Any], crop: Box | None = None
    ) -> Iterator[tuple[PhotoSource, _Seen | PhotoError]]:
        def read(batch: list[PhotoSource]) -> list[tuple[PhotoSource, np.ndarray | PhotoError]]:
            return [(photo, self._read(photo, crop)) for photo in batch]

        batches = batched(photos, 4 * self.tower.batch_size)
        is_single = isinstance(photos, list) and len(photos) == 1
        for batch in map(read, batches) if is_single else read_ahead(read, batches, self.tower.readers):
            readable = [pixels for _, pixels in batch if isinstance(pixels, np.ndarray)]
            rows = zip(*self.tower.outputs(np.stack(readable)) if readable else (), strict=True)
            for photo, pixels in batch:
                yield photo, pixels if isinstance(pixels, PhotoError) else _Seen(*next(rows))

    def revise(self, analysis: Analysis, **options: Any) -> Analysis:
        """The same photo with other corrections, filters or another box, without running the backbone again."""
        chosen, features, meal = Options(**options), torch.from_numpy(analysis.features), analysis.meal or Meal()
        return self._analyse(analysis.image, features, meal, checked_box(chosen.box), chosen, self._corrections(chosen))

    def ingredient_scores(self, analysis: Analysis, **options: Any) -> list[IngredientState]:
        """Every ingredient of the model under these corrections, the likeliest before the CRF first."""
        chosen, labels, meal = Options(**options), self.spec.recipe_ingredients, analysis.meal or Meal()
        corrections, box = self._corrections(chosen), checked_box(chosen.box)
        prediction = self._predict(torch.from_numpy(analysis.features), meal, box, corrections)
        if prediction.out.ingredient_logits is None:
            return []
        probabilities, items = ingredient_probabilities(self.heads, prediction, () if box else meal.items)
        known = torch.zeros(len(labels)) if corrections.ingredients is None else corrections.ingredients
        staples, thresholds = set(self.spec.staples), self.heads.label_thresholds()[1]
        rows = torch.stack([*probabilities, thresholds, known], 1)
        states = [
            IngredientState(label, was, now, threshold, label in staples, int(correction), item)
            for label, (was, now, threshold, correction), item in zip(labels, rows.tolist(), items, strict=True)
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
        box: GivenBox = None,
        samples: int | None = None,
        stock: bool = False,
        seed: int = 0,
        progress: Callable[[int, int], None] | None = None,
    ) -> "Explanation":
        """A LIME map for a dish or an ingredient; by default the likeliest dish. The same seed gives the same map.

        `stock` runs lime's own design with 1,000 samples. `progress` is told the samples done and their total.
        """
        options: dict[str, Any] = {"samples": samples, "stock": stock, "seed": seed, "progress": progress}
        return next(self.explain_steps(photo, label, box=box, early_maps=False, **options))

    def explain_steps(
        self, photo: PhotoSource, label: str | None = None, *, box: GivenBox = None, **options: Any
    ) -> Iterator["Explanation"]:
        """Ever sharper maps: the first after 24 passes, and the last as `explain` gives it. Stop reading to stop it."""
        target = None if label is None or not label.strip() else self._labels.target(label)
        region, crop = self._box_or_crop(box)
        source = self.checkpoint.backbone.pixels.load(photo, crop) if crop else photo
        return self._explainer(source, target, region, **{"early_maps": True, **options})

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

        return Explainer(self.tower, self.heads, self._reader, self.checkpoint.backbone.pixels)

    def _read(self, photo: PhotoSource, crop: Box | None) -> np.ndarray | PhotoError:
        try:
            return self.checkpoint.backbone.pixels.read(photo, crop)
        except PhotoError as error:
            return error

    def _predict(self, features: torch.Tensor, meal: Meal, box: Box | None, corrections: Corrections) -> Prediction:
        if box is None:
            return Prediction.of(self.heads, features, corrections)
        if self._reader is None or meal.patches is None:
            raise DishLensError("this model sees a photo only as a whole. For a part of it, call lens(photo, box=...).")
        out = self._reader.score_box(features, meal, box)
        return Prediction(out, self.heads.refine(out, corrections), corrections)

    def _analyse(
        self,
        name: str | None,
        features: torch.Tensor,
        meal: Meal,
        box: Box | None,
        options: Options,
        corrections: Corrections,
    ) -> Analysis:
        prediction = self._predict(features, meal, box, corrections)
        assume_food = options.assume_food or options.names_dish
        counts = {"top_categories": max(options.top_categories, 5), "top_ingredients": options.top_ingredients}
        found = describe(self.heads, prediction, () if box else meal.items, assume_food=assume_food, **counts)
        if box:
            whole = Prediction.of(self.heads, features)
            found["items"] = describe(self.heads, whole, meal.items, assume_food=assume_food)["items"]
        categories = [Category(**entry) for entry in found["categories"]]
        off_menu = Category(**found["off_menu"]) if found["off_menu"] else None
        refined = [Refined(**entry) for entry in found["refined"]]
        recipes, dishes = [], [off_menu] if off_menu else categories
        dish = next(iter(dishes), None)
        plain = self.spec.single_ingredient.get(dish.label) if dish else None
        if options.top_recipes and (found["is_food"] is not False or assume_food):
            recipes = self._recipes(prediction, dishes, refined, options)
        return Analysis(
            image=name,
            is_food=found["is_food"],
            confident=found["confident"],
            off_menu=off_menu,
            categories=categories[: options.top_categories],
            items=[Item(**entry) for entry in found["items"]],
            ingredients=[IngredientScore(**entry) for entry in found["ingredients"]],
            refined=refined,
            recipes=recipes,
            features=features.numpy().copy(),
            filters=self.search.filter.accounts(options),
            plain_food=plain_food(dish.label, plain, self.cookbook.vocabulary) if dish and plain else None,
            meal=meal,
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
