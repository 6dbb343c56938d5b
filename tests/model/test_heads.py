import math

import pytest
import torch

from dishlens.model.answer import describe
from dishlens.model.heads import Heads
from dishlens.model.losses import UNKNOWN, Targets, example_losses
from dishlens.model.spec import HeadSpec

LABELS = {"dishes": ["a", "b", "c"], "num_categories": 3, "ingredients": ["w", "x", "y", "z"]}


def plain(architecture):
    return Heads(HeadSpec(8, architecture, **LABELS, plain=True, width=6, ingredient_width=5)).eval()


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
    for name, weight in plain(architecture).named_parameters():
        if weight.ndim == 2:
            found.setdefault(name.split(".")[0], []).append(tuple(weight.shape))
    assert found == shapes


def test_the_loss_sums_over_ingredients_and_masks_what_is_unknown():
    heads = plain("d")  # Its outputs start at zero.
    ingredients = torch.tensor([[1, 0, 0, 1], [math.nan] * 4, [0, 0, 0, 1], [math.nan] * 4])
    losses = example_losses(
        heads, heads(torch.randn(4, 8)), Targets(torch.tensor([0, 1, UNKNOWN, UNKNOWN]), ingredients)
    )
    dish, listed = math.log(3), 0.2 * 4 * math.log(2)
    assert losses.tolist() == pytest.approx([dish + listed, dish, listed, 0])


def test_what_a_group_learned_cannot_push_other_dishes_down_on_strange_photos():
    torch.manual_seed(0)
    heads = Heads(HeadSpec(16, dishes=list("abcdef"), num_categories=6, text_size=16)).eval()
    heads.dishes.names[:] = torch.nn.functional.normalize(torch.randn(6, 16), dim=1)
    photos = torch.randn(200, 16)
    before = heads(photos).logits
    heads.dishes.group[:3], heads.dishes.linear[:3], heads.dishes.bias[:3] = 1, torch.randn(3, 16), 500
    after = heads(photos).logits
    by_name_alone = before.argmax(1) >= 3
    assert by_name_alone.any() and torch.equal(after.argmax(1)[by_name_alone], before.argmax(1)[by_name_alone])


def test_a_rare_ingredient_is_named_on_less_evidence_than_a_common_one():
    heads = Heads(
        HeadSpec(4, ingredients=["salt", "saffron", "saffron threads"], merged={"saffron threads": "saffron"})
    )
    heads.crf.base_rates[:], chances = torch.tensor([0.6, 0.01]), torch.tensor([0.4, 0.4])
    assert describe(heads, None, None, chances.logit(), chances)["refined"] == []
    heads.leniency.fill_(0.2)
    assert [one["label"] for one in describe(heads, None, None, chances.logit(), chances)["refined"]] == ["saffron"]
    assert heads.bars(fine=True)[0].tolist() == pytest.approx([0.5, 0.5 * 0.1**0.2, 0.5 * 0.1**0.2])
