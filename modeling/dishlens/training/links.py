"""After the loop: the CRF's links, from each dish to its ingredients and between ingredients."""

import torch

from ..cookbook.couplings import fit_couplings, incidence
from ..data.examples import dense
from ..ingredients import Vocabulary
from ..ingredients.words import word_set
from ..model.crf import LinkSource
from ..model.heads import Heads, NamedHeads
from ..model.losses import UNKNOWN
from .labels import Labels
from .targets import Split

RECIPE_LISTS = 3  # A written recipe counts as this many photos' lists.
EARLIER_RECIPES = 1000  # What a trained model's base rates count for, beside the new recipes.
NEAREST_FOODS, NAME_SIMILARITY_SCALE = 5, 30.0
_MEATLESS = word_set("veg veggie vegetable vegetarian vegan meatless chay 素")


def fit_ingredient_links(heads: Heads, lists: list[list[int]], seed: int) -> None:
    """Fit to recipe-level ingredient lists, near the couplings that the heads have."""
    crf = heads.crf
    if not lists or not len(crf.base_rates):
        return
    couplings, rates = fit_couplings(incidence(lists, len(crf.base_rates)), crf.couplings, seed=seed)
    earlier = EARLIER_RECIPES * (crf.base_rates > 0)
    crf.couplings[:], crf.base_rates[:] = couplings, crf.base_rates.lerp(rates, len(lists) / (len(lists) + earlier))


def fit_dish_links(heads: NamedHeads, labels: Labels, train: Split) -> None:
    """Add the training photos' lists to what was known: the user's recipe, the earlier model's row, the food list."""
    crf, spec = heads.crf, heads.spec
    if not spec.ingredients:
        return

    def state(at: int, frequencies: torch.Tensor, source: LinkSource) -> None:
        crf.frequencies[at], crf.link_source[at], crf.list_counts[at] = frequencies, source, RECIPE_LISTS

    for label, names in labels.recipes.items():
        at, listed = spec.dish_index[label], _row(heads, names)
        if listed.any() and (label in labels.own_recipes or not crf.link_source[at]):
            state(at, listed, LinkSource.STATED if label in labels.own_recipes else LinkSource.RECIPE)
    for label, ingredient in spec.single_ingredient.items():
        state(spec.dish_index[label], _row(heads, [ingredient]), LinkSource.STATED)

    with_lists = [at for at in train.with_ingredients if train.dish[at] != UNKNOWN]
    listed_dishes = train.dish[with_lists]
    if any(train.examples.column("ingredient_labels")):  # Recipes use other words than the data's own labels.
        crf.list_counts[crf.link_source != LinkSource.PHOTOS] = 0
    counts = crf.list_counts + listed_dishes.bincount(minlength=len(spec.dishes))
    totals = crf.frequencies * crf.list_counts[:, None]
    for part in torch.tensor(with_lists, dtype=torch.int64).split(4096):
        totals.index_add_(0, train.dish[part], train.listed(part.tolist()))
    crf.frequencies[:], crf.list_counts[:] = totals / counts.clamp(min=1)[:, None], counts
    crf.link_source[listed_dishes] = LinkSource.PHOTOS
    crf.link_source[counts == 0] = LinkSource.NONE

    for at in train.dish[train.dish != UNKNOWN].unique().tolist():  # The user has said what these photos show.
        if crf.link_source[at] == LinkSource.RECIPE:
            crf.link_source[at] = LinkSource.STATED
        elif not crf.link_source[at] and spec.text_size and (guessed := _guessed_frequencies(heads, at)).any():
            state(at, guessed, LinkSource.STATED)


def _row(heads: Heads, names: list[str]) -> torch.Tensor:
    index = heads.spec.ingredient_index
    return dense([[index[name] for name in names if name in index]], len(heads.spec.recipe_ingredients))[0]


def _guessed_frequencies(heads: NamedHeads, dish: int) -> torch.Tensor:
    """For a dish without a recipe: those of the listed foods most like its name and photos, and what its name says."""
    spec, names, vocabulary = heads.spec, heads.dishes.names, Vocabulary.default()
    label, frequencies = spec.dishes[dish], heads.crf.frequencies
    named = _row(heads, [vocabulary.merged(name) for name in vocabulary.match(label)])
    meat = _row(heads, [*vocabulary.family("meat"), *vocabulary.family("seafood")]) > 0
    photos = heads.dishes.means[spec.taught.index(label)][None]
    likeness = heads.dishes.match_names(photos).logits[0] + NAME_SIMILARITY_SCALE * names @ names[dish]
    is_listed = torch.isin(heads.crf.link_source, torch.tensor([LinkSource.RECIPE, LinkSource.PHOTOS]))
    nearest = likeness.masked_fill(~is_listed, -torch.inf).topk(min(NEAREST_FOODS, int(is_listed.sum())))
    guessed = nearest.values.softmax(0) @ frequencies[nearest.indices]
    if named[meat].any() or not _MEATLESS.isdisjoint(
        word_set(label)
    ):  # The name says which meat, or that there is none.
        guessed[meat] = 0
    return guessed.maximum(named)
