import math

import pytest
import torch

from dishlens.model.answer import Prediction, describe
from dishlens.model.families import candidates
from dishlens.model.heads import build_heads
from dishlens.model.losses import UNKNOWN, Targets, example_losses
from dishlens.model.spec import HeadSpec

LABELS = {
    "dishes": ["a", "b", "c"],
    "taught": ["a", "b", "c"],
    "num_categories": 3,
    "ingredients": ["w", "x", "y", "z"],
}


def plain(architecture):
    return build_heads(HeadSpec(8, architecture, **LABELS, plain=True, width=6, ingredient_width=5)).eval()


@pytest.mark.parametrize(
    ("architecture", "shapes"),
    [
        ("a1", {"shared": [(6, 8), (6, 6)], "category_out": [(3, 4)], "ingredient_out": [(4, 6)]}),
        ("a2", {"shared": [(6, 8), (6, 6)], "category_out": [(3, 6)], "ingredient_out": [(4, 3)]}),
        ("b", {"shared": [(6, 8), (6, 6)], "category_out": [(3, 6)], "ingredient_out": [(4, 6)]}),
        (
            "c",
            {
                "category": [(6, 8), (6, 6)],
                "ingredient": [(6, 8), (6, 6)],
                "category_out": [(3, 6)],
                "ingredient_out": [(4, 6)],
            },
        ),
        (
            "d",
            {
                "shared": [(6, 8)],
                "category": [(6, 6)],
                "ingredient": [(5, 6)],
                "category_out": [(3, 6)],
                "ingredient_out": [(4, 5)],
            },
        ),
    ],
)
def test_the_topologies_are_the_papers(architecture, shapes):
    found = {}
    for name, weight in plain(architecture).network.named_parameters():
        if weight.ndim == 2:
            found.setdefault(name.split(".")[0], []).append(tuple(weight.shape))
    assert found == shapes


def test_the_loss_sums_over_ingredients_and_masks_what_is_unknown():
    heads = plain("d")  # Its outputs start at zero.
    ingredients = torch.tensor([[1, 0, 0, 1], [math.nan] * 4, [0, 0, 0, 1], [math.nan] * 4])
    out = heads(torch.randn(4, 8))
    losses = example_losses(heads, out, out.logits, Targets(torch.tensor([0, 1, UNKNOWN, UNKNOWN]), ingredients))
    dish, listed = math.log(3), 0.2 * 4 * math.log(2)
    assert losses.tolist() == pytest.approx([dish + listed, dish, listed, 0])


def test_what_photos_taught_cannot_push_other_dishes_down_on_strange_photos():
    torch.manual_seed(0)
    heads = build_heads(HeadSpec(64, dishes=list("abcdef"), taught=list("abc"), num_categories=6, text_size=64)).eval()
    dishes, photos = heads.dishes, torch.randn(200, 64)
    dishes.names[:] = torch.nn.functional.normalize(torch.randn(6, 64), dim=1)
    before = heads(photos).logits
    dishes.counts[:], dishes.means[:], dishes.typical_similarity[:] = 10, torch.randn(3, 64), 0.6
    dishes.weight[:], dishes.bias[:] = 100 * torch.randn(3, 64), 500
    dishes.familiarity_weight.fill_(14)
    after = heads(photos).logits
    by_name_alone = before.argmax(1) >= 3
    assert by_name_alone.any() and torch.equal(after.argmax(1)[by_name_alone], before.argmax(1)[by_name_alone])


def test_a_rare_ingredient_is_named_on_less_evidence_than_a_common_one():
    merged = {"saffron threads": "saffron"}
    heads = build_heads(HeadSpec(4, ingredients=["salt", "saffron", "saffron threads"], merged=merged, plain=True))
    heads.crf.base_rates[:] = torch.tensor([0.6, 0.01])
    heads.ingredient_bias.fill_(math.log(0.4 / 0.6))
    prediction = Prediction.of(heads.eval(), torch.ones(4))
    assert describe(heads, prediction)["refined"] == []
    heads.threshold_exponent.fill_(0.2)
    assert [one["label"] for one in describe(heads, prediction)["refined"]] == ["saffron"]
    assert heads.label_thresholds(fine=True)[0].tolist() == pytest.approx([0.5, 0.5 * 0.1**0.2, 0.5 * 0.1**0.2])


PIZZAS = {
    "dishes": ["pizza", "margherita", "marinara", "pie"],
    "families": {"margherita": "pizza", "marinara": "pizza"},
}


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ([0.1, 0.25, 0.25, 0.4], {"pizza": 0.6, "pie": 0.4, "margherita": 0.25, "marinara": 0.25}),
        ([0.1, 0.7, 0.15, 0.05], {"margherita": 0.7, "marinara": 0.15, "pie": 0.05}),
        ([0.0, 0.35, 0.25, 0.4], {"pizza": 0.6, "pie": 0.4, "margherita": 0.35, "marinara": 0.25}),
    ],
)
def test_kinds_do_not_split_their_familys_vote(probabilities, expected):
    found = dict(candidates(HeadSpec(4, num_categories=4, **PIZZAS), torch.tensor(probabilities), 5, 0.5))
    assert found == pytest.approx(expected) and list(found.values()) == sorted(found.values(), reverse=True)


def test_a_menus_dishes_are_rivals_even_within_a_family():
    found = candidates(HeadSpec(4, num_categories=3, **PIZZAS), torch.tensor([0.3, 0.36, 0.34]), 5, 0.5)
    assert [one.label for one in found] == ["margherita", "marinara", "pizza"]
