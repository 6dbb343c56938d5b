"""Parts of a photo, from the patch tokens of the backbone's one pass. A mask is a (side, side) grid of weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, linear, normalize, one_hot

Box = tuple[float, float, float, float]  # x0, y0, x1, y1, from 0 to 1 over the upright photo.
WHOLE_PHOTO: Box = (0.0, 0.0, 1.0, 1.0)
WINDOWS_ACROSS, ROUNDS = 4, 6


def has_pooling_head(backbone_settings: Mapping[str, Any]) -> bool:
    return backbone_settings["model_type"] == "siglip_vision_model" and backbone_settings.get("vision_use_head", True)


def patch_embeddings(head: Any, tokens: torch.Tensor) -> torch.Tensor:
    """From (batch, patches, width) tokens to (batch, side, side, width): what SigLIP's pooling head takes from each.

    Their mean over a region names it about as well as the head's whole output does, and better than with the head's
    attention, which favours the tokens that sum up the photo.
    """
    attention, side = head.attention, round(int(tokens.shape[1]) ** 0.5)
    weight, bias = (one[2 * attention.embed_dim :] for one in (attention.in_proj_weight, attention.in_proj_bias))
    return attention.out_proj(linear(tokens, weight, bias)).reshape(-1, side, side, attention.embed_dim)


def pool(patches: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """From (..., side, side, width) patches and masks of any side, to (..., masks, width) unit vectors."""
    weights = normalize(adaptive_avg_pool2d(masks, patches.shape[-2]).flatten(1), p=1)
    return normalize(weights @ patches.float().flatten(-3, -2), dim=-1)


def coarsened(patches: torch.Tensor) -> torch.Tensor:
    """(..., side, side, width) patches at half the side and in half precision, for keeping."""
    grids = patches.reshape(-1, *patches.shape[-3:]).permute(0, 3, 1, 2)
    halved = adaptive_avg_pool2d(grids, (patches.shape[-2] + 1) // 2).permute(0, 2, 3, 1)
    return halved.reshape(*patches.shape[:-3], *halved.shape[1:]).half()


def patch_similarity(patches: torch.Tensor) -> torch.Tensor:
    """(patches, patches): the cosines between what sets each patch's neighbourhood apart from the whole photo."""
    smooth = avg_pool2d(patches.float()[None].permute(0, 3, 1, 2), 3, 1, 1, count_include_pad=False)[0]
    values = smooth.permute(1, 2, 0).flatten(0, 1)
    directions = normalize(values - values.mean(0))
    return directions @ directions.T


def fit_windows(similarity: torch.Tensor, compactness: float) -> torch.Tensor:
    """(windows, side, side) masks. They start as a grid, and k-means draws each to the patches that are like it."""
    side = round(len(similarity) ** 0.5)
    places = _centres(side, similarity.device)
    kernel = similarity - compactness * torch.cdist(places, places).square()
    column, row = (places * WINDOWS_ACROSS).long().T
    window = row * WINDOWS_ACROSS + column
    for _ in range(ROUNDS):
        members = normalize(_members(window), p=1)
        nearness = members @ kernel
        window = (nearness - (nearness * members).sum(1, keepdim=True) / 2).argmax(0)
    return _members(window).view(-1, side, side)


def _members(window: torch.Tensor) -> torch.Tensor:
    return one_hot(window.unique(return_inverse=True)[1]).T.float().contiguous()


def _centres(side: int, device: torch.device) -> torch.Tensor:
    """(patches, 2): x and y."""
    steps = (torch.arange(side, device=device) + 0.5) / side
    return torch.cartesian_prod(steps, steps).flip(1)


def mask_box(mask: torch.Tensor) -> Box:
    """The rectangle with the mask's centre and spread, which a few stray patches hardly move."""
    places, half_patch = _centres(len(mask), mask.device), 0.5 / len(mask)
    weights = normalize(mask.flatten(), p=1, dim=0)
    centre, inside = weights @ places, places[weights > 0]
    reach = (3 * weights @ (places - centre).square() + half_patch**2).sqrt()
    low = (centre - reach).maximum(inside.amin(0) - half_patch)
    high = (centre + reach).minimum(inside.amax(0) + half_patch)
    x0, y0, x1, y1 = (round(min(max(value, 0.0), 1.0), 3) for value in (*low.tolist(), *high.tolist()))
    return x0, y0, x1, y1


def box_mask(box: Box, side: int) -> torch.Tensor:
    """The share of each patch that the box covers."""
    low, high, edges = *(torch.tensor(box) * side).view(2, 2, 1), torch.arange(side)
    across, down = (high.minimum(edges + 1) - low.maximum(edges)).clamp(min=0)
    return down[:, None] * across


def as_box(given: str | Sequence[float]) -> Box:
    """Four numbers, or the text "X0,Y0,X1,Y1". Anything that is no part of the photo raises a `ValueError`."""
    try:
        x0, y0, x1, y1 = map(float, given.strip("[]() ").replace(",", " ").split() if isinstance(given, str) else given)
    except (TypeError, ValueError):
        raise ValueError(f"expected a box of four numbers, X0,Y0,X1,Y1, found {str(given)[:60]!r}") from None
    found = f"found {x0:g},{y0:g},{x1:g},{y1:g}"
    if not all(0 <= value <= 1 for value in (x0, y0, x1, y1)):
        raise ValueError(
            f"expected a box's corners from 0 to 1, {found}. Divide pixels by the photo's width and height."
        )
    if min(x1 - x0, y1 - y0) < 0.001:
        raise ValueError(f"expected a box's left and top first, and then its right and bottom, {found}")
    return x0, y0, x1, y1
