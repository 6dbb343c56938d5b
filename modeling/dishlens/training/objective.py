"""What the loop minimises, and which parameters it may move."""

import torch
from torch import nn
from torch.nn.functional import cosine_similarity

from ..evaluation.metrics import average_precision
from ..model.heads import HeadOutput, Heads
from ..model.losses import UNKNOWN, Targets, example_losses
from .calibration import judged
from .settings import Settings
from .targets import Split

ENOUGH_RECIPES = 50  # With fewer, a tuned backbone does not learn to find a photo's recipe.
RIVAL_RECIPES = 768


class Objective(nn.Module):
    """The papers' loss. A tuned backbone also learns to find each photo's recipe, and is held near the frozen one."""

    rivals: torch.Tensor

    def __init__(
        self, heads: Heads, network: nn.Module | None, train: Split, settings: Settings, trained: bool
    ) -> None:
        """`network` is the backbone where it is tuned. `trained` says that `heads` already know something."""
        super().__init__()
        self.heads, self.network, self.settings = heads, network, settings
        dishes = train.dish[train.dish != UNKNOWN]
        self.register_buffer("rivals", dishes.bincount(minlength=len(heads.spec.dishes)) > 0, persistent=False)
        self.matches = network is not None and heads.spec.text_size and len(train.recipes) >= ENOUGH_RECIPES
        stacked, has_ingredients = heads.spec.architecture in ("a1", "a2"), bool(train.with_ingredients)
        teaches_private = has_ingredients or train.instructions is not None
        # A layer stays as it is where the data says nothing of what else rests on it.
        other_dishes = heads.dishes is not None and bool(((heads.dishes.group > 0) & ~self.rivals).any())
        protects_ingredients = trained and bool(heads.spec.ingredients) and not has_ingredients
        moving = [
            (heads.shared, not other_dishes and not protects_ingredients and (len(dishes) or teaches_private)),
            (heads.category, not other_dishes and (len(dishes) or stacked)),
            (heads.category_out, len(dishes) or stacked),
            (heads.ingredient, teaches_private and not protects_ingredients),
            (heads.ingredient_out, has_ingredients),
            (heads.instruction_out, True),
        ]
        for part, moves in moving:
            if part is not None:
                part.requires_grad_(bool(moves))

    def forward(self, inputs: torch.Tensor, at: torch.Tensor, split: Split, rival_seed: int) -> torch.Tensor:
        """A loss for each of the photos `at` of `split`. `inputs` are their pixels, or their cached features."""
        at = at.cpu()  # DistributedDataParallel moves every tensor argument to the GPU.
        features = inputs if self.network is None else self.network(inputs)
        out, device = self.heads(features, raw=True), features.device
        dish, ingredients, instructions = (None if t is None else t.to(device) for t in split.targets(at))
        if dish is not None and len(self.rivals):  # A dish with no training photo cannot be scored.
            dish = dish.masked_fill(~self.rivals[dish.clamp(min=0)], UNKNOWN)
        weights = (self.settings.ingredient_weight, self.settings.instruction_weight)
        loss = example_losses(self.heads, out, Targets(dish, ingredients, instructions), *weights, self.rivals)
        if self.matches and len(split.recipes) > 1:
            loss = loss + _match_losses(out, at, split, rival_seed)
        if self.network is not None and self.heads.spec.text_size:
            drift = 1 - cosine_similarity(features.float(), split.features[at].to(device).float())
            loss = loss + self.settings.anchor_weight * drift
        return loss

    @torch.no_grad()
    def ingredient_precision(self, split: Split) -> float | None:
        """How well the heads rank the ingredients of `split`, where that is what the epoch should be chosen by.

        It is where the dishes' scores are weighed anew after the loop, so that their loss in it matters little.
        """
        learns = self.heads.ingredient_out is not None and self.heads.ingredient_out.weight.requires_grad
        if self.heads.spec.plain or not learns or not (at := judged(split)):
            return None
        some = torch.tensor(at)
        logits = self.heads.eval()(split.features[some].to(self.rivals.device), raw=True).raw_ingredient_logits
        truth = split.targets(some).ingredients
        assert truth is not None
        return average_precision(logits.cpu(), truth)


def _match_losses(out: HeadOutput, at: torch.Tensor, split: Split, seed: int) -> torch.Tensor:
    """Cross-entropy of each photo's own recipe against others drawn from the whole split, and not just the batch."""
    assert out.title_query is not None and out.ingredient_query is not None
    device = out.embeds.device
    own = torch.searchsorted(split.recipes, at).clamp(max=len(split.recipes) - 1)
    others = torch.randperm(len(split.recipes), generator=torch.Generator().manual_seed(seed))[:RIVAL_RECIPES]
    with torch.autocast(device.type, enabled=False):
        query = torch.cat([out.title_query.float(), out.ingredient_query.float()], 1)
        own_side, other_side = (torch.cat(split.recipe_side(which), 1).to(device) for which in (own, others))
        right = (query * own_side).sum(1, keepdim=True)
        wrong = (query @ other_side.T).masked_fill((own[:, None] == others).to(device), -1e4)
    return (torch.cat([right, wrong], 1).logsumexp(1) - right[:, 0]) * (split.recipes[own] == at).to(device)
