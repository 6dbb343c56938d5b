"""The weights of `ItemScorer`, from the validation photos of trays, everyday and recipes5k."""

import numpy as np
import torch
from held_out import ACCEPTED, GARNISH, HeldOut, whole_photos
from sklearn.linear_model import LogisticRegression

from dishlens.evaluation.items import holds_centre
from dishlens.evaluation.scoring import right_answers
from dishlens.model.item_scorer import FOREGROUND_FEATURES, ITEM_FEATURES, ItemScorer
from dishlens.model.meal import MealReader, Windows
from dishlens.model.regions import box_mask, coarsened, mask_box
from dishlens.training.ranking import ranking_loss
from dishlens.training.scalars import fit_scalars

# Cooked into a dish, these cannot be seen. That share of them is to be called inferred.
CALLED_INFERRED = 0.9
INVISIBLE = (
    *(
        "salt",
        "sugar",
        "vegetable oil",
        "olive oil",
        "sesame oil",
        "vinegar",
        "flour",
        "butter",
        "black pepper",
        "garlic",
    ),
    *("cornstarch", "ginger", "oyster sauce", "fish sauce", "soy sauce", "cumin", "baking powder"),
)
# Dishes of recipes5k that are served alone, with foods on top that can be told apart.
WITH_TOPPINGS = (
    *("bibimbap", "pad thai", "ramen", "pho", "paella", "pizza", "nachos", "poutine", "fried rice", "risotto", "tacos"),
    *("caesar salad", "greek salad", "beet salad", "caprese salad", "ceviche", "bruschetta", "huevos rancheros"),
    *("spaghetti bolognese", "gnocchi", "mussels", "waffles", "pancakes", "cheesecake", "miso soup", "hamburger"),
)
MIDDLE = (0.25, 0.25, 0.75, 0.75)
SECOND_ITEMS = 0.19  # The share of everyday photos that may get one. Many do show a side dish.
UNBOXED_WEIGHT = 0.3  # Of the other groups on a tray, where many foods have no box.
INDIAN_PLATE_WEIGHT = 3  # They are few, and stand for a dish with a side or two.


def choose_item_weights(held_out: HeldOut) -> None:
    checkpoint, trays = held_out.checkpoint, whole_photos(held_out.data, "trays", held_out.part)
    reader, scorer = MealReader.of(checkpoint.heads, checkpoint.backbone.settings), checkpoint.heads.items
    right = right_answers(checkpoint.spec, {label for row in trays.rows for label in row["labels"]}, ACCEPTED)
    _choose_embedding(reader, held_out, right)
    windows = [reader.windows(*outputs) for outputs in held_out.outputs("trays")]

    examples = []
    for row, own in zip(trays.rows, windows, strict=True):
        if row["boxes"]:
            boxed = torch.stack([box_mask(box, own.masks.shape[1]) for box in row["boxes"]]).amax(0)
            shares = ((own.masks * boxed).sum((1, 2)) / own.masks.sum((1, 2))).tolist()
            examples += [
                (x, share > 0.5, 1) for x, share in zip(own.features, shares, strict=True) if not 0.2 < share < 0.7
            ]
    _fit(scorer, "foreground", FOREGROUND_FEATURES, examples)

    # The one group that stands best for a box is an item. All others are not, nor any but the first of a lone dish.
    examples = []
    for row, own, source in zip(trays.rows, windows, held_out.sources("trays"), strict=True):
        groups, best = reader.groups(own), set()
        boxes, names = [mask_box(mask) for mask in groups.masks], [checkpoint.spec.dishes[at] for at in groups.families]
        for label, box in zip(row["labels"], row["boxes"], strict=True):
            if label not in GARNISH and (inside := [at for at, one in enumerate(boxes) if holds_centre(box, one)]):
                best.add(next((at for at in inside if names[at] in right[label]), inside[0]))
        weight = INDIAN_PLATE_WEIGHT if source == "indian" else 1
        examples += [(x, at in best, weight if at in best else UNBOXED_WEIGHT) for at, x in enumerate(groups.features)]
    everyday = [(own := reader.windows(*outputs), reader.groups(own)) for outputs in held_out.outputs("everyday")]
    examples += [(x, False, 1) for _, groups in everyday for x in groups.features[1:]]
    for outputs in held_out.outputs("recipes5k", WITH_TOPPINGS):
        examples += [(x, False, 1) for x in reader.groups(reader.windows(*outputs)).features[1:]]
    _fit(scorer, "item", ITEM_FEATURES, examples)

    low, high = float(scorer.item_bias) - 2, float(scorer.item_bias) + 4
    for _ in range(7):
        scorer.item_bias.fill_(middle := (low + high) / 2)
        share = np.mean([len(reader.items(*photo)) > 1 for photo in everyday])
        low, high = (middle, high) if share <= SECOND_ITEMS else (low, middle)
    scorer.item_bias.fill_(low)
    _choose_visible_match(reader, [*windows, *(own for own, _ in everyday)])


def _choose_visible_match(reader: MealReader, photos: list[Windows]) -> None:
    heads, matches = reader.heads, []
    hidden = [heads.spec.ingredient_index[name] for name in INVISIBLE]
    for windows in photos:
        likely = heads.merge(heads(windows.embeds[-1:]).ingredient_logits)[0, hidden].sigmoid() >= heads.threshold
        by_name = heads.merge(heads.ingredients_by_name(heads.standardise(windows.embeds)[1]))
        matches.append(by_name[:, hidden].amax(0)[likely])
    heads.items.visible_match.copy_(torch.cat(matches).quantile(CALLED_INFERRED))


def _choose_embedding(reader: MealReader, held_out: HeldOut, right: dict[str, set[str]]) -> None:
    """The trays' boxes are to be named rightly, and so is the middle of an everyday photo."""
    scorer, dishes, regions, answers = reader.heads.items, np.array(reader.heads.spec.dishes), [], []
    for row, outputs in zip(
        whole_photos(held_out.data, "trays", held_out.part).rows, held_out.outputs("trays"), strict=True
    ):
        for label, box in zip(row["labels"], row["boxes"], strict=True):
            if right[label] and label not in GARNISH:
                regions.append((outputs, box))
                answers.append(torch.from_numpy(np.isin(dishes, list(right[label]))))
    for outputs, answer in list(zip(held_out.outputs("everyday"), held_out.right("everyday"), strict=True))[::2]:
        if answer.any():
            regions.append((outputs, MIDDLE))
            answers.append(answer)
    small = [
        (features, coarsened(patches.float()), box_mask(box, len(patches))[None])
        for (features, patches), box in regions
    ]

    def loss() -> torch.Tensor:
        embeds = torch.cat([reader.embed(*region) for region in small])
        return ranking_loss(reader.heads(embeds).dish_logits, torch.stack(answers)).sum()

    fit_scalars([scorer.region_weight, scorer.context_weight, scorer.photo_weight], loss)


def _fit(scorer: ItemScorer, regression: str, names: tuple[str, ...], examples: list[tuple]) -> None:
    features, outcomes, weights = zip(*examples, strict=True)
    features = torch.stack(features).numpy()
    fitted = LogisticRegression(C=100).fit(features / features.std(0), outcomes, np.array(weights))
    for name, value in zip(names, fitted.coef_[0] / features.std(0), strict=True):
        scorer.get_buffer(f"{regression}_{name}_weight").fill_(float(value))
    scorer.get_buffer(f"{regression}_bias").fill_(float(fitted.intercept_[0]))
