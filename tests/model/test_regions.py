import numpy as np
import pytest
import torch
from transformers import SiglipVisionModel

from dishlens.model.backbones import embed_with_patches
from dishlens.model.regions import as_box, box_mask, coarsened, fit_windows, mask_box, patch_similarity, pool


def random_boxes(count, side=None):
    corners = np.sort(np.random.default_rng(0).random((count, 2, 2)), 1) * 0.8 + [[0], [0.2]]
    return [tuple(box.ravel().tolist()) for box in (np.round(corners * side) / side if side else corners)]


def test_patches_are_what_the_pooling_head_mixes(tiny_backbone):
    tower = SiglipVisionModel.from_pretrained(tiny_backbone).requires_grad_(False)
    tower.head.attention.in_proj_weight[:32] = tower.head.attention.in_proj_bias[:32] = 0  # It attends to all alike.
    tower.head.mlp.fc2.weight[:] = tower.head.mlp.fc2.bias[:] = 0
    features, patches = embed_with_patches(tower, torch.randn(3, 3, 64, 64, generator=torch.Generator().manual_seed(0)))
    assert patches.shape == (3, 8, 8, 32)
    torch.testing.assert_close(pool(patches, torch.ones(1, 8, 8))[:, 0], torch.nn.functional.normalize(features))


def test_a_mask_has_its_boxs_area_and_gives_the_box_back():
    for box in random_boxes(50):
        assert box_mask(box, 14).mean() == pytest.approx((box[2] - box[0]) * (box[3] - box[1]), abs=1e-5)
    for box in random_boxes(50, side=16):
        assert mask_box(box_mask(box, 16)) == pytest.approx(box, abs=1e-3)


def test_coarsened_patches_pool_alike():
    patches = torch.randn(2, 16, 16, 8, generator=torch.Generator().manual_seed(0))
    masks = torch.stack([box_mask(box, 16) for box in random_boxes(10, side=8)])
    torch.testing.assert_close(pool(coarsened(patches), masks), pool(patches, masks), atol=5e-3, rtol=0)


@pytest.mark.parametrize("side", [1, 2, 7, 16])
def test_the_windows_divide_the_photo(side):
    for patches in (torch.zeros(side, side, 4), torch.randn(side, side, 4, generator=torch.Generator().manual_seed(0))):
        masks = fit_windows(patch_similarity(patches), 0.2)
        assert (masks.sum(0) == 1).all() and masks.sum((1, 2)).min() > 0


def test_windows_follow_an_edge_that_the_grid_does_not():
    left = box_mask((0, 0, 6 / 16, 1), 16)
    masks = fit_windows(patch_similarity(torch.stack([left, 1 - left], 2)), 0.2)
    assert set(((masks * left).sum((1, 2)) / masks.sum((1, 2))).tolist()) == {0, 1}


@pytest.mark.parametrize("given", ["0,.25,0.5,1", " [0, 0.25, 0.5, 1] ", "0 0.25 0.5 1", np.array([0, 0.25, 0.5, 1])])
def test_a_box_as_people_write_it(given):
    assert as_box(given) == (0, 0.25, 0.5, 1)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("0,0,1", "four numbers"),
        ("left", "four numbers"),
        (0.5, "four numbers"),
        ("10,20,300,200", "Divide pixels"),
        ("0,0,nan,1", "from 0 to 1"),
        ("0.5,0.5,0.2,0.2", "left and top first"),
        ((0.5, 0, 0.5, 1), "left and top first"),
    ],
)
def test_what_is_no_box_is_refused(given, words):
    with pytest.raises(ValueError, match=words):
        as_box(given)
