import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from dishlens.cookbook.couplings import fit_couplings
from dishlens.model.crf import Corrections, DishIngredientCRF, LinkSource, propagate
from dishlens.model.heads import build_heads
from dishlens.model.spec import HeadSpec

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def states_and_chances(field, couplings):
    states = torch.tensor(list(itertools.product((0.0, 1.0), repeat=len(field))))
    return states, (states @ field + ((states @ couplings) * states).sum(1) / 2).softmax(0)


def exact_marginals(field, couplings):
    states, chances = states_and_chances(field, couplings)
    return chances @ states


def symmetric(size, scale):
    upper = (scale * torch.randn(size, size)).triu(1)
    return upper + upper.T


def crf_with(couplings, rates, weight):
    crf = DishIngredientCRF(0, len(rates))
    crf.couplings, crf.base_rates, crf.coupling_weight = couplings, rates, torch.tensor(weight)
    return crf


def random_crf(dishes, ingredients, coupling_weight):
    crf = DishIngredientCRF(dishes, ingredients)
    crf.frequencies = torch.rand(dishes, ingredients) ** 3
    crf.link_source, crf.base_rates = torch.randint(4, (dishes,)), 0.5 * torch.rand(ingredients) + 0.01
    crf.couplings, crf.coupling_weight = symmetric(ingredients, 1.0), torch.tensor(coupling_weight)
    crf.clamped_coupling_weight.zero_()
    crf.clamped_link_weight.fill_(1)
    crf.moved_dish_weight.zero_()
    return crf


def enumerated(crf, dish_logits, logits, named, clamped):
    """The marginals of docs/how-it-works.md's joint distribution, summed over every dish and set of ingredients."""
    states = torch.tensor(list(itertools.product((0.0, 1.0), repeat=len(logits))))
    states = states[((2 * states - 1) * clamped >= 0).all(1)]
    prior = dish_logits.masked_fill(~named, -torch.inf).softmax(0)
    shares, trust = crf.link_logits().sigmoid()[:, None], 0.9 * (crf.link_source != LinkSource.NONE)[:, None]
    free = (1 - shares) * logits.sigmoid() + shares * crf.frequencies
    agreed = crf.frequencies * torch.where(crf.link_source == LinkSource.RECIPE, 0.5, 1)[:, None]
    given_dish = torch.where(clamped != 0, trust * agreed + (1 - trust) * crf.base_rates, free)
    links = torch.where(states[None] > 0, given_dish[:, None], 1 - given_dish[:, None]).prod(2)
    centred = states - crf.base_rates
    joint = prior[:, None] * links * (crf.coupling_weight * ((centred @ crf.couplings) * centred).sum(1) / 2).exp()
    joint /= joint.sum()
    return joint.sum(1), joint.sum(0) @ states


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10_000), st.sampled_from([(0.0, 1e-5), (0.04, 0.03)]), st.booleans(), st.integers(0, 3))
def test_the_dish_and_its_ingredients_against_exhaustive_enumeration(seed, case, names_dishes, corrections):
    """The dish links are summed exactly. The couplings, at a weight such as fitting finds, are approximated."""
    torch.manual_seed(seed)
    (coupling_weight, tolerance), dish_logits, logits = case, 2 * torch.randn(5), 2 * torch.randn(7) - 1
    crf, named, clamped = (
        random_crf(5, 7, coupling_weight),
        torch.arange(5) < (2 if names_dishes else 5),
        torch.zeros(7),
    )
    clamped[:corrections] = 2.0 * torch.randint(2, (corrections,)) - 1
    found = crf(dish_logits[None], logits[None], Corrections(named, clamped if corrections else None))
    dishes, ingredients = enumerated(crf, dish_logits, logits, named, clamped)
    assert torch.allclose(found.dishes[0].exp(), dishes, atol=tolerance)
    assert torch.allclose(found.ingredients[0], ingredients, atol=tolerance)
    assert (ingredients - logits.sigmoid()).abs().max() > 1e-3 or not crf.link_source[named].any()


def test_a_dish_without_a_recipe_borrows_no_ingredients():
    torch.manual_seed(0)
    crf, logits = random_crf(2, 6, 0.0), torch.randn(1, 6)
    crf.link_source[:] = torch.tensor([LinkSource.NONE, LinkSource.STATED])
    assert torch.allclose(crf(torch.tensor([[20.0, 0]]), logits).ingredients, logits.sigmoid(), atol=1e-5)


@seeded
@given(st.integers(0, 10_000), st.integers(2, 8))
def test_marginals_on_a_tree_are_exact(seed, size):
    torch.manual_seed(seed)
    couplings = torch.zeros(size, size)
    for node in range(1, size):
        parent = int(torch.randint(node, ()))
        couplings[node, parent] = couplings[parent, node] = 2 * torch.randn(())
    field = 2 * torch.randn(size)
    assert torch.allclose(
        propagate(field[None], couplings, 40)[0].sigmoid(), exact_marginals(field, couplings), atol=1e-4
    )


@seeded
@given(st.integers(0, 10_000))
def test_marginals_with_loops_are_close_and_batches_do_not_mix(seed):
    torch.manual_seed(seed)
    couplings, fields = symmetric(8, 0.5), 1.5 * torch.randn(3, 8) - 1
    exact = torch.stack([exact_marginals(field, couplings) for field in fields])
    assert torch.allclose(propagate(fields, couplings).sigmoid(), exact, atol=0.01)


def test_the_likely_labels_alone_give_the_dense_result():
    torch.manual_seed(0)
    crf = crf_with(symmetric(300, 0.5), torch.full((300,), 0.02), 0.3)
    logits = 2.5 * torch.randn(4, 300) - 7
    dense = crf(None, logits, active_labels=300).ingredients
    assert (dense - logits.sigmoid()).abs().max() > 0.05
    assert torch.allclose(crf(None, logits).ingredients, dense, atol=0.01)


def test_base_rates_are_not_counted_twice():
    torch.manual_seed(0)
    rates = 0.3 * torch.rand(40) + 0.01
    assert torch.allclose(
        crf_with(symmetric(40, 1.0), rates, 0.1)(None, rates.logit()[None]).ingredients[0], rates, atol=0.01
    )


@pytest.mark.parametrize("weight", [0.0, 0.1])
def test_evidence_is_certain_and_moves_friends_and_foes(weight):
    couplings = torch.tensor([[0, 2, -2, 0], [2, 0, 0, 0], [-2, 0, 0, 0], [0, 0, 0, 0.0]])
    crf, logits = crf_with(couplings, torch.full((4,), 0.5), weight), torch.zeros(1, 4)
    for sign in (1, -1):
        refined = crf(None, logits, Corrections(None, torch.tensor([sign, 0, 0, 0.0]))).ingredients[0]
        assert refined[0] == (sign > 0) and refined[3] == pytest.approx(0.5)
        assert sign * (refined[1] - 0.5) > 0.08 and sign * (refined[2] - 0.5) < -0.08


def test_fitting_recovers_known_couplings():
    torch.manual_seed(0)
    couplings = torch.zeros(8, 8)
    for a, b, value in ((0, 1, 2.0), (2, 3, -1.5), (4, 5, 1.0), (1, 4, -1.0), (6, 7, 1.5)):
        couplings[a, b] = couplings[b, a] = value
    states, chances = states_and_chances(torch.full((8,), -1.2), couplings)
    recipes = states[torch.multinomial(chances, 20_000, replacement=True)]
    fitted, rates = fit_couplings(sparse.csr_array(recipes.numpy()))
    assert (fitted - couplings).abs().max() < 0.25
    assert torch.equal(fitted, fitted.T) and np.allclose(rates, recipes.mean(0), atol=1e-3)


def test_fine_labels_merge_by_maximum():
    merged = {"boiled egg": "egg", "sliced egg": "egg"}
    heads = build_heads(HeadSpec(4, ingredients=["boiled egg", "rice", "sliced egg"], merged=merged))
    assert heads.spec.recipe_ingredients == ["egg", "rice"]
    assert heads.merge(torch.tensor([[-0.5, 3.0, -2.0]])).tolist() == [[-0.5, 3.0]]
