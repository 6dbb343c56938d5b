"""What the loop minimises, and which parameters it may move."""

import torch
from torch import nn
from torch.nn.functional import cosine_similarity

from ..evaluation.metrics import average_precision
from ..model.crf import Marginals
from ..model.heads import HeadOutput, Heads
from ..model.losses import UNKNOWN, Targets, example_losses
from .calibration import judged
from .ranking import ranking_loss
from .settings import Settings
from .targets import Split, taught_places

ENOUGH_RECIPES = 50  # With fewer, a tuned backbone does not learn to find a photo's recipe.
RIVAL_RECIPES = 768
NAME_FEATURES = ("title", "ingredient")  # Those of the ranker that need nothing from after the loop.


class Objective(nn.Module):
    """The papers' loss. A tuned backbone also learns to find each photo's recipe, and is held near the frozen one."""

    rivals: torch.Tensor

    def __init__(
        self, heads: Heads, network: nn.Module | None, train: Split, settings: Settings, trained: bool
    ) -> None:
        """`network` is the backbone where it is tuned. `trained` says that `heads` already know something."""
        super().__init__()
        self.heads, self.network, self.settings = heads, network, settings
        spec, layers = heads.spec, heads.network
        # A dish with no training photo cannot be scored.
        rivals = torch.isin(torch.arange(len(spec.taught)), taught_places(spec, train.dish))
        self.register_buffer("rivals", rivals, persistent=False)
        self.matches = network is not None and spec.text_size and len(train.recipes) >= ENOUGH_RECIPES
        has_dishes, has_ingredients = bool(rivals.any()), bool(train.with_ingredients)
        stacked, teaches_branch = spec.architecture in ("a1", "a2"), has_ingredients or train.instructions is not None
        # A layer stays as it is where the data says nothing of the ingredients that rest on it.
        protected = trained and bool(spec.ingredients) and not has_ingredients
        moving = [
            (layers.shared, not protected and (has_dishes or teaches_branch)),
            (layers.category, has_dishes or stacked),
            (layers.category_out, has_dishes or stacked),
            (layers.ingredient, teaches_branch and not protected),
            (layers.ingredient_out, has_ingredients),
            (layers.instruction_out, True),
        ]
        for part, moves in moving:
            if part is not None:
                part.requires_grad_(bool(moves))

    def forward(self, inputs: torch.Tensor, at: torch.Tensor, split: Split, rival_seed: int) -> torch.Tensor:
        """A loss for each of the photos `at` of `split`. `inputs` are their pixels, or their cached features."""
        at = at.cpu()  # DistributedDataParallel moves every tensor argument to the GPU.
        features = inputs if self.network is None else self.network(inputs)[0]
        out, device = self.heads.run_network(features), features.device
        dish, ingredients, instructions = (None if t is None else t.to(device) for t in split.targets(at))
        logits = out.network.dish_logits
        if dish is not None and logits is not None:
            dish = taught_places(self.heads.spec, dish)
            dish = dish.where(self.rivals[dish.clamp(min=0)], UNKNOWN)
            logits = logits.masked_fill(~self.rivals, -1e4)
        weights = (self.settings.ingredient_weight, self.settings.instruction_weight)
        loss = example_losses(self.heads, out, logits, Targets(dish, ingredients, instructions), *weights)
        if self.matches and len(split.recipes) > 1:
            loss = loss + self._recipe_losses(out, at, split, rival_seed)
        if self.network is not None and self.heads.spec.text_size:
            drift = 1 - cosine_similarity(features.float(), split.features[at].to(device).float())
            loss = loss + self.settings.anchor_weight * drift
        return loss

    def _recipe_losses(self, out: HeadOutput, at: torch.Tensor, split: Split, seed: int) -> torch.Tensor:
        """The ranker's loss for each photo's own recipe, among others from the whole split and not just the batch."""
        others = torch.randperm(len(split.recipes), generator=torch.Generator().manual_seed(seed))[:RIVAL_RECIPES]
        which = torch.cat([torch.isin(split.recipes, at).nonzero()[:, 0], others]).unique()
        right = (at[:, None] == split.recipes[which]).to(out.embeds.device)
        unrefined = Marginals(None, out.embeds.new_zeros(len(at), len(self.heads.spec.recipe_ingredients)))
        with torch.autocast(out.embeds.device.type, enabled=False):
            query = self.heads.recipe_query(out, unrefined)
            scores = self.heads.ranker(
                {name: query[name] for name in NAME_FEATURES if name in query}, split.table(which)
            )
        return ranking_loss(scores, right) * right.any(1)

    @torch.no_grad()
    def ingredient_precision(self, split: Split) -> float | None:
        """How well the heads rank the ingredients of `split`, where that is what the epoch should be chosen by.

        It is where the dishes' scores are weighed anew after the loop, so that their loss in it matters little.
        """
        output = self.heads.network.ingredient_out
        learns = output is not None and output.weight.requires_grad
        if self.heads.spec.plain or not learns or not (at := judged(split)):
            return None
        some = torch.tensor(at)
        logits = self.heads.eval().run_network(split.features[some].to(self.rivals.device)).network.ingredient_logits
        truth = split.targets(some).ingredients
        assert truth is not None and logits is not None
        return average_precision(logits.cpu(), truth)
